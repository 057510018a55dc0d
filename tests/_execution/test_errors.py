"""The classification of errors, and their translation on the driver."""

import errno
import os

import pandas as pd
import pytest
from pyspark.errors import AnalysisException

from cobought._execution.errors import is_missing_file_error, translate_errors
from cobought._execution.file_system import get_file_system
from cobought._execution.pandas_udf import create_pandas_udf
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._messages import OPTION, Interface
from cobought.exceptions import CoboughtError, JobError, RetryableError, TooManyItemsetsError
from cobought.io.input_files import InputFile
from cobought.io.parquet import _group_footers_by_schema
from cobought.io.text.decoding import TextFormat, open_text_sources

READ_FAILURE = "[FAILED_READ_FILE.NO_HINT] Encountered error while reading file hdfs://host/a.parquet. SQLSTATE: KD001\nCaused by: "


@pytest.mark.parametrize(
    ("cause", "expected_type"),
    [
        ("java.net.SocketTimeoutException: Read timed out", RetryableError),
        ("org.apache.hadoop.hdfs.BlockMissingException: Could not obtain block", RetryableError),
        ("java.io.IOException: an unrecognized error", RetryableError),
        ("java.io.IOException: can not read class PageHeader: Connection reset", RetryableError),
        ("java.lang.RuntimeException: a.parquet is not a Parquet file", CoboughtError),
    ],
)
def test_translate_errors_reports_corrupt_file_only_on_evidence(cause, expected_type):
    with pytest.raises(expected_type) as raised, translate_errors():
        raise RuntimeError(READ_FAILURE + cause)
    assert ("remove" in str(raised.value)) == (expected_type is CoboughtError)


@pytest.mark.parametrize("error_number", [errno.ETIMEDOUT, errno.EIO, errno.ESTALE])
@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "a.csv.gz", "a.zip", "a.xlsx"])
def test_local_readers_raise_retryable_error_on_storage_fault(name, error_number, monkeypatch):
    def raise_error(file):
        raise OSError(error_number, os.strerror(error_number))

    monkeypatch.setattr(InputFile, "open", raise_error)
    file = InputFile(name, 100, None)
    reader = (
        _group_footers_by_schema(iter([file]))
        if name.endswith("parquet")
        else open_text_sources(file, TextFormat())
    )
    with pytest.raises(RetryableError) as raised:
        list(reader)
    assert "remove" not in str(raised.value)


@pytest.mark.parametrize(("method", "path_suffix"), [("write", "/open"), ("exists", "/.hoodie")])
def test_mine_exits_with_1_on_storage_timeout(cli, spark, monkeypatch, method, path_suffix):
    file_system_type = type(get_file_system(spark, "/"))
    original_method = getattr(file_system_type, method)

    def raise_timeout(file_system, path, *arguments):
        if path.endswith(path_suffix):
            raise OSError("java.net.SocketTimeoutException: Read timed out")
        return original_method(file_system, path, *arguments)

    pd.DataFrame({"items": [["a", "b"]] * 9}).to_parquet("in.parquet")
    monkeypatch.setattr(file_system_type, method, raise_timeout)
    assert "retry it" in cli("mine --input @in.parquet --output @out", status=1).err


def test_mine_reports_missing_input_table_only_on_not_found_error(cli, spark, monkeypatch):
    def raise_error(reader, name):
        raise AnalysisException("HiveException: the metastore did not answer")

    command = "mine --input-table absent --output @out"
    assert 'no table "absent"' in cli(command, status=2).err
    monkeypatch.setattr(type(spark.read), "table", raise_error)
    assert "did not answer" in cli(command, status=1).err


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (FileNotFoundError("runs"), True),
        (OSError("java.io.FileNotFoundException: File hdfs://host/runs does not exist"), True),
        (RuntimeError("[PATH_NOT_FOUND] Path does not exist: file:/runs."), True),
        (RuntimeError("[FAILED_READ_FILE.FILE_NOT_EXIST] Encountered error"), True),
        (RuntimeError("Object at location runs not found: No such file or directory"), True),
        (PermissionError("Permission denied"), False),
        (OSError("java.net.SocketTimeoutException: Read timed out"), False),
    ],
)
def test_is_missing_file_error_recognizes_each_platform(error, expected):
    assert is_missing_file_error(error) == expected


@pytest.mark.parametrize(
    ("spark_message", "expected_flag"),
    [
        ("java.io.IOException: No space left on device", "--output"),
        ("[MALFORMED_RECORD_IN_PARSING] Malformed records are detected", "--format"),
        (READ_FAILURE + "a.parquet is not a Parquet file", "--format"),
        ("[DIVIDE_BY_ZERO] Division by zero. SQLSTATE: 22012", "--where"),
    ],
)
def test_translate_errors_spells_flags_only_on_command_line(spark_message, expected_flag):
    with pytest.raises(JobError) as raised, translate_errors():
        raise RuntimeError(spark_message)
    assert expected_flag in raised.value.format_message(Interface.COMMAND_LINE)
    assert "--" not in str(raised.value)


def test_translate_errors_propagates_unrecognized_error():
    error = KeyError("sku")
    with pytest.raises(KeyError) as raised, translate_errors():
        raise error
    assert raised.value is error


def run_in_block_transform(spark, function):
    SparkBlockDataset(spark.range(1, numPartitions=1)).map(function).collect()


def run_before_shuffle(spark, function):
    SparkBlockDataset(spark.range(1)).map(function).shuffle_by_key(2).map(list).collect()


def run_in_pandas_udf(spark, function):
    udf = create_pandas_udf(function, "long")
    spark.range(1, numPartitions=1).select(udf("id")).collect()


@pytest.mark.core
@pytest.mark.parametrize(
    ("run_in_task", "error_type"),
    [
        (run_in_block_transform, CoboughtError),
        (run_in_block_transform, TooManyItemsetsError),
        (run_before_shuffle, CoboughtError),
        (run_in_pandas_udf, CoboughtError),
    ],
)
def test_translate_errors_restores_type_and_template_of_task_error(spark, run_in_task, error_type):
    template = (
        f"100% of café is frequent.\nRaise {OPTION.min_count}, or set {OPTION.max_length(2)}."
    )

    def raise_error(task_input):
        raise error_type(template)

    with pytest.raises(JobError) as raised, translate_errors():
        run_in_task(spark, raise_error)
    assert type(raised.value) is error_type
    assert raised.value.template == template
