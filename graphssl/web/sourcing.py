"""The requests on the sources of weak labels: the table's columns of votes, and the rules."""

from collections import Counter
from typing import Any

from graphssl.web.group import Requests
from graphssl.web.view import plain
from graphssl.workbench.rules import read_rules

_ESTIMATES = ("accuracy", "accuracy_low", "accuracy_high", "tested", "right", "confused")


class Sourcing(Requests):
    def sources(self) -> Any:
        """What each source covers now, and the latest model's `figures` for it if that model has met it."""
        view = self._desk.view()
        data, rules, lines = view.data, read_rules(self._work.log, view.snapshot.state), []
        facts = view.guesses.snapshot.model._results.source_facts() if view.guesses else []
        figures = {each["name"]: _figures(each) for each in facts}
        columns = data.vote_columns.sources if data.vote_columns else []
        # The log may have gained or lost a rule since the snapshot.
        for name in (name for name in view.snapshot.source_names if name in rules or name in columns):
            is_voted, rule = view.voted_by(name), rules.get(name)
            n_rows = int(is_voted.sum())
            # Such a source's accuracy would be the model's opinion of those rows.
            is_blind = bool(2 * data.is_hidden[is_voted].sum() > n_rows)
            line = {"name": name, "rows": n_rows, "rule": rule and rule._asdict() | {"label": plain(rule.label)}}
            lines.append(line | {"is_blind": is_blind, "figures": None if is_blind else figures.get(name)})
        return {"sources": lines}

    def rule_preview(self, query: str, name: str = "") -> Any:
        """What a rule for a class or a tag would do. Without a `name`, it is for the commonest among its rows."""
        view = self._desk.view()
        data, counts = view.data, Counter[str]()
        data.target.refuse({"weak": True})
        for label, count in view.snapshot.rule_preview(query, None)["labels"].items():
            counts.update(dict.fromkeys(map(str, data.labels.names_in([label])), count))
        name = name.strip() or max(counts, key=counts.__getitem__, default="")
        is_rule = bool(name) and view.rule_name(query, name) in self._work.rules().index
        found = view.snapshot.rule_preview(query, name or None)
        return found | {"name": name, "labels": counts.most_common(), "is_rule": is_rule}


def _figures(line: dict[str, Any]) -> dict[str, Any]:
    names = {key: None if line[key] is None else str(line[key]) for key in ("says", "instead_of")}
    return {key: line[key] for key in _ESTIMATES} | names
