"""Plots of rules for notebooks."""

import html
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from cobought.fpm.measure_conflicts import MeasureConflict, detect_measure_conflict
from cobought.reporting.figures import BLUE, GREY, ORANGE, PURPLE, create_figure
from cobought.reporting.formatting import format_items, truncate_middle
from cobought.reporting.summary import Row
from cobought.stats.columns import TEST_RESULT_COLUMNS
from cobought.stats.measures import COUNT_COLUMNS, MEASURES, ContingencyCounts, FloatArray

MAX_NETWORK_PAIRS = 30
MAX_NETWORK_ITEMS = 22
MAX_HOVER_SIDE_LENGTH = 60
HOVER_LINE_LENGTH = 40
MAX_TICK_LABEL_LENGTH = 34
ARC_POINT_COUNT = 25
MIN_ARC_SCALE = 6  # rows; keeps the arcs of a small network from filling the width
ARC_WIDTH_EXPONENT = 0.7  # below 1, so that short arcs stay visible
_FINE_LIFT_TICKS = [0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 20, 50]  # for a range under two decades
_DECADE_LIFT_TICKS = list(10 ** np.arange(-3.0, 10))


@dataclass(frozen=True)
class _PlotData:
    rules: Sequence[Row]
    labels: Mapping[str, str]
    measures: dict[str, FloatArray]
    hover_texts: NDArray[np.object_]


def plot_rules(
    rules: Sequence[Row], labels: Mapping[str, str], has_significance: bool
) -> dict[str, go.Figure]:
    """Return the figures "balance", "contrast" and "network" for `rules`, which are best first.

    Measures are computed from the counts, so a run that skipped some still has all its plots.
    """
    counts = ContingencyCounts.from_columns(
        *([rule[name] for rule in rules] for name in COUNT_COLUMNS)
    )
    data = _PlotData(
        rules,
        labels,
        measures={name: measure(counts) for name, measure in MEASURES.items()},
        hover_texts=np.array([_format_hover_text(rule, labels) for rule in rules], object),
    )
    return {
        "balance": _plot_balance(data, has_significance),
        "contrast": _plot_contrast(data),
        "network": _plot_network(data),
    }


def _plot_balance(data: _PlotData, has_significance: bool) -> go.Figure:
    """Plot Kulczynski against the imbalance ratio."""
    is_significant = np.array([rule["significant"] is not False for rule in data.rules], bool)
    traces = [
        ("not significant", GREY, ~is_significant),
        ("significant" if has_significance else "rules", BLUE, is_significant),
    ]
    figure = _plot_scatter(data, "imbalance_ratio", "kulczynski", traces)
    return figure.update_xaxes(range=[-0.03, 1.03]).update_yaxes(rangemode="tozero")


def _plot_contrast(data: _PlotData) -> go.Figure:
    """Plot cosine against lift."""
    conflicts = np.array([detect_measure_conflict(rule) for rule in data.rules], object)
    traces = [
        ("measures agree", GREY, ~conflicts.astype(bool)),
        ("rare but associated", PURPLE, conflicts == MeasureConflict.RARE_ITEMS),
        ("merely popular", ORANGE, conflicts == MeasureConflict.POPULAR_ITEMS),
    ]
    figure = _plot_scatter(data, "lift", "cosine", traces)
    decade_count = np.ptp(np.log10(np.append(data.measures["lift"], 1)))
    ticks = _FINE_LIFT_TICKS if decade_count < 2 else _DECADE_LIFT_TICKS
    figure.update_xaxes(type="log", title="lift (log scale)", tickvals=ticks)
    figure.update_yaxes(rangemode="tozero")
    return figure.add_vline(1, line={"color": GREY, "dash": "dot"})


def _plot_scatter(
    data: _PlotData,
    x_measure: str,
    y_measure: str,
    traces: Sequence[tuple[str, str, NDArray[np.bool_]]],
) -> go.Figure:
    figure = create_figure(x_measure.replace("_", " "), y_measure)
    for name, color, is_included in traces:
        if is_included.any():
            figure.add_scatter(
                x=data.measures[x_measure][is_included].round(4).tolist(),
                y=data.measures[y_measure][is_included].round(4).tolist(),
                text=data.hover_texts[is_included].tolist(),
                hoverinfo="text",
                name=name,
                showlegend=True,
                mode="markers",
                marker={"color": color, "size": 7, "opacity": 0.65},
            )
    return figure


