"""The page's requests, checked against the log and the files that they write."""

import base64
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from served_page import KINDS, Client, RefusedError, running, serving, write_fruit

import graphssl


def in_log(path, **options):
    return graphssl.Workbench(path, "kind", id="id", **options).labels().to_dict()


def rows_of(answer):
    return [card["row"] for card in answer["cards"]]


def test_looking_at_every_view_leaves_no_file(tmp_path):
    path = write_fruit(tmp_path, n_labelled=12)
    with serving(path) as client:
        client.until(lambda state: state["has_model"] and state["has_map"])
        for question in "progress", "review", "map", "colors", "search":
            client.ask(question)
        client.ask("next", tab="a", audit=False)
    assert list(tmp_path.iterdir()) == [path]


def test_a_label_is_in_the_log_when_it_is_answered_and_predictions_follow(tmp_path):
    path = write_fruit(tmp_path)
    with serving(path, id="id") as client:
        event = client.label({0: "apple", 1: "pear", 2: "plum"}, "suggested")
        history = graphssl.Workbench(path, "kind", id="id").history()
        assert history[["id", "label", "by", "why"]].iloc[2].tolist() == ["f2", "plum", "tester", "suggested"]
        client.modelled(event)
        cards = client.ask("cards", rows=list(range(3, 120)))["cards"]
        assert [card["guess"]["label"] for card in cards] == KINDS[np.arange(3, 120) % 3].tolist()


def test_a_decision_that_is_sent_again_after_a_restart_is_saved_once(tmp_path):
    path = write_fruit(tmp_path)
    with serving(path, id="id") as client:
        first = client.label({0: "apple"}, key="one")
        client.label({0: "pear"})
    with serving(path, id="id") as client:
        assert client.label({0: "apple"}, key="one") == first
    assert in_log(path) == {"f0": "pear"}


def test_each_tab_undoes_its_own_label(tmp_path):
    path = write_fruit(tmp_path)
    with serving(path, id="id") as client:
        first, _ = client.label({0: "apple"}), client.label({1: "pear"})
        for _ in range(2):
            client.ask("undo", event=first)
        assert in_log(path) == {"f1": "pear"}


def test_two_tabs_get_different_rows_and_lose_no_label(tmp_path):
    path = write_fruit(tmp_path, n_labelled=6)
    with serving(path, id="id") as client:
        queues = [rows_of(client.ask("next", tab=tab, audit=False)) for tab in "ab"]
        assert not set(queues[0]) & set(queues[1])
        with ThreadPoolExecutor(4) as threads:
            events = list(threads.map(lambda row: client.label({row: KINDS[row % 3]}), queues[0] + queues[1]))
        assert client.modelled(max(events))["failure"] is None
    assert in_log(path) == {f"f{row}": KINDS[row % 3] for row in [*range(6), *queues[0], *queues[1]]}


def test_a_skipped_row_stays_away_after_a_restart(tmp_path):
    path = write_fruit(tmp_path, n_rows=12, n_labelled=6)
    with serving(path) as client:
        client.decide("skip", rows=[7])
    with serving(path) as client:
        assert sorted(rows_of(client.ask("next", tab="a", audit=False))) == [6, 8, 9, 10, 11]
        assert rows_of(client.ask("search", state="skipped")) == [7]
        client.decide("skip", rows=[7], skipped=False)
        assert 7 in rows_of(client.ask("next", tab="a", audit=False))


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_label_for_a_table_that_was_sorted_since_goes_by_id_or_is_refused(tmp_path, has_ids):
    path = write_fruit(tmp_path)
    table = pd.read_csv(path).iloc[:, 0 if has_ids else 1 :]
    table.to_csv(path, index=False)
    with serving(path, id="id" if has_ids else None) as client:
        edition, [card] = client.ask("state")["edition"], client.ask("cards", rows=[0])["cards"]
        table[::-1].to_csv(path, index=False)
        if has_ids:
            client.label({0: "apple"}, edition=edition, ids=[card["id"]])
            assert in_log(path) == {"f0": "apple"}
        with pytest.raises(RefusedError, match=r"400 fruit\.csv has changed"):
            client.label({0: "apple"}, edition=edition, ids=None if has_ids else [card["id"]])
        client.until(lambda state: state["edition"] != edition)
        client.label({1: "pear"})
    assert graphssl.Workbench(path, "kind", id="id" if has_ids else None).labels().iloc[0] == "pear"


