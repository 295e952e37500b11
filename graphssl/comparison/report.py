"""A comparison in words and in cells of text."""

from typing import Any

import numpy as np
import pandas as pd

from graphssl._utils.wording import aligned, counted, listed
from graphssl.comparison.baselines import is_guess, row_name
from graphssl.comparison.scoring import COLUMNS, SIGNIFICANCE, count_tests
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
_ON_PAGE = {"p_value": ("p", "The p-value of the paired test, before any correction.")}
# The columns that are not in the unit of the error.
_FORMATS = {"p_value": ".2g", "seconds": ".2f", "degree_spread": ".1f"}
_FORMATS |= {name: "," for name, kind in COLUMNS.items() if kind == "Int64"}


class Report:
    """The words on a `Comparison.table`. `columns` has the heading and the meaning of each column that is shown."""

    def __init__(self, table: pd.DataFrame, guess_error: float, labels: Labels, *, is_page: bool = False) -> None:
        self.table, self.guess_error, self.labels = table, guess_error, labels
        self.measure, self.ran = measure_of(labels.task.name), table[table["failure"].isna()]
        # Equal apart from the rounding of sums.
        self.is_lowest = np.isclose(table["error"], table["error"].iloc[0], rtol=1e-9, atol=0)
        words = {**_SHARED, **labels.task.wording.columns, **(_ON_PAGE if is_page else {})}
        self.columns = {name: words[name] for name in COLUMNS if name in words}

    def cells(self) -> pd.DataFrame:
        """The table's figures as text, under their headings."""
        cells = pd.DataFrame({name: [self._write(name, value) for value in self.table[name]] for name in self.columns})
        cells.loc[self.table["failure"].notna().to_numpy(), "error"] = "failed"
        cells.loc[self.is_lowest, "difference"] = "best" if self.is_lowest.sum() == 1 else "tied"
        cells.loc[self.is_lowest, "distinguishable"] = "-"
        if "p_value" in cells:
            cells.loc[0, "p_value"] = "-"
        return cells.set_axis([heading for heading, _ in self.columns.values()], axis=1)

    def as_text(self, remarks: list[str], curves: pd.DataFrame | None) -> str:
        """The table, its legend, the remarks, the verdict, and any curves with a column for each number of labels."""
        parts = [_beside_names(self.table, self.cells())]
        if len(self.ran):
            width = max(len(heading) for heading, _ in self.columns.values())
            parts.append("\n".join(f"  {heading:{width}}  {meaning}" for heading, meaning in self.columns.values()))
        parts.append("\n".join([*remarks, " ".join(self.verdict()), *self.problems("failure")]))
        if curves is not None:
            cells = {
                f"{count:,}": ["failed" if pd.isna(error) else self.measure.write(error) for error in errors]
                for count, errors in curves.groupby("labels")["error"]
            }
            shown = _beside_names(curves.drop_duplicates(["builder", "solver"]), pd.DataFrame(cells))
            parts.append(f"{self.measure.title} by number of labels:\n{shown}")
        return "\n\n".join(parts)

    def describe_test(self) -> str:
        """The test behind `distinguishable`, with the p-value that it asks for. Empty if there was nothing to test."""
        if len(self.ran) < 2:
            return ""
        are_guesses = list(map(is_guess, self.ran["builder"], self.ran["solver"]))
        n_candidates, guess = are_guesses.count(False), f"guessing the {self.measure.guess}"

        def limit(is_against_guess: bool) -> str:
            count = count_tests(n_candidates, is_against_guess)
            return f"{SIGNIFICANCE}" if count == 1 else f"{SIGNIFICANCE} / {count} = {SIGNIFICANCE / count:.2g}"

        sentences = ["Each candidate is compared with the best on the same rows, by a two-sided sign-flip test."]
        if count_tests(n_candidates, are_guesses[0]) == 1:
            sentences.append(f"It is clearly worse if p is below {SIGNIFICANCE}.")
        else:
            tests = f"each candidate against {guess}" if are_guesses[0] else "every pair of them"
            sentences.append(
                f"One of {counted(n_candidates, 'candidate')} may lead by luck, so the 5% risk is divided among the "
                f"tests of {tests} (Bonferroni's correction): p must be below {limit(are_guesses[0])}."
            )
        if any(are_guesses[1:]) and n_candidates > 1:
            sentences.append(f"For {guess}, which is tested once against each candidate, the limit is {limit(True)}.")
        return " ".join(sentences)

    def verdict(self) -> list[str]:
        """Which candidates have the lowest error, and then, if there are others, which of those are clearly worse."""
        ran, measure, guess_error = self.ran, self.measure, self.measure.write(self.guess_error)
        if ran.empty:
            return ["Every candidate failed."]
        best, an_error = ran.iloc[0], f"{'an' if measure.name[0] in 'aeiou' else 'a'} {measure.name}"
        if best["error"] >= self.guess_error:
            return [
                f"No candidate beats always guessing the {measure.guess}, which has {an_error} of {guess_error}. "
                f"Label more rows, or add columns that {self.labels.task.wording.advice}."
            ]
        name, error = row_name(best["builder"], best["solver"], self.labels), measure.write(best["error"])
        if not measure.is_share:
            # An amount says little by itself.
            error += f", against {guess_error} for always guessing the {measure.guess}"
        if len(ran) == 1:
            return [f"{name} has {an_error} of {error}."]
        tied, behind = self.table[self.is_lowest], ran[~self.is_lowest[: len(ran)]]
        if len(tied) == 1:
            lowest = f"{name} has the lowest {measure.name}, {error}."
        else:
            lowest = f"These tie for the lowest {measure.name}, {error}: {listed(self._names(tied))}."
        close = self._names(behind[~behind["distinguishable"]])
        if behind.empty:
            return [lowest]
        if not close:
            return [lowest, f"{'The other is' if len(behind) == 1 else 'All the others are'} clearly worse."]
        if len(close) == 1:
            return [lowest, f"But {close[0]} is not clearly worse."]
        return [lowest, f"But these are not clearly worse: {listed(close)}."]

    def problems(self, column: str) -> list[str]:
        """A line for each row with a `failure`, or with a `warning`."""
        verb = "failed" if column == "failure" else "warned"
        rows = self.table[["builder", "solver", column]].dropna().to_numpy()
        return [f"{row_name(builder, solver, self.labels)} {verb}. {message}" for builder, solver, message in rows]

    def _names(self, rows: pd.DataFrame) -> list[str]:
        # The guess comes first, so that a long list never hides it.
        pairs = sorted(zip(rows["builder"], rows["solver"], strict=True), key=lambda pair: not is_guess(*pair))
        return [row_name(*pair, self.labels, starts_sentence=False) for pair in pairs]

    def _write(self, column: str, value: Any) -> str:
        if pd.isna(value):
            return "-"
        if column == "distinguishable":
            return "yes" if value else "no"
        if column in _FORMATS:
            return format(value, _FORMATS[column])
        return self.measure.write(value, "+" if column == "difference" else "")


def _beside_names(pairs: pd.DataFrame, cells: pd.DataFrame) -> str:
    rows = np.column_stack([pairs[["builder", "solver"]], cells]).tolist()
    return "\n".join(aligned([["Builder", "Solver", *cells], *rows], n_names=2))
