"""A fixture for tests of the search and counting stages."""

import pytest

from cobought._kernels import fp_growth
from cobought.fpm.rules import counting


@pytest.fixture(autouse=True)
def use_small_batches(monkeypatch):
    """Make small inputs suspend the kernel, and span several batches and counting tasks."""
    monkeypatch.setattr(fp_growth, "ITEMSETS_PER_BATCH", 5)
    monkeypatch.setattr(counting, "ITEMSETS_PER_CHUNK", 40)
