"""Several people's labels in one log: how reliable each is, and where they disagree."""

import numpy as np
import pandas as pd
import pytest
from cli_helpers import column, failure, parse, run
from sklearn.datasets import make_blobs

from graphssl import Workbench

NAMES = np.array(["ash", "elm", "oak"], dtype=object)
POINTS, CODES = make_blobs(400, 4, centers=4 * np.eye(3, 4), cluster_std=1.3, random_state=0)


def labelled(accuracy, rows, seed):
    rng = np.random.default_rng(seed)
    codes = np.where(rng.random(400) < accuracy, CODES, (CODES + rng.integers(1, 3, 400)) % 3)
    return {f"t{row}": NAMES[codes[row]] for row in rows}


def share_right(labels):
    return np.mean([label == NAMES[CODES[int(id[1:])]] for id, label in labels.items()])


@pytest.fixture
def file(tmp_path):
    pd.DataFrame(POINTS).add_prefix("x").rename("t{}".format).to_csv(tmp_path / "trees.csv", index_label="id")
    return tmp_path / "trees.csv"


def bench(file, **options):
    return Workbench(file, id="id", builder="knn", **options)


def test_a_careless_labeller_is_found_without_any_shared_row(file):
    work, people = bench(file), {"careful": labelled(0.97, range(120), 0), "hasty": labelled(0.65, range(120, 200), 1)}
    for name, labels in people.items():
        work.label(labels, by=name)
    table = work.labellers()
    assert table[["labels", "shared", "disputed"]].to_numpy().tolist() == [[120, 0, 0], [80, 0, 0]]
    for name, labels in people.items():
        assert table["accuracy"][name] == pytest.approx(share_right(labels), abs=0.07)
        assert table["accuracy_low"][name] <= share_right(labels) <= table["accuracy_high"][name]
    assert "Labellers: hasty about" in work.summary()
    assert work.disagreements().empty


def test_disagreements_are_listed_until_someone_settles_them(file):
    work, careful, hasty = bench(file), labelled(0.97, range(150), 0), labelled(0.6, range(100, 170), 1)
    work.label(careful, by="careful")
    work.label(hasty, by="hasty")
    differing = {id for id in hasty if careful.get(id, hasty[id]) != hasty[id]}
    found = work.disagreements()
    assert set(found.index) == differing
    assert found["given"].to_dict() == {id: hasty[id] for id in differing}
    assert found["labels"].to_dict() == {id: {"careful": careful[id], "hasty": hasty[id]} for id in differing}
    assert share_right(found["likeliest"].to_dict()) > 0.85
    assert work.labellers()["disputed"].tolist() == [len(differing)] * 2

    result = run("disagreements", file, "--target", "label", "--id", "id", "--builder", "knn")
    assert column(parse(result.stdout), "id") == found.index.tolist()
    work.label(found["likeliest"][:3], by="lead")
    assert set(bench(file).disagreements().index) == set(found.index[3:])
    work.undo()
    assert set(work.disagreements().index) == differing


def test_one_persons_correction_is_no_disagreement(file):
    work = bench(file)
    assert work.labellers().empty
    work.label({"t0": "ash", "t1": "elm"}, by="one")
    work.label({"t0": "oak"}, by="one")
    assert work.disagreements().empty
    assert "several people" in failure("disagreements", file, "--target", "label", "--id", "id")


@pytest.mark.parametrize(
    ("task", "first", "second"), [("classes", "ash", "elm"), ("tags", "ash;elm", "elm"), ("numbers", 1.5, 2.5)]
)
@pytest.mark.parametrize("n_rows", [1, 12])
def test_every_task_lists_its_disagreements(file, task, first, second, n_rows):
    work = bench(file, task=task)
    work.label({f"t{row}": [first, second][row % 2] for row in range(n_rows)}, by="one")
    work.label({"t0": second}, by="two")
    assert work.disagreements()["labels"].to_dict() == {"t0": {"one": first, "two": second}}
    assert work.labellers()["accuracy"].isna().all() == (task == "numbers")
