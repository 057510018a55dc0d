"""Build the command line of a cobought job or a benchmark program, and measure it repeatedly."""

import json
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from measurement import REPEATED, Measurement, RunOptions, measure_command

PROJECT_ROOT = Path(__file__).parents[2]
PROGRAM_LAUNCHER = Path(__file__).with_name("run_program.py")
MAX_REPEATED_SECONDS = 45  # a command whose first run takes longer is not repeated


@dataclass(frozen=True)
class Runner:
    """Measures commands. Each run gets a new output directory under `scratch_directory`."""

    scratch_directory: Path
    repeat_count: int
    sail_venv: Path | None  # a separate environment, as Sail needs another version of PySpark

    @property
    def runtimes(self) -> list[str]:
        return ["spark", "sail"] if self.sail_venv else ["spark"]

    def measure_job(
        self,
        job: str,
        options: Mapping[str, object],
        run_options: RunOptions = REPEATED,
        *,
        submit_arguments: Sequence[str] | None = None,
    ) -> Measurement:
        """Measure a cobought job.

        Parameters
        ----------
        job : str
            The subcommand, such as "mine".
        options : mapping
            The job's options, by their Python names, except `output`.
        run_options : RunOptions
        submit_arguments : sequence of str, optional
            If given, even if empty, the job is started by spark-submit with these arguments.

        Returns
        -------
        Measurement
            The run with the median time.
        """
        if options.get("runtime") == "sail":
            launcher = [f"{self.sail_venv}/bin/python", "-m", "cobought", job]
        elif submit_arguments is not None:
            launcher = ["spark-submit", *submit_arguments, str(PROJECT_ROOT / f"jobs/{job}.py")]
        else:
            launcher = ["cobought", job]
        flags = [_format_flag(name, value) for name, value in options.items()]

        def build_command(output_directory: Path) -> list[str]:
            return [*launcher, *flags, f"--output={output_directory}"]

        return self._measure_median(build_command, run_options)

    def measure_program(
        self,
        program: Callable[..., None],
        arguments: Mapping[str, object],
        run_options: RunOptions = REPEATED,
    ) -> Measurement:
        """Measure a benchmark program, in a separate process.

        Parameters
        ----------
        program : callable
            A function of baseline_programs.py or api_programs.py.
        arguments : mapping
            Its keyword arguments, except `output`. They are passed as JSON, with paths as strings.
        run_options : RunOptions

        Returns
        -------
        Measurement
            The run with the median time.
        """
        launcher = [sys.executable, str(PROGRAM_LAUNCHER), program.__module__, program.__name__]

        def build_command(output_directory: Path) -> list[str]:
            arguments_json = json.dumps({**arguments, "output": output_directory}, default=str)
            return [*launcher, arguments_json]

        return self._measure_median(build_command, run_options)

    def measure_interleaved(
        self, measure_a: Callable[[], Measurement], measure_b: Callable[[], Measurement]
    ) -> tuple[Measurement, Measurement]:
        """Alternate two measurements, so that drift in the machine's speed affects both alike.

        Returns the median of each.
        """
        measurements_a = []
        measurements_b = []
        for _ in range(self.repeat_count):
            measurements_a.append(measure_a())
            measurements_b.append(measure_b())
        return _select_median(measurements_a), _select_median(measurements_b)

    def _measure_median(
        self, build_command: Callable[[Path], list[str]], run_options: RunOptions
    ) -> Measurement:
        run_count = self.repeat_count if run_options.repeat else 1
        measurements = []
        for _ in range(run_count):
            output_directory = Path(tempfile.mkdtemp(dir=self.scratch_directory)) / "out"
            command = build_command(output_directory)
            measurements.append(measure_command(command, output_directory, run_options))
            if measurements[0].seconds > MAX_REPEATED_SECONDS:
                break
        return _select_median(measurements)


def _format_flag(name: str, value: object) -> str:
    flag = "--" + name.replace("_", "-")
    return flag if value is True else f"{flag}={value}"


def _select_median(measurements: Sequence[Measurement]) -> Measurement:
    ordered = sorted(measurements, key=lambda measurement: measurement.seconds)
    return ordered[len(ordered) // 2]
