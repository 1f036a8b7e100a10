"""A scan made ready to transform: standardised, less its trend, its holes filled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array, fits_float32, namespace, to_device, to_host
from .._core.boxes import Box, bounds, whole_box
from .._core.scan import Scan
from .._core.threadpool import serial_blas
from .._ops.grid import PERIOD, blank, over_slabs
from .._ops.inpaint import inpaint
from .._ops.trend import subtract_polynomial

_ROUNDING = 1e-6  # of the range: all that float32 leaves of a constant or of a perfect trend


@dataclass(frozen=True, eq=False)
class Field:
    """The part of a scan that holds its mask, as float32 with channels first."""

    values: Array
    mask: Array | None
    spacing: tuple[float, ...]
    scale: float
    """One unit of `values` in the scan's own units."""
    deviation: float
    """The scan's standard deviation, in the units of `values`."""
    kept: float
    """The share of the scan's variance that the trend did not take. 0 if nothing is left."""
    box: Box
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
    box, mask = whole_box(scan.shape), scan.mask
    if crop and mask is not None:
        box = bounds(mask, scan.shape)
        if margin:
            box = tuple(
                map(_widened, box, np.divide(margin, scan.spacing), scan.shape, strict=True)
            )
            origin = [part.start for part in box]
        mask = None if xp.all(mask[box]) else mask[box]
    values, scale = _standardise(scan.data[(..., *box)], mask)
    weight = None if mask is None else xp.astype(mask, xp.float32)
    count = math.prod(values.shape[1:]) if mask is None else int(xp.count_nonzero(mask))
    before, after = subtract_polynomial(values, weight, degree)
    kept = after / before if after > _ROUNDING**2 * count else 0.0
    if weight is not None:
        inpaint(values, weight, origin)
    deviation = math.sqrt(before / count / values.shape[0])
    return Field(values, mask, scan.spacing, scale, deviation, kept, box, scan.shape)


def _widened(part: slice, margin: float, n: int) -> slice:
    start, stop = int((part.start - margin) // PERIOD * PERIOD), math.ceil(part.stop + margin)
    return slice(start, stop) if start >= 0 and stop <= n else slice(0, n)


def _standardise(data: Array, mask: Array | None) -> tuple[Array, float]:
    """Each channel less its mean, over the widest channel's range, and 0 outside."""
    xp = namespace(data)
    axes = tuple(range(1, data.ndim))
    narrow = fits_float32(data)
    exact = xp.float32 if narrow else xp.float64  # a large offset must go before rounding does

    def read(part: slice, outside: Array) -> Array:
        slab = xp.astype(data[:, part, ...], exact, copy=False)
        return slab if mask is None else xp.where(mask[part, ...], slab, outside)

    def summarise(part: slice) -> list[np.ndarray]:
        slab = read(part, sample)
        total = xp.sum(slab - sample, axis=axes)
        return [to_host(v) for v in (xp.min(slab, axis=axes), xp.max(slab, axis=axes), total)]

    first = 0 if mask is None else int(xp.argmax(xp.astype(mask, xp.uint8)))
    voxel = tuple(slice(int(i), int(i) + 1) for i in np.unravel_index(first, data.shape[1:]))
    sample = xp.astype(data[(..., *voxel)], exact)
    low, high, total = np.moveaxis(np.array(over_slabs(summarise, data), float), 1, 0)
    count = math.prod(data.shape[1:]) if mask is None else int(xp.count_nonzero(mask))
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
