"""Detect rules for which the null-invariant cosine and lift suggest opposite conclusions."""

from enum import Enum

from cobought.reporting.summary import Row

MIN_HIGH_COSINE = 0.5
MAX_LOW_COSINE = 0.3
MAX_LOW_LIFT = 1.1
MIN_HIGH_LIFT = 10


class MeasureConflict(Enum):
    """The value explains the conflict to the user."""

    POPULAR_ITEMS = "high cosine, but lift near or below 1: both sides are simply common"
    RARE_ITEMS = "low cosine, but high lift: a strong association in few of the sides' baskets"


def detect_measure_conflict(rule: Row) -> MeasureConflict | None:
    cosine = rule["cosine"]
    lift = rule["lift"]
    if cosine is None or lift is None:
        return None
    if cosine >= MIN_HIGH_COSINE and lift <= MAX_LOW_LIFT:
        return MeasureConflict.POPULAR_ITEMS
    if cosine < MAX_LOW_COSINE and lift >= MIN_HIGH_LIFT:
        return MeasureConflict.RARE_ITEMS
    return None
