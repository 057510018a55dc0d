"""Parse strings as numbers, dates or booleans, and detect the format that a column uses."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from cobought._execution.arrow import coalesce_tables, dictionary_encode, to_contiguous_array
from cobought._execution.pandas_udf import create_pandas_udf
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError

MISSING_VALUE_TOKENS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-")
TRUE_TOKENS = ("true", "t", "yes", "y", "x", "1", "1.0")
FALSE_TOKENS = ("false", "f", "no", "n", "0", "0.0")
# For each value type: its text formats, in order of preference, with the SQL type of the result.
# "whole" is an integer; "." and "," are decimal marks; "true" accepts only true and false, and
# "yes" any of TRUE_TOKENS and FALSE_TOKENS.
FORMATS_BY_VALUE_TYPE = {
    "number": {"whole": "bigint", ".": "double", ",": "double"},
    "date": dict.fromkeys(("iso", "dmy", "mdy"), "timestamp_ntz"),
    "truth": {"true": "boolean", "yes": "boolean"},
}
_SPARK_CAST_FORMATS = ("whole", "iso", "true")  # parsed without a Python UDF
# Pairs of formats that can parse the same text differently, each with the end of its message.
_AMBIGUOUS_FORMATS = {
    (".", ","): f"has a decimal or a thousands mark. Set {OPTION.decimal_mark} to . or ,",
    ("dmy", "mdy"): f"puts the day or the month first. Set {OPTION.date_order} to dmy or mdy.",
}
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹]|USD|EUR|GBP|CHF)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>\d\d?)"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_MONTH_NAME = r"(?P<month>[a-z]{3})[a-z]*\.?"
_DATE_PATTERNS = [
    rf"(?P<year>\d{{4}})[-/.]{_MONTH}[-/.]{_DAY}",
    r"(?P<year>19\d\d|20\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    rf"{_DAY}\.{_MONTH}\.{_YEAR}",
    rf"{_DAY}[-/ .]* ?{_MONTH_NAME}[-/ ,]*{_YEAR}",
    rf"{_MONTH_NAME}[-/ ]{_DAY}[-/ ,]+{_YEAR}",
]
# With dashes, 27-01-15 could also start with its year, so there the year needs four digits.
_DATE_PATTERNS_BY_ORDER = {
    order: [rf"{first}/{second}/{_YEAR}", rf"{first}-{second}-(?P<year>\d{{4}})"]
    for order, (first, second) in {"dmy": (_DAY, _MONTH), "mdy": (_MONTH, _DAY)}.items()
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
# A time zone is ignored, so the result is the local time as written.
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>[01]?\d|2[0-3])(?:[:.](?P<minute>[0-5]\d))?"
    r"(?:[:.](?P<second>[0-5]\d(?:\.\d+)?))?\s*(?:(?P<meridiem>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
)
_MONTH_NUMBER_BY_NAME = {
    name: str(index + 1)
    for index, name in enumerate(re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec"))
}
_CENTURY_PIVOT = 69  # as in POSIX, lower two-digit years are in the 2000s
_PROFILE_BATCH_BYTES = 1 << 25


@dataclass(frozen=True)
class ValueFormat:
    """How numbers and dates are written. A setting of None is detected from the data."""

    decimal_mark: str | None = None
    date_order: str | None = None


@dataclass
class ColumnProfile:
    """How many of a string column's cells each format fails to parse."""

    cell_count: int = 0  # excluding missing values
    failure_counts: Counter[str] = field(default_factory=Counter)  # parse failures, by format
    # By format, a cell that it fails on; by pair of formats, a cell that they parse differently.
    examples: dict[object, str] = field(default_factory=dict)
    has_leading_zeros: bool = False  # a value has a leading zero, so the column contains ids

    def __iadd__(self, other: "ColumnProfile") -> "ColumnProfile":
        self.cell_count += other.cell_count
        self.failure_counts += other.failure_counts
        self.examples |= other.examples
        self.has_leading_zeros |= other.has_leading_zeros
        return self

    def select_format(
        self, value_type: str, value_format: ValueFormat, column_name: str
    ) -> str | None:
        """Return the preferred format of `value_type` that parses every cell, or None.

        Raises `CoboughtError`, naming `column_name`, if two formats parse every cell but give
        different values, and `value_format` does not select one.
        """
        candidates = [
            format_name
            for format_name in FORMATS_BY_VALUE_TYPE[value_type]
            if not self.failure_counts[format_name]
        ]
        for pair, message_ending in _AMBIGUOUS_FORMATS.items():
            if set(pair) <= set(candidates) and pair in self.examples:
                if requested := {value_format.decimal_mark, value_format.date_order} & set(pair):
                    return requested.pop()
                raise CoboughtError(
                    f'cannot tell whether "{self.examples[pair]}" in column "{column_name}" '
                    f"{message_ending}"
                )
        return candidates[0] if candidates else None

    def get_parse_failure(self, value_type: str) -> tuple[str, float]:
        """Return a cell that the best format of `value_type` fails on, and its failure rate."""
        best_format = min(FORMATS_BY_VALUE_TYPE[value_type], key=self.failure_counts.__getitem__)
        return self.examples.get(best_format, ""), self.failure_counts[best_format] / max(
            self.cell_count, 1
        )


