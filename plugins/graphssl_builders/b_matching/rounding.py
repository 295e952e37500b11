"""Round the relaxation of a b-matching to whole edges, by small integer programs."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from graphssl.plugin.toolkit import nearest_rows
from graphssl_builders.b_matching.relaxation import Problem, Relaxation

EXACT_ROWS = 200
"""Up to this many rows the search goes on to the best matching."""
_ALLOWED_EXCESS = 2e-4
_MAX_NODES = 2000
_PARTNERS = 30
_LOOSE_EDGES_PER_ROW = 1.3


def whole_edges(problem: Problem, relaxed: Relaxation) -> np.ndarray:
    """Return a matching that differs from the relaxed solution only where that costs little.

    Half-taken edges form odd cycles, which must be paired off. The integer program may join their vertices directly, or
    change the edges whose reduced cost is nearest zero. If those edges contain no solution, it is given all the
    candidate edges, which always do.
    """
    edges, is_half = relaxed.edges, np.abs(relaxed.shares - 0.5) < 0.499
    taken = edges[relaxed.shares >= 0.999]
    if not is_half.any():
        matching = taken
    else:
        order = np.argsort(np.abs(relaxed.reduced_costs), kind="stable")
        loose = edges[order[: int(_LOOSE_EDGES_PER_ROW * problem.n_rows)]]
        free = np.unique(np.concatenate([edges[is_half], loose, _shortcuts(problem, edges[is_half])]))
        found = _best_among(problem, relaxed, free, np.setdiff1d(taken, free), _ALLOWED_EXCESS, _MAX_NODES)
        if found is None:
            found = _best_among(problem, relaxed, np.union1d(edges, free), edges[:0], _ALLOWED_EXCESS, None)
        if found is None:
            raise ValueError("The b-matching's integer program could not be solved. Use the builder 'knn'.")
        matching = found
    return _best_of_all(problem, relaxed, matching) if problem.n_rows <= EXACT_ROWS else matching


def _shortcuts(problem: Problem, halves: np.ndarray) -> np.ndarray:
    rows = np.unique(problem.ends(halves))
    rows = rows[rows < problem.n_rows]
    points = problem.features[rows]
    return problem.edges(rows[:, None], rows[nearest_rows(points, points, _PARTNERS, problem.metric).indices])


def _best_of_all(problem: Problem, relaxed: Relaxation, matching: np.ndarray) -> np.ndarray:
    """Improve on a matching over all pairs of rows.

    A matching costs a constant plus its excess: the sum of |reduced cost| over the edges that it takes at a positive
    reduced cost or drops at a negative one. So a better matching cannot do that with an edge whose |reduced cost| is
    above this matching's excess, and such edges are fixed.
    """
    edges = problem.edges(*np.triu_indices(problem.n_vertices, 1))
    reduced = _reduced_costs(problem, relaxed, edges)

    def excess(chosen: np.ndarray) -> float:
        return np.abs(reduced[np.isin(edges, chosen) != (reduced < 0)]).sum()

    if excess(matching) < 1e-9:
        return matching
    is_free = np.abs(reduced) <= excess(matching)
    best = _best_among(problem, relaxed, edges[is_free], edges[~is_free & (reduced < 0)], 0, _MAX_NODES)
    return matching if best is None else min(matching, best, key=excess)


def _reduced_costs(problem: Problem, relaxed: Relaxation, edges: np.ndarray) -> np.ndarray:
    return problem.costs(edges) - problem.incidence(edges).T @ relaxed.potentials


def _best_among(
    problem: Problem,
    relaxed: Relaxation,
    free: np.ndarray,
    fixed: np.ndarray,
    allowed_excess: float,
    max_nodes: int | None,
) -> np.ndarray | None:
    """The fixed edges, and the cheapest free ones that complete the degrees."""
    reduced = _reduced_costs(problem, relaxed, free)
    wanted = problem.degrees - problem.incidence(fixed).sum(axis=1)
    # HiGHS measures its gap relative to the objective, so an extra variable, fixed at 1, adds a typical total cost.
    total = problem.degrees.sum() / 2 - np.minimum(reduced, 0).sum()
    incidence = sparse.hstack([problem.incidence(free), sparse.csc_array((problem.n_vertices, 1))])
    result = milp(
        np.append(reduced, total),
        integrality=1,
        bounds=Bounds(np.append(np.zeros(len(free)), 1), 1),
        constraints=LinearConstraint(incidence, wanted, wanted),
        options={"mip_rel_gap": allowed_excess, "node_limit": max_nodes},
    )
    return None if result.x is None else np.concatenate([fixed, free[result.x[:-1] > 0.5]])
