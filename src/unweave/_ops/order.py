"""Order statistics."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def quantile(values: np.ndarray, shares: ArrayLike) -> Any:
    """NumPy's ``quantile`` of finite `values`, by its vectorised sort, which is quicker."""
    ranked, at = np.sort(values, axis=None), np.multiply(shares, values.size - 1)
    low, high = ranked[np.floor(at).astype(int)], ranked[np.ceil(at).astype(int)]
    return low + (high - low) * (at % 1).astype(values.dtype)


def median(values: np.ndarray) -> Any:
    return quantile(values, 0.5)
