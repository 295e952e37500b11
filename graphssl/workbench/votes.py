"""A table's weak labels: the columns that are sources, and the rules in its log."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from graphssl._utils.notes import Option
from graphssl._utils.wording import listed
from graphssl.estimators.weak_labels import check_votes
from graphssl.io.tables.result_columns import RECORD, is_result_name
from graphssl.io.tables.table import Table, TableError, fold
from graphssl.io.targets.columns import distinct_cells, label_columns
from graphssl.io.targets.target import Target
from graphssl.tasks import TASKS, TaskName
from graphssl.tasks.signs import read_signs
from graphssl.tasks.spelling import class_name, counts_as_text
from graphssl.weak.ballots import Ballots
from graphssl.workbench.dataset import Dataset
from graphssl.workbench.label_log import LogState
from graphssl.workbench.options import TableOptions


def source_titles(tables: Sequence[Table], values: Sequence[str], options: TableOptions, target: str) -> list[str]:
    """The columns that `weak` names. A pattern passes over those that cannot be sources."""
    reasons = {fold(name): "holds the labels" for name in (target, *options.targets)}
    reasons |= {fold(name): "holds the ids" for name in filter(None, [options.id])}
    reasons |= {fold(name): "is named as a feature" for name in (*options.text, *options.images)}
    for table in (table for table in tables if table.matches(RECORD)):
        # They repeat the labels, and so would pass every test on them.
        reasons |= {fold(name): "holds an earlier run's results" for name in table.names if is_result_name(name)}
    titles = {fold(name): table.title(at) for table in tables for at, name in enumerate(table.names)}
    found: list[str] = []
    for value in values:
        for name in [value] if fold(value) in titles | reasons else filter(None, value.split(",")):
            if fold(name) in reasons:
                raise TableError(f"The column {name!r} {reasons[fold(name)]}, so it cannot be in {Option('weak')}.")
            matches = [key for key in titles if key not in reasons and fnmatchcase(key, fold(name))]
            if not (matches := [fold(name)] if fold(name) in titles else matches):
                others = listed([repr(title) for key, title in titles.items() if key not in reasons])
                raise TableError(f"{Option('weak', name)} matches no column of {tables[0].path}. It has {others}.")
            found += map(titles.__getitem__, matches)
    return list(dict.fromkeys(found))


def read_columns(tables: Sequence[Table], titles: Sequence[str], unlabeled: Collection[str]) -> Ballots:
    """The sources' cells in all files' rows, as texts or as tuples of tags."""
    blanks, columns = {"", *map(class_name, unlabeled)}, {}
    for title in titles:
        parts = []
        for cells, codes in map(distinct_cells, label_columns(tables, title)[2]):
            plain = (tuple(cell) if isinstance(cell, list) else class_name(cell) for cell in cells)
            parts.append(np.fromiter((None if cell in blanks else cell for cell in plain), object)[codes])
        columns[title] = pd.Series(np.concatenate(parts), dtype=object)
    return Ballots.of(pd.DataFrame(columns))


def task_of(ballots: Ballots) -> TaskName:
    """The task of a table that has votes, but no labels."""
    cells = [ballots.cells[at] for at in ballots.cast]
    if any(isinstance(cell, tuple) for cell in cells):
        return "tags"
    return "tags" if read_signs(counts_as_text(Counter(2 * cells))) == "tags" else "classes"


def with_votes(data: Dataset, rules: Mapping[str, tuple[Any, np.ndarray]], state: LogState) -> Dataset:
    """The dataset with its sources' votes and those of the rules, under the present names of the classes or tags.

    Args:
        rules: From each rule's name to its label and to whether each of the table's rows matches it.
    """
    labels, n_rows = replace(data.labels, case=data.labels.case or "merge"), len(data.labels.labels)
    ballots = data.vote_columns or Ballots([], [], np.empty((n_rows, 0), np.int32))
    # An audit's label must not turn a word that abstains into a vote.
    seen = {*labels.labels[data.shown.places][pd.notna(data.y_to_learn)], *labels.named.values()}
    real = [*labels.names_in(seen), *(label for label, _ in rules.values())]
    cells, cast = list(ballots.cells), replace(ballots, real=real).cast
    try:
        votes = [state.renamed(label) for label in _in_form_of(labels, [cells[at] for at in cast])]
        votes, labels = labels.read_all([*votes, *(label for label, _ in rules.values())])
    except ValueError as error:
        raise TableError(f"A vote in {listed([*ballots.sources, *rules], 3)} is unusable. {error}") from None
    # A name that is text turns classes that were whole numbers into text, also in the labels and the earlier votes.
    labels = replace(labels.with_labels([], []), case=data.labels.case)
    votes = labels.for_estimator(np.array(replace(labels, case="merge").read_all(votes)[0], dtype=object)).tolist()
    for at, vote in zip(cast, votes, strict=False):
        cells[at] = "" if vote is None else vote
    matches = [np.pad(is_match, (0, n_rows - len(is_match))) for _, is_match in rules.values()]
    by_rules = [np.where(is_match, len(cells) + at, -1) for at, is_match in enumerate(matches)]
    positions = np.column_stack([ballots.positions, *by_rules])[data.shown.places].astype(np.int32)
    joined = Ballots([*ballots.sources, *rules], cells + votes[len(cast) :], positions, votes)
    return replace(data, labels=labels, votes=joined)


def check_vote_columns(data: Dataset) -> None:
    """Judge the columns' votes by the files' own labels, so that no label in the log turns them into an error."""
    if data.votes is None or data.vote_columns is None:
        return
    n_columns, labels = len(data.vote_columns.sources), data.labels
    own = replace(data.votes, sources=data.votes.sources[:n_columns], positions=data.votes.positions[:, :n_columns])
    is_logged = data.for_estimator(np.isin(np.arange(len(data.table)), data.changed))
    cells, task = TASKS[data.task].of(np.where(is_logged, np.array(None), data.y_to_learn), None)
    known = labels.names_in({*labels.labels, *labels.named.values()} - {None})
    given = task.read(cells)
    check_votes(own.read(given.task), given, known)


def each_vote(data: Dataset) -> tuple[list[Any], tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The distinct labels, and for each vote in the table the positions of its source, its row and its label."""
    assert data.votes
    positions, cast = data.votes.positions[: len(data.rows)], data.votes.cast
    rows, sources = np.nonzero(data.votes.is_vote[positions])
    labels = [data.labels.read(data.votes.cells[at]) for at in cast]
    return labels, (sources, data.rows[rows], np.searchsorted(cast, positions[rows, sources]))


def _in_form_of(labels: Target, cells: Sequence[Any]) -> list[Any]:
    """Cells as the log would have them. A source may write its tags otherwise than the target does."""
    if labels.kind.has_one_name:
        if several := [cell for cell in cells if isinstance(cell, tuple) and len(cell) > 1]:
            raise ValueError(f"A row has one class, so a source cannot vote for {list(several[0])!r}.")
        return [str(next(iter(cell), "")) if isinstance(cell, tuple) else cell for cell in cells]
    found = labels.kind.split([[list(cell) if isinstance(cell, tuple) else cell for cell in cells]], [""], [])[0]
    return [None if tags is None else frozenset(tags) for tags in found]
