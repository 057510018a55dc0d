"""The names of a rule's score columns, in table order, and the selection of those to compute."""

from collections.abc import Collection

from cobought.stats.measures import MEASURES, STRENGTH_MEASURES

ALWAYS_COMPUTED_COLUMNS = ("support", "confidence")
COLUMN_GROUPS = {
    "intervals": tuple(
        f"{name}_{bound}"
        for name in ("confidence", *STRENGTH_MEASURES)
        for bound in ("low", "high")
    ),
    "significance": ("log_p", "p_adjusted", "significant", "beyond_basket_size"),
}
TEST_RESULT_COLUMNS = ("significant", "beyond_basket_size")
SCORED_COLUMNS = (*MEASURES, *COLUMN_GROUPS["intervals"], *COLUMN_GROUPS["significance"])
CUSTOMER_AND_VALUE_COLUMNS = ("n_customers", "value_antecedent", "value_consequent", "extra_value")
MEASURE_CHOICES = ("all", *MEASURES, *COLUMN_GROUPS)


def select_computed_columns(measures: Collection[str]) -> tuple[str, ...]:
    """Expand the `measures` option to the columns to compute. The other columns are null.

    Parameters
    ----------
    measures : collection of str
        Names from MEASURE_CHOICES.

    Returns
    -------
    tuple of str
        A subset of SCORED_COLUMNS, in the same order, that includes ALWAYS_COMPUTED_COLUMNS.
    """
    if "all" in measures:
        return SCORED_COLUMNS
    requested_columns = set(ALWAYS_COMPUTED_COLUMNS)
    for name in measures:
        requested_columns.update(COLUMN_GROUPS.get(name, [name]))
    return tuple(column for column in SCORED_COLUMNS if column in requested_columns)


def select_ranking_column(measure: str, computed_columns: Collection[str]) -> str:
    """Return the first that is computed of the lower bound of `measure`, itself, and confidence."""
    candidates = (f"{measure}_low", measure, "confidence")
    return next(name for name in candidates if name in computed_columns)
