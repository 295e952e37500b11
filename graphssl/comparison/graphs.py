"""Each builder's graph of all the given labels: built once, or found in the store."""

import warnings
from dataclasses import dataclass, field
from typing import Any

from graphssl.comparison.contenders import Contender
from graphssl.comparison.content import Content
from graphssl.comparison.trials import Built, Failure, build
from graphssl.graph import Graph
from graphssl.io.store.comparisons import ComparisonStore
from graphssl.io.store.errors import UnstorableError
from graphssl.io.store.keys import digest
from graphssl.tasks import Labels

_SECONDS, _WARNINGS = "build_seconds", "build_warnings"


@dataclass
class FullGraphs:
    """Each builder's graph of all the given labels. If the builder uses labels, it never scores held-out ones."""

    content: Content
    labels: Labels
    ids: Any
    cache: ComparisonStore | None
    _built: dict[str, Built | Failure] = field(default_factory=dict)

    def get(self, builder: Contender) -> Built | Failure:
        if builder.name not in self._built:
            self._built[builder.name] = self._load(builder) or self._build(builder)
        return self._built[builder.name]

    def ensure_stored(self, builder: Contender) -> None:
        if self.cache and not builder.failure and not self.cache.has_graph(self._key(builder)):
            self.get(builder)

    def _load(self, builder: Contender) -> Built | None:
        # The user's network is at hand, and its attributes may be newer than the stored ones.
        stored = self.cache and not builder.data_key and self.cache.graph(self._key(builder))
        if not stored:
            return None
        seconds, warned = stored[_SECONDS], stored[_WARNINGS]
        del stored[_SECONDS], stored[_WARNINGS]
        return Built(Graph.from_any(stored), seconds, warned.splitlines())

    def _build(self, builder: Contender) -> Built | Failure:
        built = Failure(builder.failure) if builder.failure else build(builder.plugin, self.content.samples)
        if self.cache and isinstance(built, Built):
            graph = builder.plugin.export(built.graph, self.ids)
            graph[_SECONDS], graph[_WARNINGS] = built.seconds, "\n".join(built.warnings)
            # A stored graph lacks its projection.
            is_reusable = built.graph.projection is None
            try:
                self.cache.save_graph(builder.name, graph, self._key(builder) if is_reusable else None)
            except UnstorableError as error:
                warnings.warn(f"The graph of {builder.name} was not stored. {error}", stacklevel=2)
        return built

    def _key(self, builder: Contender) -> str | None:
        if builder.key is None:
            return None
        task = self.labels.task.name
        labels = self.labels.key if builder.plugin.reads_labels(task) else ()
        return digest("compare", builder.name, builder.key, self.content.samples.seed, task, *labels)
