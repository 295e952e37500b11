"""The fitted encoder of a saved model: a record for each column, from which its `Coding` is made again."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, NonNegativeInt, model_validator

from graphssl._utils.notes import Option
from graphssl.encoding.categories import OneHot, Ranks
from graphssl.encoding.codings import Coding
from graphssl.encoding.dates import Times
from graphssl.encoding.images import Images
from graphssl.encoding.numbers import Numbers
from graphssl.encoding.pretrained.image_model import DEFAULT_IMAGE_MODEL, ImageModel
from graphssl.encoding.pretrained.model import ModelError, PretrainedModel
from graphssl.encoding.pretrained.text_model import DEFAULT_TEXT_MODEL, MULTILINGUAL_TEXT_MODEL, TextModel
from graphssl.encoding.text import Text
from graphssl.encoding.vectors import Vectors
from graphssl.encoding.words import Words
from graphssl.saved.archive import Name, Positions, Record, Rounded, Vector, require

# A model that was once a default must stay here, or the files that name it would need an option.
_TRUSTED = (DEFAULT_TEXT_MODEL, MULTILINGUAL_TEXT_MODEL, DEFAULT_IMAGE_MODEL)
# Between a CPU and a GPU, or bfloat16 and float32, a vector's cosine with itself stays well above this.
_SAME_MODEL = 0.995
# Larger axes of words are rounded more coarsely. The largest then take 4 MB, and move a vector to a cosine of 0.997.
_FINE_ENTRIES = 6_000_000


class Loader:
    """Loads each pretrained model once. `chosen` has any that the user named, for "text" and for "image"."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self._chosen, self._load = chosen, cache(lambda kind, name: kind(name))

    def __call__(self, kind: type[PretrainedModel], saved: "Pretrained") -> Any:
        """A file does not get to choose what is downloaded and loaded, unless it names one of graphssl's defaults."""
        option = f"{kind.noun}_model"
        if kind.noun not in self._chosen and saved.name not in _TRUSTED:
            raise ModelError(
                f"The saved model needs the {kind.noun} model {saved.name!r}, which is not one of graphssl's defaults. "
                f"If you trust it, give its name or its folder as {Option(option)}."
            )
        model = self._load(kind, self._chosen.get(kind.noun, saved.name))
        probe = model.probe_vector()
        if probe.shape != saved.probe.shape or probe @ saved.probe < _SAME_MODEL:
            raise ModelError(
                f"The {kind.noun} model {model.name!r} gives other vectors than the one that the model was saved with, "
                f"{saved.name!r} in version {saved.version[:12]}. Give a folder that holds that one as "
                f"{Option(option)}, or save the model again."
            )
        return model


class Pretrained(Record):
    """A pretrained model's name and version, and its vector of `PretrainedModel.probe`, by which it is recognised."""

    name: Name
    version: Name
    probe: Vector

    @classmethod
    def of(cls, model: PretrainedModel) -> Self:
        # The path of a folder would tell the user's name.
        name = Path(model.name).name if Path(model.name).is_absolute() else model.name
        return cls(name=name, version=str(model.version), probe=model.probe_vector())


class _Column(Record):
    """A column's name, and its position for tables without names."""

    name: Name
    position: NonNegativeInt


class _Imputed(_Column):
    """A gap gets the `medians`, and with `marks_gaps` a 1 in a last feature. `has_gaps` is whether the fit had any."""

    medians: Vector
    has_gaps: bool
    marks_gaps: bool

    @property
    def width(self) -> int:
        return len(self.medians) + self.marks_gaps

    def _restored(self, kind: type[Coding], **attributes: Any) -> Any:
        return kind.restored(medians=self.medians, marks_gaps=self.marks_gaps, **attributes)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(0 < len(self.medians) == len(self.coding().value_features()))  # type: ignore[attr-defined]
        return self


class NumberColumn(_Imputed):
    """`unit` is the one that the file's cells had, such as "kg", or empty."""

    kind: Literal["number"] = "number"
    unit: Name = ""

    def coding(self) -> Numbers:
        return self._restored(Numbers)


class VectorColumn(_Imputed):
    kind: Literal["vector"] = "vector"

    def coding(self) -> Vectors:
        return self._restored(Vectors, width=len(self.medians))


