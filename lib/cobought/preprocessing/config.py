"""The configuration that converts input rows to baskets.

A run stores its `PreprocessingConfig` as JSON in ``runs.details``, so that later input is converted
in the same way. Each field of `PreprocessingConfig` and `LayoutConfig` is serialized under its
``alias`` metadata or, without one, under its name. A `ColumnEncoding` is serialized as a list.

The stored keys and values must not change. Unknown keys are ignored on reading, so an existing run
would silently get the default of a renamed field. To rename one, keep its stored key as the alias.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

NO_CUSTOMER_COLUMN = "none"  # the value of `customer_col` that disables customer detection


class ColumnEncoding(NamedTuple):
    """How one column of a wide table becomes items.

    It is stored as the list ``[method, edges]``, so the order of the fields and the values of
    `method` must not change.

    Attributes
    ----------
    method : str
        For a column ``x``:

        - "quantity": the item ``x`` where the value is positive.
        - "category": the item ``x=value``.
        - "number": the item of the value's bin, such as ``x=[10,20)``.
        - "thresholds": ``x<edge`` or ``x>=edge`` for every edge, for classification.
    edges : sequence of float
        The ascending bin edges, for "number" and "thresholds".
    """

    method: str
    edges: Sequence[float] = ()


@dataclass(frozen=True)
class LayoutConfig:
    """What one input row is. The fields are serialized; see the module's docstring.

    Attributes
    ----------
    name : str or None
        "long" (a row per item of a basket), "list" (a row per basket, with a list of items),
        "ragged" (a row per basket, with an item in each cell) or "wide" (a row per basket, with a
        column per item or attribute). None until `resolve_layout` infers it.
    basket_cols : tuple of str
        The columns that identify a basket.
    item_col : str or None
        The item column of the long layout.
    items_col : str or None
        The items of the list layout: a column, a field such as ``lines.sku``, or a glob pattern.
    item_separator : str or None
        The delimiter between items in a text cell.
    ignore_cols : tuple of str
        Columns that hold no items.
    """

    name: str | None = field(default=None, metadata={"alias": "kind"})
    basket_cols: tuple[str, ...] = ()
    item_col: str | None = None
    items_col: str | None = None
    item_separator: str | None = None
    ignore_cols: tuple[str, ...] = ()


@dataclass(frozen=True)
class PreprocessingConfig:
    """How rows become baskets. The fields are serialized; see the module's docstring.

    Attributes
    ----------
    layout : LayoutConfig
        What one input row is.
    encodings : dict of str to ColumnEncoding
        The encoding of each item column of a wide table. Empty until they are fitted.
    fold_case : bool
        Whether items are converted to lower case.
    excluded_items : tuple of str
        Items that are removed from every basket.
    has_levels : bool
        Whether each item is replaced by its ``mined_as`` names in the item catalog.
    max_basket_size : int or None
        Baskets with more distinct items are dropped.
    customer_col : str or None
        The customer column. None detects it by name, and `NO_CUSTOMER_COLUMN` uses none.
    """

    layout: LayoutConfig = LayoutConfig()
    encodings: dict[str, ColumnEncoding] = field(default_factory=dict, metadata={"alias": "cuts"})
    fold_case: bool = False
    excluded_items: tuple[str, ...] = field(default=(), metadata={"alias": "excluded"})
    has_levels: bool = field(default=False, metadata={"alias": "levels"})
    max_basket_size: int | None = None
    customer_col: str | None = None


@dataclass(frozen=True)
class DiscretizationConfig:
    """The user's options for fitting the encodings of a wide table.

    Attributes
    ----------
    bins : int
        The target number of equal-frequency bins for a numeric column.
    edges : mapping of str to sequence of float
        Bin edges by column, which replace the fitted ones.
    column_kinds : mapping of str to str
        "quantity", "category" or "number" by column, which replaces the inferred method.
    """

    bins: int = 5
    edges: Mapping[str, Sequence[float]] = field(default_factory=dict)
    column_kinds: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class AttributeColumns:
    """The attributes that a job needs for each basket, besides its items.

    Attributes
    ----------
    segments : sequence of str
        Columns whose combinations are mined separately. They are part of a basket's key.
    strata : sequence of str
        Columns to control for. All lines of a basket must agree in them.
    group_sql : str or None
        A SQL expression for the group that a basket is compared in.
    uses_customers : bool
        Whether the job needs each basket's customer.
    split_by : sequence of str or None
        Columns whose values assign baskets to the sides of a split. An empty sequence splits by
        customer or, without one, by basket id. None means that the job makes no split.
    value_sql : str or None
        A SQL expression for each line's monetary value.
    target : sequence of str
        The columns to predict, which a split must not depend on.
    """

    segments: Sequence[str] = ()
    strata: Sequence[str] = ()
    group_sql: str | None = None
    uses_customers: bool = False
    split_by: Sequence[str] | None = None
    value_sql: str | None = None
    target: Sequence[str] = ()
