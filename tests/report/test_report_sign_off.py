"""What someone who signs off learns from the page, and what it must not give away."""

import csv
import html
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

import graphssl
from graphssl.cli import main
from graphssl.plots import layout
from graphssl.report.curve import Curve


@pytest.fixture(autouse=True)
def small_map(monkeypatch):
    monkeypatch.setattr(layout, "MOST_ROWS", 30)


def words(markup):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", markup)).split())


def page_of(classifier, tmp_path, *arguments, **options):
    graphssl.write_report(classifier, tmp_path / "page.html", *arguments, **options)
    return (tmp_path / "page.html").read_text(encoding="utf-8")


def overlapping(n_rows, n_labels):
    rng = np.random.default_rng(0)
    is_rare = rng.random(n_rows) < 0.2
    truth = np.where(is_rare, "leaves", "stays").astype(object)
    return (
        rng.normal(size=(n_rows, 2)) + 1.3 * is_rare[:, None],
        truth,
        np.where(np.arange(n_rows) < n_labels, truth, None),
    )


@pytest.fixture(scope="module")
def audited():
    X, truth, y = overlapping(1000, 60)
    classifier = graphssl.GraphClassifier("knn", "harmonic").fit(X, y)
    audit = classifier.draw_audit(300)
    y[audit] = truth[audit]
    return classifier.update(y, audit=audit), truth, audit


def test_the_top_says_what_is_accepted_what_is_wrong_and_what_each_class_loses(audited, tmp_path):
    classifier, truth, audit = audited
    result, markup = classifier.accept(0.88), page_of(classifier, tmp_path, accept=0.88)
    top, n_accepted = words(markup.partition("<svg")[0]), result.accepted.sum()
    assert 0 < n_accepted < 640
    assert f"Accepted {n_accepted} of the 640 predicted rows" in top
    assert re.search(
        rf"Probably wrong about {result.n_wrong:.0f} of the accepted .* at most {result.most_wrong:.0f} ", top
    )
    n_rare = np.sum(classifier.transduction_[result.accepted] == "leaves")
    assert f"leaves {n_rare} about {result.by_class.lost['leaves']:.0f} " in top
    listed = words(re.search(r'<p class="listed">.*', markup)[0])
    assert list(map(int, re.findall(r"\d+", listed))) == np.flatnonzero(result.accepted).tolist()
    to_check = list(
        map(int, re.findall(r"Row (\d+)", words(markup).partition("Not accepted")[2].partition("more.")[0]))
    )
    assert len(to_check) == 12
    assert not result.accepted[to_check].any()
    assert "Class shares" not in markup
    assert f" {np.mean(truth[audit] == 'leaves'):.0%} (" in words(markup).partition("The classes")[2]


@pytest.mark.parametrize("precision", [0.8, 0.88, 0.92, 0.999])
def test_the_charts_line_is_above_the_goal_exactly_where_rows_are_accepted(audited, precision):
    result = audited[0].accept(precision)
    curve = Curve.of(audited[0], result)
    reach = max((share for share, height in curve.guaranteed if height >= curve.goal), default=0)
    assert reach == curve.accepted == pytest.approx(result.accepted.sum() / 640)


def test_without_accepted_rows_the_top_counts_the_wrong_predictions(audited, tmp_path):
    classifier = audited[0]
    top = words(page_of(classifier, tmp_path, accept=0.999).partition("<svg")[0])
    counts = classifier.confusions().to_numpy()
    assert f"Probably wrong about {640 * (1 - np.trace(counts) / 300):.0f} of the 640 predicted rows" in top
    assert "Accepted 0 No row goes through unchecked. The audit does not show that 99.9% would be right" in top
    assert re.search(rf"leaves \d+ about {640 * counts[0, 1] / 300:.0f} ", top)


