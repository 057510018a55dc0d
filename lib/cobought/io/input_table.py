"""`InputTable`: a DataFrame of input rows, with metadata about its source."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql.types import DataType

from cobought._execution.sql import quote_identifier
from cobought._messages import OPTION, format_list
from cobought.exceptions import CoboughtError
from cobought.io.column_names import (
    BLANK_COLUMN,
    INTERNAL_COLUMNS,
    normalize_column_name,
    normalize_column_names,
)
from cobought.io.missing_columns import RowsByFile
from cobought.io.text.values import ValueFormat

SAMPLE_ROW_COUNT = 2000
MAX_LISTED_COLUMNS = 30  # in an error message


@dataclass(frozen=True)
class InputTable:
    """The rows of an input, before they are grouped into baskets.

    Attributes
    ----------
    frame : DataFrame
        The rows. It may also have some of `INTERNAL_COLUMNS`.
    name : str
        How messages refer to the input: its path, its table name or a description.
    format : str
        A description of the storage format, for the summary.
    where : str or None
        The SQL condition that is still to be applied to `frame`. Conjuncts that were applied by
        partition pruning have been removed from it.
    value_format : ValueFormat
        How string columns write numbers and dates.
    is_text : bool
        Whether the source is delimited text, whose columns are all strings.
    sample_rows : pandas.DataFrame or None
        The first rows, if they were parsed while opening the input. Its column names are
        normalized.
    is_ragged : bool
        Whether each row is a line of text that is already split into the array column `items`.
    generated_id_columns : tuple of str
        Columns that are not in the source, and were added to identify baskets.
    partitions : tuple of str
        Columns whose values come from `column=value` directory names.
    never_null : collection of str
        Normalized names of the columns that need no check for nulls: partition columns, and those
        for which Parquet statistics show none.
    column_conflicts : mapping of str to str
        For Parquet: an error message for each column that some file lacks or stores in an
        incompatible type, by normalized name.
    rows_by_file : RowsByFile or None
        For several JSON or ORC files: the rows with their paths, from which `check_files` infers
        whether a file lacks a column.
    """

    frame: DataFrame
    name: str = "the input"
    format: str = "DataFrame"
    where: str | None = None
    value_format: ValueFormat = field(default_factory=ValueFormat)
    is_text: bool = False
    sample_rows: pd.DataFrame | None = None
    is_ragged: bool = False
    generated_id_columns: tuple[str, ...] = ()
    partition_columns: tuple[str, ...] = ()
    non_null_columns: Collection[str] = ()
    column_conflicts: Mapping[str, str] = field(default_factory=dict)
    rows_by_file: RowsByFile | None = None

    @property
    def columns(self) -> list[str]:
        """The column names, without the internal ones."""
        return [name for name in self.frame.columns if name not in INTERNAL_COLUMNS]

    def get_type(self, name: str) -> DataType:
        """Return the type of the column with exactly this name."""
        return self.frame.schema[name].dataType

    def has_column(self, name: str) -> bool:
        """Return whether a column has this name, ignoring letter case and padding."""
        return normalize_column_name(name) in normalize_column_names(self.columns)

    def with_requested_names(
        self, names_by_option: Mapping[str, Iterable[str | None]]
    ) -> "InputTable":
        """Rename columns to the user's spelling, which may differ in letter case and padding.

        Parameters
        ----------
        names_by_option : mapping of str to iterable of str or None
            For each option's `OPTION` placeholder, the column names that the user gave for it.
            None and empty names are skipped.

        Returns
        -------
        InputTable
            A table in which each requested name is the exact name of a column.

        Raises
        ------
        CoboughtError
            If a name matches no column, or more than one.
        """
        column_names = list(self.frame.columns)
        for option, requested_names in names_by_option.items():
            for name in filter(None, requested_names):
                column_names[self._find_column_index(column_names, name, option)] = name
        if column_names == self.frame.columns:
            return self
        return replace(self, frame=self.frame.toDF(*column_names))

    def get_sample_rows(self, names: Sequence[str]) -> pd.DataFrame:
        """Return the first rows. This runs a Spark job, unless `sample_rows` has the columns.

        Parameters
        ----------
        names : sequence of str
            The columns to return.

        Returns
        -------
        pandas.DataFrame
            At most `SAMPLE_ROW_COUNT` rows that are not blank, with the values cast to strings.
        """
        normalized_names = [normalize_column_name(name) for name in names]
        if self.sample_rows is not None and set(normalized_names) <= set(self.sample_rows.columns):
            return self.sample_rows[normalized_names].set_axis(list(names), axis=1)
        frame = self.frame
        if BLANK_COLUMN in frame.columns:
            frame = frame.where(f"not {BLANK_COLUMN}")
        casts = [f"cast({quote_identifier(name)} as string)" for name in names]
        rows = frame.selectExpr(*casts).limit(SAMPLE_ROW_COUNT).collect()
        return pd.DataFrame(rows, columns=list(names), dtype=object)

    def check_files(self, used_columns: Sequence[str]) -> None:
        """Check that the input files agree on the columns that the job reads.

        Parameters
        ----------
        used_columns : sequence of str
            The columns to check. The files may differ in any other.

        Raises
        ------
        CoboughtError
            If a file lacks one of `used_columns`, or stores it in an incompatible type.
        """
        for name in used_columns:
            if conflict := self.column_conflicts.get(normalize_column_name(name)):
                raise CoboughtError(conflict)
        if self.rows_by_file is not None:
            self.rows_by_file.check_columns(used_columns)

    def _find_column_index(self, column_names: Sequence[str], name: str, option: str) -> int:
        indices = [
            index
            for index, column_name in enumerate(column_names)
            if normalize_column_name(column_name) == normalize_column_name(name)
        ]
        if len(indices) > 1:
            raise CoboughtError(f'{self.name} has two columns named "{name}". Rename one.')
        if not indices:
            remedy = f"Set {option} to one of them"
            if self.is_text and name.isdecimal():
                remedy += f" or, if it has no header, add {OPTION.no_header}"
            available = format_list(self.columns, MAX_LISTED_COLUMNS)
            raise CoboughtError(
                f'no column "{name}" in {self.name} (it has {available}). {remedy}.'
            )
        return indices[0]
