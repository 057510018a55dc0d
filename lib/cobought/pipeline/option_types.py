"""The base class of options, their value types, and the messages for invalid values."""

import csv
import re
from collections.abc import Collection, Mapping
from decimal import Decimal
from enum import Enum, auto
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)
from pydantic.fields import FieldInfo

from cobought._messages import OPTION, format_list, suggest_closest
from cobought.exceptions import CoboughtError
from cobought.stats.measures import MEASURES

REQUIRED = ...  # as a default value
MAX_COUNT = 2**62 - 1
_MAX_LISTED_CHOICES = 20


class OptionGroup(Enum):
    """The sections of ``--help``, in order."""

    INPUT = "input"
    RULES = "stored rules"
    JOB = "job options"
    LAYOUT = "basket layout"
    FILTERS = "row and item filters"
    ITEM_TABLE = "item table"
    SEARCH = "thresholds and search"
    STATISTICS = "measures and significance tests"
    SELECTION = "ranking and selection"
    OUTPUT = "output"
    FILE_FORMAT = "input file format"
    DISCRETIZATION = "discretization (wide layout)"
    LIMITS = "size limits"
    RUNTIME = "runtime"

    def define(
        self, default: Any, description: str, metavar: str | None = None, **constraints: Any
    ) -> Any:
        """Define an option of this group.

        Parameters
        ----------
        default : object
            The default value, or `REQUIRED`.
        description : str
            The text for ``--help`` and the docs.
        metavar : str, optional
            The name of the value in ``--help``. Booleans and literal choices need none.
        **constraints
            Further arguments of `pydantic.Field`, such as `ge`.
        """
        extra: dict[str, Any] = {"group": self.name, "metavar": metavar}
        return Field(default, description=description, json_schema_extra=extra, **constraints)


class HelpLayout(NamedTuple):
    """How ``--help`` shows an option."""

    group: OptionGroup
    metavar: str | None


def get_help_layout(field: FieldInfo) -> HelpLayout:
    """Return the group and metavar that `OptionGroup.define` stored in `field`."""
    extra: Any = field.json_schema_extra
    return HelpLayout(OptionGroup[extra["group"]], extra["metavar"])


class InputReference(Enum):
    """Marks an option's type as referring to input columns, which a text reader must then keep."""

    COLUMN_NAMES = auto()
    SQL_EXPRESSION = auto()


class Options(BaseModel):
    """A set of options. Each field is a flag, a key of the config file and a Python keyword."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, in which None means the default.

        Raises
        ------
        CoboughtError
            For the first invalid value. The message names the option, its constraint and the value.
        """
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            raise CoboughtError(cls._describe_error(error.errors()[0], values)) from None

    def list_references(self, reference: InputReference) -> list[Any]:
        """Return the values of the options that are set, and that are marked with `reference`."""
        fields = type(self).model_fields
        values = (getattr(self, name) for name in fields if reference in fields[name].metadata)
        return [value for value in values if value]

    @classmethod
    def _describe_error(cls, error: Mapping[str, Any], values: Mapping[str, Any]) -> str:
        message = error["msg"].removeprefix("Value error, ")
        if not error["loc"]:  # from a model validator, whose message names the options
            return message
        name = str(error["loc"][0])
        if error["type"] == "extra_forbidden":
            return f'unknown option "{name}".{suggest_closest(name, cls.model_fields)}'
        if error["type"] == "missing":
            return f"{OPTION[name]} is required."

        constraint = re.sub(r"^[\w ]+? should", "must", message)
        is_secret = not cls.model_fields[name].repr
        received = "" if is_secret else f", got {values[name]!r}"
        cause = error.get("ctx", {}).get("error")
        suggestion = cause.suggestion if isinstance(cause, _InvalidChoiceError) else ""
        return f"{OPTION[name]} {constraint}{received}.{suggestion}"


class _InvalidChoiceError(ValueError):
    def __init__(self, value: str, choices: Collection[str]) -> None:
        super().__init__(f"must be one of {format_list(choices, _MAX_LISTED_CHOICES)}")
        self.suggestion = suggest_closest(value, choices)


def require_choice(choices: Collection[str]) -> AfterValidator:
    """Return a validator that accepts only `choices`, and suggests the closest one."""

    def check_choice(value: str) -> str:
        if value not in choices:
            raise _InvalidChoiceError(value, choices)
        return value

    return AfterValidator(check_choice)


def require_pattern(pattern: str, constraint: str) -> AfterValidator:
    """Return a validator for a regular expression. `constraint` states it, from "must"."""

    def check_pattern(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(constraint)
        return value

    return AfterValidator(check_pattern)


def parse_names(value: Any) -> list[str]:
    """Convert comma-separated text, an iterable or one value to a list of names."""
    if isinstance(value, str):
        fields = next(csv.reader([value], skipinitialspace=True))
        return [field.strip() for field in fields if field.strip()]
    elements = value if hasattr(value, "__iter__") else [value]
    return [str(element) for element in elements]


def parse_assignments(value: Any) -> Mapping[str, Any]:
    """Convert a list of NAME=VALUE entries to a mapping. A mapping is returned unchanged."""
    if isinstance(value, Mapping):
        return value
    assignments = {}
    for entry in parse_names(value):
        name, separator, assigned_value = entry.partition("=")
        if not (name and separator):
            raise ValueError("must have the form NAME=VALUE")
        assignments[name.strip()] = assigned_value.strip()
    return assignments


def _parse_bin_edges(value: Any) -> Any:
    return value.split(":") if isinstance(value, str) else value


def _unescape_tab(separator: str) -> str:
    return "\t" if separator in ("\\t", "tab") else separator


Names = Annotated[tuple[str, ...], BeforeValidator(parse_names)]
InputColumns = Annotated[Names, InputReference.COLUMN_NAMES]
BinEdges = Annotated[tuple[float, ...], BeforeValidator(_parse_bin_edges)]
# A float is read as the decimal that it prints as: 0.07 means exactly 7 in 100.
ExactFraction = Annotated[Decimal, BeforeValidator(str)]
RankingMeasure = Annotated[str, require_choice([*MEASURES, "extra_value"])]
Separator = Annotated[str, Field(min_length=1), AfterValidator(_unescape_tab)]
# A key is part of a path and a partition value, so it is restricted to ASCII.
RunKey = Annotated[
    str,
    BeforeValidator(str),
    require_pattern(
        r"[A-Za-z0-9][\w.-]{0,99}",
        "must start with a letter or digit, and have at most 100 letters, digits, . _ and -",
    ),
]
