"""Class shares: estimated however the labels were chosen, or given."""

import networkx
import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer, load_iris, make_blobs
from sklearn.preprocessing import StandardScaler

import graphssl
from graphssl import AutoGraphClassifier, GraphClassifier
from graphssl.models.calibration import Calibration, ScoredRows
from graphssl.models.shares import estimate_shares

both = pytest.mark.parametrize("make", [GraphClassifier, AutoGraphClassifier])


def gaussians(shares, n_rows=1000, spacing=3.0, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(shares), n_rows, p=shares)
    return rng.normal(size=(n_rows, 5)) + spacing / np.sqrt(2) * np.eye(5)[truth], truth


def of_each(truth, counts):
    rows = np.concatenate([np.flatnonzero(truth == code)[:count] for code, count in enumerate(counts)])
    return np.where(np.isin(np.arange(len(truth)), rows), truth, -1)


def scored(scores, y):
    order = np.argsort(y < 0, kind="stable")
    return ScoredRows(scores[order], np.full(len(y), 1 / len(y)), y[y >= 0], np.bincount(y[y >= 0]))


@pytest.mark.parametrize("follows_shares", [True, False])
@pytest.mark.parametrize("sharpness", [0.4, 3])
def test_calibration_recovers_the_model_that_drew_the_labels(sharpness, follows_shares):
    rng, offsets = np.random.default_rng(0), np.array([0.5, 0, 0, -0.5]) * follows_shares
    scores = rng.normal(size=(6000, 4))
    chances = softmax(sharpness * (scores + offsets), axis=1)
    y = of_each(rng.multinomial(1, chances).argmax(axis=1), [600] * 4)
    calibration = Calibration.fit(scored(scores, y), chances.mean(axis=0), follows_shares)
    assert calibration.sharpness == pytest.approx(sharpness, rel=0.15)
    np.testing.assert_allclose(calibration(scores), chances, atol=0.07)


def test_a_small_class_with_few_labels_is_doubted_more():
    X, truth = gaussians((0.9, 0.1), spacing=6)
    calibration = Calibration.fit(scored(X[:, :2], of_each(truth, [36, 4])), np.array([0.9, 0.1]), True)
    surest = calibration(np.array([[99.0, -99], [-99, 99]])).diagonal()
    np.testing.assert_allclose(surest, [1 - 0.5 / 42, 1 - 0.5 * 3.2 / 7])


@pytest.mark.parametrize("shares", [(0.95, 0.05), (0.5, 0.5), (0.7, 0.2, 0.1)])
@pytest.mark.parametrize("choice", ["random", "equal", "opposite"])
def test_the_estimate_is_near_the_truth_however_the_labels_were_chosen(shares, choice):
    X, truth = gaussians(shares, n_rows=3000)
    counts = {"equal": [30, 30, 30], "opposite": [15, 30, 60]}.get(choice)
    y = of_each(truth, counts) if counts else np.where(np.arange(3000) < 120, truth, -1)
    np.testing.assert_allclose(estimate_shares(scored(X[:, : len(shares)], y))[0].mean, shares, atol=0.1)


def test_scores_that_know_nothing_leave_the_shares_to_the_counts():
    y = np.r_[[0] * 160, [1] * 40, [-1] * 800]
    scores = np.random.default_rng(0).normal(size=(1000, 2))
    np.testing.assert_allclose(estimate_shares(scored(scores, y))[0].mean, [0.8, 0.2], atol=0.03)


@both
def test_ten_labels_of_a_rare_class_do_not_make_it_common(make):
    X, truth = gaussians((0.95, 0.05))
    clf = make().fit(X, y := of_each(truth, [10, 10]))
    assert clf.class_shares_[1] < 0.15
    assert np.mean((clf.transduction_ != truth)[y < 0]) < 0.07
    np.testing.assert_array_equal(clf.transduction_, clf.label_distributions_.argmax(axis=1))


@pytest.mark.parametrize("n_others", [1, 4])
def test_labels_from_one_corner_do_not_make_their_commonest_class_rare(n_others):
    X, _ = gaussians((0.5, 0.5), spacing=0)
    X = X[np.argsort(X[:, 4])]
    y = np.r_[np.argsort(np.argsort(X[:50, 0])) < n_others, [-1] * 950]
    assert GraphClassifier().fit(X, y).class_shares_[0] > 0.8
    assert np.mean(graphssl.propagate(graphssl.build_graph(X), y).labels == 0) > 0.8


@pytest.mark.parametrize("n_others", [1, 2])
def test_a_small_class_may_have_nearly_all_the_labels(n_others):
    X, truth = gaussians((0.75, 0.25), spacing=5)
    y = of_each(truth, [n_others, 20])
    assert np.mean(GraphClassifier().fit_predict(X, y) == truth) > 0.9
    assert np.mean(graphssl.propagate(graphssl.build_graph(X), y).labels == truth) > 0.9


@pytest.mark.parametrize("clf", [GraphClassifier(), GraphClassifier(solver="harmonic"), AutoGraphClassifier()], ids=str)
def test_given_shares_are_followed(clf):
    X, truth = gaussians((0.9, 0.1), spacing=1.5)
    y = np.array(["no", "yes", None])[of_each(truth, [10, 10])]
    clf.set_params(class_shares={"yes": 0.1}).fit(X, y)
    np.testing.assert_allclose(clf.class_shares_, [0.9, 0.1])
    assert clf.label_distributions_[:, 1].mean() == pytest.approx(0.1, abs=0.05)
    assert np.mean((clf.transduction_ == "yes") != truth) < 0.13
    assert "Class shares (given): no 90%, yes 10%." in clf.summary()


