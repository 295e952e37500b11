"""Forests of decision trees, which suit tables whose columns differ in kind and scale."""

from dataclasses import dataclass

from graphssl._utils.parameters import check_choice, check_integer
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.plugin.solver import Solution, Solver
from graphssl.plugin.trees import SPLITS, BaggedTrees, tree_targets


@dataclass(eq=False, repr=False)
class Forest(Solver):
    """Let a forest of decision trees vote. It learns from the labelled rows alone, and ignores the graph.

    F(x) = (1/T) Σ_t tree_t(x), where each tree is grown on a bootstrap sample of the labelled rows (Breiman, "Random
    forests", 2001). The out-of-bag votes serve as leave-one-out scores.

    Args:
        n_trees: T, the number of trees.
        splits: "best" splits a column at its best threshold. "random" splits it at a random one (Geurts, Ernst and
            Wehenkel, "Extremely randomized trees", 2006).
        columns: The columns that each split chooses from. "sqrt" draws √n of the n columns at random, and "all" takes
            them all.

    Examples:
        >>> import graphssl
        >>> X, y = [[0], [1], [2], [3], [10], [11], [12], [13]], ["a", None, "a", "a", "b", "b", None, "b"]
        >>> graphssl.propagate(graphssl.build_graph(X), y, "forest", X, n_trees=20).labels.tolist()
        ['a', 'a', 'a', 'a', 'b', 'b', 'b', 'b']
    """

    tasks = ("classes", "numbers", "tags")
    needs_features = True
    uses_graph = False

    n_trees: int = 150
    splits: str = "best"
    columns: str = "sqrt"

    def check_inputs(self, samples: Samples) -> None:
        check_integer("n_trees", self.n_trees)
        check_choice("splits", self.splits, SPLITS)
        check_choice("columns", self.columns, ("sqrt", "all"))

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        points, targets = samples.features[samples.labeled], tree_targets(samples, samples.labeled)
        columns = {"sqrt": "sqrt"}.get(self.columns)
        trees = BaggedTrees.grow(self.splits, self.n_trees, points, targets, samples.seed, max_features=columns)
        scores = trees.votes(samples.features)
        return Solution(scores, trees.votes, left_out=trees.out_of_bag.copy, are_proportions=True)
