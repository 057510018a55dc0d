"""What a job contributes to its HTML report."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from cobought._execution.sql import to_column


class FunnelStep(NamedTuple):
    """A number of rows, and the criterion that they meet, such as "significant"."""

    row_count: int
    criterion: str


class RuleChanges(NamedTuple):
    """The result of testing each rule for a change since the previous run."""

    compared_count: int  # of the rules that are in both runs
    changed_count: int
    descriptions: list[str]  # of the most significant changes


class ReportFilter(NamedTuple):
    """The test whose failing rows the report hides by default."""

    condition_sql: str
    label: str  # also the tag of each row that passes
    description: str

    @property
    def title(self) -> str:
        """The text of the filter's checkbox."""
        return f"{self.label.capitalize()} only"


@dataclass(frozen=True, kw_only=True)
class ReportContent:
    """The rows and text of a report.

    Attributes
    ----------
    title : str
        The page's heading.
    renderer : Traversable
        The script, in the job's package, that defines the sentences, table columns and plots of
        the rows. `assets/renderer_support.js` describes its interface.
    row_noun : str
        What the page calls one row, such as "rule". Appending "s" gives the plural.
    rules : DataFrame
        Columns `rule_id`, `antecedent`, `consequent`, `segment_columns`, `value_columns`, and
        those that the SQL expressions use.
    segment_columns : sequence of str
        The columns that the page's segment selector filters by.
    segment_label : str
        The name of that selector.
    value_columns : sequence of str
        The columns that the renderer reads.
    sort_keys_sql : sequence of str
        Numeric or boolean expressions whose descending order puts the best row first.
    row_filter : ReportFilter
        The default filter.
    funnel : sequence of FunnelStep
        The number of rows found, and of those that pass each test.
    warning : str, optional
        Shown at the top, for a run with no row or no significant row.
    """

    title: str
    renderer: Traversable
    row_noun: str
    rules: DataFrame
    segment_columns: Sequence[str]
    segment_label: str
    value_columns: Sequence[str]
    sort_keys_sql: Sequence[str]
    row_filter: ReportFilter
    funnel: Sequence[FunnelStep]
    warning: str | None


def build_rule_key(segment_by: Sequence[str]) -> Column:
    """Return the column `_rule_key`, which identifies a rule and its segment in every run."""
    return F.xxhash64("rule_id", *_list_segment_texts(segment_by)).alias("_rule_key")


def build_segment_label(segment_by: Sequence[str]) -> Column:
    """Return the column `_segment`, which has the segment's values as one text."""
    label = F.concat_ws(" / ", *_list_segment_texts(segment_by)) if segment_by else F.lit("")
    return label.alias("_segment")


def _list_segment_texts(segment_by: Sequence[str]) -> list[Column]:
    return [F.coalesce(to_column(name).cast("string"), F.lit("NULL")) for name in segment_by]
