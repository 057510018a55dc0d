"""A fixture that builds purchase matrices without Spark."""

import pyarrow as pa
import pytest

from cobought._execution.caching import CacheScope
from cobought.io.column_names import CUSTOMER_COLUMN
from cobought.substitution.purchases import build_customer_purchases
from support.baskets import build_local_baskets


@pytest.fixture(scope="session")
def build_purchases():
    """A function of the baskets by customer id. The id None holds the anonymous baskets."""

    def build_local_purchases(baskets_by_customer, core_count=1):
        customer_ids = []
        item_lists = []
        for customer_id, baskets in baskets_by_customer.items():
            customer_ids += [customer_id] * len(baskets)
            item_lists += [list(basket) for basket in baskets]
        attributes = {CUSTOMER_COLUMN: pa.array(customer_ids, pa.int64())}
        dataset = build_local_baskets(item_lists, core_count, **attributes)
        return build_customer_purchases(dataset, CacheScope())

    return build_local_purchases
