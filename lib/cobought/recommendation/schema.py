"""The columns of the table `recommendations`."""

import pyarrow as pa

# Copied from the rule that explains a recommendation.
RULE_COLUMNS = ("rule_id", "antecedent", "consequent", "confidence")
# These follow the columns that identify the basket.
RECOMMENDATION_COLUMNS = ("rank", "item", "score", *RULE_COLUMNS, "best_seller", "reason")


def build_recommendation_schema(id_schema: pa.Schema, rule_schema: pa.Schema) -> pa.Schema:
    """Return the fields of `id_schema`, then RECOMMENDATION_COLUMNS with the rules' item type."""
    data_types = {
        "rank": pa.int32(),
        "item": rule_schema.field("consequent").type.value_type,
        "score": pa.float64(),
        **{name: rule_schema.field(name).type for name in RULE_COLUMNS},
        "best_seller": pa.bool_(),
        "reason": pa.string(),
    }
    fields = [pa.field(name, data_types[name]) for name in RECOMMENDATION_COLUMNS]
    return pa.schema([*id_schema, *fields])
