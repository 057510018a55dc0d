"""Classify exceptions from Spark and from file systems, and translate them to JobError.

An exception in a task or in the JVM reaches the driver as text, and its type differs between
Spark, Spark Connect and Sail. Most classification therefore matches that text.
"""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, unquote

from cobought._messages import OPTION
from cobought.exceptions import (
    CoboughtError,
    JobError,
    RetryableError,
    RunReplacedError,
    TooManyItemsetsError,
)

_MAX_CAUSE_LENGTH = 300

_TASK_ERROR_TYPES = {
    error_type.__name__: error_type
    for error_type in (CoboughtError, TooManyItemsetsError, RetryableError, RunReplacedError)
}
_RAISED_IN_TASK = re.compile(rf"\b(?P<type_name>{'|'.join(_TASK_ERROR_TYPES)}): (?P<message>.+)")
_TEMPLATE_PREFIX = "cobought-message-template:"
_ENCODED_TEMPLATE = re.compile(rf"{_TEMPLATE_PREFIX}(?P<template>[\w%.~-]+)")

_ERROR_CLASS_PREFIX = re.compile(r"^\s*\[[\w.]+\] ")
_END_OF_SUMMARY = re.compile(r" SQLSTATE|; line \d|\n")

_OUT_OF_MEMORY = re.compile(r"OutOfMemoryError|UNABLE_TO_ACQUIRE_MEMORY|\w*MemoryError\b")
_OUT_OF_DISK_SPACE = re.compile(
    r"No space left on device|Disk quota exceeded|QuotaExceededException"
)
_WORKER_CRASH = re.compile(r"Python worker exited unexpectedly")
_TRANSIENT_FAULT = re.compile(
    r"(?:[Tt]imed out|Timeout(?:Exception|Error)|Connection (?:reset|refused|closed)"
    r"|Input/output error|Stale file handle|Too many open files|BlockMissingException"
    r"|SafeModeException|StandbyException|UnknownHostException|SlowDown|Service Unavailable"
    r"|StatusCode.UNAVAILABLE|All masters are unresponsive|Cannot allocate memory"
    r"|insufficient memory|BindException)"
)
_MISSING_FILE = re.compile(r"FILE_NOT_EXIST|FileNotFoundException|No such file")
_UNUSABLE_PATH = re.compile(
    r"Permission denied|AccessControlException|AccessDenied|Read-only file system|Not a directory"
    r"|ParentNotDirectoryException|Mkdirs failed|File name too long"
)
_CORRUPT_FILE = re.compile(
    r"not a Parquet file|magic number|ParquetDecodingException|DATA_TYPE_MISMATCH|PageHeader"
    r"|cannot be converted in |Malformed ORC |FAILED_TO_UNCOMPRESS|ChecksumException"
    r"|ClassCastException|[Cc]orrupt|TProtocolException|ZipException|InvalidProtocolBuffer"
)
_UNREADABLE_FILE = re.compile(
    r"(?:\[FAILED_READ_FILE[\w.]*\][^\n]*?|cannot be converted in |Malformed ORC "
    r"|error while reading |read footer for )file:? (?:\w*FileStatus\{path=)?(?P<path>[^\s;]+)"
)
_INVALID_SQL_VALUE = re.compile(
    r"(?:\[(?:CAST_INVALID_INPUT|DIVIDE_BY_ZERO|CANNOT_PARSE_TIMESTAMP|INVALID_ARRAY_INDEX\w*"
    r"|INVALID_PARAMETER_VALUE[\w.]*)\]|PatternSyntaxException:) "
    r"(?P<cause>.+?)(?: SQLSTATE| Correct the| Use `|\n|$)"
)
_MALFORMED_JSON = re.compile(
    r"MALFORMED_RECORD_IN_PARSING|Malformed records are detected|Json error"
)


def summarize_error(error: Exception) -> str:
    """Return the first line of the message, without Spark's error class, SQLSTATE and position."""
    message = error.template if isinstance(error, JobError) else str(error)
    message = _ERROR_CLASS_PREFIX.sub("", message)
    summary, *_ = _END_OF_SUMMARY.split(message)
    return summary


def is_transient(error: BaseException) -> bool:
    """Whether `error` reports a network or storage fault, after which a retry may succeed."""
    # A decoder's OSError has no errno, or EINVAL when it seeks before the start of a short file.
    if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
        return not is_unusable_path_error(error)
    return bool(_TRANSIENT_FAULT.search(_format_error(error)))


def is_unusable_path_error(error: BaseException) -> bool:
    """Whether `error` says that a path can never be read or written by this account."""
    return isinstance(error, PermissionError) or bool(_UNUSABLE_PATH.search(str(error)))


def is_missing_path_error(error: BaseException) -> bool:
    """Whether `error` says that the path given to a Spark reader matches nothing."""
    return "PATH_NOT_FOUND" in str(error)


