"""The columns that `graphssl label` adds to a table."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from graphssl.io import RECORD as RECORD
from graphssl.io.tables.table import CONFIDENCE as CONFIDENCE
from graphssl.io.tables.table import PREDICTED as PREDICTED
from graphssl.io.tables.table import fold

SUGGEST_RANK, SUSPECT_RANK, SUSPECT_CLASS = "suggest_rank", "suspect_rank", "suspect_class"
LOW, HIGH = "predicted_low", "predicted_high"
# For each task, the column of what the other rows predict for a suspect label, and all the columns.
SUSPECTED = {"classes": SUSPECT_CLASS, "numbers": "suspect_number", "tags": "suspect_tags"}
RESULTS_OF = {
    task: (PREDICTED, *((LOW, HIGH) if task == "numbers" else (CONFIDENCE,)), SUGGEST_RANK, SUSPECT_RANK, suspected)
    for task, suspected in SUSPECTED.items()
}
RESULTS = tuple(dict.fromkeys(name for names in RESULTS_OF.values() for name in names))
# Users' own columns often have these names, so theirs are left alone unless a run adds one of the same name.
AUDIT, ACCEPTED, PROBABILITY = "audit", "accepted", "probability_"
# Only `graphssl predict` adds this one.
UNFAMILIAR = "unfamiliar"


def has_predictions(names: Collection[str]) -> bool:
    """Whether a table has the columns that every run adds."""
    return PREDICTED in names and (CONFIDENCE in names or (LOW in names and HIGH in names))


def as_result_name(header: str) -> str:
    """A header as we would spell it, since people tidy `predicted_low` into `Predicted Low`."""
    return fold(header).replace(" ", "_")


def is_result_name(name: str) -> bool:
    """Whether some run may add a column of this name, or has renamed one for that reason."""
    return bool(
        re.fullmatch(rf"({'|'.join([*RESULTS, AUDIT, ACCEPTED, RECORD])})(_input)*|{PROBABILITY}.+", fold(name))
    )


def holds_probability(name: str) -> bool:
    """Whether this is the name of one of our columns of probabilities."""
    return name == CONFIDENCE or name.startswith(PROBABILITY)


@dataclass(frozen=True)
class EarlierResults:
    """The positions of the input's columns that have the names of our result columns.

    Attributes:
        replaced: The columns that an earlier run wrote, which will be overwritten.
        renamed: New names for the others, which are the user's and must be kept.
        no_features: The columns that look like predictions, whoever made them. They are not used as features, since the
            model would then learn from predictions.
        unverified: The one among `replaced` that may hold a correction which could not be noticed.
        logged_until: The time of a log's last action that the table's labels reflect, or nothing.
        emptied: The rows that had a label when the table was written, and have none now.
        corrections: By row, the labels that were typed into `predicted` and that the label column lacks.
    """

    replaced: list[int] = field(default_factory=list)
    renamed: dict[int, str] = field(default_factory=dict)
    no_features: list[int] = field(default_factory=list)
    unverified: int | None = None
    logged_until: str = ""
    emptied: frozenset[int] = frozenset()
    corrections: dict[int, str] = field(default_factory=dict)

    def beside(self, names: Sequence[str], added: Collection[str], is_in_place: bool = False) -> "EarlierResults":
        """The same, with new names for those of the table's `names` that are the user's and clash with the `added`.

        A file that is written over itself is the only copy of what is `unverified`, so that is kept too.
        """
        replaced = [at for at in self.replaced if not (is_in_place and at == self.unverified)]
        renamed, wanted = dict(self.renamed), set(map(fold, added))
        taken = {*map(fold, names), *wanted, *renamed.values()}
        for position, name in enumerate(map(fold, names)):
            if name in wanted and position not in replaced and position not in renamed:
                while name in taken:
                    name += "_input"
                renamed[position] = name
                taken.add(name)
        return replace(self, replaced=replaced, renamed=renamed)
