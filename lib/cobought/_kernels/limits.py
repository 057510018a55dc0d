"""Size checks for kernel wrappers. Kernels themselves are compiled without bounds checks."""

from cobought._messages import OPTION
from cobought.exceptions import CoboughtError

MAX_UINT16 = 2**16 - 1
MAX_INT32 = 2**31 - 1
MAX_UINT32 = 2**32 - 1
MAX_ITEMSET_LENGTH = 40  # an itemset of this length has a trillion subsets


def check_size(description: str, size: int, limit: int, hint: str) -> None:
    """Raise a CoboughtError if `size` exceeds `limit`.

    Parameters
    ----------
    description : str
        What `size` measures, as the subject of the message.
    size, limit : int
        The value received, and the largest value allowed.
    hint : str
        A sentence that tells the user how to reduce `size`.
    """
    if size > limit:
        raise CoboughtError(f"{description} is {size:,}; the limit is {limit:,}. {hint}")


def check_top_k(top_k: int) -> None:
    """Raise unless `top_k` is positive: kernels read entry `top_k - 1` of their buffers."""
    if top_k < 1:
        raise CoboughtError(f"{OPTION.top_k} must be at least 1, got {top_k}.")
