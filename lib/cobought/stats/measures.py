"""The registry of interest measures. Each is one formula over counts, and NaN where undefined.

A measure's docstring is its description in reports and in the manual. `reporting.formulas` traces
each formula into JavaScript, so a formula may use only the operations that it supports.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cobought.exceptions import CoboughtError

FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]

COUNT_COLUMNS = ("n", "n_antecedent", "n_consequent", "n_both")


@dataclass(frozen=True)
class OverlapCounts:
    """The input of a null-invariant measure: basket counts, without the total.

    The sides are the antecedent and the consequent of a rule, or the k items of an itemset.
    """

    both: FloatArray  # the baskets that contain all sides
    sides: FloatArray  # one row per side: the baskets that contain it
    union: FloatArray  # the baskets that contain any side


@dataclass(frozen=True)
class ContingencyCounts:
    """The 2x2 contingency tables of rules, as basket counts with one entry per rule.

    The counts are floats, so that their products cannot overflow.
    """

    total: FloatArray
    antecedent: FloatArray
    consequent: FloatArray
    both: FloatArray

    @classmethod
    def from_columns(cls, *columns: ArrayLike) -> "ContingencyCounts":
        """Create validated tables from counts.

        Parameters
        ----------
        *columns : array-like
            The four COUNT_COLUMNS, in order. They are broadcast to one length. NaN is allowed.

        Returns
        -------
        ContingencyCounts
            The counts as float64.

        Raises
        ------
        CoboughtError
            If a cell of any table would be negative or fractional.
        """
        values = np.array(np.broadcast_arrays(*columns), dtype=np.float64)
        counts = cls(*values)
        cells = np.array(
            [counts.both, counts.antecedent_only, counts.consequent_only, counts.neither]
        )
        is_invalid = ((cells < 0) | (cells > np.floor(cells))).any(axis=0)
        # A NaN count makes cells NaN, so the other counts are also checked directly.
        subset_counts = values[1:]  # all but the total
        is_invalid |= ((subset_counts < 0) | (subset_counts > counts.total)).any(axis=0)
        if is_invalid.any():
            first_invalid_row = zip(COUNT_COLUMNS, values[:, is_invalid.argmax()], strict=True)
            description = ", ".join(f"{name}={value:.15g}" for name, value in first_invalid_row)
            raise CoboughtError(
                f"impossible counts: {description}. "
                "Each cell of the 2x2 table must be a non-negative integer."
            )
        return counts

    @property
    def columns(self) -> tuple[FloatArray, ...]:
        """The four counts, in the order of COUNT_COLUMNS."""
        return self.total, self.antecedent, self.consequent, self.both

    def to_effective_counts(self, design_effect: FloatArray) -> "ContingencyCounts":
        """Scale the tables down to the number of independent baskets with equal information."""
        return ContingencyCounts(*(column / design_effect for column in self.columns))

    @cached_property
    def antecedent_only(self) -> FloatArray:
        return self.antecedent - self.both

    @cached_property
    def consequent_only(self) -> FloatArray:
        return self.consequent - self.both

    @cached_property
    def overlap(self) -> OverlapCounts:
        sides = np.array([self.antecedent, self.consequent])
        return OverlapCounts(
            both=self.both, sides=sides, union=self.antecedent + self.consequent_only
        )

    @cached_property
    def neither(self) -> FloatArray:
        return self.total - self.antecedent - self.consequent_only

    @cached_property
    def determinant(self) -> FloatArray:
        """The table's determinant, which equals `total` * (observed - expected co-occurrences)."""
        return self.both * self.neither - self.antecedent_only * self.consequent_only


@dataclass(frozen=True)
class Measure:
    """A registered measure. Calling it evaluates `formula` without warnings for 0 / 0."""

    formula: Callable[[Any], FloatArray]
    null_invariant: bool  # whether baskets that contain neither side have no effect on it

    @property
    def description(self) -> str:
        return " ".join((self.formula.__doc__ or "").split())

    def __call__(self, counts: ContingencyCounts | OverlapCounts) -> FloatArray:
        if self.null_invariant and isinstance(counts, ContingencyCounts):
            counts = counts.overlap
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.formula(counts)


