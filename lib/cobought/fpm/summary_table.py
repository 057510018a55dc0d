"""The table of best rules in the summary of `mine` and `pairs`."""

from collections.abc import Iterator, Mapping, Sequence

from cobought.fpm.measure_conflicts import MeasureConflict, detect_measure_conflict
from cobought.fpm.metadata import SearchMetadata
from cobought.reporting.formatting import format_number, format_rule_sides, list_side_headers
from cobought.reporting.summary import Row, SummaryPart, SummaryTable

_FOOTNOTE_MARKS = {MeasureConflict.POPULAR_ITEMS: "!", MeasureConflict.RARE_ITEMS: "^"}


def summarize_best_rules(
    rules: Sequence[Row], labels: Mapping[str, str], metadata: SearchMetadata, table_name: str
) -> Iterator[SummaryPart]:
    """Yield a table of `rules`, and a footnote for each kind of measure conflict among them."""
    ranking_measure = metadata.ranking.removesuffix("_low")
    candidates = dict.fromkeys(["confidence", "cosine", ranking_measure, "lift", "extra_value"])
    measure_columns = [name for name in candidates if name in metadata.computed_columns]
    count_headers = {"n_both": "both"}
    if metadata.n_customers:
        count_headers["n_customers"] = "customers"

    conflicts = [detect_measure_conflict(rule) for rule in rules]
    rows = []
    for rule, conflict in zip(rules, conflicts, strict=True):
        cells = format_rule_sides(rule, metadata.segment_by, labels)
        cells += [f"{rule[name]:,}" for name in count_headers]
        cells += [format_number(rule[name]) for name in measure_columns]
        cells.append(_format_significance(rule) + (_FOOTNOTE_MARKS[conflict] if conflict else " "))
        rows.append(cells)

    side_headers = list_side_headers(metadata.segment_by)
    yield SummaryTable(
        title=f"Best {table_name}, by {_describe_order(metadata)}",
        header=[*side_headers, *count_headers.values(), *measure_columns, "significance"],
        rows=rows,
        text_column_count=len(side_headers),
    )
    for conflict, mark in _FOOTNOTE_MARKS.items():
        if conflict in conflicts:
            yield f"{mark} {conflict.value}"


def _describe_order(metadata: SearchMetadata) -> str:
    description = metadata.ranking
    if description.endswith("_low"):
        description = f"the lower bound of {description.removesuffix('_low')}"
    return f"significance, then {description}" if metadata.ranking_tests else description


def _format_significance(rule: Row) -> str:
    """Name the strictest test that the rule passes."""
    if rule["significant"] is None:
        return "-"
    if rule["beyond_basket_size"]:
        return "beyond basket size"
    return "significant" if rule["significant"] else "not significant"
