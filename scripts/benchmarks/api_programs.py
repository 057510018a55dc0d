"""Programs that time cobought's Python API. See run_program.py for conventions."""

import shutil
from typing import Any

from pyspark.sql import SparkSession

import cobought
from run_program import create_session, report_duration


def mine_with_api(input: str, output: str, repeat_count: int, **options: Any) -> None:
    """Run `cobought.mine` repeatedly in one session, which has the same settings as MLlib's."""
    spark = create_session()
    for _ in range(repeat_count):
        shutil.rmtree(output, ignore_errors=True)
        with report_duration():
            result = cobought.mine(spark.read.parquet(input), **options)
            cobought.publish(result, output)
        result.unpersist()


def run_jobs_with_api(calls: list[dict[str, Any]], output: str) -> None:
    """Run and publish several jobs in one session, and time each.

    A call has the keys `job`, `input`, `rules` (the output of an earlier job, or None) and
    `options`.
    """
    spark = create_session()
    for call_index, call in enumerate(calls):
        if call["job"] == "report":
            with report_duration():
                cobought.report(cobought.read(spark, call["rules"]), f"{output}/report.html")
        else:
            with report_duration():
                result = _call_job(spark, **call)
                cobought.publish(result, f"{output}/{call_index}")
            result.unpersist()


def _call_job(
    spark: SparkSession, job: str, input: str, rules: str | None, options: dict[str, Any]
) -> cobought.Result:
    # The name of a generated input ends with its layout.
    if input.endswith("ragged"):
        frame = spark.read.text(input)
        options = options | {"items_col": "value"}
    else:
        file_format = "csv" if input.endswith("csv") else "parquet"
        frame = spark.read.load(input, file_format, header=True)
    run_job = getattr(cobought, job)
    if rules is None:
        return run_job(frame, **options)
    model = cobought.read(spark, rules)
    if job == "predict":
        return run_job(frame, rules=model, **options)
    return run_job(model, frame, **options)