def test_an_audit_row_without_a_label_appears_only_in_the_audits_list(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MOST_ROWS", 200)
    X, _, y = overlapping(120, 30)
    X[90:] += 40  # A group that resembles no label.
    X = pd.DataFrame(X, [f"r{row}r" for row in range(120)])
    with pytest.warns(graphssl.UnreachedWarning):
        classifier = graphssl.GraphClassifier("knn", "harmonic").fit(X, y, audit=np.arange(30, 120, 6))
    blind = {f"r{row}r" for row in range(30, 120, 3)}
    markup = page_of(classifier, tmp_path, X, to_audit=np.arange(33, 120, 6))
    cards = re.search(r"(?s)<h3>The audit</h3>.*?</ul>", markup)[0]
    assert set(re.findall(r"r\d+r", cards)) <= blind
    assert not re.search("leaves|stays|%", words(cards))
    assert set(re.findall(r"r\d+r", markup.replace(cards, ""))) == set(X.index) - blind
    assert "30 audit rows wait for a label" in words(markup)


@pytest.mark.parametrize("task", ["classes", "tags", "numbers"])
def test_one_tile_says_that_no_row_was_accepted(tmp_path, task):
    X, _, y = overlapping(60, 30)
    if task == "numbers":
        estimator = graphssl.GraphRegressor("knn", "harmonic").fit(X, np.where(pd.isna(y), np.nan, X[:, 0]))
    else:
        estimator = graphssl.GraphClassifier("knn", "harmonic", task=task).fit(X, y)
    text = words(page_of(estimator, tmp_path, accept=0.9, tolerance=1 if task == "numbers" else None))
    assert text.count("Accepted 0 ") == text.count("That takes a finished audit") == 1
    assert ("ask for a precision with accept=" in words(page_of(estimator, tmp_path))) == (task == "classes")


def test_a_fully_labelled_table_has_no_estimate(tmp_path):
    X, truth, _ = overlapping(60, 0)
    text = words(page_of(graphssl.GraphClassifier("knn", "harmonic").fit(X, truth), tmp_path))
    assert "Every row has a label, so there is no error to estimate" in text
    assert not re.search(r"\bnan\b|Probably wrong", text)


def test_a_caution_stands_above_the_charts(tmp_path):
    X, _, y = overlapping(80, 30)
    noise = np.random.default_rng(1).normal(size=X.shape)
    markup = page_of(graphssl.GraphClassifier("knn", "harmonic").fit(noise, y), tmp_path)
    assert "not clearly better" in markup.partition("<svg")[0]


def test_classes_losses_are_not_taken_from_labels_that_are_unlike_the_other_rows(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 2))
    X[:, 0] += np.arange(300) % 2 * 8
    X[80:, 1] += np.linspace(3, 30, 220)
    y = np.where(np.arange(300) < 80, np.arange(300) % 2, -1)
    classifier = graphssl.GraphClassifier("knn", "harmonic").fit(X, y)
    assert np.trace(classifier.confusions()) == 80
    assert "each class That is not known" in words(page_of(classifier, tmp_path))


def test_long_names_stay_distinct_and_a_long_cell_can_be_opened(tmp_path):
    X, _, y = overlapping(40, 20)
    start, note = "a customer who " * 20, "word " * 300 + "the end"
    y = [label and start + label for label in y]
    markup = page_of(
        graphssl.GraphClassifier("knn", "harmonic", task="classes").fit(X, y),
        tmp_path,
        pd.DataFrame({"note": [note] * 40}),
    )
    legend = re.findall(r"</i><bdi>(.*?)</bdi>", markup.partition("A map of the rows")[2])[:2]
    assert [name.split()[-1] for name in legend] == ["leaves", "stays"]
    assert note in markup


@pytest.mark.parametrize(
    ("source", "out"),
    [
        ("in.csv", "out.csv"),
        ("in.csv", "in.csv"),
        ("in.csv", "out.xlsx"),
        ("in.xlsx", "out.xlsx"),
        ("in.xlsx", "out.csv"),
    ],
)
def test_a_card_has_the_number_of_its_row_in_the_output(tmp_path, source, out):
    X, _, y = overlapping(30, 16)
    rows = [[f"k{at}", round(first, 3), round(second, 3), y[at]] for at, (first, second) in enumerate(X)]
    rows = [["Customers"], [], ["id", "a", "b", "class"], *rows[:20], [], [], *rows[20:]]
    if source.endswith(".csv"):
        with (tmp_path / source).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(tmp_path / source)
    options = ["--target", "class", "--id", "id", "--builder", "knn", "--out", tmp_path / out]
    done = CliRunner().invoke(
        main, list(map(str, ["label", tmp_path / source, *options, "--report", tmp_path / "r.html"]))
    )
    assert done.exit_code == 0, done.output
    if out.endswith(".csv"):
        written = list(csv.reader((tmp_path / out).read_text(encoding="utf-8-sig").splitlines()))
    else:
        written = list(openpyxl.load_workbook(tmp_path / out).worksheets[0].values)
    shown = re.findall(r"(\d+) \((k\d+)\)", (tmp_path / "r.html").read_text(encoding="utf-8"))
    assert len(shown) > 30
    assert all(written[int(number) - 1][0] == name for number, name in shown)
