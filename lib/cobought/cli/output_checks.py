"""Reject an output path that the next run would read as input."""

import os
import re
from fnmatch import fnmatchcase

from pyspark.sql import SparkSession

from cobought._execution.file_system import get_file_system
from cobought._execution.paths import has_scheme, to_local_path
from cobought._messages import OPTION
from cobought.cli.options import JobCommand
from cobought.exceptions import CoboughtError

_HIDDEN_PREFIXES = ("_", ".")  # readers skip these files and directories


def check_outputs_outside_input(spark: SparkSession, command: JobCommand) -> None:
    """Raise CoboughtError if `output`, `report` or `export` is inside `input`."""
    if not command.input:
        return
    input_parts = _split_path(spark, command.input, is_on_driver=False)
    for option_name in ("output", "report", "export"):
        path = getattr(command, option_name, None)
        if not path:
            continue
        is_on_driver = option_name != "output" and not has_scheme(path)
        if _is_read_with(_split_path(spark, path, is_on_driver=is_on_driver), input_parts):
            raise CoboughtError(
                f"{OPTION[option_name]} {path} is inside {OPTION.input} {command.input}, so the "
                "next run would read it as baskets. Choose a path outside it."
            )


def _split_path(spark: SparkSession, path: str, *, is_on_driver: bool) -> list[str]:
    """Return the components of the absolute path, with symbolic links resolved."""
    file_system = None if is_on_driver else get_file_system(spark, path)
    full_path = to_local_path(file_system.to_uri(path) if file_system else path)
    if not has_scheme(full_path):
        full_path = os.path.realpath(full_path)
    return re.split("/+", full_path.rstrip("/"))


def _is_read_with(path_parts: list[str], pattern_parts: list[str]) -> bool:
    is_inside = len(path_parts) >= len(pattern_parts) and all(
        name == pattern or fnmatchcase(name, pattern)
        for name, pattern in zip(path_parts, pattern_parts, strict=False)
    )
    relative_parts = path_parts[len(pattern_parts) :]
    return is_inside and not any(name.startswith(_HIDDEN_PREFIXES) for name in relative_parts)
