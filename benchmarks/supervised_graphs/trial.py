"""One repeat of the paper's protocol. Every table and figure shares its rows, labels and graphs."""

import numpy as np
from graphssl_builders.sknn.link_classifier import LinkClassifier
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.common import classify_rows, error_percent, keep_labels
from graphssl import Samples, make_builder, make_solver

N_ROWS, N_LABELS, TABLE_DIMENSIONS = 1000, 200, 30
DIMENSIONS = (10, 20, 30, 40, 50)
FIGURE_REPEATS = 10
"""The figures take only the first repeats, since they are two thirds of a repeat's cost."""
CANDIDATE_COUNTS = (10, 20, 40, 60, 80)
NEIGHBOR_COUNTS = (4, 7, 10, 15)
LINK_MODELS = {"One SVM": "single", "Multiple SVMs": "per_class", "All links": "all_links"}

TIKHONOV = make_solver("tikhonov", gamma=0.01)
PAPER_SKL = make_solver("skl", n_eigenvectors=500, ridge=0.1, free_constant=False, normalized=False)


def draw_evenly(truth, count, rng):
    """So many positions, with the classes' numbers as near equal as they can be."""
    classes = rng.permutation(np.unique(truth))
    shares = map(len, np.array_split(np.arange(count), len(classes)))
    return np.concatenate(
        [
            rng.choice(np.flatnonzero(truth == label), share, replace=False)
            for label, share in zip(classes, shares, strict=True)
        ]
    )


def run_trial(X, truth, seed):
    """Rows of (experiment, method, setting, percent) for one draw of the labels among these rows."""
    y = keep_labels(truth, draw_evenly(truth, N_LABELS, np.random.default_rng([seed, 1])))
    components = PCA(max(DIMENSIONS), svd_solver="covariance_eigh").fit_transform(X.astype(float))
    rows, is_for_figures = [], seed < FIGURE_REPEATS
    for dimensions in DIMENSIONS if is_for_figures else [TABLE_DIMENSIONS]:
        trial = Trial(np.ascontiguousarray(components[:, :dimensions]), y, truth, seed)
        errors = trial.graph_errors()
        if dimensions == TABLE_DIMENSIONS:
            errors |= trial.svm_errors() | trial.errors_beyond_the_paper()
            rows += trial.link_accuracies() + (trial.gains() if is_for_figures else [])
        rows += [("error", method, dimensions, error) for method, error in errors.items()]
    return rows


class Trial:
    def __init__(self, X, y, truth, seed):
        self.X, self.y, self.truth = X, y, truth
        self.samples = Samples.from_data(X, y, random_state=seed)
        self.samples.reserve_neighbors(max(CANDIDATE_COUNTS))
        self.knn, self.sknn = self.plain(), self.supervised()
        self.discriminant = make_builder("discriminant").run(self.samples)

    def plain(self, n_neighbors=7):
        return make_builder("knn", n_neighbors=n_neighbors, weights="binary").run(self.samples)

    def supervised(self, **parameters):
        return make_builder("sknn", n_components=self.X.shape[1], **parameters).run(self.samples)

    def labels(self, graph, solver=TIKHONOV):
        return make_solver(solver).run(graph, self.samples).codes(self.samples)

    def error(self, graph, solver=TIKHONOV):
        return error_percent(self.labels(graph, solver), self.truth, self.y)

    def graph_errors(self):
        return {
            "kNN": self.error(self.knn),
            "GES": self.error(self.knn, "ges"),
            "SKL": self.error(self.knn, PAPER_SKL),
            "ML": self.error(self.knn, "ml"),
            "Sk-NN": self.error(self.sknn),
            "Sk-NN + ML": self.error(self.sknn, "ml"),
            "Sk-NN + SKL": self.error(self.sknn, PAPER_SKL),
            "Discriminant": self.error(self.discriminant),
        }

    def errors_beyond_the_paper(self):
        matching = make_builder("b_matching", degree=7, weights="binary").run(self.samples)
        with_matern = classify_rows(
            make_builder("discriminant"), make_solver("matern"), self.samples, self.discriminant
        )
        return {
            "Discriminant + matern": error_percent(with_matern, self.truth, self.y),
            "b-matching": self.error(matching),
            "SKL, defaults": self.error(self.knn, "skl"),
            "Sk-NN + SKL, defaults": self.error(self.sknn, "skl"),
            "Sk-NN, one SVM": self.error(self.supervised(link_model="single")),
            "Sk-NN, the paper's fill": self.error(self.supervised(fill="next")),
        }

    def svm_errors(self):
        machines = {"Linear SVM": SVC(kernel="linear"), "RBF SVM": SVC(C=10, gamma=1 / (2 * self.X.shape[1]))}
        known, errors = self.samples.labeled, {}
        for name, machine in machines.items():
            model = make_pipeline(StandardScaler(), machine).fit(self.X[known], self.y[known])
            errors[name] = error_percent(model.predict(self.X), self.truth, self.y)
        return errors

    def link_accuracies(self):
        """Table 2: how often the classifier is right about an unlabelled row's 40 candidate links."""
        unlabeled, guesses = self.samples.unlabeled, self.labels(self.knn)
        source, target = np.repeat(unlabeled, 40), self.samples.neighbors(40).indices[unlabeled].ravel()
        is_within = self.truth[source] == self.truth[target]
        verdicts = {
            name: LinkClassifier(self.samples, 5, model).score(source, target, guesses) >= 0
            for name, model in LINK_MODELS.items()
        }
        verdicts["Accept every link"] = True
        return [("links", name, 40, 100 * np.mean(says == is_within)) for name, says in verdicts.items()]

    def gains(self):
        """Figure 6: the error of Sk-NN less that of kNN."""
        plain_error = self.error(self.knn)
        return [
            ("candidates", "Sk-NN", count, self.error(self.supervised(n_candidates=count)) - plain_error)
            for count in CANDIDATE_COUNTS
        ] + [
            ("neighbors", "Sk-NN", k, self.error(self.supervised(n_neighbors=k)) - self.error(self.plain(k)))
            for k in NEIGHBOR_COUNTS
        ]
