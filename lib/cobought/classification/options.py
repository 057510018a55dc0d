"""The options of `predict`."""

from typing import Annotated

from pydantic import BeforeValidator

from cobought.fpm.options import SearchOptions
from cobought.pipeline.option_types import InputColumns, OptionGroup
from cobought.pipeline.options import define_holdout_by
from cobought.stats.losses import MisclassificationCosts


class PredictOptions(SearchOptions):
    """Fit and evaluate a rule list classifier for one target, or apply a stored one."""

    target: Annotated[str, BeforeValidator(str)] | None = OptionGroup.JOB.define(
        None,
        "The item to predict, such as income=large. It is not needed to apply a stored list.",
        "ITEM",
    )
    bins: int = OptionGroup.DISCRETIZATION.define(
        10,
        "Wide layout: the edges of this many quantile bins are a numeric column's thresholds.",
        "N",
        ge=2,
        le=100,
    )
    max_length: int = OptionGroup.SEARCH.define(
        4, "The maximum number of items in a rule, including the target.", "N", ge=2, le=12
    )
    max_rules: int = OptionGroup.JOB.define(
        200, "The maximum number of rules in the list.", "N", ge=1
    )
    cost_false_positive: float | None = OptionGroup.JOB.define(
        None, "The cost of a false positive. By default 1, or the stored list's.", "COST", gt=0
    )
    cost_false_negative: float | None = OptionGroup.JOB.define(
        None, "The cost of a false negative. By default 1, or the stored list's.", "COST", gt=0
    )
    holdout_by: InputColumns = define_holdout_by()

    def resolve_costs(self, default: MisclassificationCosts) -> MisclassificationCosts:
        """Return the costs that were given, with `default` for the others."""
        return MisclassificationCosts(
            false_positive=self.cost_false_positive or default.false_positive,
            false_negative=self.cost_false_negative or default.false_negative,
        )
