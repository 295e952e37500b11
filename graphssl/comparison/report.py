"""A comparison in words and in cells of text."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphssl._utils.wording import counted, listed
from graphssl.comparison.baselines import is_guess, row_name
from graphssl.comparison.scoring import SIGNIFICANCE, count_tests
from graphssl.plots.measures import measure_of
from graphssl.tasks import Labels

# The heading and the meaning of the columns that are the same for every task.
_SHARED = {
    "difference": ("Behind", "The error minus that of the best candidate."),
    "distinguishable": ("Clearly worse", "Whether that gap passes a paired test at 5%, corrected for the many pairs."),
    "seconds": ("Seconds", "The time to build and solve once, without the shared neighbour search."),
    "edges": ("Edges", "The number of edges in the graph."),
    "degree_spread": ("Degree SD", "The standard deviation of the number of edges at a row."),
    "components": ("Parts", "The number of connected components of the graph."),
    "unreached": ("Unreached", "The number of rows in parts that hold no label."),
}


class Column(NamedTuple):
    name: str
    heading: str
    meaning: str
    write: Callable[[Any], str]


def formatted(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """The table's cells as text, under short headings."""
    has_failed = table["failure"].notna().tolist()
    cells = {"Builder": list(table["builder"]), "Solver": list(table["solver"])}
    for column in columns(labels):
        cells[column.heading] = ["-" if pd.isna(value) else column.write(value) for value in table[column.name]]
    cells["Error"] = ["failed" if failed else cell for failed, cell in zip(has_failed, cells["Error"], strict=True)]
    if not has_failed[0]:
        lowest = np.flatnonzero(is_lowest(table))
        for at in lowest:
            cells["Behind"][at], cells["Clearly worse"][at] = "best" if len(lowest) == 1 else "tied", "-"
    return pd.DataFrame(cells)


def is_lowest(table: pd.DataFrame) -> np.ndarray:
    """Whether each candidate's error equals the best one's, apart from the rounding of sums."""
    errors = table["error"].to_numpy(float)
    return np.isclose(errors, errors[0], rtol=1e-9, atol=0)


def describe_test(table: pd.DataFrame, labels: Labels) -> str:
    """The test behind `distinguishable`, with the p-value that it asks for. Empty if there was nothing to test."""
    ran = table[table["failure"].isna()]
    if len(ran) < 2:
        return ""
    are_guesses = list(map(is_guess, ran["builder"], ran["solver"]))
    n_candidates, guess = are_guesses.count(False), f"guessing the {measure_of(labels.task.name).guess}"

    def limit(is_against_guess: bool) -> str:
        count = count_tests(n_candidates, is_against_guess)
        return f"{SIGNIFICANCE}" if count == 1 else f"{SIGNIFICANCE} / {count} = {SIGNIFICANCE / count:.2g}"

    sentences = ["Each candidate is compared with the best on the same rows, by a two-sided sign-flip test."]
    if count_tests(n_candidates, are_guesses[0]) == 1:
        sentences.append(f"It is clearly worse if p is below {SIGNIFICANCE}.")
    else:
        tests = f"each candidate against {guess}" if are_guesses[0] else "every pair of them"
        sentences.append(
            f"One of {counted(n_candidates, 'candidate')} may lead by luck, so the 5% risk is divided among the tests "
            f"of {tests} (Bonferroni's correction): p must be below {limit(are_guesses[0])}."
        )
    if any(are_guesses[1:]) and n_candidates > 1:
        sentences.append(f"For {guess}, which is tested once against each candidate, the limit is {limit(True)}.")
    return " ".join(sentences)


def legend(labels: Labels) -> str:
    """A line on what each column of `formatted` means."""
    width = max(len(column.heading) for column in columns(labels))
    return "\n".join(f"  {column.heading:{width}}  {column.meaning}" for column in columns(labels))


