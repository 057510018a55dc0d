"""With NUMBA_BOUNDSCHECK=1, the other tests here detect out-of-bounds access in a kernel."""

import os

import numpy as np
import pytest

from cobought._kernels.ragged import build_ragged_array, count_values
from cobought._kernels.trie import build_trie, match_baskets

pytestmark = pytest.mark.skipif(
    os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="NUMBA_BOUNDSCHECK=1 is not set"
)


def test_out_of_bounds_write_in_a_kernel_raises_index_error():
    """This also fails if NUMBA_CACHE_DIR holds kernels compiled without bounds checks."""
    with pytest.raises(IndexError, match="out of bounds"):
        count_values(np.array([3], np.int32), 3)


def test_out_of_bounds_read_in_an_inline_step_raises_index_error():
    itemsets = build_ragged_array(np.array([1]), np.array([0]))
    trie, _ = build_trie(itemsets)
    truncated_trie = trie._replace(edge=trie.edge[:1])
    with pytest.raises(IndexError, match="out of bounds"):
        list(match_baskets(truncated_trie, itemsets))
