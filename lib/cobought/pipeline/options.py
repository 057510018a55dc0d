"""The options that several jobs share. Each job's package defines its own."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from cobought._messages import OPTION
from cobought.pipeline.option_types import (
    BinEdges,
    ExactFraction,
    InputColumns,
    Names,
    OptionGroup,
    Options,
    RunKey,
    Separator,
    parse_assignments,
    require_pattern,
)
from cobought.preprocessing.config import NO_CUSTOMER_COLUMN


def _normalize_customer_column(name: str) -> str:
    return NO_CUSTOMER_COLUMN if name.lower() == NO_CUSTOMER_COLUMN else name


DatabaseName = Annotated[
    str,
    require_pattern(
        r"\w+(\.\w+)?", "must be DATABASE or CATALOG.DATABASE, in letters, digits and _"
    ),
    AfterValidator(str.lower),
]
CustomerColumn = Annotated[str, AfterValidator(_normalize_customer_column)]
BinEdgesByColumn = Annotated[dict[str, BinEdges], BeforeValidator(parse_assignments)]
EncodingByColumn = Annotated[
    dict[str, Literal["quantity", "category", "number"]], BeforeValidator(parse_assignments)
]


def define_alpha() -> Any:
    return OptionGroup.STATISTICS.define(
        0.05,
        "The significance level of the tests. Confidence intervals have level 1 - alpha.",
        "FRACTION",
        gt=0,
        lt=1,
    )


def define_holdout_by() -> Any:
    return OptionGroup.STATISTICS.define(
        (),
        "Columns whose values assign baskets to the held-out set. By default the customer or, "
        "without one, the basket.",
        "COLUMNS",
    )


class PublishOptions(Options):
    """Where a run is published, and the checks and retention that go with it."""

    output: str | None = OptionGroup.OUTPUT.define(
        None, "The directory of the output tables.", "DIRECTORY", min_length=1
    )
    output_format: Literal["parquet", "delta", "iceberg"] = OptionGroup.OUTPUT.define(
        "parquet", "The format of the output tables."
    )
    output_database: DatabaseName | None = OptionGroup.OUTPUT.define(
        None,
        "A catalog database for the tables. Delta and Iceberg then need no --output.",
        "DATABASE",
    )
    run: RunKey | None = OptionGroup.OUTPUT.define(
        None,
        "The run's key. Reusing a key replaces that run. By default the current UTC time.",
        "KEY",
    )
    retain: int | None = OptionGroup.OUTPUT.define(
        None,
        "Keep only this many of the greatest keys in the run's series. By default none is dropped.",
        "N",
        ge=1,
    )
    min_baskets: int | None = OptionGroup.OUTPUT.define(
        None, "Publish nothing, and exit with status 3, if the input has fewer baskets.", "N", ge=0
    )
    max_input_drop: ExactFraction | None = OptionGroup.OUTPUT.define(
        None,
        "Publish nothing, and exit with status 3, if the basket count fell by more than this "
        "fraction since the latest run of the series. By default 0.5 with --retain, else 1.",
        "FRACTION",
        ge=0,
        le=1,
    )

    @model_validator(mode="after")
    def _check_destination(self) -> Self:
        if self.output_format == "iceberg" and not self.output_database:
            raise ValueError(f"{OPTION.output_format('iceberg')} needs {OPTION.output_database}.")
        is_managed_table = self.output_database and self.output_format != "parquet"
        if not (self.output or is_managed_table):
            raise ValueError(f"{OPTION.output} is required.")
        return self


class InputOptions(Options):
    """How input rows become baskets. Every job has these options."""

    layout: Literal["list", "long", "wide", "ragged"] | None = OptionGroup.LAYOUT.define(
        None, "What one input row holds. By default it is inferred from the flags or the data."
    )
    basket_col: InputColumns = OptionGroup.LAYOUT.define(
        (), "Columns that together identify a basket.", "COLUMNS"
    )
    item_col: str | None = OptionGroup.LAYOUT.define(
        None, "Long layout: the column with one item per row.", "COLUMN"
    )
    items_col: str | None = OptionGroup.LAYOUT.define(
        None,
        "List layout: the column with a basket's items, a pattern of columns such as 'Item *', "
        "or a nested field such as lines.sku.",
        "COLUMN",
    )
    item_separator: Separator | None = OptionGroup.LAYOUT.define(
        None, "The separator between items in a text cell or a ragged line.", "TEXT"
    )
    ignore_cols: InputColumns = OptionGroup.LAYOUT.define(
        (),
        "Wide and ragged layouts: columns that hold no items, by name or by position from 1.",
        "COLUMNS",
    )
    bins: int = OptionGroup.DISCRETIZATION.define(
        5, "Wide layout: the number of quantile bins of each numeric column.", "N", ge=2, le=100
    )
    bin_edges: BinEdgesByColumn = OptionGroup.DISCRETIZATION.define(
        {}, "Wide layout: explicit bin edges, such as age=30:50,hours=40.", "COLUMN=EDGES"
    )
    column_kinds: EncodingByColumn = OptionGroup.DISCRETIZATION.define(
        {},
        "Wide layout: read columns as quantity, category or number, such as zip=category.",
        "COLUMN=KIND",
    )
    where: str | None = OptionGroup.FILTERS.define(
        None, "A SQL condition on the input rows. It also prunes partitions.", "SQL"
    )
    exclude_items: Names = OptionGroup.FILTERS.define(
        (), "Items to remove from every basket, such as carrier bags.", "ITEMS"
    )
    fold_case: bool = OptionGroup.FILTERS.define(
        False, "Convert items to lower case, which merges those that differ only in case."
    )
    max_basket_size: int | None = OptionGroup.FILTERS.define(
        None, "Drop baskets that have more items than this.", "N", ge=1
    )


class SignificanceOptions(InputOptions):
    """The options of jobs that run significance tests."""

    alpha: float = define_alpha()
    customer_col: CustomerColumn | None = OptionGroup.STATISTICS.define(
        None,
        "The column of customer ids. By default it is detected by its name; none disables that.",
        "COLUMN",
    )


class ItemTableOptions(SignificanceOptions):
    """The options of jobs that accept an item table."""

    item_key: str | None = OptionGroup.ITEM_TABLE.define(
        None,
        "The item table's key column. By default the item column's name, else its first column.",
        "COLUMN",
    )
    item_label: Names = OptionGroup.ITEM_TABLE.define(
        (), "Columns of the item table that form a product's label.", "COLUMNS"
    )
    levels: Names = OptionGroup.ITEM_TABLE.define(
        (),
        "Hierarchy columns of the item table to mine at; item means the products themselves.",
        "COLUMNS",
    )
