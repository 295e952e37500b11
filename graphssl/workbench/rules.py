"""Rules, each of which votes for a label in the rows that a search finds. The log keeps them."""

import json
from typing import Any, NamedTuple

from graphssl.workbench.label_log import Label, LabelLog, LogState

RULE_FACT = "rule"
# A query's time is linear in the table for each term, so these bound the work that rules add to opening a table.
LONGEST_QUERY, MOST_RULES = 200, 500


class Rule(NamedTuple):
    query: str
    label: Any
    by: str | None


def read_rules(log: LabelLog, state: LogState) -> dict[str, Rule]:
    """The rules in force, by name. Their labels follow later renames."""
    rules: dict[str, Rule] = {}
    for fact in map(json.loads, log.facts(RULE_FACT)):
        label = frozenset(fact["label"]) if isinstance(fact["label"], list) else fact["label"]
        rule = Rule(fact["query"], state.renamed(label, fact["version"]), fact["by"])
        if fact["is_removed"]:
            rules.pop(rule_name(rule), None)
        else:
            rules[rule_name(rule)] = rule
    return rules


def keep_rule(log: LabelLog, rule: Rule, *, is_removed: bool = False) -> None:
    label = sorted(rule.label) if isinstance(rule.label, frozenset) else rule.label
    fact = rule._asdict() | {"label": label, "version": log.version(), "is_removed": is_removed}
    log.keep(RULE_FACT, json.dumps(fact).encode())


def rule_name(rule: Rule) -> str:
    return f"{rule.query} -> {_as_text(rule.label)}"


def checked_query(query: str) -> str:
    if not isinstance(query, str) or not query.replace('"', "").strip():
        raise ValueError('A rule needs a search, such as card, "top up" or price>=100.')
    if len(query := query.strip()) > LONGEST_QUERY:
        raise ValueError(f"A rule's search may have {LONGEST_QUERY} characters, and this has {len(query):,}.")
    return query


def _as_text(label: Label) -> str:
    return ";".join(sorted(map(str, label))) if isinstance(label, frozenset) else str(label)
