"""Ternary signs (eq. 1), and values in a form whose signs the kernels can take."""

import numpy as np

from .token import Token


def signs(values: np.ndarray, pairs: np.ndarray, tolerance: float = 0.0) -> np.ndarray:
    """``sgn(values[i] - values[j])`` for each pair ``(i, j)``, as int8.

    It is 0 where they differ by `tolerance` or less, and where either is NaN.
    """
    first, second = values[pairs[:, 0]], values[pairs[:, 1]]
    if tolerance:
        step = first.astype(np.float64) - second
        return (step > tolerance).view(np.int8) - (step < -tolerance).view(np.int8)
    return (first > second).view(np.int8) - (first < second).view(np.int8)


def channel_pairs(token: Token, n_channels: int) -> np.ndarray:
    """The token's pairs within each channel, for voxels numbered channel by channel."""
    return np.concatenate([token.pairs + channel * token.size for channel in range(n_channels)])


def comparable(values: np.ndarray, inside: np.ndarray | None = None) -> np.ndarray:
    """`values` with their order kept, in a dtype that Numba takes, and NaN outside `inside`."""
    if values.dtype == bool:
        values = values.astype(np.uint8)
    elif values.dtype == np.float16:
        values = values.astype(np.float32)
    elif values.itemsize > 8 or (
        inside is not None and values.itemsize == 8 and values.dtype.kind != "f"
    ):
        values = _as_float64(values)
    if inside is None:
        return values
    return np.where(inside, values.astype(np.result_type(values, np.float32), copy=False), np.nan)


def _as_float64(values: np.ndarray) -> np.ndarray:
    """The values if float64 holds them exactly, and otherwise their places in order."""
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = values.astype(np.float64)
        if np.array_equal(narrow.astype(values.dtype), values, equal_nan=True):
            return narrow
    return np.unique(values, return_inverse=True)[1].astype(np.float64)
