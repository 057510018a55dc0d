"""Assign each basket a deterministic split value in [0, 1), for holdout and training splits.

A side of a split is an interval of split values. The value is derived from the hash of the customer
or of the split key, so all baskets of one customer are on the same side. Spark rows and basket
blocks each have a function here, and the two must give equal values.
"""

import numpy as np
import pyarrow.compute as pc
from pyspark.sql import Column
from pyspark.sql import functions as F

from cobought._kernels.compilation import Array
from cobought.io.column_names import CUSTOMER_COLUMN, SPLIT_COLUMN
from cobought.preprocessing.basket_block import BasketBlock

_SPLIT_RESOLUTION = 1 << 30
_HASH_OF_NULL = 42  # what Spark's xxhash64 returns for null


def build_split_value_column(by_customer: bool) -> Column:
    """Build the Spark expression for the split value of rows that are whole baskets."""
    hashes = [F.col(name) for name in _list_hash_columns(by_customer)]
    key_hash = F.coalesce(*hashes, F.lit(_HASH_OF_NULL))
    return F.pmod(key_hash, F.lit(_SPLIT_RESOLUTION)) / _SPLIT_RESOLUTION


def compute_split_values(block: BasketBlock, by_customer: bool) -> Array:
    """Compute the split value of each basket.

    Parameters
    ----------
    block : BasketBlock
        Baskets with the attribute `SPLIT_COLUMN`.
    by_customer : bool
        Whether to use `CUSTOMER_COLUMN` instead, wherever it is not null.

    Returns
    -------
    float64 array
        A value in [0, 1) per basket.
    """
    hashes = [block.attributes[name] for name in _list_hash_columns(by_customer)]
    key_hashes = np.array(pc.coalesce(*hashes, _HASH_OF_NULL))
    return key_hashes % _SPLIT_RESOLUTION / _SPLIT_RESOLUTION


def _list_hash_columns(by_customer: bool) -> list[str]:
    return [CUSTOMER_COLUMN, SPLIT_COLUMN] if by_customer else [SPLIT_COLUMN]
