"""Read the rules of a `mine` run, or treat another library's rules as such a run."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cobought._messages import OPTION, format_list
from cobought.exceptions import CoboughtError
from cobought.fpm.metadata import MineMetadata, SearchMetadata
from cobought.fpm.rules.ranking import filter_rules
from cobought.fpm.rules.schema import (
    RULE_SIDES,
    get_sql_type,
    list_rule_columns,
    select_columns_or_null,
    with_rule_id,
)
from cobought.fpm.spec import MINE
from cobought.io.input_table import InputTable
from cobought.io.python_objects import to_input_table
from cobought.preprocessing.config import PreprocessingConfig
from cobought.preprocessing.wide_layout import infer_encodings
from cobought.stats.columns import SCORED_COLUMNS
from cobought.storage.run import Run

_REQUIRED_COLUMNS = (*RULE_SIDES, "confidence")
_SIDE_BY_MLXTEND_NAME = {f"{side}s": side for side in RULE_SIDES}


def select_stored_rules(run: Run, condition: str | None = None) -> DataFrame:
    """Return the rules that meet `condition`, with NULL in columns that their release lacked."""
    metadata = run.metadata
    assert isinstance(metadata, SearchMetadata)
    rules = select_columns_or_null(run.tables["rules"], list_rule_columns(metadata.segment_by))
    return filter_rules(rules, condition, metadata.computed_columns)


def convert_rule_frame(rules: Any, table: InputTable) -> Run:
    """Convert a DataFrame of rules, as cobought, MLlib or mlxtend gives it, to a `mine` run.

    Parameters
    ----------
    rules : DataFrame
        Spark or pandas, with `antecedent`, `consequent` and `confidence`. Any columns before
        `rule_id` are segment columns.
    table : InputTable
        The input that the rules will be applied to. If it is a wide table, its bins are inferred
        from the rules' items.

    Returns
    -------
    Run
        An unpublished run with the table `rules`.
    """
    column_names = [str(name).removesuffix("s") for name in getattr(rules, "columns", ())]
    if missing := [name for name in _REQUIRED_COLUMNS if name not in column_names]:
        raise CoboughtError(
            f"{OPTION.rules} must be a result or a DataFrame of rules, "
            f"but it lacks {format_list(missing)}."
        )
    frame = to_input_table(rules, "the rules").frame.withColumnsRenamed(_SIDE_BY_MLXTEND_NAME)
    has_rule_id = "rule_id" in frame.columns
    segment_by = tuple(frame.columns[: frame.columns.index("rule_id")]) if has_rule_id else ()

    value_columns = [
        name
        for name in list_rule_columns(())
        if name in frame.columns and name not in ("rule_id", *RULE_SIDES)
    ]
    sorted_sides = {side: F.array_sort(F.array_distinct(side)) for side in RULE_SIDES}
    cast_values = {name: F.col(name).cast(get_sql_type(name)) for name in value_columns}
    frame = frame.withColumns(sorted_sides | cast_values)
    if not has_rule_id:
        frame = with_rule_id(frame)
    frame = select_columns_or_null(frame, list_rule_columns(segment_by))

    encodings = infer_encodings(_collect_distinct_items(frame), table.columns)
    metadata = MineMetadata(
        job=MINE.name,
        segment_by=segment_by,
        computed_columns=tuple(name for name in SCORED_COLUMNS if name in value_columns),
        preprocessing=PreprocessingConfig(encodings=encodings),
    )
    return Run(metadata, {"rules": frame})


def _collect_distinct_items(rules: DataFrame) -> list[str]:
    """Return the rules' items as text. The same query detects malformed rules."""
    conditions = [
        f"size({side}) > 0 and not exists({side}, item -> item is null)" for side in RULE_SIDES
    ]
    conditions.append("not arrays_overlap(antecedent, consequent)")
    is_well_formed = F.expr(f"coalesce({' and '.join(conditions)}, false)")
    items_or_null = F.when(is_well_formed, F.concat(*RULE_SIDES).cast("array<string>"))
    distinct_items = rules.select(F.explode_outer(items_or_null).alias("item")).distinct()
    items = [row.item for row in distinct_items.collect()]
    if None in items:
        raise CoboughtError(
            "a rule has an empty side, a null item, or one item on both sides. Remove that rule."
        )
    return items
