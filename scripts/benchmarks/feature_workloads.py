"""Workloads that compare two configurations of cobought, to measure the cost of a feature."""

import tempfile
from collections.abc import Iterator

from baseline_programs import group_lines_with_spark_sql
from inputs import JOURNEY_OPTIONS, LONG_LAYOUT_OPTIONS, Inputs, Layout
from job_options import MLLIB_EQUIVALENT, NO_LENGTH_LIMIT, THRESHOLDS_3M, THRESHOLDS_500K
from measurement import ONCE, Measurement, RunOptions
from results import ResultRow, compare_runs, count_rules
from runner import Runner

ONCE_ON_ONE_CORE = RunOptions(repeat=False, command_prefix=("taskset", "--cpu-list", "0"))


def benchmark_layouts_and_cores(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    """The long layout against the list layout, and all cores against one."""
    list_path = inputs.prepare_blended_baskets(3_000_000)
    list_options = {"input": list_path, **THRESHOLDS_3M, **MLLIB_EQUIVALENT}
    list_run = runner.measure_job("mine", list_options)

    long_path = inputs.prepare_blended_baskets(3_000_000, layout=Layout.LONG)
    grouping_run = runner.measure_program(group_lines_with_spark_sql, {"input": long_path}, ONCE)
    (grouping_seconds,) = grouping_run.reported_seconds
    long_run = runner.measure_job(
        "mine", {**list_options, "input": long_path, **LONG_LAYOUT_OPTIONS}
    )
    note = f"Spark's group-by alone takes {grouping_seconds:.1f} s"
    yield ResultRow("3 million, long layout / list", long_run.seconds, list_run.seconds, note)

    one_core_run = runner.measure_job("mine", list_options, ONCE_ON_ONE_CORE)
    yield compare_runs("3 million, all cores / one", list_run, one_core_run)


def benchmark_kernel_compilation(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    """A first run, which compiles the kernels, against a run that loads them from the cache."""
    options = {
        "input": inputs.prepare_blended_baskets(500_000),
        **THRESHOLDS_500K,
        **MLLIB_EQUIVALENT,
    }

    def measure_with_empty_cache() -> Measurement:
        environment = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=runner.scratch_directory)}
        run_options = RunOptions(repeat=False, environment=environment)
        return runner.measure_job("mine", options, run_options)

    cold_run, warm_run = runner.measure_interleaved(
        measure_with_empty_cache, lambda: runner.measure_job("mine", options, ONCE)
    )
    yield compare_runs("500,000 blended, empty Numba cache / warm", cold_run, warm_run)


def benchmark_customer_counts(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    path = inputs.prepare_blended_baskets(3_000_000, layout=Layout.LIST_WITH_CUSTOMERS)
    options = {"input": path, **THRESHOLDS_3M}
    basket_run, customer_run = runner.measure_interleaved(
        lambda: runner.measure_job("mine", {**options, "customer_col": "none"}, ONCE),
        lambda: runner.measure_job("mine", {**options, "customer_col": "customer"}, ONCE),
    )
    label = "3 million baskets, without / with a million customers"
    yield compare_runs(label, basket_run, customer_run)


def benchmark_substitutes(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    options = {"input": inputs.get_journey_transactions(), **JOURNEY_OPTIONS}
    pairs_run = runner.measure_job("pairs", options, ONCE)
    substitutes_run = runner.measure_job("substitutes", options, ONCE)
    label = "The Complete Journey, pairs / substitutes"
    yield ResultRow(label, pairs_run.seconds, substitutes_run.seconds)


def benchmark_validate(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    mine_options = {
        "input": inputs.prepare_blended_baskets(500_000),
        "min_count": THRESHOLDS_500K["min_count"],
        "min_confidence": 0.1,
        **NO_LENGTH_LIMIT,
    }
    mine_run = runner.measure_job("mine", mine_options)
    validate_options = {
        "rules": mine_run.output_directory,
        "input": inputs.prepare_blended_baskets(500_000, seed=1),
    }
    validate_run = runner.measure_job("validate", validate_options)
    note = f"{count_rules(mine_run):,} rules"
    yield ResultRow(
        "validate / mine, 500,000 baskets", validate_run.seconds, mine_run.seconds, note
    )
