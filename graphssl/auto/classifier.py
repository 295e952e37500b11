"""A classifier that chooses its own graphs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphssl._utils.notes import Option
from graphssl._utils.wording import listed
from graphssl.auto.automatic import Automatic, BlendedValues
from graphssl.auto.blend import Rescale
from graphssl.auto.model import BlendModel
from graphssl.auto.network_blend import NetworkBlend
from graphssl.auto.pool import Method
from graphssl.data.samples import Samples
from graphssl.data.view import RAW
from graphssl.encoding import TableEncoder
from graphssl.estimators.classifying import SemiSupervisedClassifier
from graphssl.estimators.tag_results import TagResults
from graphssl.models.model import Knowledge
from graphssl.models.value_model import ValueModel
from graphssl.plugin.builder import Builder
from graphssl.plugin.registry import make_builder, make_solver

MAX_CLASSES = 500


class AutoGraphClassifier(SemiSupervisedClassifier, Automatic):
    """A semi-supervised classifier that chooses its own graphs and methods.

    It tries several graph methods and supervised models (the candidates) on several transformations of the features
    (the views). It then blends the candidates, with weights that are fitted to their scores on held-out labels.

    `X` may be an array, a sparse matrix, or a pandas, Polars or Arrow table of numbers, categories, dates and missing
    values, free text and paths of images. It may also be a list of sentences. There may be up to 500 classes.

    With `fit(X, y, graph=network)` it labels the nodes of your own network, and `X` may be None. Features that are
    smoothed over the edges, the neighbours' means and the degrees are then further views, and the network is one more
    graph. So the held-out labels decide how far to trust the edges.

    Args:
        extra_candidates: A list of further candidates, which are tried on the features as given. Each is a builder,
            which is paired with the solver `matern`, or a (builder, solver) pair. Names and instances both work.
        classes: For text, a list of the classes' names, or a mapping from each class to a few words that describe it.
            A class that is named here needs no label, and `y` may then be None. Without it, the names are those in `y`.
        encoder: The `TableEncoder` for a table or a list of sentences, such as `TableEncoder(text_model=None)`. Its
            `scale` is ignored, because the views scale the features.
        task: "classes", "tags", or "auto" to tell them apart by `y`. Text counts as tags if it plainly holds lists,
            such as "a", "a;b" and "b;c".
        class_shares: "auto", or a mapping such as `{"yes": 0.1}` from a class to the share of all rows that belong to
            it. The classes that are not named divide the rest. With "auto", the shares are estimated from the labels
            and the unlabelled rows.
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
            is the audit's error. Without one, it is NaN if every row has a label or every class has only one.
        error_interval_: A 90% interval (low, high) for that share. With an audit it is exact. Without one, it is wide
            if the labels are unlike the other rows.
        nodes_: The id of each row's node, or None if `fit` got no `graph`.
        n_features_in_: The number of columns of `X`.
        feature_names_in_: The names of those columns, if `X` was a table with text as its column names.
        graph_: The graph with the most weight in the blend, or the default kNN graph if no graph has any. If you
            gave a network, it is that. It is an igraph graph whose vertices have the attributes `given`, `predicted`
            and `confidence`.
        candidates_: A DataFrame of each candidate's `view`, `method`, `weight` and held-out `error`, with the largest
            weight first.
        encoder_: The `TableEncoder` that turned the table into features, or None if `X` was an array or sparse.

    Examples:
        >>> import pandas as pd
        >>> from graphssl import AutoGraphClassifier
        >>> table = pd.DataFrame({"price": [4, 5, 6, 7, 40, 45, 50, 55], "shop": ["kiosk"] * 4 + ["mall"] * 4})
        >>> y = ["snack", "snack", None, None, None, None, "gift", "gift"]
        >>> AutoGraphClassifier().fit(table, y).transduction_.tolist()
        ['snack', 'snack', 'snack', 'snack', 'gift', 'gift', 'gift', 'gift']
    """

    def __init__(
        self,
        extra_candidates: Sequence[Any] = (),
        *,
        classes: Sequence[Any] | Mapping[Any, str] | None = None,
        encoder: TableEncoder | None = None,
        task: str = "auto",
        class_shares: str | Mapping[Any, float] = "auto",
        unlabeled: Any = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.extra_candidates = extra_candidates
        self.classes = classes
        self.encoder = encoder
        self.task = task
        self.class_shares = class_shares
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _named_classes(self) -> Sequence[Any]:
        if isinstance(self.classes, str):
            raise ValueError(f"classes must be a list, such as {self.classes.split(',')!r}.")
        return [] if self.classes is None else list(self.classes)

    def _reads_names(self) -> bool:
        return self._encoded.encode_names is not None

    def _fit_classes(self, samples: Samples, knowledge: Knowledge, classes: np.ndarray) -> BlendModel:
        extras, names = self._extra_methods(samples), self._encoded_names(classes.tolist())
        self._require_names(samples, classes.tolist(), names)
        job, kind = self._job(samples, names), BlendModel if knowledge.network is None else NetworkBlend
        return kind(job, self._blend(job, extras, self._from_last_fit(samples), knowledge.class_shares), knowledge)

    def _fit_values(self, samples: Samples, tags: Any = None) -> ValueModel:
        extras, job = self._extra_methods(samples), self._job(samples, self._encoded_names(tags.tolist()))
        is_same = (
            self._of_labels and isinstance(self._results, TagResults) and self._results.known_tags == tags.tolist()
        )
        blend = self._blend(job, extras, self._from_last_fit(samples) if is_same else None)
        return BlendedValues(job, blend, self._knowledge())

    def _from_last_fit(self, samples: Samples) -> Rescale | None:
        """The identity, if the labels are those of the last fit, and perhaps more of the same classes or tags."""
        old = self._of_labels and self._of_labels.samples
        if not old or old.task != samples.task or not np.isin(old.labeled, samples.labeled).all():
            return None
        is_kept = np.array_equal(old.centered_labels() > 0, samples.centered_labels(old.labeled) > 0)
        return np.asarray if is_kept else None

    def _candidate_error(self, samples: Samples, scores: np.ndarray, rows: np.ndarray) -> float:
        """For tags it is 1 − micro-F1, if as many tags as the rows have are given out, to the highest scores."""
        if samples.task == "classes":
            return float(np.mean(scores.argmax(axis=1) != samples.codes[rows]))
        truth = samples.centered_labels(rows) > 0
        highest = np.argsort(-scores, axis=None, kind="stable")[: truth.sum()]
        return float(1 - truth.flat[highest].sum() / max(len(highest), 1))

    def _extra_methods(self, samples: Samples) -> list[Method]:
        if samples.n_classes > MAX_CLASSES:
            raise ValueError(
                f"The automatic classifier takes up to {MAX_CLASSES} {samples.task}, not {samples.n_classes:,}. "
                f"Use GraphClassifier, or pass {Option('builder', 'knn')} to the command or the workbench."
            )
        if isinstance(self.extra_candidates, str | Builder):
            raise ValueError(f"extra_candidates must be a list, such as [{self.extra_candidates!r}].")
        return [_extra_method(given, samples) for given in self.extra_candidates]

    def _encoded_names(self, classes: list[Any]) -> np.ndarray | None:
        """The features of the classes' names, or None if there is no text or the names are not words."""
        described, encode = self.classes if isinstance(self.classes, Mapping) else {}, self._encoded.encode_names
        names = [described.get(label, label) for label in classes]
        are_words = all(isinstance(name, str) and any(map(str.isalpha, name)) for name in names)
        return encode(names) if encode and are_words else None

    def _require_names(self, samples: Samples, classes: list[Any], vectors: np.ndarray | None) -> None:
        """Refuse a class that has no label, unless its name can stand in."""
        unlabeled = np.flatnonzero(samples.class_counts == 0)
        if len(unlabeled) and self._encoded.encode_names is None:
            raise ValueError(
                f"The class {classes[unlabeled[0]]!r} has no label. Its name can stand in only if the data has a "
                "column of text. Label a row of each class."
            )
        if mute := [repr(classes[code]) for code in unlabeled if vectors is None or not vectors[code].any()]:
            raise ValueError(
                f"These classes have no label, and their names say nothing about the texts: {listed(mute)}. "
                "Label a row of each, or describe each class in words that the texts use."
            )


def _extra_method(candidate: Any, samples: Samples) -> Method:
    builder, solver = candidate if isinstance(candidate, tuple | list) else (candidate, "matern")
    solver = make_solver(solver)
    solver.require(samples)
    if samples.features is None:
        raise ValueError("extra_candidates are tried on the features, but X is None.")
    return Method(RAW, make_builder(builder) if solver.uses_graph else None, solver, prior=1)
