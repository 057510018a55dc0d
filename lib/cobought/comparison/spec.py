"""The specification of `compare`."""

from cobought.comparison.options import CompareOptions
from cobought.pipeline.spec import JobSpec, TableSpec

COMPARE = JobSpec(
    name="compare",
    options_type=CompareOptions,
    example="--input sales --basket-col receipt --item-col sku --by store --output affinity",
    tables=(TableSpec("comparisons", counted_columns=("differs",)), TableSpec("compared_items")),
    job_path="cobought.comparison.job:CompareJob",
    metadata_path="cobought.comparison.metadata:CompareMetadata",
    view_path="cobought.comparison.view:CompareView",
    write_stage="test and write comparisons",
    has_report=True,
)
