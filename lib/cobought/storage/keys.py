"""Generate, sort and validate run keys. A key is the value of the partition column `run`."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal

from cobought._messages import OPTION
from cobought.exceptions import CoboughtError

_TEXT_AND_DIGITS = re.compile(r"(\D*)(\d*)")
_NO_NUMBER = -1  # sorts text without a number before the same text with one
# Spark parses partition values as Java does, which accepts the suffix of a double or float literal.
_NUMBER = re.compile(r"(?P<value>\d+\.?\d*(?:[eE]-?\d{1,3})?)[dDfF]?")
_DATE = re.compile(r"\d+-\d+-\d+")


def generate_key() -> str:
    """Return the default key, which is the current time in UTC."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%S")


def sort_keys(keys: Iterable[str]) -> list[str]:
    """Sort `keys` in ascending natural order, in which "v9" precedes "v10"."""
    return sorted(keys, key=lambda key: (_tokenize_key(key), key))


def has_same_prefix(key: str, other_key: str) -> bool:
    """Whether two keys have the same text before their first digit."""
    return _get_prefix(key) == _get_prefix(other_key)


def check_key_distinct(key: str, stored_keys: Iterable[str]) -> None:
    """Raise CoboughtError if a reader would merge `key` with another key in `stored_keys`.

    Parquet readers infer the type of a partition column, so they read "007" and "7" as one run.
    """
    for stored_key in stored_keys:
        if stored_key != key and _infer_partition_value(stored_key) == _infer_partition_value(key):
            raise CoboughtError(
                f'a plain read would merge run "{key}" with run "{stored_key}". '
                f"Set {OPTION.run(stored_key)} to replace that run, or choose another key."
            )


def _get_prefix(key: str) -> str:
    prefix, *_ = re.split(r"\d", key)
    return prefix


def _tokenize_key(key: str) -> list[tuple[str, int]]:
    """Split `key` into pairs of a text and the number that follows it."""
    return [
        (text, int(digits) if digits else _NO_NUMBER)
        for text, digits in _TEXT_AND_DIGITS.findall(key)
        if text or digits
    ]


def _infer_partition_value(key: str) -> object:
    """Return a value that is equal for keys that a reader parses as the same number or date."""
    if number := _NUMBER.fullmatch(key):
        return Decimal(number["value"])
    if _DATE.fullmatch(key):
        return _tokenize_key(key)
    return key
