"""Refuse to publish a run whose input is implausibly small, as it is after a partial load."""

from dataclasses import dataclass
from fractions import Fraction

from cobought._messages import OPTION
from cobought.exceptions import InputCheckError
from cobought.storage.keys import sort_keys
from cobought.storage.metadata import RunMetadata
from cobought.storage.store import RunReader, is_same_series


@dataclass(frozen=True)
class InputLimits:
    """The thresholds of the input check. The defaults accept every input.

    Attributes
    ----------
    min_baskets : int
        The minimum number of baskets.
    max_input_drop : Fraction
        The largest fraction by which the number of baskets may fall from that of the baseline run.
    """

    min_baskets: int = 0
    max_input_drop: Fraction = Fraction(1)


def find_baseline(
    store: RunReader, job_name: str, new_key: str, new_source_id: str | None
) -> RunMetadata | None:
    """Return the metadata of the run with the greatest key that may be of the new run's series.

    Unlike retention, this accepts a run whose series is undecided because a source id is missing.
    """
    for stored_key in reversed(sort_keys(store.list_keys(job_name))):
        if is_same_series(store, job_name, stored_key, new_key, new_source_id) is not False:
            return store.read_run(job_name, stored_key).metadata
    return None


def check_basket_count(
    basket_count: int, baseline: RunMetadata | None, limits: InputLimits
) -> None:
    """Check the number of input baskets against `limits`.

    Parameters
    ----------
    basket_count : int
        The number of baskets in the new run's input.
    baseline : RunMetadata or None
        The earlier run to compare with. None skips the check of `max_input_drop`.
    limits : InputLimits
        The thresholds. A count that is exactly at one passes.

    Raises
    ------
    InputCheckError
        If `basket_count` is too low.
    """
    if basket_count < limits.min_baskets:
        raise InputCheckError(
            f"the input has {basket_count:,} baskets, fewer than "
            f"{OPTION.min_baskets(limits.min_baskets)}. Nothing was published. Check the input, "
            f"or lower {OPTION.min_baskets}."
        )
    if baseline is None:
        return
    baseline_count = baseline.input_basket_count
    if baseline_count - basket_count > limits.max_input_drop * baseline_count:
        input_drop = 1 - basket_count / baseline_count
        limit_text = f"{float(limits.max_input_drop):g}"
        raise InputCheckError(
            f"the input has {basket_count:,} baskets, and that of run {baseline.run} had "
            f"{baseline_count:,}. The drop of {input_drop:.1%} exceeds "
            f"{OPTION.max_input_drop(limit_text)}, so nothing was published. "
            f"Check the input, or publish it anyway with {OPTION.max_input_drop(1)}."
        )
