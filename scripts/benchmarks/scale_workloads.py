"""Workloads that measure how cobought scales to very large or badly partitioned inputs."""

from collections.abc import Iterator

from inputs import LONG_LAYOUT_OPTIONS, Inputs, Layout
from job_options import NO_LENGTH_LIMIT
from measurement import BYTES_PER_GB, MONITORED, MONITORED_ONCE, ONCE, Measurement, RunOptions
from results import ResultRow, compare_runs, count_rules
from runner import Runner

USER_ERROR_EXIT_STATUS = 2


def benchmark_100m_baskets(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    """Ten times the baskets, at the same relative support and with the same heap."""

    def measure_mining(basket_count: int) -> Measurement:
        options = {
            "input": inputs.prepare_blended_baskets(basket_count, layout=Layout.INTEGER_LONG),
            "min_count": basket_count // 20_000,
            "min_confidence": 0.3,
            "spark_conf": "spark.driver.memory=3g",
            **NO_LENGTH_LIMIT,
            **LONG_LAYOUT_OPTIONS,
        }
        return runner.measure_job("mine", options, MONITORED_ONCE)

    small_run = measure_mining(10_000_000)
    large_run = measure_mining(100_000_000)
    note = (
        f"{small_run.usage.peak_total_gb:.1f} and {large_run.usage.peak_total_gb:.1f} GB; "
        f"Python driver {small_run.usage.peak_driver_gb:.2f} and "
        f"{large_run.usage.peak_driver_gb:.2f}; largest task {large_run.usage.peak_worker_gb:.1f}"
    )
    yield ResultRow(
        "10 million, long layout / 100 million", small_run.seconds, large_run.seconds, note
    )


def benchmark_many_itemsets(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    """The CPU time and task memory of one large search, in 2 tasks and in 64."""
    path = inputs.prepare_dense_baskets(rule_count=200_000_000)

    def measure_mining(task_count: int) -> Measurement:
        options = {
            "input": path,
            "min_confidence": 0.62,
            "max_itemsets": 60_000_000,
            "spark_conf": f"spark.default.parallelism={task_count}",
        }
        return runner.measure_job("mine", options, MONITORED_ONCE)

    coarse_run = measure_mining(task_count=2)
    fine_run = measure_mining(task_count=64)
    row = compare_runs("50 million itemsets, CPU time: 2 tasks / 64", coarse_run, fine_run)
    note = (
        f"{row.note}; largest task {coarse_run.usage.peak_worker_gb:.1f} and "
        f"{fine_run.usage.peak_worker_gb:.1f} GB"
    )
    yield ResultRow(row.label, coarse_run.usage.cpu_seconds, fine_run.usage.cpu_seconds, note)


def benchmark_many_rules(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    path = inputs.prepare_dense_baskets(rule_count=21_000_000)
    mine_run = runner.measure_job("mine", {"input": path, "max_rules": 25_000_000}, ONCE)
    validate_options = {"input": path, "rules": mine_run.output_directory}
    validate_run = runner.measure_job("validate", validate_options, MONITORED_ONCE)
    usage = validate_run.usage
    label = f"{count_rules(mine_run):,} rules: mine / validate"
    note = f"largest task {usage.peak_worker_gb:.1f} GB, Python driver {usage.peak_driver_gb:.2f}"
    yield ResultRow(label, mine_run.seconds, validate_run.seconds, note)


def benchmark_large_csv(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    """Parquet against a single CSV file that is twice the size of the heap."""
    basket_count = 4_000_000
    csv_path = inputs.prepare_sales_csv(basket_count)
    parquet_path = inputs.prepare_blended_baskets(basket_count, layout=Layout.INTEGER_LONG)
    options = {
        "min_count": 200,
        "min_confidence": 0.3,
        "spark_conf": "spark.driver.memory=1500m",
        **LONG_LAYOUT_OPTIONS,
    }
    parquet_run = runner.measure_job("mine", {"input": parquet_path, **options}, MONITORED)
    csv_run = runner.measure_job("mine", {"input": csv_path, **options}, MONITORED)
    csv_size_gb = csv_path.stat().st_size / BYTES_PER_GB
    row = compare_runs(f"Parquet / one CSV of {csv_size_gb:.1f} GB", parquet_run, csv_run)
    busy_core_count = csv_run.usage.cpu_seconds / csv_run.seconds
    yield row._replace(note=f"{row.note}; {busy_core_count:.1f} cores busy")


def benchmark_pathological_inputs(inputs: Inputs, runner: Runner) -> Iterator[ResultRow]:
    """Thousands of small files, and a wide table with too many itemsets, which must fail early."""
    parquet_path = inputs.prepare_small_files("parquet")
    parquet_run = runner.measure_job("mine", {"input": parquet_path, **LONG_LAYOUT_OPTIONS})
    csv_path = inputs.prepare_small_files("csv")
    csv_run = runner.measure_job("mine", {"input": csv_path, **LONG_LAYOUT_OPTIONS})
    yield compare_runs("5,000 small files: Parquet / CSV", parquet_run, csv_run)

    rejected_run = runner.measure_job(
        "mine",
        {"input": inputs.prepare_survey(), "layout": "wide"},
        RunOptions(expected_exit_status=USER_ERROR_EXIT_STATUS),
    )
    tiny_run = runner.measure_job("mine", {"input": inputs.prepare_tiny_baskets()})
    yield ResultRow(
        "tiny input / rejecting 300 dense columns", tiny_run.seconds, rejected_run.seconds
    )
