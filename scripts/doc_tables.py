"""Regenerate the docs' tables of options and measures from their definitions."""

import re
from pathlib import Path

from cobought._messages import to_flag
from cobought.cli.arguments import describe_option
from cobought.cli.options import COMMANDS, JobCommand
from cobought.pipeline.option_types import Options
from cobought.pipeline.options import InputOptions
from cobought.stats.measures import MEASURES

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
_GENERATED_TABLE = re.compile(
    r"(?P<start><!-- table: (?P<name>\S+) -->\n).*?(?P<end><!-- end -->)", re.DOTALL
)
_SHARED_OPTIONS: dict[str, type[Options]] = {"files": JobCommand, "input": InputOptions}


def regenerate_tables(page: str) -> str:
    """Replace the text between each pair of table markers in `page`."""

    def replace_table(match: re.Match[str]) -> str:
        name = match["name"]
        table = _format_measure_table() if name == "measures" else _format_option_table(name)
        return match["start"] + table + match["end"]

    return _GENERATED_TABLE.sub(replace_table, page)


def _format_measure_table() -> str:
    rows = [
        [f"`{name}`", "yes" if measure.null_invariant else "", measure.description]
        for name, measure in MEASURES.items()
    ]
    return _format_table(["Column", "Null-invariant", "Meaning"], rows)


def _format_option_table(name: str) -> str:
    """List the options of a command or of a shared group, except those that earlier tables list."""
    options_type = _SHARED_OPTIONS.get(name) or COMMANDS[name]
    earlier_types = []
    if name in COMMANDS and issubclass(options_type, JobCommand):
        earlier_types += _SHARED_OPTIONS.values()
    if name == "compare":
        earlier_types.append(COMMANDS["mine"])
    earlier_descriptions = {
        describe_option(field)
        for earlier_type in earlier_types
        for field in earlier_type.model_fields.values()
    }

    rows = []
    for option_name, field in options_type.model_fields.items():
        if describe_option(field) not in earlier_descriptions:
            flag = "NAME" if option_name == "name" else to_flag(option_name)
            rows.append([f"`{flag}`", describe_option(field)])
    return _format_table(["Flag", "Meaning"], rows)


def _format_table(header: list[str], rows: list[list[str]]) -> str:
    header_line, *row_lines = (f"| {' | '.join(cells)} |\n" for cells in (header, *rows))
    return "".join([header_line, "|---" * len(header) + "|\n", *row_lines])


if __name__ == "__main__":
    for path in DOCS_DIRECTORY.glob("*.md"):
        path.write_text(regenerate_tables(path.read_text("utf-8")), "utf-8")
