"""Convert a job's options, and the configuration stored with its rules, to a resolved input."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from cobought._execution.frames import collect_arrow_table
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.column_names import match_item_columns
from cobought.io.input_table import InputTable
from cobought.pipeline.context import JobContext
from cobought.pipeline.options import (
    InputOptions,
    ItemTableOptions,
    SignificanceOptions,
)
from cobought.preprocessing.column_resolution import (
    ResolvedInput,
    resolve_columns,
    with_fitted_encodings,
)
from cobought.preprocessing.config import (
    NO_CUSTOMER_COLUMN,
    AttributeColumns,
    DiscretizationConfig,
    LayoutConfig,
    PreprocessingConfig,
)
from cobought.preprocessing.item_catalog import read_item_catalog
from cobought.registry import get_job_spec
from cobought.storage.run import Run

_PARTITION_COLUMNS = ("run", "job")


def resolve_job_columns(
    context: JobContext[InputOptions], attributes: AttributeColumns
) -> ResolvedInput:
    """Resolve which input columns hold the items and attributes.

    If the job applies stored rules, their preprocessing fills in what the options leave open, so
    that equal rows give equal items.

    Parameters
    ----------
    context : JobContext
        Supplies the input table, the options and the rules' run.
    attributes : AttributeColumns
        What the job needs to know about each basket besides its items.

    Returns
    -------
    ResolvedInput
        Complete, except for the item catalog and a wide table's encodings.
    """
    options = context.options
    table = context.inputs.table
    rules_run = context.inputs.rules_run
    config = _merge_config(options, get_stored_config(rules_run), table)
    resolved = resolve_columns(table, config, attributes)
    if rules_run and config.has_levels:
        resolved = replace(resolved, catalog=_load_stored_catalog(rules_run))
    return resolved


def with_encodings(
    resolved: ResolvedInput,
    options: InputOptions,
    training_range: tuple[float, float] | None = None,
) -> ResolvedInput:
    """Fit the encodings of a wide table's columns, unless the rules' run supplied them.

    This reads the input, so call it after all cheaper checks. `training_range` restricts the fit to
    the rows with those split values.
    """
    discretization = DiscretizationConfig(options.bins, options.bin_edges, options.column_kinds)
    return with_fitted_encodings(resolved, discretization, training_range)


def with_item_catalog(
    resolved: ResolvedInput, context: JobContext[ItemTableOptions], across: str | None = None
) -> ResolvedInput:
    """Attach the job's item table, if it has one. `across` names the column of item groups."""
    options = context.options
    item_table = context.inputs.item_table
    if item_table is None:
        if options.levels or options.item_label or options.item_key or across:
            raise CoboughtError(
                f"{OPTION.levels}, {OPTION.across}, {OPTION.item_key} and {OPTION.item_label} "
                f"need {OPTION.item_table}."
            )
        return resolved

    catalog = read_item_catalog(
        item_table.with_requested_names({OPTION.item_key: [options.item_key]}),
        replace(resolved.cleaner, trim=resolved.cleaner.trim or item_table.is_text),
        key_choices=[name for name in (options.item_key, options.item_col, "item") if name],
        labels=options.item_label,
        levels=options.levels,
        across=across,
    )
    config = replace(resolved.config, has_levels=bool(options.levels))
    return replace(resolved, catalog=catalog, config=config)


def build_layout_config(options: InputOptions) -> LayoutConfig:
    """Return the layout as far as the options state or imply it."""
    return LayoutConfig(
        name=options.layout or _infer_layout_name(options),
        basket_cols=options.basket_col,
        item_col=options.item_col,
        items_col=options.items_col,
        item_separator=options.item_separator,
        ignore_cols=options.ignore_cols,
    )


def get_stored_config(rules_run: Run | None) -> PreprocessingConfig:
    """Return the preprocessing that the rules were mined with, or the default without rules."""
    if rules_run and rules_run.metadata.preprocessing:
        return rules_run.metadata.preprocessing
    return PreprocessingConfig()


def check_no_name_conflict(
    input_columns: Sequence[str], output_columns: Sequence[str], option: str
) -> None:
    """Raise if an input column that `option` copies to the output has a name that is in use."""
    used_names = {*output_columns, *_PARTITION_COLUMNS}
    for name in input_columns:
        if name.lower() in used_names or name.startswith("_"):
            raise CoboughtError(
                f'{option} "{name}" conflicts with a column of the result. Rename it.'
            )
        used_names.add(name.lower())


def _infer_layout_name(options: InputOptions) -> str | None:
    if {"bins", "bin_edges", "column_kinds"} & options.model_fields_set:
        return "wide"
    if options.item_col:
        return "long"
    return "list" if options.items_col else None


def _merge_config(
    options: InputOptions, stored: PreprocessingConfig, table: InputTable
) -> PreprocessingConfig:
    layout = build_layout_config(options)
    if not layout.name:
        layout = _inherit_layout(layout, stored.layout, table)
    customer_col = options.customer_col if isinstance(options, SignificanceOptions) else None
    return PreprocessingConfig(
        layout=layout,
        encodings=stored.encodings,
        fold_case=options.fold_case or stored.fold_case,
        excluded_items=tuple(dict.fromkeys((*options.exclude_items, *stored.excluded_items))),
        has_levels=stored.has_levels,
        max_basket_size=options.max_basket_size or stored.max_basket_size,
        customer_col=customer_col or _inherit_customer_column(stored, table),
    )


def _inherit_layout(
    requested: LayoutConfig, stored: LayoutConfig, table: InputTable
) -> LayoutConfig:
    """Return the stored layout if `table` has its columns, and otherwise the requested one."""
    if table.generated_id_columns or stored.name == "ragged":
        return requested
    basket_cols = requested.basket_cols or (stored.basket_cols if stored.name == "long" else ())
    item_source = stored.item_col or stored.items_col
    has_items = stored.name == "wide" or (
        item_source and match_item_columns(item_source, table.columns)
    )
    if not (has_items and all(map(table.has_column, basket_cols))):
        return requested
    return replace(
        stored,
        basket_cols=basket_cols,
        item_separator=requested.item_separator or stored.item_separator,
        ignore_cols=requested.ignore_cols,
    )


def _inherit_customer_column(stored: PreprocessingConfig, table: InputTable) -> str | None:
    name = stored.customer_col
    is_applicable = name and (name == NO_CUSTOMER_COLUMN or table.has_column(name))
    return name if is_applicable else None


def _load_stored_catalog(rules_run: Run) -> pa.Table:
    table_name = get_job_spec(rules_run.metadata.job).catalog_table
    assert table_name
    return collect_arrow_table(rules_run.tables[table_name])
