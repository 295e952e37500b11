"""The scikit-learn interface that both classifiers share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from graphssl._utils.parameters import check_positive
from graphssl.data.features import require_same_order
from graphssl.data.samples import Samples
from graphssl.estimators import acceptance, explanation, quality
from graphssl.estimators.acceptance import Acceptance
from graphssl.estimators.estimator import SemiSupervisedEstimator, after_fit
from graphssl.estimators.given_labels import GivenLabels
from graphssl.estimators.propagation import warn_unreached
from graphssl.estimators.results import Results
from graphssl.estimators.summary import summarize
from graphssl.estimators.tag_results import TagResults
from graphssl.models.model import Knowledge, Model
from graphssl.models.shares import read_shares
from graphssl.review import suggestion as review
from graphssl.review.audit import Audit
from graphssl.review.audit_record import DrawnRows, blank_record, read_record
from graphssl.review.guarantee import Guarantee
from graphssl.review.novelty import Novelty
from graphssl.review.positions import read_mask, read_positions
from graphssl.tasks import UNLABELED, Labels, Task, recognise


class SemiSupervisedClassifier(ClassifierMixin, SemiSupervisedEstimator):
    """The base class of `GraphClassifier` and `AutoGraphClassifier`, which list the fitted attributes.

    `fit` labels the unlabelled rows of the training data, and `predict` labels new rows without refitting. The labels
    are classes, of which each row has one, or tags, of which it has any number.
    """

    task: str
    class_shares: Any
    unlabeled: Any
    _results: Results | TagResults

    @abstractmethod
    def _fit_classes(self, samples: Samples, knowledge: Knowledge, classes: np.ndarray) -> Model: ...

    def _named_classes(self) -> Sequence[Any]:
        """Classes or tags that need no label."""
        return ()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.task != "classes"
        return tags

    def fit(
        self, X: Any, y: Any = None, *, graph: Any = None, ids: Any = None, audit: Any = None, audit_among: Any = None
    ) -> Self:
        """Label the unlabelled rows of `X`. The labels of all rows are then in `transduction_`.

        Args:
            X: The features of all rows, labelled or not, of shape (rows, columns). With `graph` it may be None.
            y: An entry for each row. None, NaN, empty text and the `unlabeled` marker mean that the row is unlabelled.
                With `graph` it may also be a mapping or a Series from the ids of the labelled nodes to their labels.
                Tags are lists, sets, cells such as "a;b", or a matrix of 0 and 1 whose unlabelled rows are NaN or -1.
                An empty list and the cell "no tags" mean that the row is labelled, and has no tag.
            graph: A network whose nodes are the rows: an igraph or networkx graph, an adjacency matrix, a table of
                edges or an array of shape (edges, 2). Edges may be directed, weighted and repeated.
            ids: With `graph`, the id of each row's node, or the name of the column of `X` that holds them. By default
                the ids are the index of `X` or `y`, or a column that holds the nodes' ids. Rows without ids are matched
                with the nodes by position.
            audit: The rows that `draw_audit` chose, as positions or as True or False for each row. Their labels in `y`
                test the model and never train it. A row among them that has no label was skipped, and may be wrong. For
                an audit in several rounds, pass a list of the rounds. A round without any label does not count yet.
                After sorting, deleting or adding rows, pass the last fit's `audit_` instead, changed in the same way.
            audit_among: The rows whose labels you need, in the same form, if the others are only there to learn from.
                `draw_audit`, the audit's results and `accept` then cover only these.

        Returns:
            The classifier itself.

        Raises:
            ValueError: If the data or a parameter is unusable. The classifier is then left as it was.

        Warns:
            UnreachedWarning: If no label reaches some rows through the graph.
        """
        with self._fitting():
            y, task = self._recognise(y)
            y = self._keep_rows(X, y, graph, ids, self.unlabeled)
            self._audit = self._read_audit(audit), audit_among
            self._learn(y, task)
        return self

    def update(self, y: Any, *, audit: Any = None, audit_among: Any = None) -> Self:
        """Fit the same rows to other labels. It is much quicker than `fit`, since it reuses all work without labels.

        Args:
            y: All the labels, old and new, in any form that `fit` takes. Labels may be added, changed and removed.
            audit: The audit rows, as in `fit`. By default they stay the same. Pass `[]` to learn from them instead.
            audit_among: The rows that the audit covers, as in `fit`. By default they stay the same.

        Returns:
            The classifier itself.

        Raises:
            ValueError: If the labels are unusable. The classifier is then left as it was.
        """
        check_is_fitted(self)
        with self._fitting():
            y, task = self._recognise(y)
            earlier = None if self._audit[0] is None else self._of_classes("An audit").findings.record
            self._audit = (
                earlier if audit is None else self._read_audit(audit, earlier),
                self._audit[1] if audit_among is None else audit_among,
            )
            self._learn(self._in_row_order(y), task)
        return self

    def fit_predict(
        self, X: Any, y: Any = None, *, graph: Any = None, ids: Any = None, audit: Any = None, audit_among: Any = None
    ) -> np.ndarray:
        """Fit, and return a label for every row of `X`.

        Args:
            X: The features of all rows, labelled or not.
            y: A label or a blank for each row, as in `fit`.
            graph: A network whose nodes are the rows, as in `fit`.
            ids: The id of each row's node, as in `fit`.
            audit: The audit rows, as in `fit`.
            audit_among: The rows that the audit covers, as in `fit`.
        """
        return self.fit(X, y, graph=graph, ids=ids, audit=audit, audit_among=audit_among).transduction_

    @after_fit
    def predict(self, X: Any) -> np.ndarray:
        """Return the labels of new rows, without refitting.

        Args:
            X: The new rows, with the same columns as in `fit`.

        Raises:
            ValueError: If the classifier was fitted with `graph`, since new rows have no edges.
        """
        return self._results.predict(*self._read_new(X))

    @after_fit
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the calibrated class probabilities of new rows.

        Args:
            X: The new rows, with the same columns as in `fit`.

        Returns:
            An array of shape (rows, classes), with the classes in the order of `classes_`. Each tag has a probability
                of its own, so for tags a row need not sum to one.
        """
        return self._results.predict_proba(*self._read_new(X))

    @after_fit
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict` on the labelled rows of `X`. For tags, all of a row's must be right.

        Args:
            X: The test rows, with the same columns as in `fit`.
            y: A label or a blank for each row. Unlabelled rows are not scored.
            sample_weight: A weight for each row. By default all rows count equally.
        """
        (features, is_empty), results, task = self._read_new(X), self._results, self._labels.task
        require_same_order(X, y=y, sample_weight=sample_weight)
        truth = task.read_more(y)
        is_labeled = truth.is_known
        check_consistent_length(X, is_labeled, sample_weight)
        if not len(rows := np.flatnonzero(is_labeled)):
            raise ValueError("y has no labelled rows to score. In cross-validation, use graphssl.LabeledKFold.")
        counts = list(truth.task.counts(truth.known).values())
        if any(counts) and not any(counts[: len(task.names)]):
            raise ValueError(
                f"No label in y is one of the fitted {task.name}, {task.names.tolist()}. Check their type."
            )
        asked = features[rows], None if is_empty is None else is_empty[rows]
        if isinstance(results, TagResults):
            predicted = results.predict_proba(*asked) >= results.threshold
        else:
            predicted = results.given.known[results.model.predict(*asked)]
        is_right = truth.task.is_right(predicted, truth.known)
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_labeled]
        return float(np.average(is_right, weights=weights))

    @after_fit
    def summary(self, *, row_names: Sequence[Any] | None = None) -> str:
        """Describe in a few lines the error, the class shares, any weak or missing class and what to do next.

        Args:
            row_names: What to call each row. By default, its node's id, its index in `X` or its position.
        """
        results, names = self._results, self._row_names(row_names)
        return "\n".join(results.summarize() if isinstance(results, TagResults) else summarize(results, names))

    @after_fit
    def suggest(self, n: int = 10, among: Any = None) -> np.ndarray:
        """Choose the unlabelled rows that are most worth labelling next.

        Rows from the parts of the graph that no label reaches come first. The others are chosen to be informative and
        unlike each other. On a network such parts take at most half the places, and nodes without edges come last.

        Args:
            n: The number of rows to choose. Fewer are returned if fewer are unlabelled.
            among: The rows to choose from, as positions or as True or False for each row. Audit rows are never chosen.

        Returns:
            The positions of the rows in the training data, the most useful first. On a network, `nodes_` turns them
                into ids.
        """
        results, is_allowed = self._results, read_mask("among", among, self._rows.n_rows)
        if isinstance(results, TagResults):
            return review.suggest(
                results.model, n, is_allowed & (results.model.samples.codes == UNLABELED), results.doubt
            )
        is_allowed &= (results.given.codes == UNLABELED) & results.audit.is_free
        return review.suggest(results.model, n, is_allowed, results.model.doubt)

    @after_fit
    def suspects(self) -> pd.DataFrame:
        """List the given labels that look wrong, because the other rows confidently predict another class.

        The columns are `row` (the position in the training data), `given` (the label), `predicted` (the class that the
        row gets when its label is hidden) and `score` (the probability that the given label is wrong). On a network,
        the column `node` has the id. For tags, `predicted` is the given tags with the doubtful ones added or removed.

        Returns:
            A table with a row for each suspect label, the most suspect first.
        """
        return self._with_nodes(self._results.suspects())

    @after_fit
    def draw_audit(self, n: int = 200) -> np.ndarray:
        """Draw a random sample of the unlabelled rows to check by hand.

        Put their labels in `y` and fit again with `audit=rows`. The error, `quality` and `accept` then rest on them. To
        extend an audit, call this method after that fit, and pass both rounds to the next.

        Args:
            n: The number of rows to draw. Fewer are returned if fewer are left.

        Returns:
            The positions of the rows in the training data, in ascending order. None is in an earlier round. The array
                carries the record of the draw, which the next fit shows as `audit_`.
        """
        results = self._of_classes("An audit")
        rows = results.audit.draw(n, self._rows.seed)
        return DrawnRows.of(rows, results.findings.extended(rows))

    @after_fit
    def accept(self, precision: float = 0.95, *, level: float = 0.9) -> Acceptance:
        """Find the most unlabelled rows whose predicted labels can go through unchecked.

        It takes the most confident rows, as far down as the audit supports. Without an audit, or with too small a one,
        it accepts no row and says how many more to audit. A row that is unlike every label is never accepted, nor is
        one that was added, or whose prediction has changed, since the audit's last round was drawn.

        Args:
            precision: The share of the accepted rows that must be right, below 1.
            level: The confidence level. With 0.9, at most one audit in ten ever accepts rows that fall short, however
                many rounds it has and however many precisions you try.

        Returns:
            The result, whose `accepted` is True or False for each row. Print it for a description.
        """
        return acceptance.accept(self._of_classes("`accept`"), precision, level)

    @after_fit
    def precision_curve(self, *, level: float = 0.9) -> pd.DataFrame:
        """Tabulate the precision against the share of rows accepted, in steps of about 1% of the rows.

        `rows` counts the unchecked rows down to a line, apart from those unlike every label. `share` is their share of
        all unchecked rows, and `threshold` their lowest confidence. `accept(p)` takes the rows down to the last line
        whose `guaranteed` is at least p. `expected` is the precision that the confidence implies. `precision` is that
        of the `audited` rows down to the line, or NaN, and `precision_low` and `precision_high` are its 90% interval.

        Args:
            level: The confidence level of `guaranteed`, as in `accept`.

        Returns:
            A table with a line for each step, the surest rows first.
        """
        check_positive("level", level, below=1)
        return Guarantee.of(self._of_classes("`precision_curve`").findings, level).curve()

    @after_fit
    def quality(self) -> pd.DataFrame:
        """Estimate each class's share, precision and recall on the unlabelled rows, with 90% intervals.

        With an audit, the figures come from its rows and the intervals are exact. Otherwise they come from hiding the
        labels in turn, and are corrected for the class shares. The column `source` says which.

        `labels` counts the class's labels, and `tested` those that the figures rest on. `share`, `precision` and
        `recall` each have two more columns, such as `recall_low` and `recall_high`. A figure without evidence is NaN.

        Returns:
            A table with a row for each class, or for each tag.
        """
        return self._results.quality() if isinstance(self._results, TagResults) else quality.quality(self._results)

    @after_fit
    def confusions(self) -> pd.DataFrame:
        """Count how the rows that `quality` tests were predicted.

        Returns:
            A table with a row for each given class and a column for each predicted class.
        """
        return quality.confusions(self._of_classes("`confusions`"))

    @after_fit
    def explain(
        self, rows: Any, n: int | None = None, *, n_columns: int = 3, feature_sources: Any = None
    ) -> pd.DataFrame:
        """List the labelled rows that most decide each of these rows' classes, under the fitted model.

        `labeled_row` is the position of a label of the predicted class, and `influence` is its share of the support
        that such labels give the row. It is missing if none gives any. A labelled row lists only itself, and an audit
        row is explained as the model predicted it.

        The other columns describe the `row`: `predicted`, `confidence`, `runner_up`, `runner_up_probability` and
        `columns`. That is a list of the columns whose values most favour the predicted class over the runner-up. It is
        empty on a network, for sparse data and for more than 300 columns. On a network, `node` and `labeled_node` hold
        the ids.

        Args:
            rows: One position in the training data, several, or True or False for each row.
            n: The most labels to list for a row. By default 5, but at most half of its class's labels.
            n_columns: The most columns to name for a row. With 0, that work is saved.
            feature_sources: If you encoded a table yourself, the name of the column that each feature came from, as in
                `TableEncoder.feature_sources_`. By default, the names or else the positions of the columns of `X`.

        Returns:
            A table with a row for each label that is listed, in the order of `rows` and then of influence.
        """
        results = self._of_classes("`explain`")
        rows, sources = read_positions("rows", rows, len(self.transduction_)), None
        features = self._model.samples.features
        if self.nodes_ is None and isinstance(features, np.ndarray) and not self._takes_distances():
            sources = self._feature_sources() if feature_sources is None else feature_sources
            if len(sources) != features.shape[1]:
                raise ValueError(f"There are {len(sources):,} feature_sources for {features.shape[1]:,} features.")
        return self._with_nodes(explanation.explain(results, rows, n, n_columns, sources))

    @after_fit
    def missing_classes(self) -> pd.DataFrame:
        """List the groups of rows that resemble no label, each of which may be a class that has none yet.

        Returns:
            A table of each such row's `group` and its position, `row`. The groups count from 1, the largest first, and
                each starts with its most typical rows. On a network, the column `node` has the id.
        """
        groups = self._of_classes("`missing_classes`").groups
        numbers = np.repeat(np.arange(len(groups)) + 1, np.array([len(rows) for rows in groups], dtype=int))
        return self._with_nodes(pd.DataFrame({"group": numbers, "row": np.concatenate([numbers[:0], *groups])}))

    @property
    @after_fit
    def audit_(self) -> pd.DataFrame:
        """The record of the audit, indexed like `to_frame`. Keep it beside the rows, and pass it to `fit` as `audit`.

        `round` is the round in which a row was drawn, or 0. That round drew `drawn` of `drawn_from` rows. The rounds
        from `since` to `until` test the row's prediction, or none if those are 0. The prediction then was `predicted`,
        and the row was among the `top` percent by confidence.
        """
        record = blank_record(self._rows.n_rows) if self._audit[0] is None else self._of_classes("").findings.record
        return record.set_axis(self.to_frame().index)

    @property
    @after_fit
    def label_distributions_(self) -> np.ndarray:
        """The calibrated probabilities of the training rows, of shape (rows, classes). Computed on first use."""
        return self._results.probabilities

    @property
    @after_fit
    def class_shares_(self) -> np.ndarray:
        """The share of all rows that belong to each class, as given or as estimated."""
        return self._results.shares

    @property
    @after_fit
    def error_estimate_(self) -> float:
        """The expected share of wrong labels among the rows that were unlabelled. For tags, 1 − micro-F1."""
        return self._results.error.rate

    @property
    @after_fit
    def error_interval_(self) -> tuple[float, float]:
        """A 90% interval (low, high) for `error_estimate_`."""
        return self._results.error.interval

    def _recognise(self, y: Any) -> tuple[Any, Task]:
        return recognise(y, self.task, self.unlabeled, ["classes", "tags"])

    def _read_audit(self, audit: Any, earlier: pd.DataFrame | None = None) -> pd.DataFrame | None:
        if isinstance(audit, pd.DataFrame) and (ids := self._index if self.nodes_ is None else self.nodes_) is not None:
            require_same_order(pd.DataFrame(index=ids), audit=audit)
        return read_record(audit, self._rows.n_rows, earlier)

    def _begin_round(self, n: int) -> None:
        """Draw a further round and make it part of the audit. Its rows have no labels, so the model stays as it is."""
        results = self._of_classes("An audit")
        record = results.findings.extended(results.audit.draw(n, self._rows.seed))
        self._audit = read_record(record, self._rows.n_rows), self._audit[1]
        self._results = replace(results, audit=Audit.of(*self._audit, results.given.codes))

    def _learn(self, cells: Any, task: Task) -> None:
        """Fit the kept rows to labels in their order."""
        self.__dict__.pop("threshold_", None)
        named = self._named_classes()
        labels = self._labels = task.read(np.full(self._rows.n_rows, None) if cells is None and named else cells, named)
        self._results = self._learn_classes(labels) if task.name == "classes" else self._learn_tags(labels)
        self._model, self.task_ = self._results.model, self._results.model.samples.task
        self.reached_ = self._model.reached
        source = "their features" if self._network is None else "what else is known of them"
        warn_unreached(self.reached_, f"They are labelled from {source}, and `reached_` marks them.", self._network, 4)

    def _learn_classes(self, labels: Labels) -> Results:
        samples, codes, task = self._labelled(labels), labels.codes, labels.task
        audit, unreadable = Audit.of(*self._audit, codes), [cell.row for cell in self._encoded.unreadable]
        given = GivenLabels.of(codes, task, np.r_[audit.rows, unreadable].astype(int), self._named_classes())
        knowledge = self._knowledge(given.narrow_shares(read_shares(self.class_shares, task.names)))
        samples = samples.with_labels(given.visible, len(given.known))
        model = self._fit_classes(samples, knowledge, task.names[given.known])
        results = Results(model, given, audit, Novelty(model))
        self.classes_, self.transduction_ = task.names, task.decode(results.codes)
        return results

    def _learn_tags(self, labels: Labels) -> TagResults:
        if self._audit[0] is not None:
            raise ValueError("An audit is for classes, and these labels are tags.")
        if not isinstance(self.class_shares, str):
            raise ValueError("class_shares is for classes, and these labels are tags.")
        task = labels.task
        results = TagResults(self._fit_values(self._labelled(labels), task.names), task, labels.known)
        self.classes_, self.threshold_ = task.names, results.threshold
        self.transduction_ = task.decode(results.indicators)
        return results

    def _of_classes(self, what: str) -> Results:
        if isinstance(self._results, TagResults):
            raise ValueError(f"{what} is for classes, and these labels are tags. For one tag, label it as yes or no.")
        return self._results

    def _columns(self, *, for_graph: bool) -> dict[str, Any]:
        return (
            self._results.columns(as_text=for_graph)
            if isinstance(self._results, TagResults)
            else self._results.columns()
        )

    def _feature_sources(self) -> np.ndarray:
        """The column of X that each feature came from."""
        return getattr(self, "feature_names_in_", np.arange(self.n_features_in_))
