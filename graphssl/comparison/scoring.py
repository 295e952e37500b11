"""From the trials' outcomes to the table and the learning curves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, stats

from graphssl.comparison.baselines import is_guess
from graphssl.comparison.experiment import Experiment, Scored
from graphssl.comparison.graph_statistics import mean_statistics
from graphssl.comparison.trials import Failure
from graphssl.tasks import Losses

SIGNIFICANCE = 0.05
# The exact test's cost grows with the differences' number and their sizes, so real ones are rounded to this many steps.
_STEPS = 100
# With more real differences than this, their sum is close to normal.
_MOST_EXACT = 1000
COLUMNS = {
    "builder": object,
    "solver": object,
    "error": float,
    "error_se": float,
    "balanced_error": float,
    "difference": float,
    "difference_se": float,
    "p_value": float,
    "distinguishable": "boolean",
    "seconds": float,
    "edges": "Int64",
    "degree_spread": float,
    "components": "Int64",
    "unreached": "Int64",
    "cross_class_weight": float,
    "judged_edges": "Int64",
    "failure": object,
    "warning": object,
}


@dataclass(frozen=True)
class Mistakes:
    """The `Losses` of each scored row, added up over its `repeats` trials. `classes` holds the rows' codes."""

    losses: Losses
    classes: np.ndarray
    repeats: int

    @classmethod
    def of(cls, results: Scored) -> "Mistakes":
        hidden = np.concatenate([split.hidden for split, _ in results])
        rows, place = np.unique(hidden, return_inverse=True)
        by_row, sizes, by_tag = zip(*(outcome.losses for _, outcome in results), strict=True)
        totals = np.bincount(place, np.concatenate(by_row))
        if sizes[0] is None:
            losses = Losses(totals.astype(np.result_type(by_row[0], int)))
        else:
            losses = Losses(totals, np.bincount(place, np.concatenate(sizes)), np.sum(by_tag, axis=0))
        return cls(losses, results[0][0].labels.codes[rows], len(hidden) // len(rows))

    @property
    def terms(self) -> np.ndarray:
        """A term for each row, whose `mean` is the error. A ratio of sums is linearised, as in the delta method."""
        (losses, sizes, _), error = self.losses, self.losses.error
        return losses if sizes is None else self.repeats * (error + (losses - error * sizes) / (sizes.mean() or 1))

    def mean(self, terms: np.ndarray) -> tuple[float, float]:
        """The mean and its standard error. Repeats test the same rows, so the sample size is the number of rows."""
        spread = terms.std(ddof=1) / np.sqrt(len(terms)) if len(terms) > 1 else np.nan
        return terms.mean() / self.repeats, spread / self.repeats

    @property
    def error(self) -> float:
        return self.mean(self.terms)[0] if self.losses.sizes is None else self.losses.error

    @property
    def balanced_error(self) -> float:
        """The mean of the errors of the classes, or of the tags that were predicted or true."""
        if self.losses.tags is None:
            return pd.Series(self.losses.rows).groupby(self.classes).mean().mean() / self.repeats
        wrong, sizes = self.losses.tags
        return np.mean(wrong[sizes > 0] / sizes[sizes > 0]) if sizes.any() else 0.0

    def paired_with(self, other: "Mistakes") -> np.ndarray:
        """Each row's difference, which changes its sign if the two candidates swap their predictions for that row.

        For ratios of sums it is Δloss − r Δsize, where r is the pooled error of both, which no swap changes. Its sum
        has the sign of the difference between the errors.
        """
        (losses, sizes, _), (other_losses, other_sizes, _) = self.losses, other.losses
        if sizes is None or other_sizes is None:
            return losses - other_losses
        return losses - other_losses - Losses(losses + other_losses, sizes + other_sizes).error * (sizes - other_sizes)


def sign_flip_p_value(differences: np.ndarray) -> float:
    """The two-sided p-value of a sign-flip permutation test on paired differences. For integers it is exact.

    If every difference is −1, 0 or 1, this is McNemar's exact test. The sizes of real differences are rounded up to
    whole steps, which keeps the test valid, since it ignores their signs.
    """
    differences = differences[differences != 0]
    if differences.dtype.kind == "f":
        scaled = differences / np.abs(differences).max(initial=0)
        if len(scaled) > _MOST_EXACT:
            return float(2 * stats.norm.sf(abs(scaled.sum()) / np.linalg.norm(scaled)))
        differences = np.copysign(np.ceil(_STEPS * np.abs(scaled)), scaled).astype(int)
    sizes, counts = np.unique(np.abs(differences), return_counts=True)
    chance_of_gain = np.ones(1)
    for size, count in zip(sizes, counts, strict=True):
        chances = np.zeros(size * count + 1)
        chances[::size] = stats.binom.pmf(np.arange(count + 1), count, 0.5)
        chance_of_gain = signal.convolve(chance_of_gain, chances)
    smaller = min(differences[differences > 0].sum(), -differences[differences < 0].sum())
    return float(np.clip(2 * chance_of_gain[: smaller + 1].sum(), 0, 1))


def count_tests(n_candidates: int, is_against_guess: bool) -> int:
    """The number of tests in Bonferroni's correction.

    The best candidate is known only afterwards, so every pair of candidates counts as a test. The guess is fixed
    beforehand, so it counts one test for each candidate.
    """
    return max(1, n_candidates if is_against_guess else n_candidates * (n_candidates - 1) // 2)


def score_table(experiment: Experiment) -> pd.DataFrame:
    """A row for each candidate, best first. Ties go to the guess, then by balanced error, then by the order given."""
    scored: list[tuple[dict[str, Any], Mistakes]] = []
    failed = []
    for (builder, solver), results in experiment.results(None).items():
        row: dict[str, Any] = {"builder": builder, "solver": solver, "failure": None, "warning": None}
        if isinstance(results, Failure):
            failed.append(row | {"failure": results.reason})
            continue
        mistakes = Mistakes.of(results)
        row["error"], row["error_se"] = mistakes.error, mistakes.mean(mistakes.terms)[1]
        row["balanced_error"] = mistakes.balanced_error if len(experiment.graphs.labels.task.names) else np.nan
        outcomes = [outcome for _, outcome in results]
        row["seconds"] = np.mean([outcome.seconds for outcome in outcomes])
        row["warning"] = next((message for outcome in outcomes for message in outcome.warnings), None)
        scored.append((row | mean_statistics([outcome.statistics for outcome in outcomes]), mistakes))

    def rank(row: dict[str, Any]) -> tuple[float, bool, float]:
        return row["error"], not is_guess(row["builder"], row["solver"]), np.nan_to_num(row["balanced_error"])

    scored.sort(key=lambda entry: rank(entry[0]))
    n_candidates = sum(not is_guess(row["builder"], row["solver"]) for row, _ in scored)
    for row, mistakes in scored:
        best = scored[0][1]
        row["difference"], row["difference_se"] = mistakes.mean(mistakes.terms - best.terms)
        row["p_value"] = sign_flip_p_value(mistakes.paired_with(best))
        has_guess = any(is_guess(each["builder"], each["solver"]) for each in (row, scored[0][0]))
        row["distinguishable"] = row["p_value"] * count_tests(n_candidates, has_guess) < SIGNIFICANCE
    rows = [row for row, _ in scored] + failed
    return pd.DataFrame(rows, columns=list(COLUMNS), dtype=object).astype(COLUMNS)


def learning_curves(experiment: Experiment) -> pd.DataFrame | None:
    """The mean error of each candidate at each label count, and its standard error over the draws."""
    label_counts = sorted({split.label_count for split in experiment.splits if split.label_count})
    if not label_counts:
        return None
    points = {label_count: experiment.results(label_count) for label_count in label_counts}
    rows = []
    for names in points[label_counts[0]]:
        for label_count in label_counts:
            results = points[label_count][names]
            failure = results.reason if isinstance(results, Failure) else None
            draws = [] if isinstance(results, Failure) else [outcome.losses.error for _, outcome in results]
            errors = pd.Series(draws, dtype=float)
            rows.append((*names, label_count, errors.mean(), errors.sem(), failure))
    columns = ["builder", "solver", "labels", "error", "error_se", "failure"]
    return pd.DataFrame(rows, columns=columns)
