"""Columns of text, and classes that are known by name. The words alone are used."""

import itertools

import numpy as np
import pandas as pd
import pytest
from cli_helpers import blobs, column, label, loaded, parse, refusal, run, save, with_column
from click.testing import CliRunner

from graphssl.cli import main
from graphssl.cli.options import _parse_classes

WORDS = {"billing": ["invoice", "charge", "price", "billing"], "delivery": ["parcel", "courier", "late", "delivery"]}
TEXTS = [f"about {' '.join(some)}" for words in WORDS.values() for some in itertools.permutations(words, 3)]
TRUTH = ["billing"] * 24 + ["delivery"] * 24
LABELS = [name if at % 12 == 0 else "" for at, name in enumerate(TRUTH)]


def tickets(labels=None):
    rows = [["id", "message"], *([f"t{at}", text] for at, text in enumerate(TEXTS))]
    return rows if labels is None else with_column(rows, "class", labels)


def error(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code != 0
    return result.stderr


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tickets.csv"


def test_sentences_are_labelled_without_an_option(path):
    result = run("label", save(path, tickets(LABELS)), "--target", "class")
    assert column(parse(result.stdout), "predicted") == TRUTH
    assert "Used as text, by its words alone: message." in result.stderr


def test_short_names_are_text_on_request_and_the_error_says_so(path):
    names = [f"{stem}{at}x" for stem in ("screwdriver", "strawberry") for at in range(24)]
    save(path, [["product", "class"], *zip(names, LABELS, strict=True)])
    assert "--text" in refusal(path)
    assert column(parse(label(path, "--text", "Product").stdout), "predicted") == TRUTH
    assert "both as text and as categorical" in refusal(path, "--text", "product", "--categorical", "product")
    assert "holds the labels" in refusal(path, "--text", "class")


def test_unnamed_pictures_get_a_hint(path):
    save(path, with_column(blobs(), "my photo", [f"{at}.jpg" for at in range(24)]))
    assert "pass --images 'my photo'." in label(path).stderr
    assert "--images" in refusal(path, "--image-model", "some/model")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_class_names_alone_start_a_review_loop(tmp_path, suffix):
    path = tmp_path / f"tickets{suffix}"
    read, write = {".csv": ("read_csv", "to_csv"), ".xlsx": ("read_excel", "to_excel")}.get(
        suffix, ("read_parquet", "to_parquet")
    )
    getattr(pd.DataFrame(tickets()[1:], columns=tickets()[0]), write)(path, index=False)
    command = ("label", path, "--target", "topic", "--classes", "billing,delivery", "--out", path)
    run(*command)
    table = getattr(pd, read)(path)
    assert table["predicted"].tolist() == TRUTH
    assert table["topic"].isna().all()

    getattr(table.assign(topic=["delivery"] + [None] * 47), write)(path, index=False)
    run(*command)
    table = getattr(pd, read)(path)
    assert table.columns.tolist() == ["id", "message", "topic", "predicted", "confidence", "graphssl"]
    assert table.loc[0, ["predicted", "confidence"]].tolist() == ["delivery", 1]


def test_a_correction_in_predicted_is_noticed_though_no_row_has_a_label(path):
    rows = parse(run("label", save(path, tickets()), "--classes", "billing,delivery").stdout)
    rows[3][rows[0].index("predicted")] = "delivery"
    assert "was changed in 1 row: 4." in error("label", save(path, rows), "--classes", "billing,delivery")


def test_one_column_of_sentences_needs_no_separator(path):
    save(path, [["message"], ["about the label on my invoice"], *([text] for text in TEXTS[1:])])
    assert column(parse(run("label", path, "--classes", "billing,delivery").stdout), "predicted") == TRUTH


def test_the_header_is_found_below_a_title_without_the_target(path):
    save(path, "Tickets of May\n\n" + "\n".join(map(";".join, tickets())))
    assert column(parse(run("label", path, "--classes", "billing,delivery").stdout), "predicted") == TRUTH


def test_a_description_stands_for_a_class_that_is_a_number(path):
    result = run("label", save(path, tickets()), "--classes", "7=invoice, price,3=late parcel")
    assert column(parse(result.stdout), "predicted") == ["7"] * 24 + ["3"] * 24


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["a, b,c,"], {"a": "", "b": "", "c": ""}),
        (["a=x, y,b"], {"a": "x, y", "b": ""}),
        (["a=x, b=y", "c"], {"a": "x", "b": "y", "c": ""}),
    ],
)
def test_the_forms_of_classes(values, expected):
    assert _parse_classes(None, None, values) == expected


def test_names_follow_the_rules_on_letter_case(path):
    command = ("label", save(path, tickets(LABELS)), "--target", "class", "--classes", "Billing")
    assert "both 'billing' (row 2) and 'Billing' (in --classes)" in error(*command)
    assert column(parse(run(*command, "--case", "merge").stdout), "predicted") == TRUTH


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        (tickets(), ["--classes", "a,a"], "'a' is given twice"),
        (tickets(), ["--classes", "=a"], "is not a list"),
        (tickets(), ["--classes", "billing"], "only one class"),
        (tickets(), ["--classes", "billing,delivery", "--builder", "knn"], "Only the automatic classifier"),
        (tickets(), [], "Missing option '--target'"),
        (tickets([""] * 48), ["--target", "class"], "--classes"),
        (tickets(LABELS), ["--classes", "billing,delivery"], "Pass --target 'class'"),
        (blobs(), ["--target", "class", "--classes", "c"], "only beside a column of text"),
    ],
)
def test_a_wrong_use_of_classes_is_named(path, rows, arguments, message):
    assert message in error("label", save(path, rows), *arguments)


def test_suggestions_and_suspects_show_the_text(path):
    save(path, tickets(["delivery" if at == 1 else name if at % 2 else "" for at, name in enumerate(TRUTH)]))
    for command in ("suggest", "suspects"):
        rows = parse(run(command, path, "--target", "class", "--builder", "knn").stdout)
        assert len(rows) > 1
        assert column(rows, "message") == [TEXTS[int(number) - 2] for number in column(rows, "row")]


def test_the_store_reuses_labels_only_for_the_same_names(path, tmp_path):
    pytest.importorskip("ladybug")
    command = ("label", save(path, tickets()), "--store", tmp_path / "store.db", "--classes")
    first = run(*command, "a=invoice,b=parcel")
    assert run(*command, "a=invoice,b=parcel").stdout == first.stdout
    assert column(parse(run(*command, "a=parcel,b=invoice").stdout), "predicted") == ["b"] * 24 + ["a"] * 24


def test_scaling_keeps_the_class_names_in_the_space_of_the_texts(path):
    data = loaded(save(path, with_column(tickets(LABELS), "size", np.arange(48) % 7)), "--scale", "standard")
    np.testing.assert_allclose(data.encoded.encode_names(TEXTS[:3])[:, 1:], data.X[:3, 1:], atol=1e-6)


def test_learning_from_categorical_text_of_the_same_name(path):
    old = path.with_name("old.parquet")
    pd.DataFrame({"message": pd.Categorical(TEXTS), "class": TRUTH}).to_parquet(old)
    save(path, [["message"], [TEXTS[0]], [TEXTS[-1]]])
    result = label(path, "--learn-from", old, "--builder", "knn")
    assert column(parse(result.stdout), "predicted") == ["billing", "delivery"]
    save(path, [["body"], [TEXTS[0]], [TEXTS[-1]]])
    assert refusal(path, "--learn-from", old).rstrip().endswith("Rename them.")
