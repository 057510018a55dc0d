"""Step 2 of reading input: resolve what each column of an opened `InputTable` holds.

`resolve_columns` serves every layout, and a wide table then needs `with_fitted_encodings`. Both may
sample or scan columns, but neither builds baskets.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from cobought._messages import OPTION, format_list
from cobought.exceptions import CoboughtError
from cobought.io.column_names import CUSTOMER_COLUMN, find_referenced_columns
from cobought.io.input_table import InputTable
from cobought.preprocessing.cleaning import ItemCleaner
from cobought.preprocessing.config import (
    NO_CUSTOMER_COLUMN,
    AttributeColumns,
    ColumnEncoding,
    DiscretizationConfig,
    PreprocessingConfig,
)
from cobought.preprocessing.customers import find_customer_column
from cobought.preprocessing.derived_columns import add_derived_columns
from cobought.preprocessing.discretization import fit_encodings, with_numeric_columns
from cobought.preprocessing.layouts import (
    check_scalar_columns,
    resolve_item_columns,
    resolve_layout,
)
from cobought.preprocessing.row_preparation import (
    apply_row_filter,
    fill_within_baskets,
    find_first_line_columns,
    normalize_collated_columns,
)
from cobought.preprocessing.splits import build_split_value_column


@dataclass(frozen=True)
class ResolvedInput:
    """Input rows with their complete column configuration: all that building baskets needs.

    Attributes
    ----------
    table : InputTable
        The filtered rows, with the internal columns that `attributes` requires.
    config : PreprocessingConfig
        The configuration, with the layout and the customer column resolved.
    attributes : AttributeColumns
        The attributes that the job needs for each basket.
    item_columns : sequence of str
        The columns that hold items.
    catalog : pyarrow.Table or None
        The item catalog, which ``config.has_levels`` requires.
    unfiltered_row_count : int or None
        The number of rows before the row filter, if it is known.
    warnings : sequence of str
        Messages for the summary about how columns were interpreted.
    passthrough_columns : sequence of str
        Further columns that each basket keeps as attributes.
    """

    table: InputTable
    config: PreprocessingConfig
    attributes: AttributeColumns
    item_columns: Sequence[str]
    catalog: pa.Table | None = None
    unfiltered_row_count: int | None = None
    warnings: Sequence[str] = ()
    passthrough_columns: Sequence[str] = ()

    @property
    def cleaner(self) -> ItemCleaner:
        """The cleaning settings of this input, which step 3 applies."""
        return ItemCleaner(
            trim=self.table.is_text,
            fold_case=self.config.fold_case,
            excluded_items=self.config.excluded_items,
            max_basket_size=self.config.max_basket_size,
            levels=self.catalog if self.config.has_levels else None,
        )

    @property
    def has_variable_basket_size(self) -> bool:
        """Whether basket size is informative. It is not if each attribute gives one item."""
        return all(encoding.method == "quantity" for encoding in self.config.encodings.values())

    @property
    def is_split_by_customer(self) -> bool:
        return CUSTOMER_COLUMN in self.table.frame.columns and not self.attributes.split_by


def resolve_columns(
    table: InputTable, config: PreprocessingConfig, attributes: AttributeColumns
) -> ResolvedInput:
    """Resolve the layout and the role of each column, and apply the row filter.

    Parameters
    ----------
    table : InputTable
        The opened input.
    config : PreprocessingConfig
        The configuration as far as the options or a stored run define it.
    attributes : AttributeColumns
        The attributes that the job needs for each basket.

    Returns
    -------
    ResolvedInput
        The rows and the completed configuration. Encodings are not fitted yet.

    Raises
    ------
    CoboughtError
        If a column is missing or has an unsuitable type, the layout is ambiguous, or a SQL
        expression is invalid.
    """
    customer_col = config.customer_col if attributes.uses_customers else NO_CUSTOMER_COLUMN
    columns_by_option: dict[str, Sequence[str]] = {
        OPTION.segment_by: attributes.segments,
        OPTION.control_for: attributes.strata,
        OPTION.holdout_by: attributes.split_by or (),
        OPTION.customer_col: _list_customer_columns(customer_col),
    }
    reserved_columns = [name for names in columns_by_option.values() for name in names]
    reserved_columns += find_referenced_columns(attributes.group_sql, table.columns)
    table = table.with_requested_names(columns_by_option)

    table, layout = resolve_layout(table, config.layout, reserved_columns)
    config = replace(config, layout=layout)
    item_columns = resolve_item_columns(table, layout, reserved_columns)
    if layout.name == "wide" and config.encodings:
        table = _conform_to_encodings(table, config.encodings)
        item_columns = list(config.encodings)
    if customer_col is None:
        customer_col = _detect_customer_column(table, config, attributes, item_columns)
        item_columns = [name for name in item_columns if name != customer_col]
    if attributes.value_sql and layout.name != "long":
        raise CoboughtError(f"{OPTION.value_col} needs the long layout, with a line for each item.")

    customer_columns = _list_customer_columns(customer_col)
    key_columns = [*layout.basket_cols, *reserved_columns, *customer_columns]
    filter_and_group_sql = " ".join(sql for sql in (table.where, attributes.group_sql) if sql)
    sql_columns = find_referenced_columns(filter_and_group_sql, table.columns)
    value_columns = find_referenced_columns(attributes.value_sql, table.columns)
    table.check_files([*key_columns, *item_columns, *sql_columns, *value_columns])

    warnings: list[str] = []
    if layout.name == "long":
        candidates = [
            name
            for name in dict.fromkeys([*sql_columns, *attributes.segments])
            if name not in layout.basket_cols and name not in item_columns
        ]
        table, warnings = _fill_first_line_columns(table, layout.basket_cols, candidates)
    table, unfiltered_row_count = apply_row_filter(table)
    table = normalize_collated_columns(table, key_columns)
    table = add_derived_columns(
        table,
        layout,
        attributes,
        item_columns=item_columns,
        customer_column=customer_columns[0] if customer_columns else None,
        sql_columns=sql_columns,
    )

    config = replace(
        config,
        encodings=config.encodings if layout.name == "wide" else {},
        customer_col=customer_col if attributes.uses_customers else None,
    )
    return ResolvedInput(
        table=table,
        config=config,
        attributes=attributes,
        item_columns=item_columns,
        unfiltered_row_count=unfiltered_row_count,
        warnings=warnings,
    )


def with_fitted_encodings(
    resolved: ResolvedInput,
    binning: DiscretizationConfig,
    split_range: tuple[float, float] | None = None,
) -> ResolvedInput:
    """Fit the encodings of a wide table's columns, unless a stored run has supplied them.

    Parameters
    ----------
    resolved : ResolvedInput
        The input. It is returned unchanged if there is nothing to fit.
    binning : DiscretizationConfig
        The user's options for the fit.
    split_range : tuple of float, optional
        Fit on the rows whose split value is in this half-open interval, so that held-out rows do
        not influence the bins. By default all rows are used.

    Returns
    -------
    ResolvedInput
        The input with ``config.encodings`` set, and numeric text columns parsed.

    Raises
    ------
    CoboughtError
        If a column is missing or cannot be encoded, or the table is evidently not wide.
    """
    if resolved.config.layout.name != "wide" or resolved.config.encodings:
        return resolved
    table = resolved.table.with_requested_names(
        {OPTION.bin_edges: binning.edges, OPTION.column_kinds: binning.column_kinds}
    )
    # The call above can change the letter case of the item columns.
    spellings = {name.lower(): name for name in table.columns}
    column_names = [
        spellings[name.lower()]
        for name in resolved.item_columns
        if name not in resolved.attributes.target
    ]
    check_scalar_columns(table, column_names, f"Check {OPTION.ignore_cols}.")
    table = with_numeric_columns(
        table, [name for name in column_names if binning.column_kinds.get(name) != "category"]
    )
    training_rows = table.frame
    if split_range is not None:
        lower_bound, upper_bound = split_range
        split_value = build_split_value_column(resolved.is_split_by_customer)
        training_rows = training_rows.where(
            (split_value >= lower_bound) & (split_value < upper_bound)
        )
    encodings, id_columns = fit_encodings(table, training_rows, column_names, binning)

    warnings = list(resolved.warnings)
    if id_columns:
        warnings.append(f"Columns read as ids, not items: {format_list(id_columns)}.")
    config = replace(resolved.config, encodings=encodings)
    return replace(resolved, table=table, config=config, warnings=warnings)


def _list_customer_columns(customer_col: str | None) -> list[str]:
    if customer_col is None or customer_col == NO_CUSTOMER_COLUMN:
        return []
    return [customer_col]


def _detect_customer_column(
    table: InputTable,
    config: PreprocessingConfig,
    attributes: AttributeColumns,
    item_columns: Sequence[str],
) -> str | None:
    excluded = {*attributes.segments, *attributes.target, *config.encodings}
    excluded.update(config.layout.ignore_cols)
    # In the wide layout every unassigned column is an item column, including the customer's.
    if config.layout.name != "wide":
        excluded.update(item_columns)
    return find_customer_column(table, [name for name in table.columns if name not in excluded])


def _conform_to_encodings(table: InputTable, encodings: Mapping[str, ColumnEncoding]) -> InputTable:
    """Give the columns of a stored run's encodings the spelling and types that those need."""
    if missing_columns := [name for name in encodings if not table.has_column(name)]:
        raise CoboughtError(
            f"{table.name} lacks the columns {format_list(missing_columns)}, "
            "which the rules were mined from."
        )
    table = table.with_requested_names({OPTION.input: encodings})
    numeric_columns = [
        name for name, encoding in encodings.items() if encoding.method != "category"
    ]
    return with_numeric_columns(table, numeric_columns)


def _fill_first_line_columns(
    table: InputTable, basket_cols: Sequence[str], candidates: Sequence[str]
) -> tuple[InputTable, list[str]]:
    """Copy values that only a basket's first line has to its other lines, and warn of that."""
    column_names = find_first_line_columns(table, basket_cols, candidates)
    if not column_names:
        return table, []
    warning = (
        "Columns with a value on each basket's first line only, copied to its other lines: "
        f"{format_list(column_names)}."
    )
    return fill_within_baskets(table, basket_cols, column_names), [warning]
