"""Graph weights chosen by marginal likelihood."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from graphssl import progress
from graphssl._utils.chunks import row_chunks
from graphssl._utils.parameters import check_integer, check_limit, check_positive
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.weights import decay
from graphssl.linalg.laplacian_system import LaplacianSystem
from graphssl.linalg.norms import positive_median
from graphssl.plugin.label_budget import at_most_labeled
from graphssl.plugin.solver import Solution, Solver

MAX_SEARCH_ENTRIES = 20_000_000
_RADIUS_RANK = 7
_SEARCH_TOL = 1e-4


@dataclass(eq=False, repr=False)
class ML(Solver):
    """Choose the edge weights and the kernel under which the labels are most likely.

    Each edge's weight is multiplied by exp(−d²/2σ²), and the kernel is K = (L_sym + δI)⁻¹. Let Y be the centred one-hot
    labels of the l labelled rows in c classes, and let A = K_ll + νI. Then σ, δ and ν are chosen to maximise
    −(lc/2) log tr(YᵀA⁻¹Y) − (c/2) log det A. That is the Gaussian marginal likelihood at its best overall scale (Eq. 11
    of Rohban and Rabiee, 2012, after Kapoor, Qi, Ahn and Picard, 2006). The scores are F = K[:, l] A⁻¹ Y plus the mean
    label. The solution's `details` hold the `bandwidth`, `delta` and `noise` that were used.

    The search climbs from the middle of the grid to a local maximum. Each step needs a sparse solve for every label
    that the search uses, so rows × those labels may be at most 20 million. To skip the search, and this limit, give one
    value each for `bandwidths`, `deltas` and `noises`. The graph's edges must carry `distance`.

    Args:
        bandwidths: The choices of σ, as multiples of the median distance to a vertex's seventh neighbour. `math.inf`
            leaves the weights as they are.
        deltas: The choices of δ. If under the best δ the labels' influence fades before it reaches every row, a smaller
            choice is used.
        noises: The choices of ν, the variance of the noise in the labels.
        max_labels: The most labels that the search uses. The final scores always use all labels.
        tol: The relative residual to reach.
        max_iter: The most conjugate gradient steps. Stopping short of `tol` gives a `ConvergenceWarning`.

    Examples:
        >>> import graphssl
        >>> X, y = [[0], [1], [2], [10], [11], [12]], ["a", None, "a", "b", None, "b"]
        >>> result = graphssl.propagate(graphssl.build_graph(X, n_neighbors=3), y, "ml")
        >>> result.labels.tolist(), sorted(result.details)
        (['a', 'a', 'a', 'b', 'b', 'b'], ['bandwidth', 'delta', 'noise'])
    """

    needs_distances = True

    bandwidths: Sequence[float] = (0.3, 0.4, 0.5, 0.7, 1.0, math.inf)
    deltas: Sequence[float] = (1e-4, 1e-3, 1e-2, 0.1)
    noises: Sequence[float] = (1e-3, 1e-2, 0.1, 1.0)
    max_labels: int = 200
    tol: float = 1e-8
    max_iter: int = 1000

    def check_inputs(self, samples: Samples) -> None:
        check_integer("max_labels", self.max_labels, minimum=2)
        check_positive("tol", self.tol)
        if max(map(len, self._grid())) > 1:
            size = min(len(samples.labeled), self.max_labels) * samples.n_rows
            remedy = "Lower max_labels, give one value for each of bandwidths, deltas and noises, or use 'matern'"
            check_limit("ml", "rows × labels in its search", size, MAX_SEARCH_ENTRIES, remedy)

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        bandwidths, deltas, noises = self._grid()
        distances = np.asarray(graph.distance)
        radius = _typical_radius(graph, distances)

        @cache
        def reweighted(bandwidth: float) -> Graph:
            return graph.replace(weight=graph.weight * decay(distances, np.sqrt(2) * bandwidth * radius))

        bandwidth, delta, noise = self._search(reweighted, samples, bandwidths, deltas, noises)
        weighted, targets = reweighted(bandwidth), samples.one_hot()
        means, precision = targets[samples.labeled].mean(axis=0), targets.sum(axis=1) / noise
        pull, roots = precision[:, None] * (targets - means), weighted.root_degrees()
        for delta in reversed(deltas[: deltas.index(delta) + 1]):  # noqa: B020
            # (K⁻¹ + CᵀC/ν) F = CᵀY/ν gives the same F without K.
            matrix = weighted.normalized_laplacian(delta) + sparse.diags_array(precision)
            scores = LaplacianSystem(matrix, roots).solve(pull, self.tol, self.max_iter)
            strength = np.abs(scores).max(axis=1) / roots
            if np.quantile(strength, 0.01) > 100 * self.tol * np.median(strength[samples.labeled]):
                break
        details = {"bandwidth": bandwidth, "delta": delta, "noise": noise}
        return Solution(scores + means, details=details, are_proportions=False)

    def _grid(self) -> tuple[list[float], list[float], list[float]]:
        bandwidths = _choices("bandwidths", self.bandwidths, may_be_infinite=True)
        return bandwidths, _choices("deltas", self.deltas), _choices("noises", self.noises)

    def _search(
        self,
        reweighted: Callable[[float], Graph],
        samples: Samples,
        bandwidths: list[float],
        deltas: list[float],
        noises: list[float],
    ) -> tuple[float, float, float]:
        if len(bandwidths) == len(deltas) == len(noises) == 1:
            return bandwidths[0], deltas[0], noises[0]
        rows = at_most_labeled(samples, self.max_labels)
        targets = samples.one_hot()[rows]
        targets -= targets.mean(axis=0)

        with progress.bar("Choosing the graph's weights") as bar:

            @cache
            def best_noise(place: tuple[int, ...]) -> tuple[float, float]:
                kernel = self._kernel_among(rows, reweighted(bandwidths[place[0]]), deltas[place[1]])
                bar.update()
                return max(zip(_log_likelihoods(kernel, targets, noises), noises, strict=True))

            peak = _climb(lambda place: best_noise(place)[0], (len(bandwidths), len(deltas)))
            return bandwidths[peak[0]], deltas[peak[1]], best_noise(peak)[1]

    def _kernel_among(self, rows: np.ndarray, graph: Graph, delta: float) -> np.ndarray:
        system = LaplacianSystem(graph.normalized_laplacian(delta), graph.root_degrees())
        kernel = np.empty((len(rows), len(rows)))
        for chunk in row_chunks(len(rows), graph.n_vertices, 1 << 22):
            units = (np.arange(graph.n_vertices)[:, None] == rows[chunk]).astype(float)
            kernel[:, chunk] = system.solve(units, _SEARCH_TOL, self.max_iter)[rows]
        return (kernel + kernel.T) / 2


def _log_likelihoods(kernel: np.ndarray, targets: np.ndarray, noises: list[float]) -> list[float]:
    """Return the log likelihood for each noise variance, divided by c/2 and up to an additive constant."""
    values, vectors = np.linalg.eigh(kernel)
    energies = ((vectors.T @ targets) ** 2).sum(axis=1)
    variances = np.add.outer(noises, np.maximum(values, 0))
    return list(-len(values) * np.log((energies / variances).sum(axis=1)) - np.log(variances).sum(axis=1))


def _climb(height: Callable[[tuple[int, ...]], float], shape: tuple[int, int]) -> tuple[int, ...]:
    """Climb from the middle of a 2-d grid to a local maximum of `height`, and return its position."""
    place = (shape[0] // 2, shape[1] // 2)
    while True:
        start = place
        for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1)):
            while True:
                step = (place[0] + down, place[1] + across)
                if not (0 <= step[0] < shape[0] and 0 <= step[1] < shape[1] and height(step) > height(place)):
                    break
                place = step
        if place == start:
            return place


def _typical_radius(graph: Graph, distances: np.ndarray) -> float:
    """The median over the vertices of the length of their seventh shortest edge, or their longest."""
    ends, lengths = np.concatenate([graph.source, graph.target]), np.tile(distances, 2)
    counts = np.unique(ends, return_counts=True)[1]
    places = np.cumsum(counts) - counts + np.minimum(counts, _RADIUS_RANK) - 1
    return positive_median(lengths[np.lexsort((lengths, ends))[places]])


def _choices(name: str, values: Sequence[float], may_be_infinite: bool = False) -> list[float]:
    choices = np.atleast_1d(values).tolist()
    if not choices:
        raise ValueError(f"{name} must hold at least one number.")
    for value in choices:
        if not (may_be_infinite and value == math.inf):
            check_positive(f"Each of {name}", value)
    return sorted(set(choices))
