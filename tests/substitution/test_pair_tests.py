"""`run_pair_tests`, on the sums of one pair."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.stats import poisson

from cobought.substitution.pair_sums import PairSums
from cobought.substitution.pair_tests import CandidateItems, run_pair_tests

CANDIDATE_PAIR_COUNT = 3


def run_single_pair_test(
    shared_customers=12, cooccurrences=1, expected_customers=4, overlap=1, is_ancestor_pair=False
):
    """Test the last two of three candidates, which expect 16 co-occurrences at full overlap.

    Return the rows, and the number of excluded pairs.
    """
    ancestor_matrix = np.zeros((3, 3), bool)
    ancestor_matrix[1, 2] = is_ancestor_pair
    candidates = CandidateItems(
        item_indices=np.arange(3),
        customer_counts=np.array([10, 16, 32]),
        availability_profiles=[csr_matrix([[1.0], [1.0], [overlap]])],
        ancestor_matrix=csr_matrix(ancestor_matrix),
    )
    sums = PairSums(
        first_item=1,
        shared_customers=np.full((2, 2), shared_customers),
        cooccurrences=np.full((2, 2), cooccurrences),
        expected_cooccurrences=np.full((2, 2), 16.0),
    )
    factor = expected_customers / (16 * 32)
    side_output, table = run_pair_tests(iter([sums]), candidates, factor, alpha=0.05)
    return table.to_pylist(), side_output.value


def test_run_pair_tests_returns_the_statistics_of_a_pair():
    rows, _ = run_single_pair_test()
    assert rows == [
        {
            "index_a": 1,
            "index_b": 2,
            "n_customers_a": 16,
            "n_customers_b": 32,
            "n_shared_customers": 12,
            "expected_shared_customers": 4,
            "n_both": 1,
            "expected_both": 16,
            "z": 4,
            "p_adjusted": pytest.approx(CANDIDATE_PAIR_COUNT * poisson.sf(11, 4)),
            "rarely_together": True,
            "significant": True,
        }
    ]


def test_run_pair_tests_uses_the_cooccurrence_p_value_when_it_is_larger():
    [row], _ = run_single_pair_test(cooccurrences=10)
    assert row["p_adjusted"] == pytest.approx(CANDIDATE_PAIR_COUNT * poisson.cdf(10, 16))


@pytest.mark.parametrize(
    ("arguments", "expected_row_count"),
    [
        ({"shared_customers": 5, "expected_customers": 1}, 1),
        ({"shared_customers": 4, "expected_customers": 1}, 0),
        ({"expected_customers": 12}, 0),
        ({"cooccurrences": 15}, 1),
        ({"cooccurrences": 16}, 0),
        ({"is_ancestor_pair": True}, 0),
    ],
    ids=str,
)
def test_run_pair_tests_applies_each_selection_condition(arguments, expected_row_count):
    rows, _ = run_single_pair_test(**arguments)
    assert len(rows) == expected_row_count


def test_run_pair_tests_scales_expected_cooccurrences_by_the_overlap():
    [row], _ = run_single_pair_test(overlap=0.25)
    assert row["expected_both"] == 4


def test_run_pair_tests_excludes_and_counts_a_pair_below_the_minimum_overlap():
    assert run_single_pair_test(overlap=0.24) == ([], 1)
