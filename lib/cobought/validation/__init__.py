"""The `validate` job: recount and retest stored rules on other baskets."""
