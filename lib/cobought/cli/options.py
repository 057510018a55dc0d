"""Each command's options: those of its Python function, and those that concern files."""

import codecs
import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, create_model, model_validator

from cobought._messages import OPTION
from cobought.pipeline.option_types import (
    REQUIRED,
    Names,
    OptionGroup,
    Options,
    RunKey,
    Separator,
    parse_names,
    require_pattern,
)
from cobought.pipeline.options import InputOptions, ItemTableOptions, PublishOptions
from cobought.pipeline.spec import JobSpec
from cobought.registry import SPEC_PATHS, get_job_spec
from cobought.studies.options import StudyOptions

_DATA_FILE_SUFFIXES = (
    ".csv", ".tsv", ".txt", ".gz", ".parquet", ".orc", ".json", ".jsonl", ".xlsx", ".zip",
)  # fmt: skip


def parse_spark_settings(value: Any) -> dict[str, str]:
    """Convert a mapping, or one or more texts of the form NAME=VALUE, to settings by name."""
    if isinstance(value, Mapping):
        return {name: str(setting) for name, setting in value.items()}
    settings = {}
    for text in value if isinstance(value, list | tuple) else [value]:
        for assignment in _split_assignments(str(text)):
            name, separator, setting = assignment.partition("=")
            if not (name.strip() and separator):
                raise ValueError("must have the form NAME=VALUE")
            settings[name.strip()] = setting.strip()
    return settings


def is_table_name(location: str) -> bool:
    """Whether the value of `item_table` or `rules` is a name in the catalog instead of a path."""
    if os.path.exists(location) or location.lower().endswith(_DATA_FILE_SUFFIXES):
        return False
    return bool(re.fullmatch(r"\w+(\.\w+){0,2}", location))


def _split_assignments(text: str) -> list[str]:
    """A comma is part of the value, unless another setting's name follows it."""
    if re.search(r'(^|,)\s*"[\w.-]+=', text):  # whole assignments are quoted, as in any list
        return parse_names(text)
    next_name = r"spark\.[\w.-]+" if text.lstrip().startswith("spark.") else r"[\w.-]+"
    return re.split(rf",(?=\s*{next_name}\s*=)", text) if text else []


def _normalize_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError("must be an encoding such as utf-8, cp1252 or utf-16") from None


def _define_rules_run() -> Any:
    return OptionGroup.RULES.define(None, "The key of that run. By default the latest.", "KEY")


Delimiter = Annotated[Separator, require_pattern(r"(?s).", "must be one character")]
Encoding = Annotated[str, AfterValidator(_normalize_encoding)]
SparkSettings = Annotated[dict[str, str], BeforeValidator(parse_spark_settings)]


class Command(Options):
    """The parsed options of a command. A subclass's docstring is its description in ``--help``."""

    example: ClassVar[str]  # the flags of the example that ends ``--help``


class SparkCommand(Command):
    """A command that needs a Spark session."""

    runtime: Literal["spark", "sail"] = OptionGroup.RUNTIME.define(
        "spark",
        "The runtime to start without spark-submit: Spark, or Sail, which needs no Java. "
        "SPARK_REMOTE overrides it.",
    )
    spark_conf: SparkSettings = OptionGroup.RUNTIME.define(
        {},
        "A setting of the Spark that the command starts, such as spark.driver.memory=8g. It may be "
        "repeated.",
        "NAME=VALUE",
        repr=False,  # no message shows its value, which may be a credential
    )


class _InputLocation(SparkCommand):
    input: str | None = OptionGroup.INPUT.define(
        None, "A file, directory or glob pattern.", "PATH", min_length=1
    )
    input_table: str | None = OptionGroup.INPUT.define(
        None, "A catalog table, instead of --input.", "TABLE"
    )

    @model_validator(mode="after")
    def _check_one_input(self) -> Self:
        if bool(self.input) == bool(self.input_table):
            raise ValueError(f"give {OPTION.input} or {OPTION.input_table}, and not both.")
        return self


