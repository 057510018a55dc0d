"""The coin-toss study (Matloff and Lin 2002): how often does a rule give the right decision?

Each of `row_count` rows matches the rule's antecedent with probability `coverage`. A matching row
is positive with probability `confidence`, which is above 1/2. The decision is correct if most of
the matching rows are positive. The paper calls these three parameters n, w and q. Its antecedent is
the outcome of d - 1 fair coin tosses, so that w = 2^-(d - 1).
"""

from bisect import bisect_left
from functools import partial

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure
from scipy.stats import binom, norm

from cobought.reporting.figures import BLUE, ORANGE, PURPLE, create_figure
from cobought.studies.options import StudyOptions
from cobought.studies.result import Study

TRUE_CONFIDENCE = 0.6
TABLE_SETTINGS = ((100, 2), (100, 5), (1000, 8), (1000, 11), (10_000, 8))  # (n, d)
TRIAL_COUNT = 200_000
DEFAULT_RULE_LENGTHS = range(1, 7)
MAX_BASKET_COUNT_EXPONENT = 15

# The number of matching rows is binomial. Its mass is negligible further from the mean than this
# many standard deviations, plus a margin for small means.
TRUNCATION_STANDARD_DEVIATIONS = 12
TRUNCATION_MARGIN = 40

PLOTTED_DIMENSIONS = range(2, 16)
COLOR_BY_ROW_COUNT = {100: ORANGE, 1000: BLUE, 10_000: PURPLE}
FIGURE_HEIGHT = 520


def run_study(options: StudyOptions) -> Study:
    """Compute the probability of a correct decision, and the sample size that a rule needs.

    Parameters
    ----------
    options : StudyOptions
        `seed` seeds the simulation. `rule_length`, `item_share`, `strength` and `certainty`
        define the sample-size table.

    Returns
    -------
    Study
        A table of exact, approximate and simulated probabilities, a table of sample sizes, and a
        plot of the probability against d.
    """
    probability_title = "Chance of the right decision from a rule on d - 1 coin tosses"
    sample_size_title = (
        f"Baskets needed to be {options.certainty:.1%} sure of a rule with confidence "
        f"{options.strength}, each condition holding in {options.item_share:.1%} of baskets"
    )
    tables = {
        probability_title: _build_probability_table(options.seed),
        sample_size_title: _build_sample_size_table(options),
    }
    return Study("coin-toss", tables, _plot_probabilities())


def compute_correct_probability(
    row_count: int, coverage: float, confidence: float = TRUE_CONFIDENCE, tie_credit: float = 0.5
) -> float:
    """Compute the exact probability that most of the matching rows are positive.

    Parameters
    ----------
    row_count : int
        The sample size.
    coverage : float
        The probability that a row matches the antecedent.
    confidence : float
        The probability that a matching row is positive.
    tie_credit : float
        The probability that a tie, which includes no matching row, is decided correctly.

    Returns
    -------
    float
    """
    mean_match_count = row_count * coverage
    radius = TRUNCATION_STANDARD_DEVIATIONS * np.sqrt(mean_match_count) + TRUNCATION_MARGIN
    min_match_count = max(int(mean_match_count - radius), 0)
    max_match_count = min(int(mean_match_count + radius), row_count)
    match_counts = np.arange(min_match_count, max_match_count + 1)

    half_counts = match_counts // 2
    majority_probabilities = binom.sf(half_counts, match_counts, confidence)
    half_probabilities = binom.pmf(half_counts, match_counts, confidence)
    tie_probabilities = np.where(match_counts % 2 == 0, half_probabilities, 0.0)
    correct_probabilities = majority_probabilities + tie_credit * tie_probabilities
    return float(binom.pmf(match_counts, row_count, coverage) @ correct_probabilities)


def approximate_correct_probability(
    row_count: int, coverage: float, confidence: float = TRUE_CONFIDENCE
) -> float:
    """The normal approximation to `compute_correct_probability`."""
    # A row votes +1/2 if it matches and is positive, -1/2 if it matches and is not, and else 0.
    vote_mean = coverage * (confidence - 0.5)
    vote_variance = coverage / 4 - vote_mean**2
    return float(norm.cdf(np.sqrt(row_count) * vote_mean / np.sqrt(vote_variance)))


def find_min_basket_count(coverage: float, confidence: float, certainty: float) -> int | None:
    """Find the smallest sample size that gives a correct decision with probability `certainty`.

    Parameters
    ----------
    coverage, confidence : float
        As in `compute_correct_probability`.
    certainty : float
        The required probability of a correct decision.

    Returns
    -------
    int or None
        None if the sample size exceeds 10^MAX_BASKET_COUNT_EXPONENT.
    """
    compute_probability = partial(
        compute_correct_probability, coverage=coverage, confidence=confidence
    )
    for exponent in range(MAX_BASKET_COUNT_EXPONENT + 1):
        upper_bound = 10**exponent
        if compute_probability(upper_bound) >= certainty:
            return bisect_left(range(upper_bound + 1), certainty, key=compute_probability)
    return None


def _compute_coverage(dimension: int) -> float:
    """The probability of one outcome of `dimension` - 1 fair coin tosses."""
    return 0.5 ** (dimension - 1)


def _simulate_correct_probability(
    rng: np.random.Generator, row_count: int, coverage: float
) -> float:
    match_counts = rng.binomial(row_count, coverage, TRIAL_COUNT)
    positive_counts = rng.binomial(match_counts, TRUE_CONFIDENCE)
    signs = np.sign(positive_counts - match_counts / 2)  # 1: correct, 0: tie, -1: incorrect
    return (signs.mean() + 1) / 2


def _build_probability_table(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    rows = []
    for row_count, dimension in TABLE_SETTINGS:
        coverage = _compute_coverage(dimension)
        row = {
            "n": row_count,
            "d": dimension,
            "exact, tie is wrong": compute_correct_probability(row_count, coverage, tie_credit=0),
            "exact, tie is a toss": compute_correct_probability(row_count, coverage),
            "normal": approximate_correct_probability(row_count, coverage),
            "simulated, tie is a toss": _simulate_correct_probability(rng, row_count, coverage),
        }
        rows.append(row)
    return pd.DataFrame(rows)


def _build_sample_size_table(options: StudyOptions) -> pd.DataFrame:
    rule_lengths = [options.rule_length] if options.rule_length else DEFAULT_RULE_LENGTHS
    over_limit_text = f"over 10^{MAX_BASKET_COUNT_EXPONENT}"
    rows = []
    for rule_length in rule_lengths:
        coverage = options.item_share**rule_length
        basket_count = find_min_basket_count(coverage, options.strength, options.certainty)
        rows.append({"conditions": rule_length, "baskets": basket_count or over_limit_text})
    return pd.DataFrame(rows)


def _plot_probabilities() -> Figure:
    figure = create_figure("d", "chance of the right decision", FIGURE_HEIGHT)
    coverages = [_compute_coverage(dimension) for dimension in PLOTTED_DIMENSIONS]
    methods = (
        ("exact", compute_correct_probability, "solid"),
        ("normal", approximate_correct_probability, "dot"),
    )
    for row_count, color in COLOR_BY_ROW_COUNT.items():
        for method_name, compute_probability, dash in methods:
            figure.add_scatter(
                x=list(PLOTTED_DIMENSIONS),
                y=[compute_probability(row_count, coverage) for coverage in coverages],
                name=f"n = {row_count:,}, {method_name}",
                mode="lines",
                line={"color": color, "dash": dash},
            )
    return figure
