"""The coin-toss study."""

from itertools import product
from math import prod

import numpy as np
import pytest

import cobought
from cobought.cli.main import main
from cobought.studies.coin_toss import compute_correct_probability, find_min_basket_count


@pytest.fixture(scope="module")
def probability_table():
    probability_table, _ = cobought.study("coin-toss")["coin-toss"].tables.values()
    return probability_table


def enumerate_correct_probability(row_count, coverage, confidence, tie_credit):
    """Sum over all samples. A row votes 1 if positive, -1 if negative, and 0 if it does not match."""
    probability_by_vote = {
        1: coverage * confidence,
        -1: coverage * (1 - confidence),
        0: 1 - coverage,
    }
    total = 0
    for votes in product(probability_by_vote, repeat=row_count):
        sample_probability = prod(probability_by_vote[vote] for vote in votes)
        if sum(votes) > 0:
            total += sample_probability
        elif sum(votes) == 0:
            total += tie_credit * sample_probability
    return total


def test_run_study_reproduces_reference_probabilities(probability_table):
    columns = ["n", "d", "exact, tie is wrong", "exact, tie is a toss", "normal"]
    expected = [
        [100, 2, 0.9124, 0.9227, 0.9234],
        [100, 5, 0.6166, 0.6889, 0.6917],
        [1000, 8, 0.6471, 0.7097, 0.7120],
        [1000, 11, 0.3323, 0.5661, 0.5783],
        [10_000, 8, 0.9573, 0.9620, 0.9615],
    ]
    np.testing.assert_allclose(probability_table[columns], expected, atol=5e-5)


def test_run_study_simulation_matches_exact_probabilities(probability_table):
    simulated = probability_table["simulated, tie is a toss"]
    np.testing.assert_allclose(simulated, probability_table["exact, tie is a toss"], atol=0.004)


@pytest.mark.parametrize("tie_credit", [0, 0.5])
@pytest.mark.parametrize("row_count", [1, 4, 7])
def test_compute_correct_probability_matches_enumeration(row_count, tie_credit):
    expected = enumerate_correct_probability(row_count, 0.3, 0.7, tie_credit)
    assert compute_correct_probability(row_count, 0.3, 0.7, tie_credit) == pytest.approx(expected)


def test_find_min_basket_count_returns_smallest_sufficient_count():
    basket_count = find_min_basket_count(coverage=1 / 16, confidence=0.6, certainty=0.95)
    assert compute_correct_probability(basket_count, 1 / 16, 0.6) >= 0.95
    assert compute_correct_probability(basket_count - 1, 1 / 16, 0.6) < 0.95


def test_find_min_basket_count_returns_none_above_limit():
    # 10^15 baskets contain one matching basket on average.
    assert find_min_basket_count(coverage=1e-15, confidence=0.6, certainty=0.95) is None


def test_study_command_prints_tables_and_saves_plot(tmp_path, capsys):
    assert main(["study", "coin-toss", "--output", str(tmp_path)]) == 0
    assert "0.9124" in capsys.readouterr().out
    assert "Plotly.newPlot" in (tmp_path / "coin-toss.html").read_text()
