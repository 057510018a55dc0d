"""Building blocks of error messages and summaries.

A message refers to an option through `OPTION`, as in ``f"Raise {OPTION.min_count}."``. That
inserts a placeholder, which each interface replaces by its own spelling with `render_options`:
``--min-count`` on the command line, and ``min_count`` in Python.
"""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

# Unicode reserves these noncharacters for a program's internal use, so input text has none.
_PLACEHOLDER_START = "\ufdd0"
_PLACEHOLDER_END = "\ufdd1"
_PLACEHOLDER = re.compile(rf"{_PLACEHOLDER_START}(\w+)(?:=(.*?))?{_PLACEHOLDER_END}", re.DOTALL)
# Control and direction characters could move a terminal's cursor or reorder a line.
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Interface(Enum):
    """How the user called cobought, which decides how messages spell options."""

    COMMAND_LINE = auto()
    PYTHON = auto()


class OptionReference(str):
    """The placeholder for an option. Calling it gives the placeholder for it with a value."""

    def __call__(self, value: object) -> str:
        return f"{self.removesuffix(_PLACEHOLDER_END)}={value}{_PLACEHOLDER_END}"


@dataclass(frozen=True)
class _OptionReferences:
    def __getitem__(self, name: str) -> OptionReference:
        return OptionReference(f"{_PLACEHOLDER_START}{name}{_PLACEHOLDER_END}")

    def __getattr__(self, name: str) -> OptionReference:
        if name.startswith("_"):  # pickle and inspect probe for special attributes
            raise AttributeError(name)
        return self[name]


OPTION = _OptionReferences()


def render_options(template: str, interface: Interface) -> str:
    """Replace the option placeholders in `template` by the spelling of `interface`."""
    format_option = _format_flag if interface is Interface.COMMAND_LINE else _format_keyword
    return _PLACEHOLDER.sub(lambda match: format_option(match[1], match[2]), template)


def to_flag(option_name: str) -> str:
    """Convert an option's name, such as ``min_count``, to its flag."""
    return "--" + option_name.replace("_", "-")


def _format_flag(name: str, value: str | None) -> str:
    if value is None:
        return to_flag(name)
    needs_quotes = not re.fullmatch(r"[\w.,:=/-]+", value)
    return f'{to_flag(name)} "{value}"' if needs_quotes else f"{to_flag(name)} {value}"


def _format_keyword(name: str, value: str | None) -> str:
    if value is None:
        # A name such as "where" or "keep" would otherwise read as part of the sentence.
        return name if "_" in name else f"`{name}`"
    is_number = re.fullmatch(r"\d+(\.\d+)?", value)
    return f"{name}={value}" if is_number else f'{name}="{value}"'


def format_list(values: Iterable[object], max_count: int = 12) -> str:
    """Join the first `max_count` values with commas, and say how many more there are."""
    texts = [str(value) for value in values]
    shown = ", ".join(texts[:max_count])
    omitted_count = len(texts) - max_count
    return f"{shown} and {omitted_count:,} more" if omitted_count > 0 else shown


def escape_control_characters(value: object) -> str:
    """Convert `value` to text that a terminal prints literally."""
    return _CONTROL_CHARACTER.sub(
        lambda match: match[0].encode("unicode_escape").decode(), str(value)
    )


def suggest_closest(name: str, candidates: Iterable[str]) -> str:
    """Return a "Did you mean" sentence with a leading space, or "" if no candidate is similar."""
    matches = difflib.get_close_matches(name, list(candidates), n=1)
    return f' Did you mean "{matches[0]}"?' if matches else ""
