"""The specification of `validate`."""

from cobought.pipeline.spec import JobSpec, TableSpec
from cobought.validation.options import ValidateOptions

VALIDATE = JobSpec(
    name="validate",
    options_type=ValidateOptions,
    example="--rules affinity --input sales --where \"day >= '2027-02-01'\" --output affinity",
    tables=(TableSpec("validations", counted_columns=("confirmed",)),),
    job_path="cobought.validation.job:ValidateJob",
    metadata_path="cobought.validation.metadata:ValidateMetadata",
    view_path="cobought.validation.view:ValidateView",
    write_stage="write validations",
    rule_sources=("mine",),
    validates_rules=True,
)
