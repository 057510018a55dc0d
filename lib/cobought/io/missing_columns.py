"""Detect input files that lack a column, where their schemas are not known one by one.

Spark merges the schemas of JSON or ORC files, and reads a missing column as null. So a file is
taken to lack a column if it has no value in it, while another file has one in most rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cobought._execution.paths import to_local_path
from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.column_names import normalize_column_name, normalize_column_names

FILE_COLUMN = "_file"
# A column with a lower non-null fraction in every file is sparse, and may be all null in some.
_MIN_DENSE_FRACTION = 0.75


@dataclass(frozen=True)
class RowsByFile:
    """The rows of several files, each with the URI of its file.

    Attributes
    ----------
    frame : DataFrame
        The columns `data_columns` and `FILE_COLUMN`.
    data_columns : sequence of str
        Stored separately, because asking `frame` would analyze a plan with a scan per file.
    """

    frame: DataFrame
    data_columns: Sequence[str]

    def check_columns(self, used_columns: Sequence[str]) -> None:
        """Raise `CoboughtError` if a file lacks one of `used_columns`. This runs a Spark job."""
        used_names = normalize_column_names(used_columns)
        names = [name for name in self.data_columns if normalize_column_name(name) in used_names]
        if not names:
            return
        aggregates = [F.avg(to_column(name).isNotNull().cast("int")) for name in names]
        rows = sorted(self.frame.groupBy(FILE_COLUMN).agg(*aggregates).collect())
        for index, name in enumerate(names):
            non_null_fractions = {uri: fractions[index] for uri, *fractions in rows}
            all_null_files = [uri for uri, fraction in non_null_fractions.items() if not fraction]
            if all_null_files and max(non_null_fractions.values()) >= _MIN_DENSE_FRACTION:
                raise CoboughtError(
                    f'{to_local_path(all_null_files[0])} has no values in the column "{name}", '
                    f"unlike other input files. Write it again, or leave it out of {OPTION.input}."
                )
