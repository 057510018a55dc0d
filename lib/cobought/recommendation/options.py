"""The options of `recommend`."""

from cobought.fpm.options import define_stored_rule_filter
from cobought.pipeline.option_types import OptionGroup, RankingMeasure
from cobought.pipeline.options import InputOptions


class RecommendOptions(InputOptions):
    """Recommend items for each basket, from stored rules or pairs."""

    keep: str | None = define_stored_rule_filter()
    rank_by: RankingMeasure | None = OptionGroup.JOB.define(
        None,
        "The measure that orders the rules of a mine run: its lower confidence bound if computed, "
        "else its value. By default confidence.",
        "MEASURE",
    )
    fill: bool = OptionGroup.JOB.define(
        True, "Complete each basket's recommendations with best sellers."
    )
    top_k: int = OptionGroup.JOB.define(
        5, "The number of items to recommend for each basket.", "K", ge=1, le=1000
    )
    evaluate: bool = OptionGroup.JOB.define(
        False, "Also hide one item of each basket, and report how often it is recommended."
    )
