"""Parse the flags and the config file. This needs neither Spark nor a JVM."""

import argparse
import re
import textwrap
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NoReturn, get_args, get_origin

from pydantic.fields import FieldInfo

import cobought
from cobought._messages import suggest_closest, to_flag
from cobought._redaction import REDACTED
from cobought.cli.options import COMMANDS, Command
from cobought.exceptions import CoboughtError
from cobought.pipeline.option_types import OptionGroup, get_help_layout

_INPUT_OPTIONS = {"input", "input_table"}
_EXAMPLE_WIDTH = 76


class _ArgumentParser(argparse.ArgumentParser):
    """Raises CoboughtError instead of exiting."""

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"=\S+", f"={REDACTED}", message)  # a misplaced setting may be a secret
        raise CoboughtError(f"{message}. See {self.prog} --help.")


def parse_arguments(arguments: Sequence[str]) -> Command:
    """Parse a command line, without the program's name. A flag overrides the config file.

    Raises
    ------
    CoboughtError
        For an unknown flag or an invalid value.
    """
    namespace, unknown_arguments = _build_parser().parse_known_args(arguments)
    flags = vars(namespace)
    command_type = COMMANDS[flags.pop("job")]
    if unknown_arguments:
        unknown_flag, _, _ = unknown_arguments[0].partition("=")
        suggestion = suggest_closest(unknown_flag, map(to_flag, command_type.model_fields))
        raise CoboughtError(f"unknown flag {unknown_flag}.{suggestion}")

    config = _read_config(flags.pop("config")) if "config" in flags else {}
    if _INPUT_OPTIONS & flags.keys():  # either flag overrides both keys
        config = {name: value for name, value in config.items() if name not in _INPUT_OPTIONS}
    return command_type.parse(config | flags)


def describe_option(field: FieldInfo) -> str:
    """Return an option's description, followed by its choices and its default."""
    sentences = [str(field.description)]
    if choices := _list_choices(field):
        sentences.append(f"One of: {' '.join(choices)}.")
    if field.is_required():
        sentences.append("Required.")
    elif field.default:
        default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
        sentences.append(f"Default: {default}.")
    return " ".join(sentences)


def _list_choices(field: FieldInfo) -> list[str]:
    for annotation in (field.annotation, *get_args(field.annotation)):
        if get_origin(annotation) is Literal:
            return list(get_args(annotation))
    return []


def _build_parser() -> _ArgumentParser:
    parser = _ArgumentParser(
        prog="cobought",
        description="Association-rule mining on PySpark.",
        epilog="Run 'cobought JOB --help' for a job's flags and an example.",
    )
    parser.add_argument("--version", action="version", version=cobought.__version__)
    subparsers = parser.add_subparsers(dest="job", metavar="JOB", required=True)
    for name, command_type in COMMANDS.items():
        job_parser = subparsers.add_parser(
            name,
            help=command_type.__doc__,
            usage=f"%(prog)s {'[NAME] ' if 'name' in command_type.model_fields else ''}[flags]",
            description=textwrap.fill(str(command_type.__doc__), _EXAMPLE_WIDTH),
            epilog=_format_example(f"cobought {name} {command_type.example}"),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        job_parser.add_argument(
            "--config", metavar="FILE", help="A TOML file of these options. A flag overrides it."
        )
        # Help omits the groups that stay empty.
        groups = {group: job_parser.add_argument_group(group.value) for group in OptionGroup}
        for option_name, field in command_type.model_fields.items():
            _add_option(groups[get_help_layout(field).group], option_name, field)
    return parser


def _add_option(group: Any, name: str, field: FieldInfo) -> None:
    help_text = describe_option(field).replace("%", "%%")
    metavar = get_help_layout(field).metavar or f"{{{','.join(_list_choices(field))}}}"
    if name == "name":
        group.add_argument(name, nargs="?", metavar="NAME", help=help_text)
    elif name == "spark_conf":  # repeated, as spark-submit's --conf is
        group.add_argument(to_flag(name), metavar=metavar, action="append", help=help_text)
    elif name.startswith("no_"):
        group.add_argument(to_flag(name), action="store_true", help=help_text)
    elif field.annotation is bool:
        group.add_argument(to_flag(name), action=argparse.BooleanOptionalAction, help=help_text)
    else:
        group.add_argument(to_flag(name), metavar=metavar, help=help_text)


def _format_example(command_line: str) -> str:
    """Wrap the command between flags, with shell line continuations."""
    first_line, *flags = re.split(r" (?=--)", command_line)
    lines = [first_line]
    for flag in flags:
        if len(lines[-1]) + len(flag) < _EXAMPLE_WIDTH:
            lines[-1] += f" {flag}"
        else:
            lines.append(flag)
    return "example:\n  " + " \\\n    ".join(lines)


def _read_config(path: str) -> dict[str, Any]:
    try:
        config = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise CoboughtError(f"cannot read --config {path}: {error}") from None
    return {name.replace("-", "_"): _flatten_table(value) for name, value in config.items()}


def _flatten_table(value: Any) -> Any:
    """Join the nested tables that TOML makes of a dotted key, such as spark.driver.memory."""
    if not isinstance(value, dict):
        return value
    flattened: dict[str, Any] = {}
    for name, child in value.items():
        if isinstance(child, dict):
            flattened |= {f"{name}.{key}": leaf for key, leaf in _flatten_table(child).items()}
        else:
            flattened[name] = child
    return flattened