def test_labels_from_another_process_reach_the_page(tmp_path):
    path = write_fruit(tmp_path)
    with serving(path, id="id") as client:
        graphssl.Workbench(path, "kind", id="id").label({"f0": "apple", "f1": "pear"})
        assert client.modelled()["names"] == [{"name": "apple", "labels": 1}, {"name": "pear", "labels": 1}]


@pytest.mark.parametrize(
    ("task", "labels"),
    [("numbers", ["1", "2", "2", "1"]), ("classes", ["0.5", "1.5", "12", "30"]), ("tags", [["a"], ["b"], [], ["a"]])],
)
def test_the_task_that_the_page_shows_holds_for_every_later_reader(tmp_path, task, labels):
    path = write_fruit(tmp_path)
    with serving(path) as client:
        if task != "classes":
            client.ask("task", task=task)
        client.modelled(client.label(dict(enumerate(labels))))
        with pytest.raises(RefusedError, match="has labels"):
            client.ask("task", task="classes" if task == "tags" else "tags")
    assert f"Task: {task}" in graphssl.Workbench(path, "kind", builder="knn").summary()


def test_no_request_shows_the_prediction_of_a_row_that_waits_for_its_audit(tmp_path):
    source, path = write_fruit(tmp_path, n_labelled=12), tmp_path / "earlier.csv"
    graphssl.Workbench(source, "kind", builder="knn").export(path, probabilities=True)
    with serving(path, id="id") as client:
        client.until(lambda state: state["has_model"] and state["has_map"])
        assert client.ask("draw_audit", count=10)["audit"] == {"rows": 10, "waiting": 10}
        cards = client.ask("next", tab="a", audit=True)["cards"]
        hidden = [card["row"] for card in cards]
        assert len(hidden) == 10
        assert not any(kind in str(cards) for kind in KINDS)
        codes = np.frombuffer(base64.b64decode(client.ask("colors")["codes"]), "<i2")
        assert np.flatnonzero(codes < 0).tolist() == sorted(hidden)
        listed = [client.ask("search", name=kind, count=200) for kind in KINDS]
        listed += [client.ask("likely", name=kind) for kind in KINDS] + [client.ask("next", tab="a", audit=False)]
        assert not {row for answer in listed for row in rows_of(answer)} & set(hidden)
        assert client.ask("search", text="pear")["count"] == 0
        assert client.ask("row", row=hidden[0])["neighbors"] == []
        assert client.ask("selection", rows=hidden)["unlabelled"] == []
        with pytest.raises(RefusedError):
            client.ask("explain", row=hidden[0])


def test_a_grid_that_was_shown_earlier_changes_no_audit_row_and_no_label(tmp_path):
    path = write_fruit(tmp_path, n_labelled=6)
    with serving(path, id="id") as client:
        client.label({6: "fig"})
        client.ask("draw_audit", count=10)
        audited = rows_of(client.ask("next", tab="a", audit=True))
        client.label(dict.fromkeys(range(6, 120), "apple"), "grid")
        with pytest.raises(RefusedError, match="joined the audit"):
            client.label({audited[0]: "apple"}, "suggested")
        assert "Left out 11 rows" in client.ask("state")["notices"][0]
    labels = in_log(path)
    assert labels["f6"] == "fig"
    assert {row for row in range(120) if f"f{row}" not in labels} == set(audited)


def test_a_fit_that_the_disk_failed_is_tried_again(tmp_path, monkeypatch):
    faults, fit = [OSError("The disk is gone.")], graphssl.GraphClassifier.fit

    def failing(*given, **named):
        if faults:
            raise faults.pop()
        return fit(*given, **named)

    monkeypatch.setattr(graphssl.GraphClassifier, "fit", failing)
    with serving(write_fruit(tmp_path, n_labelled=6)) as client:
        assert client.modelled()["failure"] is None
    assert not faults


