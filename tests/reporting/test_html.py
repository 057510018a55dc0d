"""The display of a result in a notebook. test_assets.py tests the report in a browser."""

import pytest

import cobought

MARKUP_ITEM = "<b>x</b>"
SCRIPT_ITEM = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def result(spark):
    """Two nearly independent items that are each in 90% of the baskets."""
    baskets = [[MARKUP_ITEM, SCRIPT_ITEM]] * 81 + [[MARKUP_ITEM], [SCRIPT_ITEM]] * 9 + [["c"]]
    return cobought.mine(baskets)


@pytest.fixture(scope="module")
def summary_html(result):
    return result._repr_html_()


def test_render_notebook_summary_escapes_item_names(summary_html):
    assert "&lt;b&gt;x&lt;/b&gt;" in summary_html
    assert "<script" not in summary_html


def test_render_notebook_summary_includes_warning_and_footnote(summary_html):
    assert "No rule is significant" in summary_html
    assert "both sides are simply common" in summary_html


def test_plots_mark_rules_of_popular_items(result):
    assert [trace.name for trace in result.plots()["contrast"].data] == ["merely popular"]
