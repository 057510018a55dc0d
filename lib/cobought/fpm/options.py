"""The options of `mine`, `pairs` and `score`, and their bases, which other jobs extend."""

from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from cobought._kernels.limits import MAX_INT32
from cobought._messages import OPTION
from cobought.pipeline.option_types import (
    MAX_COUNT,
    ExactFraction,
    InputColumns,
    InputReference,
    Names,
    OptionGroup,
    Options,
    RankingMeasure,
    parse_assignments,
    parse_names,
    require_choice,
)
from cobought.pipeline.options import (
    ItemTableOptions,
    SignificanceOptions,
    define_alpha,
    define_holdout_by,
)
from cobought.stats.columns import MEASURE_CHOICES
from cobought.stats.measures import STRENGTH_MEASURES

MAX_ITEMSET_LIMIT = 10**11
MAX_JACCARD_LENGTH = 6  # the union of k items costs 2^k subset look-ups

MeasureNames = Annotated[
    tuple[Annotated[str, require_choice(MEASURE_CHOICES)], ...], BeforeValidator(parse_names)
]
MeasureThreshold = Annotated[
    dict[Annotated[str, require_choice(STRENGTH_MEASURES)], Annotated[float, Field(gt=0, le=1)]],
    BeforeValidator(parse_assignments),
]


def define_control_for() -> Any:
    return OptionGroup.STATISTICS.define(
        (),
        "Confirm a rule only if it also holds within the strata of these columns, such as store "
        "or week.",
        "COLUMNS",
    )


def define_stored_rule_filter() -> Any:
    return OptionGroup.RULES.define(None, "A SQL condition that selects stored rules.", "SQL")


class ScoreOptions(Options):
    """The options of `score`."""

    measures: MeasureNames = OptionGroup.STATISTICS.define(
        ("all",),
        "The measures to compute. The names intervals and significance select groups of columns.",
        "MEASURES",
    )
    alpha: float = define_alpha()


class SearchOptions(SignificanceOptions):
    """The thresholds of a frequent itemset search."""

    min_support: ExactFraction | None = OptionGroup.SEARCH.define(
        None,
        "The minimum fraction of baskets that contain an itemset. Without either threshold: 0.005.",
        "FRACTION",
        gt=0,
        le=1,
    )
    min_count: int | None = OptionGroup.SEARCH.define(
        None,
        "The minimum number of baskets that contain an itemset. Without either threshold, or with "
        "--segment-by or --mine-by: 5.",
        "N",
        ge=1,
        le=MAX_COUNT,
    )
    max_itemsets: int = OptionGroup.LIMITS.define(
        20_000_000, "Fail if the search finds more itemsets.", "N", ge=1, le=MAX_ITEMSET_LIMIT
    )


class AssociationOptions(ItemTableOptions, SearchOptions):
    """The options that rules and pairs have in common."""

    segment_by: InputColumns = OptionGroup.SEARCH.define(
        (), "Mine each combination of values of these columns separately, in one pass.", "COLUMNS"
    )
    min_customers: int | None = OptionGroup.SELECTION.define(
        None, "The minimum number of distinct customers of a rule or pair.", "N", ge=1
    )
    across: str | None = OptionGroup.ITEM_TABLE.define(
        None,
        "Keep only associations whose sides differ in this column of the item table.",
        "COLUMN",
    )
    value_col: Annotated[str | None, InputReference.SQL_EXPRESSION] = OptionGroup.LAYOUT.define(
        None, "Long layout: a row's sales or margin, as a column or a SQL expression.", "SQL"
    )
    keep: str | None = OptionGroup.SELECTION.define(
        None, "A SQL condition on the columns of the rules or pairs.", "SQL"
    )
    rank_by: RankingMeasure | None = OptionGroup.SELECTION.define(
        None,
        "Order by this measure alone: by its lower confidence bound if computed, else by its "
        "value, else by confidence. The default order is beyond basket size, then significant, "
        "then the lower bound of cosine.",
        "MEASURE",
    )

    @model_validator(mode="after")
    def _check_ranking(self) -> Self:
        if self.rank_by == "extra_value" and not self.value_col:
            raise ValueError(f"{OPTION.rank_by('extra_value')} needs {OPTION.value_col}.")
        return self


