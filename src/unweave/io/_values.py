"""From the numbers that a file stores to the values that they stand for. Lazy ones stay so."""

from functools import partial
from typing import Any

import numpy as np

from .._core.proxy import derived


def scaled(data: Any, slope: float, intercept: float) -> Any:
    """``slope * data + intercept`` in float64, or `data` if that changes nothing."""
    if (slope, intercept) == (1, 0):
        return data
    return derived(partial(_line, slope, intercept), [data], data.ndim, np.float64)


def looked_up(data: Any, table: np.ndarray) -> Any:
    """``table[data]``."""
    return derived(table.__getitem__, [data], data.ndim, table.dtype)


def _line(slope: float, intercept: float, values: np.ndarray) -> np.ndarray:
    return np.multiply(values, slope, dtype=np.float64) + intercept
