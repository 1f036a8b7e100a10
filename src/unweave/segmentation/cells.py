"""The grid of cells on which textures are described."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import ndimage

from .._core.arrays import Array, is_numpy, namespace, to_device
from .._core.jit import kernel
from .._core.threadpool import parallel, spans
from .._ops.grid import as_volume, cut
from .._ops.resample import interpolate
from .._ops.smooth import gaussian


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells of `cell` voxels over an image of `voxels`. The last along an axis may be partial."""

    voxels: tuple[int, ...]
    cell: tuple[int, ...]
    stretch: np.ndarray
    """Cells along each axis to one nominal cell: below 1 across thick slices."""

    @classmethod
    def over(cls, voxels: Sequence[int], spacing: Sequence[float], width: float) -> Grid:
        """The grid whose cells are nearest to `width` wide."""
        wanted = width / np.asarray(spacing)
        cell = np.maximum(np.floor(wanted + 0.501), 1).astype(int)
        return cls(tuple(voxels), tuple(cell.tolist()), wanted / cell)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(-(-n // c) for n, c in zip(self.voxels, self.cell, strict=True))

    @property
    def ndim(self) -> int:
        """The number of axes that are long enough to hold a boundary."""
        return max(2, sum(n > 4 for n in self.shape))

    @property
    def sizes(self) -> np.ndarray:
        """The voxels in each cell."""
        pairs = zip(self.voxels, self.cell, strict=True)
        return reduce(np.multiply.outer, [np.minimum(n - np.arange(0, n, c), c) for n, c in pairs])

    def span(self, cells: float) -> np.ndarray:
        """The voxels along each axis in that many nominal cells, rounded up to whole cells."""
        return np.ceil(cells * self.stretch - 1e-6).astype(int) * self.cell

    def blur(self, maps: Array, sigma: float) -> Array:
        """Blur each of `maps` by `sigma` nominal cells."""
        return gaussian(maps, [0, *(sigma * self.stretch)])

    def change(self, maps: np.ndarray) -> np.ndarray:
        """The squared slope of `maps` a nominal cell, summed over maps and axes."""
        total = np.zeros(self.shape, np.float32)
        flat = np.ascontiguousarray(maps, np.float32).reshape(-1, total.size)
        for axis in np.flatnonzero(np.array(self.shape) > 1):
            slopes = _squared_slopes(flat, math.prod(self.shape[axis + 1 :])).reshape(self.shape)
            lines, ends = np.moveaxis(maps, axis + 1, 1), np.moveaxis(slopes, axis, 0)
            for end, inner in ((0, 1), (-1, -2)):
                ends[end] = np.square(lines[:, end] - lines[:, inner]).sum(axis=0)
            total += slopes * np.float32(self.stretch[axis] ** 2)
        return total

    def sums(self, values: Array) -> Array:
        """The sum in each cell, over the last axes of `values`."""
        xp = namespace(values)
        for axis, cell in enumerate(self.cell, start=values.ndim - len(self.cell)):
            total = xp.astype(cut(values, axis, slice(0, None, cell)), xp.float32, copy=True)
            for start in range(1, min(cell, values.shape[axis])):
                part = cut(values, axis, slice(start, None, cell))
                target = cut(total, axis, slice(0, part.shape[axis]))
                target += part
            values = total
        return values

    def counts(self, codes: Array, n_codes: int) -> Array:
        """How often each code from 1 to `n_codes` occurs in each cell."""
        if not is_numpy(codes):
            return namespace(codes).stack([self.sums(codes == k + 1) for k in range(n_codes)])
        volume, cell = as_volume(codes), (self.cell[0], *(1,) * (3 - codes.ndim), *self.cell[1:])
        out = np.zeros((*as_volume(np.empty(self.shape, bool)).shape, n_codes + 1), np.float32)

        def count(run: slice) -> None:
            _count(volume[run.start * cell[0] : run.stop * cell[0]], np.array(cell), out[run])

        parallel(count, spans(len(out), 2**18 // (cell[0] * math.prod(codes.shape[1:]))))
        return np.moveaxis(out[..., 1:], -1, 0).reshape(n_codes, *self.shape)

    def positions(self, axis: int, part: slice) -> np.ndarray:
        """Where a run of voxels lies along `axis`, in cells."""
        return (np.arange(part.start, part.stop) + 0.5) / self.cell[axis] - 0.5

    def upsampled(self, maps: Array, rows: slice) -> Array:
        """`maps` of cells, interpolated at the voxels in `rows` of the first axis."""
        down = np.clip(self.positions(0, rows), 0, self.shape[0] - 1)
        near = slice(int(down[0]), math.ceil(down[-1]) + 1)
        across = [self.positions(axis, slice(0, n)) for axis, n in enumerate(self.voxels)][1:]
        return interpolate(cut(maps, -len(self.cell), near), [down - near.start, *across])


def spread_out(maps: Array, known: np.ndarray) -> Array:
    """`maps` with each cell that is not `known` copied from the nearest that is."""
    if known.all():
        return maps
    nearest = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    xp, sources = namespace(maps), to_device(np.ravel_multi_index(nearest, known.shape), maps)
    flat = xp.reshape(maps, (-1, known.size))
    return xp.reshape(xp.take(flat, xp.reshape(sources, (-1,)), axis=1), maps.shape)


def interior(labels: np.ndarray, depth: int) -> np.ndarray:
    """Where a cell has a label, and every cell within `depth` steps along the axes shares it."""
    core = labels >= 0
    for axis in range(labels.ndim):
        lines, kept = np.moveaxis(labels, axis, 0), np.moveaxis(core, axis, 0)
        for step in range(1, depth + 1):
            low, high = lines[:-step], lines[step:]
            same = (low == high) | (low < 0) | (high < 0)
            kept[:-step] &= same
            kept[step:] &= same
    return core


def renumbered(labels: np.ndarray) -> np.ndarray:
    """`labels` with the numbers in use made consecutive."""
    used = np.bincount(labels.ravel() + 1, minlength=1)[1:] > 0
    return np.append(np.cumsum(used) - 1, -1)[labels]


@kernel
def _squared_slopes(flat: np.ndarray, stride: int) -> np.ndarray:
    """By central differences, summed over the rows. They mean nothing at the ends of the axis."""
    total = np.zeros(flat.shape[1], np.float32)
    middle = total[stride:]
    for row in flat:
        ahead = row[2 * stride :]
        for x in range(len(ahead)):
            middle[x] += (ahead[x] - row[x]) * (ahead[x] - row[x])
    return total / np.float32(4)


@kernel
def _count(codes: np.ndarray, cell: np.ndarray, out: np.ndarray) -> None:
    for z in range(codes.shape[0]):
        for y in range(codes.shape[1]):
            line, target = codes[z, y], out[z // cell[0], y // cell[1]]
            for i in range(len(target)):
                for x in range(i * cell[2], min((i + 1) * cell[2], len(line))):
                    target[i, line[np.uintp(x)]] += 1
