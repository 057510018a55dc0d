import pickle
import re
from pathlib import Path

import pytest

import cobought
from cobought._messages import OPTION, Interface, format_list, render_options
from cobought.cli.options import COMMANDS
from cobought.exceptions import CoboughtError


@pytest.mark.parametrize(
    ("template", "command_line_text", "python_text"),
    [
        (OPTION.min_count, "--min-count", "min_count"),
        (OPTION.where, "--where", "`where`"),
        (OPTION.engine("numba"), "--engine numba", 'engine="numba"'),
        (OPTION.min_customers(12), "--min-customers 12", "min_customers=12"),
        (OPTION.by("week > 26"), '--by "week > 26"', 'by="week > 26"'),
    ],
)
def test_render_options_uses_spelling_of_interface(template, command_line_text, python_text):
    assert render_options(template, Interface.COMMAND_LINE) == command_line_text
    assert render_options(template, Interface.PYTHON) == python_text


@pytest.mark.parametrize("interface", Interface)
def test_render_options_leaves_user_text_unchanged(interface):
    text = 'no item "--min-count" in `min_count` {where}'
    assert render_options(text, interface) == text


def test_error_keeps_options_through_pickling():
    error = pickle.loads(pickle.dumps(CoboughtError(f"Raise {OPTION.min_count}.")))
    assert str(error) == "Raise min_count."
    assert error.format_message(Interface.COMMAND_LINE) == "Raise --min-count."


def test_error_redacts_uri_in_option_value():
    assert str(CoboughtError(OPTION.by("https://host/a?token=1"))) == 'by="https://host/a?***"'


def test_every_placeholder_in_source_names_existing_option():
    source = "".join(path.read_text("utf-8") for path in Path(cobought.__path__[0]).rglob("*.py"))
    referenced_names = set(re.findall(r"\bOPTION\.(\w+)", source))
    option_names = {name for command in COMMANDS.values() for name in command.model_fields}
    assert len(referenced_names) > 30
    assert referenced_names <= option_names


def test_format_list_counts_omitted_values():
    assert format_list("abc", max_count=3) == "a, b, c"
    assert format_list("abcde", max_count=3) == "a, b, c and 2 more"
