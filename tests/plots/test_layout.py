"""The layout of a graph's rows, and the names beside it."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist
from sklearn.neighbors import NearestNeighbors

from graphssl import Graph, plots
from graphssl.plots import layout
from graphssl.plots.names import short_names


def communities(n_vertices, crossing):
    """Three groups, and a random graph in which a share of the edges ignores them."""
    rng = np.random.default_rng(0)
    groups, source = np.arange(n_vertices) % 3, np.repeat(np.arange(n_vertices), 6)
    target = rng.integers(n_vertices, size=len(source))
    target = np.where(rng.random(len(source)) < crossing, target, target - groups[target] + groups[source])
    ends = np.unique(np.sort(np.column_stack([source, target])[source != target], axis=1), axis=0)
    return Graph(n_vertices, *ends.T), groups


@pytest.mark.parametrize(("crossing", "low", "high"), [(0.03, 0.85, 1), (1, 0, 0.45)])
def test_groups_are_seen_apart_only_if_the_graph_has_them(crossing, low, high):
    # Hardly any edge joins two of the drawn rows, so the others must carry the structure.
    (graph, groups), rows = communities(6000, crossing), np.arange(0, 6000, 50)
    points = layout.lay_out(graph, rows)
    nearest = NearestNeighbors(n_neighbors=5).fit(points).kneighbors()[1]
    assert low <= np.mean(groups[rows][nearest] == groups[rows, None]) <= high


@pytest.mark.parametrize("n_rows", [1, 3, 30])
def test_rows_without_edges_get_places_of_their_own(n_rows):
    points = layout.lay_out(Graph(40, np.array([35]), np.array([36]), np.zeros(1)), np.arange(n_rows))
    assert ((points >= 0) & (points <= 1)).all()
    assert pdist(points).min(initial=1) > 0.01


def test_a_picture_by_the_graph_draws_a_bounded_sample(monkeypatch):
    monkeypatch.setattr(layout, "MOST_ROWS", 40)
    graph, groups = communities(300, 0)
    ax = plots.plot_graph(graph, None, groups, projection="graph", ax=Figure().add_subplot())
    assert len(ax.collections[3].get_offsets()) == 40
    ends = np.reshape(ax.collections[0].get_segments(), (-1, 2))
    assert set(map(tuple, ends)) <= set(map(tuple, np.asarray(ax.collections[3].get_offsets())))


def test_long_names_stay_distinct_and_show_where_they_differ():
    start = "a complaint about the delivery of an order " * 5
    names = [f"{start}late{start}", f"{start}lost{start}", f"{start}lost{start}!", "x" * 500, "a b", "a  b", "a\nb"]
    short = short_names(names, 60)
    assert len({" ".join(name.split()) for name in short}) == len(names)
    assert max(map(len, short)) <= 64
    assert "late" in short[0]
    assert short_names(["one", 2]) == ["one", "2"]
