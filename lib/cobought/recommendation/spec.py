"""The specification of `recommend`."""

from cobought.pipeline.spec import JobSpec, TableSpec
from cobought.recommendation.options import RecommendOptions

RECOMMEND = JobSpec(
    name="recommend",
    options_type=RecommendOptions,
    example="--rules affinity --input carts --basket-col cart --item-col sku --output affinity",
    tables=(TableSpec("recommendations", counted_columns=("best_seller",)),),
    job_path="cobought.recommendation.job:RecommendJob",
    metadata_path="cobought.recommendation.metadata:RecommendMetadata",
    view_path="cobought.recommendation.view:RecommendView",
    rule_sources=("pairs", "mine"),
    has_rows_per_basket=True,
)
