import numpy as np
from scipy.stats import hypergeom, poisson

from cobought.stats.fisher import compute_log_fisher_p
from cobought.stats.measures import ContingencyCounts


def test_compute_log_fisher_p_matches_scipy():
    table_count = 1500
    generator = np.random.default_rng(0)
    total = (10 ** generator.uniform(0.5, 5, table_count)).astype(int)
    antecedent, consequent = (total * 10 ** generator.uniform(-3, 0, (2, table_count))).astype(int)
    mean = antecedent * consequent / total
    deviation = generator.normal(0, 4, table_count) * np.sqrt(mean + 1)
    deviation *= generator.choice([0.3, 1, 5], table_count)
    min_both = np.maximum(antecedent + consequent - total, 0)
    max_both = np.minimum(antecedent, consequent)
    both = (mean + deviation).astype(int).clip(min_both, max_both)

    log_p = compute_log_fisher_p(
        ContingencyCounts.from_columns(total, antecedent, consequent, both)
    )

    expected = hypergeom.logsf(both - 1, total, antecedent, consequent)
    np.testing.assert_allclose(log_p, expected, atol=0.01)


def compute_billion_basket_log_p(both):
    """Under independence, 10 co-occurrences are expected."""
    return compute_log_fisher_p(ContingencyCounts.from_columns(10**9, 100_000, 100_000, both))


def test_compute_log_fisher_p_matches_poisson_limit_for_billion_baskets():
    both = np.array([0, 1, 10, 30])
    expected = poisson.logsf(both - 1, 10)
    np.testing.assert_allclose(compute_billion_basket_log_p(both), expected, atol=0.01)


def test_compute_log_fisher_p_decreases_without_underflow():
    log_p = compute_billion_basket_log_p([0, 1, 10, 30, 1000, 100_000])
    assert np.isfinite(log_p).all()
    assert (np.diff(log_p) < 0).all()
