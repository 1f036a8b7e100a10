"""A scan made ready to transform: standardised, less its trend, its holes filled."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from .._array import Array, fits_float32, namespace, to_device, to_host
from .._input import Scan
from .._threads import serial_blas
from ._grid import PERIOD, blank, contract, over_slabs
from .borders import fill

_ROUNDING = 1e-6  # of the range: all that float32 leaves of a constant or of a perfect trend


@dataclass(frozen=True, eq=False)
class Field:
    """The part of a scan that holds its mask, as float32 with channels first."""

    values: Array
    inside: Array | None
    spacing: tuple[float, ...]
    scale: float
    """One unit of `values` in the scan's own units."""
    deviation: float
    """The scan's standard deviation, in the units of `values`."""
    kept: float
    """The share of the scan's variance that the trend did not take. 0 if nothing is left."""
    box: tuple[slice, ...]
    """Where the field lies in the scan."""
    whole: tuple[int, ...]
    """The shape of the scan."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape[1:])


@serial_blas
def prepare(
    scan: Scan,
    *,
    degree: int,
    crop: bool = True,
    margin: float = 0.0,
    origin: Sequence[int] | int = 0,
) -> Field:
    """Standardise `scan`, subtract a polynomial of `degree`, and fill what is masked smoothly.

    It is cropped to its mask. With a `margin`, only where that leaves the borders so far off that
    they cannot matter. `origin` is where the scan starts, if it is a part of another.
    """
    xp = namespace(scan.data)
    box, inside = tuple(slice(0, n) for n in scan.shape), scan.inside
    if crop and inside is not None:
        box = bounds(inside, scan.shape)
        if margin:
            box = tuple(
                map(_widened, box, np.divide(margin, scan.spacing), scan.shape, strict=True)
            )
            origin = [part.start for part in box]
        inside = None if xp.all(inside[box]) else inside[box]
    values, scale = _standardise(scan.data[(..., *box)], inside)
    weight = None if inside is None else xp.astype(inside, xp.float32)
    count = math.prod(values.shape[1:]) if inside is None else int(xp.count_nonzero(inside))
    before, after = _subtract_trend(values, weight, degree)
    kept = after / before if after > _ROUNDING**2 * count else 0.0
    if weight is not None:
        fill(values, weight, origin)
    deviation = math.sqrt(before / count / values.shape[0])
    return Field(values, inside, scan.spacing, scale, deviation, kept, box, scan.shape)


def bounds(inside: Array | None, shape: Sequence[int]) -> tuple[slice, ...]:
    """The least box that holds a mask, which is not empty."""
    if inside is None:
        return tuple(slice(0, n) for n in shape)
    xp, axes = namespace(inside), range(inside.ndim)
    used = [
        np.flatnonzero(to_host(xp.any(inside, axis=tuple(b for b in axes if b != a)))) for a in axes
    ]
    return tuple(slice(int(index[0]), int(index[-1]) + 1) for index in used)


def _widened(part: slice, margin: float, n: int) -> slice:
    start, stop = int((part.start - margin) // PERIOD * PERIOD), math.ceil(part.stop + margin)
    return slice(start, stop) if start >= 0 and stop <= n else slice(0, n)


def _standardise(data: Array, inside: Array | None) -> tuple[Array, float]:
    """Each channel less its mean, over the widest channel's range, and 0 outside."""
    xp = namespace(data)
    axes = tuple(range(1, data.ndim))
    narrow = fits_float32(data)
    exact = xp.float32 if narrow else xp.float64  # a large offset must go before rounding does

    def read(part: slice, outside: Array) -> Array:
        slab = xp.astype(data[:, part, ...], exact, copy=False)
        return slab if inside is None else xp.where(inside[part, ...], slab, outside)

    def summarise(part: slice) -> list[np.ndarray]:
        slab = read(part, sample)
        total = xp.sum(slab - sample, axis=axes)
        return [to_host(v) for v in (xp.min(slab, axis=axes), xp.max(slab, axis=axes), total)]

    first = 0 if inside is None else int(xp.argmax(xp.astype(inside, xp.uint8)))
    voxel = tuple(slice(int(i), int(i) + 1) for i in np.unravel_index(first, data.shape[1:]))
    sample = xp.astype(data[(..., *voxel)], exact)
    low, high, total = np.moveaxis(np.array(over_slabs(summarise, data), float), 1, 0)
    count = math.prod(data.shape[1:]) if inside is None else int(xp.count_nonzero(inside))
    shift = (total.sum(0) / count).reshape(sample.shape)
    mean = sample + to_device(shift.astype(np.float32 if narrow else np.float64), data)
    scale = float((high.max(0) - low.min(0)).max()) or 1.0
    values = blank("empty", data.shape, "float32", data)

    def convert(part: slice) -> None:
        slab = read(part, mean) - mean
        slab /= scale
        values[:, part, ...] = xp.astype(slab, xp.float32, copy=False)

    over_slabs(convert, data)
    return values, scale


def _subtract_trend(values: Array, weight: Array | None, degree: int) -> tuple[float, float]:
    """Subtract the least-squares polynomial in place. Give the sums of squares before and after."""
    xp = namespace(values)
    bases = [
        np.polynomial.legendre.legvander(np.linspace(-1, 1, n), min(degree, (n - 1) // 4)).T
        for n in values.shape[1:]
    ]
    orders = [len(basis) for basis in bases]
    products = [(b[:, None] * b).reshape(len(b) ** 2, -1) for b in bases]
    sums: Any = (
        reduce(np.multiply.outer, [p.sum(1) for p in products])
        if weight is None
        else to_host(contract(weight, products)).astype(float)
    )
    ndim, size = len(bases), math.prod(orders)
    gram = sums.reshape(np.repeat(orders, 2)).transpose(
        *range(0, 2 * ndim, 2), *range(1, 2 * ndim, 2)
    )
    terms = np.array([sum(term) <= degree for term in itertools.product(*map(range, orders))])
    moments = to_host(contract(values, bases)).reshape(-1, size).astype(float)
    coefficients = np.zeros_like(moments)
    system = gram.reshape(size, size)[terms][:, terms]
    coefficients[:, terms] = np.linalg.lstsq(system, moments[:, terms].T, rcond=1e-6)[0].T
    table = to_device(coefficients.reshape(-1, *orders).astype(np.float32), values)
    planes = contract(table, [basis.T for basis in bases[1:]])
    planes = xp.reshape(planes, (values.shape[0], orders[0], -1))
    rows = to_device(bases[0].T.astype(np.float32), values)

    def subtract(part: slice) -> tuple[float, float]:
        slab = values[:, part, ...]
        rest = slab - xp.reshape(rows[part, :] @ planes, slab.shape)
        if weight is not None:
            rest *= weight[part, ...]
        squares = float(xp.sum(slab * slab)), float(xp.sum(rest * rest))
        values[:, part, ...] = rest
        return squares

    before, after = np.sum(over_slabs(subtract, values), axis=0)
    return float(before), float(after)
