"""Which subfolder of a folder of pictures names each picture's class."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from graphssl._utils.notes import Option
from graphssl._utils.wording import listed
from graphssl.io.tables.table import TableError

Folders = tuple[str, ...]
"""The folders that lead to a picture, the outermost first."""

_NO_CLASS = {"unlabelled", "unlabeled"}
# Such as train, Validation, test_set, seg_train, train2017 and TestImages.
_SPLIT = re.compile(
    r"(.*[\W_])?(?P<role>train(ing)?|val(id|idate|idation)?|dev|test(ing)?|eval(uation)?|hold[\W_]?out|pred(ict|iction)?)"
    r"[\W_]*(\d+|[ab]|(data)?set|data|images?|imgs?|pictures|photos|split|dir|folder)?",
    re.IGNORECASE,
)


def find_classes(root: Path, pictures: Sequence[Path]) -> tuple[list[str | None], list[str]]:
    """Each picture's class or None, and notes on how the folders were read.

    The class is the outermost folder, unless the outermost folders split a data set, as `train` and `test` do.
    """
    places = {picture.parent.parts for picture in pictures}
    classed = {place for place in places if place and place[0].lower() not in _NO_CLASS}
    depths, notes = _depths_in_splits(root, classed)
    names: dict[Folders, str | None] = {}
    nested = []
    for place in sorted(classed):
        below = place[depths.get(place, 0) :]
        if below and below[0].lower() not in _NO_CLASS:
            names[place] = below[0]
            if below[1:]:
                nested.append("/".join(place))
    if nested:
        notes.append(f"Took only the outermost folder as the class in: {listed(nested, 3)}.")
    return [names.get(picture.parent.parts) for picture in pictures], notes


def _depths_in_splits(root: Path, places: Collection[Folders]) -> tuple[dict[Folders, int], list[str]]:
    """How many folders come before the class in each place, if there are splits, and notes that say so."""
    # An archive is often unpacked into a folder of its own, and that into another.
    deepest = _shared_depth(places, 0, ())
    for depth in range(deepest + 1):
        parts = defaultdict(list)
        for place in places:
            if place[depth:] and place[depth].lower() not in _NO_CLASS:
                parts[place[depth]].append(place)
        if _are_splits(root, parts, depth):
            break
    else:
        return {}, _hints({place[0] for place in places})

    # A split may hold a single folder that is no class either, as in test/images.
    found = [_subfolders(part, _shared_depth(part, depth + 1, ())) for part in parts.values()]
    classes = set().union(*found)
    _require_shared_classes(root, dict(zip(parts, found, strict=True)))
    depths = dict.fromkeys(places, depth + 1)
    for part in parts.values():
        depths |= dict.fromkeys(part, _shared_depth(part, depth + 1, classes))
    return depths, [f"Took as parts of one data set, and not as classes: {listed(sorted(parts))}."]


def _are_splits(root: Path, parts: dict[str, list[Folders]], depth: int) -> bool:
    """Whether folders side by side split a data set. Their names alone do not tell, since a train is also a vehicle."""
    roles = {name: match["role"].lower()[:3] for name in sorted(parts) if (match := _SPLIT.fullmatch(name))}
    has_unlike_roles = len(set(roles.values())) > 1
    # Names of one role, such as positive_test and negative_test, are more likely classes.
    splits = list(roles) if has_unlike_roles else list(roles)[:1]
    others = sorted(set(parts) - set(splits))
    sorted_splits = [name for name in splits if _has_classes(parts[name], depth)]
    if others and sorted_splits:
        split, other = (root.joinpath(*parts[name][0][: depth + 1]) for name in (sorted_splits[0], others[0]))
        raise TableError(
            f"{split} may be a class, like {other}, or a part of a data set whose subfolders are the classes. "
            f"If it is a class, take its pictures out of their subfolders. If not, rename {others[0]} to unlabelled, "
            f"or run on {other} with {Option('learn_from', str(split))}."
        )
    return not others and (has_unlike_roles or bool(sorted_splits))


def _require_shared_classes(root: Path, subfolders: dict[str, set[str]]) -> None:
    """Refuse a split whose subfolders may be batches and not classes."""
    sorted_splits = sorted(name for name, names in subfolders.items() if len(names) > 1)
    for name in sorted_splits:
        others = [other for other in sorted_splits if other != name]
        if others and not any(subfolders[name] & subfolders[other] for other in others):
            raise TableError(
                f"In {root}, the subfolders of {name} ({listed(sorted(subfolders[name]), 3)}) are none of those of "
                f"{others[0]} ({listed(sorted(subfolders[others[0]]), 3)}), so they may not all be classes. Rename a "
                "folder whose pictures have no class to unlabelled, or put all the classes' folders side by side."
            )


def _hints(classes: Collection[str]) -> list[str]:
    return [
        f"The folder {name} counts as a class, unless you pass {Option('unlabeled', name)}."
        for name in sorted(classes)
        if _SPLIT.fullmatch(name) and "train" not in name.lower()
    ]


def _has_classes(places: Collection[Folders], depth: int) -> bool:
    return len(_subfolders(places, _shared_depth(places, depth, ()))) > 1


def _subfolders(places: Collection[Folders], depth: int) -> set[str]:
    return {place[depth] for place in places if place[depth:] and place[depth].lower() not in _NO_CLASS}


def _shared_depth(places: Collection[Folders], depth: int, classes: Collection[str]) -> int:
    """From `depth` on, go past each folder that holds all these places and is not one of the classes."""
    while len(names := {place[depth : depth + 1] for place in places}) == 1:
        [name] = names
        if not name or name[0] in classes or name[0].lower() in _NO_CLASS:
            break
        depth += 1
    return depth
