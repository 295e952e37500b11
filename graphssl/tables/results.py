"""What becomes of the columns that `graphssl label` added when its output is labelled again."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from graphssl._utils.wording import counted, listed
from graphssl.encoding.cells import Cells, as_text, distinct_texts, plain_numbers
from graphssl.io.numbers import read_numbers
from graphssl.io.result_columns import ACCEPTED, AUDIT, PROBABILITY, RESULTS, RESULTS_OF, SUGGEST_RANK, EarlierResults
from graphssl.io.table import CONFIDENCE, PREDICTED, Table, TableError, fold
from graphssl.tables.audit_marks import holds_marks, holds_record
from graphssl.tables.confidence import changed_classes, check_digits, could_be_checks, match_their_classes
from graphssl.tables.earlier_intervals import Intervals
from graphssl.tables.tag_target import loose_tags
from graphssl.tables.target import Target
from graphssl.tasks import TaskName
from graphssl.tasks.spelling import class_name

_RESULT_NAME = re.compile(rf"({'|'.join(RESULTS)})(_input)*")
# Spreadsheets save these values in the user's language.
_TRUE = {"true", "1", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"}
_FALSE = {"false", "0", "falsch", "faux", "falso", "onwaar"}
# A spreadsheet may have saved probabilities with as few as two decimals.
_ROUNDING = 0.011
# It gives a row's tags other check digits than a class of the same text, so that a later run can tell the task.
_TAGS = "tags;"


def checked_names(column: Cells, task: TaskName) -> np.ndarray:
    """Each row's class or tags, as the text from which its check digits are made. A blank stays empty."""
    typed, codes = distinct_texts(column)
    names = list(map(class_name, typed))
    if task == "tags":
        names = [name and _TAGS + ";".join(sorted(loose_tags(name))) for name in names]
    return np.array(names, dtype=object)[codes]


def earlier_task(table: Table, position: int | None) -> TaskName | None:
    """The task of the run that wrote this table, if it predicted rows from the labels at this position."""
    if intervals := Intervals.read(table):
        return "numbers" if intervals.belong_to(position) else None
    earlier = _read_predictions(table, position)
    if earlier is None or earlier.are_blank() or not earlier.are_ours():
        return None
    were_given = earlier.confidence == 1
    return earlier.task if 2 * earlier.agree()[were_given].sum() >= were_given.sum() else None


def earlier_results(table: Table, target: Target, in_use: Collection[int]) -> EarlierResults:
    """Decide whether to replace or to rename each column that has the name of one of our result columns.

    The columns in `in_use`, such as the labels and the ids, are never replaced.

    Raises:
        TableError: If replacing the columns would lose a correction that a reviewer made in `predicted`.
    """
    names = [fold(name) for name in table.names]
    intervals = Intervals.read(table)
    earlier = None if intervals else _read_predictions(table, target.position, target.task)
    if earlier and not (earlier.are_ours() or (earlier.are_blank() and SUGGEST_RANK in table.names)):
        earlier = None
    ours = RESULTS_OF["numbers"] if intervals else RESULTS_OF[earlier.task] if earlier else ()
    if ours and table.names.index(PREDICTED) not in in_use:
        if intervals:
            intervals.notice_corrections(target)
        elif earlier:
            _notice_corrections(table, target, earlier)
    found = EarlierResults()
    for position, name in enumerate(names):
        if not _RESULT_NAME.fullmatch(name):
            continue
        is_first = position == table.names.index(table.names[position])
        if table.names[position] in ours and position not in in_use and is_first:
            found.replaced.append(position)
            continue
        if not name.startswith(CONFIDENCE) or _probabilities(table, position) is not None:
            found.no_features.append(position)
    free = [position for position in range(len(names)) if position not in in_use]
    found.audit = next((position for position in free if holds_marks(table, position)), None)
    found.record = next((position for position in free if holds_record(table, position)), None)
    found.replaced += [position for position in (found.audit, found.record) if position is not None]
    if found.record is not None:
        # An audit whose rows were all deleted leaves its column empty.
        found.replaced += [at for at in free if names[at] == AUDIT and not any(distinct_texts(table.column(at))[0])]
    _find_accepted(table, target, earlier, [at for at in free if names[at] == ACCEPTED], found)
    named = [at for at in free if names[at].startswith(PROBABILITY)]
    _find_probabilities(table, target, earlier, named, found)
    found.replaced.sort()
    found.make_room(table.names, RESULTS_OF[target.task])
    return found


