"""Write seeded sample sales as Parquet, partitioned by day, with a row per product on a receipt.

The product table is written as products.csv, next to the output directory.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

SEED = 7
RECEIPT_COUNT = 30_000
CUSTOMER_COUNT = 4000
FIRST_DAY = "2027-01-01"
DAY_COUNT = 14
STORES = ["Harbour", "Market Square", "Station"]

# The popularity ranking takes the first product of each department, then the second, and so on.
PRICES_BY_DEPARTMENT = {
    "Dairy": {
        "milk": 1.2,
        "eggs": 2.4,
        "cheese": 3.5,
        "yoghurt": 1.6,
        "butter": 2.3,
        "mozzarella": 1.5,
        "parmesan": 3.9,
    },
    "Bakery": {"bread": 1.8, "biscuits": 1.3, "flour": 1.1, "burger buns": 1.6},
    "Produce": {
        "bananas": 1.1,
        "apples": 2.2,
        "potatoes": 1.7,
        "onions": 0.9,
        "tomatoes": 1.9,
        "carrots": 0.7,
        "lettuce": 0.9,
        "basil": 1.2,
        "limes": 1.0,
    },
    "Drinks": {
        "coffee": 4.8,
        "orange juice": 2.1,
        "tea": 2.6,
        "beer": 6.5,
        "red wine": 8.0,
        "gin": 17.0,
        "tonic water": 1.4,
    },
    "Meat": {"chicken": 5.5, "ham": 2.7, "sausages": 3.2, "beef patties": 4.4},
    "Pantry": {
        "pasta": 1.2,
        "rice": 1.8,
        "cereal": 2.9,
        "sugar": 1.0,
        "olive oil": 6.0,
        "honey": 3.8,
    },
    "Snacks": {"crisps": 1.5, "chocolate": 1.9, "tortilla chips": 1.7},
    "Sauces": {"pasta sauce": 2.2, "salsa": 2.0, "ketchup": 2.1},
    "Household": {"soap": 1.4, "toothpaste": 2.5, "cat food": 4.2, "batteries": 4.9},
}
# The product of rank r, from 0, is on a receipt with probability ZIPF_SCALE / (r + ZIPF_OFFSET),
# times the customer's purchase rate. That rate has a gamma distribution with mean 1.
ZIPF_SCALE = 1.6
ZIPF_OFFSET = 4
PURCHASE_RATE_SHAPE = 6


class PlantedRule(NamedTuple):
    """A receipt that contains the whole antecedent gains the consequent with this probability."""

    antecedent: list[str]
    consequent: str
    probability: float


PLANTED_RULES = [
    PlantedRule(["pasta"], "pasta sauce", 0.55),
    PlantedRule(["tortilla chips"], "salsa", 0.6),
    PlantedRule(["gin"], "tonic water", 0.7),
    PlantedRule(["beef patties"], "burger buns", 0.65),
    PlantedRule(["tomatoes", "mozzarella"], "basil", 0.8),
    PlantedRule(["bread"], "butter", 0.2),
]

# Two pairs of rare products that occur only together. Many customers buy the first pair. A single
# customer buys the second, so it says nothing about other customers.
RARE_PAIR = ["sushi rice", "nori sheets"]
RARE_PAIR_RECEIPT_COUNT = 24
SINGLE_CUSTOMER_PAIR = ["anchovies", "marmalade"]
SINGLE_CUSTOMER_RECEIPT_COUNT = 20
SINGLE_CUSTOMER_ID = 0
RARE_PRODUCTS = [*RARE_PAIR, *SINGLE_CUSTOMER_PAIR]
RARE_PRODUCT_PRICE = 2.8
RARE_PRODUCT_DEPARTMENT = "World foods"


def build_product_table() -> pd.DataFrame:
    """Columns `product`, `price`, `department` and `name`, in order of popularity."""
    rows = [
        {"product": product, "price": price, "department": department, "rank": rank}
        for department, prices in PRICES_BY_DEPARTMENT.items()
        for rank, (product, price) in enumerate(prices.items())
    ]
    common_products = pd.DataFrame(rows).sort_values("rank", kind="stable").drop(columns="rank")
    rare_products = pd.DataFrame(
        {
            "product": RARE_PRODUCTS,
            "price": RARE_PRODUCT_PRICE,
            "department": RARE_PRODUCT_DEPARTMENT,
        }
    )
    products = pd.concat([common_products, rare_products], ignore_index=True)
    return products.assign(name=products["product"])


def generate_common_purchases(
    rng: np.random.Generator, product_names: pd.Index, customer_by_receipt: np.ndarray
) -> pd.DataFrame:
    """A boolean table with a row per receipt and a column per product, with PLANTED_RULES."""
    popularity = ZIPF_SCALE / (np.arange(len(product_names)) + ZIPF_OFFSET)
    purchase_rates = rng.gamma(PURCHASE_RATE_SHAPE, 1 / PURCHASE_RATE_SHAPE, (CUSTOMER_COUNT, 1))
    probabilities = popularity * purchase_rates[customer_by_receipt]
    purchases = pd.DataFrame(rng.random(probabilities.shape) < probabilities, columns=product_names)
    for rule in PLANTED_RULES:
        has_antecedent = purchases[rule.antecedent].all(axis=1)
        is_selected = rng.random(RECEIPT_COUNT) < rule.probability
        purchases[rule.consequent] |= has_antecedent & is_selected
    return purchases


def select_evenly_spaced_receipts(count: int, first_receipt: int) -> np.ndarray:
    """A boolean mask over all receipts."""
    return np.arange(RECEIPT_COUNT) % (RECEIPT_COUNT // count) == first_receipt


def generate_sales(products: pd.DataFrame) -> pd.DataFrame:
    """Columns `receipt`, `customer`, `store`, `product`, `sales` and `day`."""
    rng = np.random.default_rng(SEED)
    prices = products.set_index("product")["price"]
    customer_by_receipt = rng.integers(CUSTOMER_COUNT, size=RECEIPT_COUNT)
    purchases = generate_common_purchases(
        rng, prices.index.drop(RARE_PRODUCTS), customer_by_receipt
    )
    store_by_customer = rng.choice(STORES, CUSTOMER_COUNT)

    has_rare_pair = select_evenly_spaced_receipts(RARE_PAIR_RECEIPT_COUNT, first_receipt=0)
    for product in RARE_PAIR:
        purchases[product] = has_rare_pair
    is_single_customer = select_evenly_spaced_receipts(
        SINGLE_CUSTOMER_RECEIPT_COUNT, first_receipt=1
    )
    for product in SINGLE_CUSTOMER_PAIR:
        purchases[product] = is_single_customer
    customer_by_receipt[is_single_customer] = SINGLE_CUSTOMER_ID

    receipts, product_indices = np.nonzero(purchases.to_numpy())
    customers = customer_by_receipt[receipts]
    product_names = purchases.columns[product_indices]
    days = pd.date_range(FIRST_DAY, periods=DAY_COUNT).strftime("%Y-%m-%d")
    return pd.DataFrame(
        {
            "receipt": receipts,
            "customer": customers,
            "store": store_by_customer[customers],
            "product": product_names,
            "sales": prices[product_names].to_numpy(),
            "day": days[receipts * DAY_COUNT // RECEIPT_COUNT],
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path, help="directory for the sales table")
    output_directory = parser.parse_args().output_directory

    output_directory.mkdir(parents=True, exist_ok=True)
    products = build_product_table()
    products.to_csv(output_directory.with_name("products.csv"), index=False)
    for day, sales in generate_sales(products).groupby("day"):
        partition_directory = output_directory / f"day={day}"
        partition_directory.mkdir(exist_ok=True)
        sales.drop(columns="day").to_parquet(partition_directory / "sales.parquet", index=False)


if __name__ == "__main__":
    main()