def profile_columns(frame: DataFrame, texts: Sequence[Column]) -> tuple[list[ColumnProfile], int]:
    """Profile the string columns `texts` in one Spark job. Also return the number of rows."""
    columns = frame.select(*(text.alias(f"c{index}") for index, text in enumerate(texts)))
    profiles = [ColumnProfile() for _ in texts]
    row_count = 0
    for batch_profiles, batch_row_count in (
        SparkBlockDataset(columns).map(_profile_tables).collect()
    ):
        row_count += batch_row_count
        for profile, batch_profile in zip(profiles, batch_profiles, strict=True):
            profile += batch_profile
    return profiles, row_count


def parse_column(text: Column, format_name: str) -> Column:
    """Parse a string column in `format_name`, which must fit every non-missing value."""
    sql_type = next(
        formats[format_name] for formats in FORMATS_BY_VALUE_TYPE.values() if format_name in formats
    )

    def parse_batch(cells: pd.Series) -> pd.Series:
        codes, texts = dictionary_encode(pa.array(cells, pa.string()))
        return parse_values(texts, format_name).take(pa.array(codes, mask=codes < 0)).to_pandas()

    if format_name in _SPARK_CAST_FORMATS:
        return F.when(~matches_any_token(text, MISSING_VALUE_TOKENS), F.trim(text).cast(sql_type))
    return create_pandas_udf(parse_batch, sql_type)(text)


def matches_any_token(text: Column, tokens: Iterable[str]) -> Column:
    """Test whether `text` is one of `tokens`, ignoring letter case and surrounding spaces.

    This uses a regex, because Spark 4 takes seconds to load what its `lower` function needs.
    """
    return text.rlike(f"(?i)^ *({'|'.join(token.replace('?', '[?]') for token in tokens)}) *$")


def parse_values(texts: pa.Array, format_name: str) -> pa.Array:
    """Parse `texts` in the format `format_name`. A value that does not match becomes null."""
    texts = pc.utf8_trim(texts, " ")
    if format_name in FORMATS_BY_VALUE_TYPE["truth"]:
        true_tokens, false_tokens = (
            (TRUE_TOKENS, FALSE_TOKENS)
            if format_name == "yes"
            else (TRUE_TOKENS[:1], FALSE_TOKENS[:1])
        )
        token_indices = pc.index_in(pc.utf8_lower(texts), pa.array([*true_tokens, *false_tokens]))
        return pc.less(token_indices, len(true_tokens))
    if format_name == "iso":
        return _parse_timestamps(
            _mask_non_matching(texts, r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d+)?)?"),
            _DATE_PATTERNS[:1],
        )
    if format_name in _DATE_PATTERNS_BY_ORDER:
        return _parse_timestamps(texts, [*_DATE_PATTERNS, *_DATE_PATTERNS_BY_ORDER[format_name]])
    if format_name == "whole":
        return _mask_non_matching(texts, r"-?\d{1,18}").cast(pa.int64())
    return _parse_numbers(texts, decimal_mark=format_name)


