"""Group run keys into series. A series is the runs of one recurring job, such as a nightly one.

Retention and the input check compare a new run only with the other runs of its series. Those have
keys that differ only in their dates or, without a date, in their last number. Where the differing
digits could also be an id, such as a store number, the runs must have read the same source too.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from cobought._execution.paths import has_scheme
from cobought._redaction import redact_uris
from cobought.storage.keys import sort_keys

_YEAR = r"(?:19|20)\d\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"
_DATE = rf"{_YEAR}(?:{_MONTH}{_DAY}|[-_.](?:{_MONTH}|[1-9])[-_.](?:{_DAY}|[1-9]))"
_PERIOD = rf"{_YEAR}(?:[-_.]{_MONTH}|[-_.]?[Ww]\d\d?|[-_.]?[Qq][1-4])"  # month, week or quarter
_TIME = r"(?:[01]\d|2[0-3])(?:[-_.]?[0-5]\d){0,2}"
_TIMESTAMP_IN_KEY = re.compile(
    rf"(?<!\d)(?:{_DATE}(?:T{_TIME}(?:\.\d+)?|(?P<time_without_t>[-_.]?{_TIME}))?"
    rf"|(?P<period>{_PERIOD}))(?!\d)"
)
_TIMESTAMP_IN_OPTION = re.compile(rf"(?<!\d){_DATE}(?:[T ]{_TIME})?(?!\d)")
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")

_DATE_PLACEHOLDER = "{date}"
_NUMBER_PLACEHOLDER = "{number}"
# A template whose number counts runs, as in "v8" or "batch-12".
_COUNTER_TEMPLATE = re.compile(
    r"(?:^|[-_.])(?:[a-z]|batch|build|day|night|nightly|run|version|week)[-_.]?"
    + re.escape(_NUMBER_PLACEHOLDER),
    re.IGNORECASE,
)


class MatchCriterion(Enum):
    """When two runs whose keys have the same template are of the same recurring job."""

    KEY = auto()  # always: the template suffices
    SOURCE = auto()  # if both runs also have the same source id
    NEVER = auto()  # the number in the key may be an id, as in "store7"


class Series(NamedTuple):
    """The pattern that the keys of a recurring job share."""

    template: str  # the key with a placeholder for its dates or, without any, for its last number
    criterion: MatchCriterion


def get_series(key: str) -> Series:
    """Return the series of `key`. For example, "v8" and "v11" have equal series."""
    if timestamps := list(_TIMESTAMP_IN_KEY.finditer(key)):
        template = _TIMESTAMP_IN_KEY.sub(_mask_timestamp, key)
        if any(_may_contain_id(timestamp, key) for timestamp in timestamps):
            return Series(template, MatchCriterion.SOURCE)
        return Series(template, MatchCriterion.KEY)

    template = _LAST_NUMBER.sub(_NUMBER_PLACEHOLDER, key)
    if template in (key, _NUMBER_PLACEHOLDER):  # the key has no number, or is only a number
        return Series(template, MatchCriterion.KEY)
    if _COUNTER_TEMPLATE.search(template):
        return Series(template, MatchCriterion.SOURCE)
    return Series(template, MatchCriterion.NEVER)


def select_series(key: str, keys: Iterable[str]) -> list[str]:
    """Return those of `keys` that have the series of `key`, in ascending order."""
    series = get_series(key)
    return sort_keys(other_key for other_key in keys if get_series(other_key) == series)


def compute_source_id(options: Mapping[str, Any]) -> str | None:
    """Hash the options that select a command's input rows, ignoring any dates in them.

    Parameters
    ----------
    options : mapping
        The command's options. `input`, `input_table`, `sheet` and `where` are used.

    Returns
    -------
    str or None
        A hexadecimal digest, or None if the options name no input, as in the Python API.
    """
    path = options.get("input")
    input_table = options.get("input_table")
    if not (path or input_table):
        return None
    if path:
        path = redact_uris(path) if has_scheme(path) else os.path.abspath(path)
    selection = repr([path, input_table, options.get("sheet"), options.get("where")])
    selection_without_dates = _TIMESTAMP_IN_OPTION.sub("", selection)
    return hashlib.sha256(selection_without_dates.encode()).hexdigest()


def _mask_timestamp(timestamp: re.Match[str]) -> str:
    return re.sub(r"\d+", _DATE_PLACEHOLDER, timestamp.group())


def _may_contain_id(timestamp: re.Match[str], key: str) -> bool:
    """Whether the digits may be an id, as 12 in "2027-01-31_12" or 2001 in "store2001-01"."""
    is_period_within_key = timestamp["period"] not in (None, key)
    return bool(timestamp["time_without_t"]) or is_period_within_key
