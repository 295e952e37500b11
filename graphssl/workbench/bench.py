"""A table, the log of its labels, and the model that follows them."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphssl._utils.parameters import check_choice, check_integer
from graphssl._utils.wording import listed
from graphssl.io.tables.table import TableError
from graphssl.io.targets.target import Target
from graphssl.review.stopping import SearchStatus
from graphssl.tasks.cells import COLLECTIONS
from graphssl.tasks.classes import NO_LABEL
from graphssl.workbench.earlier.audit_marks import AuditMarks
from graphssl.workbench.export import Export, Files
from graphssl.workbench.follower import Follower
from graphssl.workbench.ids import open_log
from graphssl.workbench.label_log import Action, LogState
from graphssl.workbench.labellers import DISAGREEMENT
from graphssl.workbench.learning_curve import LearningCurve, Point
from graphssl.workbench.merging import TASK_FACT, exported_state
from graphssl.workbench.options import CHOICES, DEFAULT_TARGET, ReviewOptions, TableOptions, read_options
from graphssl.workbench.row_keys import NOWHERE
from graphssl.workbench.rules import MOST_RULES, Rule, checked_query, keep_rule, read_rules, rule_name
from graphssl.workbench.snapshot import Snapshot

PathLike = str | os.PathLike[str]


class Workbench:
    """A table to label, with a log that keeps every label and a model that follows them.

    The labels go to a SQLite file beside the table: `tickets.labels.sqlite` for `tickets.csv`. The first label makes
    it. The table itself changes only if you export over it. Threads may share a workbench, and processes a log.

    Args:
        table: A table's file, a folder of pictures or texts, or a DataFrame. It may have no labels yet.
        target: The column of labels, or a list of columns that are one tag each. The table need not have it.
        log: Another file for the log. A DataFrame needs it, or its labels last only as long as the workbench.
        store: A graph database, to which each `export` also writes the rows, the graph and the labels.
        read_only: Whether to refuse new labels. That saves the time in which the rows are indexed.
        needs_labels: Whether to refuse at once a table that has too few labels for a model, and no log.
        **options: The options of `graphssl label` for the table and the model, with `_` for `-`: `id="ticket"`,
            `text_model=None`, `learn_from=["old.csv"]`, `builder="knn"`. For `--no-header`, pass `header_row=0`.
            Without `id`, the ids are a DataFrame's index, a column that looks like ids, or else the row numbers.

    Attributes:
        log: The log, whose `path` is its file.
        follower: What keeps the table and its snapshots up to date. It is for graphssl's own page, and may change.

    Example:
        >>> import pandas as pd
        >>> import graphssl
        >>> table = pd.DataFrame({"size": [1.0, 1.2, 1.1, 1.3, 7.9, 8.1, 8.2, 8.0]}, index=list("abcdefgh"))
        >>> work = graphssl.Workbench(table, target="kind", builder="knn")
        >>> work.label({"a": "small", "h": "large"})
        1
        >>> work.results().loc["f", "predicted"]
        'large'
    """

    def __init__(
        self,
        table: PathLike | pd.DataFrame,
        target: Any = None,
        *,
        log: PathLike | None = None,
        store: PathLike | None = None,
        read_only: bool = False,
        needs_labels: bool = False,
        **options: Any,
    ) -> None:
        if target is None and not needs_labels:
            target = DEFAULT_TARGET
        file = Path("the DataFrame" if isinstance(table, pd.DataFrame) else table)
        self._source, self._options = read_options(file, options | {"targets": target})
        if isinstance(table, pd.DataFrame):
            self._source = _with_frame(self._source, table)
        elif not file.exists():
            raise FileNotFoundError(f"There is no file or folder {file}.")
        self.log = open_log(self._source, log)
        self._store, self._read_only = None if store is None else Path(store), read_only
        self.follower = Follower(self._source, self._options, self.log, bool(store), read_only, needs_labels)
        self._curve = LearningCurve(self.log)
        if self._source.task and not self.follower.table.data.given.any():
            # The table has no label from which a later reader could tell it.
            self.log.keep_with_next(TASK_FACT, self._source.task.encode())

    def label(
        self,
        labels: Mapping[Any, Any] | pd.Series,
        *,
        by: str | None = None,
        why: str | None = None,
        key: str | None = None,
    ) -> int:
        """Give or correct labels. They are on disk when this returns, and the next reader updates the model.

        Args:
            labels: From each row's id to its class, its number, or its tags as a list or as "a;b". None removes one.
            by: Who gave them.
            why: Why the rows were shown. By default it is "audit", "suggested", "search", "suspect" or
                "disagreement" for a row that was listed as one, and else "chosen".
            key: A unique text that makes the call safe to repeat: the log keeps only the first call with it.

        Returns:
            The number of this `event` in the history.

        Raises:
            ValueError: If an id is unknown or a label does not suit the task. None of the labels is then kept.
            OSError: If the log cannot be written. It stays as it was.
        """
        self._require_writable()
        if not hasattr(labels, "items"):
            raise TypeError("label takes a mapping from each row's id to its label, such as {'t17': 'billing'}.")
        table, pairs = self.follower.table_to_label(), list(labels.items())
        rows = table.ids.positions(each for each, _ in pairs).tolist()
        try:
            values, table.known = _read_labels(table.known, [label for _, label in pairs], table.is_task_open)
        except TableError:
            # The class that this one seems to misspell may have been undone or renamed since.
            table.known = self.snapshot(fit=False).data.labels
            values, table.known = _read_labels(table.known, [label for _, label in pairs], table.is_task_open)
        keys = table.keys.keys_to_label(rows)
        reasons = {each: why or table.why_shown(row) for each, row in zip(keys, rows, strict=True)}
        in_table = dict(zip(keys, map(table.cell, rows), strict=True))
        event = self.log.label(dict(zip(keys, values, strict=True)), by=by, why=reasons, in_table=in_table, request=key)
        for row in rows:
            table.shown.pop(row, None)
        return event

    def set_task(self, task: str) -> None:
        """Say what kind of labels a table will get that has none yet. The log keeps it for every later reader.

        Args:
            task: "classes", "numbers" or "tags".
        """
        self._require_writable()
        check_choice("task", task, CHOICES["task"])
        data, is_open = self.snapshot(fit=False).data, self.follower.table.rows.is_task_open
        if task != data.task and (data.given.any() or data.votes or not is_open):
            raise ValueError(
                f"The task is {data.task}, and cannot change once it is named or the table has labels or rules."
            )
        if is_open and self.log.kept(TASK_FACT) != task.encode():
            self.log.keep(TASK_FACT, task.encode())
            self.snapshot(fit=False)

    def skip(self, ids: Iterable[Any], *, skipped: bool = True) -> None:
        """Keep some rows out of `suggest` from now on.

        Args:
            ids: The ids of the rows.
            skipped: False lets them be suggested again.
        """
        self._require_writable()
        table = self.follower.table_to_label()
        table.skip(self.log, table.ids.positions(ids).tolist(), skipped)

    def undo(self, *, by: str | None = None, event: int | None = None) -> bool:
        """Take back the last `label` or `rename` that is in force. The history keeps it.

        Args:
            by: Take back only what this person did.
            event: Take back the one with this number instead of the last.

        Returns:
            Whether there was anything to undo.
        """
        self._require_writable()
        earlier = self.follower.try_to_follow().data.earlier

        def check(action: Action, state: LogState) -> None:
            is_exported = action.number <= exported_state(state, earlier).version
            # The old name can be put back only if no other label has the new one: by a merge, or by a later action.
            if action.kind == "rename" and is_exported and not (action.is_reversible and action is state.in_force[-1]):
                raise ValueError(
                    f"{self._source.file} was exported after {action.old!r} became {action.new!r}, so it no longer has "
                    "the old name. Use rename or label to change it back."
                )

        return self.log.undo(by, check, event) is not None

    def rename(self, old: Any, new: Any, *, by: str | None = None) -> int:
        """Rename a class or a tag in every label so far, the table's own included.

        Args:
            old: Its present name.
            new: Its new name. If that exists already, the two are merged.
            by: Who did it.

        Returns:
            The number of this `event` in the history.
        """
        self._require_writable()
        labels = self.snapshot(fit=False).data.labels
        old, new = labels.renaming(old, new)
        event = self.log.rename(old, new, by=by, is_reversible=new not in map(str, labels.index))
        # New labels are spelt by the classes of the last snapshot.
        self.snapshot(fit=False)
        return event

    def labels(self) -> pd.Series:
        """Return the present labels, from the table and from the log. Rows without one are left out."""
        return self.snapshot(fit=False).labels()

    def history(self) -> pd.DataFrame:
        """List all that the log holds, in order.

        Returns:
            A row for each `action`, which is "label", "rename" or "undo". A label has the row's `id`, which is missing
                if the row has gone, and `label`, `by`, `time` and `why`. Those of one call share their `event`. A
                rename has `old` and `label`, an undo names the event that it `undoes`, and that one is `undone`.
        """
        events, table = self.log.history(), self.follower.table
        is_label, rows = (events["action"] == "label").to_numpy(), np.full(len(events), NOWHERE)
        if is_label.any():
            rows[is_label] = table.keys.positions(events["key"][is_label])
        ids = np.where(rows == NOWHERE, np.array(None), table.ids.index.to_numpy(object)[rows])
        events.insert(2, "id", pd.Series(ids, dtype=object))
        typed = {str(name): name for name in table.known.index}
        for name in ("label", "old"):
            events[name] = pd.Series([typed.get(label, label) for label in events[name]], dtype=object)
        return events.drop(columns="key")

    def suggest(self, n: int = 10, *, find: Any = None) -> list[Any]:
        """Return the ids of the unlabelled rows most worth labelling next, the best first. This needs no labels.

        Args:
            n: The number of rows.
            find: A class or tag to search for. The rows are then those most likely to have it. One labelled row is
                enough to start from, and for text so is the class's name, or its description in `classes`.
        """
        snapshot = self.snapshot(fit=find is None)
        rows = snapshot.suggested_rows(n, self.follower.skipped(), find=find)[0]
        self.follower.table.shown.update(dict.fromkeys(rows.tolist(), "suggested" if find is None else "search"))
        return snapshot.ids.index[rows].tolist()

    def search_status(self, find: Any, recall: float = 0.95, *, level: float = 0.9) -> SearchStatus:
        """Say whether a search has labelled enough of the rows of a class or tag, or else what to check next.

        Args:
            find: The class or tag.
            recall: The share of its rows that must be found. The evidence is the rows of `draw_audit`.
            level: The confidence level, which covers any number of rounds and calls.
        """
        return self.snapshot(fit=False).search_status(find, recall, level)

    def suspects(self) -> pd.DataFrame:
        """List by id the labels that look wrong, the most doubtful first: `given`, `predicted` and `score`."""
        snapshot = self.snapshot()
        self.follower.table.shown.update(dict.fromkeys(snapshot.suspected()[0].tolist(), "suspect"))
        return snapshot.suspects()

    def sources(self) -> pd.DataFrame:
        """Describe the columns in `weak` and the rules, as a classifier's `sources` does."""
        return self.snapshot().sources()

    def add_rule(self, query: str, label: Any, *, by: str | None = None) -> str:
        """Make a search a source of weak labels, which the log keeps. Return its name among the `sources`.

        Args:
            query: The search, as in `search`.
            label: The class or the tags that it votes for in the rows that it finds.
            by: Who wrote it.
        """
        self._require_writable()
        table = self.follower.table_to_label()
        table.known.refuse({"weak": True})
        rule = Rule(checked_query(query), _read_labels(table.known, [label], False)[0][0], by)
        if not rule.label:
            raise ValueError("A rule needs a class or a tag to vote for.")
        if len(self.rules()) >= MOST_RULES:
            raise ValueError(f"There may be {MOST_RULES} rules. Remove one, or put further votes in a column.")
        # A search that is refused must not reach the log, where it would stop every later reader.
        table.rows.matching(rule.query)
        table.settle_task(self.log)
        keep_rule(self.log, rule)
        return rule_name(rule)

    def remove_rule(self, name: str) -> None:
        """Stop using a rule.

        Args:
            name: Its name, as `add_rule` and `rules` give it.
        """
        self._require_writable()
        if name not in (rules := read_rules(self.log, self.log.state())):
            raise ValueError(f"There is no rule {name!r}. The rules are: {listed(list(rules)) or 'none'}.")
        keep_rule(self.log, rules[name], is_removed=True)

    def rules(self) -> pd.DataFrame:
        """List by name each rule's `query`, its `label`, and who it is `by`."""
        rules = read_rules(self.log, self.log.state())
        return pd.DataFrame(rules.values(), pd.Index(rules, object, name="rule"), Rule._fields, dtype=object)

    def labellers(self) -> pd.DataFrame:
        """Estimate how reliable each person in the log is, from the other people's labels and from the model.

        Returns:
            By name, each one's number of `labels`, those in rows `shared` with someone else, those `disputed` by
                someone else, and the `accuracy`, with `accuracy_low` and `accuracy_high` as its 90% interval. Numbers
                have no accuracy.
        """
        return self.snapshot().people.table()

    def disagreements(self) -> pd.DataFrame:
        """List by id the rows that people labelled differently, the most doubtful first.

        Labelling a row settles it if this workbench has listed it, or with `why="disagreement"`.

        Returns:
            `given` is the last label, which counts, and `score` the probability that it is wrong. `labels` leads from
                each person to their label, and `likeliest` is the most probable of those.
        """
        snapshot = self.snapshot()
        found = snapshot.people.disagreements()
        self.follower.table.shown.update(dict.fromkeys(found.index.tolist(), DISAGREEMENT))
        return found.set_axis(snapshot.ids.index[found.index])

    def explain(self, ids: Any, n: int | None = None) -> pd.DataFrame:
        """List the labels that most decide some rows, as an estimator's `explain` does, with `id` and `labeled_id`.

        Args:
            ids: One row's id, or a list of ids.
            n: The most labels to list for a row.
        """
        return self.snapshot().explain(ids, n)

    def contradictions(self) -> pd.DataFrame:
        """List pairs of close rows with different labels, the closest first: `id`, `other_id` and `distance`."""
        snapshot = self.snapshot(fit=False)
        ids, pairs = snapshot.ids.index, snapshot.rows.likeness.contradictions(snapshot.data)
        return pd.DataFrame([(ids[a], ids[b], apart) for a, b, apart in pairs], columns=["id", "other_id", "distance"])

    def search(self, query: str) -> list[Any]:
        """Return the ids of the rows that match every term of a query, in any letter case.

        Args:
            query: Terms such as `card`, `"top up"`, `city=Paris` and `price>=100`. The labels are not searched.
        """
        rows = self.snapshot(fit=False).rows
        return rows.ids.index[rows.cells.matching(query)].tolist()

    def neighbors(self, id: Any) -> list[Any]:
        """Return the ids of the rows that your network or the default graph joins to one, the closest first.

        Args:
            id: The row's id.
        """
        rows = self.snapshot(fit=False).rows
        return rows.ids.index[rows.likeness.neighbors(rows.ids.positions([id])[0])].tolist()

    def layout(self) -> pd.DataFrame:
        """Return by id each row's `x` and `y` on a map of that graph, from 0 to 1."""
        rows = self.snapshot(fit=False).rows
        return pd.DataFrame(rows.likeness.places, rows.ids.index, ["x", "y"], copy=True)

    def learning_curve(self) -> pd.DataFrame:
        """Return the `error`, `low` and `high` that were estimated at several numbers of `labels`.

        This call and the page add a point whenever the labels have grown by 15%, and the log keeps it. `changed` is the
        share of the predictions that have changed since the point before, if that is known.
        """
        snapshot = self.snapshot()
        if snapshot.can_predict and not self._read_only:
            self._curve.follow(snapshot)
        return pd.DataFrame(self._curve.points(snapshot), columns=Point._fields)

    def draw_audit(self, n: int = 200) -> list[Any]:
        """Draw random rows whose labels will test the model and never train it, and return their ids.

        The log keeps the audit. The rows' predictions stay hidden until you have labelled them.

        Args:
            n: The number of rows. If there is an audit already, they are a further round.
        """
        self._require_writable()
        check_integer("n", n)
        with self.follower.lock:
            # An updated model differs a little from a new fit. The audit tests the one that a restart gives.
            self.follower.forget_model()
            before = self.snapshot()
            audit = before.with_audit(n).data.audit
            self.follower.keep_audit(audit, before.version)
        return before.ids.index[audit.is_marked & ~before.data.audit.is_marked].tolist()

    def end_audit(self) -> None:
        """End the audit, so that the model learns from its labels too."""
        self._require_writable()
        self.follower.keep_audit(AuditMarks.none(len(self.follower.table.data.table)), self.log.version())

    def accept(self, precision: float = 0.95, tolerance: float | None = None) -> Any:
        """Find the most rows of which the audit shows that they can go through unchecked.

        Args:
            precision: The share of the accepted rows that must be right.
            tolerance: For numbers, how far off a prediction may be and still count as right.

        Returns:
            An `Acceptance`. Print it for the verdict. `results(accept=precision)` has the rows by id.
        """
        return self.snapshot().accept(precision, tolerance)

    def summary(self) -> str:
        """Return what the command prints: what was read, and how good the model is."""
        return self.snapshot().summary()

    def results(self, **columns: Any) -> pd.DataFrame:
        """Return by id the columns that `graphssl label` adds, for the present labels.

        Until there are enough labels for a model, `predicted` holds only the given ones.

        Args:
            **columns: Further columns, as on the command line: `suggest=10`, `suspects=True`, `accept=0.95`,
                `tolerance=5`, `find="fraud"` and `probabilities=True`.
        """
        return self.snapshot().results(**columns)

    def export(
        self, path: PathLike | None, *, graphml: PathLike | None = None, report: PathLike | None = None, **columns: Any
    ) -> None:
        """Write the table with the present labels in its target column, and with the results.

        Args:
            path: A .csv, .tsv, .parquet, .xlsx, .jsonl or .json file, which may be the table's own, or None to write
                only the others. A .json file holds tasks and predictions for Label Studio.
            graphml: A file for the graph.
            report: A file for the web page on how good the labels are.
            **columns: Further columns, as in `results`.
        """
        export = self.prepare_export(path, graphml, report, ReviewOptions.from_keywords(columns))
        export.refuse_to_lose_labels()
        if graphml or report:
            _ = export.snapshot.model  # Refuse before anything is written.
        export.write_table()
        export.write_graphml()
        export.write_report()
        export.write_store()

    def save_model(self, path: PathLike) -> str:
        """Save a model of the present labels for `graphssl.load_model` and `graphssl predict`.

        Args:
            path: The file to write, such as `tickets.graphssl`.

        Returns:
            A sentence on how well the saved model agrees with the full one.
        """
        from graphssl.workbench.saving import save_snapshot

        Files(store=self._store, model=Path(path)).check(self._source, self._options, self.log.path)
        return save_snapshot(self.snapshot(), Path(path))

    def prepare_export(
        self, path: PathLike | None, graphml: PathLike | None, report: PathLike | None, review: ReviewOptions
    ) -> Export:
        """Check an export and return it unwritten, for a program that tells its user about each step.

        Args:
            path: The file for the table.
            graphml: The file for the graph.
            report: The file for the web page.
            review: The further columns.
        """
        files = Files(*(None if each is None else Path(each) for each in (path, graphml, report, self._store)))
        files.check(self._source, self._options, self.log.path)
        return Export(self.snapshot(fit=False), files, review, self.follower)

    def snapshot(self, *, wait: bool = True, fit: bool = True) -> Snapshot:
        """Return the immutable result for the present labels. It follows other processes' labels, and the table's file.

        Args:
            wait: If False, return the last finished snapshot at once, and compute the next in a thread.
            fit: If False, the snapshot fits its model only when it first needs one.
        """
        finished = None if wait else self.follower.last_finished()
        return finished or self.follower.snapshot(fit=fit)

    def _require_writable(self) -> None:
        if self._read_only:
            raise ValueError("This workbench is read-only.")


