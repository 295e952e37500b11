"""Active learners that start from no labels: graphssl, three libraries, and margin sampling.

A learner is made from the rows and a seed. `suggest(y, n)` gives the next rows to label, and `predict(y)` a class for
every row. In y, -1 marks an unlabelled row.
"""

from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import graphssl

LOGISTIC = LogisticRegression(max_iter=1000)
EIGENVECTORS = 50


def follow(learner, truth, batch, counts):
    """Label what the learner suggests. Yields the labels and its predictions at each of these numbers of labels."""
    y = np.full(len(truth), -1)
    for count in range(batch, max(counts) + 1, batch):
        rows = learner.suggest(y, batch)
        y[rows] = truth[rows]
        assert (y >= 0).sum() == count, "A row was suggested twice."
        if count in counts:
            yield y.copy(), learner.predict(y)


class Learner:
    """Draws random rows until two classes are known. A subclass gets the known classes as the codes 0, 1, ..."""

    def __init__(self, X, seed):
        self.X, self.seed, self.rng = X, seed, np.random.default_rng(seed)

    def suggest(self, y, n):
        classes, codes = _recode(y)
        return self.query(codes, n) if len(classes) > 1 else self.start(codes, n)

    def predict(self, y):
        classes, codes = _recode(y)
        return classes[self.classify(codes)] if len(classes) > 1 else np.full(len(y), classes[0])

    def start(self, y, n):
        return self.rng.choice(np.flatnonzero(y < 0), n, replace=False)


def _recode(y):
    classes = np.unique(y[y >= 0])
    return classes, np.where(y < 0, -1, np.searchsorted(classes, y))


class Graphssl:
    """One fit, and then `update` after each batch, as on the labelling page."""

    def __init__(self, X, seed):
        self.X, self.seed, self.clf = X, seed, None

    def suggest(self, y, n):
        if len(_recode(y)[0]) < 2:
            return graphssl.suggest(self.X, n, y, unlabeled=-1, random_state=self.seed)
        return self.fit(y).suggest(n)

    def predict(self, y):
        return self.fit(y).transduction_ if len(_recode(y)[0]) > 1 else np.full(len(y), y.max())

    def fit(self, y):
        if self.clf is None:
            self.clf = graphssl.AutoGraphClassifier(random_state=self.seed).fit(self.X, y.copy())
            return self.clf
        return self.clf.update(y.copy())


class Margin(Learner):
    """The rows whose two best scores are closest."""

    def __init__(self, X, seed, model=LOGISTIC):
        super().__init__(X, seed)
        self.model = model

    def fit(self, y):
        return clone(self.model).fit(self.X[y >= 0], y[y >= 0])

    def classify(self, y):
        return self.fit(y).predict(self.X)

    def query(self, y, n):
        model, free = self.fit(y), np.flatnonzero(y < 0)
        scores = getattr(model, "predict_proba", None) or model.decision_function
        ranked = np.sort(scores(self.X[free]).reshape(len(free), -1))
        margins = np.abs(ranked[:, 0]) if ranked.shape[1] == 1 else ranked[:, -1] - ranked[:, -2]
        return free[np.argsort(margins, kind="stable")[:n]]


class TypiClust(Margin):
    """scikit-activeml's strategy for few labels, with logistic regression."""

    def start(self, y, n):
        from skactiveml.pool import TypiClust

        options = {"cluster_algo_dict": {"random_state": self.seed}, "random_state": self.seed}
        return TypiClust(missing_label=-1, **options).query(self.X, y, batch_size=n)

    query = start


class Badge(TypiClust):
    """scikit-activeml's BADGE, after a start by TypiClust."""

    def query(self, y, n):
        from skactiveml.classifier import SklearnClassifier
        from skactiveml.pool import Badge

        clf = SklearnClassifier(self.model, missing_label=-1, random_state=self.seed)
        return Badge(missing_label=-1, random_state=self.seed).query(self.X, y, clf, batch_size=n)


class SmallText(Learner):
    """small-text's breaking ties, with its linear SVM."""

    def fit(self, y):
        from small_text import ConfidenceEnhancedLinearSVC, SklearnClassifier, SklearnDataset

        rows = SklearnDataset(self.X, y, target_labels=np.arange(y.max() + 1))
        model = ConfidenceEnhancedLinearSVC({"random_state": self.seed})
        return SklearnClassifier(model, y.max() + 1).fit(rows[np.flatnonzero(y >= 0)].clone()), rows

    def classify(self, y):
        clf, rows = self.fit(y)
        return clf.predict(rows)

    def query(self, y, n):
        from small_text import BreakingTies

        return BreakingTies().query(*self.fit(y), np.flatnonzero(y < 0), np.flatnonzero(y >= 0), y[y >= 0], n=n)


class LaplaceMargin(Learner):
    """graphlearning's uncertainty sampling, with Laplace learning."""

    def __init__(self, X, seed):
        import graphlearning

        super().__init__(X, seed)
        # Its weights are undefined for a row with ten copies, so the copies are moved slightly apart.
        W = graphlearning.weightmatrix.knn(X + self.rng.normal(0, 1e-3, X.shape), 10)
        self.model, self.library = graphlearning.ssl.laplace(W), graphlearning.active_learning

    def classify(self, y):
        return self.model.fit_predict(np.flatnonzero(y >= 0), y[y >= 0])

    def query(self, y, n):
        known = np.flatnonzero(y >= 0)
        return self.library.active_learner(self.model, self.library.unc_sampling, known, y[known]).select_queries(n)


class ModelChange(LaplaceMargin):
    """graphlearning's model change with variance optimisation, on the covariance that its manual gives."""

    def query(self, y, n):
        values, V = self.model.graph.eigen_decomp(normalization="normalized", k=EIGENVECTORS)
        known, covariance, rows = np.flatnonzero(y >= 0), np.diag(1 / (np.abs(values) + 1e-11)), []
        learner = self.library.active_learner(
            self.model, self.library.model_change_var_opt, known, y[known], C=covariance, V=V
        )
        # The n best rows would be neighbours. The covariance needs no label, so each pick can lower it for the next.
        for _ in range(n):
            rows.extend(learner.select_queries(candidate_ind=np.setdiff1d(learner.unlabeled_ind, rows)))
            learner.acq_function.update(rows[-1:], None)
        return rows


PEERS = {
    "forest": partial(Margin, model=RandomForestClassifier(random_state=0)),
    "SVM": partial(Margin, model=OneVsRestClassifier(SVC(C=10))),
    "logistic": Margin,
    "TypiClust": TypiClust,
    "BADGE": Badge,
    "small-text": SmallText,
    "Laplace": LaplaceMargin,
    "MC-VOpt": ModelChange,
}
