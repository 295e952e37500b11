"""The schema of a Parquet output, with what other programs noted in the input's metadata."""

import json
from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa

from graphssl.io.tables.result_columns import SUSPECTED
from graphssl.io.tables.table import PREDICTED

# Spark, Avro and Iceberg trust their own list of the columns, which would hide the added ones. Without it they use
# Parquet's.
_OTHER_SCHEMAS = (
    b"org.apache.spark.sql.parquet.row.metadata",
    b"parquet.avro.schema",
    b"avro.schema",
    b"iceberg.schema",
)


def output_schema(
    source: pa.Schema, kept: Sequence[int], names: Sequence[str], kinds: Sequence[pa.DataType], target: int | None
) -> pa.Schema:
    """The columns of `source` at the positions `kept`, and then the added ones. All have these `names` and `kinds`."""
    fields = [
        source.field(at).with_name(name).with_type(kind) for at, name, kind in zip(kept, names, kinds, strict=False)
    ]
    fields += map(pa.field, names[len(kept) :], kinds[len(kept) :])
    # The input's column whose description fits each column of the output.
    origins = {name: source.names[at] for name, at in zip(names, kept, strict=False)}
    unchanged = {name for name, origin in origins.items() if name == origin}
    for field in fields[len(kept) :]:
        if target is not None and field.name in (PREDICTED, *SUSPECTED.values()) and field.type == source.types[target]:
            origins[field.name] = source.names[target]
    metadata = {key: value for key, value in (source.metadata or {}).items() if key not in _OTHER_SCHEMAS}
    if b"pandas" in metadata:
        metadata[b"pandas"] = _for_pandas(metadata[b"pandas"], set(source.names) - unchanged)
    if b"huggingface" in metadata:
        metadata[b"huggingface"] = _for_hugging_face(metadata[b"huggingface"], origins)
    return pa.schema(fields, metadata)


def _for_pandas(noted: bytes, gone: Collection[str]) -> bytes:
    """Drop the types of columns whose names are now ours."""
    pandas = json.loads(noted)
    pandas["columns"] = [column for column in pandas["columns"] if column["name"] not in gone]
    pandas["index_columns"] = [column for column in pandas["index_columns"] if str(column) not in gone]
    return json.dumps(pandas).encode()


def _for_hugging_face(noted: bytes, origins: Mapping[str, str]) -> bytes:
    """Describe predictions as the labels are described, so that a `ClassLabel`'s codes keep their names."""
    described = json.loads(noted)
    if features := described.get("info", {}).get("features"):
        described["info"]["features"] = {name: features[old] for name, old in origins.items() if old in features}
    return json.dumps(described).encode()
