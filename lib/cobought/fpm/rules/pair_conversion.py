"""Convert between rules of two items and the tables `pairs` and `related`.

A row of `pairs` stands for both rules a -> b and b -> a, where item a sorts before item b. The
table `related` has one row for each of the two directions.
"""

from collections.abc import Mapping, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cobought._execution.sql import quote_identifier
from cobought.fpm.rules.schema import list_rule_columns, select_columns_or_null, with_rule_id
from cobought.stats.columns import SCORED_COLUMNS, TEST_RESULT_COLUMNS

_ITEM_NAME_COLUMNS = ("label_a", "label_b", "group_a", "group_b")
_SYMMETRIC_SCORE_COLUMNS = tuple(
    name for name in SCORED_COLUMNS if not name.startswith(("confidence", "conviction"))
)
PAIR_COLUMNS = (
    "rank",
    "item_a",
    "item_b",
    *_ITEM_NAME_COLUMNS,
    "n",
    "n_a",
    "n_b",
    "n_both",
    "n_customers",
    "confidence_ab",
    "confidence_ba",
    "value_a",
    "value_b",
    "extra_value",
    *_SYMMETRIC_SCORE_COLUMNS,
    "rule_id",
)

# The columns that `related` copies from `pairs`, which are equal in both directions.
_COPIED_COLUMNS = ("n_both", "n_customers", "cosine", "lift", "extra_value", *TEST_RESULT_COLUMNS)
RELATED_COLUMNS = (
    "item",
    "label",
    "rank",
    "other",
    "other_label",
    "other_group",
    "confidence",
    *_COPIED_COLUMNS,
)

# SQL for the pair columns that the rule a -> b does not have under the same name.
_PAIR_EXPRESSIONS = {
    "item_a": "antecedent[0]",
    "item_b": "consequent[0]",
    "n_a": "n_antecedent",
    "n_b": "n_consequent",
    "confidence_ab": "confidence",
    "confidence_ba": "n_both / n_consequent",
    "value_a": "value_antecedent",
    "value_b": "value_consequent",
}


def to_pairs(rules: DataFrame, segment_by: Sequence[str]) -> DataFrame:
    """Convert each rule a -> b to a pair.

    Parameters
    ----------
    rules : DataFrame
        Scored rules of two items, one per pair.
    segment_by : sequence of str

    Returns
    -------
    DataFrame
        The `segment_by` columns and PAIR_COLUMNS, except for the rank, labels and groups.
    """
    column_names = [name for name in PAIR_COLUMNS if name not in ("rank", *_ITEM_NAME_COLUMNS)]
    return select_columns_or_null(
        rules, [*segment_by, *column_names], _add_aliases(_PAIR_EXPRESSIONS)
    )


def to_rules(pairs: DataFrame, segment_by: Sequence[str], *, mirrored: bool = False) -> DataFrame:
    """Convert each pair to one of its two rules.

    Parameters
    ----------
    pairs : DataFrame
    segment_by : sequence of str
    mirrored : bool
        Whether to return b -> a instead of a -> b.

    Returns
    -------
    DataFrame
        The columns of the rule table. Those that a pair does not store are NULL.
    """
    antecedent = "b" if mirrored else "a"
    consequent = "a" if mirrored else "b"
    expressions = {
        "antecedent": f"array(item_{antecedent})",
        "consequent": f"array(item_{consequent})",
        "n_antecedent": f"n_{antecedent}",
        "n_consequent": f"n_{consequent}",
        "confidence": f"confidence_{antecedent}{consequent}",
        "value_antecedent": f"value_{antecedent}",
        "value_consequent": f"value_{consequent}",
    }
    rules = select_columns_or_null(pairs, list_rule_columns(segment_by), _add_aliases(expressions))
    return with_rule_id(rules) if mirrored else rules  # a pair has the rule_id of a -> b


def explode_directions(
    pairs: DataFrame, segment_by: Sequence[str], ranking_column: str
) -> DataFrame:
    """Return two rows per pair, one for each direction.

    Parameters
    ----------
    pairs : DataFrame
    segment_by : sequence of str
    ranking_column : str
        A column of `pairs` to keep for sorting.

    Returns
    -------
    DataFrame
        `item_a` is the antecedent and `item_b` the consequent, with that direction's `confidence`.
        The segment columns, `ranking_column`, `rule_id` and the symmetric RELATED_COLUMNS are kept.
    """
    forward = "named_struct('item_a', item_a, 'item_b', item_b, 'confidence', confidence_ab)"
    backward = "named_struct('item_a', item_b, 'item_b', item_a, 'confidence', confidence_ba)"
    kept_names = dict.fromkeys((*segment_by, *_COPIED_COLUMNS, ranking_column, "rule_id"))
    kept_columns = [quote_identifier(name) for name in kept_names]
    directions = pairs.selectExpr(
        *kept_columns, f"explode(array({forward}, {backward})) as _direction"
    )
    return directions.selectExpr(*kept_columns, "_direction.*")


def with_item_names(pairs: DataFrame, item_names: DataFrame) -> DataFrame:
    """Add the label and the group of both items.

    Parameters
    ----------
    pairs : DataFrame
        Has the columns `item_a` and `item_b`.
    item_names : DataFrame
        Columns `item`, `label` and `group`. It is broadcast.

    Returns
    -------
    DataFrame
        `pairs` with `label_a`, `group_a`, `label_b` and `group_b`.
    """
    for side in ("a", "b"):
        side_names = item_names.toDF(*(f"{name}_{side}" for name in item_names.columns))
        pairs = pairs.join(F.broadcast(side_names), f"item_{side}", "left")
    return pairs


def _add_aliases(expressions: Mapping[str, str]) -> dict[str, str]:
    return {name: f"{sql} as {name}" for name, sql in expressions.items()}