def is_missing_file_error(error: BaseException) -> bool:
    """Whether `error`, from Python, Hadoop, Spark or Sail, says that a file does not exist.

    Unlike `is_missing_path_error`, this includes a file that was deleted after it was listed, so
    it does not imply that the table or directory being read is absent.
    """
    return (
        isinstance(error, FileNotFoundError)
        or is_missing_path_error(error)
        or bool(_MISSING_FILE.search(str(error)))
    )


def explain_read_error(error: Exception, path: str, diagnosis: str) -> Exception:
    """Build the error to raise when reading a file has failed.

    Parameters
    ----------
    error : Exception
        The original error.
    path : str
        The file that was being read.
    diagnosis : str
        The cause and remedy to report if neither the storage nor the permissions are at fault.

    Returns
    -------
    Exception
        A RetryableError if `error` is transient, or else a CoboughtError.
    """
    if is_transient(error):
        return RetryableError(f"reading {path} failed: {summarize_error(error)}. Retry the job.")
    if is_unusable_path_error(error):
        return CoboughtError(
            f"cannot read {path}: {summarize_error(error)}. Check its permissions."
        )
    return CoboughtError(f"cannot read {path}: {diagnosis}")


@contextmanager
def attach_error_template() -> Iterator[None]:
    """In a task, append a JobError's template to its message, for `translate_errors` to restore.

    The driver receives only text, in which options are already spelled. An exception note would not
    do, because Sail drops notes from a task that feeds a shuffle.
    """
    try:
        yield
    except JobError as error:
        if error.template != str(error):
            encoded_template = quote(error.template, safe="", errors="replace")
            error.args = (f"{error}\n{_TEMPLATE_PREFIX}{encoded_template}",)
        raise


@contextmanager
def translate_errors() -> Iterator[None]:
    """On the driver, convert recognized exceptions to JobError. Others propagate unchanged.

    Raises
    ------
    CoboughtError
        If a task raised one, an input file is invalid, or the user's SQL failed on a row.
    RetryableError
        If a task raised one, memory or disk space ran out, or a transient fault occurred.
    """
    try:
        yield
    except (CoboughtError, RetryableError):
        raise
    except Exception as error:
        error_text = _format_error(error)
        translated_error = (
            _restore_task_error(error_text)
            or _explain_platform_fault(error_text)
            or _explain_invalid_input(error_text)
        )
        # Spark's exception is left out of the chain, as its stack trace would bury the message.
        raise translated_error or error from error.__cause__


def _format_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _restore_task_error(error_text: str) -> JobError | None:
    match = _RAISED_IN_TASK.search(error_text)
    if not match:
        return None
    encoded = _ENCODED_TEMPLATE.search(error_text, match.start())
    template = unquote(encoded["template"]) if encoded else match["message"]
    return _TASK_ERROR_TYPES[match["type_name"]](template)


def _explain_platform_fault(error_text: str) -> JobError | None:
    if _OUT_OF_MEMORY.search(error_text):
        return RetryableError(
            "the job ran out of memory. Raise spark.driver.memory in local mode, or "
            "spark.executor.memory and its overhead on a cluster."
        )
    if _WORKER_CRASH.search(error_text):
        return RetryableError(
            "a Python worker died, most likely because it ran out of memory. Raise "
            "spark.executor.memoryOverhead, or use fewer cores."
        )
    if _OUT_OF_DISK_SPACE.search(error_text):
        return RetryableError(
            f"the job ran out of disk space, at {OPTION.output} or in spark.local.dir."
        )
    for line in error_text.splitlines():
        if _TRANSIENT_FAULT.search(line):
            cause = line.strip()[:_MAX_CAUSE_LENGTH]
            return RetryableError(f"a transient fault stopped the job; retry it. {cause}")
    return None


def _explain_invalid_input(error_text: str) -> JobError | None:
    file_match = _UNREADABLE_FILE.search(error_text)
    path = file_match["path"].rstrip(".") if file_match else "the input"
    if _MALFORMED_JSON.search(error_text):
        return CoboughtError(f"{path} is not well-formed JSON. Repair it, or set {OPTION.format}.")
    if file_match:
        return _explain_unreadable_file(path, error_text)
    if value_match := _INVALID_SQL_VALUE.search(error_text):
        return CoboughtError(
            f"{OPTION.where}, {OPTION.keep} or other SQL failed on a row: {value_match['cause']}"
        )
    return None


def _explain_unreadable_file(path: str, error_text: str) -> JobError:
    """Report the file as corrupt only if `error_text` has evidence against its content."""
    if _CORRUPT_FILE.search(error_text):
        return CoboughtError(
            f"cannot read {path}: it is corrupt, of another format, or its column "
            f"types differ from the other files'. Repair or remove it, or set {OPTION.format}."
        )
    if _UNUSABLE_PATH.search(error_text):
        return CoboughtError(f"cannot read {path}: permission denied.")
    _, _, root_cause_trace = error_text.rpartition("Caused by: ")
    root_cause, _, _ = root_cause_trace.partition("\n")
    return RetryableError(
        f"reading {path} failed: {root_cause[:_MAX_CAUSE_LENGTH]}. Retry the job."
    )
