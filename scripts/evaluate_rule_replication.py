"""Measure how many top-ranked rules replicate on other customers, in The Complete Journey.

Rules are mined on the households with an even id, and validated on those with an odd id.
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd

import cobought
from markdown_table import print_header, print_row
from spark_session import get_or_create_session

MINING_OPTIONS: dict[str, Any] = {
    "basket_col": "basket_id",
    "item_col": "product_id",
    "min_count": 10,
}
OPTIONS_BY_RANKING: dict[str, dict[str, Any]] = {
    "the default order": {},
    "the same, with `--customer-col none`": {"customer_col": "none"},
    "`--rank-by lift`": {"rank_by": "lift"},
}
TOP_K_VALUES = (100, 1000)

# A rule replicates if at least this many validation customers support it, with a p-value below
# ALPHA before any correction for multiple testing.
MIN_CUSTOMER_COUNT = 2
ALPHA = 0.05


def print_validation_row(ranking: str, top_k: int, validations: pd.DataFrame) -> None:
    has_enough_customers = validations["n_customers"] >= MIN_CUSTOMER_COUNT
    is_replicated = has_enough_customers & (validations["log_p"] < np.log(ALPHA))
    mined_confidence = validations["mined_confidence"].mean()
    validation_confidence = validations["confidence"].fillna(0).mean()
    print_row(
        ranking,
        top_k,
        is_replicated.sum(),
        validations["confirmed"].sum(),
        f"{mined_confidence:.2f} → {validation_confidence:.2f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transactions", help="The Complete Journey's transactions.parquet")
    arguments = parser.parse_args()

    schema = "household_id long, basket_id long, product_id long"
    lines = get_or_create_session().read.schema(schema).parquet(arguments.transactions)
    training_lines = lines.where("household_id % 2 = 0")
    validation_lines = lines.where("household_id % 2 = 1")

    print_header("Ranked by", "Top rules", "Replicated", "Confirmed", "Mean confidence")
    for ranking, options in OPTIONS_BY_RANKING.items():
        for top_k in TOP_K_VALUES:
            mined = cobought.mine(training_lines, top_k=top_k, **MINING_OPTIONS, **options)
            validated = cobought.validate(mined, validation_lines, customer_col="household_id")
            print_validation_row(ranking, top_k, validated.validations.toPandas())
            validated.unpersist()
            mined.unpersist()


if __name__ == "__main__":
    main()