class JobCommand(PublishOptions, _InputLocation):
    """A command that runs a registered job. Each subclass also extends the job's options."""

    spec: ClassVar[JobSpec]

    export: str | None = OptionGroup.OUTPUT.define(
        None, "Also write the job's main table to this .csv or .xlsx file.", "FILE"
    )
    format: Literal["parquet", "orc", "json", "csv", "dat", "xlsx"] | None = (
        OptionGroup.FILE_FORMAT.define(
            None, "The input's format. By default it is inferred from the file names, else Parquet."
        )
    )
    delimiter: Delimiter | None = OptionGroup.FILE_FORMAT.define(
        None, "Text files: the field delimiter. By default it is detected.", "CHARACTER"
    )
    encoding: Encoding | None = OptionGroup.FILE_FORMAT.define(
        None, "Text files: the encoding. By default UTF-8, UTF-16 or cp1252, as detected.", "NAME"
    )
    no_header: bool = OptionGroup.FILE_FORMAT.define(
        False, "Text files: there is no header row. The columns are named 1, 2, ..."
    )
    sheet: Names = OptionGroup.FILE_FORMAT.define(
        (), "Workbooks: the sheets to read. By default the one that has the columns.", "NAMES"
    )
    decimal_mark: Literal[".", ","] | None = OptionGroup.FILE_FORMAT.define(
        None, "Text files: the decimal mark, for ambiguous numbers such as 1.234.", "MARK"
    )
    date_order: Literal["dmy", "mdy"] | None = OptionGroup.FILE_FORMAT.define(
        None, "Text files: the order of day and month, for ambiguous dates such as 01/02/2027."
    )

    @property
    def job_options(self) -> InputOptions:
        assert isinstance(self, InputOptions)
        return self


class ItemTableFlags(Options):
    """Stands for the argument `item_table` of a job's Python function."""

    item_table: str | None = OptionGroup.ITEM_TABLE.define(
        None, "A path or catalog table with each product's label and groups.", "PATH"
    )


class ReportFlags(Options):
    """For jobs that have a report."""

    report: str | None = OptionGroup.OUTPUT.define(
        None, "Also write an HTML report to this file or URI.", "FILE"
    )


class RulesFlags(Options):
    """Stands for the argument `rules` of a job's Python function."""

    rules: str | None = OptionGroup.RULES.define(
        None, "The output directory or database of an earlier fit, to apply its rules.", "LOCATION"
    )
    rules_run: RunKey | None = _define_rules_run()


class RequiredRulesFlags(RulesFlags):
    """For commands that cannot run without an earlier run."""

    rules: str = OptionGroup.RULES.define(
        REQUIRED, "The output directory or database of an earlier run.", "LOCATION", min_length=1
    )


class ReportCommand(RequiredRulesFlags, SparkCommand):
    """Write an HTML report of a stored run."""

    example = "--rules affinity --output report.html"

    output: str = OptionGroup.OUTPUT.define(
        REQUIRED, "The HTML file to write.", "FILE", min_length=1
    )


class StudyCommand(StudyOptions, Command):
    """Run simulations that measure the cost of overfitting."""

    example = "coin-toss --rule-length 4"

    output: str = OptionGroup.OUTPUT.define("study", "The directory for the plots.", "DIRECTORY")


def _create_job_command(spec: JobSpec) -> type[JobCommand]:
    bases: list[type[Options]] = [spec.options_type]
    if issubclass(spec.options_type, ItemTableOptions):
        bases.append(ItemTableFlags)
    if spec.has_report:
        bases.append(ReportFlags)
    if spec.rule_sources:
        bases.append(RequiredRulesFlags)
    elif spec.variant_with_rules:
        bases.append(RulesFlags)
    description = spec.options_type.__doc__
    command: Any = create_model(spec.name, __base__=(*bases, JobCommand), __doc__=description)
    command.spec = spec
    command.example = spec.example
    return command


COMMANDS: dict[str, type[Command]] = {
    **{name: _create_job_command(get_job_spec(name)) for name in SPEC_PATHS},
    "report": ReportCommand,
    "study": StudyCommand,
}
