"""Run a command: start what it needs, and return its summary."""

import shutil
import sys
from importlib import import_module
from threading import Thread

from cobought.cli.options import SparkCommand, StudyCommand
from cobought.cli.progress import show_progress
from cobought.pipeline.option_types import Options


def run_command(command: Options) -> str:
    with show_progress() as progress:
        if isinstance(command, StudyCommand):
            from cobought.studies.running import run_studies, save_plots

            studies = run_studies(command)
            parts = [
                *(part for one in studies for part in one.summary_parts),
                *save_plots(studies, command.output),
            ]
        else:
            assert isinstance(command, SparkCommand)
            from cobought.cli.session import spark_session

            # The JVM takes seconds to start; load the jobs meanwhile.
            loading = Thread(target=import_module, args=["cobought.cli.jobs"])
            with spark_session(command, while_starting=loading) as spark:
                progress.watch(spark)
                from cobought.cli.jobs import run_job

                parts = run_job(spark, command)
    from cobought.reporting.terminal import LOG_WIDTH, render_text

    return render_text(
        parts, shutil.get_terminal_size().columns if sys.stdout.isatty() else LOG_WIDTH
    )
