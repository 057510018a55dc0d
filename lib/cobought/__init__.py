"""Association-rule mining on PySpark.

Public names are imported on first use, because every executor imports this module.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cobought import registry

if TYPE_CHECKING:
    from cobought.classification.fit_job import predict as predict
    from cobought.comparison.job import compare as compare
    from cobought.exceptions import CoboughtError as CoboughtError
    from cobought.exceptions import InputCheckError as InputCheckError
    from cobought.fpm.mine import mine as mine
    from cobought.fpm.pairs import pairs as pairs
    from cobought.fpm.score import register_measures as register_measures
    from cobought.fpm.score import score as score
    from cobought.pipeline.publishing import publish as publish
    from cobought.pipeline.reading import read as read
    from cobought.pipeline.reports import report as report
    from cobought.pipeline.result import Result as Result
    from cobought.recommendation.job import recommend as recommend
    from cobought.studies.running import study as study
    from cobought.substitution.job import substitutes as substitutes
    from cobought.validation.job import validate as validate

__version__ = "0.2.0"

# The public names other than the jobs' functions, which the registry locates.
_MODULE_BY_NAME = {
    "score": "cobought.fpm.score",
    "register_measures": "cobought.fpm.score",
    "publish": "cobought.pipeline.publishing",
    "read": "cobought.pipeline.reading",
    "report": "cobought.pipeline.reports",
    "Result": "cobought.pipeline.result",
    "study": "cobought.studies.running",
    "CoboughtError": "cobought.exceptions",
    "InputCheckError": "cobought.exceptions",
}
__all__ = [*registry.SPEC_PATHS, *_MODULE_BY_NAME]


def __getattr__(name: str) -> Any:
    if name in registry.SPEC_PATHS:
        return registry.get_job_spec(name).load_function()
    if name in _MODULE_BY_NAME:
        return getattr(import_module(_MODULE_BY_NAME[name]), name)
    raise AttributeError(f"module 'cobought' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
