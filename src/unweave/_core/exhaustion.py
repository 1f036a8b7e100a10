"""One error for the many ways in which a GPU's libraries say that it is full."""

import re
from collections.abc import Callable
from typing import Any

from ..errors import DeviceFull

# cuFFT reports a work area that it could not get as an internal error.
_SIGNS = re.compile(r"OutOfMemoryError|(?i:cuda).*out of memory|_ALLOC_FAILED|CUFFT_INTERNAL_ERROR")


def watched[R](work: Callable[..., R], *arguments: Any, **options: Any) -> R:
    """Call `work`, and raise `DeviceFull` if a GPU runs out of memory."""
    try:
        return work(*arguments, **options)
    except (MemoryError, RuntimeError) as error:
        if not _SIGNS.search(repr(error)):
            raise
    # Not from that error, whose traceback holds the arrays that have filled the GPU.
    raise DeviceFull(
        "the GPU has run out of memory: free some of it, set a lower memory limit for smaller "
        "blocks, or use the device cpu"
    )
