"""Simulate independent items, to measure false positives, power and interval coverage.

All data sets of one setting are mined in one `cobought.mine` call, as segments.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

import cobought
from cobought.stats.measures import STRENGTH_MEASURES
from markdown_table import print_header, print_row
from spark_session import get_or_create_session


class Setting(NamedTuple):
    item_count: int
    min_count: int
    has_planted_pairs: bool = False
    has_variable_sizes: bool = False  # whether baskets differ in their expected size

    @property
    def label(self) -> str:
        suffix = ", sizes vary" if self.has_variable_sizes else ""
        return f"{self.item_count:,} items, count {self.min_count}{suffix}"


NULL_SETTINGS = [
    Setting(item_count=1000, min_count=5),
    Setting(item_count=5000, min_count=3),
    Setting(item_count=1000, min_count=5, has_variable_sizes=True),
]
POWER_SETTING = Setting(item_count=1000, min_count=5, has_planted_pairs=True)

DATASET_COUNT = 200
BASKET_COUNT = 20_000
TOP_ITEM_RATE = 0.5  # Zipf's law gives the other rates, and about four items per basket
BASKET_WEIGHT_SHAPE = 2  # of the gamma distribution of expected basket sizes
UNCORRECTED_ALPHA = 0.05

# The planted pairs are (200, 201), (202, 203), and so on. Each such item occurs about 50 times.
FIRST_PLANTED_ITEM = 200
PLANTED_PAIR_COUNT = 10
EXTRA_COOCCURRENCE_COUNT = 20

COVERAGE_TABLE_COUNT = 200_000
COVERAGE_SAMPLE_SIZE_RANGE = (10, 1000)  # baskets that contain either side of the rule
POPULATION_SIZE = 1e9  # large enough that rounding the counts does not change a measure
BASKETS_PER_MATCHING_BASKET = 10  # sets `n`, on which none of the checked measures depends


def generate_baskets(dataset_index: int, setting: Setting) -> pa.ListArray:
    """Assign each occurrence of each item to a random basket."""
    rng = np.random.default_rng([dataset_index, *setting])
    if setting.has_variable_sizes:
        basket_weights = rng.gamma(BASKET_WEIGHT_SHAPE, size=BASKET_COUNT)
    else:
        basket_weights = np.ones(BASKET_COUNT)
    item_rates = TOP_ITEM_RATE / np.arange(1, setting.item_count + 1)
    items = np.arange(setting.item_count).repeat(rng.poisson(item_rates * BASKET_COUNT))
    basket_indices = rng.choice(BASKET_COUNT, len(items), p=basket_weights / basket_weights.sum())

    if setting.has_planted_pairs:
        planted_items = FIRST_PLANTED_ITEM + np.arange(2 * PLANTED_PAIR_COUNT)
        baskets_by_pair = rng.integers(
            BASKET_COUNT, size=(PLANTED_PAIR_COUNT, EXTRA_COOCCURRENCE_COUNT)
        )
        baskets_by_item = baskets_by_pair.repeat(2, axis=0)
        items = np.append(items, planted_items.repeat(EXTRA_COOCCURRENCE_COUNT))
        basket_indices = np.append(basket_indices, baskets_by_item)

    order = np.argsort(basket_indices)
    offsets = np.searchsorted(basket_indices[order], np.arange(BASKET_COUNT + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, items[order])


@contextmanager
def mine_datasets(spark: SparkSession, setting: Setting) -> Iterator[DataFrame]:
    """Yield the rules of all data sets, with a column `dataset`. They are valid until exit."""
    with tempfile.TemporaryDirectory() as directory:
        for dataset_index in range(DATASET_COUNT):
            columns = {
                "dataset": np.full(BASKET_COUNT, dataset_index),
                "items": generate_baskets(dataset_index, setting),
            }
            pq.write_table(pa.table(columns), f"{directory}/{dataset_index}.parquet")
        result = cobought.mine(
            spark.read.parquet(directory),
            segment_by="dataset",
            min_count=setting.min_count,
            min_confidence=0,
            max_length=3,
            measures="significance",
        )
        yield result.rules
        result.unpersist()


def count_rules_by_dataset(rules: DataFrame) -> pd.DataFrame:
    """For each data set, the number of rules in total and the number that pass each test."""
    conditions = {
        "uncorrected": F.col("log_p") < np.log(UNCORRECTED_ALPHA),
        "significant": F.col("significant"),
        "beyond_basket_size": F.col("beyond_basket_size"),
    }
    counts = [F.sum(condition.cast("int")).alias(name) for name, condition in conditions.items()]
    return rules.groupBy("dataset").agg(F.count("*").alias("total"), *counts).toPandas()


def format_positive_counts(counts_by_dataset: pd.Series) -> str:
    return f"{(counts_by_dataset > 0).mean():.1%} ({counts_by_dataset.mean():,.2f} per data set)"


def print_false_positive_table(spark: SparkSession) -> None:
    print_header(
        "Noise",
        "Rules per data set",
        f"Data sets with a rule at p < {UNCORRECTED_ALPHA}",
        "With a significant rule",
        "With one beyond basket size",
    )
    for setting in NULL_SETTINGS:
        with mine_datasets(spark, setting) as rules:
            counts = count_rules_by_dataset(rules)
        print_row(
            setting.label,
            f"{counts['total'].mean():,.0f}",
            format_positive_counts(counts["uncorrected"]),
            format_positive_counts(counts["significant"]),
            format_positive_counts(counts["beyond_basket_size"]),
        )


def measure_power(spark: SparkSession) -> float:
    """The fraction of planted pairs for which the rule from the first item is significant."""
    first_items = [FIRST_PLANTED_ITEM + 2 * index for index in range(PLANTED_PAIR_COUNT)]
    antecedent_item = F.col("antecedent")[0]
    is_planted = (
        (F.size("antecedent") == 1)
        & antecedent_item.isin(first_items)
        & (F.col("consequent")[0] == antecedent_item + 1)
    )
    with mine_datasets(spark, POWER_SETTING) as rules:
        detected_count = rules.where(is_planted & F.col("significant")).count()
    return detected_count / DATASET_COUNT / PLANTED_PAIR_COUNT


def score_contingency_tables(cell_counts: np.ndarray) -> pd.DataFrame:
    both, antecedent_only, consequent_only = cell_counts.T
    counts = {
        "n": BASKETS_PER_MATCHING_BASKET * (both + antecedent_only + consequent_only),
        "n_antecedent": both + antecedent_only,
        "n_consequent": both + consequent_only,
        "n_both": both,
    }
    return cobought.score(pd.DataFrame(counts))


def measure_interval_coverage() -> dict[str, float]:
    """For each measure, the fraction of 95% confidence intervals that contain its true value.

    The true cell probabilities of each 2x2 contingency table are drawn uniformly.
    """
    rng = np.random.default_rng(0)
    cell_probabilities = rng.dirichlet([1, 1, 1], COVERAGE_TABLE_COUNT)
    sample_sizes = rng.integers(*COVERAGE_SAMPLE_SIZE_RANGE, size=COVERAGE_TABLE_COUNT)
    true_scores = score_contingency_tables((cell_probabilities * POPULATION_SIZE).round())
    sample_scores = score_contingency_tables(rng.multinomial(sample_sizes, cell_probabilities))
    coverage = {}
    for measure in ("confidence", *STRENGTH_MEASURES):
        lower_bounds = sample_scores[f"{measure}_low"]
        upper_bounds = sample_scores[f"{measure}_high"]
        coverage[measure] = true_scores[measure].between(lower_bounds, upper_bounds).mean()
    return coverage


def main() -> None:
    spark = get_or_create_session()
    print_false_positive_table(spark)
    power = measure_power(spark)
    print(f"\nPower for pairs with {EXTRA_COOCCURRENCE_COUNT} extra co-occurrences: {power:.1%}")
    coverage = measure_interval_coverage()
    print("Interval coverage:", ", ".join(f"{name} {rate:.1%}" for name, rate in coverage.items()))


if __name__ == "__main__":
    main()
