"""Select and test the pairs with more shared customers and fewer co-occurrences than expected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix
from scipy.special import gammainc, gammaincc

from cobought._execution.block_dataset import SideOutput
from cobought._kernels.compilation import Array
from cobought.stats.significance import is_at_most_alpha
from cobought.substitution.availability import compute_overlaps
from cobought.substitution.pair_sums import PairSums

MIN_SHARED_CUSTOMERS = 5
MIN_AVAILABILITY_OVERLAP = 0.25
# A pair is `rarely_together`, and ranks first, if its co-occurrences have an uncorrected p-value
# below this.
RARELY_TOGETHER_ALPHA = 0.01
PAIR_STATISTICS_SCHEMA = pa.schema(
    {
        "n_customers_a": pa.int64(),
        "n_customers_b": pa.int64(),
        "n_shared_customers": pa.int64(),
        "expected_shared_customers": pa.float64(),
        "n_both": pa.int64(),
        "expected_both": pa.float64(),
        "z": pa.float64(),
        "p_adjusted": pa.float64(),
        "rarely_together": pa.bool_(),
        "significant": pa.bool_(),
    }
)


@dataclass(frozen=True)
class CandidateItems:
    """The items whose pairs are tested. The other fields are indexed like `item_indices`.

    Attributes
    ----------
    item_indices : Array
        Ascending indices in `BasketDataset.items`.
    customer_counts : Array
        int64: each candidate's number of distinct customers.
    availability_profiles : sequence of csr_matrix
        The result of `build_availability_profiles`.
    ancestor_matrix : csr_matrix
        bool, upper triangular: the pairs of an item and its own ancestor, which are not tested.
    """

    item_indices: Array
    customer_counts: Array
    availability_profiles: Sequence[csr_matrix]
    ancestor_matrix: csr_matrix


class _SelectedPairs(NamedTuple):
    """Parallel arrays with one entry per pair. `index_a` and `index_b` index the candidates."""

    index_a: Array
    index_b: Array
    shared_customers: Array
    expected_shared_customers: Array
    cooccurrences: Array
    expected_cooccurrences: Array  # scaled by the availability overlap


def run_pair_tests(
    blocks: Iterator[PairSums],
    candidates: CandidateItems,
    shared_customer_factor: float,
    alpha: float,
) -> Iterator[pa.Table | SideOutput]:
    """Test each pair for an excess of shared customers and a shortfall of co-occurrences.

    Parameters
    ----------
    blocks : iterator of PairSums
        One partition of the result of `compute_pair_sums`.
    candidates : CandidateItems
    shared_customer_factor : float
        See `CustomerPurchases`.
    alpha : float
        The significance level, after a Bonferroni correction for all pairs of candidates.

    Yields
    ------
    pyarrow.Table
        For each block, the pairs that have both deviations, significant or not, and at least
        MIN_SHARED_CUSTOMERS. The columns are `index_a` and `index_b`, which index the candidates
        and have ``index_a < index_b``, and those of PAIR_STATISTICS_SCHEMA.
    SideOutput
        For each block, the number of such pairs that were excluded because their availability
        overlap is below MIN_AVAILABILITY_OVERLAP.
    """
    for sums in blocks:
        pairs, excluded_count = _select_pairs(sums, candidates, shared_customer_factor)
        yield SideOutput(excluded_count)
        yield _build_test_table(pairs, candidates.customer_counts, alpha)


def _select_pairs(
    sums: PairSums, candidates: CandidateItems, shared_customer_factor: float
) -> tuple[_SelectedPairs, int]:
    """Return the pairs to list, and the number excluded for their availability overlap alone."""
    rows = slice(sums.first_item, sums.first_item + len(sums.shared_customers))
    columns = slice(sums.first_item, None)
    count_products = np.outer(candidates.customer_counts[rows], candidates.customer_counts[columns])
    expected_shared_customers = shared_customer_factor * count_products
    has_both_deviations = (
        (sums.shared_customers >= MIN_SHARED_CUSTOMERS)
        & (sums.shared_customers > expected_shared_customers)
        & (sums.cooccurrences < sums.expected_cooccurrences)
    )
    is_ancestor_pair = candidates.ancestor_matrix[rows, columns].toarray()
    is_eligible = np.triu(has_both_deviations, k=1) & ~is_ancestor_pair

    overlaps = compute_overlaps(candidates.availability_profiles, rows, columns, is_eligible)
    has_overlap = overlaps >= MIN_AVAILABILITY_OVERLAP
    eligible_rows, eligible_columns = np.nonzero(is_eligible)
    selected_rows = eligible_rows[has_overlap]
    selected_columns = eligible_columns[has_overlap]
    entries = (selected_rows, selected_columns)
    pairs = _SelectedPairs(
        index_a=sums.first_item + selected_rows,
        index_b=sums.first_item + selected_columns,
        shared_customers=sums.shared_customers[entries],
        expected_shared_customers=expected_shared_customers[entries],
        cooccurrences=sums.cooccurrences[entries],
        expected_cooccurrences=sums.expected_cooccurrences[entries] * overlaps[has_overlap],
    )
    return pairs, int(np.count_nonzero(~has_overlap))


def _build_test_table(pairs: _SelectedPairs, customer_counts: Array, alpha: float) -> pa.Table:
    # For X ~ Poisson(m), P(X >= k) is gammainc(k, m), and P(X <= k) is gammaincc(k + 1, m).
    excess_p = gammainc(pairs.shared_customers, pairs.expected_shared_customers)
    shortfall_p = gammaincc(pairs.cooccurrences + 1, pairs.expected_cooccurrences)
    item_count = len(customer_counts)
    test_count = item_count * (item_count - 1) / 2
    # Both tests must pass, so the pair's p-value is the larger one.
    p_adjusted = np.minimum(np.maximum(excess_p, shortfall_p) * test_count, 1)
    excess_customers = pairs.shared_customers - pairs.expected_shared_customers
    return pa.table(
        {
            "index_a": pairs.index_a,
            "index_b": pairs.index_b,
            "n_customers_a": customer_counts[pairs.index_a],
            "n_customers_b": customer_counts[pairs.index_b],
            "n_shared_customers": pairs.shared_customers,
            "expected_shared_customers": pairs.expected_shared_customers,
            "n_both": pairs.cooccurrences,
            "expected_both": pairs.expected_cooccurrences,
            "z": excess_customers / np.sqrt(pairs.expected_shared_customers),
            "p_adjusted": p_adjusted,
            "rarely_together": shortfall_p < RARELY_TOGETHER_ALPHA,
            "significant": is_at_most_alpha(p_adjusted, alpha),
        }
    )
