"""The printed form of a study."""

import pandas as pd
from plotly.graph_objects import Figure

from cobought.reporting.summary import SummaryTable
from cobought.studies.result import Study


def test_summary_parts_lists_formatted_tables_then_notes():
    table = pd.DataFrame({"model": ["tree"], "n": [1000], "accuracy": [2 / 3]})
    study = Study("example", {"Title": table}, Figure(), notes=("A note.",))
    expected_table = SummaryTable(
        "Title", ["model", "n", "accuracy"], [["tree", "1000", "0.6667"]], text_column_count=1
    )
    assert study.summary_parts == [expected_table, "A note."]
