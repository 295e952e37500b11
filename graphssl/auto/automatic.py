"""What the automatic classifier and the automatic regressor share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphssl.auto.blend import Blend, Rescale
from graphssl.auto.conditions import Job
from graphssl.auto.pool import Method, choose_methods
from graphssl.auto.stacking import NumberStack, TagStack
from graphssl.auto.workspace import Workspace
from graphssl.data.samples import Samples
from graphssl.estimators.estimator import SemiSupervisedEstimator
from graphssl.estimators.memory import AUTOMATIC, Footprint
from graphssl.estimators.reading import ReadsTables
from graphssl.models.ensemble import Ensemble
from graphssl.models.held_out import rows_of
from graphssl.models.model import Knowledge
from graphssl.models.value_model import ValueModel, within_reach


class BlendedValues(ValueModel):
    """The blend of the candidates, as a fitted model of numbers or tags."""

    def __init__(self, job: Job, blend: Blend, knowledge: Knowledge) -> None:
        samples, self.blend = job.samples, blend
        ensemble = Ensemble(samples, job.reference())
        total, squares = np.zeros((samples.n_rows, samples.n_classes)), np.zeros(samples.n_rows)
        for scores, weight in blend.scores(None if knowledge.network else ensemble):
            total += weight * scores
            squares += weight * np.vecdot(scores, scores)
        blend.release()
        spread = np.sqrt(np.maximum(squares - np.vecdot(total, total), 0))
        super().__init__(samples, knowledge, ensemble, total, spread)

    def _hold_out(self) -> tuple[np.ndarray, np.ndarray]:
        return rows_of(self.blend.folds), self.blend.held_out

    def influence(self, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return self.blend.influence(rows, outputs)


class Automatic(SemiSupervisedEstimator, ReadsTables):
    """An estimator that blends the pool's candidates."""

    def _footprint(self) -> Footprint:
        return AUTOMATIC

    def _job(self, samples: Samples, names: np.ndarray | None = None) -> Job:
        workspace = samples.cached(Workspace, lambda: Workspace(samples, self._encoded.blocks, self._network))
        return Job(workspace, samples, names)

    def _blend_values(self, job: Job, extras: Sequence[Method], error: Any, rescale: Rescale | None) -> ValueModel:
        """Blend the methods for numbers or tags.

        `error` compares held-out scores with their `centered_labels`. If labels were only added since the last fit,
        `rescale` takes that fit's scores to the present scale, and its weights may be kept.
        """
        samples, methods, earlier = job.samples, [*choose_methods(job), *extras], self._model
        kind = NumberStack if samples.task == "numbers" else TagStack
        blend = (rescale and earlier.blend.extended(job, methods, earlier, rescale=rescale)) or Blend(
            job,
            methods,
            lambda scores, rows, prior: kind(within_reach(scores, samples), samples.centered_labels(rows), prior),
            lambda scores, rows: error(within_reach(scores, samples), samples.centered_labels(rows)),
        )
        self.candidates_ = blend.table
        return BlendedValues(job, blend, self._knowledge())

    def _feature_sources(self) -> np.ndarray:
        return super()._feature_sources() if self.encoder_ is None else self.encoder_.feature_sources_

    def _details(self, verbose: bool) -> list[str]:
        """The last lines of a summary: notes on the columns, and if `verbose` the heaviest candidates."""
        lines = self._encoding_notes(verbose)
        if verbose:
            chosen = self.candidates_[self.candidates_["weight"] > 0]
            lines.append(f"Blended {len(chosen)} of {len(self.candidates_)} candidates. The heaviest:")
            lines += [f"  {row.weight:4.0%}  {row.method} ({row.view} features)" for row in chosen.head(5).itertuples()]
        return lines
