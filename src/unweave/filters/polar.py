"""The power spectrum as a table, by quarter octave and direction."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import _threads
from .._jit import inlined, kernel, leaf
from ._fastmath import F, U, log2
from ._grid import fast_length, fft
from .field import Field
from .spectrum import signed_indices
from .sphere import Sphere, nearest, sphere
from .taper import Taper

Triple = tuple[Any, Any, Any]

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

    @cached_property
    def lengths(self) -> np.ndarray:
        """Of the `centres`."""
        return np.maximum(
            np.sqrt(np.einsum("rda,rda->rd", self.centres, self.centres)), 1e-3 * self.radii[0]
        )

    @cached_property
    def dyads(self) -> np.ndarray:
        """The outer product of each centre's direction with itself, a row a cell."""
        units = (self.centres / self.lengths[..., None]).reshape(self.power.size, -1)
        return (units[:, :, None] * units[:, None]).reshape(len(units), -1)


@dataclass(frozen=True, eq=False)
class Survey:
    """A field's spectrum as seen through a taper: bin by bin, and as a table."""

    table: Polar
    cells: np.ndarray
    """The table's cell for each bin of `half`."""
    half: np.ndarray
    """The ``rfftn``, channels first."""
    size: tuple[int, ...]
    spacing: tuple[float, ...]
    taper: Taper


def survey(field: Field) -> Survey:
    """Measure the power spectrum of a field on the host."""
    taper, ndim = Taper.of(field), len(field.shape)
    size = tuple(map(fast_length, field.shape))
    half = fft("rfftn", taper.apply(field, size), axes=range(1, ndim + 1), norm="forward")
    return Survey(*tabulate(half, size, field, taper.blur(size)), half, size, field.spacing, taper)


def tabulate(
    half: np.ndarray, size: tuple[int, ...], field: Field, blur: np.ndarray
) -> tuple[Polar, np.ndarray]:
    """The table of a field's ``rfftn`` at `size`, and the cell of each of its bins."""
    ndim = len(size)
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
    pairs = half.view(F).reshape(len(half), size[0], -1, 2 * half.shape[-1])
    cells: np.ndarray = np.empty(half.shape[1:], np.int32)
    nodes = len(sphere(ndim).nodes)
    total = 2 * float(np.vdot(pairs, pairs)) or 1.0

    def add_up(part: slice) -> np.ndarray:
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
    sums = np.sum(_threads.parallel(add_up, parts), axis=0).reshape(rows, nodes, 6)
    scale = sums[..., 0].sum() or 1.0
    table = Polar(
        radii=radii / finest,
        power=sums[..., 0] / scale,
        count=sums[..., 1],
        resolved=sums[..., 2] / scale,
        moment=sums[..., [3, 5] if ndim == 2 else [3, 4, 5]] / (scale * finest),
        resolution=1 / (extent * finest),
        sampling=1 / np.array(field.spacing),
        blur=blur / np.square(field.spacing),
    )
    return table, cells


