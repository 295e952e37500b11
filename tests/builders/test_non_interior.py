"""The non-interior alternation against a dense twin, and its decision to keep or drop the reweighting."""

import numpy as np
import pytest
from graphssl_builders.non_interior import choice
from graphssl_builders.non_interior.alternation import Alternation
from graphssl_builders.non_interior.choice import Choice
from graphssl_builders.non_interior.geometry import patch_shapes
from laprls_oracle import coefficients, gaussian, laplacian
from toy_data import blobs, dense_weights

import graphssl
from graphssl import Graph, build_graph, datasets, make_solver

LAPRLS = make_solver("laprls", bandwidth=1.0, gamma_ambient=0.01, gamma_graph=0.9)


class Bridged(graphssl.Builder):
    """A kNN graph in which the last rows are heavily joined to rows of all classes."""

    uses_labels = False

    def connect(self, samples):
        W = graphssl.make_builder("knn").run(samples).adjacency.tolil()
        for hub in range(samples.n_rows - 4, samples.n_rows):
            W[hub, :-4] = W[:-4, hub] = 3
        return Graph.from_any(W.tocsr())


@pytest.mark.parametrize("start", ["labels", "regression"])
@pytest.mark.parametrize("n_rounds", [1, 4])
def test_the_alternation_matches_a_dense_twin(start, n_rounds):
    X, y, _ = blobs(n_classes=2, spacing=2)
    W0, K = dense_weights(build_graph(X)), gaussian(X, X, 1.0)

    def fit(W):
        return K @ coefficients(K, laplacian(W), y, 0.01, 0.9) @ [-1, 1]

    f = fit(W0) if start == "regression" else np.where(y < 0, 0, 2 * y - 1)
    for _ in range(n_rounds):
        score = np.abs(laplacian(W0) @ f)
        flagged = score >= np.sort(score)[-12]
        W = W0 * np.where(flagged[:, None] | flagged, 1e-3, 1)
        f = fit(W)

    settings = {
        "n_flagged": 12,
        "confidence": 1e-3,
        "n_rounds": n_rounds,
        "start": start,
        "select_round": False,
    }
    graph = build_graph(X, "non_interior", y, solver=LAPRLS, validate=False, **settings)
    assert graph.vs["flagged"] == flagged.tolist()
    np.testing.assert_allclose(graph.vs["score"], score, atol=1e-6)
    np.testing.assert_allclose(dense_weights(graph), W)
    np.testing.assert_array_equal(dense_weights(graph, "original_weight"), W0)
    assert graph.es["weight"] == np.multiply(graph.es["original_weight"], graph.es["confidence"]).tolist()
    assert (graph["reweighted"], graph["start"]) == (True, start)


def test_without_validation_a_tenth_of_the_rows_are_flagged_for_any_number_of_classes():
    X, y, _ = blobs(n_classes=4)
    assert sum(build_graph(X, "non_interior", y, validate=False).vs["flagged"]) == 9


@pytest.mark.parametrize("solver", ["laprls", "harmonic"])
@pytest.mark.parametrize(("spacing", "per_class"), [(6, 10), (2, 10), (2, 1)])
def test_the_base_graph_is_kept_where_nothing_supports_a_change(solver, spacing, per_class):
    X, y, _ = blobs(spacing=spacing, per_class=per_class)
    graph = build_graph(X, "non_interior", y, solver=solver)
    assert graph.es["weight"] == build_graph(X).es["weight"]
    assert set(graph.es["confidence"]) == {1}
    assert not any(graph.vs["flagged"])
    assert max(graph.vs["score"]) > 0
    assert (graph["reweighted"], graph["start"], graph["judge"]) == (False, "none", solver)
    assert "hidden labels" in graph["decision"]


def test_the_reweighting_is_kept_where_it_removes_harmful_hubs():
    X, _, truth = blobs(n_rows=200, n_classes=2)
    y = np.full(200, -1)
    y[:80:2], y[1:24:2] = 0, 1
    builder = graphssl.make_builder("non_interior", base=Bridged(), solver="harmonic", n_flagged=4)
    clf = graphssl.GraphClassifier(builder, "harmonic").fit(X, y)
    assert clf.graph_["reweighted"]
    assert np.flatnonzero(clf.graph_.vs["flagged"]).tolist() == [196, 197, 198, 199]
    assert np.mean(clf.transduction_ == truth) > 0.97
    assert np.mean(graphssl.GraphClassifier(Bridged(), "harmonic").fit_predict(X, y) == truth) < 0.7


