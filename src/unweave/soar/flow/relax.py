"""The flow that best balances the linearised match against smoothness."""

import numpy as np

from ..._core.jit import kernel
from ..._ops.flat import RUN, FlatLayout

_MOMENTUM = 1.8
_DAMPING = 1e-4  # keeps a voxel with no data and no neighbours where it is


def relax(
    flow: np.ndarray,
    terms: np.ndarray,
    trust: np.ndarray,
    links: np.ndarray,
    halo: FlatLayout,
    sweeps: int,
) -> np.ndarray:
    """Move `flow` towards the minimum of ``Σ trust · match + Σ links · |Δflow|²``.

    `terms` come from `linearise`, and are used up. ``links[axis]`` ties each voxel to the next.
    The sweeps are Jacobi's with momentum, which vectorise and do not depend on their order.
    """
    now = halo.flat(flow)
    before = now.copy()
    halo.run(_prepare, now, terms, trust, links, halo.strides)
    for sweep in range(sweeps):
        momentum = np.float32(_MOMENTUM if sweep else 1)
        halo.run(_sweep, now, before, terms, links, halo.strides, momentum)
        now, before = before, now
    now += before
    return halo.core(now) * np.float32(0.5)


def median(flow: np.ndarray) -> np.ndarray:
    """The median of five voxels along each axis in turn. It drops outliers and keeps steps."""
    ndim = len(flow)
    halo = FlatLayout(flow.shape[1:], 2)
    values = halo.flat(flow, "edge").ravel()
    spare = np.zeros_like(values)
    for stride in halo.strides:
        _median(values, stride, spare[2 * stride : -2 * stride])
        values, spare = spare, values
    return halo.core(values.reshape(ndim, -1))


@kernel
def _row(i: int, j: int, ndim: int) -> int:
    """Where entry (i, j) of a symmetric matrix of size ``ndim + 1`` lies in its upper triangle."""
    low, high = min(i, j), max(i, j)
    return low * (2 * ndim + 1 - low) // 2 + high


@kernel
def _prepare(
    first: int,
    end: int,
    flow: np.ndarray,
    terms: np.ndarray,
    trust: np.ndarray,
    links: np.ndarray,
    strides: tuple[int, ...],
) -> None:
    """Turn `terms` into each voxel's inverse matrix and, in the last column, its constant."""
    ndim, damping = len(strides), np.float32(_DAMPING)
    system, factor = np.empty((ndim * ndim + ndim, RUN), np.float32), np.empty(RUN, np.float32)
    for start in range(first, end, RUN):
        count, here = np.uintp(min(RUN, end - start)), np.uintp(start)
        for x in range(count):
            tied = damping
            for axis in range(ndim):
                tied += links[axis, here + x] + links[axis, here + x - np.uintp(strides[axis])]
            factor[x] = tied
        for i in range(ndim):
            constant, row = system[ndim * ndim + i], _row(i, ndim, ndim)
            for x in range(count):
                constant[x] = damping * flow[i, here + x] - trust[here + x] * terms[row, here + x]
            for j in range(ndim):
                entry, row = system[i * ndim + j], _row(i, j, ndim)
                for x in range(count):
                    value = trust[here + x] * terms[row, here + x]
                    constant[x] += value * flow[j, here + x]
                    entry[x] = value + factor[x] if i == j else value
        _invert(system, ndim, int(count), factor)
        for i in range(ndim):
            for j in range(i, ndim + 1):
                entry, row = system[i * ndim + j if j < ndim else j * ndim + i], _row(i, j, ndim)
                for x in range(count):
                    terms[row, here + x] = entry[x]


@kernel
def _invert(matrices: np.ndarray, ndim: int, count: int, factor: np.ndarray) -> None:
    """Gauss-Jordan in place, on a positive definite matrix in each column."""
    for k in range(ndim):
        for turn in range(ndim):
            i = (k + turn) % ndim  # the pivot's row first
            column = matrices[i * ndim + k]
            for x in range(count):
                factor[x] = np.float32(1) / column[x] if i == k else -column[x]
                column[x] = i == k
            for j in range(ndim):
                entry, pivot = matrices[i * ndim + j], matrices[k * ndim + j]
                if i == k:
                    for x in range(count):
                        entry[x] *= factor[x]
                else:
                    for x in range(count):
                        entry[x] += factor[x] * pivot[x]


@kernel
def _sweep(
    first: int,
    end: int,
    now: np.ndarray,
    before: np.ndarray,
    system: np.ndarray,
    links: np.ndarray,
    strides: tuple[int, ...],
    momentum: float,
) -> None:
    """Overwrite the iterate `before` with the one after `now`."""
    ndim = len(strides)
    pull = np.empty((ndim, RUN), np.float32)
    for start in range(first, end, RUN):
        count, here = np.uintp(min(RUN, end - start)), np.uintp(start)
        for i in range(ndim):
            for x in range(count):
                total = system[_row(i, ndim, ndim), here + x]
                for axis in range(ndim):
                    up, down = here + np.uintp(strides[axis]), here - np.uintp(strides[axis])
                    total += links[axis, here + x] * now[i, up + x]
                    total += links[axis, down + x] * now[i, down + x]
                pull[i, x] = total
        for i in range(ndim):
            for x in range(count):
                target = np.float32(0)
                for j in range(ndim):
                    target += system[_row(i, j, ndim), here + x] * pull[j, x]
                before[i, here + x] += momentum * (target - before[i, here + x])


@kernel
def _median(values: np.ndarray, stride: int, out: np.ndarray) -> None:
    a, b, c = values, values[stride:], values[2 * stride :]
    d, e = values[3 * stride :], values[4 * stride :]
    for x in range(len(out)):
        low = max(min(a[x], b[x]), min(d[x], e[x]))
        high = min(max(a[x], b[x]), max(d[x], e[x]))
        out[x] = max(min(low, high), min(max(low, high), c[x]))
