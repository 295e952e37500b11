"""Running every trial that the store does not have yet."""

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
from graphssl.comparison.graphs import FullGraphs
from graphssl.comparison.splits import Split
from graphssl.comparison.trials import Built, Failure, Finished, Outcome, Place, Trial, run_trial
from graphssl.comparison.workers import on_dask, on_joblib
from graphssl.io.store.keys import digest
from graphssl.models.given_graph import GivenGraph
from graphssl.plots.measures import measure_of

Scored = list[tuple[Split, Outcome]]


@dataclass
class Experiment:
    """Every builder with every solver on every split. With an `automatic` estimator, it has both baselines too."""

    graphs: FullGraphs
    builders: list[Contender]
    solvers: list[Contender]
    splits: list[Split]
    automatic: Contender | None
    outcomes: Finished = field(default_factory=dict)
    reused: int = 0

    def run(self, n_jobs: int | None, client: Any) -> None:
        for (builder, solver), split in product(self._pairs, range(len(self.splits))):
            place = Place(builder.name, solver.name, split)
            if reason := builder.failure or solver.failure:
                self.outcomes[place] = Failure(reason)
            elif (
                self.graphs.cache and place in self._keys and (stored := self.graphs.cache.runs.get(self._keys[place]))
            ):
                self.outcomes[place] = Outcome.from_arrays(stored)
                self.reused += 1

        with progress.bar("Comparing", len(self._pairs) * len(self.splits) - len(self.outcomes)) as bar:
            for finished in self._finish(n_jobs, client):
                n_before = len(self.outcomes)
                for place, outcome in finished.items():
                    self._record(place, outcome)
                bar.update(len(self.outcomes) - n_before)
        for builder in self.builders:
            self.graphs.ensure_stored(builder)

    def results(self, label_count: int | None) -> dict[tuple[str, str], Scored | Failure]:
        """The outcomes for the table, or for one point of the curves, by the names of the builder and the solver."""
        splits = self._splits_with(label_count)
        results: dict[tuple[str, str], Any] = {}
        for builder, solver in self._pairs:
            outcomes = [self.outcomes[Place(builder.name, solver.name, at)] for at in splits]
            failure = next((outcome for outcome in outcomes if isinstance(outcome, Failure)), None)
            results[builder.name, solver.name] = failure or list(zip(splits.values(), outcomes, strict=True))
        if self.automatic:
            results[measure_of(self.graphs.labels.task.name).guess, NO_SOLVER] = self.guesses(label_count)
        return results

    def guesses(self, label_count: int | None) -> Scored:
        """The outcomes of giving every row the same guess."""
        return [(split, Outcome(split.score(split.guess()))) for split in self._splits_with(label_count).values()]

    def key(self) -> str:
        """A key that is the same for every run of the same comparison."""
        contenders = [(each.name, each.key) for each in chain(*self._pairs)]
        return digest(contenders, [split.key for split in self.splits], self.graphs.content.samples.seed)

    @cached_property
    def _lineup(self) -> list[tuple[Contender, list[Contender]]]:
        """Each builder with its solvers. The automatic estimator stands in the place of a builder."""
        lineup = [(builder, self.solvers) for builder in self.builders]
        return [*lineup, (self.automatic, [Contender(NO_SOLVER, None)])] if self.automatic else lineup

    @cached_property
    def _pairs(self) -> list[tuple[Contender, Contender]]:
        return [(builder, solver) for builder, solvers in self._lineup for solver in solvers]

    @cached_property
    def _keys(self) -> dict[Place, str]:
        """The key of each outcome that a later run may reuse."""
        keys, content = {}, self.graphs.content
        for (builder, solver), (at, split) in product(self._pairs, enumerate(self.splits)):
            if builder.key is not None and solver.key is not None:
                parts = builder.key, solver.key, split.key, content.samples.seed, content.key
                keys[Place(builder.name, solver.name, at)] = digest("outcome", *parts)
        return keys

    def _splits_with(self, label_count: int | None) -> dict[int, Split]:
        return {at: split for at, split in enumerate(self.splits) if split.label_count == label_count}

    def _open_trials(self) -> Iterator[Trial]:
        """The work that is left. Each trial is made when it is asked for, so that it omits what has just failed."""
        for (builder, solvers), (at, split) in product(self._lineup, enumerate(self.splits)):
            by_place = {Place(builder.name, solver.name, at): solver.plugin for solver in solvers}
            if left := {place: solver for place, solver in by_place.items() if place not in self.outcomes}:
                yield Trial(builder, split, left)

    def _finish(self, n_jobs: int | None, client: Any) -> Iterator[Finished]:
        content = self.graphs.content
        self._search([trial.builder.plugin for trial in self._open_trials() if not trial.is_automatic])
        is_alone, begun = client is None and effective_n_jobs(n_jobs) == 1, set()
        for trial in self._open_trials():
            # Workers get copies of the cached neighbour search, so a builder that may add to it runs here once first.
            may_search = not (trial.is_automatic or (trial.reads_labels and trial.builder.plugin.search_depth))
            if is_alone or (may_search and trial.builder.name not in begun):
                begun.add(trial.builder.name)
                yield run_trial(trial, content, self._graph_for(trial))
        jobs = [(trial, None if trial.reads_labels else self._graph_for(trial)) for trial in self._open_trials()]
        if jobs:
            yield from on_joblib(jobs, content, n_jobs) if client is None else on_dask(jobs, content, client)

    def _search(self, builders: list[Any]) -> None:
        """Search once for the most neighbours that any builder needs, so that no trial's time includes the search."""
        samples = self.graphs.content.samples
        builders = list({id(each): each for each in builders if not isinstance(each, GivenGraph)}.values())
        for builder in builders:
            # A bad parameter is reported by the builder's own trial.
            with suppress(Exception):
                samples.reserve_neighbors(int(builder.search_depth))
        for builder in builders:
            with suppress(Exception):
                samples.neighbors(builder.search_depth, builder.search_metric, getattr(builder, "search", "auto"))

    def _graph_for(self, trial: Trial) -> Built | Failure | None:
        """The graph of all the given labels, if it can serve because it saw no label but the trial's own."""
        if trial.is_automatic:
            return None
        if trial.reads_labels and digest(*trial.split.visible.key) != digest(*self.graphs.labels.key):
            return None
        return self.graphs.get(trial.builder)

    def _record(self, place: Place, outcome: Outcome | Failure) -> None:
        self.outcomes[place] = outcome
        if isinstance(outcome, Failure):
            # It fails the pair's row of the table, or its point on the curves. The next run tries again.
            for split in self._splits_with(self.splits[place.split].label_count):
                self.outcomes.setdefault(place._replace(split=split), outcome)
        elif self.graphs.cache and place in self._keys:
            self.graphs.cache.runs.write(self._keys[place], outcome.to_arrays())