class RankColumn(_Imputed):
    kind: Literal["rank"] = "rank"
    ranks: dict[str, float]

    def coding(self) -> Ranks:
        return self._restored(Ranks, ranks=self.ranks)


class TimeColumn(_Imputed):
    """Days since the `origin`, in seconds, and the `cycles`. A day outside the `period` counts as its nearer end."""

    kind: Literal["time"] = "time"
    origin: float
    cycles: list[Literal["year", "week", "day"]]
    day_first: bool | None
    zone: Name | None
    period: tuple[float, float]

    def coding(self) -> Times:
        return self._restored(Times, origin=self.origin, cycles=self.cycles, day_first=self.day_first, zone=self.zone)


class CategoryColumn(_Column):
    """A feature for each of the `keys` (see `category_key`), and with `has_other` one for all the rest."""

    kind: Literal["category"] = "category"
    keys: list[str] = Field(min_length=1)
    has_other: bool

    @property
    def width(self) -> int:
        return len(set(self.keys)) + self.has_other

    def coding(self) -> OneHot:
        index = {key: at for at, key in enumerate(dict.fromkeys(self.keys))}
        return OneHot.restored(index=index, is_pooled=self.has_other)


class TextColumn(_Column):
    """The terms of `Words`, each with a rarity and a row of `axes`, and any model with its `origin`."""

    kind: Literal["text"] = "text"
    words: list[str]
    pairs: Positions
    pieces: list[str] = Field(min_length=1)
    rarities: Vector
    axes: Rounded
    model: Pretrained | None
    origin: Vector | None

    @property
    def width(self) -> int:
        return len(self.axes.steps) + (len(self.model.probe) if self.model else 0)

    def coding(self, load: Loader) -> Text:
        words = Words.of(pa.array(self.words, pa.string()), self.pairs, self.pieces, self.rarities, self.axes.values)
        if model := self.model and load(TextModel, self.model):
            model.origin = None if self.origin is None else self.origin.astype(np.float32)
        return Text.restored(words=words, model=model)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.words) + len(self.pairs) + len(self.pieces) == len(self.rarities) == len(self.axes.codes))
        require(len(set(self.pieces)) == len(self.pieces) and (np.diff(self.pairs) > 0).all())
        require(self.origin is None or (self.model and len(self.origin) == len(self.model.probe)))
        return self


class ImageColumn(_Column):
    kind: Literal["image"] = "image"
    model: Pretrained

    @property
    def width(self) -> int:
        return len(self.model.probe)

    def coding(self, load: Loader) -> Images:
        return Images.restored(model=load(ImageModel, self.model))


Column = Annotated[
    NumberColumn | VectorColumn | RankColumn | TimeColumn | CategoryColumn | TextColumn | ImageColumn,
    Field(discriminator="kind"),
]


def column_of(coding: Coding, first: np.ndarray, n_entries: int, place: Mapping[str, Any], unit: str) -> Column:
    """The record of a coding whose `first` feature had these values. All `Words` have `n_entries` in their axes."""
    if isinstance(coding, Images):
        return ImageColumn(**place, model=Pretrained.of(coding.model))
    if isinstance(coding, Text):
        words, model = coding.words, coding.model
        return TextColumn(
            **place,
            words=words.words.to_pylist(),
            pairs=words.pairs,
            pieces=words.pieces,
            rarities=np.concatenate(words.rarities),
            axes=Rounded.of(words.axes, int(np.clip(127 * _FINE_ENTRIES / n_entries, 15, 127))),
            model=Pretrained.of(model) if model else None,
            origin=model.origin if model else None,
        )
    if isinstance(coding, OneHot):
        return CategoryColumn(**place, keys=list(coding.index), has_other=coding.is_pooled)
    assert isinstance(coding, Numbers | Vectors | Ranks | Times)
    place = {**place, "medians": coding.medians, "has_gaps": coding.n_gaps > 0, "marks_gaps": coding.marks_gaps}
    if isinstance(coding, Times):
        settings = {name: getattr(coding, name) for name in ("origin", "cycles", "day_first", "zone")}
        return TimeColumn(**place, **settings, period=(first.min(), first.max()))
    if isinstance(coding, Ranks):
        return RankColumn(**place, ranks=coding.ranks)
    return VectorColumn(**place) if isinstance(coding, Vectors) else NumberColumn(**place, unit=unit)
