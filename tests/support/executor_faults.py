"""Mine without faults, and again with an executor killed in every stage that reads a shuffle.

test_lost_executors.py runs this script, with the value of spark.speculation as its argument. The
last line of its output is JSON.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import psutil
from pyspark import TaskContext
from pyspark.sql import SparkSession

import cobought
from cobought._execution.spark_dataset import SparkBlockDataset

FAILING_TASK_NUMBER = 4


def kill_executor_once(blocks, stage_directory):
    """Pass `blocks` on, except that one task of the stage kills its own executor."""
    (stage_directory / str(TaskContext.get().partitionId())).touch()
    started_task_count = len(list(stage_directory.iterdir()))
    if started_task_count >= FAILING_TASK_NUMBER and not (stage_directory / "killed").exists():
        (stage_directory / "killed").touch()
        next(parent for parent in psutil.Process().parents() if parent.name() == "java").kill()
        sys.exit(1)
    yield from blocks


def inject_fault_after_each_shuffle(marker_directory):
    shuffle_by_key = SparkBlockDataset.shuffle_by_key

    def shuffle_with_fault(blocks, task_count):
        stage_directory = Path(tempfile.mkdtemp(dir=marker_directory))
        inject_fault = partial(kill_executor_once, stage_directory=stage_directory)
        return shuffle_by_key(blocks, task_count).map(inject_fault)

    SparkBlockDataset.shuffle_by_key = shuffle_with_fault


def compute_totals(spark, input_name, **layout):
    baskets = spark.read.parquet(str(Path.cwd() / input_name))
    result = cobought.mine(baskets, min_count=10, **layout)
    rule_totals = result.rules.selectExpr(
        "count(*)", "sum(n_both)", "sum(n_antecedent)", "sum(n_customers)", "bit_xor(rule_id)"
    ).first()
    itemset_totals = result.itemsets.selectExpr("count(*)", "sum(count)").first()
    result.unpersist()
    return [*rule_totals, *itemset_totals]


def main():
    settings = {
        "spark.master": "local-cluster[2,1,1536]",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.default.parallelism": "6",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.speculation": sys.argv[1],
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    expected_totals = compute_totals(spark, "lists")

    marker_directory = Path(tempfile.mkdtemp(dir=Path.cwd()))
    inject_fault_after_each_shuffle(marker_directory)
    report = {
        "expected_totals": expected_totals,
        "list_totals": compute_totals(spark, "lists"),
        "line_totals": compute_totals(spark, "lines", basket_col="id", item_col="item"),
        "stage_count": len(list(marker_directory.iterdir())),
        "killed_executor_count": len(list(marker_directory.glob("*/killed"))),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