def _parse_numbers(texts: pa.Array, decimal_mark: str) -> pa.Array:
    for pattern, replacement in (
        (rf"^([-+(]?){_CURRENCY}\s?|[\s\x{{a0}}]?{_CURRENCY}$", r"\1"),
        (r"^\((.+)\)$|^(.+)-$|^\x{2212}(.+)$", r"-\1\2\3"),  # accounting notations for negatives
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    group_separator = "[" + {".": ",", ",": "."}[decimal_mark] + r" '\x{a0}\x{202f}]"
    # A double would round more than 15 digits.
    integer_part = rf"\d{{1,15}}|[1-9]\d{{0,2}}({group_separator}\d{{3}})+"
    valid_texts = _mask_non_matching(
        texts, rf"[-+]?(({integer_part})([{decimal_mark}]\d*)?|[{decimal_mark}]\d+)([eE][-+]?\d+)?"
    )
    plain = pc.replace_substring_regex(valid_texts, rf"^\+|{group_separator}", "")
    return pc.replace_substring(plain, ",", ".").cast(pa.float64())


def _parse_timestamps(texts: pa.Array, patterns: Iterable[str]) -> pa.Array:
    texts = pc.replace_substring_regex(pc.utf8_lower(texts), r"[\x{a0}\x{202f}]", " ")
    timestamps = np.full(len(texts), np.datetime64("NaT", "us"))
    for pattern in patterns:
        matches = pc.extract_regex(texts, f"^{_WEEKDAY}{pattern}{_TIME}$")
        if matches.null_count < len(matches):
            fields = pa.table(matches.drop_null().flatten(), [group.name for group in matches.type])
            timestamps[np.array(matches.is_valid())] = _assemble_timestamps(fields)
    return pa.array(timestamps, from_pandas=True)


def _assemble_timestamps(fields: pa.Table) -> Any:
    def parse_field(name: str) -> Any:
        codes, texts = dictionary_encode(fields[name])
        values = pd.to_numeric(
            texts.to_pandas().replace({**_MONTH_NUMBER_BY_NAME, "": "0"}), errors="coerce"
        )
        return values.to_numpy(float)[codes]

    year = parse_field("year")
    hour = parse_field("hour")
    meridiem = np.array(fields["meridiem"])
    year += np.where(year < _CENTURY_PIVOT, 2000, 1900) * (year < 100)
    hour = np.where(meridiem == "", hour, hour % 12 + 12 * (meridiem == "p"))
    day = pd.DataFrame({"year": year, "month": parse_field("month"), "day": parse_field("day")})
    micros = np.round((hour * 3600 + parse_field("minute") * 60 + parse_field("second")) * 1e6)
    days = pd.to_datetime(day, errors="coerce").to_numpy().astype("datetime64[us]")
    return days + micros.astype("timedelta64[us]")


def _mask_non_matching(texts: pa.Array, pattern: str) -> pa.Array:
    """Replace the texts that do not fully match `pattern` by null."""
    return pc.if_else(pc.match_substring_regex(texts, f"^({pattern})$"), texts, None)


def _profile_tables(tables: Iterator[pa.Table]) -> Iterator[tuple[list[ColumnProfile], int]]:
    for table in coalesce_tables(tables, _PROFILE_BATCH_BYTES):
        yield [_profile_cells(to_contiguous_array(cells)) for cells in table.columns], len(table)


def _profile_cells(cells: pa.Array) -> ColumnProfile:
    value_counts = cells.drop_null().value_counts()
    tokens = pc.utf8_lower(pc.utf8_trim(value_counts.field("values"), " "))
    value_counts = value_counts.filter(pc.invert(pc.is_in(tokens, pa.array(MISSING_VALUE_TOKENS))))
    texts = value_counts.field("values")
    counts = value_counts.field("counts").to_numpy()
    has_codes = bool(pc.any(pc.match_substring_regex(texts, r"^0\d")).as_py())
    profile = ColumnProfile(int(counts.sum()), has_leading_zeros=has_codes)
    values = {
        format_name: parse_values(texts, format_name)
        for formats in FORMATS_BY_VALUE_TYPE.values()
        for format_name in formats
    }
    for format_name, parsed in values.items():
        is_failure = np.array(parsed.is_null())
        if is_failure.any():
            profile.failure_counts[format_name] = int(counts[is_failure].sum())
            profile.examples[format_name] = texts[int(is_failure.argmax())].as_py()
    for first_format, second_format in _AMBIGUOUS_FORMATS:
        ambiguous_texts = texts.filter(pc.not_equal(values[first_format], values[second_format]))
        if len(ambiguous_texts):
            profile.examples[first_format, second_format] = ambiguous_texts[0].as_py()
    return profile
