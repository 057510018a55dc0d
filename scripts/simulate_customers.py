"""Simulate repeat customers, to measure false positives, power and interval coverage.

A customer's preferences for different items are independent, but persist across visits, so baskets
are not independent. All data sets of one setting are mined in one `cobought.mine` call, as
segments.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import functions as F

import cobought
from cobought._execution.frames import create_frame
from markdown_table import print_header, print_row
from spark_session import get_or_create_session


class Setting(NamedTuple):
    preference_shape: float  # of a gamma distribution; if small, each customer buys few items
    visit_count: int  # baskets per customer
    customer_count: int

    @property
    def basket_count(self) -> int:
        return self.visit_count * self.customer_count


SETTINGS = [Setting(0.02, 15, 200), Setting(0.05, 40, 100), Setting(0.3, 5, 600)]
DATASET_COUNT = 200
ITEM_COUNT = 600
MEAN_BASKET_SIZE = 3

# Five more items form two planted itemsets. Each itemset is added to the first basket of
# PLANTED_CUSTOMER_COUNT customers, and each item also occurs independently at its background rate.
PLANTED_PAIR = [ITEM_COUNT, ITEM_COUNT + 1]
PLANTED_TRIPLE = [ITEM_COUNT + 2, ITEM_COUNT + 3, ITEM_COUNT + 4]
BACKGROUND_RATES = np.array([0.01, 0.01, 0.02, 0.02, 0.02])
PLANTED_CUSTOMER_COUNT = 25

# Coverage is measured on the rule 0 -> 1, in data sets of these two items alone. Each customer's
# antecedent rate and confidence have beta distributions with these means.
COVERAGE_DATASET_COUNT = 1000
MEAN_ANTECEDENT_RATE = 0.2
MEAN_CONFIDENCE = 0.4
CONSEQUENT_RATE_WITHOUT_ANTECEDENT = 0.05
CONCENTRATION_PER_SHAPE = 10  # the beta distributions' concentration over `preference_shape`
# The contingency table that those three rates imply for 100 baskets.
EXPECTED_COUNTS = {"n": 100, "n_antecedent": 20, "n_consequent": 12, "n_both": 8}
INTERVAL_MEASURES = (
    "confidence",
    "cosine",
    "jaccard",
    "kulczynski",
    "all_confidence",
    "max_confidence",
)


def to_item_lists(incidence: np.ndarray) -> pa.ListArray:
    """Convert a boolean matrix, with a row per basket, to lists of column indices."""
    basket_indices, items = np.nonzero(incidence)
    offsets = np.searchsorted(basket_indices, np.arange(len(incidence) + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, items)


def generate_planted_incidence(rng: np.random.Generator, setting: Setting) -> np.ndarray:
    """A boolean matrix with a row per basket and a column per planted item."""
    incidence = rng.random((setting.basket_count, len(BACKGROUND_RATES))) < BACKGROUND_RATES
    for itemset in (PLANTED_PAIR, PLANTED_TRIPLE):
        customers = rng.choice(setting.customer_count, PLANTED_CUSTOMER_COUNT, replace=False)
        first_baskets = customers * setting.visit_count
        column_indices = np.subtract(itemset, ITEM_COUNT)
        incidence[np.ix_(first_baskets, column_indices)] = True
    return incidence


def generate_dataset(dataset_index: int, setting: Setting, *, has_planted: bool) -> pa.Table:
    """One row per basket, with columns `dataset`, `customer` and `items`."""
    rng = np.random.default_rng([dataset_index, setting.visit_count])
    gamma_scale = MEAN_BASKET_SIZE / ITEM_COUNT / setting.preference_shape
    rates = rng.gamma(setting.preference_shape, gamma_scale, (setting.customer_count, ITEM_COUNT))
    probabilities = 1 - np.exp(-rates.repeat(setting.visit_count, axis=0))
    incidence = rng.random(probabilities.shape) < probabilities
    if has_planted:
        incidence = np.hstack([incidence, generate_planted_incidence(rng, setting)])
    first_customer_id = dataset_index * setting.basket_count
    return pa.table(
        {
            "dataset": np.full(setting.basket_count, dataset_index),
            "customer": first_customer_id + np.arange(setting.basket_count) // setting.visit_count,
            "items": to_item_lists(incidence),
        }
    )


def generate_coverage_datasets(setting: Setting) -> pa.Table:
    """All data sets for the coverage simulation, with the columns of `generate_dataset`."""
    rng = np.random.default_rng(setting.visit_count)
    customer_count = COVERAGE_DATASET_COUNT * setting.customer_count
    concentration = CONCENTRATION_PER_SHAPE * setting.preference_shape

    def draw_customer_rates(mean: float) -> np.ndarray:
        return rng.beta(concentration * mean, concentration * (1 - mean), (customer_count, 1))

    shape = (customer_count, setting.visit_count)
    antecedent_draws = rng.random(shape)
    has_antecedent = antecedent_draws < draw_customer_rates(MEAN_ANTECEDENT_RATE)
    consequent_draws = rng.random(shape)
    confidences = draw_customer_rates(MEAN_CONFIDENCE)
    consequent_rates = np.where(has_antecedent, confidences, CONSEQUENT_RATE_WITHOUT_ANTECEDENT)
    has_consequent = consequent_draws < consequent_rates

    incidence = np.stack([has_antecedent.ravel(), has_consequent.ravel()], axis=1)
    customers = np.arange(len(incidence)) // setting.visit_count
    return pa.table(
        {
            "dataset": customers // setting.customer_count,
            "customer": customers,
            "items": to_item_lists(incidence),
        }
    )


def mine_table(baskets: pa.Table, **options: Any) -> cobought.Result:
    frame = create_frame(get_or_create_session(), baskets)
    return cobought.mine(frame, segment_by="dataset", min_confidence=0, **options)


def mine_datasets(setting: Setting, *, has_planted: bool, **options: Any) -> cobought.Result:
    baskets = pa.concat_tables(
        generate_dataset(index, setting, has_planted=has_planted) for index in range(DATASET_COUNT)
    )
    return mine_table(baskets, min_count=5, measures="significance", **options)


def measure_family_wise_error_rate(setting: Setting, customer_col: str) -> float:
    """The fraction of data sets without planted itemsets that have a significant rule."""
    result = mine_datasets(setting, has_planted=False, customer_col=customer_col)
    dataset_count = result.rules.where("significant").select("dataset").distinct().count()
    result.unpersist()
    return dataset_count / DATASET_COUNT


def measure_power(setting: Setting) -> tuple[float, float]:
    """The fractions of data sets with a significant rule on PLANTED_PAIR, and on PLANTED_TRIPLE."""
    result = mine_datasets(setting, has_planted=True, max_length=len(PLANTED_TRIPLE))
    itemset_column = F.array_sort(F.concat("antecedent", "consequent")).alias("itemset")
    rows = result.rules.where("significant").select("dataset", itemset_column).distinct().collect()
    result.unpersist()
    itemsets = [row["itemset"] for row in rows]
    pair_power = itemsets.count(PLANTED_PAIR) / DATASET_COUNT
    triple_power = itemsets.count(PLANTED_TRIPLE) / DATASET_COUNT
    return pair_power, triple_power


def measure_interval_coverage(setting: Setting) -> pd.Series:
    """For each measure, the fraction of 95% confidence intervals that contain its true value."""
    result = mine_table(generate_coverage_datasets(setting), min_count=1)
    rules: pd.DataFrame = result.rules.where("antecedent[0] = 0").toPandas()
    result.unpersist()
    true_values = cobought.score(pd.DataFrame([EXPECTED_COUNTS])).iloc[0]
    coverage = {}
    for measure in INTERVAL_MEASURES:
        true_value = true_values[measure]
        is_covered = (rules[f"{measure}_low"] <= true_value) & (
            true_value <= rules[f"{measure}_high"]
        )
        coverage[measure] = is_covered.mean()
    return pd.Series(coverage)


def main() -> None:
    print_header(
        "Preference shape, visits, customers",
        "Data sets with a significant rule: by basket",
        "By customer",
        "Pairs detected",
        "Triples detected",
        "Coverage",
    )
    for setting in SETTINGS:
        error_rate_by_basket = measure_family_wise_error_rate(setting, customer_col="none")
        error_rate_by_customer = measure_family_wise_error_rate(setting, customer_col="customer")
        pair_power, triple_power = measure_power(setting)
        coverage = measure_interval_coverage(setting)
        print_row(
            ", ".join(map(str, setting)),
            f"{error_rate_by_basket:.1%}",
            f"{error_rate_by_customer:.1%}",
            f"{pair_power:.1%}",
            f"{triple_power:.1%}",
            f"{coverage.min():.1%} to {coverage.max():.1%}",
        )


if __name__ == "__main__":
    main()
