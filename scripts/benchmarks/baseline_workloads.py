"""Workloads that compare cobought, as A, with a baseline, as B."""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import pandas as pd

import baseline_programs as baselines
from api_programs import mine_with_api
from cobought.cli.jvm import get_class_archive_path
from inputs import JOURNEY_OPTIONS, LONG_LAYOUT_OPTIONS, Inputs, Layout
from job_options import (
    MLLIB_EQUIVALENT,
    NO_LENGTH_LIMIT,
    THRESHOLDS_3M,
    THRESHOLDS_10M,
    THRESHOLDS_500K,
)
from measurement import MONITORED, ONCE, Measurement, RunOptions
from results import TIMEOUT_NOTE, ResultRow, check_same_rules, compare_runs, count_rules
from runner import PROJECT_ROOT, Runner

TIMEOUT_RATIO_MARGIN = 0.5
LARGEST_STORE_COUNT = 100


def benchmark_fimi_dataset(
    inputs: Inputs, runner: Runner, *, name: str, min_count: int, min_confidence: float
) -> Iterator[ResultRow]:
    """`mine` against MLlib, as whole processes and then within a running session."""
    options = {
        "input": inputs.prepare_fimi_dataset(name),
        "min_count": min_count,
        "min_confidence": min_confidence,
    }
    mllib_run = runner.measure_program(baselines.mine_with_mllib, options)
    for runtime in runner.runtimes:
        cobought_run = runner.measure_job(
            "mine", {**options, **NO_LENGTH_LIMIT, "runtime": runtime}
        )
        yield compare_runs(f"{name}, {runtime} / MLlib", cobought_run, mllib_run)

    # On each side, the first repetition warms the session up.
    mllib_run = runner.measure_program(
        baselines.mine_with_mllib, {**options, "repeat_count": 2}, ONCE
    )
    api_run = runner.measure_program(
        mine_with_api, {**options, **NO_LENGTH_LIMIT, "repeat_count": 4}, ONCE
    )
    yield ResultRow(
        f"{name}, running session / MLlib",
        median(api_run.reported_seconds[1:]),
        min(mllib_run.reported_seconds),
        check_same_rules(api_run, mllib_run),
    )


