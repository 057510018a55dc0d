"""Numba kernels over flat arrays. This package does not import Spark.

A public function checks sizes, allocates the arrays and calls a kernel. `compilation` explains the
idioms that kernels share, and the notation of their docstrings.

A rank is the integer code of an item within one segment. In a search, ranks are the order of
FP-Growth's F-list: the lower the rank, the more frequent the item.
"""
