"""The options of `substitutes`."""

from cobought.pipeline.option_types import InputColumns, OptionGroup
from cobought.pipeline.options import ItemTableOptions


class SubstitutesOptions(ItemTableOptions):
    """Find substitutes: products that the same customers buy, but in different baskets."""

    min_customers: int = OptionGroup.JOB.define(
        50, "The minimum number of distinct customers of each product.", "N", ge=1
    )
    control_for: InputColumns = OptionGroup.JOB.define(
        (),
        "Exclude pairs that were rarely on sale in the same strata of these columns, such as "
        "week,store.",
        "COLUMNS",
    )
    top_pairs: int | None = OptionGroup.JOB.define(
        None, "Keep only this many of the best pairs.", "N", ge=1
    )
    max_candidates: int = OptionGroup.LIMITS.define(
        100_000_000, "Fail if there are more pairs of products to test.", "N", ge=1
    )
