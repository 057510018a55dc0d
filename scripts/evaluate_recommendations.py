"""Compare the hit rate of `recommend`, from a default `pairs` run, with three baselines.

Each data set is split by time. One item of each test basket is held out, and a method scores a hit
if that item is among its top five recommendations for the rest of the basket.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

import cobought
from markdown_table import print_header, print_row
from spark_session import get_or_create_session

TOP_K = 5  # the default of `recommend`
MAX_TEST_BASKET_COUNT = 12_000
CANDIDATE_COUNT = 5000  # the baselines use only this many of the most frequent items
EASE_L2_PENALTY = 300
COSINE_EPSILON = 1e-9  # avoids division by zero for an item that is in no training basket
POPULARITY_WEIGHT = 1e-12  # small enough that popularity only breaks ties

JOURNEY_LAST_TRAINING_WEEK = 26
ONLINE_RETAIL_FIRST_TEST_DAY = "2011-10-01"
RETAIL_TRAINING_BASKET_COUNT = 66_000


class LeaveOneOutSplit(NamedTuple):
    """Lines with integer columns `basket` and `item`. Test baskets are numbered from 0."""

    training_lines: pd.DataFrame
    test_lines: pd.DataFrame  # without the held-out items
    held_out_items: pd.Series  # indexed by test basket, in order
    item_count: int


def encode_lines(baskets: pd.Series, items: pd.Series, is_training: pd.Series) -> pd.DataFrame:
    """Build a table of lines, with baskets and items as consecutive integers."""
    basket_codes, _ = pd.factorize(baskets)
    item_codes, _ = pd.factorize(items)
    return pd.DataFrame(
        {"basket": basket_codes, "item": item_codes, "is_training": is_training.to_numpy()}
    )


def read_complete_journey(path: Path) -> pd.DataFrame:
    lines = pd.read_parquet(path)
    is_training = lines["week"] <= JOURNEY_LAST_TRAINING_WEEK
    return encode_lines(lines["basket_id"], lines["product_id"], is_training)


def read_online_retail(path: Path) -> pd.DataFrame:
    lines = pd.read_csv(path, dtype={"InvoiceNo": str}).query("Quantity > 0")
    is_training = lines["InvoiceDate"] < ONLINE_RETAIL_FIRST_TEST_DAY
    return encode_lines(lines["InvoiceNo"], lines["StockCode"], is_training)


def read_fimi_retail(path: Path) -> pd.DataFrame:
    items = pd.read_csv(path, names=["items"])["items"].str.split().explode()
    baskets = items.index.to_series()
    return encode_lines(baskets, items, baskets < RETAIL_TRAINING_BASKET_COUNT)


def split_leave_one_out(lines: pd.DataFrame) -> LeaveOneOutSplit:
    """Sample test baskets of at least two items, and hold out a random item of each."""
    # After this shuffle, the first line of a basket is a random one.
    lines = lines.drop_duplicates(["basket", "item"]).sample(frac=1, random_state=0)
    test_lines = lines[~lines["is_training"]]

    basket_sizes = test_lines["basket"].value_counts().sort_index()
    eligible_baskets = pd.Series(basket_sizes.index[basket_sizes > 1])
    test_baskets = eligible_baskets.sample(frac=1, random_state=0).head(MAX_TEST_BASKET_COUNT)
    test_lines = test_lines[test_lines["basket"].isin(test_baskets)]
    basket_codes, _ = pd.factorize(test_lines["basket"])
    test_lines = test_lines.assign(basket=basket_codes)

    is_held_out = ~test_lines["basket"].duplicated()
    return LeaveOneOutSplit(
        training_lines=lines[lines["is_training"]],
        test_lines=test_lines[~is_held_out],
        held_out_items=test_lines[is_held_out].set_index("basket")["item"],
        item_count=lines["item"].max() + 1,
    )


def compute_cobought_hit_rate(split: LeaveOneOutSplit) -> float:
    pairs = cobought.pairs(split.training_lines, basket_col="basket", item_col="item")
    result = cobought.recommend(pairs, split.test_lines)
    recommendations: pd.DataFrame = result.recommendations.select("basket", "item").toPandas()
    result.unpersist()
    pairs.unpersist()
    is_hit = recommendations["item"] == recommendations["basket"].map(split.held_out_items)
    return is_hit.sum() / len(split.held_out_items)


def to_incidence_matrix(lines: pd.DataFrame, item_count: int) -> csr_matrix:
    """A 0/1 matrix with a row per basket and a column per item."""
    shape = (lines["basket"].max() + 1, item_count)
    return csr_matrix((np.ones(len(lines)), (lines["basket"], lines["item"])), shape)


def compute_ease_weights(gram_matrix: np.ndarray) -> np.ndarray:
    """EASE (Steck 2019). The diagonal is not zeroed, as a basket's items are never recommended."""
    inverse = np.linalg.inv(gram_matrix + EASE_L2_PENALTY * np.eye(len(gram_matrix)))
    return -inverse / np.diag(inverse)


def compute_cosine_weights(gram_matrix: np.ndarray) -> np.ndarray:
    item_counts = np.diag(gram_matrix) + COSINE_EPSILON
    return gram_matrix / np.sqrt(np.outer(item_counts, item_counts))


# Each baseline maps the items' co-occurrence counts to an item-by-item weight matrix.
BASELINES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "EASE": compute_ease_weights,
    "Item kNN": compute_cosine_weights,
    "Best sellers": np.zeros_like,  # all scores tie, so popularity decides
}


def compute_baseline_hit_rates(split: LeaveOneOutSplit) -> Iterator[float]:
    """Yield the hit rate of each of BASELINES."""
    training_matrix = to_incidence_matrix(split.training_lines, split.item_count)
    item_counts = training_matrix.getnnz(axis=0)
    candidates = np.argsort(-item_counts)[:CANDIDATE_COUNT]
    training_matrix = training_matrix[:, candidates]
    test_matrix = to_incidence_matrix(split.test_lines, split.item_count)[:, candidates]
    gram_matrix = (training_matrix.T @ training_matrix).toarray()
    held_out_items = split.held_out_items.to_numpy()[:, np.newaxis]

    for compute_weights in BASELINES.values():
        scores = test_matrix @ compute_weights(gram_matrix)
        scores += POPULARITY_WEIGHT * item_counts[candidates]
        scores[test_matrix.nonzero()] = -np.inf
        recommended_items = candidates[np.argpartition(-scores, TOP_K, axis=1)[:, :TOP_K]]
        yield (recommended_items == held_out_items).any(axis=1).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "directory", type=Path, help="directory with retail.dat.gz and online_retail.csv.gz"
    )
    parser.add_argument(
        "transactions", type=Path, help="The Complete Journey's transactions.parquet"
    )
    arguments = parser.parse_args()
    datasets = (
        ("The Complete Journey", read_complete_journey, arguments.transactions),
        ("Online Retail", read_online_retail, arguments.directory / "online_retail.csv.gz"),
        ("retail", read_fimi_retail, arguments.directory / "retail.dat.gz"),
    )

    get_or_create_session()  # jobs on pandas input use the active session
    print_header("Data", "cobought", *BASELINES)
    for name, read_lines, path in datasets:
        split = split_leave_one_out(read_lines(path))
        hit_rates = [compute_cobought_hit_rate(split), *compute_baseline_hit_rates(split)]
        print_row(name, *(f"{hit_rate:.1%}" for hit_rate in hit_rates))


if __name__ == "__main__":
    main()
