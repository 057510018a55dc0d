"""Derive Spark schemas from Parquet footers, and merge the schemas of different files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import types as T

from cobought._execution.paths import to_local_path
from cobought._execution.schemas import to_spark_type
from cobought._messages import OPTION
from cobought.io.column_names import normalize_column_name, normalize_column_names
from cobought.io.data_types import find_common_type, to_spark_compatible_type

_SPARK_SCHEMA_KEY = b"org.apache.spark.sql.parquet.row.metadata"
_NULLABILITY_KEYS = {"nullable", "containsNull", "valueContainsNull"}
_UNREADABLE_KEY = "unreadable"  # in the metadata of a field whose type Spark does not support


@dataclass
class SchemaGroup:
    """Parquet files with the same schema. Columns are identified by their normalized names.

    Attributes
    ----------
    fields : dict of str to StructField
        Each column's stored name and Spark type.
    nanosecond_columns : set of str
        Timestamp columns in nanoseconds, which Spark can read only as integers.
    files : list of str
        The URIs of the files.
    columns_with_nulls : set of str
        Columns whose statistics are missing, or count a null, in some row group.
    uncompressed_bytes : int
        The total size of the row groups.
    """

    fields: dict[str, T.StructField] = field(default_factory=dict)
    nanosecond_columns: set[str] = field(default_factory=set)
    files: list[str] = field(default_factory=list)
    columns_with_nulls: set[str] = field(default_factory=set)
    uncompressed_bytes: int = 0

    @classmethod
    def from_footer(cls, footer: pq.FileMetaData) -> "SchemaGroup":
        """Create a group with the schema of `footer`, and no files yet."""
        if spark_schema_json := (footer.metadata or {}).get(_SPARK_SCHEMA_KEY):
            schema = T.StructType.fromJson(json.loads(spark_schema_json, object_hook=_set_nullable))
            return cls({normalize_column_name(column.name): column for column in schema})

        leaf_columns = map(footer.schema.column, range(footer.num_columns))
        int96_columns = {leaf.path for leaf in leaf_columns if leaf.physical_type == "INT96"}
        group = cls()
        for column in footer.schema.to_arrow_schema():
            # Arrow reports legacy INT96 timestamps in nanoseconds, but Spark reads them natively.
            arrow_type = pa.timestamp("us", "UTC") if column.name in int96_columns else column.type
            key = normalize_column_name(column.name)
            group.fields[key] = _to_spark_field(column.name, arrow_type)
            if pa.types.is_timestamp(arrow_type) and arrow_type.unit == "ns":
                group.nanosecond_columns.add(key)
        return group

    def add_file(self, uri: str, footer: pq.FileMetaData) -> None:
        """Add a file, with the sizes and null counts of its row groups."""
        self.files.append(uri)
        for row_group in map(footer.row_group, range(footer.num_row_groups)):
            self.uncompressed_bytes += row_group.total_byte_size
            for chunk in map(row_group.column, range(row_group.num_columns)):
                if not (chunk.is_stats_set and chunk.statistics.null_count == 0):
                    self.columns_with_nulls.add(normalize_column_name(chunk.path_in_schema))

    def merge(self, other: "SchemaGroup") -> None:
        """Add the files of a group with the same schema, and keep `files` sorted."""
        self.files = sorted(self.files + other.files)
        self.columns_with_nulls |= other.columns_with_nulls
        self.uncompressed_bytes += other.uncompressed_bytes


def merge_schemas(
    groups: Sequence[SchemaGroup], partition_columns: Sequence[str]
) -> tuple[list[T.StructField], dict[str, str]]:
    """Compute one schema for the files of all `groups`.

    Parameters
    ----------
    groups : sequence of SchemaGroup
        The first group with a column determines its spelling and its position.
    partition_columns : sequence of str
        Stored columns with these names are omitted, because directory names take precedence.

    Returns
    -------
    fields : list of StructField
        The union of the columns, each in the common type of the files that are compatible.
    conflicts : dict of str to str
        An error message for each column that some file lacks or has in an incompatible type, by
        normalized name. A conflict is an error only if the job uses that column.
    """
    partition_keys = normalize_column_names(partition_columns)
    fields = []
    conflicts = {}
    for key in dict.fromkeys(key for group in groups for key in group.fields):
        if key in partition_keys:
            continue
        merged_field, conflict = _merge_column(groups, key)
        fields.append(merged_field)
        if conflict:
            remedy = f"Write those files again, or leave them out of {OPTION.input}."
            conflicts[key] = f"{conflict} {remedy}"
    return fields, conflicts


def _merge_column(groups: Sequence[SchemaGroup], key: str) -> tuple[T.StructField, str | None]:
    """Return the merged field, and a description of the last conflict, if any."""
    first_group = next(group for group in groups if key in group.fields)
    first_path = to_local_path(first_group.files[0])
    name = first_group.fields[key].name
    data_type = first_group.fields[key].dataType
    conflict = None
    for group in groups:
        path = to_local_path(group.files[0])
        stored_field = group.fields.get(key)
        if stored_field is None:
            conflict = f'{path} lacks the column "{name}", which {first_path} has.'
        elif stored_field.metadata.get(_UNREADABLE_KEY):
            conflict = f'Spark cannot read the type of column "{name}" in {path}.'
        elif common_type := find_common_type(data_type, stored_field.dataType):
            data_type = common_type
        else:
            conflict = (
                f'column "{name}" is {stored_field.dataType.simpleString()} in {path}, '
                f"but {data_type.simpleString()} in {first_path}."
            )
    if data_type == T.NullType():
        data_type = T.StringType()
    return T.StructField(name, data_type), conflict


def _set_nullable(json_object: dict[str, object]) -> dict[str, object]:
    return json_object | dict.fromkeys(json_object.keys() & _NULLABILITY_KEYS, True)


def _to_spark_field(name: str, arrow_type: pa.DataType) -> T.StructField:
    try:
        compatible_type = to_spark_compatible_type(arrow_type)
        return T.StructField(name, to_spark_type(compatible_type))
    except Exception:
        return T.StructField(name, T.NullType(), metadata={_UNREADABLE_KEY: True})
