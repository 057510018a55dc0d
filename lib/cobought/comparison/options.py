"""The options of `compare`."""

from typing import Annotated

from cobought.fpm.options import RuleOptions
from cobought.pipeline.option_types import REQUIRED, InputReference, OptionGroup


class CompareOptions(RuleOptions):
    """Find the associations that differ between groups of baskets, such as quarters or stores."""

    by: Annotated[str, InputReference.SQL_EXPRESSION] = OptionGroup.JOB.define(
        REQUIRED, "The groups to compare, as a column or a SQL expression.", "SQL", min_length=1
    )