def _with_frame(source: TableOptions, frame: pd.DataFrame) -> TableOptions:
    """An index that has a name or holds text is a column of ids. Any other may be renumbered, so the log ignores it."""
    index = frame.index
    if index.nlevels == 1 and (index.name is not None or not pd.api.types.is_numeric_dtype(index)):
        name = "index" if index.name is None else str(index.name)
        if name not in frame.columns and source.id in (None, name):
            frame = frame.rename_axis(name).reset_index()
            source = replace(source, id=name)
    return replace(source, frame=frame)


def _read_labels(known: Target, labels: list[Any], is_task_open: bool) -> tuple[list[Any], Target]:
    """The labels as the log keeps them, and the classes that are then known."""
    # While the task is open, a float may be an amount and a list may be tags, so neither is read as a class.
    is_kept = [is_task_open and isinstance(label, (float, np.floating, *COLLECTIONS)) for label in labels]
    values, more = known.read_all(None if keep else label for label, keep in zip(labels, is_kept, strict=True))
    if marks := [name for name in (*NO_LABEL, "nan") if name in values and name not in known.index]:
        raise TableError(f"In a table, {marks[0]!r} means that a row has no label. To remove one, give None.")
    logged = list(map(more.logged, values))
    for at in np.flatnonzero(is_kept):
        logged[at] = frozenset(map(str, labels[at])) if isinstance(labels[at], COLLECTIONS) else labels[at]
    return logged, more
