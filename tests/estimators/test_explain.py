"""`explain`, and the groups of rows that resemble no label."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import pairwise_distances

import graphssl
from graphssl import AutoGraphClassifier, GraphClassifier
from graphssl.review import communities

X, TRUTH = make_moons(160, noise=0.2, random_state=0)
Y = np.where(np.arange(160) < 20, TRUTH, -1)


class NearestLabels(graphssl.Solver):
    """A plugin without a graph or a closed form: a class scores by its nearest label."""

    needs_features, uses_graph = True, False

    def solve(self, graph, samples):
        def score(rows):
            of_class = (samples.features[samples.codes == code] for code in range(samples.n_classes))
            return -np.column_stack([pairwise_distances(rows, each).min(axis=1) for each in of_class])

        return graphssl.Solution(score(samples.features), score, are_proportions=False)


def test_harmonic_influence_is_the_chance_that_a_random_walk_ends_at_the_label():
    clf = GraphClassifier("knn", "harmonic").fit(X, Y)
    weights = np.array(clf.graph_.get_adjacency(attribute="weight").data)
    chances = np.linalg.solve((np.diag(weights.sum(axis=1)) - weights)[20:, 20:], weights[20:, :20])
    for row, listed in clf.explain([30, 77, 150], n=3).groupby("row"):
        own = chances[row - 20] * (Y[:20] == clf.transduction_[row])
        assert listed["labeled_row"].tolist() == np.argsort(-own)[:3].tolist()
        assert np.allclose(listed["influence"], np.sort(own)[::-1][:3] / own.sum(), atol=1e-3)


@pytest.mark.parametrize("solver", ["matern", "kernel_ridge", "poisson"])
def test_the_first_label_is_mostly_the_one_whose_flip_or_removal_lowers_the_score_most(solver):
    clf, samples = GraphClassifier("knn", solver).fit(X, Y), graphssl.Samples.from_data(X, Y)
    graph, run = graphssl.make_builder("knn").run(samples), graphssl.make_solver(solver).run
    flipped = [run(graph, samples.with_labels(np.where(np.arange(160) == at, 1 - Y, Y), 2)).scores for at in range(20)]
    hidden = [run(graph, samples.hide([at])).scores for at in range(20)]
    agrees = []
    for line in clf.explain(np.arange(20, 160, 10), n=1, n_columns=0).itertuples():
        own = np.flatnonzero(line.predicted == Y)
        firsts = [own[np.argmin(np.array(scores)[own, line.row, line.predicted])] for scores in (flipped, hidden)]
        agrees.append(line.labeled_row in firsts)
    assert np.mean(agrees) > 0.75


@pytest.mark.parametrize("n_labels", [20, 60])
def test_a_plugin_is_explained_by_hiding_labels(n_labels):
    y = np.where(np.arange(160) < n_labels, TRUTH, -1)
    rows = np.arange(100, 110)
    table = GraphClassifier("knn", NearestLabels()).fit(X, y).explain(rows, n=1, n_columns=0)
    assert table["labeled_row"].tolist() == pairwise_distances(X[rows], X[:n_labels]).argmin(axis=1).tolist()


@pytest.mark.filterwarnings("ignore::graphssl.UnreachedWarning")
def test_where_no_single_label_matters_the_nearest_is_listed():
    rows = np.r_[0:12, 100:112][:, None]
    y = {0: "a", 11: "a", 12: "b", 23: "b"}
    clf = GraphClassifier(graphssl.make_builder("knn", n_neighbors=3), "shortest_paths")
    assert clf.fit(rows, list(map(y.get, range(24)))).explain([2, 9, 21])["labeled_row"].tolist() == [0, 11, 23]


def test_a_forest_lists_the_labels_that_share_its_leaves():
    rows = np.r_[0:4, 10:14, 20:24, 1.5, 21.5][:, None]
    clf = GraphClassifier("knn", graphssl.make_solver("forest", n_trees=20)).fit(rows, [*"aaaabbbbaaaa", None, None])
    listed = clf.explain([12, 13], n=4).groupby("row")["labeled_row"].apply(set)
    assert listed.tolist() == [{0, 1, 2, 3}, {8, 9, 10, 11}]


def test_a_table_is_explained_by_its_own_columns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"noise": rng.normal(size=100), "plan": rng.choice([*"abc"], 100), "age": rng.normal(size=100)}
    )
    y = table["plan"].map({"a": "stays", "b": "stays", "c": "leaves"}).where(table.index < 30)
    clf = AutoGraphClassifier().fit(table, y)
    lines = clf.explain([40, 50, 60, 0])
    assert lines["row"].unique().tolist() == [40, 50, 60, 0]
    assert (y[lines["labeled_row"]].to_numpy() == lines["predicted"]).all()
    assert (lines["runner_up"] != lines["predicted"]).all()
    assert np.allclose(lines["confidence"] + lines["runner_up_probability"], 1)
    assert {columns[0] for columns in lines["columns"][:-1]} == {"plan"}
    assert lines.iloc[-1][["labeled_row", "influence", "columns"]].tolist() == [0, 1, []]
    assert clf.explain([]).empty

    encoder = graphssl.TableEncoder()
    fixed = GraphClassifier().fit(encoder.fit_transform(table), y)
    assert fixed.explain(40, feature_sources=encoder.feature_sources_)["columns"][0][0] == "plan"


@pytest.mark.filterwarnings("ignore::graphssl.UnreachedWarning")
@pytest.mark.parametrize("make", [GraphClassifier, AutoGraphClassifier])
def test_a_node_is_explained_by_id(make):
    graph = nx.relabel_nodes(nx.path_graph(30), lambda node: f"n{node}")
    graph.add_node("alone")
    clf = make().fit(None, {"n0": "a", "n8": "a", "n21": "b", "n29": "b"}, graph=graph)
    lines = clf.explain([7, 22, 30])
    assert lines["node"].tolist() == ["n7", "n22", "alone"]
    assert lines["labeled_node"].tolist()[:2] == ["n8", "n21"]


@pytest.mark.filterwarnings("ignore::graphssl.UnreachedWarning")
@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed"])
def test_an_unreached_row_is_explained_by_the_nearest_reached_one(form):
    rows = np.array([[1.0], [2], [10], [11], [50], [51]])
    given = {"dense": rows, "sparse": sparse.csr_array(rows), "precomputed": pairwise_distances(rows)}[form]
    builder = graphssl.make_builder("knn", n_neighbors=1, metric=form if form == "precomputed" else "euclidean")
    clf = GraphClassifier(builder, "harmonic").fit(given, ["a", None, "b", None, None, None])
    assert clf.explain(5)["labeled_row"].tolist() == [2]
    assert clf.accept().unlike[4:].all()


@pytest.mark.filterwarnings("ignore::graphssl.UnreachedWarning")
@pytest.mark.parametrize("is_coarsened", [False, True])
def test_a_class_without_labels_is_named_with_examples(is_coarsened, monkeypatch):
    if is_coarsened:
        monkeypatch.setattr(communities, "_MOST_VERTICES", 100)
    rows, truth = make_blobs(400, centers=5 * np.eye(4, 6), random_state=0)
    table, y = pd.DataFrame(rows, index=[f"r{at}" for at in range(400)]), np.where(np.arange(400) < 40, truth, -1)
    complete = GraphClassifier().fit(table, y)
    assert complete.missing_classes().empty
    assert "missing" not in complete.summary()

    clf = GraphClassifier().fit(table, np.where(y == 3, -1, y))
    found = clf.missing_classes()
    assert set(found["group"]) == {1}
    assert len(set(found["row"]) ^ set(np.flatnonzero(truth == 3))) <= 5
    assert f"group of {len(found)} rows resembles no label, such as rows r{found['row'][0]}, " in clf.summary()
    assert f"such as rows {found['row'][0] + 2}, " in clf.summary(row_names=np.arange(400) + 2)

    audit = clf.draw_audit(60)
    for answer, is_named in ((3, True), (0, False)):
        y[audit] = truth[audit]
        y[truth == 3] = np.where(np.isin(np.flatnonzero(truth == 3), audit), answer, -1)
        assert ("missing class" in clf.fit(table, y, audit=audit).summary()) == is_named
        assert not clf.accept(0.5).accepted[found["row"]].any()


def test_a_community_without_labels_is_named():
    graph = nx.planted_partition_graph(3, 40, 0.3, 0.005, seed=0)
    clf = GraphClassifier().fit(None, {node: node // 40 for node in range(0, 80, 6)}, graph=graph)
    assert set(clf.missing_classes()["node"]) == set(range(80, 120))


@pytest.mark.parametrize("seed", range(2))
def test_no_group_is_named_in_a_cloud_or_along_curves(seed):
    rng = np.random.default_rng(seed)
    cloud = rng.normal(size=(300, 5))
    for rows, truth in ((cloud, (cloud[:, 0] > 0).astype(int)), make_moons(300, noise=0.1, random_state=seed)):
        assert GraphClassifier().fit(rows, np.where(np.arange(300) < 20, truth, -1)).missing_classes().empty
