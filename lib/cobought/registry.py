"""The list of jobs. The command line, the Python API, storage and the docs all read it.

Specifications are imported on first use, so that lower layers can look a job up without depending
on its package, and so that executors, which import `cobought`, do not load the option parser.
"""

from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cobought.pipeline.spec import JobSpec

# By the name of the job's command and Python function.
SPEC_PATHS = {
    "mine": "cobought.fpm.spec:MINE",
    "pairs": "cobought.fpm.spec:PAIRS",
    "compare": "cobought.comparison.spec:COMPARE",
    "substitutes": "cobought.substitution.spec:SUBSTITUTES",
    "validate": "cobought.validation.spec:VALIDATE",
    "recommend": "cobought.recommendation.spec:RECOMMEND",
    "predict": "cobought.classification.spec:PREDICT",
}


def get_job_spec(job_name: str) -> "JobSpec":
    """Return the specification of the job that stores its runs under `job_name`."""
    return _load_specs()[job_name]


def list_job_specs() -> "list[JobSpec]":
    """Return every job's specification, including the variants that share a command."""
    return list(_load_specs().values())


@cache
def _load_specs() -> "dict[str, JobSpec]":
    specs = {}
    for path in SPEC_PATHS.values():
        spec = resolve_name(path)
        specs[spec.name] = spec
        if variant := spec.variant_with_rules:
            specs[variant.name] = variant
    return specs
