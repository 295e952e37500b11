"""Running every trial that the store does not have yet."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, product
from typing import Any

from joblib import effective_n_jobs

from graphssl import progress
from graphssl.comparison.baselines import NO_SOLVER
from graphssl.comparison.contenders import Contender
from graphssl.comparison.content import Content
from graphssl.comparison.graphs import FullGraphs
from graphssl.comparison.splits import Split
from graphssl.comparison.trials import EstimatorTrial, Failure, Finished, Outcome, Place, Trial, run_trial
from graphssl.comparison.workers import Job, on_dask, on_joblib
from graphssl.data.samples import Samples
from graphssl.io.store.comparisons import ComparisonStore
from graphssl.io.store.keys import digest
from graphssl.models.given_graph import GivenGraph
from graphssl.tasks import Labels

# Saving may take at most this share of the time, so quick trials are saved in batches and slow ones one by one.
_SHARE_FOR_SAVING = 0.2
# The (builder, solver) position of the automatic estimator, which is in neither list.
_AUTOMATIC = (-1, -1)


@dataclass
class Experiment:
    """Every builder with every solver on every split, and the automatic estimator if there is one."""

    samples: Samples
    labels: Labels
    builders: list[Contender]
    solvers: list[Contender]
    splits: list[Split]
    graphs: FullGraphs
    cache: ComparisonStore | None
    content: Content
    automatic: Contender | None = None
    outcomes: dict[Place, Outcome] = field(default_factory=dict)
    # One failed split fails a pair's row of the table, or its point on the curves.
    failures: dict[tuple[int, int, int | None], Failure] = field(default_factory=dict)
    reused: int = 0
    _unsaved: list[Place] = field(default_factory=list)
    _next_save: float = 0.0

    @cached_property
    def pairs(self) -> dict[tuple[int, int], tuple[Contender, Contender]]:
        """The builder and the solver of each row to be tried, by their positions."""
        pairs = {
            (b, s): (builder, solver)
            for (b, builder), (s, solver) in product(enumerate(self.builders), enumerate(self.solvers))
        }
        return pairs | ({_AUTOMATIC: (self.automatic, Contender(NO_SOLVER, None))} if self.automatic else {})

    def run(self, n_jobs: int | None, client: Any) -> None:
        places = [Place(*pair, split) for pair, split in product(self.pairs, range(len(self.splits)))]
        for place in places:
            builder, solver = self.pairs[place.builder, place.solver]
            if reason := builder.failure or solver.failure:
                self.failures[self._group(place)] = Failure(reason)
        if self.cache:
            key_of = {place: self._key(place) for place in places if self._has_key(place)}
            stored = self.cache.trials(key_of.values())
            self.outcomes = {at: Outcome.from_json(stored[key]) for at, key in key_of.items() if key in stored}
            self.reused = len(self.outcomes)

        waiting = set(filter(self._is_open, places))
        with progress.bar("Comparing", len(waiting)) as bar:
            try:
                for finished in self._finish(n_jobs, client):
                    self._record(finished)
                    closed = self._closed_by(finished, waiting)
                    waiting -= closed
                    bar.update(len(closed))
            finally:
                self._save()
        for builder in self.builders:
            if not builder.failure:
                self.graphs.ensure_stored(builder)

    def results(self, builder: int, solver: int, label_count: int | None) -> list[tuple[Split, Outcome]] | Failure:
        """A pair's outcomes for the table, or for one point of the curves."""
        return self.failures.get((builder, solver, label_count)) or [
            (split, self.outcomes[Place(builder, solver, at)])
            for at, split in enumerate(self.splits)
            if split.label_count == label_count
        ]

    def key(self) -> str:
        """A key that is the same for every run of the same comparison."""
        contenders = [(each.name, each.key) for each in chain(*self.pairs.values())]
        return digest(contenders, self._split_keys, self.samples.seed)

    @cached_property
    def _split_keys(self) -> list[str]:
        return [digest(*split.labels.key, split.hidden) for split in self.splits]

    def _finish(self, n_jobs: int | None, client: Any) -> Iterator[Finished]:
        waiting = [
            (builder, split)
            for builder, split in product(range(len(self.builders)), range(len(self.splits)))
            if self._trial(builder, split)
        ]
        automatic = self._automatic_trials()
        if not waiting and not automatic:
            return
        self._search({builder for builder, _ in waiting})
        if client is None and effective_n_jobs(n_jobs) == 1:
            for builder, split in waiting:
                yield from self._finish_here(builder, split)
            yield from (run_trial(trial, self.samples, None) for trial in automatic)
            return

        # Workers get copies of the cached neighbour search, so builders that may add to it run once in this process
        # first.
        first_split = dict(reversed(waiting))
        for builder, split in sorted(first_split.items()):
            plugin = self.builders[builder].plugin
            if not (plugin.reads_labels(self.labels.task.name) and plugin.search_depth):
                yield from self._finish_here(builder, split)
        jobs = [job for builder, split in waiting if (job := self._job(builder, split))]
        jobs += [(trial, None) for trial in automatic]
        if client is None:
            yield from on_joblib(jobs, self.samples, n_jobs)
        else:
            yield from on_dask(jobs, self.samples, client)

    def _finish_here(self, builder: int, split: int) -> Iterator[Finished]:
        if trial := self._trial(builder, split):
            built = self.graphs.get(self.builders[builder]) if self._sees_full_graph(trial) else None
            yield run_trial(trial, self.samples, built)

    def _search(self, builders: set[int]) -> None:
        """Search once for the most neighbours that any builder needs, so that no trial's time includes the search."""
        plugins = [self.builders[builder].plugin for builder in sorted(builders)]
        plugins = [plugin for plugin in plugins if not isinstance(plugin, GivenGraph)]
        for plugin in plugins:
            # A bad parameter is reported by the builder's own trial.
            with suppress(Exception):
                self.samples.reserve_neighbors(int(plugin.search_depth))
        for plugin in plugins:
            with suppress(Exception):
                self.samples.neighbors(plugin.search_depth, plugin.search_metric, getattr(plugin, "search", "auto"))

    def _job(self, builder: int, split: int) -> Job | None:
        trial = self._trial(builder, split)
        if trial is None:
            return None
        reads_labels = trial.builder.reads_labels(self.labels.task.name)
        return trial, None if reads_labels else self.graphs.get(self.builders[builder])

    def _sees_full_graph(self, trial: Trial) -> bool:
        """Whether the graph of all the given labels can serve, because it saw no label but the trial's own."""
        if not trial.builder.reads_labels(self.labels.task.name):
            return True
        return digest(*trial.split.visible.key) == digest(*self.labels.key)

    def _trial(self, builder: int, split: int) -> Trial | None:
        places = [Place(builder, solver, split) for solver in range(len(self.solvers))]
        places = list(filter(self._is_open, places))
        solvers = [self.solvers[place.solver].plugin for place in places]
        plugin = self.builders[builder].plugin
        return Trial(plugin, self.content, self.splits[split], solvers, places) if places else None

    def _automatic_trials(self) -> list[EstimatorTrial]:
        if self.automatic is None:
            return []
        places = filter(self._is_open, (Place(*_AUTOMATIC, split) for split in range(len(self.splits))))
        return [
            EstimatorTrial(self.automatic.plugin, self.content, self.splits[place.split], [place]) for place in places
        ]

    def _closed_by(self, finished: Finished, waiting: set[Place]) -> set[Place]:
        """The places that have just finished, and those that a failure among them lets us skip."""
        if any(isinstance(outcome, Failure) for outcome in finished.values()):
            return {place for place in waiting if not self._is_open(place)}
        return {place for place in finished if place in waiting}

    def _is_open(self, place: Place) -> bool:
        return place not in self.outcomes and self._group(place) not in self.failures

    def _group(self, place: Place) -> tuple[int, int, int | None]:
        return place.builder, place.solver, self.splits[place.split].label_count

    def _has_key(self, place: Place) -> bool:
        return all(each.key is not None for each in self.pairs[place.builder, place.solver])

    def _key(self, place: Place) -> str:
        builder, solver = self.pairs[place.builder, place.solver]
        content = self.content.key if builder is self.automatic else ()
        return digest("trial", builder.key, solver.key, self._split_keys[place.split], self.samples.seed, *content)

    def _record(self, finished: Finished) -> None:
        for place, outcome in finished.items():
            if isinstance(outcome, Failure):
                # Not stored, so that the next run tries again.
                self.failures.setdefault(self._group(place), outcome)
                continue
            self.outcomes[place] = outcome
            if self.cache and self._has_key(place):
                self._unsaved.append(place)
        if time.monotonic() >= self._next_save:
            self._save()

    def _save(self) -> None:
        if self.cache and self._unsaved:
            start = time.monotonic()
            self.cache.save_trials({self._key(place): self.outcomes[place].to_json() for place in self._unsaved})
            self._unsaved = []
            self._next_save = start + (time.monotonic() - start) / _SHARE_FOR_SAVING
