"""A saved model's file: a zip of `model.json` and of the raw numbers of its arrays. Nothing in it is code.

The fields of each `Record` are the format. Whoever changes their names or their meaning must raise `FORMAT`, and go on
reading the earlier ones.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
import pydantic
from pydantic import Field, PlainSerializer, PlainValidator

from graphssl._utils.atomic import replacing

FORMAT = 1
_HEADER, _KIND = "model.json", "graphssl model"
# Unpacked sizes, at which loading takes at most about a gigabyte.
_MOST_BYTES, _MOST_HEADER_BYTES = 100_000_000, 8_000_000
_DAMAGE = ValueError, LookupError, OverflowError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error


class ModelFileError(ValueError):
    """A file that cannot be loaded as a model."""


class Record(pydantic.BaseModel):
    """A part of a saved model. Its fields are checked when it is made or read."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


AnyRecord = TypeVar("AnyRecord", bound=Record)


class _Stored(Record):
    """What stands for an array in the JSON. Its numbers are the zip's `member`, little-endian and row after row."""

    member: str
    type: Literal["int8", "int32", "float32", "float64"]
    shape: list[pydantic.NonNegativeInt]


def _read_array(kind: str, n_axes: int, value: Any, info: pydantic.ValidationInfo) -> np.ndarray:
    if info.context is not None:
        stored = _Stored.model_validate(value)
        require(stored.type == kind and stored.member in info.context, "an array is missing")
        # Each member serves once, so that a small file cannot stand for many large arrays.
        value = np.frombuffer(info.context.pop(stored.member), np.dtype(kind).newbyteorder("<")).reshape(stored.shape)
    array = np.ascontiguousarray(value, kind)
    require(array.ndim == n_axes and (n_axes == 1 or array.size > 0), "an array has the wrong shape")
    require(np.isfinite(array).all(), "a number is not finite")
    return array


def _write_array(array: np.ndarray, info: pydantic.SerializationInfo) -> dict[str, Any]:
    members: Any = info.context
    member = f"arrays/{len(members)}"
    members[member] = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return {"member": member, "type": array.dtype.name, "shape": array.shape}


_WRITTEN = PlainSerializer(_write_array)
Positions = Annotated[np.ndarray, PlainValidator(partial(_read_array, "int32", 1)), _WRITTEN]
Vector = Annotated[np.ndarray, PlainValidator(partial(_read_array, "float64", 1)), _WRITTEN]
Matrix = Annotated[np.ndarray, PlainValidator(partial(_read_array, "float32", 2)), _WRITTEN]
Name = Annotated[str, Field(max_length=10_000, strict=True)]


class Rounded(Record):
    """A matrix in a byte for each entry: `codes` times their column's step."""

    codes: Annotated[np.ndarray, PlainValidator(partial(_read_array, "int8", 2)), _WRITTEN]
    steps: Vector

    @classmethod
    def of(cls, matrix: np.ndarray, levels: int = 127) -> Self:
        """With fewer `levels` on each side of zero, the codes compress better."""
        steps = np.abs(matrix).max(axis=0) / levels
        return cls(codes=np.rint(matrix / np.where(steps > 0, steps, 1)), steps=steps)

    @cached_property
    def values(self) -> np.ndarray:
        return self.codes * self.steps.astype(np.float32)

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        require(self.codes.shape[1] == len(self.steps))
        return self


def require(holds: Any, fault: str = "its parts do not fit each other") -> None:
    if not holds:
        raise ValueError(fault)


def write_archive(record: Record, path: str | os.PathLike[str]) -> None:
    """Replace the file whole or not at all. The same model gives the same bytes."""
    members: dict[str, bytes] = {}
    header = json.dumps({"kind": _KIND, "format": FORMAT, "model": record.model_dump(context=members)}).encode()
    if len(header) > _MOST_HEADER_BYTES or len(header) + sum(map(len, members.values())) > _MOST_BYTES:
        raise ValueError("The model is too large to save. Fit it to fewer columns, above all to fewer of free text.")
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in ({_HEADER: header} | members).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_archive(kind: type[AnyRecord], path: Path) -> AnyRecord:
    if path.is_dir():
        raise ModelFileError(f"{path} is a folder, not a saved model.")
    with path.open("rb") as file:
        start = file.read(4)
        if not b"PK\x03\x04".startswith(start):
            what = "a pickle, which could run code" if start.startswith(b"\x80") else "not a saved model"
            raise ModelFileError(f"{path} is {what}. Give a file that graphssl's save_model or --save-model wrote.")
        with naming_damage(path):
            members = _members(file)
            header = json.loads(members.pop(_HEADER, b"null"))
    if not isinstance(header, dict) or header.get("kind") != _KIND:
        raise ModelFileError(f"{path} is a zip file, but not a saved model, or it is damaged.")
    if isinstance(version := header.get("format"), int) and version > FORMAT:
        raise ModelFileError(
            f"{path} has format {version} of a newer version of graphssl, and this one reads up to format {FORMAT}. "
            "Upgrade graphssl-learn."
        )
    with naming_damage(path):
        require(version == FORMAT, "it names no known format")
        return kind.model_validate(header.get("model"), context=members)


def _members(file: Any) -> dict[str, bytes]:
    require(os.fstat(file.fileno()).st_size <= _MOST_BYTES, "it is larger than any saved model")
    require(zipfile.is_zipfile(file), "its end is missing, as when a copy was cut short")
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        # Python unpacks the other methods without a limit.
        require({each.compress_type for each in entries} <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}, "bad packing")
        has_large_header = any(each.filename == _HEADER and each.file_size > _MOST_HEADER_BYTES for each in entries)
        is_large = has_large_header or sum(each.file_size for each in entries) > _MOST_BYTES
        require(not is_large, "it would unpack to more than any saved model holds")
        members = {}
        for each in entries:
            with archive.open(each) as member:
                # Reading up to the stated end checks the checksum, and never unpacks more than that.
                members[each.filename] = member.read(each.file_size + 1)
        return members


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error) or type(error).__name__
        if isinstance(error, pydantic.ValidationError):
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, ['model', *first['loc']]))}: {first['msg'].removeprefix('Value error, ')}"
        raise ModelFileError(f"The model {path} is damaged: {cause[:200]}. Copy or save it again.") from None