class PairsOptions(AssociationOptions):
    """Find the pairs of products that sell together, and each product's best partners."""

    min_support: ExactFraction | None = OptionGroup.SEARCH.define(
        None,
        "The minimum fraction of baskets that contain a pair. Without either threshold: 0.00001.",
        "FRACTION",
        gt=0,
        le=1,
    )
    min_count: int | None = OptionGroup.SEARCH.define(
        None,
        "The minimum number of baskets that contain a pair. Without either threshold, or with "
        "--segment-by: 5.",
        "N",
        ge=1,
        le=MAX_COUNT,
    )
    top_k: int = OptionGroup.SELECTION.define(
        10, "The number of partners per product in the related table.", "K", ge=1, le=MAX_INT32
    )
    top_pairs: int | None = OptionGroup.SELECTION.define(
        None, "Keep only this many of each segment's best pairs in the pairs table.", "N", ge=1
    )

    @model_validator(mode="after")
    def _check_symmetric_ranking(self) -> Self:
        if self.rank_by in ("confidence", "conviction"):
            raise ValueError(
                f"a pair has two values of {self.rank_by}. "
                f"Use {OPTION.rank_by('max_confidence')} or all_confidence."
            )
        return self


class RuleOptions(ScoreOptions, AssociationOptions):
    """The options of jobs that mine rules of any length."""

    max_length: int = OptionGroup.SEARCH.define(
        4, "The maximum number of items in an itemset; 0 means no limit.", "N", ge=0
    )
    max_rules: int = OptionGroup.LIMITS.define(
        20_000_000, "Fail if the result has more rules.", "N", ge=1, le=MAX_COUNT
    )
    engine: Literal["numba", "mllib"] = OptionGroup.RUNTIME.define(
        "numba", "The compiled engine, or pyspark.ml's FPGrowth. Both give the same tables."
    )
    min_confidence: ExactFraction = OptionGroup.SEARCH.define(
        Decimal("0.1"), "The minimum confidence of a rule.", "FRACTION", ge=0, le=1
    )
    top_k: int | None = OptionGroup.SELECTION.define(
        None, "Keep only this many of each segment's best rules.", "K", ge=1, le=MAX_INT32
    )
    top_k_per: Literal["antecedent", "consequent"] | None = OptionGroup.SELECTION.define(
        None, "Apply --top-k to each antecedent or each consequent."
    )
    mine_by: MeasureThreshold = OptionGroup.SEARCH.define(
        {},
        "Search by a threshold on a null-invariant measure of the itemset, such as cosine=0.2.",
        "MEASURE=MIN",
        max_length=1,
    )
    antecedent_items: Names = OptionGroup.SEARCH.define(
        (), "Allow only these items in an antecedent.", "ITEMS"
    )
    consequent_items: Names = OptionGroup.SEARCH.define(
        (), "Allow only these items in a consequent.", "ITEMS"
    )
    max_consequent_length: int = OptionGroup.SEARCH.define(
        1, "The maximum number of items in a consequent.", "N", ge=1, le=40
    )
    drop_redundant: bool = OptionGroup.SELECTION.define(
        False, "Drop a rule if one with a subset of its antecedent is at least as confident."
    )

    @property
    def filters_scored_rules(self) -> bool:
        """Whether some rules are dropped after they have been counted and scored."""
        return bool(self.keep or self.top_k or self.min_customers)

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.top_k_per and not self.top_k:
            raise ValueError(f"{OPTION.top_k_per} needs {OPTION.top_k}.")
        if self.mine_by and self.engine != "numba":
            raise ValueError(f"{OPTION.mine_by} needs {OPTION.engine('numba')}.")
        if "jaccard" in self.mine_by and not 1 <= self.max_length <= MAX_JACCARD_LENGTH:
            raise ValueError(
                f"an itemset's jaccard is computed for up to {MAX_JACCARD_LENGTH} items. "
                f"Set {OPTION.max_length} to {MAX_JACCARD_LENGTH} or less."
            )
        return self


class MineOptions(RuleOptions):
    """Find frequent itemsets and association rules, with their measures and significance."""

    itemsets: Literal["all", "closed", "maximal"] = OptionGroup.SELECTION.define(
        "all",
        "Which itemsets to write. Only supersets within --max-length count, and rules are not "
        "affected.",
    )
    holdout: float | None = OptionGroup.STATISTICS.define(
        None,
        "Hold out this fraction of the baskets from mining, and validate the rules on it.",
        "FRACTION",
        gt=0,
        lt=1,
    )
    holdout_by: InputColumns = define_holdout_by()
    control_for: InputColumns = define_control_for()

    @model_validator(mode="after")
    def _check_holdout(self) -> Self:
        for name in ("holdout_by", "control_for"):
            if getattr(self, name) and not self.holdout:
                raise ValueError(f"{OPTION[name]} needs {OPTION.holdout}.")
        return self
