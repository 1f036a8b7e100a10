"""How the signs of two frames differ, and how that changes with the flow."""

import numpy as np

from ..._core.jit import kernel
from ..._ops.flat import RUN, FlatLayout

_FLOOR = np.float32(1e-5)  # of squared differences of rank: far below it, a token is flat
_SOFT_A, _SOFT_B, _STEP_A, _STEP_B, _STEEPNESS, _RESIDUAL, _POWER, _COLUMNS = range(8)


def linearise(
    a: np.ndarray, b: np.ndarray, valid: np.ndarray, halo: FlatLayout, softness: float
) -> np.ndarray:
    """The normal equations of ``mean (sign in b - sign in a)²``, for each voxel of `halo`.

    The mean is over channels and the voxel's `valid` neighbours. A sign is ``d / √(d² + s²)`` for
    a difference d, where s² is `softness` times the token's mean d² in that frame: like eq. 1 it
    does not depend on gain, but it has a slope.

    The rows are the upper triangle of MᵀM for M = (Jacobian, residual), row by row, and last the
    squared signs of the two frames.
    """
    ndim, known = valid.ndim, halo.flat(valid)
    jumps = (
        np.delete(np.indices((3,) * ndim).reshape(ndim, -1).T - 1, 3**ndim // 2, 0) @ halo.strides
    )
    terms = np.zeros(((ndim + 1) * (ndim + 2) // 2 + 1, halo.size), np.float32)
    slopes = np.zeros((ndim, halo.size), np.float32)
    for channels in zip(a, b, strict=True):
        first, second = (halo.flat(channel, "edge") for channel in channels)
        halo.run(_slopes, first, second, halo.strides, slopes)
        halo.run(_accumulate, first, second, known, slopes, jumps, softness, 1 / len(a), terms)
    return terms


@kernel
def _slopes(
    first: int, end: int, a: np.ndarray, b: np.ndarray, strides: tuple[int, ...], out: np.ndarray
) -> None:
    """The mean gradient of the two frames."""
    for i in range(len(strides)):
        here, up, down = np.uintp(first), np.uintp(first + strides[i]), np.uintp(first - strides[i])
        for x in range(np.uintp(end - first)):
            out[i, here + x] = np.float32(0.25) * (
                a[up + x] - a[down + x] + b[up + x] - b[down + x]
            )


@kernel
def _accumulate(
    first: int,
    end: int,
    a: np.ndarray,
    b: np.ndarray,
    valid: np.ndarray,
    slopes: np.ndarray,
    jumps: np.ndarray,
    softness: float,
    share: float,
    terms: np.ndarray,
) -> None:
    ndim, half, one = len(slopes), np.float32(0.5), np.float32(1)
    spread, mean = np.float32(softness / len(jumps)), np.float32(share / len(jumps))
    # One buffer, so that the compiler can tell its rows apart and vectorise.
    work = np.empty((_COLUMNS + ndim, RUN), np.float32)
    sums = np.empty((len(terms), RUN), np.float32)
    for start in range(first, end, RUN):
        count, here = np.uintp(min(RUN, end - start)), np.uintp(start)
        work[:], sums[:] = 0, 0
        for jump in jumps:
            there = np.uintp(start + jump)
            for x in range(count):
                da, db = a[there + x] - a[here + x], b[there + x] - b[here + x]
                work[_SOFT_A, x] += spread * valid[there + x] * da * da
                work[_SOFT_B, x] += spread * valid[there + x] * db * db
        for jump in jumps:
            there = np.uintp(start + jump)
            for x in range(count):
                work[_STEP_A, x] = a[there + x] - a[here + x]
                work[_STEP_B, x] = b[there + x] - b[here + x]
                work[_STEEPNESS, x] = valid[there + x] * valid[here + x]
            for x in range(RUN):
                da, db, both = work[_STEP_A, x], work[_STEP_B, x], work[_STEEPNESS, x]
                scale_a = both / np.sqrt(da * da + work[_SOFT_A, x] + _FLOOR)
                scale_b = both / np.sqrt(db * db + work[_SOFT_B, x] + _FLOOR)
                sign_a, sign_b = da * scale_a, db * scale_b
                power_a, power_b = sign_a * sign_a, sign_b * sign_b
                work[_STEEPNESS, x] = half * (scale_a * (one - power_a) + scale_b * (one - power_b))
                work[_RESIDUAL, x] = sign_b - sign_a
                work[_POWER, x] += power_a + power_b
            for i in range(ndim):
                for x in range(count):
                    change = slopes[i, there + x] - slopes[i, here + x]
                    work[_COLUMNS + i, x] = work[_STEEPNESS, x] * change
            row = 0
            for i in range(ndim + 1):
                for j in range(i, ndim + 1):
                    left = _COLUMNS + i if i < ndim else _RESIDUAL
                    right = _COLUMNS + j if j < ndim else _RESIDUAL
                    for x in range(RUN):
                        sums[row, x] += work[left, x] * work[right, x]
                    row += 1
        for x in range(RUN):
            sums[-1, x] = work[_POWER, x]
        for row in range(len(terms)):
            for x in range(count):
                terms[row, here + x] += mean * sums[row, x]
