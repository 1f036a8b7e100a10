"""The power spectrum as a table, by quarter octave and direction."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import _threads
from .._jit import kernel
from ._fastmath import F, log2
from ._grid import fast_length, fft
from .field import Field
from .spectrum import signed_indices
from .sphere import Sphere, nearest, sphere
from .taper import Taper

STEPS = 4  # rows to the octave
_SPREAD = 0.35  # a frequency is spread over its own bin, but by no more than this share of itself
_COVER = 12  # points that a cell gets at least, where it is smaller than a bin
_POINTS = 200_000  # more points, shared out by power, so that a lone peak is drawn smoothly


@dataclass(frozen=True, eq=False)
class Polar:
    """A field's power, by radius (rows) and direction (columns). On the host.

    A frequency bin that is larger than a cell is shared among the cells that it covers.
    """

    radii: np.ndarray
    """Of the rows, in cycles a unit."""
    power: np.ndarray
    """The share of the field's power in each cell."""
    count: np.ndarray
    """The frequency bins in each cell."""
    resolved: np.ndarray
    """`power`, weighed down where the image holds too few cycles to tell a pattern."""
    moment: np.ndarray
    """The sum of power times frequency: its last axis has the components."""
    resolution: np.ndarray
    """One cycle across the field, along each axis."""
    sampling: np.ndarray
    """One cycle a voxel, along each axis."""
    blur: np.ndarray
    """The mean square frequency that the taper gives a constant, along each axis."""

    @property
    def sphere(self) -> Sphere:
        return sphere(len(self.resolution))

    @cached_property
    def nodes(self) -> np.ndarray:
        """The frequency of each cell, with the components last."""
        return self.radii[:, None, None] * self.sphere.nodes

    @cached_property
    def trust(self) -> np.ndarray:
        """The share of each cell's power that is resolved."""
        return self.resolved / np.maximum(self.power, 1e-300)

    @cached_property
    def centres(self) -> np.ndarray:
        """The mean frequency of the power in each cell, which is far finer than the table."""
        power = self.power[..., None]
        return np.divide(self.moment, power, out=self.nodes.copy(), where=power > 0)


@dataclass(frozen=True, eq=False)
class Survey:
    """A field's spectrum as seen through a taper: bin by bin, and as a table."""

    table: Polar
    half: np.ndarray
    """The ``rfftn``, channels first."""
    cells: np.ndarray
    """The table's cell for each bin of `half`."""
    size: tuple[int, ...]
    spacing: tuple[float, ...]
    taper: Taper


