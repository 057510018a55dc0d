import re
import shlex

import pytest

from cobought._messages import to_flag
from cobought.cli.arguments import parse_arguments
from cobought.cli.main import main
from cobought.cli.options import COMMANDS


def get_help_text(job_name, capsys):
    with pytest.raises(SystemExit):
        parse_arguments([job_name, "--help"])
    return capsys.readouterr().out


@pytest.mark.parametrize("job_name", COMMANDS)
def test_help_ends_with_example_that_parses(job_name, capsys):
    example = get_help_text(job_name, capsys).partition("\nexample:\n")[2]
    program_name, *arguments = shlex.split(example.replace("\\\n", " "))
    assert program_name == "cobought"
    assert isinstance(parse_arguments(arguments), COMMANDS[job_name])


@pytest.mark.parametrize("job_name", COMMANDS)
def test_help_lists_every_option_in_group_with_metavar(job_name, capsys):
    sections = get_help_text(job_name, capsys).split("\n\n")
    groups = "\n".join(section for section in sections if not section.startswith("options:"))
    for name, field in COMMANDS[job_name].model_fields.items():
        if name != "name":
            value_pattern = "" if field.annotation is bool else r" ([A-Z=]+\s|\{\w+,)"
            assert re.search(rf"^  {to_flag(name)}{value_pattern}", groups, re.MULTILINE), name


def test_flag_overrides_config_file(tmp_path):
    (tmp_path / "job.toml").write_text('input-table = "sales"\noutput = "out"\nmin_count = 3')
    command = parse_arguments(
        ["mine", f"--config={tmp_path}/job.toml", "--input=a", "--min-count=9"]
    )
    assert (command.input, command.input_table) == ("a", None)
    assert (command.output, command.min_count) == ("out", 9)


def test_invalid_value_message_names_flag(capsys):
    assert main(["mine", "--input=a", "--output=b", "--min-support=5"]) == 2
    expected = "cobought: --min-support must be less than or equal to 1, got '5'.\n"
    assert capsys.readouterr().err == expected
