"""The specifications of `predict`."""

from cobought.classification.options import PredictOptions
from cobought.pipeline.spec import JobSpec, TableSpec

# Applying a rule list is a job of its own, so that it can never replace the list.
PREDICT_APPLY = JobSpec(
    name="predict_apply",
    options_type=PredictOptions,
    tables=(TableSpec("predictions", counted_columns=("prediction",)),),
    job_path="cobought.classification.apply_job:ApplyJob",
    metadata_path="cobought.classification.metadata:PredictMetadata",
    view_path="cobought.classification.views:ApplyView",
    rule_sources=("predict",),
    has_rows_per_basket=True,
)

PREDICT = JobSpec(
    name="predict",
    options_type=PredictOptions,
    example="--input people.csv --layout wide --target income=large --output model",
    tables=(TableSpec("rule_list"), TableSpec("validation_curve"), TableSpec("evaluations")),
    job_path="cobought.classification.fit_job:FitJob",
    metadata_path="cobought.classification.metadata:PredictMetadata",
    view_path="cobought.classification.views:FitView",
    variant_with_rules=PREDICT_APPLY,
)
