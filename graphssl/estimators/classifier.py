"""One builder and one solver as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any

from graphssl.data.samples import Samples
from graphssl.estimators.classifying import SemiSupervisedClassifier
from graphssl.estimators.estimator import OneMethod
from graphssl.models.collapse import warn_collapse
from graphssl.models.graph_model import GraphModel
from graphssl.models.model import Knowledge
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solver


class GraphClassifier(SemiSupervisedClassifier, OneMethod):
    """A semi-supervised classifier that uses one graph builder and one solver.

    The builder joins the rows into a graph, and the solver spreads the known labels over it. `X` must hold numbers,
    which are not scaled. Use `TableEncoder` first for a table with categories, dates or missing values.

    With `fit(X, y, graph=network)`, your own network takes the place of the builder. A solver that reads no features
    then uses `X` only for the nodes that no label reaches. The solver `predict_propagate` uses both everywhere.

    Args:
        builder: A registered name or a `Builder` instance. With either, `set_params` takes nested parameters such as
            `builder__n_neighbors`.
        solver: A registered name or a `Solver` instance. Nested parameters work here too.
        task: "classes", "tags", or "auto" to tell them apart by `y`. Text counts as tags if it plainly holds lists,
            such as "a", "a;b" and "b;c".
        class_shares: "auto", or a mapping such as `{"yes": 0.1}` from a class to the share of all rows that belong to
            it. The classes that are not named divide the rest. With "auto", the solvers `matern`, `gaussian_process`
            and `predict_propagate` adjust their scores to the estimated shares, and the other built-in solvers give
            each row the class with the highest score.
        unlabeled: The value in `y` that marks an unlabelled row, besides None, NaN and empty text, which always do.
            With "auto" it is -1 or -100, unless the classes are -1 and +1. With None there is no such value.
        random_state: The seed of all random choices: an integer, a numpy generator, or None for a new seed each time.
        n_jobs: The number of threads that the estimator's methods use. By default there is one for each core, unless
            the environment variable OMP_NUM_THREADS gives another number. The result does not depend on it.

    Attributes:
        task_: "classes" or "tags".
        threshold_: For tags, the probability from which a row gets a tag. It gives the highest expected micro-F1.
        classes_: The classes or tags, sorted unless they are the columns of `y`. Probabilities and shares
            come in this order.
        transduction_: A label for every row that was passed to `fit`. Given labels are kept. Tags have the form
            that they had in `y`.
        label_distributions_: The probability of each class for each of those rows, of shape (rows, classes). They are
            calibrated on held-out labels.
        reached_: Whether a label reaches each row through the graph. The other rows were labelled from their features.
        class_shares_: The share of all rows that belong to each class, as given or as estimated.
        error_estimate_: The expected share of wrong labels among the rows that were unlabelled. With an audit it
            is the audit's error. Without one, it is NaN if every class has only one label.
        error_interval_: A 90% interval (low, high) for that share. With an audit it is exact. Without one, it is wide
            if the labels cover only part of the data.
        nodes_: The id of each row's node, or None if `fit` got no `graph`.
        n_features_in_: The number of columns of `X`.
        feature_names_in_: The names of those columns, if `X` was a table with text as its column names.
        graph_: The builder's graph, as an igraph graph whose vertices have the attributes `given`, `predicted` and
            `confidence`.
        details_: A mapping of what the solver chose or learned.

    Examples:
        >>> from graphssl import GraphClassifier
        >>> X = [[0], [1], [2], [10], [11], [12]]
        >>> y = ["low", None, None, None, None, "high"]
        >>> classifier = GraphClassifier("knn", "harmonic").set_params(builder__n_neighbors=2).fit(X, y)
        >>> classifier.transduction_.tolist()
        ['low', 'low', 'low', 'high', 'high', 'high']
        >>> classifier.predict([[3], [9]]).tolist()
        ['low', 'high']
    """

    def __init__(
        self,
        builder: str | Builder = "knn",
        solver: str | Solver = "matern",
        *,
        task: str = "auto",
        class_shares: str | Mapping[Any, float] = "auto",
        unlabeled: Any = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.builder = builder
        self.solver = solver
        self.task = task
        self.class_shares = class_shares
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _details(self, verbose: bool) -> list[str]:
        model = self._of_labels
        is_on_network = isinstance(model, GraphModel) and model.knowledge.network is not None
        if not is_on_network or model.samples.features is None or model.solver.needs_features:
            return []
        return [
            f"The solver {model.solver.name!r} uses the features only where no label reaches. The automatic "
            "classifier and the solver 'predict_propagate' use them everywhere."
        ]

    def _fit_classes(self, samples: Samples, knowledge: Knowledge, classes: Any) -> GraphModel:
        model = GraphModel(*self._method(), samples, knowledge)
        warn_collapse(model.codes, samples, model.graph, model.solver.name)
        self.details_ = model.details
        return model
