"""The study job. It needs no Spark."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

from cobought.exceptions import CoboughtError
from cobought.pipeline.context import Work
from cobought.studies.options import StudyOptions
from cobought.studies.result import Study

NAMES = get_args(StudyOptions.model_fields["name"].annotation)[1:]  # after "all"


def study(name: str = "all", **options: Any) -> dict[str, Study]:
    """Run simulations of overfitting. Each has `.tables` (pandas) and `.figure` (plotly)."""
    return {one.name: one for one in run_studies(StudyOptions.parse({"name": name, **options}))}


def run_studies(options: StudyOptions) -> list[Study]:
    if options.name != "coin-toss" and not find_spec("sklearn"):
        raise CoboughtError("this study needs scikit-learn: pip install scikit-learn")
    studies = []
    for name in NAMES if options.name == "all" else [options.name]:
        with Work().stage(name):
            module_name = name.replace("-", "_")  # imported by name, as scikit-learn is optional
            studies.append(import_module(f"cobought.studies.{module_name}").run_study(options))
    return studies


def save_plots(studies: Sequence[Study], folder: str) -> Iterator[str]:
    for one in studies:
        path = Path(folder, f"{one.name}.html")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            one.figure.write_html(path)
        except OSError as error:
            raise CoboughtError(f"cannot write {path}: {error.strerror}. Check --output.") from None
        yield f"Plot: {path}"
