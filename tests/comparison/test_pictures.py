from html.parser import HTMLParser

import numpy as np
import pytest
from comparison_support import TRUTH, Broken, Constant, X, Y
from matplotlib.figure import Figure
from scipy import sparse
from scipy.spatial.distance import pdist

from graphssl import Graph, compare, make_builder, plots
from graphssl.plots import graphs

SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]])
RING = Graph(4, np.array([0, 1, 2, 0]), np.array([1, 2, 3, 3]), np.full(4, 50.0))
CHANGED = Graph(4, np.array([0, 1, 2, 0]), np.array([1, 2, 3, 2]), np.array([1, 0.01, 0, 1]))


def drawn_edges(ax):
    return {lines.get_label(): np.array(lines.get_segments()).tolist() for lines in ax.collections[:3]}


def test_cut_and_down_weighted_edges_are_marked():
    figure = plots.plot_graphs({"ring": RING, "changed": CHANGED}, SQUARE, list("aabb"), figure=Figure())
    assert drawn_edges(figure.axes[0])["cut"] == []
    assert drawn_edges(figure.axes[1]) == {
        "edge": SQUARE[[[0, 1], [0, 2]]].tolist(),
        "down-weighted": SQUARE[[[1, 2]]].tolist(),
        "cut": SQUARE[[[2, 3], [0, 3]]].tolist(),
    }


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([3, -1, -1, -1], ["3"]),
        ([1, -1, 1, -1], ["-1", "1"]),
        (["b", None, "_a", ""], ["_a", "b"]),
        (None, []),
    ],
)
def test_the_legend_names_the_classes(labels, classes):
    ax = plots.plot_graph(RING, SQUARE, labels, ax=Figure().add_subplot())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [*classes, "edge"]


def test_a_large_graph_is_thinned_and_says_so(monkeypatch):
    monkeypatch.setattr(graphs, "MAX_DRAWN", 2)
    ax = plots.plot_graph(RING, SQUARE, ax=Figure().add_subplot())
    assert ax.get_xlabel() == "4 edges (50% drawn)"
    assert len(ax.collections[3].get_offsets()) == 2


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_plane_in_many_dimensions_is_projected_without_distortion(container):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(9, 2)))[0]
    stretch = pdist(plots.project(container(X[:, :2] @ basis.T))) / pdist(X[:, :2])
    assert stretch == pytest.approx(stretch.mean())
    assert plots.project(container(X[:, :1])).shape == (60, 2)


def test_mismatched_sizes_are_named():
    with pytest.raises(ValueError, match="4 vertices but there are coordinates for 60"):
        plots.plot_graph(RING, X, ax=Figure().add_subplot())
    with pytest.raises(ValueError, match="2 labels for 4 vertices"):
        plots.plot_graph(RING, SQUARE, [0, 1], ax=Figure().add_subplot())


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_file_in_which_users_text_stays_text(tmp_path):
    script, formula = "<script>alert(1)</script>", r"$\frac{$ 図"
    classes = np.array(["<b>&'\"", formula, "bell\a", None])
    builders = {script: "knn", formula: "epsilon", "broken": Broken("<iframe>")}
    found = compare(X, classes[Y], builders, "harmonic", classes[TRUTH], label_counts=[6, 12], n_repeats=2)
    found.to_html(tmp_path / "report.html")

    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "b", "iframe", "link"}
    assert all(text in page.text for text in (script, formula, classes[0], "<iframe>", f"{found.best.error:.1%}"))
    assert not page.sources
    assert "Learning curves" in page.text


@pytest.mark.parametrize("n_builders", [3, 5])
def test_the_first_and_the_best_graphs_are_drawn_and_the_report_says_which(n_builders):
    builders = {f"k={k}": make_builder("knn", n_neighbors=k) for k in (59, 5, 8, 12, 40)[:n_builders]}
    found = compare(X, Y, builders, "harmonic", TRUTH)
    others = [name for name in found.table["builder"] if name != "k=59"]
    assert [ax.get_title() for ax in found.plot_graphs(figure=Figure()).axes] == ["k=59", *others[:3]]
    text = Page(found.to_html()).text
    edges = [set(found.graph(name).get_edgelist()) for name in ("k=59", others[0])]
    assert f"It has {len(edges[0] & edges[1]) / len(edges[0]):.0%} of the edges of k=59" in text
    assert ("Of the 5 graphs, the first builder's and the best 3 of the others" in text) == (n_builders == 5)


def test_the_error_plot_marks_the_error_of_guessing():
    ax = compare(X, Y, "knn", "harmonic", TRUTH).plot(Figure())
    (line,) = [line for line in ax.lines if "guessing" in line.get_label()]
    assert line.get_xdata() == pytest.approx([2 / 3, 2 / 3])
    assert ax.get_xlim()[1] > 2 / 3


def test_a_report_of_nothing_but_failures():
    page = Page(compare(X, Y, Broken()).to_html())
    assert "Every candidate failed" in page.text
    assert not page.sources


def test_the_page_states_its_ties_and_the_limit_of_its_corrected_test():
    builders = {"first": "knn", "twin": "knn"}
    found = compare(X, Y, builders, {"good": "harmonic", "bad": Constant()}, TRUTH)
    text = Page(found.to_html(projection="pca")).text
    assert text.count("tied for best") == 2
    assert "has the lowest" not in text + str(found)
    # Four candidates make six pairs.
    assert "p must be below 0.05 / 6 = 0.0083" in text
    assert found.table["distinguishable"].tolist() == (found.table["p_value"] < 0.05 / 6).tolist()
