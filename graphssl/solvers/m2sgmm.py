"""The multi-manifold semi-supervised Gaussian mixture."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from graphssl._utils.arrays import Features
from graphssl._utils.chunks import single_threaded_blas
from graphssl._utils.parameters import check_integer, check_limit
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.tangents import Patches, neighborhoods
from graphssl.linalg.maps import LinearMap
from graphssl.linalg.pca import principal_map
from graphssl.plugin.solver import Solution, Solver
from graphssl.solvers._manifold.mixture import Mixture
from graphssl.solvers._manifold.penalty import Penalty

MAX_DEFAULT_GAUSSIANS = 500
MAX_GAUSSIANS = 5000
MAX_RESPONSIBILITIES = 150_000_000

_ANGLE_POWER = 8
_MIN_ALIGNMENT = 1e-8
_SMOOTHNESS = 0.01
_RIDGE = 1e-9


@dataclass(eq=False, repr=False)
class M2SGMM(Solver):
    """Cover the manifolds with a mixture of small Gaussians, and give classes to the Gaussians.

    This is a reconstruction of Xing, Yu, Jiang and Du, "A multi-manifold semi-supervised Gaussian mixture model for
    pattern classification", 2013. It works on the rows' leading principal components, in three steps.

    1. Each edge's weight is multiplied by (Π cos θ)⁸, over the principal angles θ between its ends' tangent spaces.
    2. Expectation-maximisation (EM) fits Gaussians with full covariances. Its M-step uses ½R + ½D⁻¹WR in place of the
       responsibilities R, and a labelled row's responsibilities are multiplied by P(class | Gaussian).
    3. The scores are F = Rβ, where β = (R_lᵀR_l + 0.01 RᵀLR)⁻¹ R_lᵀY and L is the Laplacian divided by the mean degree.
       New rows are scored in the same way.

    It takes at most 5,000 Gaussians, and rows × Gaussians may be at most 150 million. The solution's `details` hold the
    `dimension` and `n_gaussians` that were used.

    Args:
        dimension: The dimension d of all manifolds, at most `n_components`. By default local PCA estimates it.
        n_gaussians: The number of Gaussians. By default it is rows / (10 d), but at most 500, and at least two for each
            class.
        n_components: The most principal components to keep.
        n_neighbors: The number of neighbours from which a row's tangent space is estimated. By default it is
            ⌈1.5 ⌈ln rows⌉⌉.
        n_rounds: The number of EM iterations.

    Examples:
        >>> import graphssl
        >>> X = [[x, height] for height in (0, 20) for x in range(10)]  # Two parallel lines.
        >>> y = ["a"] + [None] * 18 + ["b"]
        >>> result = graphssl.propagate(graphssl.build_graph(X, n_neighbors=4), y, "m2sgmm", X)
        >>> "".join(result.labels), result.details["dimension"]
        ('aaaaaaaaaabbbbbbbbbb', 1)
    """

    needs_features = True

    dimension: int | None = None
    n_gaussians: int | None = None
    n_components: int = 10
    n_neighbors: int | None = None
    n_rounds: int = 30

    @single_threaded_blas()
    def solve(self, graph: Graph, samples: Samples) -> Solution:
        axes = principal_map(samples.features, self.n_components, samples.seed)
        points = axes(samples.features)
        k = self.n_neighbors or math.ceil(1.5 * math.ceil(math.log(samples.n_rows)))
        members = neighborhoods(samples.with_features(points).neighbors(k))
        dimension = self.dimension or _common_dimension(Patches.fit(points, members).dimensions, points.shape[1])
        patches = Patches.fit(points, members, dimension)
        alignment = patches.compare(graph.source, graph.target, product=True) ** _ANGLE_POWER
        graph = graph.replace(weight=graph.weight * np.clip(alignment, _MIN_ALIGNMENT, 1))

        dimension = int(patches.dimensions[0])
        n_gaussians = self.n_gaussians or max(
            2 * samples.n_classes, min(samples.n_rows // (10 * dimension), MAX_DEFAULT_GAUSSIANS)
        )
        mixture = Mixture.fit(points, _smoother(graph), samples, n_gaussians, self.n_rounds)
        responsibilities = mixture.responsibilities(points)
        known = responsibilities[samples.labeled]
        smoothness = Penalty.of(graph).gram(responsibilities) * (_SMOOTHNESS / (graph.degrees.mean() or 1))
        matrix = known.T @ known + smoothness + _RIDGE * np.eye(len(smoothness))
        targets = samples.centered_labels()
        classes = np.linalg.solve(matrix, known.T @ targets)
        details = {"dimension": dimension, "n_gaussians": len(classes)}
        score_new = partial(_score_new, axes, mixture, classes)
        return Solution(responsibilities @ classes, score_new, details, are_proportions=False)

    def check_inputs(self, samples: Samples) -> None:
        n_rows = samples.n_rows
        check_integer("n_components", self.n_components)
        check_integer("n_rounds", self.n_rounds)
        for name in ("dimension", "n_gaussians", "n_neighbors"):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name))
        if (self.dimension or 0) > self.n_components:
            raise ValueError(f"dimension={self.dimension} is more than n_components={self.n_components}.")
        most = min(self.n_gaussians or MAX_DEFAULT_GAUSSIANS, n_rows)
        remedy = "Lower n_gaussians, or use the builder 'tangent' with the solver 'harmonic'"
        check_limit("m2sgmm", "Gaussians", most, MAX_GAUSSIANS, remedy)
        check_limit("m2sgmm", "rows × Gaussians", n_rows * most, MAX_RESPONSIBILITIES, remedy)


def _score_new(axes: LinearMap, mixture: Mixture, classes: np.ndarray, features: Features) -> np.ndarray:
    return mixture.responsibilities(axes(features)) @ classes


def _common_dimension(estimates: np.ndarray, n_columns: int) -> int:
    """Return the upper quartile of the flat patches' dimensions. Too high is safer, since a curve fits in a plane."""
    flat = estimates[estimates < n_columns]
    return int(np.quantile(flat, 0.75)) if len(flat) else n_columns


def _smoother(graph: Graph) -> sparse.csr_array:
    """½I + ½D⁻¹W. A row without edges keeps all of its own value."""
    is_joined = graph.degrees > 0
    halves = sparse.diags_array(0.5 / np.where(is_joined, graph.degrees, 1))
    return sparse.csr_array(halves @ graph.adjacency + sparse.diags_array(np.where(is_joined, 0.5, 1)))