def formatted_curves(curves: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """A row for each pair and a column for each number of labels."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for point in curves.itertuples():
        row = rows.setdefault((point.builder, point.solver), {"Builder": point.builder, "Solver": point.solver})
        row[f"{point.labels:,}"] = "failed" if pd.isna(point.error) else measure_of(labels.task.name).write(point.error)
    return pd.DataFrame(rows.values())


def as_text(shown: pd.DataFrame) -> str:
    """Cells of text in columns: names to the left, numbers to the right."""
    padded = []
    for at, heading in enumerate(shown):
        cells = [heading, *shown[heading]]
        pad = str.ljust if at < 2 else str.rjust
        padded.append([pad(cell, max(map(len, cells))) for cell in cells])
    return "\n".join("  ".join(line) for line in zip(*padded, strict=True))


def verdict(table: pd.DataFrame, guess_error: float, labels: Labels) -> list[str]:
    """Which candidates have the lowest error, and then, if there are others, which of those are clearly worse."""
    ran, measure = table[table["failure"].isna()], measure_of(labels.task.name)
    if ran.empty:
        return ["Every candidate failed."]
    best, an_error = ran.iloc[0], f"{'an' if measure.name[0] in 'aeiou' else 'a'} {measure.name}"
    if best["error"] >= guess_error:
        return [
            f"No candidate beats always guessing the {measure.guess}, which has {an_error} of "
            f"{measure.write(guess_error)}. Label more rows, or add columns that {labels.task.wording.advice}."
        ]
    name, error = row_name(best["builder"], best["solver"], labels), measure.write(best["error"])
    if not measure.is_share:
        # An amount says little by itself.
        error += f", against {measure.write(guess_error)} for always guessing the {measure.guess}"
    if len(ran) == 1:
        return [f"{name} has {an_error} of {error}."]
    tied, behind = ran[is_lowest(ran)], ran[~is_lowest(ran)]
    if len(tied) == 1:
        lowest = f"{name} has the lowest {measure.name}, {error}."
    else:
        lowest = f"These tie for the lowest {measure.name}, {error}: {listed(_names(tied, labels))}."
    close = _names(behind[~behind["distinguishable"]], labels)
    if behind.empty:
        return [lowest]
    if not close:
        return [lowest, f"{'The other is' if len(behind) == 1 else 'All the others are'} clearly worse."]
    if len(close) == 1:
        return [lowest, f"But {close[0]} is not clearly worse."]
    return [lowest, f"But these are not clearly worse: {listed(close)}."]


def _names(rows: pd.DataFrame, labels: Labels) -> list[str]:
    # The guess comes first, so that a long list never hides it.
    pairs = sorted(zip(rows["builder"], rows["solver"], strict=True), key=lambda pair: not is_guess(*pair))
    return [row_name(*pair, labels, starts_sentence=False) for pair in pairs]


def problems(table: pd.DataFrame, column: str, labels: Labels) -> list[str]:
    """A line for each row with a `failure`, or with a `warning`."""
    rows = table[table[column].notna()]
    verb = "failed" if column == "failure" else "warned"
    return [f"{row_name(row['builder'], row['solver'], labels)} {verb}. {row[column]}" for _, row in rows.iterrows()]


def columns(labels: Labels) -> list[Column]:
    """The columns that are shown for this task, in order."""
    error, count = measure_of(labels.task.name).write, "{:,}".format
    writers: dict[str, Callable[[Any], str]] = {
        "error": error,
        "error_se": error,
        "balanced_error": error,
        "difference": partial(error, sign="+"),
        "distinguishable": {True: "yes", False: "no"}.__getitem__,
        "seconds": "{:.2f}".format,
        "edges": count,
        "degree_spread": "{:.1f}".format,
        "components": count,
        "unreached": count,
        "cross_class_weight": error,
        "judged_edges": count,
    }
    words = {**_SHARED, **labels.task.wording.columns}
    return [Column(name, *words[name], write) for name, write in writers.items() if name in words]
