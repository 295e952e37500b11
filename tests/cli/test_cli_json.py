"""JSON, JSON Lines and Label Studio's exports, as input and as output."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from cli_helpers import QUICK, TRUTH, blobs, column, label, loaded, parse, refusal, run, save

import graphssl
from graphssl.io.tables import json_reader, records

GIVEN = [row[3] or None for row in blobs()[1:]]
POINTS = [{"x": float(x), "y": float(y)} for _, x, y, _ in blobs()[1:]]
ROWS = [point | {"class": name} for point, name in zip(POINTS, GIVEN, strict=True)]
FAST = {"builder": "knn", "solver": "harmonic"}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def read_lines(path):
    return [json.loads(line, parse_constant=pytest.fail) for line in path.read_text().splitlines()]


def with_labels(labels):
    return [point | {"class": each} for point, each in zip(POINTS, labels, strict=True)]


def annotation(value, kind="choices", **others):
    return {"result": [{"from_name": "class", "to_name": "plot", "type": kind, "value": {kind: value}}], **others}


def tasks(annotate=lambda name: annotation([name]), **by_row):
    found = [[annotate(name)] if name else [] for name in GIVEN]
    found = [by_row.get(f"row{at}", each) for at, each in enumerate(found)]
    return [{"id": at + 1, "data": POINTS[at], "annotations": each, "predictions": []} for at, each in enumerate(found)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ROWS),
        "\ufeff" + lines(ROWS).replace("\n", "\r\n\r\n"),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        json.dumps({"version": 1, "rows": ROWS}),
        json.dumps({name: [row[name] for row in ROWS] for name in ROWS[0]}),
        lines({key: value for key, value in row.items() if value is not None} for row in ROWS),
        lines(with_labels([name or float("nan") for name in GIVEN])),
        *(pd.DataFrame(ROWS).to_json(orient=orient) for orient in ("columns", "index", "split", "table")),
    ],
)
def test_every_layout_of_json_gives_the_same_table(tmp_path, text):
    data = loaded(save(tmp_path / "a.json", text))
    assert data.y.tolist() == GIVEN
    np.testing.assert_allclose(data.X, pd.DataFrame(POINTS))


def test_nested_fields_are_columns_and_are_written_back_as_they_were(tmp_path):
    extras = [{"odd": [at, "2", {"deep": [at]}][at % 3], "long": 10**30, "cut": "\ud83d"} for at in range(24)]
    rows = [
        {"at": point, "gold": {"class": name}} | more for point, name, more in zip(POINTS, GIVEN, extras, strict=True)
    ]
    path = save(tmp_path / "a.jsonl", lines(rows))
    work = graphssl.Workbench(path, target="gold.class", features="at.*", **FAST)
    work.label({5: "a"})
    work.export(path)
    rows[4]["gold"]["class"] = "a"
    written = read_lines(path)
    assert [row["predicted"] for row in written] == TRUTH
    assert [{key: row[key] for key in rows[0]} for row in written] == rows


def test_lists_of_one_label_are_classes_and_an_empty_list_is_unlabelled(tmp_path):
    path = save(tmp_path / "a.jsonl", lines(with_labels([[name] if name else [] for name in GIVEN])))
    work = graphssl.Workbench(path, target="class", **FAST)
    work.label({1: None, 4: "a"})
    work.export(tmp_path / "b.jsonl")
    written = read_lines(tmp_path / "b.jsonl")
    assert [row["class"] for row in written[:5]] == [[], ["a"], ["a"], ["a"], []]
    assert [row["predicted"] for row in written] == TRUTH
    work = graphssl.Workbench(path, target="class", task="tags", log=tmp_path / "tags.sqlite", **FAST)
    work.label({4: ["a", "b"], 5: []})
    work.export(path)
    assert [row["class"] for row in read_lines(path)[2:6]] == [["a"], ["a", "b"], ["no tags"], []]


@pytest.mark.parametrize(("blank", "first"), [([], ["no tags"]), (None, [])])
def test_an_empty_list_of_tags_is_a_label_only_beside_null(tmp_path, blank, first):
    labels = [first, *({"a": ["a"], "b": ["b", "c"], None: blank}[name] for name in GIVEN[1:])]
    path = save(tmp_path / "a.jsonl", lines(with_labels(labels)))
    assert "Took [] as" in label(path, "--out", path).stderr
    assert loaded(path).y[[0, 1, 3, 12]].tolist() == ["no tags", "a", None, "b;c"]
    assert read_lines(path)[-1]["predicted"] == ["b", "c"]


def test_a_label_that_was_rejected_in_prodigy_is_none(tmp_path):
    answers = ["accept" if name else ("reject", "ignore")[at % 2] for at, name in enumerate(GIVEN)]
    rows = with_labels([name or "a" for name in GIVEN])
    rows = [
        row | {"answer": answer, "_input_hash": at**3}
        for at, (row, answer) in enumerate(zip(rows, answers, strict=True))
    ]
    path = save(tmp_path / "a.jsonl", lines(rows))
    assert "18 rows whose answer is reject or ignore" in label(path, "--out", tmp_path / "b.csv").stderr
    for each in (path, tmp_path / "b.csv"):
        assert (loaded(each).y.tolist(), loaded(each).sources) == (GIVEN, ["x", "y"])
    assert "Write to another file" in refusal(path, "--out", path)


@pytest.mark.parametrize("name", ["b.jsonl", "b.jsonl.gz", "b.json"])
@pytest.mark.parametrize("labels", [("a", "b"), ("0", "1"), ("a", "b;c"), ("1.5", "20.25")])
def test_an_output_is_the_next_input(tmp_path, name, labels):
    path, out = save(tmp_path / "a.csv", blobs(*labels)), tmp_path / name
    task = {"b;c": "tags", "20.25": "numbers"}.get(labels[1], "classes")
    label(path, "--task", task, "--suggest", 2, "--out", out)
    again = label(out)
    assert "Replaced earlier results: predicted" in again.stderr
    first = parse(label(path, "--task", task).stdout)
    for title in ("id", "predicted"):
        assert column(parse(again.stdout), title) == column(first, title)


def test_a_correction_in_the_predictions_of_json_lines_is_noticed(tmp_path):
    out = tmp_path / "b.jsonl"
    label(save(tmp_path / "a.csv", blobs()), "--out", out)
    rows = read_lines(out)
    rows[5]["predicted"] = "b"
    assert "put each correction there" in refusal(save(out, lines(rows)))


def test_typed_cells_become_json(tmp_path):
    others = {"day": pd.Timestamp("2024-03-01"), "far": np.inf, "gap": np.nan, "raw": b"\xff"}
    pd.DataFrame(ROWS).assign(**others).to_parquet(tmp_path / "a.parquet")
    label(tmp_path / "a.parquet", "--features", "x,y", "--out", tmp_path / "b.jsonl")
    expected = ["2024-03-01T00:00:00", "inf", None, "data:application/octet-stream;base64,/w=="]
    assert [read_lines(tmp_path / "b.jsonl")[0][name] for name in others] == expected


@pytest.mark.parametrize(
    ("kind", "given", "options"),
    [
        ("choices", {"a": ["a"], "b": ["b"]}, ()),
        ("choices", {"a": ["a"], "b": ["b", "c"]}, ()),
        ("taxonomy", {"a": [["x", "a/1"]], "b": [["x", "b"]]}, ()),
        ("rating", {"a": 1, "b": 5}, ()),
        ("number", {"a": 1.5, "b": 20.5}, ("--task", "numbers")),
    ],
)
def test_predictions_have_the_form_of_the_annotations(tmp_path, kind, given, options):
    source = tasks(lambda name: annotation(given[name], kind, completed_by=7))
    source[-1]["predictions"] = [other := annotation(given["a"], kind, model_version="other")]
    path = save(tmp_path / "a.json", json.dumps(source))
    for _ in range(2):
        label(path, "--out", path, *options)
    written = json.loads(path.read_text())
    for old, new in zip(source, written, strict=True):
        assert (new["id"], new["annotations"]) == (old["id"], old["annotations"])
        assert new["data"].items() >= old["data"].items()
        assert not {"id", "class"} & set(new["data"])
    assert written[0]["predictions"] == []
    kept, ours = written[-1]["predictions"]
    [result], [expected] = ours["result"], annotation(given["b"], kind)["result"]
    assert (kept, ours["model_version"]) == (other, "graphssl")
    assert result == expected | ({"value": {kind: pytest.approx(20.5, abs=4)}} if kind == "number" else {})
    assert ours.get("score") == written[-1]["data"].get("confidence")


def test_an_audit_stays_blind_in_label_studio_and_its_answers_come_back(tmp_path):
    out = tmp_path / "b.json"
    label(save(tmp_path / "a.csv", blobs()), "--audit", 4, "--out", out)
    written = json.loads(out.read_text())
    audited = [at for at, task in enumerate(written) if task["data"]["audit"]]
    assert len(audited) == 4
    for at in audited:
        assert (written[at]["predictions"], written[at]["data"]["predicted"]) == ([], None)
        written[at]["annotations"] = [annotation([TRUTH[at]])]
    data = loaded(save(out, json.dumps(written)))
    assert np.flatnonzero(data.audit.is_marked & data.given).tolist() == audited


def test_a_label_from_the_log_replaces_only_its_own_control(tmp_path):
    remark = {"from_name": "remark", "type": "textarea", "value": {"text": ["Odd"]}}
    source = tasks(row0=[{"result": [*annotation(["a"])["result"], remark]}])
    work = graphssl.Workbench(save(tmp_path / "a.json", json.dumps(source)), target="class", id="id", **FAST)
    assert "  Did not use the annotations named 'remark'." in work.snapshot().notes()
    work.label({1: "b", 2: None})
    work.export(tmp_path / "b.json")
    first, second = json.loads((tmp_path / "b.json").read_text())[:2]
    assert (first["annotations"], second["annotations"]) == ([{"result": [remark]}, annotation(["b"])], [])


def test_annotators_who_disagree_are_never_settled_in_silence(tmp_path):
    a, b = annotation(["a"]), annotation(["b"])
    cancelled, truth = b | {"was_cancelled": True}, a | {"ground_truth": True}
    source = tasks(row3=[a, b], row4=[b, a, a], row5=[a, a], row6=[cancelled], row7=[cancelled, a], row8=[b, b, truth])
    with pytest.warns(UserWarning, match="disagree on 3 tasks.* majority: 4. .*majority's label: 5. .*truth: 9."):
        data = loaded(save(tmp_path / "a.json", json.dumps(source)))
    assert data.y[3:9].tolist() == [None, "a", "a", None, "a", "a"]


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a", "b"], ["a", None, "b"]),
        (["a", {"choices": ["b", "c"]}], ["a", None, "b;c"]),
        ([[{"rating": 1}], [{"rating": 5}]], [1, 3, 5]),
        ([[{"taxonomy": [["x", "a"]]}], [{"taxonomy": [["x", "b"]]}]], ["x/a", None, "x/b"]),
    ],
)
def test_an_export_with_a_row_for_each_annotation_gets_one_for_each_task(tmp_path, name, cells, expected):
    if name == "a.csv":
        cells = [cell if isinstance(cell, str) else json.dumps(cell) for cell in cells]
    rows = [row | {"id": at} for at, row in enumerate(with_labels([name and cells[name == "b"] for name in GIVEN]))]
    rows += [rows[0], rows[1] | {"class": cells[1]}]
    rows = [row | {"annotation_id": at, "annotator": at % 2, "lead_time": at / 7} for at, row in enumerate(rows)]
    path = save(tmp_path / name, json.dumps(rows) if name == "a.json" else pd.DataFrame(rows).to_csv(index=False))
    with pytest.warns(UserWarning, match="disagree on 1 task"):
        data = loaded(path, *(("--task", "classes") if expected[0] == 1 else ()))
    assert (len(data.y), data.y[[0, 1, 12]].tolist(), data.sources) == (24, expected, ["x", "y"])
    assert "Write to another file" in refusal(path, "--out", path)


def test_label_studios_own_columns_are_not_asked_of_a_new_file(tmp_path):
    own = {"annotation_id": range(24), "annotator": [1, 2] * 12, "lead_time": np.arange(24) / 7}
    pd.DataFrame(ROWS).assign(**own).to_csv(tmp_path / "old.csv", index=False)
    result = label(
        save(tmp_path / "new.jsonl.gz", gzip.compress(lines(POINTS).encode())), "--learn-from", tmp_path / "old.csv"
    )
    assert column(parse(result.stdout), "predicted") == TRUTH
    assert "Left out (Label Studio's own columns): annotation_id, annotator, lead_time." in result.stderr


def test_a_project_without_annotations_gets_suggestions(tmp_path):
    path = save(tmp_path / "a.json", json.dumps([{"data": point} for point in POINTS]))
    run("label", path, "--target", "class", *QUICK, "--suggest", 3, "--out", path)
    assert sum(bool(task["data"]["suggest_rank"]) for task in json.loads(path.read_text())) == 3


SPAN = {"result": [{"from_name": "class", "value": {"start": 0, "end": 4, "labels": ["a"]}}]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines(ROWS)[:-9], "cut short. Unterminated string starting at: line 24"),
        ("[" * 200_000, "nested more than 100 levels"),
        (lines(ROWS) + '{"a":' * 101 + "1" + "}" * 101, "Record 25 of"),
        ('{"class": "a", "class": "b"}', "the field 'class' twice"),
        ("[]", "has no records"),
        ("[[1, 2], [3, 4]]", "each must be an object"),
        (json.dumps({"train": ROWS, "test": ROWS}), "both 'train' and 'test'"),
        (lines([{"a.b": 1, "a": {"b": 2}}] * 2), "Rename one"),
        (lines({f"k{at}": 1} for at in range(4000)), "hardly share any fields"),
        (json.dumps(tasks()).replace('"class"', '"topic"'), "the name of a control: 'topic'"),
        (json.dumps(tasks(row2=[SPAN])), "Task 3 of"),
        (lines(with_labels([[[0, 4, "a"]], [[1, 2, "b"], [3, 4, "a"]]] * 12)), "spans"),
    ],
    ids=lambda value: value[:25],
)
def test_bad_json_is_refused_with_its_cause(tmp_path, text, message):
    assert message in refusal(save(tmp_path / "a.json", text))


@pytest.mark.parametrize(("name", "place"), [("a.jsonl", "Line 25"), ("a.json", "Record 25")])
def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch, name, place):
    for module in (records, json_reader):
        monkeypatch.setattr(module, "MOST_CHARACTERS", 1000)
    assert place in refusal(save(tmp_path / name, lines([*ROWS, {"x": "a" * 1000}])))


def test_plain_json_is_not_replaced_by_tasks(tmp_path):
    path = save(tmp_path / "a.json", json.dumps(ROWS))
    assert "Write to another file" in refusal(path, "--out", path)
    assert json.loads(path.read_text()) == ROWS
