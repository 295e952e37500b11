"""Plain sentences on what was done to which column."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from graphssl._utils.wording import listed
from graphssl.encoding.categories import MAX_CATEGORIES, OneHot
from graphssl.encoding.codings import Coding, Imputed


def describe(names: Sequence[str], codings: Mapping[int, Coding], left_out: Mapping[int, str]) -> list[str]:
    """One sentence for each thing that was done. The mappings are by a column's position."""
    uses, details, omissions = defaultdict(list), defaultdict(list), defaultdict(list)
    for position, coding in codings.items():
        name = names[position]
        uses[coding.use].append(name)
        if isinstance(coding, Imputed) and coding.n_gaps:
            details["Marked empty cells, and filled them with the column's median, in"].append(
                f"{name} ({coding.n_gaps:,})"
            )
        if isinstance(coding, OneHot) and coding.is_pooled:
            details[f"Pooled all but the {MAX_CATEGORIES - 1} commonest values of"].append(name)
        if isinstance(coding, OneHot) and coding.has_gaps:
            details["Took empty cells as one more category in"].append(name)
    for position, reason in left_out.items():
        omissions[f"Left out ({reason})"].append(names[position])
    notes = [f"{start}: {listed(columns)}." for start, columns in (uses | details | omissions).items()]
    return notes + _describe_models(names, codings)


def _describe_models(names: Sequence[str], codings: Mapping[int, Coding]) -> list[str]:
    encoded = defaultdict(list)
    for position, coding in codings.items():
        if coding.model:
            encoded[coding.model].append(names[position])
    counts = Counter(model.noun for model in encoded)
    return [model.describe(listed(columns) if counts[model.noun] > 1 else "") for model, columns in encoded.items()]
