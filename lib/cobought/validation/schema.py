"""The columns of the table `validations`."""

from collections.abc import Sequence

import pyarrow as pa

from cobought.fpm.rules.schema import RULE_SIDES
from cobought.fpm.rules.scoring import DESIGN_EFFECT_COLUMNS
from cobought.stats.columns import COLUMN_GROUPS
from cobought.stats.measures import COUNT_COLUMNS, MEASURES

# Copied from the stored rules, with the prefix `mined_`.
MINED_COLUMNS = (*COUNT_COLUMNS, *MEASURES, "significant")
# Computed from the new counts.
RESCORED_COLUMNS = (*MEASURES, *COLUMN_GROUPS["intervals"])
_TEST_COLUMNS = ("log_p", "mh_odds_ratio", "mh_log_p", "p_adjusted")


def list_validation_columns(segment_by: Sequence[str]) -> list[str]:
    """Return the column names of `validations`, in order."""
    return [
        *segment_by,
        "rule_id",
        *RULE_SIDES,
        *(f"mined_{name}" for name in MINED_COLUMNS),
        *COUNT_COLUMNS,
        *RESCORED_COLUMNS,
        *_TEST_COLUMNS,
        "confirmed",
        "n_customers",
    ]


def build_retested_schema(rule_schema: pa.Schema) -> pa.Schema:
    """Return the schema of the tables that `retest_rules` makes from rules of `rule_schema`."""
    count_fields = [pa.field(name, pa.int64()) for name in (*COUNT_COLUMNS, "n_customers")]
    test_fields = [
        pa.field(name, pa.float64()) for name in (*_TEST_COLUMNS, *DESIGN_EFFECT_COLUMNS)
    ]
    return pa.schema([*rule_schema, *count_fields, *test_fields, pa.field("confirmed", pa.bool_())])