def survey(field: Field) -> Survey:
    """Measure the power spectrum of a field on the host."""
    taper, ndim = Taper.of(field), len(field.shape)
    size = tuple(map(fast_length, field.shape))
    half = fft("rfftn", taper.apply(field, size), axes=range(1, ndim + 1), norm="forward")
    finest = min(d for d, n in zip(field.spacing, field.shape, strict=True) if n > 1)
    extent = np.multiply(field.shape, field.spacing) / finest  # from here on, in finest voxels
    rows = math.ceil(STEPS * math.log2(extent.max())) + 1
    radii = 2.0 ** (np.arange(1 - rows, 1) / STEPS)
    steps = finest / np.multiply(size, field.spacing)
    axes = [(k * step).astype(F) for k, step in zip(signed_indices(size), steps, strict=True)]
    twice = np.where(2 * np.arange(half.shape[-1]) % size[-1], 2, 1).astype(F)
    geometry = np.array([steps * (np.array(size) > 1), 1 / extent], F)
    if ndim == 2:  # an image is a volume that is one voxel thick along the middle axis
        axes.insert(1, np.zeros(1, F))
        geometry = np.insert(geometry, 1, 0, axis=1)
    pairs = half.view(F).reshape(*half.shape[:2], -1, 2 * half.shape[-1])
    cells = np.empty(half.shape[1:], np.int32)
    nodes = len(sphere(ndim).nodes)
    total = 2 * float(np.vdot(pairs, pairs)) or 1.0

    def tabulate(part: slice) -> np.ndarray:
        sums = np.zeros((rows * nodes, 6))
        fz, fy, fx = axes
        found = cells.reshape(len(cells), -1, cells.shape[-1])
        _tabulate(
            pairs,
            part.start,
            part.stop,
            fz,
            fy,
            fx,
            twice,
            geometry,
            F(1 / total),
            nodes,
            sums,
            found,
        )
        return sums

    parts = _threads.spans(len(cells), max(len(cells) // 32, (1 << 19) * len(cells) // cells.size))
    sums = np.sum(_threads.parallel(tabulate, parts), axis=0).reshape(rows, nodes, 6)
    scale = sums[..., 0].sum() or 1.0
    table = Polar(
        radii=radii / finest,
        power=sums[..., 0] / scale,
        count=sums[..., 1],
        resolved=sums[..., 2] / scale,
        moment=sums[..., [3, 5] if ndim == 2 else [3, 4, 5]] / (scale * finest),
        resolution=1 / (extent * finest),
        sampling=1 / np.array(field.spacing),
        blur=taper.blur(size) / np.square(field.spacing),
    )
    return Survey(table, half, cells, size, field.spacing, taper)


@kernel
def _cell(z: np.float32, y: np.float32, x: np.float32, rows: int, nodes: int) -> int:
    row = np.int32(max(F(STEPS / 2) * log2(z * z + y * y + x * x) + F(rows - 0.5), F(0)))
    return min(row, rows - 1) * nodes + nearest(z, y, x, nodes < 1000)


@kernel
def _tabulate(
    pairs: np.ndarray,
    start: int,
    stop: int,
    fz: np.ndarray,
    fy: np.ndarray,
    fx: np.ndarray,
    twice: np.ndarray,
    geometry: np.ndarray,
    gain: np.float32,
    nodes: int,
    sums: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Add power, count, resolved power and moment to `sums`, for planes `start` to `stop`."""
    rows, flat = len(sums) // nodes, nodes < 1000
    dz, dy, dx = geometry[0, 0], geometry[0, 1], geometry[0, 2]
    shape = F((np.pi if flat else 2 * np.pi) * math.log(2) / STEPS / nodes)  # a cell at radius 1
    width, tiny = len(fx), F(1e-15)
    power, trust, points = np.empty(width, F), np.empty(width, F), np.empty(width, np.int32)
    for i in range(start, stop):
        for j in range(len(fy)):
            z, y, line = fz[i], fy[j], cells[i, j]
            power[:] = 0
            for channel in range(len(pairs)):
                source = pairs[channel, i, j]
                for k in range(width):
                    power[k] += (
                        source[2 * k] * source[2 * k] + source[2 * k + 1] * source[2 * k + 1]
                    )
            coarsest = max(abs(z) * geometry[1, 0], abs(y) * geometry[1, 1])
            for k in range(width):
                x = fx[k] + tiny
                square = z * z + y * y + x * x
                limit = F(_SPREAD) * np.sqrt(square)
                volume = F(1)
                for step in (dz, dy, dx):
                    volume *= min(step / limit, F(1)) * F(_SPREAD) if step else F(1)
                power[k] *= gain * twice[k]
                points[k] = np.int32(max(F(_COVER) * volume / shape, F(_POINTS) * power[k])) + 1
                cycles = square / max(coarsest, x * geometry[1, 2])
                ramp = min(max((cycles - F(1.2)) / F(3.3), F(0)), F(1))
                trust[k] = ramp * ramp * (F(3) - F(2) * ramp)
                line[k] = _cell(z, y, x, rows, nodes)
            for k in range(1 if i == 0 and j == 0 else 0, width):
                x, n = fx[k], points[k]
                amount, limit = power[k] / F(n), F(_SPREAD) * np.sqrt(z * z + y * y + x * x)
                jz, jy, jx = min(dz, limit), min(dy, limit), min(dx, limit)
                blunt = n > 1 or max(jz, jy, jx) > (F(0.05) if flat else F(0.25)) * limit
                seed = np.uint32((i * 7919 + j) * 104729 + k * 1299709)
                for point in range(n):
                    a, b, c, cell = z, y, x, line[k]
                    if blunt:
                        at = np.uint32(seed + point)
                        a = z + jz * _tent(np.uint32(at * np.uint32(3518319155)))
                        b = y + jy * _tent(np.uint32(at * np.uint32(2882110345)))
                        c = x + jx * _tent(np.uint32(at * np.uint32(2360945575)))
                        cell = _cell(a, b, c, rows, nodes)
                    lead = a if abs(a) >= max(abs(b), abs(c)) else b if abs(b) >= abs(c) else c
                    signed = amount if lead >= 0 else -amount
                    entry = sums[cell]
                    entry[0] += amount
                    entry[1] += twice[k] / F(2 * n)
                    entry[2] += amount * trust[k]
                    entry[3] += signed * z
                    entry[4] += signed * y
                    entry[5] += signed * x


@kernel
def _tent(bits: np.uint32) -> np.float32:
    """Evenly spread `bits` as a number from −1 to 1, of triangular density."""
    even = F(np.int32(bits)) * F(2.0**-31)
    depth = F(1) - np.sqrt(F(1) - abs(even))
    return depth if even >= 0 else -depth
