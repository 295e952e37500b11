"""The page on an estimator's labels."""

import base64
import io
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import graphssl
from graphssl.plots import layout
from graphssl.report.thumbnails import thumbnail


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts += filter(None, [text.strip()])


def clusters(classes, size, n_labels):
    centres = np.repeat(np.arange(len(classes)), size)
    X = np.random.default_rng(0).normal(size=(len(centres), 2)) + 20 * centres[:, None]
    truth = np.array(classes, dtype=object)[centres]
    return X, truth, np.where(np.arange(len(X)) % size < n_labels, truth, None)


def test_users_text_stays_text_and_the_table_is_the_audits(tmp_path):
    classes = ["<script>x</script>", "$5 & $6 猫"]
    X, truth, y = clusters(classes, 20, 3)
    X = pd.DataFrame(X, [f'"><img src={row}>' for row in range(40)], ["<b>", "{{ y }}"])
    audit = np.r_[5:10, 25:30]
    y[audit] = truth[audit]
    y[25] = classes[0]
    clf = graphssl.GraphClassifier("knn", "harmonic").fit(X, y, audit=audit)
    graphssl.write_report(clf, tmp_path / "page.html", X, accept=0.5, to_audit=[10], title="<i>")
    page = Parsed(tmp_path / "page.html")
    assert not {"script", "img", "link"} & set(page.tags)
    assert all(value.startswith("#") for name, value in page.attributes if name in ("src", "href"))
    assert {*classes, "<b>", "{{ y }}", "<i>", '"><img src=10>', str(clf.accept(0.5))} <= set(page.texts)
    # The first class has 6 of the 10 audit rows. All 5 that are predicted as it are right.
    assert re.search(r"</script> 9 6 60% \S+ 100% \S+ 83% ", " ".join(page.texts))
    assert page.tags.count("circle") == 39


def test_the_page_is_bounded_for_many_rows_and_classes(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MOST_ROWS", 50)
    X, _, y = clusters(range(30), 5, 2)
    clf = graphssl.GraphClassifier("knn", "harmonic").fit(X, y)
    graphssl.write_report(clf, tmp_path / "page.html", X, to_audit=np.flatnonzero(pd.isna(y))[:30])
    page = Parsed(tmp_path / "page.html")
    assert 0 < page.tags.count("circle") <= 50
    assert {"10 more classes", "And 6 more."} <= set(page.texts)


def test_the_page_for_numbers_draws_each_hidden_label_and_marks_a_slip(tmp_path):
    X = pd.DataFrame({"<b>": np.linspace(0, 1, 60)})
    y = (1000 + 500 * X["<b>"]).where(X.index % 2 == 0)
    y[30] = 1_250_000.5
    reg = graphssl.GraphRegressor("knn", "harmonic").fit(X, y)
    graphssl.write_report(reg, tmp_path / "page.html")
    page, html = Parsed(tmp_path / "page.html"), (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.texts[page.texts.index("Average error") + 2] == f"{reg.error_estimate_:,.0f}"
    assert page.tags.count("circle") == 30 + 60
    assert re.search(r'class="bad"><title>Labelled 1,250,000.5, but predicted 1,[23]\d\d', html)
    assert {"Your 30 labels", "Predictions for the other 30", "1,000"} <= set(page.texts)
    assert "Extreme numbers are drawn at the edge" in html
    with pytest.raises(ValueError, match="tolerance="):
        graphssl.write_report(reg, tmp_path / "page.html", accept=0.9)
    assert "Accepted" not in page.texts
    graphssl.write_report(reg, tmp_path / "page.html", accept=0.9, tolerance=5)
    texts = Parsed(tmp_path / "page.html").texts
    assert texts[texts.index("Accepted") + 1] == "0"


@pytest.mark.parametrize("form", ["|".join, set])
def test_the_page_for_tags_shows_which_tag_is_in_doubt(tmp_path, form):
    X, _, y = clusters(["<i>a, b</i>|c", "c|d", "e"], 30, 25)
    y[0], y[30] = "c", "c|d|e"
    y = [cell and form(cell.split("|")) for cell in y]
    graphssl.write_report(graphssl.GraphClassifier("knn", "harmonic", task="tags").fit(X, y), tmp_path / "page.html")
    page = Parsed(tmp_path / "page.html")
    text = " ".join(page.texts)
    assert "<i>a" not in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert re.search(r"Recall c 50 50 \S+ \S+ 100% \S+ 100% \S+ e 26 ", text)
    assert "Row 0 Add? <i>a, b</i> c" in text
    assert "Row 30 Remove? e c d" in text


def test_other_rows_than_the_fitted_ones_are_refused(tmp_path):
    X, _, y = clusters(["a", "b"], 10, 2)
    with pytest.raises(ValueError, match="Pass the same X"):
        graphssl.write_report(graphssl.GraphClassifier("knn", "harmonic").fit(X, y), tmp_path / "page.html", X[:5])


def test_a_thumbnail_is_small_upright_and_whole(tmp_path):
    Image = pytest.importorskip("PIL.Image")
    picture, exif = Image.new("RGB", (960, 240), "red"), Image.Exif()
    picture.paste("blue", (480, 0, 960, 240))
    exif[0x0112] = 6  # Turn clockwise.
    picture.save(tmp_path / "wide.jpg", exif=exif)
    small = Image.open(io.BytesIO(base64.b64decode(thumbnail(str(tmp_path / "wide.jpg")).partition(",")[2])))
    assert small.size == (48, 192)
    assert [np.argmax(small.getpixel((24, y))) for y in (10, 85, 105, 180)] == [0, 0, 2, 2]
    assert thumbnail(str(tmp_path / "absent.png")) is None
