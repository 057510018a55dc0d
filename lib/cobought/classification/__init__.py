"""The `predict` job: fit a rule list classifier, or apply a stored one."""
