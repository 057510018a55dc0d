"""Evaluate `compare` and `substitutes` on The Complete Journey.

For `compare`, the data is split in two at random, so any difference among its real products is a
false positive. Synthetic pairs that do differ between the halves measure the power. For
`substitutes`, the top pairs are checked against the product hierarchy, which the job does not see.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import cobought
from spark_session import get_or_create_session

COLUMN_OPTIONS: dict[str, Any] = {"basket_col": "basket_id", "item_col": "product_id"}
SPLIT_COUNT = 100
MIN_COUNT = 50
TOP_SUBSTITUTE_COUNT = 100

PLANTED_PAIR_COUNT = 10
PLANTED_ITEM_COUNT = 400  # baskets that contain each planted item, in each half
COOCCURRENCE_COUNT = 100  # of each planted pair, in both halves together
FIRST_HALF_FRACTION = 0.25  # of those, so a pair is three times as frequent in the second half


def split_at_random(lines: pd.DataFrame, unit_column: str, seed: int) -> pd.DataFrame:
    """Add a column `half`, 0 or 1, that is constant for each value of `unit_column`."""
    unit_indices, units = pd.factorize(lines[unit_column])
    half_by_unit = np.random.default_rng(seed).integers(2, size=len(units))
    return lines.assign(half=half_by_unit[unit_indices])


def generate_planted_lines(baskets: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Generate pairs whose items are equally frequent in both halves, but co-occur unequally.

    `baskets` has one row per basket. Pair i consists of the product ids -2i - 1 and -2i - 2.
    """
    rng = np.random.default_rng(seed)
    planted_lines = []
    for pair_index in range(PLANTED_PAIR_COUNT):
        first_half_count = rng.binomial(COOCCURRENCE_COUNT, FIRST_HALF_FRACTION)
        cooccurrence_counts = (first_half_count, COOCCURRENCE_COUNT - first_half_count)
        for half, cooccurrence_count in enumerate(cooccurrence_counts):
            # The head and the tail of this sample overlap in `cooccurrence_count` baskets.
            sample_size = 2 * PLANTED_ITEM_COUNT - cooccurrence_count
            sample = baskets[baskets["half"] == half].sample(sample_size, random_state=rng)
            first_item_baskets = sample.head(PLANTED_ITEM_COUNT)
            second_item_baskets = sample.tail(PLANTED_ITEM_COUNT)
            planted_lines.append(first_item_baskets.assign(product_id=-2 * pair_index - 1))
            planted_lines.append(second_item_baskets.assign(product_id=-2 * pair_index - 2))
    return pd.concat(planted_lines)


def to_pair_indices(planted_product_ids: pd.Series) -> pd.Series:
    return (-planted_product_ids - 1) // 2


def find_differing_rules(lines: pd.DataFrame) -> pd.DataFrame:
    result = cobought.compare(lines, by="half", min_count=MIN_COUNT, **COLUMN_OPTIONS)
    rules = result.comparisons.where("differs").select("antecedent", "consequent").toPandas()
    result.unpersist()
    return rules


def evaluate_compare(lines: pd.DataFrame, unit_column: str) -> None:
    """Print the family-wise error rate and the power, over random splits by `unit_column`."""
    is_first_line = ~lines["basket_id"].duplicated()
    false_positive_split_count = 0
    detected_pair_count = 0
    for seed in range(SPLIT_COUNT):
        split_lines = split_at_random(lines, unit_column, seed)
        planted_lines = generate_planted_lines(split_lines[is_first_line], seed)
        rules = find_differing_rules(pd.concat([split_lines, planted_lines]))
        antecedent_items = rules["antecedent"].str[0]
        consequent_items = rules["consequent"].str[0]
        is_planted = (antecedent_items < 0) | (consequent_items < 0)
        if not is_planted.all():
            false_positive_split_count += 1
        detected_pair_count += to_pair_indices(antecedent_items[is_planted]).nunique()
    power = detected_pair_count / SPLIT_COUNT / PLANTED_PAIR_COUNT
    print(
        f"By {unit_column}: {false_positive_split_count} of {SPLIT_COUNT} splits have a false "
        f"positive; {power:.1%} of the planted pairs are detected.",
        flush=True,
    )


def evaluate_substitutes(lines: pd.DataFrame, products: pd.DataFrame) -> None:
    """Print how many of the top pairs are in one group, at two levels of the hierarchy."""
    result = cobought.substitutes(lines, top_pairs=TOP_SUBSTITUTE_COUNT, **COLUMN_OPTIONS)
    pairs: pd.DataFrame = result.substitutes.toPandas()
    result.unpersist()
    for level in ("product_category", "product_type"):
        group_by_product = products.set_index("product_id")[level]
        groups_a = pairs["item_a"].map(group_by_product)
        groups_b = pairs["item_b"].map(group_by_product)
        match_count = (groups_a == groups_b).sum()
        print(f"{match_count} of the top {TOP_SUBSTITUTE_COUNT} substitutes share a {level}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "directory", type=Path, help="directory with transactions.parquet and products.parquet"
    )
    directory = parser.parse_args().directory

    get_or_create_session()  # jobs on pandas input use the active session
    lines = pd.read_parquet(
        directory / "transactions.parquet", columns=["household_id", "basket_id", "product_id"]
    )
    for unit_column in ("basket_id", "household_id"):
        evaluate_compare(lines, unit_column)
    evaluate_substitutes(lines, pd.read_parquet(directory / "products.parquet"))


if __name__ == "__main__":
    main()
