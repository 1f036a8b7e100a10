"""A spectrum times a band's gain, inside a box and folded onto a grid."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..._core.jit import inlined, kernel, leaf
from ..._ops.fastmath import F, U, acos, exp2, log2
from ..._ops.lanes import prefetch
from ..loggabor import Band
from ..spectrum import Spectrum
from ..support import Passband


class BandPlan(NamedTuple):
    """What `product_rows` needs. An image is a volume one voxel thick along the middle axis."""

    start: np.ndarray
    length: np.ndarray
    grid: np.ndarray
    step: np.ndarray
    """From one frequency to the next, in units of the band's own."""
    direction: np.ndarray
    radial: np.float32
    angular: np.float32

    @classmethod
    def of(cls, spectrum: Spectrum, band: Band, box: Passband, grid: tuple[int, ...]) -> BandPlan:
        def three(values: Iterable[float], middle: int, dtype: type) -> np.ndarray:
            first, *rest = values
            return np.array([first, *[middle] * (2 - len(rest)), *rest], dtype)

        return cls(
            start=three((run.start for run in box), 0, np.intp),
            length=three(map(len, box), 1, np.intp),
            grid=three(grid, 1, np.intp),
            step=three(spectrum.resolution * band.wavelength, 0, F),
            direction=three(band.direction, 0, F),
            radial=F(-math.log(2) / (8 * band.log_sigma**2)),
            angular=F(-0.5 / math.log(2) / math.radians(band.angular_sigma) ** 2),
        )


@kernel
def product_rows(half: np.ndarray, band_plan: BandPlan, first: int, out: np.ndarray) -> None:
    """Add the rows of one channel's product, from `first` on, to `out`. Both are float pairs."""
    whole = -(-band_plan.length[2] // 16) * 16  # so that no loop has a slow end
    f = np.arange(band_plan.start[2], band_plan.start[2] + whole).astype(F) * band_plan.step[2]
    _rows(half.reshape(-1), half.shape, band_plan, first, out, f, np.empty((2, 2 * whole), F))


@leaf
def _rows(
    source: np.ndarray,
    shape: tuple[int, int, int],
    band_plan: BandPlan,
    first: int,
    out: np.ndarray,
    f: np.ndarray,
    spare: np.ndarray,
) -> None:
    start, length, grid, step = band_plan.start, band_plan.length, band_plan.grid, band_plan.step
    (nz, ny, pitch), width, fold = shape, length[2], 2 * grid[2]
    negative, gain, line = min(max(-start[2], 0), width), spare[0], spare[1]
    for row in range(len(out)):
        for z in range(start[0] + first + row, start[0] + length[0], grid[0]):
            for j in range(length[1]):
                y = start[1] + j
                # The negative frequencies are the conjugates of the opposite line's.
                top = (_wrap(-z, nz) * ny + _wrap(-y, ny)) * pitch - 2 * start[2]
                at = (_wrap(z, nz) * ny + _wrap(y, ny)) * pitch + 2 * max(start[2], 0)
                for x in range(0, 2 * negative + 15, 16):
                    prefetch(source, top - x)
                for x in range(0, 2 * (width - negative) + 15, 16):
                    prefetch(source, at + x)
                _gains(F(z) * step[0], F(y) * step[1], f, band_plan, gain, line)
                for x in range(negative):
                    line[2 * x] = source[U(top - 2 * x)] * gain[x]
                    line[2 * x + 1] = -source[U(top - 2 * x + 1)] * gain[x]
                for x in range(width - negative):
                    g = gain[U(negative + x)]
                    line[U(2 * (negative + x))] = source[U(at + 2 * x)] * g
                    line[U(2 * (negative + x) + 1)] = source[U(at + 2 * x + 1)] * g
                target = out[row, j if j < grid[1] else j % grid[1]]
                for done in range(0, 2 * width, fold):
                    for x in range(min(fold, 2 * width - done)):
                        target[x] += line[U(done + x)]


@inlined
def _gains(
    fz: np.float32,
    fy: np.float32,
    fx: np.ndarray,
    band_plan: BandPlan,
    gain: np.ndarray,
    angle: np.ndarray,
) -> None:
    """`Band.gain` along a line. Short loops overlap their work better than one long one."""
    d, radial, angular = band_plan.direction, band_plan.radial, band_plan.angular
    square, aligned, dx = fz * fz + fy * fy + F(1e-30), fz * d[0] + fy * d[1], d[2]
    for x in range(len(fx)):
        gain[x] = log2(square + fx[x] * fx[x])
    for x in range(len(fx)):
        angle[x] = (aligned + fx[x] * dx) / np.sqrt(square + fx[x] * fx[x])
    for x in range(len(fx)):
        alpha = acos(angle[x])
        gain[x] = max(radial * gain[x] * gain[x] + angular * alpha * alpha, F(-60))
    for x in range(len(fx)):
        gain[x] = exp2(gain[x])


@inlined
def _wrap(index: int, n: int) -> int:
    return index + n if index < 0 else index
