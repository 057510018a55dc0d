"""Descriptions of output columns, for the HTML report and the workbook."""

COLUMN_DESCRIPTIONS = {
    "rank": "The position in the run's order, from 1.",
    "n_both": "The number of baskets that contain both sides.",
    "n_customers": "The number of distinct customers who bought both sides in one basket.",
    "extra_value": (
        "The part of both sides' value in those baskets that chance does not explain. "
        "It describes past sales, and is not a forecast."
    ),
    "value_a": "The value of item a in the baskets that contain both items.",
    "value_b": "The value of item b in the baskets that contain both items.",
    "confidence_ab": "The fraction of the baskets with item a that also contain item b.",
    "confidence_ba": "The fraction of the baskets with item b that also contain item a.",
    "significant": (
        "Chance is an unlikely explanation, after correcting for the number of rules tested."
    ),
    "beyond_basket_size": (
        "Significant, and not explained by large baskets containing many unrelated items."
    ),
    "confirmed": "The rule is also significant on baskets that were not used to find it.",
}
