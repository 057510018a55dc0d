"""The specification of `substitutes`."""

from cobought.pipeline.spec import JobSpec, TableSpec
from cobought.substitution.options import SubstitutesOptions

SUBSTITUTES = JobSpec(
    name="substitutes",
    options_type=SubstitutesOptions,
    example="--input sales --basket-col receipt --item-col sku --customer-col household "
    "--output affinity",
    tables=(TableSpec("substitutes", counted_columns=("significant",), row_count_field="n_rules"),),
    job_path="cobought.substitution.job:SubstitutesJob",
    metadata_path="cobought.substitution.metadata:SubstitutesMetadata",
    view_path="cobought.substitution.view:SubstitutesView",
    write_stage="write substitutes",
    has_report=True,
)
