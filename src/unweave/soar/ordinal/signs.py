"""Ternary signs (eq. 1), and values in a form whose signs the kernels can take."""

import numpy as np

from ..._core.arrays import Array, fits_float32, indexable, is_numpy, namespace, to_device
from .token import Token


def signs(values: Array, pairs: np.ndarray, tolerance: float = 0.0) -> Array:
    """``sgn(values[i] - values[j])`` for each pair ``(i, j)``, as int8.

    It is 0 where they differ by `tolerance` or less, and where either is NaN.
    """
    xp = namespace(values)
    first, second = (xp.take(values, to_device(ends, values), axis=0) for ends in pairs.T)
    if tolerance:
        step = xp.astype(first, xp.float64) - xp.astype(second, xp.float64)
        return xp.astype(step > tolerance, xp.int8) - xp.astype(step < -tolerance, xp.int8)
    return xp.astype(first > second, xp.int8) - xp.astype(first < second, xp.int8)


def channel_pairs(token: Token, n_channels: int) -> np.ndarray:
    """The token's pairs within each channel, for voxels numbered channel by channel."""
    return np.concatenate([token.pairs + channel * token.size for channel in range(n_channels)])


def sortable(values: Array) -> Array:
    """`values` in a dtype that their library can compare, sort and index."""
    xp = namespace(values)
    if values.dtype == xp.bool:
        return xp.astype(values, xp.uint8)
    if xp.isdtype(values.dtype, "real floating"):
        return xp.astype(values, xp.float32) if xp.finfo(values.dtype).bits < 32 else values
    if is_numpy(values) or values.dtype != xp.uint64:
        return indexable(values)
    return xp.astype(values, xp.int64) ^ -(2**63)  # which keeps the order that floats would lose


def comparable(values: Array, mask: Array | None = None) -> Array:
    """`values` with their order kept, in a dtype that Numba takes, and NaN outside `mask`."""
    xp, narrow, values = namespace(values), fits_float32(values), sortable(values)
    if is_numpy(values) and values.itemsize > 8:
        values = _as_float64(values)
    if mask is None:
        return values
    if values.dtype in (xp.int64, xp.uint64):
        values = _as_float64(values)
    dtype = xp.float32 if narrow or values.dtype == xp.float32 else xp.float64
    return xp.where(mask, xp.astype(values, dtype, copy=False), xp.nan)


def _as_float64(values: Array) -> Array:
    """The values if float64 holds them exactly, and otherwise their places in order."""
    xp = namespace(values)
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = xp.astype(values, xp.float64)
        if xp.all((xp.astype(narrow, values.dtype) == values) | xp.isnan(narrow)):
            return narrow
    return xp.astype(xp.unique_inverse(values).inverse_indices, xp.float64)
