"""A workload that times every job and layout at two input sizes, through each interface."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from api_programs import run_jobs_with_api
from inputs import LONG_LAYOUT_OPTIONS, Inputs, Layout
from measurement import ONCE
from results import ResultRow
from runner import Runner

SMALL_SIZE = 100_000
LARGE_SIZE = 1_000_000
SEED = 7  # no other workload uses it
THRESHOLDS = {"min_support": 0.0002, "min_confidence": 0.2}
SUBMIT_ARGUMENTS_BY_INTERFACE: dict[str, list[str] | None] = {"command": None, "spark-submit": []}


class Case(NamedTuple):
    name: str
    job: str
    input: Path | None
    options: dict[str, Any]
    rules_from: str | None = None  # the name of the earlier case whose output is its --rules


class CaseSuite:
    """The cases at one input size, and the output directories of those that have run."""

    def __init__(self, inputs: Inputs, size: int) -> None:
        self.cases = build_cases(inputs, size)
        self._output_by_case_name: dict[str, Path] = {}

    def measure_case(self, runner: Runner, case: Case, submit_arguments: list[str] | None) -> float:
        """Run a case as a process, and return its seconds."""
        paths = {"input": case.input, "rules": self._get_rules_path(case)}
        options = {name: path for name, path in paths.items() if path} | case.options
        run = runner.measure_job(case.job, options, ONCE, submit_arguments=submit_arguments)
        self._output_by_case_name[case.name] = run.output_directory
        return run.seconds

    def build_api_calls(self) -> list[dict[str, Any]]:
        """The cases as calls for `run_jobs_with_api`. They must have run as processes first."""
        return [
            {
                "job": case.job,
                "input": case.input,
                "rules": self._get_rules_path(case),
                "options": case.options,
            }
            for case in self.cases
        ]

    def _get_rules_path(self, case: Case) -> Path | None:
        return self._output_by_case_name[case.rules_from] if case.rules_from else None


def build_cases(inputs: Inputs, size: int) -> list[Case]:
    """The cases for `size` baskets or rows, in an order in which they can run."""
    blended = {
        layout: inputs.prepare_blended_baskets(size, SEED, layout)
        for layout in Layout
        if layout != Layout.LIST_WITH_CUSTOMERS
    }
    records = inputs.prepare_labeled_records(size)
    training_records = inputs.prepare_labeled_records(size // 20)
    large_baskets = inputs.prepare_large_baskets(size // 20)
    dense_baskets = inputs.prepare_dense_baskets(rule_count=10 * size)

    long_options = {**LONG_LAYOUT_OPTIONS, **THRESHOLDS}
    ragged_options = {"item_separator": " ", **THRESHOLDS}
    segment_options = {"segment_by": "store", "min_support": 0.005}
    compare_options = {"by": "store % 4", **THRESHOLDS}
    substitutes_options = {"min_customers": size // 2000}
    with_stores = blended[Layout.LIST_WITH_STORES]
    with_customers = blended[Layout.LIST_WITH_REPEAT_CUSTOMERS]
    integer_lines = blended[Layout.INTEGER_LONG]
    lists = blended[Layout.LIST]
    return [
        Case("list", "mine", lists, THRESHOLDS),
        Case("integer items", "mine", blended[Layout.INTEGER_LIST], THRESHOLDS),
        Case("long", "mine", blended[Layout.LONG], long_options),
        Case("long, CSV", "mine", blended[Layout.LONG_CSV], long_options),
        Case("ragged", "mine", blended[Layout.RAGGED_TEXT], ragged_options),
        Case("wide", "mine", records, {"layout": "wide", "min_support": 0.01}),
        Case("baskets of 200 items", "mine", large_baskets, {"min_support": 0.1}),
        Case("a segment per 500 baskets", "mine", with_stores, segment_options),
        Case("ten rules per basket", "mine", dense_baskets, {}),
        Case("pairs", "pairs", integer_lines, LONG_LAYOUT_OPTIONS),
        Case("compare", "compare", with_stores, compare_options),
        Case("substitutes", "substitutes", with_customers, substitutes_options),
        Case("recommend from pairs", "recommend", integer_lines, {}, rules_from="pairs"),
        Case("validate", "validate", lists, {}, rules_from="list"),
        Case("recommend", "recommend", lists, {"basket_col": "id"}, rules_from="list"),
        Case("report", "report", None, {}, rules_from="ten rules per basket"),
        Case("predict, fit", "predict", training_records, {"layout": "wide", "target": "outcome"}),
        Case("predict, apply", "predict", records, {}, rules_from="predict, fit"),
    ]


def benchmark_all_jobs(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    """Each case at the small size against the large one, by command, spark-submit and API."""
    small_suite = CaseSuite(inputs, SMALL_SIZE)
    large_suite = CaseSuite(inputs, LARGE_SIZE)
    for interface, submit_arguments in SUBMIT_ARGUMENTS_BY_INTERFACE.items():
        for small_case, large_case in zip(small_suite.cases, large_suite.cases, strict=True):
            small_seconds = small_suite.measure_case(runner, small_case, submit_arguments)
            large_seconds = large_suite.measure_case(runner, large_case, submit_arguments)
            label = f"{small_case.name}, {interface}: small / large"
            yield ResultRow(label, small_seconds, large_seconds)
    yield from _benchmark_api(runner, small_suite, large_suite)


def _benchmark_api(
    runner: Runner, small_suite: CaseSuite, large_suite: CaseSuite
) -> Iterator[ResultRow]:
    small_calls = small_suite.build_api_calls()
    large_calls = large_suite.build_api_calls()
    warm_up_call = small_calls[0]
    calls = [warm_up_call, *small_calls, *large_calls]
    run = runner.measure_program(run_jobs_with_api, {"calls": calls}, ONCE)
    _, *seconds = run.reported_seconds
    for case_index, case in enumerate(small_suite.cases):
        small_seconds = seconds[case_index]
        large_seconds = seconds[len(small_calls) + case_index]
        yield ResultRow(f"{case.name}, API: small / large", small_seconds, large_seconds)
