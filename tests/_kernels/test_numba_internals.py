"""The private Numba API, on each supported version."""

import subprocess
import sys

import numba
import numpy as np
import pytest

from cobought._kernels import numba_internals

pytestmark = pytest.mark.core


@pytest.mark.slow
def test_initialize_compiler_loads_the_array_implementations():
    code = (
        "import sys; from cobought._kernels.numba_internals import initialize_compiler; "
        "initialize_compiler(); print('numba.np.arraymath' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "True"


def test_prefetch_accepts_an_index_beyond_the_array():
    @numba.njit
    def read_first_value(values):
        numba_internals.prefetch(values, 1 << 40)
        return values[0]

    assert read_first_value(np.array([7], np.uint16)) == 7
