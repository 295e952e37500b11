"""The forms in which labels are written: each is read for what it means, and its output can be labelled again."""

import pytest
from cli_helpers import blobs, column, label, loaded, parse, save


@pytest.mark.parametrize(
    ("first", "second"), [("'=a", "=a"), ("two\nlines", "two lines"), ("wide  gap", "tab\tstop"), ("e\u0301", "b")]
)
def test_a_class_is_spelt_as_typed(tmp_path, first, second):
    data = loaded(
        save(tmp_path / "a.xlsx", [[cell or None for cell in row] for row in blobs(f" {first} ", f" {second}")])
    )
    assert sorted(set(data.y) - {None}) == sorted([first, second])
    assert data.target.choices().to_pylist() == sorted([first, second])


def test_labels_that_look_the_same_get_their_usual_spelling(tmp_path):
    rows = blobs("New  York", "two\nlines")
    rows[1][3], rows[13][3] = "New York\u200b", "two \r\nlines"
    predicted = column(parse(label(save(tmp_path / "a.csv", rows)).stdout), "predicted")
    assert predicted == ["New  York"] * 12 + ["two\nlines"] * 12