@pytest.mark.parametrize("start", ["auto", "best"])
def test_neither_the_flags_nor_a_supervised_base_see_the_labels_that_judge_them(monkeypatch, start):
    class Supervised(Bridged):
        uses_labels = True

        def connect(self, samples):
            return super().connect(samples).replace(attributes={"saw": set(samples.labeled)})

    def run(self, graph, samples, start, *settings, run=Alternation.run):
        seen = graph.attributes["saw"] | set(samples.labeled)
        return run(self, graph.replace(attributes={"saw": seen}), samples, start, *settings)

    def first(graph, samples, *settings, first=choice.first_round):
        seen = graph.attributes["saw"] | set(samples.labeled)
        return first(graph.replace(attributes={"saw": seen}), samples, *settings)

    def held_out(self, graph, folds, held_out=Choice._held_out):
        leaks.append(graph.attributes["saw"] & set(np.concatenate(folds)))
        return held_out(self, graph, folds)

    leaks = []
    monkeypatch.setattr(Alternation, "run", run)
    monkeypatch.setattr(choice, "first_round", first)
    monkeypatch.setattr(Choice, "_held_out", held_out)
    X, y, _ = blobs(per_class=10, spacing=1)
    build_graph(X, "non_interior", y, base=Supervised(), solver="harmonic", start=start)
    assert len(leaks) >= 2
    assert not any(leaks)


def test_it_wraps_any_base_by_name_and_keeps_its_attributes():
    X, y, _ = blobs()
    graph = build_graph(X, "non_interior", y, base="tangent", base__n_neighbors=6)
    assert graph.es["original_weight"] == build_graph(X, "tangent", n_neighbors=6).es["weight"]
    assert "dimension" in graph.vs.attributes()
    assert graphssl.make_builder("non_interior", base__metric="cosine").search_metric == "cosine"


@pytest.mark.parametrize("settings", [{"validate": False}, {"start": "best"}, {"start": "labels"}])
def test_only_the_papers_starts_need_labels(settings):
    with pytest.raises(ValueError, match="needs labels"):
        build_graph(blobs()[0], "non_interior", **settings)


def test_a_patchs_shape_matches_its_singular_values():
    rng = np.random.default_rng(0)
    points, members = rng.normal(size=(30, 4)) * [3, 2, 1, 0.5], rng.integers(30, size=(30, 16))
    thicknesses, offsets = patch_shapes(points, members)
    for row, patch in enumerate(points[members]):
        variances = np.linalg.svd(patch - patch.mean(axis=0), compute_uv=False) ** 2 / 16
        expected = [variances[d:].sum() / variances[d - 1] for d in (1, 2, 3)]
        np.testing.assert_allclose(np.exp(thicknesses[row]), expected, rtol=0.03)
        assert offsets[row] == pytest.approx(np.sum((patch[0] - patch.mean(axis=0)) ** 2) / variances.sum(), rel=0.01)


@pytest.mark.parametrize("n_noise_columns", [0, 60])
def test_without_labels_it_flags_the_crossing_and_the_edges_but_not_the_interior(n_noise_columns):
    X, _ = datasets.make_two_planes(2000)
    noise = 0.01 * np.random.default_rng(0).normal(size=(2000, n_noise_columns))
    flagged = np.array(build_graph(np.hstack([X, noise]), "non_interior").vs["flagged"])
    from_crossing, from_edge = np.hypot(X[:, 0], X[:, 2]), 2 - np.abs(X).max(axis=1)
    assert flagged[from_crossing < 0.1].mean() > 0.95
    assert flagged[(from_edge < 0.03) & (from_crossing > 0.5)].mean() > 0.6
    assert flagged[(from_edge > 0.3) & (from_crossing > 0.5)].mean() < 0.03


def test_it_flags_where_two_curves_cross_although_they_are_flat_there():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 800)
    X = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(800)])
    X[400:] = X[400:, [0, 2, 1]]
    flagged = np.array(build_graph(X, "non_interior").vs["flagged"])
    from_crossing = np.hypot(X[:, 1], X[:, 2])
    assert flagged[from_crossing < 0.03].all()
    assert flagged[from_crossing > 0.5].mean() < 0.1


@pytest.mark.parametrize("solver", ["harmonic", "matern"])
def test_the_defaults_cut_the_error_on_crossing_manifolds(solver):
    errors = dict.fromkeys(["knn", "non_interior"], 0)
    for make in (datasets.make_surface_helix, datasets.make_surface_sphere):
        X, truth = make(2000)
        y = datasets.hide_labels(truth, 100)
        for builder in errors:
            errors[builder] += np.sum(graphssl.GraphClassifier(builder, solver).fit_predict(X, y) != truth)
    assert errors["non_interior"] < 0.6 * errors["knn"]


def test_a_table_of_categories_is_not_taken_for_manifolds():
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(6)[rng.integers(6, size=600)] for _ in range(3)] + [rng.normal(size=(600, 2))])
    assert not build_graph(X, "non_interior")["reweighted"]


def test_a_given_number_of_rows_is_flagged_by_the_geometry():
    graph = build_graph(blobs()[0], "non_interior", start="geometry", validate=False, n_flagged=7)
    assert set(np.flatnonzero(graph.vs["flagged"])) == set(np.argsort(graph.vs["score"])[-7:])


@pytest.mark.parametrize(
    "bad", [{"n_flagged": 0}, {"n_flagged": 90}, {"confidence": 1}, {"start": "zero"}, {"validate": "no"}]
)
def test_a_bad_parameter_is_named(bad):
    X, y, _ = blobs()
    with pytest.raises(ValueError, match=next(iter(bad))):
        build_graph(X, "non_interior", y, **bad)
