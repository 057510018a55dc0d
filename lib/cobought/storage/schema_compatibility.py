"""Keep a table's schema compatible across runs, so that one query can read all of them.

A new run may append columns. Every column of the earlier runs must keep its name and position, and
the new run's values must be castable to its type.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from cobought._execution.sql import get_column_types, quote_identifier, to_column
from cobought._messages import OPTION, format_list
from cobought.exceptions import CoboughtError

_INTEGER_TYPES = ("tinyint", "smallint", "int", "bigint")  # in ascending order of width
# An earlier release inferred these types for the partition values of an input directory, which are
# now strings. So the same segment column can have either type in one output directory.
_PARTITION_VALUE_TYPES = {"string", "bigint", "date"}


class CastResult(NamedTuple):
    """A table after casting, and a warning for each column that could not be cast."""

    frame: DataFrame
    warnings: list[str]


@dataclass(frozen=True)
class StoredSchema:
    """The columns of a table in the latest stored run.

    Attributes
    ----------
    table_name : str
        The table's name, for messages.
    column_types : mapping of str to str
        The SQL type of each column, in the table's order.
    """

    table_name: str
    column_types: Mapping[str, str]

    def check_compatible(self, new_types: Mapping[str, str], store_name: str) -> None:
        """Raise CoboughtError unless columns of `new_types` can be stored with the earlier runs.

        Parameters
        ----------
        new_types : mapping of str to str
            The SQL type of each column of the new run's table, in order.
        store_name : str
            The store's directory or database, for the message.
        """
        if self._is_compatible(new_types):
            return
        stored_differences = _format_differing_columns(self.column_types, new_types)
        compared_types = self._drop_appended_columns(new_types)
        new_differences = _format_differing_columns(compared_types, self.column_types)
        raise CoboughtError(
            f"earlier runs in {store_name} have other segment columns, ids or item types: "
            f"{self.table_name} has {stored_differences} there, and {new_differences} here. "
            f"Choose another {OPTION.output}."
        )

    def cast_columns(self, frame: DataFrame, *, has_fixed_types: bool) -> CastResult:
        """Cast the columns of `frame` to the stored types, where that changes no value.

        A cast from a string column runs a Spark job to check its values.

        Parameters
        ----------
        frame : DataFrame
            The new run's table, whose schema has passed `check_compatible`.
        has_fixed_types : bool
            Whether the store requires a column to have the same type in every run.

        Returns
        -------
        CastResult
            A string column that a cast would change stays a string, and gets a warning.

        Raises
        ------
        CoboughtError
            Instead of that warning, if `has_fixed_types` is true.
        """
        new_types = get_column_types(frame.schema)
        warnings = []
        for name, stored_type in self.column_types.items():
            if new_types[name] == stored_type:
                continue
            cast_column = F.expr(f"try_cast({quote_identifier(name)} as {stored_type})")
            if new_types[name] != "string" or _is_lossless_cast(frame, name, cast_column):
                frame = frame.withColumn(name, cast_column)
                continue
            conflict = (
                f"{name} is {stored_type} in earlier runs of {self.table_name}, but now has "
                "values that are not of that type"
            )
            if has_fixed_types:
                raise CoboughtError(
                    f"{conflict}. Choose another {OPTION.output} and {OPTION.output_database}."
                )
            warnings.append(
                f"{conflict}. To read both runs at once, give the reader its type as string."
            )
        return CastResult(frame, warnings)

    def _is_compatible(self, new_types: Mapping[str, str]) -> bool:
        stored_names = list(self.column_types)
        leading_names = list(new_types)[: len(stored_names)]
        if leading_names != stored_names:
            return False
        return all(_is_castable(new_types[name], self.column_types[name]) for name in stored_names)

    def _drop_appended_columns(self, new_types: Mapping[str, str]) -> dict[str, str]:
        """Drop the columns after the last stored one, as they cause no incompatibility."""
        names = list(new_types)
        stored_indexes = [index for index, name in enumerate(names) if name in self.column_types]
        if stored_indexes:
            names = names[: max(stored_indexes) + 1]
        return {name: new_types[name] for name in names}


def _is_castable(new_type: str, stored_type: str) -> bool:
    both_types = {new_type, stored_type}
    if "string" in both_types and both_types <= _PARTITION_VALUE_TYPES:
        return True
    if new_type.startswith("array<") and stored_type.startswith("array<"):
        new_type = _get_element_type(new_type)
        stored_type = _get_element_type(stored_type)
    if new_type in _INTEGER_TYPES and stored_type in _INTEGER_TYPES:
        return _INTEGER_TYPES.index(new_type) <= _INTEGER_TYPES.index(stored_type)
    return new_type == stored_type


def _get_element_type(array_type: str) -> str:
    return array_type.removeprefix("array<").removesuffix(">")


def _is_lossless_cast(frame: DataFrame, column_name: str, cast_column: Column) -> bool:
    """Whether casting `cast_column` back to a string restores every value of the column."""
    is_restored = cast_column.cast("string").eqNullSafe(to_column(column_name))
    return frame.where(~is_restored).isEmpty()


def _format_differing_columns(
    column_types: Mapping[str, str], other_types: Mapping[str, str]
) -> str:
    """List the columns that `other_types` lacks, or has with another type."""
    columns = [
        f"{quote_identifier(name)} {sql_type}"
        for name, sql_type in column_types.items()
        if other_types.get(name) != sql_type
    ]
    return format_list(columns) if columns else "no such column"
