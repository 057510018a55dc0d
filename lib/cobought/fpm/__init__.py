"""Frequent pattern mining: the `mine` and `pairs` jobs, and the stages that other jobs reuse."""