def test_classes_without_a_given_share_divide_the_rest():
    X, truth = gaussians((0.6, 0.3, 0.1), spacing=5)
    clf = GraphClassifier(class_shares={2: 0.1}).fit(X, of_each(truth, [10] * 3))
    np.testing.assert_allclose(clf.class_shares_, [0.6, 0.3, 0.1], atol=0.06)


def test_materns_prior_count_prescribes_the_shares():
    X, truth = gaussians((0.5, 0.5))
    clf = GraphClassifier(solver=graphssl.make_solver("matern", prior_count=5)).fit(X, of_each(truth, [25, 5]))
    np.testing.assert_allclose(clf.class_shares_, [0.75, 0.25])


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        ("balanced", "mapping such as"),
        ({"1": 0.1}, "given for '1', but no row has that label"),
        ({1: 10}, "between 0 and 1"),
        ({0: 0.7, 1: 0.3}, "leaves nothing for 2"),
        ({0: 0.2, 1: 0.3, 2: 0.1}, "add up to 0.6"),
    ],
)
def test_impossible_shares_are_refused(shares, message):
    X, truth = gaussians((0.6, 0.3, 0.1), n_rows=100)
    with pytest.raises(ValueError, match=message):
        GraphClassifier(class_shares=shares).fit(X, of_each(truth, [3] * 3))


@pytest.mark.parametrize("n_blanks", [5, 40, 280, 500])
def test_matern_is_as_good_as_harmonic_at_every_share_of_labelled_rows(n_blanks):
    X, truth = load_breast_cancer(return_X_y=True)
    X, wrong = StandardScaler().fit_transform(X), {"matern": 0, "harmonic": 0}
    for seed in range(6):
        y = np.where(np.random.default_rng(seed).permutation(len(X)) < n_blanks, -1, truth)
        for solver in wrong:
            wrong[solver] += np.count_nonzero(GraphClassifier(solver=solver).fit_predict(X, y) != truth)
    assert (wrong["matern"] - wrong["harmonic"]) / (6 * n_blanks) < 0.035


@both
@pytest.mark.parametrize("blank_class", [0, 1])
def test_five_last_blanks_of_one_class_get_that_class(make, blank_class):
    X, truth = gaussians((0.85, 0.15), n_rows=400, spacing=7)
    y = truth.copy()
    y[np.flatnonzero(truth == blank_class)[:5]] = -1
    np.testing.assert_array_equal(make().fit_predict(X, y), truth)


def test_the_hub_of_a_star_follows_most_of_its_leaves():
    star = sparse.csr_array((np.ones(8), (np.zeros(8, int), np.arange(1, 9))), shape=(9, 9))
    assert graphssl.propagate(star + star.T, [None, *"aaaaaabb"]).labels[0] == "a"


def test_propagate_follows_given_shares():
    X, truth = gaussians((0.9, 0.1), spacing=1.5)
    result = graphssl.propagate(graphssl.build_graph(X), of_each(truth, [10, 10]), class_shares={1: 0.1})
    assert result.probabilities[:, 1].mean() == pytest.approx(0.1, abs=0.05)


@both
def test_the_first_rows_of_a_file_sorted_by_class_do_not_flip_a_cluster(make):
    X, truth = (part[:100] for part in load_iris(return_X_y=True))
    np.testing.assert_array_equal(make().fit_predict(X, np.where(np.arange(100) < 60, truth, -1)), truth)


@both
@pytest.mark.parametrize("sizes", [(450, 50), (600, 60, 30)])
def test_one_label_a_class_does_not_split_a_large_cluster(make, sizes):
    X, truth = make_blobs(sizes, n_features=10, random_state=0)
    assert np.mean(make().fit_predict(X, of_each(truth, [1] * len(sizes))) == truth) > 0.99


@both
def test_a_given_share_that_is_too_low_does_not_cost_a_class_its_cluster(make):
    X, truth = make_blobs([450, 50], centers=[[0, 0], [10, 0]], random_state=0)
    np.testing.assert_array_equal(make(class_shares={1: 0.05}).fit_predict(X, of_each(truth, [36, 4])), truth)


@pytest.mark.parametrize("shares", ["auto", {"a": 0.99}])
def test_no_share_gives_a_class_to_a_component_without_its_label(shares):
    graph = networkx.disjoint_union_all([networkx.random_regular_graph(4, size, seed=0) for size in (200, 10, 10)])
    y = {0: "a"} | dict.fromkeys(range(200, 205), "b") | dict.fromkeys(range(210, 215), "c")
    assert "".join(graphssl.propagate(graph, y, class_shares=shares).labels) == "a" * 200 + "b" * 10 + "c" * 10


@pytest.mark.parametrize(("shares", "counts"), [([0.95, 0.05], [10, 10]), ([0.92, 0.06, 0.02], [10, 10, 7])])
def test_equal_counts_of_classes_that_hardly_differ_give_wide_intervals(shares, counts):
    shares_held, precisions_held = [], []
    for seed in range(8):
        X, truth = gaussians(shares, spacing=0.7, seed=seed)
        y = of_each(truth, counts)
        clf = GraphClassifier().fit(X, y)
        quality, predicted = clf.quality(), clf.transduction_
        for code, row in quality.iterrows():
            shares_held.append(row["share_low"] <= np.mean(truth == code) <= row["share_high"])
            if len(classes := truth[(y < 0) & (predicted == code)]):
                precisions_held.append(row["precision_low"] <= np.mean(classes == code) <= row["precision_high"])
    assert min(np.mean(shares_held), np.mean(precisions_held)) >= 2 / 3
