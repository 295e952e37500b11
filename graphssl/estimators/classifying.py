"""The scikit-learn interface that both classifiers share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_consistent_length

from graphssl.data.features import require_same_order
from graphssl.data.samples import Samples
from graphssl.estimators.class_results import ClassResults
from graphssl.estimators.estimator import SemiSupervisedEstimator
from graphssl.estimators.fitted_rows import after_fit
from graphssl.estimators.given_labels import GivenLabels
from graphssl.estimators.results import Results
from graphssl.estimators.tag_results import TagResults
from graphssl.models.class_model import ClassModel
from graphssl.models.model import Knowledge
from graphssl.models.shares import read_shares
from graphssl.review.audit import Audit
from graphssl.tasks import Labels, Task, recognise
from graphssl.weak.ballots import Reading
from graphssl.weak.voted_classes import VotedClasses
from graphssl.weak.voted_tags import VotedTags


class SemiSupervisedClassifier(ClassifierMixin, SemiSupervisedEstimator):
    """The base class of `GraphClassifier` and `AutoGraphClassifier`, which list the fitted attributes.

    `fit` labels the unlabelled rows of the training data, and `predict` labels new rows without refitting. The labels
    are classes, of which each row has one, or tags, of which it has any number.
    """

    task: str
    class_shares: Any
    unlabeled: Any
    _results: ClassResults | TagResults

    @abstractmethod
    def _fit_classes(self, samples: Samples, knowledge: Knowledge, classes: np.ndarray) -> ClassModel: ...

    def _named_classes(self) -> Sequence[Any]:
        """Classes or tags that need no label."""
        return ()

    def _reads_names(self) -> bool:
        """Whether such a name can stand in for labels."""
        return False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.task != "classes"
        return tags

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
        (features, is_empty), results, task = self._read_new(X), self._results, self._results.labels.task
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
        is_right = truth.task.is_right(results.predict(*asked), truth.known)
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_labeled]
        return float(np.average(is_right, weights=weights))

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
        return self._results.quality()

    @after_fit
    def confusions(self) -> pd.DataFrame:
        """Count how the rows that `quality` tests were predicted.

        Returns:
            A table with a row for each given class and a column for each predicted class.
        """
        return self._of_classes("`confusions`").confusions()

    @after_fit
    def sources(self) -> pd.DataFrame:
        """Describe each source of weak labels: how much it covers, how often it is right, and what it confuses.

        `votes` counts the rows in which it votes, and `coverage` is their share. `tested` counts its votes on labelled
        rows, and `right` those that agree. `accuracy` is what the predictions imply, corrected by those. Its 90%
        interval, `accuracy_low` to `accuracy_high`, is as wide as the tested votes alone allow. In its commonest
        mistake, the source `says` one class `instead_of` another, and that is the share `confused` of its votes. For
        tags, accuracy counts each tag that it gives.

        Returns:
            A table with a row for each column of `weak`.
        """
        return self._results.sources.copy()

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
    def label_distributions_(self) -> np.ndarray:
        """The calibrated probabilities of the training rows, of shape (rows, classes). Computed on first use."""
        return self._results.probabilities

    @property
    @after_fit
    def class_shares_(self) -> np.ndarray:
        """The share of all rows that belong to each class, as given or as estimated."""
        return self._results.shares

    def _recognise(self, y: Any) -> tuple[Any, Task]:
        return recognise(y, self.task, self.unlabeled, ["classes", "tags"])

    def _learn(self, cells: Any, task: Task) -> Results:
        self.__dict__.pop("threshold_", None)
        named, has_votes = list(self._named_classes()), self._weak.ballots is not None
        cells = np.full(self._rows.n_rows, None) if cells is None and (named or has_votes) else cells
        labels, voted = task.read(cells, named), []
        if self._weak.ballots is not None:
            if not labels.is_known.any() and len(labels.task.names) <= len(named):
                task, cells = self._recognise(self._weak.ballots.as_labels())[1], np.full(len(labels), None)
                labels = task.read(cells, named)
            self._weak = self._weak.read(self._without_audit(labels)[0], named)
            voted = list(self._weak.names)
            if new := [name for name in voted if name not in labels.task.names.tolist()]:
                labels = task.read(cells, named + new)
        votes = None if self._weak.ballots is None else self._weak.ballots.read(labels.task)
        learn = self._learn_classes if task.name == "classes" else self._learn_tags
        results = learn(labels, votes if voted else None, named + voted)
        results.votes, self.classes_ = votes, labels.task.names
        return results

    def _learn_classes(self, labels: Labels, votes: Reading | None, named: Sequence[Any]) -> ClassResults:
        """`named` are the classes that need no label."""
        if votes and len(labels.task.names) < 2:
            aside = "".join(f" {cell!r} is read as no vote." for cell in votes.ballots.abstentions[:3])
            raise ValueError(f"All votes and labels are of one class, {named[0]!r}.{aside} Label a row of another.")
        samples, names = self._labelled(labels), labels.task.names
        audit, unreadable = Audit.of(*self._audit, labels.codes), [cell.row for cell in self._encoded.unreadable]
        hidden, shares = np.r_[audit.rows, unreadable].astype(int), read_shares(self.class_shares, names)

        def narrowed(given: GivenLabels) -> tuple[Samples, Knowledge]:
            return samples.with_labels(given.visible, len(given.known)), self._knowledge(given.narrow_shares(shares))

        given = GivenLabels.of(labels.codes, labels.task, hidden, named).enough()
        if votes is None:
            return ClassResults(self._fit_classes(*narrowed(given), names[given.known]), labels, audit, given)
        own = GivenLabels.of(labels.codes, labels.task, hidden, self._named_classes() if self._reads_names() else ())
        base = self._fit_classes(*narrowed(own), names[own.known]) if len(own.known) > 1 else None
        cast = votes.on_classes(given.known, samples.seed)
        model = VotedClasses(
            *narrowed(given), self._row_space(samples), cast, base, given.known.searchsorted(own.known)
        )
        return ClassResults(model, labels, audit, given)

    def _learn_tags(self, labels: Labels, votes: Reading | None, named: Sequence[Any]) -> TagResults:
        if not isinstance(self.class_shares, str):
            raise ValueError("class_shares is for classes, and these labels are tags.")
        visible, audit = self._without_audit(labels)
        # A tag that only audit rows have would change the model that they test.
        is_known = visible.values.any(axis=0) | ~labels.values.any(axis=0)
        is_known |= np.array([tag in named for tag in labels.task.names.tolist()], dtype=bool)
        task = replace(labels.task, names=labels.task.names[is_known])
        visible = Labels(task, visible.values[:, is_known], visible.is_known)
        samples = self._labelled(visible, has_votes=votes is not None)
        if votes is None:
            model = self._fit_values(samples, task.names)
        else:
            base = None if visible.are_alike else self._fit_values(samples, task.names)
            cast = dict(votes.on_tags(np.flatnonzero(is_known), samples.seed))
            model = VotedTags(samples, self._knowledge(), self._row_space(samples), visible.values, cast, base)
        results = TagResults(model, labels, audit, is_known)
        self.threshold_ = results.threshold
        return results

    def _of_classes(self, what: str) -> ClassResults:
        if isinstance(self._results, TagResults):
            raise ValueError(f"{what} is for classes, and these labels are tags. For one tag, label it as yes or no.")
        return self._results
