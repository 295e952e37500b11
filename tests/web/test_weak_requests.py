"""The page's requests on rules, votes and labellers, checked against the table and the log."""

import pandas as pd
import pytest
from served_page import KINDS, RefusedError, serving, write_fruit

import graphssl

VOTES = [KINDS[row % 3] if row % 2 else "" for row in range(120)]


def rules_in_log(path):
    return graphssl.Workbench(path, "kind", id="id").rules().to_numpy().tolist()


def rows_of(answer):
    return [card["row"] for card in answer["cards"]]


def test_a_rule_is_previewed_kept_once_and_followed_by_the_model_and_the_suggestions(tmp_path):
    path = write_fruit(tmp_path, n_labelled=12)
    found = pd.read_csv(path).query("b > 0.5")
    counts = found["kind"].value_counts()
    with serving(path, id="id") as client:
        before = client.until(lambda state: state["has_model"] and state["revisions"]["suggestions"])
        preview = client.ask("rule_preview", query="b>0.5")
        assert (preview["name"], preview["rows"], preview["is_rule"]) == ("pear", len(found), False)
        assert (preview["tested"], preview["right"], dict(preview["labels"])) == (counts.sum(), 4, counts.to_dict())
        for _ in range(2):
            client.decide("rule", query=" b>0.5 ", label="pear", is_kept=True, by="second")
        assert rules_in_log(path) == [["b>0.5", "pear", "second"]]
        assert client.ask("rule_preview", query="b>0.5", name="pear")["is_rule"]
        after = client.until(lambda state: all(state["revisions"][k] != old for k, old in before["revisions"].items()))
        assert after["version"] == before["version"]
        [source] = client.ask("sources")["sources"]
        assert (source["rows"], source["figures"]["tested"], source["figures"]["right"]) == (
            len(found),
            counts.sum(),
            4,
        )

        client.ask("rename", old="pear", new="quince")
        for _ in range(2):
            client.decide("rule", query="b>0.5", label="quince", is_kept=False)
        assert client.ask("sources")["sources"] == rules_in_log(path) == []


def test_a_rule_for_a_tag_agrees_with_every_label_that_has_it(tmp_path):
    path = write_fruit(tmp_path, kind=["red;sweet", "green", "red"] * 2 + ["sweet"] + [""] * 113)
    with serving(path, id="id", task="tags") as client:
        preview = client.ask("rule_preview", query="a>5", name="red")
        assert (preview["right"], preview["tested"], dict(preview["labels"])) == (2, 3, {"sweet": 3, "red": 2})
        client.decide("rule", query="a>5", label="red", is_kept=True)
        assert client.ask("row", row=9)["card"]["votes"] == [{"label": ["red"], "sources": ["a>5 -> red"]}]
        client.decide("rule", **client.ask("sources")["sources"][0]["rule"], is_kept=False)
    assert rules_in_log(path) == []


def test_numbers_take_no_rule_and_a_table_with_a_rule_cannot_turn_to_numbers(tmp_path):
    path = write_fruit(tmp_path)
    with serving(path, id="id") as client:
        client.ask("task", task="numbers")
        with pytest.raises(RefusedError, match="numbers"):
            client.ask("rule_preview", query="a>5", name="1")
        with pytest.raises(RefusedError, match="numbers"):
            client.decide("rule", query="a>5", label="1", is_kept=True)
        client.ask("task", task="classes")
        client.decide("rule", query="a>5", label="apple", is_kept=True)
        with pytest.raises(RefusedError, match="or rules"):
            client.ask("task", task="numbers")


def test_a_search_that_is_too_much_work_or_no_text_is_refused_and_never_reaches_the_log(tmp_path):
    path, many = write_fruit(tmp_path, n_labelled=6), " ".join(map(str, range(21)))
    with serving(path, id="id") as client:
        for text, cause in (many, "20 terms"), ("x" * 900_000, "characters"), ("\ud800", "surrogates"):
            with pytest.raises(RefusedError, match=f"400 .*{cause}"):
                client.ask("search", text=text)
            with pytest.raises(RefusedError, match=f"400 .*{cause}"):
                client.decide("rule", query=text, label="apple", is_kept=True)
        with pytest.raises(RefusedError, match="count"):
            client.ask("search", count=-1)
        assert client.ask("search", text="id=f7 " * 100)["count"] == 1
    assert list(tmp_path.iterdir()) == [path]


def test_no_vote_and_no_match_of_a_row_that_waits_for_its_audit_is_shown(tmp_path):
    with serving(write_fruit(tmp_path, n_labelled=12, old=VOTES), id="id", weak=["old"]) as client:
        client.ask("draw_audit", count=20)
        hidden = [card["row"] for card in client.ask("search", count=200)["cards"] if card["is_audited"]]
        assert any(VOTES[row] for row in hidden)
        shown = [client.ask("next", tab="a", audit=True), *(client.ask("row", row=row) for row in hidden)]
        assert not any(kind in str(shown) for kind in KINDS)
        voted = [row for row in range(120) if VOTES[row] and row not in hidden]
        assert rows_of(client.ask("search", source="old", count=200)) == voted
        assert client.ask("row", row=voted[0])["card"]["votes"] == [{"label": VOTES[voted[0]], "sources": ["old"]}]
        assert not set(rows_of(client.ask("search", text="f", count=200))) & set(hidden)

        client.decide("rule", query=f"id=f{hidden[0]}", label="pear", is_kept=True)
        client.modelled(client.label({row: KINDS[row % 3] for row in hidden[1:]}, "audit"))
        assert [each["figures"] is None for each in client.ask("sources")["sources"]] == [False, True]
        assert client.ask("rule_preview", query="f")["tested"] == 12


def test_disagreements_are_listed_once_until_they_are_settled(tmp_path):
    with serving(write_fruit(tmp_path, n_labelled=30), id="id") as client:
        client.ask("draw_audit", count=5)
        audited = rows_of(client.ask("next", tab="a", audit=True))[0]
        client.label({audited: "apple"}, "audit")
        client.label({0: "apple", 1: "pear"})
        assert client.ask("people")["labellers"] == []
        client.label({audited: "pear"}, "audit", by="second")
        client.modelled(client.label({0: "plum", 1: "pear"}, by="second"))
        people = client.ask("people")
        counts = [[each[key] for key in ("by", "labels", "disputed")] for each in people["labellers"]]
        assert counts == [["second", 3, 2], ["tester", 3, 2]]
        sides = {each["card"]["row"]: [tuple(s.values()) for s in each["sides"]] for each in people["disagreements"]}
        assert sides == {
            0: [("apple", ["tester"], True), ("plum", ["second"], False)],
            audited: [("apple", ["tester"], False), ("pear", ["second"], False)],
        }
        assert client.ask("review")["suspects"] == []
        event = client.label({0: "apple", audited: "pear"}, "disagreement", by="third")
        assert client.ask("people")["count"] == 0
        assert client.ask("last_decision", by="third")["event"] == event != client.ask("last_decision")["event"]
        client.ask("undo", event=event)
        history = [(each["by"], each["label"], each["undone"]) for each in client.ask("row", row=0)["history"]]
        assert history == [("third", "apple", True), ("second", "plum", False), ("tester", "apple", False)]
        for name in " ", "x" * 61, 7:
            with pytest.raises(RefusedError, match="name must have"):
                client.label({2: "plum"}, by=name)
