"""Adapt the arguments of a job's Python function to the runner."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from cobought._messages import OPTION, Interface
from cobought.exceptions import CoboughtError
from cobought.io.input_table import InputTable
from cobought.io.python_objects import to_input_table
from cobought.pipeline.context import JobInputs
from cobought.pipeline.result import Result
from cobought.pipeline.runner import run_job
from cobought.pipeline.spec import JobSpec
from cobought.storage.run import Run


def call_job(
    spec: JobSpec,
    data: Any,
    keywords: Mapping[str, Any],
    *,
    item_table: Any = None,
    rules: Any = None,
    convert_rules: Callable[[Any, InputTable], Run] | None = None,
) -> Result:
    """Run a job on Python objects.

    Parameters
    ----------
    spec : JobSpec
        The job whose function was called.
    data, item_table : DataFrame or list
        Anything that `to_input_table` accepts.
    keywords : mapping
        The job's options, and optionally `export`.
    rules : Result or DataFrame, optional
        The rules to apply.
    convert_rules : callable, optional
        Converts `rules` that are not a Result. It also receives the input table.

    Returns
    -------
    Result
        The job's lazy tables.
    """
    spec = spec.select_variant(has_rules=rules is not None)
    option_values = dict(keywords)
    export_path = option_values.pop("export", None)
    options = spec.options_type.parse(option_values)

    def find_rules_run(table: InputTable) -> Run | None:
        if rules is None and not spec.rule_sources:
            return None
        if isinstance(rules, Result):
            return rules.get_latest_run(spec.rule_sources)
        if convert_rules:
            return convert_rules(rules, table)
        raise CoboughtError(
            f"{OPTION.rules} must be a result of {' or '.join(spec.rule_sources)}, "
            f"got {type(rules).__name__}."
        )

    def open_inputs() -> JobInputs:
        table = replace(to_input_table(data), where=options.where)
        catalog = None if item_table is None else to_input_table(item_table, "the item table")
        return JobInputs(table, catalog, find_rules_run(table))

    result = run_job(spec, options, open_inputs, Interface.PYTHON)
    if export_path:
        try:
            result.export(export_path)
        except BaseException:
            result.unpersist()
            raise
    return result