def _find_accepted(
    table: Table, target: Target, earlier: "_Predictions | None", positions: list[int], found: EarlierResults
) -> None:
    """Tell our column `accepted` from a user's.

    Ours is true or false in every row, and false in the labelled ones. It stands between `predicted` and `audit`, and
    without an audit it is all false. One that has only been moved is kept, but is no feature.
    """
    for position in positions:
        cells = checked_names(table.column(position), "classes")
        spelt = {cell: fold(cell) for cell in set(cells)}
        is_true = np.isin(cells, [cell for cell in spelt if spelt[cell] in _TRUE])
        is_false = np.isin(cells, [cell for cell in spelt if spelt[cell] in _FALSE])
        was_labelled = target.given if earlier is None else earlier.confidence == 1
        is_new = np.zeros(len(table), bool) if earlier is None else (earlier.predicted == "") & (cells == "")
        if not (is_true | is_false | is_new).all() or (is_true & was_labelled).any():
            continue
        follows = earlier is not None and position > table.names.index(PREDICTED)
        if follows and (not is_true.any() if found.audit is None else position < found.audit):
            found.replaced.append(position)
        elif follows or found.audit is not None:
            found.no_features.append(position)


def _find_probabilities(
    table: Table, target: Target, earlier: "_Predictions | None", positions: list[int], found: EarlierResults
) -> None:
    """Tell our columns of the classes' probabilities from a user's.

    Ours repeat the confidence of the rows of their class, or else follow `predicted` and add up to 1. A tag's
    follows `predicted` too, and is 0 or 1 in the labelled rows. Any other probability of a class is kept, but is no
    feature.
    """
    columns = {at: values for at in positions if (values := _probabilities(table, at)) is not None}
    following = [at for at in columns if earlier is not None and at > table.names.index(PREDICTED)]
    total = sum((columns[at] for at in following), np.zeros(len(table)))
    add_up = np.mean(np.abs(total - 1) <= _ROUNDING * len(following) / 2) > 0.5
    classes = {fold(str(label)) for label in target.index}
    for position, values in columns.items():
        name = class_name(table.names[position][len(PROBABILITY) :])
        if earlier is not None and earlier.task == "tags":
            is_ours = position in following and earlier.has_tag(name, values, classes)
        else:
            is_ours = (add_up and position in following) or bool(earlier and earlier.has_confidence(name, values))
        if is_ours:
            found.replaced.append(position)
        elif re.sub("(_input)+$", "", fold(name)) in classes or fold(name) in classes:
            found.no_features.append(position)


