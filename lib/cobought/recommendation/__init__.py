"""The `recommend` job: recommend items for each basket from stored rules or pairs."""
