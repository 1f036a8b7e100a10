"""Differences across the stripes, weighted by how quiet the image is there and summed along them.

A difference is the stripes' plus the image's own. The latter is small in most places and large at
edges, so each counts by the inverse of its local variance: iteratively reweighted least squares
for a Gaussian scale mixture.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array, is_numpy, namespace, to_host
from .._core.jit import kernel
from .._core.threadpool import parallel, spans
from .._ops.grid import blank
from . import thresholds as t


@dataclass(frozen=True)
class Difference:
    """Of the first or second `order`, between samples that are `lag` apart."""

    order: int
    lag: int
    weight: float = 1.0

    @property
    def taps(self) -> list[tuple[int, float]]:
        """The offset of each sample from the first, and its factor."""
        factors = (-1.0, 1.0) if self.order == 1 else (0.5, -1.0, 0.5)
        return [(i * self.lag, factor) for i, factor in enumerate(factors)]

    @property
    def reach(self) -> int:
        return self.order * self.lag

    def of(self, values: Array) -> Array:
        """Along the last axis, which gets shorter by the `reach`."""
        length = max(values.shape[-1] - self.reach, 0)
        return sum(factor * values[..., at : at + length] for at, factor in self.taps)

    def add_transposed(self, values: np.ndarray, total: np.ndarray) -> None:
        """Add the adjoint of `of`."""
        for at, factor in self.taps:
            total[..., at : at + values.shape[-1]] += factor * values


def differences(length: int, first: Sequence[int], second: Sequence[int] = ()) -> list[Difference]:
    """Those of the `first` and `second` order, by their lags, that a `length` has room for."""
    found = [Difference(1, lag, lag**-t.FIRST_FALL) for lag in first]
    found += [Difference(2, lag, lag**-t.SECOND_FALL) for lag in second]
    return [each for each in found if 2 * each.reach <= length]


def cell_sums(
    values: Array,
    own: Array | None,
    difference: Difference,
    edges: np.ndarray,
    noise: float,
    *,
    blind: bool,
) -> np.ndarray:
    """The sums of the weights, and of the weighted differences, between `edges` along the stripes.

    `values` are straightened, and NaN where unknown. Only the samples that are `own` are summed.
    `noise` is the image's typical variance. Before anything is known of the stripes, the variance
    is measured `blind` to them, on the change of the differences along them.
    """
    floor, depth, cells = t.FLOOR * noise, values.shape[0], len(edges) - 1
    if values.shape[2] <= difference.reach:
        return np.zeros((2, depth, cells, 0), np.float32)
    if not is_numpy(values):
        return with_arrays(values, own, difference, edges, floor, blind) * difference.weight
    out = np.zeros((2, depth, cells, values.shape[2] - difference.reach), np.float32)
    mine = np.ones((1, 1, out.shape[3]), bool) if own is None else np.ascontiguousarray(own)
    settings = difference.order, difference.lag, floor, blind, t.ALONG
    flat = np.ascontiguousarray(values)
    parallel(
        lambda run: _sums(flat, mine, edges, *settings, run.start, run.stop, out),
        spans(depth * cells, 2**18 * depth * cells // values.size),
    )
    out *= difference.weight
    return out


def with_arrays(
    values: Array,
    own: Array | None,
    difference: Difference,
    edges: np.ndarray,
    floor: float,
    blind: bool,
) -> np.ndarray:
    """The kernel's work, for any device."""
    xp, found = namespace(values), difference.of(values)
    depth, length, width = found.shape

    def window(each: Array, along: int, across: int) -> list[Array]:
        padded = blank("zeros", (depth, length + 2 * along, width + 2 * across), "float32", each)
        padded[:, along : along + length, across : across + width] = each
        starts = np.ndindex(2 * along + 1, 2 * across + 1)
        return [padded[:, i : i + length, j : j + width] for i, j in starts]

    known = xp.astype(~xp.isnan(found), xp.float32)
    found = xp.where(known > 0, found, 0.0)
    squares, counted = found**2, known
    if blind:
        counted = known * window(known, 2, 0)[0]
        squares = counted * (found - window(found, 2, 0)[0]) ** 2 / 2
    count = sum(window(counted, t.ALONG, 1))
    variance = sum(window(squares, t.ALONG, 1)) / (count + 1e-6)
    weights = known * xp.clip(count, max=1.0) / (variance + floor)
    if own is not None:
        weights *= xp.astype(own[..., :width], xp.float32)
    cells = list(zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True))
    return np.array(
        [
            to_host(xp.stack([xp.sum(each[:, a:b, :], axis=1) for a, b in cells], axis=1))
            for each in (weights, weights * found)
        ]
    )


@kernel
def _sums(
    values: np.ndarray,
    own: np.ndarray,
    edges: np.ndarray,
    order: int,
    lag: int,
    floor: float,
    blind: bool,
    along: int,
    first: int,
    end: int,
    out: np.ndarray,
) -> None:
    """Rows pass through a ring of buffers that is as long as the variance's window."""
    length, cells, width, ring = values.shape[1], out.shape[2], out.shape[3], 2 * along + 1
    zero, one, half = np.float32(0), np.float32(1), np.float32(0.5)
    least = np.float32(floor)
    found, known = np.zeros((ring, width), np.float32), np.zeros((ring, width), np.float32)
    squares = np.zeros((ring, width), np.float32)
    counted = np.zeros((ring, width), np.float32)
    total, count = np.zeros(width + 2, np.float32), np.zeros(width + 2, np.float32)
    totals, counts = total[1:-1], count[1:-1]
    for z in range(first // cells, (end - 1) // cells + 1):
        cell, last = max(first - z * cells, 0), min(end - z * cells, cells)
        start = edges[cell]
        for row in range(start - along - 2, edges[last] + along):
            slot = row % ring
            d, k, s, c = found[slot], known[slot], squares[slot], counted[slot]
            if 0 <= row < length:
                a, b, far = values[z, row], values[z, row, lag:], values[z, row, order * lag :]
                for x in range(width):
                    value = b[x] - a[x] if order == 1 else half * (a[x] + far[x]) - b[x]
                    d[x], k[x] = (value, one) if value == value else (zero, zero)
            else:
                d[:] = 0
                k[:] = 0
            before, was = found[(row - 2) % ring], known[(row - 2) % ring]
            if blind:
                for x in range(width):
                    c[x] = k[x] * was[x]
                    s[x] = half * c[x] * (d[x] - before[x]) * (d[x] - before[x])
            else:
                for x in range(width):
                    c[x], s[x] = k[x], d[x] * d[x]
            here = row - along
            if here < start:
                continue
            while here >= edges[cell + 1]:
                cell += 1
            _column_sums(squares, totals)
            _column_sums(counted, counts)
            d, k = found[here % ring], known[here % ring]
            mine = own[min(z, own.shape[0] - 1), min(here, own.shape[1] - 1)]
            weights, sums = out[0, z, cell], out[1, z, cell]
            for x in range(width):
                n = count[x] + count[x + 1] + count[x + 2]
                spread = total[x] + total[x + 1] + total[x + 2] + n * least
                weight = k[x] * np.float32(mine[x]) * n / (spread + np.float32(1e-20))
                weights[x] += weight
                sums[x] += weight * d[x]


@kernel
def _column_sums(rows: np.ndarray, total: np.ndarray) -> None:
    for x in range(len(total)):
        total[x] = rows[0, x] + rows[1, x] + rows[2, x]
    for i in range(3, len(rows), 2):
        a, b = rows[i], rows[i + 1]
        for x in range(len(total)):
            total[x] += a[x] + b[x]
