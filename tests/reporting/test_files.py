"""Checks of a local output path, which need no Spark session."""

import pytest

from cobought._messages import OPTION, Interface
from cobought.exceptions import CoboughtError
from cobought.reporting.export import check_export_path
from cobought.reporting.files import check_output_file


def check_report_file(path):
    check_output_file(None, str(path), OPTION.report, [".html"])


def test_check_output_file_accepts_existing_file_of_same_type(tmp_path):
    (tmp_path / "report.HTML").touch()
    check_report_file(tmp_path / "report.HTML")


def test_check_output_file_raises_for_existing_file_of_other_type(tmp_path):
    (tmp_path / "sales.csv").touch()
    with pytest.raises(CoboughtError, match=r"exists and is not a \.html file"):
        check_report_file(tmp_path / "sales.csv")


def test_check_output_file_raises_for_directory(tmp_path):
    with pytest.raises(CoboughtError, match="cannot write"):
        check_report_file(tmp_path)


@pytest.mark.parametrize(
    ("interface", "expected_option"),
    [(Interface.COMMAND_LINE, "--export"), (Interface.PYTHON, "`export`")],
)
def test_check_export_path_spells_option_for_interface(interface, expected_option):
    with pytest.raises(CoboughtError) as raised:
        check_export_path(None, "rules.txt")
    expected_message = f"{expected_option} needs a .csv or .xlsx file, got rules.txt."
    assert raised.value.format_message(interface) == expected_message
