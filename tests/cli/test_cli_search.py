"""A search on the command line and in a workbench, from one example to the verdict."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from cli_helpers import QUICK, label, refusal
from click.testing import CliRunner

import graphssl
from graphssl.cli import main

RNG = np.random.default_rng(0)
IS_RARE = np.arange(500) < 30
# The other two classes cannot be told apart, so their predictions keep changing.
TRUTH = pd.Series(np.where(IS_RARE, "fraud", RNG.choice(["a", "b"], 500)))
ROWS = RNG.normal(size=(500, 4)) + 5 * IS_RARE[:, None]
TABLE = pd.DataFrame(ROWS.round(3)).add_prefix("x").assign(**{"id": TRUTH.index, "class": TRUTH[:1]})


@pytest.fixture
def path(tmp_path):
    TABLE.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def test_a_search_survives_shuffled_round_trips_and_its_rounds_add_up(path):
    def run(*options):
        """Label the marked rows of the output, shuffle it, and return what was said."""
        result = label(path, "--id", "id", "--find", "fraud", "--recall", "80%", *QUICK, *options)
        table = pd.read_csv(io.StringIO(result.stdout)).set_index("id", drop=False)
        is_marked = table.filter(["suggest_rank", "audit"]).notna().any(axis=1)
        table.assign(**{"class": table["class"].mask(is_marked, TRUTH)}).sample(frac=1, random_state=0).to_csv(
            path, index=False
        )
        return result.stderr

    said = run()
    assert "from 1 labelled row" in said
    assert "Marked 10 rows" in said
    assert "Skipped" not in said
    run("--suggest", "140")
    needed = int(re.search(r"check (\d+) random rows, which --audit \1", run())[1])
    assert "label the audit's" in run("--audit", str(needed // 2))
    assert "Do not stop yet" in run()
    run("--audit", str(needed // 2 + 5))
    assert "here since round 1" in path.read_text()
    assert re.search(r"Found 30 rows of 'fraud'. With 90% confidence.* You can stop.", run())


def test_a_workbench_logs_the_search_and_keeps_its_evidence(path):
    work = graphssl.Workbench(path, "class", id="id", builder="knn")
    first = work.suggest(5, find="fraud")
    work.skip(first[:1])
    assert work.suggest(4, find="fraud") == first[1:]
    for _ in range(12):
        if (status := work.search_status("fraud", 0.8)).can_stop:
            break
        ids = work.suggest(40, find="fraud") if status.to_search else work.draw_audit(status.to_draw)
        work.label(TRUTH[list(map(int, ids))].set_axis(ids))
    assert set(work.history()["why"]) == {"search", "audit"}
    assert status.can_stop
    assert status.found >= 29
    assert status.unchecked > 100
    assert graphssl.Workbench(path, "class", id="id").search_status("fraud", 0.8) == status


def test_suggest_starts_from_a_description_without_a_label(tmp_path):
    starts = "my parcel is late", "refund my money", "reset my password"
    pd.DataFrame({"text": [f"{start} {end}" for start in starts for end in "abcdefgh"]}).to_csv(
        tmp_path / "t.csv", index=False
    )
    options = "--text", "text", "--text-model", "none", "--classes", "delivery=late parcel", "--find", "delivery"
    for command, extra in (("suggest", ["-n", "8"]), ("label", ["--suggest", "8"])):
        result = CliRunner().invoke(main, [command, str(tmp_path / "t.csv"), *options, *extra])
        assert "from the words 'late parcel'" in result.stderr
        table = pd.read_csv(io.StringIO(result.stdout))
        marked = table.dropna(subset=table.columns.intersection(["suggest_rank"]))
        assert len(marked) == 8
        assert marked["text"].str.contains("parcel").all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--recall", "0.9"], "Name its class with --find"),
        (["--find", "fraud", "--recall", "1"], "not a recall above 0 and below 1"),
        (["--find", "theft"], "No label is 'theft'. The labels have fraud."),
        (["--find", "frauds"], "Did you mean 'fraud'?"),
    ],
)
def test_wrong_options_name_the_cause(path, options, cause):
    assert cause in refusal(path, *options)


def test_numbers_are_refused(path):
    result = CliRunner().invoke(main, ["suggest", str(path), "--target", "x0", "--find", "3", "--recall", "0.9"])
    assert "these labels are numbers" in result.stderr


def test_a_network_is_searched_from_one_node(tmp_path):
    edges = np.argwhere(np.triu(RNG.random((500, 500)) < np.where(np.outer(IS_RARE, IS_RARE), 0.4, 0.01), 1))
    pd.DataFrame(edges, columns=["source", "target"]).to_csv(tmp_path / "edges.csv", index=False)
    work = graphssl.Workbench(TABLE[["id", "class"]], "class", id="id", edges=tmp_path / "edges.csv")
    assert IS_RARE[work.suggest(10, find="fraud")].sum() >= 9


def test_a_tag_is_searched_from_one_row():
    work = graphssl.Workbench(TABLE.drop(columns="class"), "tags", id="id", task="tags")
    work.label({0: ["card", "fraud"]})
    assert IS_RARE[work.suggest(10, find="fraud")].all()
    assert work.search_status("card").found == 1
