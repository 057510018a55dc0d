"""Benchmark cobought against its baselines, and print a Markdown table.

The machine should be otherwise idle.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from cobought.cli.jvm import get_class_archive_path
from inputs import Inputs, MissingDatasetError
from results import ResultRow
from runner import Runner
from workloads import WORKLOADS

TABLE_HEADER = "| A / B | A, s | B, s | B over A | |\n|---|--:|--:|--:|---|"


def resolve_path(path: str) -> Path:
    return Path(path).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"by default all of: {' '.join(WORKLOADS)}")
    parser.add_argument(
        "--fimi",
        type=resolve_path,
        metavar="DIRECTORY",
        help="directory with the FIMI repository's NAME.dat.gz files",
    )
    parser.add_argument(
        "--journey",
        type=resolve_path,
        metavar="DIRECTORY",
        help="directory with The Complete Journey's Parquet files",
    )
    parser.add_argument(
        "--sail",
        type=resolve_path,
        metavar="VENV",
        help="virtual environment with the extra [sail]",
    )
    parser.add_argument(
        "--work",
        type=resolve_path,
        default="benchmark",
        metavar="DIRECTORY",
        help="directory for generated inputs and temporary outputs (default: %(default)s)",
    )
    parser.add_argument(
        "--repeats",
        type=int,
        default=3,
        metavar="N",
        help="runs per measurement, of which the median is reported (default: %(default)s)",
    )
    arguments = parser.parse_args()
    for name in arguments.workloads:
        if name not in WORKLOADS:
            parser.error(f"unknown workload {name!r}; see --help")
    return arguments


def build_class_archive_if_missing() -> None:
    """Both cobought and the Spark baselines start their JVM from this archive."""
    if not get_class_archive_path().exists():
        command = [sys.executable, "-m", "cobought.cli.rehearsal"]
        subprocess.run(command, check=True, capture_output=True)


def format_row(row: ResultRow) -> str:
    ratio = row.seconds_b / row.seconds_a
    return f"| {row.label} | {row.seconds_a:.3g} | {row.seconds_b:.4g} | {ratio:.2f} | {row.note} |"


def main() -> None:
    arguments = parse_arguments()
    arguments.work.mkdir(parents=True, exist_ok=True)
    inputs = Inputs(
        arguments.work, fimi_directory=arguments.fimi, journey_directory=arguments.journey
    )
    build_class_archive_if_missing()

    print(TABLE_HEADER, flush=True)
    failed_workloads = []
    for name in arguments.workloads or WORKLOADS:
        with tempfile.TemporaryDirectory(dir=arguments.work) as scratch_directory:
            runner = Runner(Path(scratch_directory), arguments.repeats, sail_venv=arguments.sail)
            try:
                for row in WORKLOADS[name](inputs, runner):
                    print(format_row(row), flush=True)
            except MissingDatasetError as error:
                print(f"{name} skipped: {error}", file=sys.stderr)
            except RuntimeError as error:  # one failure should not cancel the remaining workloads
                print(f"{name} failed: {error}", file=sys.stderr)
                failed_workloads.append(name)
    if failed_workloads:
        sys.exit(f"failed workloads: {' '.join(failed_workloads)}")


if __name__ == "__main__":
    main()
