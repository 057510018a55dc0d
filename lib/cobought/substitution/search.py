"""Find the substitutes among the candidate items: sum and test every pair, and name its items."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from cobought._execution.arrow import to_column_dict
from cobought._execution.block_dataset import BlockDataset
from cobought._execution.caching import CacheScope
from cobought.substitution.pair_sums import compute_pair_sums
from cobought.substitution.pair_tests import CandidateItems, run_pair_tests
from cobought.substitution.purchases import CustomerPurchases


class SubstitutePairs(NamedTuple):
    """The result of `find_substitutes`."""

    tables: BlockDataset  # the cached tables of `run_pair_tests`
    excluded_count: int  # the pairs that were excluded for their low availability overlap


def find_substitutes(
    purchases: CustomerPurchases, candidates: CandidateItems, alpha: float, caches: CacheScope
) -> SubstitutePairs:
    """Find the pairs of candidates that the same customers buy, but in different baskets.

    Parameters
    ----------
    purchases : CustomerPurchases
        Its cache can be freed when this function returns.
    candidates : CandidateItems
        The items to pair. The cost is quadratic in their number.
    alpha : float
        The significance level, after a Bonferroni correction for all pairs of candidates.
    caches : CacheScope
        Owns the cached result.

    Returns
    -------
    SubstitutePairs
    """
    test_pairs = partial(
        run_pair_tests,
        candidates=candidates,
        shared_customer_factor=purchases.shared_customer_factor,
        alpha=alpha,
    )
    pair_sums = compute_pair_sums(purchases, candidates.item_indices)
    persisted = pair_sums.map(test_pairs).persist(caches)
    excluded_count = sum(persisted.side_outputs.collect())
    return SubstitutePairs(persisted.blocks, excluded_count)


def with_item_names(tables: Iterator[pa.Table], item_names: pa.Table) -> Iterator[pa.Table]:
    """Add each column of `item_names`, which has a row per candidate, with suffixes _a and _b."""
    for table in tables:
        columns = to_column_dict(table)
        for name in item_names.column_names:
            columns[f"{name}_a"] = item_names[name].take(table["index_a"])
            columns[f"{name}_b"] = item_names[name].take(table["index_b"])
        yield pa.table(columns)