def test_an_export_marks_the_rows_that_the_page_said_go_through(tmp_path):
    path = write_fruit(tmp_path, n_rows=300, n_labelled=30)
    (tmp_path / "fruit-labelled.csv").write_text("mine")
    with serving(path, id="id") as client:
        client.ask("draw_audit", count=60)
        while rows := rows_of(client.ask("next", tab="a", audit=True)):
            client.label({row: KINDS[row % 3] for row in rows}, "audit")
        found = client.ask("accept", precision=0.9)
        assert found["accepted"] == dict(found["curve"])[0.9] > 100
        table, report, graph = (client.ask("export", kind=kind, precision=0.9) for kind in ("csv", "html", "graphml"))
        model = client.ask("export", kind="graphssl", precision=0.9)
        (tmp_path / "download").write_bytes(client.request("GET", "/" + model["address"]).content)
        assert client.request("GET", "/" + table["address"]).content == (tmp_path / "fruit-labelled-2.csv").read_bytes()
    assert (tmp_path / "fruit-labelled.csv").read_text() == "mine"
    assert pd.read_csv(table["path"])["accepted"].sum() == found["accepted"]
    assert len(nx.read_graphml(graph["path"])) == 300
    assert f"{found['accepted']}" in (tmp_path / "fruit-report.html").read_text()
    assert report["path"].endswith("fruit-report.html")
    assert "agrees with the full model" in model["note"]
    assert graphssl.load_model(tmp_path / "download").predict(pd.read_csv(path)[:3]).tolist() == list(KINDS)


def test_a_wide_table_is_listed_by_its_telling_and_its_searched_columns(tmp_path):
    table = pd.read_csv(path := write_fruit(tmp_path, n_labelled=30))
    noise = pd.DataFrame(np.random.default_rng(1).random((120, 9))).add_prefix("noise")
    noise.join(table).to_csv(path, index=False)
    with serving(path, builder=None) as client:
        client.modelled()
        assert {"a", "b", "c"} <= set(dict(client.ask("search")["cards"][0]["brief"]))
        assert client.ask("search", text="noise7>0")["cards"][0]["brief"][0][0] == "noise7"
        assert "Did you mean 'noise7'" in client.ask("search", text="nose7>0")["hint"]


def test_a_confirmed_suspect_is_not_listed_again(tmp_path):
    with serving(write_fruit(tmp_path, n_labelled=60)) as client:
        client.modelled(client.label({3: "plum"}))
        client.until(lambda state: state["has_map"])
        review = client.ask("review")
        assert [(each["card"]["row"], each["predicted"]) for each in review["suspects"]] == [(3, "apple")]
        client.modelled(client.label({3: "plum"}, "suspect"))
        assert client.ask("review")["suspects"] == []


def test_a_log_that_cannot_be_written_is_no_refusal_of_the_label(tmp_path):
    path = write_fruit(tmp_path)
    with serving(path, id="id") as client:
        (tmp_path / "fruit.labels.sqlite").mkdir()
        with pytest.raises(RefusedError, match=r"503 .*fruit\.labels\.sqlite"):
            client.label({0: "apple"}, key="one", edition="any", ids=["f0"])
        (tmp_path / "fruit.labels.sqlite").rmdir()
        client.label({0: "apple"}, key="one")
    assert in_log(path) == {"f0": "apple"}


def test_the_command_prints_its_address_keeps_labels_and_stops_at_ctrl_c(tmp_path):
    path, name = write_fruit(tmp_path), "reviewer" * 10
    with running(path, "--target", "kind", "--id", "id", "--by", name) as (process, address):
        assert address.startswith("http://127.0.0.1:")
        client = Client(address)
        client.label({0: "apple"}, by=client.until(bool)["by"])
        command = [sys.executable, "-m", "graphssl.cli", "serve", path, "--no-browser"]
        for options, cause in (["--port", str(client.port)], "is in use"), (["--port", "0", "--id", "no"], "'no'"):
            failed = subprocess.run([*command, "--target", "kind", *options], capture_output=True, text=True)
            assert failed.returncode == 1
            assert cause in failed.stderr
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0
    assert graphssl.Workbench(path, "kind", id="id").history()["by"].tolist() == [name]