def benchmark_500k_baskets(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    """`mine` against MLlib, by the command and by spark-submit, and against pyfim."""
    options = {"input": inputs.prepare_blended_baskets(500_000), **THRESHOLDS_500K}
    mine_options = {**options, **NO_LENGTH_LIMIT}
    cobought_run = runner.measure_job("mine", mine_options)
    mllib_run = runner.measure_program(baselines.mine_with_mllib, options)
    yield compare_runs("500,000 blended / MLlib", cobought_run, mllib_run)

    tuned_arguments = [
        f"--properties-file={PROJECT_ROOT}/conf/local.properties",
        "--driver-java-options",
        f"-XX:SharedArchiveFile={get_class_archive_path()}",
    ]
    for variant, submit_arguments in (("default", []), ("tuned", tuned_arguments)):
        cobought_run = runner.measure_job("mine", mine_options, submit_arguments=submit_arguments)
        yield compare_runs(
            f"500,000 blended, spark-submit, {variant} / MLlib", cobought_run, mllib_run
        )

    pyfim_run = runner.measure_program(baselines.mine_with_pyfim, options)
    for runtime in runner.runtimes:
        cobought_run = runner.measure_job("mine", {**mine_options, "runtime": runtime})
        yield compare_runs(f"500,000 blended, {runtime} / pyfim", cobought_run, pyfim_run)


def benchmark_3m_baskets(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    options = {"input": inputs.prepare_blended_baskets(3_000_000), **THRESHOLDS_3M}
    cobought_run = runner.measure_job("mine", {**options, **MLLIB_EQUIVALENT})
    run_options = _build_timeout_options(cobought_run, speedup=30)
    mllib_run = runner.measure_program(baselines.mine_with_mllib, options, run_options)
    yield compare_runs("3 million blended / MLlib", cobought_run, mllib_run)


def benchmark_10m_baskets(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    options = {"input": inputs.prepare_blended_baskets(10_000_000), **THRESHOLDS_10M}
    pyfim_run = runner.measure_program(baselines.mine_with_pyfim, options, MONITORED)
    for runtime in runner.runtimes:
        mine_options = {**options, **NO_LENGTH_LIMIT, "runtime": runtime}
        cobought_run = runner.measure_job("mine", mine_options, MONITORED)
        yield compare_runs(f"10 million blended, {runtime} / pyfim", cobought_run, pyfim_run)


def benchmark_pairs(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    """`pairs` against two DuckDB queries and Spark SQL."""
    path = inputs.prepare_blended_baskets(10_000_000, layout=Layout.INTEGER_LONG)
    options = {"input": path, "min_count": 100}
    cobought_runs = {}
    for runtime in runner.runtimes:
        pairs_options = {**options, **LONG_LAYOUT_OPTIONS, "runtime": runtime}
        cobought_runs[runtime] = runner.measure_job("pairs", pairs_options, MONITORED)

    def compare_with(baseline_name: str, baseline_run: Measurement) -> Iterator[ResultRow]:
        for runtime, cobought_run in cobought_runs.items():
            label = f"pairs of 10 million, {runtime} / {baseline_name}"
            yield compare_runs(label, cobought_run, baseline_run)

    for query_name in baselines.DUCKDB_PAIR_QUERIES:
        arguments = {**options, "query_name": query_name}
        duckdb_run = runner.measure_program(baselines.count_pairs_with_duckdb, arguments, MONITORED)
        yield from compare_with(f"DuckDB, {query_name}", duckdb_run)
    spark_sql_run = runner.measure_program(baselines.count_pairs_with_spark_sql, options, MONITORED)
    yield from compare_with("Spark SQL", spark_sql_run)


def benchmark_startup(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    """`mine` on a tiny input, against the fixed cost of a PySpark job."""
    options = {"input": inputs.prepare_tiny_baskets()}
    cobought_run, minimal_run = runner.measure_interleaved(
        lambda: runner.measure_job("mine", options, ONCE),
        lambda: runner.measure_program(baselines.run_minimal_spark_job, options, ONCE),
    )
    yield ResultRow("tiny input / minimal PySpark job", cobought_run.seconds, minimal_run.seconds)


def benchmark_store_segments(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    """`mine --segment-by` against one MLlib fit per store."""
    path = inputs.get_journey_transactions()
    basket_counts = pd.read_parquet(path).groupby("store_id")["basket_id"].nunique()
    store_ids = basket_counts.nlargest(LARGEST_STORE_COUNT).index
    options = {
        "input": path,
        "where": f"store_id in ({', '.join(map(str, store_ids))})",
        # At lower supports one store has millions of itemsets, and MLlib has no limit on them.
        "min_support": 0.02,
        "min_confidence": 0.1,
    }
    segment_options = {"segment_by": "store_id", "max_itemsets": 1_000_000}
    mine_options = {**options, **segment_options, **JOURNEY_OPTIONS, **MLLIB_EQUIVALENT}
    cobought_run = runner.measure_job("mine", mine_options)
    run_options = _build_timeout_options(cobought_run, speedup=10)
    mllib_run = runner.measure_program(baselines.mine_stores_with_mllib, options, run_options)
    yield compare_runs(
        f"{LARGEST_STORE_COUNT} stores / a loop of MLlib fits", cobought_run, mllib_run
    )


def benchmark_retail_by_cosine(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    yield _compare_mining_by_cosine(runner, "retail", inputs.prepare_fimi_dataset("retail"), {})


def benchmark_journey_by_cosine(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    path = inputs.get_journey_transactions()
    yield _compare_mining_by_cosine(runner, "journey", path, JOURNEY_OPTIONS)


def benchmark_recommend(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    """`recommend` against MLlib's transform, whose time is extrapolated from a sample."""
    basket_count = 1_000_000
    sample_size = 20_000
    training_path = inputs.prepare_blended_baskets(500_000)
    mine_options = {"input": training_path, **THRESHOLDS_500K, **NO_LENGTH_LIMIT}
    mine_run = runner.measure_job("mine", mine_options, ONCE)
    recommend_options = {
        "rules": mine_run.output_directory,
        "input": inputs.prepare_blended_baskets(basket_count, seed=1),
        "basket_col": "id",
    }
    recommend_run = runner.measure_job("recommend", recommend_options, ONCE)

    # MLlib's fit is not timed, so it mines a similar number of rules from a smaller input.
    mllib_arguments = {
        "input": inputs.prepare_fimi_dataset("retail"),
        "min_count": 25,
        "min_confidence": 0.1,
        "test_input": inputs.prepare_blended_baskets(sample_size, seed=1),
    }
    mllib_run = runner.measure_program(baselines.recommend_with_mllib, mllib_arguments, ONCE)
    (sample_seconds,) = mllib_run.reported_seconds
    mllib_rule_count = re.findall(r"rules: (\S+)", mllib_run.log)[0]
    yield ResultRow(
        "recommend, 1 million baskets / FPGrowthModel.transform",
        recommend_run.seconds,
        sample_seconds * basket_count / sample_size,
        f"{count_rules(mine_run):,} rules against {mllib_rule_count}; "
        f"scaled from {sample_size:,} baskets",
    )


def _compare_mining_by_cosine(
    runner: Runner, name: str, path: Path, column_options: dict[str, str]
) -> ResultRow:
    """`mine --mine-by` against MLlib, which must mine every rule before it can filter them."""
    min_cosine = 0.2
    options = {"input": path, "min_count": baselines.DEFAULT_MIN_COUNT, "min_confidence": 0.1}
    search_options = {"mine_by": f"cosine={min_cosine}", "max_length": 4}
    mine_options = {**options, **column_options, **MLLIB_EQUIVALENT, **search_options}
    cobought_run = runner.measure_job("mine", mine_options)
    mllib_run = runner.measure_program(
        baselines.mine_with_mllib,
        {**options, "rule_filter": f"cosine >= {min_cosine}"},
        _build_timeout_options(cobought_run, speedup=10),
    )
    label = f"{name} by cosine / MLlib at count {baselines.DEFAULT_MIN_COUNT}"
    note = TIMEOUT_NOTE if mllib_run.timed_out else ""
    return ResultRow(label, cobought_run.seconds, mllib_run.seconds, note)


def _build_timeout_options(cobought_run: Measurement, *, speedup: float) -> RunOptions:
    """Stop a baseline once it has shown that cobought is more than `speedup` times as fast."""
    return RunOptions(timeout_seconds=(speedup + TIMEOUT_RATIO_MARGIN) * cobought_run.seconds)
