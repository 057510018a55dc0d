"""Show a job's stages on stderr: as progress bars on a terminal, and as log lines elsewhere."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

LOG_INTERVAL_SECONDS = 30
DISPLAY_INTERVAL_SECONDS = 0.5
BAR_WIDTH = 20


class ProgressHandler(logging.Handler):
    """Receives the log records of stages, and polls Spark for their completed tasks.

    Parameters
    ----------
    display : rich.progress.Progress, optional
        The progress bars. Without it, plain lines are printed.
    """

    def __init__(self, display: Any) -> None:
        super().__init__()
        self.stop_event = Event()
        self._display = display
        self._stage_name = ""
        self._bar_id = None

    def emit(self, record: logging.LogRecord) -> None:
        self._stage_name = getattr(record, "stage", self._stage_name)
        is_stage_end = hasattr(record, "seconds")
        if not self._display:
            _print_log_line(record.getMessage())
        elif is_stage_end:
            self._display.update(self._bar_id, total=1, completed=1, tasks="")
        else:
            self._bar_id = self._display.add_task(self._stage_name, total=None, tasks="")

    def start_polling(self, spark: "SparkSession") -> None:
        """Report task counts until `stop_event` is set. Spark Connect does not expose them."""
        from cobought._execution.capabilities import get_capabilities

        if get_capabilities(spark).has_spark_context:
            tracker = spark.sparkContext.statusTracker()
            Thread(target=self._poll_tasks, args=[tracker], daemon=True).start()

    def _poll_tasks(self, tracker: Any) -> None:
        interval_seconds = DISPLAY_INTERVAL_SECONDS if self._display else LOG_INTERVAL_SECONDS
        with suppress(Exception):  # Spark may stop between two calls
            while not self.stop_event.wait(interval_seconds):
                self._report_tasks(tracker)

    def _report_tasks(self, tracker: Any) -> None:
        bar_id = self._bar_id
        stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
        completed_count = sum(stage.numCompletedTasks for stage in stages)
        task_count = sum(stage.numTasks for stage in stages)
        if not task_count:
            return
        if not self._display:
            _print_log_line(f"{self._stage_name}: {completed_count} of {task_count} tasks")
        elif completed_count < task_count and not self._display.tasks[bar_id].finished:
            label = f"{completed_count}/{task_count} tasks"
            self._display.update(bar_id, total=task_count, completed=completed_count, tasks=label)


@contextmanager
def show_progress() -> Iterator[ProgressHandler]:
    """Attach a handler to the `cobought` logger for the duration of the block."""
    display = _create_display() if sys.stderr.isatty() else None
    handler = ProgressHandler(display)
    logger = logging.getLogger("cobought")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with display or nullcontext():
            yield handler
    finally:
        handler.stop_event.set()
        logger.removeHandler(handler)


def _print_log_line(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} cobought {text}", file=sys.stderr, flush=True)


def _create_display() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.SpinnerColumn(finished_text="✓"),
        "{task.description}",
        progress.BarColumn(BAR_WIDTH),
        progress.TimeElapsedColumn(),
        "{task.fields[tasks]}",
        console=Console(stderr=True),
        redirect_stdout=False,
    )
