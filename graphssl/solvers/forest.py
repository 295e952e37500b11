"""Forests of decision trees, which suit tables whose columns differ in kind and scale."""

from functools import partial

from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor

from graphssl._utils.parameters import check_choice, check_integer
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.plugin.solver import Solution, Solver
from graphssl.plugin.trees import BaggedTrees, tree_targets

_CLASSIFIERS = {"best": DecisionTreeClassifier, "random": ExtraTreeClassifier}
_REGRESSORS = {"best": DecisionTreeRegressor, "random": ExtraTreeRegressor}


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

    def __init__(self, n_trees: int = 150, splits: str = "best", columns: str = "sqrt") -> None:
        self.n_trees = n_trees
        self.splits = splits
        self.columns = columns

    def check_inputs(self, samples: Samples) -> None:
        check_integer("n_trees", self.n_trees)
        check_choice("splits", self.splits, _CLASSIFIERS)
        check_choice("columns", self.columns, ("sqrt", "all"))

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        kinds = _CLASSIFIERS if samples.task == "classes" else _REGRESSORS
        tree = partial(kinds[self.splits], max_features={"sqrt": "sqrt"}.get(self.columns))
        rows = samples.labeled
        trees = BaggedTrees.grow(tree, self.n_trees, samples.features[rows], tree_targets(samples, rows), samples.seed)
        scores = trees.votes(samples.features)
        return Solution(scores, trees.votes, left_out=trees.out_of_bag.copy, are_proportions=True)