MEASURES: dict[str, Measure] = {}


def measure(*, null_invariant: bool = False) -> Callable[[Callable[[Any], FloatArray]], Measure]:
    """Return a decorator that adds a formula to MEASURES, under the name of its function.

    Parameters
    ----------
    null_invariant : bool
        If true, the formula receives OverlapCounts, so that it cannot depend on the total number
        of baskets. Otherwise it receives ContingencyCounts.
    """

    def register_formula(formula: Callable[[Any], FloatArray]) -> Measure:
        MEASURES[formula.__name__] = Measure(formula, null_invariant)
        return MEASURES[formula.__name__]

    return register_formula


@measure()
def support(counts: ContingencyCounts) -> FloatArray:
    """Fraction of all baskets that contain both the antecedent and the consequent."""
    return counts.both / counts.total


@measure()
def confidence(counts: ContingencyCounts) -> FloatArray:
    """Fraction of the baskets with the antecedent that also contain the consequent."""
    return counts.both / counts.antecedent


@measure(null_invariant=True)
def all_confidence(counts: OverlapCounts) -> FloatArray:
    """The smaller of the rule's confidence in the two directions."""
    return counts.both / counts.sides.max(axis=0)


@measure(null_invariant=True)
def max_confidence(counts: OverlapCounts) -> FloatArray:
    """The larger of the rule's confidence in the two directions."""
    return counts.both / counts.sides.min(axis=0)


@measure(null_invariant=True)
def kulczynski(counts: OverlapCounts) -> FloatArray:
    """Mean of the rule's confidence in the two directions."""
    return (counts.both / counts.sides).mean(axis=0)


@measure(null_invariant=True)
def cosine(counts: OverlapCounts) -> FloatArray:
    """Geometric mean of the rule's confidence in the two directions."""
    return (counts.both / counts.sides).prod(axis=0) ** (1 / len(counts.sides))


@measure(null_invariant=True)
def jaccard(counts: OverlapCounts) -> FloatArray:
    """Fraction of the baskets with the antecedent or the consequent that contain both."""
    return counts.both / counts.union


@measure(null_invariant=True)
def imbalance_ratio(counts: OverlapCounts) -> FloatArray:
    """Difference in support between the two sides, relative to their union; 0 is balanced."""
    return (counts.sides.max(axis=0) - counts.sides.min(axis=0)) / counts.union


@measure()
def lift(counts: ContingencyCounts) -> FloatArray:
    """Ratio of the support to its expected value under independence; 1 means no association."""
    return counts.total * counts.both / (counts.antecedent * counts.consequent)


@measure()
def leverage(counts: ContingencyCounts) -> FloatArray:
    """Support minus its expected value under independence; 0 means no association."""
    return counts.determinant / counts.total**2


@measure()
def conviction(counts: ContingencyCounts) -> FloatArray:
    """Ratio of the rule's error rate under independence to its observed error rate."""
    return (
        counts.antecedent
        * (counts.total - counts.consequent)
        / (counts.total * counts.antecedent_only)
    )


@measure()
def chi_square(counts: ContingencyCounts) -> FloatArray:
    """Pearson's chi-square statistic for independence, with no continuity correction."""
    return counts.total * phi(counts) ** 2


@measure()
def phi(counts: ContingencyCounts) -> FloatArray:
    """Pearson correlation of the antecedent and the consequent, from -1 to 1."""
    margin_product = (
        counts.antecedent
        * counts.consequent
        * (counts.total - counts.antecedent)
        * (counts.total - counts.consequent)
    )
    return counts.determinant / np.sqrt(margin_product)


@measure()
def odds_ratio(counts: ContingencyCounts) -> FloatArray:
    """Ratio of the consequent's odds with and without the antecedent; 1 means no association."""
    return counts.both * counts.neither / (counts.antecedent_only * counts.consequent_only)


NULL_INVARIANT_MEASURES = tuple(name for name, entry in MEASURES.items() if entry.null_invariant)
# The imbalance ratio measures a rule's asymmetry. The other five measure strength of association.
STRENGTH_MEASURES = tuple(name for name in NULL_INVARIANT_MEASURES if name != "imbalance_ratio")
