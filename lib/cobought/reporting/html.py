"""Render a run as one self-contained HTML page, and a summary as HTML for notebooks."""

from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import itables
import jinja2
from plotly.offline import get_plotlyjs
from pyspark.sql import DataFrame

from cobought._messages import Interface, render_options
from cobought.reporting.csv_export import FORMULA_START
from cobought.reporting.formulas import translate_measures
from cobought.reporting.glossary import COLUMN_DESCRIPTIONS
from cobought.reporting.report_content import ReportContent, ReportFilter
from cobought.reporting.report_data import encode_report_data
from cobought.reporting.report_selection import select_report_rules
from cobought.reporting.summary import SummaryPart
from cobought.reporting.view import ReportableView, ValidationView, create_view
from cobought.stats.measures import MEASURES, NULL_INVARIANT_MEASURES
from cobought.storage.metadata import RunMetadata
from cobought.storage.run import Run

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("cobought.reporting", "assets"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters["format_count"] = "{:,}".format

# The scripts are concatenated into one module, in which each may use the names of earlier ones.
_SCRIPTS_BEFORE_RENDERER = ("formatting.js", "dom.js", "data.js", "renderer_support.js")
_SCRIPTS_AFTER_RENDERER = (
    "elements.js",
    "search.js",
    "table.js",
    "detail.js",
    "plots.js",
    "report.js",
)
_GLOSSARY_COLUMNS = ("significant", "beyond_basket_size", "extra_value")
_DISPLAYED_SETTINGS = (
    "where",
    "by",
    "min_support",
    "min_count",
    "min_confidence",
    "min_customers",
    "max_length",
    "mine_by",
    "across",
    "control_for",
    "keep",
    "top_k",
    "rank_by",
    "alpha",
)


class _Validation(NamedTuple):
    """What a report shows of the run that validated its rules."""

    metadata: RunMetadata
    columns: DataFrame
    confirmed_count: int


class _Scripts(NamedTuple):
    """The JavaScript of a report that has rules."""

    config: dict[str, Any]
    measure_functions: dict[str, str]
    module: str
    datatables: str
    plotly: str


def render_notebook_summary(parts: Iterable[SummaryPart]) -> str:
    """Render a summary as an HTML fragment."""
    rendered_parts = [
        render_options(part, Interface.PYTHON) if isinstance(part, str) else part for part in parts
    ]
    return _TEMPLATES.get_template("summary.html").render(parts=rendered_parts)


def render_report(
    run: Run, validation_run: Run | None, previous_run: Run | None, interface: Interface
) -> str:
    """Render the HTML report of a run.

    Parameters
    ----------
    run : Run
        A run of a job whose view is a `ReportableView`.
    validation_run : Run or None
        A run that recounted the rules of `run` on other baskets.
    previous_run : Run or None
        An earlier run of the same job. The report lists the rules that have changed since then.
    interface : Interface
        Decides how the report's sentences spell options.

    Returns
    -------
    str
        A page that embeds its data, styles and scripts.
    """
    view = create_view(run)
    assert isinstance(view, ReportableView)
    metadata = run.metadata
    content = view.build_report_content()
    validation = _load_validation(validation_run) if validation_run else None
    changes = view.detect_changes(type(view)(previous_run)) if previous_run else None

    labels = view.load_labels()
    selection = select_report_rules(content, validation.columns if validation else None)
    data = encode_report_data(selection, labels)
    notes = [*view.describe_input(), *metadata.remarks]

    return _TEMPLATES.get_template("report.html").render(
        metadata=metadata,
        content=content,
        data=data,
        warning=render_options(content.warning or "", interface),
        validation=validation,
        changes=changes,
        previous_key=previous_run.metadata.run if previous_run else None,
        notes=[render_options(note, interface) for note in notes],
        settings=_format_settings(metadata.settings),
        glossary=_build_glossary(content.row_filter),
        measures=MEASURES,
        scripts=_load_scripts(content, metadata) if data.rule_count else None,
    )


def _load_validation(validation_run: Run) -> _Validation:
    view = create_view(validation_run)
    assert isinstance(view, ValidationView)
    return _Validation(
        metadata=validation_run.metadata,
        columns=view.select_validation_columns(),
        confirmed_count=view.count_confirmed_rules(),
    )


def _load_scripts(content: ReportContent, metadata: RunMetadata) -> _Scripts:
    assets = files("cobought.reporting") / "assets"
    script_files = [assets / name for name in _SCRIPTS_BEFORE_RENDERER]
    script_files.append(content.renderer)
    script_files += [assets / name for name in _SCRIPTS_AFTER_RENDERER]
    config = {
        "formulaStartPattern": FORMULA_START.pattern,
        "rowNoun": content.row_noun,
        "segmentLabel": content.segment_label,
        "filterLabel": content.row_filter.label,
        "filterTitle": content.row_filter.title,
        "valueColumn": metadata.settings.get("value_col"),
        "nullInvariantMeasures": NULL_INVARIANT_MEASURES,
    }
    return _Scripts(
        config=config,
        measure_functions=translate_measures(),
        module="\n".join(file.read_text("utf-8") for file in script_files),
        datatables=Path(itables.options.dt_bundle).read_text("utf-8"),
        plotly=get_plotlyjs(),
    )


def _format_settings(settings: Mapping[str, Any]) -> list[str]:
    """Format each of the displayed settings that has a value, as in "min-count 15"."""
    return [
        f"{name.replace('_', '-')} {_format_setting_value(settings[name])}"
        for name in _DISPLAYED_SETTINGS
        if settings.get(name)
    ]


def _format_setting_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{key}={entry}" for key, entry in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value)


def _build_glossary(row_filter: ReportFilter) -> dict[str, str]:
    """Return the description of each term other than the measures."""
    glossary = {name.replace("_", " "): COLUMN_DESCRIPTIONS[name] for name in _GLOSSARY_COLUMNS}
    if row_filter.label in glossary:
        return glossary
    return {row_filter.label: row_filter.description} | glossary