@inlined
def _cell(z: np.float32, y: np.float32, x: np.float32, rows: int, nodes: int) -> Any:
    row = F(STEPS / 2) * log2(z * z + y * y + x * x) + F(rows - 0.5)
    return np.int32(min(max(row, F(0)), F(rows - 1))) * nodes + nearest(z, y, x, nodes < 1000)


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
    rows, flat, width = len(sums) // nodes, nodes < 1000, len(fx)
    dz, dy, dx = geometry[0, 0], geometry[0, 1], geometry[0, 2]
    ez, ey, ex = geometry[1, 0], geometry[1, 1], geometry[1, 2]
    blunt = F(max(dz, dy, dx) / (0.018 if flat else 0.09))  # within this radius, bins span cells
    # The points that a bin needs, if it is as wide as it may be along each axis.
    cover = F(_COVER * STEPS * nodes / ((np.pi if flat else 2 * np.pi) * math.log(2)))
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
            for k in range(width):
                line[k] = _cell(z, y, fx[k] + F(1e-15), rows, nodes)
            coarsest = max(abs(z) * ez, abs(y) * ey, F(1e-30))
            for k in range(width):
                square = z * z + y * y + fx[k] * fx[k] + F(1e-30)
                unit = F(1) / np.sqrt(square)
                volume = _width(dz, unit) * _width(dy, unit) * _width(dx, unit)
                power[k] *= gain * twice[k]
                needed = max(cover * volume, F(_POINTS) * power[k])
                points[k] = np.int32(needed) + 1 if (needed >= 1) | (blunt * unit > 1) else 0
                ramp = (square / max(coarsest, fx[k] * ex) - F(1.2)) / F(3.3)  # of the cycles
                ramp = min(max(ramp, F(0)), F(1))
                trust[k] = ramp * ramp * (F(3) - F(2) * ramp)
            k = 1 if i == 0 and j == 0 else 0
            while k < width:
                if points[k]:
                    seed = (i * 7919 + j) * 104729 + k * 1299709
                    amounts = power[k], twice[k] / 2, power[k] * trust[k]
                    _scatter(sums, (z, y, fx[k]), (dz, dy, dx), amounts, points[k], seed, nodes)
                    k += 1
                    continue
                # A run of bins that lie whole in one cell.
                cell, x = line[k], fx[k]
                amount = count = resolved = moment = F(0)
                while k < width and line[U(k)] == cell and not points[U(k)]:
                    amount += power[U(k)]
                    count += twice[U(k)]
                    resolved += power[U(k)] * trust[U(k)]
                    moment += power[U(k)] * fx[U(k)]
                    k += 1
                sign = _sign(z, y, x)
                _add(
                    sums,
                    cell,
                    (amount, count / F(2), resolved),
                    (sign * amount * z, sign * amount * y, sign * moment),
                )


@leaf
def _scatter(
    sums: np.ndarray,
    centre: Triple,
    steps: Triple,
    amounts: Triple,
    points: int,
    seed: int,
    nodes: int,
) -> None:
    """Share a bin's `amounts` among evenly spread points around its `centre`."""
    z, y, x = centre
    limit, part = F(_SPREAD) * np.sqrt(z * z + y * y + x * x), F(1) / F(points)
    shares = F(amounts[0] * part), F(amounts[1] * part), F(amounts[2] * part)
    for at in range(seed, seed + points):
        a = z + min(steps[0], limit) * _tent(np.uint32(at * 3518319155))
        b = y + min(steps[1], limit) * _tent(np.uint32(at * 2882110345))
        c = x + min(steps[2], limit) * _tent(np.uint32(at * 2360945575))
        signed = shares[0] * _sign(a, b, c)
        _add(
            sums,
            _cell(a, b, c, len(sums) // nodes, nodes),
            shares,
            (signed * z, signed * y, signed * x),
        )


@inlined
def _add(sums: np.ndarray, cell: int, amounts: Triple, moments: Triple) -> None:
    for i in range(3):
        sums[U(cell), i] += amounts[i]
        sums[U(cell), 3 + i] += moments[i]


@inlined
def _width(step: np.float32, unit: np.float32) -> np.float32:
    """How far a bin is spread along an axis, over its radius. 1 if there is no such axis."""
    return min(step * unit, F(_SPREAD)) if step else F(1)


@inlined
def _sign(z: np.float32, y: np.float32, x: np.float32) -> np.float32:
    """What turns a frequency to the side of its node."""
    lead = z if abs(z) >= max(abs(y), abs(x)) else y if abs(y) >= abs(x) else x
    return F(1) if lead >= 0 else F(-1)


@kernel
def _tent(bits: np.uint32) -> np.float32:
    """Evenly spread `bits` as a number from −1 to 1, of triangular density."""
    even = F(np.int32(bits)) * F(2.0**-31)
    depth = F(1) - np.sqrt(F(1) - abs(even))
    return depth if even >= 0 else -depth