def _plot_network(data: _PlotData) -> go.Figure:
    """Plot the best pairs as an arc diagram, in which labels cannot overlap at any width."""
    rule_index_by_pair = _select_network_pairs(data.rules)
    items = list(dict.fromkeys(item for pair in rule_index_by_pair for item in pair))
    figure = create_figure(height=40 + 22 * max(len(items), 2))
    figure.update_layout(showlegend=False, margin={"b": 8})
    figure.update_xaxes(visible=False, range=[-0.04, 1.04])
    if not items:
        figure.update_yaxes(visible=False)
        return figure.add_annotation(text="No rule is a pair.", showarrow=False)

    # The items of a connected component get adjacent rows.
    edges = np.array([[items.index(item) for item in pair] for pair in rule_index_by_pair])
    adjacency = coo_matrix((np.ones(len(edges)), edges.T), (len(items), len(items)))
    _, component_by_item = connected_components(adjacency)
    row_by_item = np.argsort(np.argsort(component_by_item, kind="stable"))

    edge_rows = row_by_item[edges]
    arc_scale = max(np.ptp(edge_rows, axis=1).max(), MIN_ARC_SCALE)
    for (start_row, end_row), rule_index in zip(
        edge_rows, rule_index_by_pair.values(), strict=True
    ):
        figure.add_trace(_create_arc(data, rule_index, start_row, end_row, arc_scale))
    figure.add_scatter(
        x=[0] * len(items),
        y=row_by_item.tolist(),
        mode="markers",
        hoverinfo="skip",
        marker={"color": "#22303f", "size": 8},
    )
    tick_labels = [
        _escape_plotly_text(truncate_middle(data.labels.get(item, item), MAX_TICK_LABEL_LENGTH))
        for item in items
    ]
    return figure.update_yaxes(
        tickvals=row_by_item.tolist(),
        ticktext=tick_labels,
        range=[len(items) - 0.5, -0.5],
        showgrid=False,
        tickfont={"size": 11},
    )


def _select_network_pairs(rules: Sequence[Row]) -> dict[tuple[str, ...], int]:
    """Return the first pairs that fit the diagram, each with the index of its best rule."""
    rule_index_by_pair: dict[tuple[str, ...], int] = {}
    shown_items: set[str] = set()
    for rule_index, rule in enumerate(rules):
        items = tuple(sorted(map(str, (*rule["antecedent"], *rule["consequent"]))))
        has_room = (
            len(rule_index_by_pair) < MAX_NETWORK_PAIRS
            and len(shown_items.union(items)) <= MAX_NETWORK_ITEMS
        )
        if len(items) == 2 and has_room:
            rule_index_by_pair.setdefault(items, rule_index)
            shown_items.update(items)
    return rule_index_by_pair


def _create_arc(
    data: _PlotData, rule_index: int, start_row: int, end_row: int, arc_scale: int
) -> go.Scatter:
    angles = np.linspace(0, np.pi, ARC_POINT_COUNT)
    width = (abs(start_row - end_row) / arc_scale) ** ARC_WIDTH_EXPONENT
    y_values = (start_row + end_row) / 2 + np.cos(angles) * (start_row - end_row) / 2
    fails_test = any(data.rules[rule_index][name] is False for name in TEST_RESULT_COLUMNS)
    return go.Scatter(
        x=(np.sin(angles) * width).round(3).tolist(),
        y=y_values.round(3).tolist(),
        text=data.hover_texts[rule_index],
        hoverinfo="text",
        mode="lines",
        opacity=0.7,
        line={
            "width": 1 + 6 * float(data.measures["cosine"][rule_index]),
            "color": GREY if fails_test else BLUE,
        },
    )


def _format_hover_text(rule: Row, labels: Mapping[str, str]) -> str:
    sides = (
        truncate_middle(format_items(rule[side], labels), MAX_HOVER_SIDE_LENGTH)
        for side in ("antecedent", "consequent")
    )
    lines = textwrap.wrap(" → ".join(sides), HOVER_LINE_LENGTH)
    return "<br>".join(map(_escape_plotly_text, lines))


def _escape_plotly_text(text: str) -> str:
    """Plotly interprets tags and entities in labels, and TeX between dollar signs."""
    return html.escape(text, quote=False).replace("$", "&#36;")
