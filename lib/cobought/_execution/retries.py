"""Repeat an operation that can conflict with another job."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from cobought._execution.errors import summarize_error
from cobought.exceptions import RetryableError

T = TypeVar("T")

MAX_ATTEMPTS = 15
INITIAL_BACKOFF_SECONDS = 0.2
MAX_BACKOFF_SECONDS = 15


def retry_on_conflict(operation: Callable[[], T], is_conflict: Callable[[Exception], bool]) -> T:
    """Call the idempotent `operation` until it raises no conflict, with randomized backoff."""
    for attempt in range(MAX_ATTEMPTS):
        try:
            return operation()
        except Exception as error:
            if not is_conflict(error):
                raise
            cause = summarize_error(error)
        backoff_seconds = min(INITIAL_BACKOFF_SECONDS * 2**attempt, MAX_BACKOFF_SECONDS)
        # The system's generator differs between jobs, even if their programs seed `random` alike.
        time.sleep(random.SystemRandom().uniform(0, backoff_seconds))
    raise RetryableError(f"a conflict with another job lasted {MAX_ATTEMPTS} attempts: {cause}")
