"""The options of `validate`."""

from cobought.fpm.options import define_control_for, define_stored_rule_filter
from cobought.pipeline.option_types import InputColumns
from cobought.pipeline.options import SignificanceOptions


class ValidateOptions(SignificanceOptions):
    """Recount stored rules on other baskets, and test them again."""

    keep: str | None = define_stored_rule_filter()
    control_for: InputColumns = define_control_for()
