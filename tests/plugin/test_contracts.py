"""Everything registered keeps its contract, and the checks catch plugins that do not."""

import igraph
import numpy as np
import pytest
from scipy import sparse
from toy_data import blobs

import graphssl
from graphssl.testing import check_builder, check_solver


@pytest.mark.parametrize("name", graphssl.list_builders())
def test_builder_keeps_the_contract(name):
    check_builder(graphssl.make_builder(name))
    X, y, _ = blobs()
    graph = graphssl.build_graph(X, name, y=y)
    assert isinstance(graph, igraph.Graph)
    assert graph.is_simple()
    assert not graph.is_directed()
    assert {"weight", "distance"} <= set(graph.es.attributes())
    assert graphssl.describe_builder(name).summary


@pytest.mark.parametrize("name", graphssl.list_solvers())
def test_solver_keeps_the_contract(name):
    check_solver(graphssl.make_solver(name))
    assert graphssl.describe_solver(name).summary


def ring(n, weight=1.0):
    graph = igraph.Graph.Ring(n)
    graph.es["weight"] = weight
    return graph


class Custom(graphssl.Builder):
    def __init__(self, make=None):
        self.make = make

    def connect(self, samples):
        return self.make(samples)


class ClaimsNoLabels(Custom):
    uses_labels = False


def overwrite_features(samples):
    samples.features[0] = 0
    return ring(samples.n_rows)


def test_sparse_features_are_checked_on_request():
    dense_only = Custom(lambda s: ring(len(s.features)))
    check_builder(dense_only)
    check_builder("knn", sparse=True)
    with pytest.raises(AssertionError, match="on sparse features"):
        check_builder(dense_only, sparse=True)


@pytest.mark.parametrize("check", [check_builder, check_solver])
def test_a_class_is_refused_with_the_advice_to_pass_an_instance(check):
    with pytest.raises(AssertionError, match=r"Pass an instance, as in Custom\(\)"):
        check(Custom)


def test_a_minimal_builder_passes():
    assert check_builder(Custom(lambda s: ring(s.n_rows))) is None


@pytest.mark.parametrize(
    ("builder", "fault"),
    [
        (Custom(lambda s: ring(s.n_rows, np.random.default_rng().random())), "same graph"),
        (Custom(lambda s: igraph.Graph(s.n_rows, [(0, 0), (0, 1)])), "loops"),
        (Custom(lambda s: igraph.Graph(s.n_rows)), "no edges"),
        (Custom(overwrite_features), "changed the features"),
        (ClaimsNoLabels(lambda s: ring(s.n_rows, 1.0 + len(s.labeled))), "ignore the labels"),
    ],
)
def test_check_builder_names_the_broken_rule(builder, fault):
    with pytest.raises(AssertionError, match=fault):
        check_builder(builder)


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda s: ring(s.n_rows, -1.0), "negative"),
        (lambda s: ring(s.n_rows, np.nan), "NaN"),
        (lambda s: ring(s.n_rows - 1), "wrong size"),
        (lambda s: sparse.eye_array(s.n_rows, k=1), "asymmetric"),
        (lambda s: None, "NoneType"),
    ],
)
def test_a_plugins_bad_graph_is_an_error_that_names_the_plugin_and_the_fault(make, fault):
    X, y, _ = blobs()
    with pytest.raises(graphssl.PluginError, match=f"'Custom'.*{fault}"):
        graphssl.GraphClassifier(Custom(make)).fit(X, y)
    with pytest.raises(AssertionError, match=fault):
        check_builder(Custom(make))


class CustomSolver(graphssl.Solver):
    def __init__(self, make=None):
        self.make = make

    def solve(self, graph, samples):
        return graphssl.Solution(self.make(graph, samples))


def harmonic(graph, samples):
    return graphssl.make_solver("harmonic").solve(graph, samples).scores


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda g, s: s.one_hot()[:, :2], "shape"),
        (lambda g, s: s.one_hot() * np.nan, "NaN"),
        (lambda g, s: s.one_hot(), "blobs rightly"),
        (lambda g, s: harmonic(g, s) * np.random.default_rng().uniform(1, 2), "same scores"),
        (lambda g, s: harmonic(g, s) * s.features.shape[1], "without features"),
        (lambda g, s: harmonic(g, s) * len(g.distance), "without distances"),
    ],
)
def test_check_solver_names_the_broken_rule(make, fault):
    with pytest.raises(AssertionError, match=fault):
        check_solver(CustomSolver(make))


@pytest.mark.parametrize("task", ["numbers", "tags"])
def test_check_solver_tests_each_task_that_a_solver_declares(task):
    class Declares(CustomSolver):
        tasks = ("numbers", "tags")

    solver = Declares(lambda g, s: harmonic(g, s) * (-1 if s.task == task else 1))
    with pytest.raises(AssertionError, match=rf"blobs rightly \(with {task}\)"):
        check_solver(solver)


class WithLeftOut(graphssl.Solver):
    """Harmonic scores, and left-out scores that `mix` makes from the honest ones and the rows' own labels."""

    def __init__(self, mix=None):
        self.mix = mix

    def solve(self, graph, samples):
        def left_out():
            honest = np.array([harmonic(graph, samples.hide([row]))[row] for row in samples.labeled])
            return self.mix(honest, samples.one_hot()[samples.labeled])

        return graphssl.Solution(harmonic(graph, samples), left_out=left_out)


def test_an_honest_left_out_passes():
    assert check_solver(WithLeftOut(lambda honest, own: honest)) is None


@pytest.mark.parametrize(
    ("mix", "fault"),
    [
        (lambda honest, own: own, "own label out"),
        (lambda honest, own: honest + 0.02 * own, "own label out"),
        (lambda honest, own: honest[1:], "shape"),
        (lambda honest, own: honest[::-1], "in their order"),
    ],
)
def test_check_solver_fails_a_left_out_that_leaks_or_is_misplaced(mix, fault):
    with pytest.raises(AssertionError, match=fault):
        check_solver(WithLeftOut(mix))
