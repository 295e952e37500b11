"""Laplacian-regularised least squares."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphssl._utils.chunks import single_threaded_blas
from graphssl._utils.parameters import check_choice, check_integer, check_positive
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.neighbors import resolve_metric
from graphssl.plugin.solver import Solution, Solver
from graphssl.solvers._manifold.factor import EXACT_ROWS, KERNELS, KernelFactor, checked_rank, kernel_rows
from graphssl.solvers._manifold.regression import Regression, Regularization
from graphssl.solvers._manifold.tuning import Tuning, parts_the_classes

__all__ = ["LapRLS", "Regression"]

DRAFT_TOL = 3e-3
TEXT_POWERS = (2, 3)
_ROWS_FOR_DOUBLE_RANK = 100_000


@dataclass(eq=False, repr=False)
class LapRLS(Solver):
    """Fit a kernel function that agrees with the labels and is smooth over the graph.

    F = Kα, where (JK + aI + cLK) α = JY, J selects the labelled rows, L = D − W, and Y is one-hot minus
    1/classes (Belkin, Niyogi and Sindhwani's manifold regularisation; Eqs. 6 and 7 of Karimi and Shiry
    Ghidary, "Semi-supervised classification in stratified spaces by considering non-interior points using
    Laplacian behavior"). A new row x gets Σ α_i k(x, x_i).

    Whatever is left open is chosen by leave-one-out scores, and reported in the solution's `details`.

    Rows that look like word counts have other defaults, unless a, c or `bandwidth` is given: the cosine kernel and a
    power of the normalised Laplacian (Sindhwani, Niyogi and Belkin, 2005), and an intercept for each class.

    Rows × `rank` may be at most 150 million, which is 300,000 rows by default.

    Args:
        kernel: "gaussian", "linear" (x·z), "cosine" (x·z of unit rows) or "auto", which is "cosine" for word counts and
            otherwise "gaussian".
        bandwidth: σ of the Gaussian kernel exp(−d²/2σ²).
        gamma_ambient: a, the weight of the function's norm.
        gamma_graph: c, the weight of smoothness over the graph. 0 gives kernel ridge regression.
        balance: Whether each class's scores must average zero over all rows, which stops a few labels from tipping most
            rows into one class. None means False if a and c are both given.
        normalized: Whether L is I − D^-½ W D^-½. None means True for word counts, and otherwise False.
        power: The power of L. None means 2 or 3 for word counts, and otherwise 1.
        rank: The rank of the kernel's factor. By default it is complete up to 1,000 rows and 500 above that, or 1,000
            on up to 100,000 rows if nothing is left to choose.
        tol: The relative residual to reach when the factor is not complete.
        max_iter: The most conjugate gradient steps.

    Examples:
        >>> import graphssl
        >>> X, y = [[0], [1], [2], [8], [9], [10]], ["a", None, None, None, None, "b"]
        >>> clf = graphssl.GraphClassifier(graphssl.make_builder("knn", n_neighbors=2), "laprls").fit(X, y)
        >>> clf.predict([[3], [7]]).tolist(), clf.details_["kernel"]
        (['a', 'b'], 'gaussian')
    """

    needs_features = True

    kernel: str = "auto"
    bandwidth: float | None = None
    gamma_ambient: float | None = None
    gamma_graph: float | None = None
    balance: bool | None = None
    normalized: bool | None = None
    power: int | None = None
    rank: int | None = None
    tol: float = 1e-5
    max_iter: int = 2000

    def check_inputs(self, samples: Samples) -> None:
        self.check(samples.n_rows)

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        regression = self.prepare(graph, samples)
        return regression.fit(regression.penalty(graph), samples)

    @single_threaded_blas()
    def prepare(self, graph: Graph, samples: Samples, draft: bool = False) -> Regression:
        """Factor the kernel and choose the open parameters, for fits on this or other graphs and labels.

        Args:
            graph: The graph on which to choose.
            samples: The rows, and the labels by which to choose.
            draft: Whether to use a lower rank and tolerance, which fits several times faster. A given `rank` is kept.
        """
        self.check(samples.n_rows, draft)
        rank = checked_rank(self.rank, samples.n_rows, draft)
        tuning_rank = checked_rank(self.rank, samples.n_rows, draft=True)
        a, c = self.gamma_ambient, self.gamma_graph
        # The size of a given weight only means something for the plain kernel and Laplacian.
        is_text = (a, c, self.bandwidth) == (None,) * 3 and resolve_metric("auto", samples.features) == "cosine"
        kernel = self.kernel if self.kernel != "auto" else "cosine" if is_text else "gaussian"
        normalized = is_text if self.normalized is None else self.normalized
        powers = (self.power,) if self.power else TEXT_POWERS if is_text and normalized else (1,)
        balance = self.balance if a is None or c is None else bool(self.balance)
        has_intercept = is_text and balance is None and not parts_the_classes(graph, samples)
        tuning = Tuning(graph, samples, normalized, powers, a, c, has_intercept or balance)

        features = kernel_rows(samples.features, kernel)
        bandwidths: Sequence[float | None] = [None]
        if kernel == "gaussian":
            bandwidths = tuning.bandwidths() if self.bandwidth is None else [self.bandwidth]
        if a is not None and c is not None and len(bandwidths) == 1:
            factor, regularization = None, Regularization(a, c, bool(balance), normalized, powers[0])
            # A chosen setting suits the low rank that it was chosen at. A given one asks for the exact solution.
            if self.rank is None and not draft and EXACT_ROWS < samples.n_rows <= _ROWS_FOR_DOUBLE_RANK:
                rank *= 2
        else:
            factor, regularization = tuning.best(features, bandwidths, tuning_rank)
            bandwidths = [factor.kernel.bandwidth]
        if factor is None or rank != tuning_rank:
            factor = KernelFactor.of(features, bandwidths[0], rank, samples.seed)
        tol = max(self.tol, DRAFT_TOL) if draft and self.rank is None else self.tol
        return Regression(kernel, factor, regularization, has_intercept, tol, self.max_iter)

    def check(self, n_rows: int, draft: bool = False) -> None:
        """Refuse a bad parameter, or more rows than the rank allows.

        Args:
            n_rows: The number of rows.
            draft: As in `prepare`.
        """
        check_choice("kernel", self.kernel, KERNELS)
        check_choice("balance", self.balance, (None, False, True))
        check_choice("normalized", self.normalized, (None, False, True))
        check_integer("max_iter", self.max_iter)
        check_positive("tol", self.tol)
        for name in ("power", "rank"):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name))
        for name in ("bandwidth", "gamma_ambient"):
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name))
        if self.gamma_graph not in (None, 0):
            check_positive("gamma_graph", self.gamma_graph)
        checked_rank(self.rank, n_rows, draft)
