"""Treat the baskets of placeholder customer ids as anonymous.

An id such as 0 or -1 that stands for every unidentified customer would make many baskets count as
one customer's, and no rule would be significant.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from cobought.io.column_names import CUSTOMER_COLUMN
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.counters import CustomerCounts
from cobought.preprocessing.dataset_statistics import BasketDataset

MAX_CUSTOMER_SHARE = 0.05  # an id on a larger share of all baskets is a placeholder
MIN_CUSTOMER_COUNT = 100  # among fewer ids, a real customer can have such a share


def anonymize_placeholder_customers(baskets: BasketDataset) -> BasketDataset:
    """Return `baskets` with null for each placeholder id, and corrected customer counts."""
    basket_counts = baskets.top_customers["count"].to_numpy()
    is_placeholder = basket_counts > MAX_CUSTOMER_SHARE * baskets.basket_count
    if baskets.customer_count < MIN_CUSTOMER_COUNT or not is_placeholder.any():
        return baskets
    placeholder_ids = baskets.top_customers[CUSTOMER_COLUMN].filter(is_placeholder).combine_chunks()
    placeholder_basket_count = int(basket_counts[is_placeholder].sum())
    customer_counts = CustomerCounts(
        customers=baskets.customer_count - len(placeholder_ids),
        identified_baskets=baskets.customer_counts.identified_baskets - placeholder_basket_count,
        placeholder_ids=len(placeholder_ids),
    )
    blocks = baskets.blocks.map(partial(_mask_customers, customer_ids=placeholder_ids))
    return replace(baskets, blocks=blocks, customer_counts=customer_counts)


def _mask_customers(blocks: Iterator[BasketBlock], customer_ids: pa.Array) -> Iterator[BasketBlock]:
    for block in blocks:
        customers = block.attributes[CUSTOMER_COLUMN]
        masked_customers = pc.if_else(pc.is_in(customers, customer_ids), None, customers)
        column_index = block.attributes.column_names.index(CUSTOMER_COLUMN)
        attributes = block.attributes.set_column(column_index, CUSTOMER_COLUMN, masked_customers)
        yield replace(block, attributes=attributes)
