"""Named stages of a job, which are logged and timed."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cobought._execution.errors import translate_errors

logger = logging.getLogger("cobought")


class StageTimer:
    """Accumulates the elapsed seconds of each stage, for `runs.seconds`."""

    def __init__(self) -> None:
        self.seconds_by_stage: dict[str, float] = {}

    @contextmanager
    def run_stage(self, name: str) -> Iterator[None]:
        """Log the start and end of the enclosed block, and translate its Spark errors."""
        logger.info("%s", name, extra={"stage": name})
        start_time = time.perf_counter()
        with translate_errors():
            yield
        seconds = time.perf_counter() - start_time
        self.seconds_by_stage[name] = round(self.seconds_by_stage.get(name, 0) + seconds, 2)
        logger.info("%s: done in %.1f s", name, seconds, extra={"stage": name, "seconds": seconds})
