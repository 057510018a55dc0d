"""Sales lines with monetary values, and an item table, for six products."""

import numpy as np
import pandas as pd

SKUS = [10**17 + index for index in range(6)]  # too large for a double to represent exactly
ASSOCIATED_SKUS = (SKUS[0], SKUS[2])
ITEM_TABLE = pd.DataFrame(
    {
        "sku": SKUS,
        # Two names are equal, and two look like spreadsheet formulas.
        "name": ["=1+1", "tea", "tea", "{=2}", "jam", "salt"],
        "category": ["x", "x", "y", "y", "z", None],
    }
)


def generate_sales_lines():
    """Return shuffled lines with the columns `receipt`, `sku`, `store` and `cents`.

    Products are independent except for `ASSOCIATED_SKUS`. Some lines repeat a receipt's product,
    and some values of `cents` are negative or null.
    """
    generator = np.random.default_rng(0)
    has_product = generator.random((400, len(SKUS))) < 0.2
    has_product[:60, np.isin(SKUS, ASSOCIATED_SKUS)] = True
    receipts, product_indices = np.nonzero(has_product)
    lines = pd.DataFrame(
        {"receipt": receipts, "sku": np.array(SKUS)[product_indices], "store": receipts % 2}
    )
    repeated_lines = lines[:50]
    lines = pd.concat([lines, repeated_lines]).sample(frac=1, random_state=0)
    cents = pd.Series(generator.integers(-100, 900, len(lines)), index=lines.index, dtype="Int64")
    return lines.assign(cents=cents.mask(cents % 17 == 0))