@dataclass
class _Predictions:
    """Each row's label, prediction and confidence. The first two are as `checked_names` gives them."""

    task: TaskName
    labels: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray

    def __post_init__(self) -> None:
        self.classes = {*self.labels, *self.predicted} - {""}
        self.checks = check_digits(self.confidence)

    def are_ours(self) -> bool:
        """Whether `graphssl label` wrote these columns. In doubt the answer is no, since keeping them loses nothing."""
        if not could_be_checks(self.checks, self.classes):
            return False
        # Round numbers are someone else's, such as a person's ratings or a random forest's votes, which are often 1
        # too.
        if (self.confidence < 1).any() and np.allclose(self.confidence, self.confidence.round(2), 0, 1e-7, True):
            return False
        # Labels that came from another file, or from class names, leave no given label to go by.
        if 2 * match_their_classes(self.predicted, self.checks).sum() > np.count_nonzero(self.confidence < 1):
            return True
        certain = self.confidence == 1
        # A majority is enough, because the user may have corrected or removed some labels since.
        return bool((certain & self.agree()).sum() > max(1, certain.sum() / 2))

    def are_blank(self) -> bool:
        """Whether no row was predicted, as before two classes had labels."""
        return not (self.confidence < 1).any()

    def has_confidence(self, name: str, values: np.ndarray) -> bool:
        """Whether the rows that were predicted as this class have these values as their confidence."""
        rows = (self.predicted == name) & ~np.isnan(self.confidence)
        return bool((self.confidence[rows] < 1).any() and np.allclose(values[rows], self.confidence[rows], 0, 2e-4))

    def has_tag(self, name: str, values: np.ndarray, given_tags: Collection[str]) -> bool:
        """Whether these values are the probabilities of a tag that was predicted or given."""
        predicted = {tag for cell in set(self.predicted) for tag in cell.split(";")[1:]}
        is_known = fold(name) in given_tags or loose_tags(name) <= predicted
        return is_known and bool(np.isin(values[self.confidence == 1], [0, 1]).all())

    def retyped(self) -> np.ndarray:
        """Which rows' confidence was edited: it is empty, or lacks the check digits that most other rows have."""
        unchecked = (self.confidence < 1) & (self.checks == 0)
        return np.isnan(self.confidence) | (unchecked & (unchecked.sum() < np.count_nonzero(self.checks)))

    def agree(self) -> np.ndarray:
        """Which rows have a label that is also their predicted class."""
        folded = np.frompyfunc({name: fold(name) for name in self.classes}.get, 1, 1)
        return (self.labels != "") & (folded(self.labels) == folded(self.predicted))


def _read_predictions(table: Table, position: int | None, usual: TaskName = "classes") -> _Predictions | None:
    if not {PREDICTED, CONFIDENCE} <= set(table.names):
        return None
    if (confidence := _probabilities(table, table.names.index(CONFIDENCE))) is None:
        return None
    predicted, digits = table.column(table.names.index(PREDICTED)), check_digits(confidence)
    # If every row was labelled, there are no check digits, and the first task is taken.
    tasks: tuple[TaskName, ...] = ("tags", "classes") if usual == "tags" else ("classes", "tags")
    names = {task: checked_names(predicted, task) for task in tasks}
    task = max(tasks, key=lambda task: match_their_classes(names[task], digits).sum())
    labels = np.full(len(table), "", object) if position is None else checked_names(table.column(position), task)
    return _Predictions(task, labels, names[task], confidence)


def _notice_corrections(table: Table, target: Target, earlier: _Predictions) -> None:
    title, has_class = target.title, earlier.predicted != ""
    changed = changed_classes(earlier.predicted, earlier.checks, earlier.classes) | earlier.retyped()
    if rows := table.row_names[changed & has_class & ~target.given].tolist():
        raise TableError(
            f"Column {PREDICTED!r} or {CONFIDENCE!r} of {table.path} was changed in {counted(len(rows), 'row')}: "
            f"{listed(rows, 50)}. Labels are read only from {title!r}, so put each correction there. "
            f"To drop a correction, empty its cell in {PREDICTED!r}."
        )
    # A confidence of 1 has no check digits, so nothing tells which of the two cells was changed.
    if rows := table.row_names[(earlier.confidence == 1) & has_class & ~earlier.agree()].tolist():
        table.notes.append(
            f"Followed {title}, not {PREDICTED}, where the two now differ, in {counted(len(rows), 'row')}: "
            f"{listed(rows)}."
        )


def _probabilities(table: Table, position: int) -> np.ndarray | None:
    """A column's numbers if all lie from 0 to 1, also after a spreadsheet showed them as percentages."""
    column = table.column(position)
    try:
        if (values := plain_numbers(as_text(column))) is None:
            values = read_numbers(table, position, column)
    except TableError:
        return None
    if values is not None and any("%" in cell for cell in distinct_texts(column)[0]):
        values = values / 100
    return None if values is None or ((values < 0) | (values > 1)).any() else values
