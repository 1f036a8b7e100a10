"""Which slices of an image are shown, and how finely."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_VALUES = 16_000_000  # in all slices of all maps
_UNREDUCED = {2: 13_000_000, 3: 2_000_000}  # values in one slice of each plane and map
_REDUCED = {2: 6_000_000, 3: 2_000_000}  # the same, once voxels have to be averaged
_FEWEST, _MOST = 64, 8192  # cells along an axis that is reduced; along any axis
_SLICES = 257


@dataclass(frozen=True)
class Plane:
    """A direction of view: across `axis` of a volume, or with None the whole of a 2D image.

    Its slices are kept in cells of whole voxels, which start at voxel 0 and are the same for every
    map. The last cell along an axis may be cut short.
    """

    axis: int | None
    slices: tuple[int, ...]
    cell: tuple[int, int]
    """The voxels of a cell, down and to the right."""
    grid: tuple[range, ...]
    """Along each axis of the image, the voxels that are read for a slice that runs along it."""

    @property
    def axes(self) -> tuple[int, int]:
        """The axis of the image that runs down, and the one that runs to the right."""
        down, right = (a for a in range(len(self.grid)) if a != self.axis)
        return down, right

    @property
    def across(self) -> str:
        return "" if self.axis is None else "zyx"[self.axis]

    @property
    def voxels(self) -> tuple[int, int]:
        """The shape of a slice."""
        return self.grid[self.axes[0]].stop, self.grid[self.axes[1]].stop

    @property
    def cells(self) -> tuple[int, int]:
        """The shape of what is kept of a slice."""
        return -(-self.voxels[0] // self.cell[0]), -(-self.voxels[1] // self.cell[1])

    @property
    def samples(self) -> tuple[int, int]:
        """How many voxels of a cell are read, down and to the right."""
        down, right = (self.grid[axis].step for axis in self.axes)
        return self.cell[0] // down, self.cell[1] // right

    @property
    def indices(self) -> list[np.ndarray]:
        """Along each axis of the image, the voxels that its slices are made from."""
        return [np.array(self.slices if a == self.axis else run) for a, run in enumerate(self.grid)]

    @property
    def boxes(self) -> list[list[slice]]:
        """The same, a slice at a time."""
        steps = [slice(run.start, None, run.step) for run in self.grid]
        return [
            [slice(i, i + 1) if axis == self.axis else step for axis, step in enumerate(steps)]
            for i in self.slices
        ]


def planes(
    shape: Sequence[int], spacing: Sequence[float], maps: int, density: int = 4, most: int = _SLICES
) -> list[Plane]:
    """The views of an image, such that `maps` maps of it take bounded room.

    At most `density` voxels along an axis are read for one cell, and a view has at `most` that many
    slices, unless the volume is small enough to be kept whole. They are among the voxels read, so
    that one pass over an array serves all views.
    """
    whole = math.prod(shape) * maps <= _VALUES and len(shape) == 3 and max(shape) <= _MOST
    sides = [1] * 3 if whole else _cell(shape, spacing, maps)
    steps = [-(-side // density) for side in sides]
    sides = [-(-side // step) * step for side, step in zip(sides, steps, strict=True)]
    grid = tuple(
        range(min(step // 2, (n - 1) % side), n, step)  # so that the last cell has a voxel read
        for n, side, step in zip(shape, sides, steps, strict=True)
    )
    if len(shape) == 2:
        return [Plane(None, (0,), (sides[0], sides[1]), grid)]
    cells = np.ceil(np.divide(shape, sides))
    found, room, each = {}, _VALUES / maps, cells.prod() / cells
    for done, axis in enumerate(np.argsort(each).tolist()):  # small slices leave room for large
        run, (down, right) = grid[axis], (a for a in range(3) if a != axis)
        count = len(run) if whole else min(most, int(room / (3 - done) / each[axis]))
        slices = tuple(run[i] for i in spread(len(run), count))
        found[axis] = Plane(axis, slices, (sides[down], sides[right]), grid)
        room -= len(slices) * each[axis]
    return [found[axis] for axis in range(3)]


def is_whole(views: Sequence[Plane]) -> bool:
    """Whether they are of a volume, and each holds every voxel of it."""
    return all(
        p.axis is not None and p.cell == (1, 1) and len(p.slices) == p.grid[p.axis].stop
        for p in views
    )


def spread(total: int, most: int) -> list[int]:
    """At `most` that many of `total` places, evenly spaced, with the middle one among them."""
    count = total if total <= most else max(most - 1 + most % 2, 1)
    return [(2 * i + 1) * total // (2 * count) for i in range(count)]


def _cell(shape: Sequence[int], spacing: Sequence[float], maps: int) -> list[int]:
    """The voxels of a cell along each axis. Cells are as near to cubes as thin axes allow."""
    sizes, ndim = np.array(shape), len(shape)
    least, greatest = -(-sizes // _MOST), np.maximum(sizes // _FEWEST, 1)

    def values(sides: np.ndarray) -> float:
        cells = np.ceil(sizes / sides)
        return maps * float(cells.prod() if ndim == 2 else (cells.prod() / cells).sum())

    sides, length = least, min(spacing)
    if values(sides) > _UNREDUCED[ndim]:
        while values(sides) > _REDUCED[ndim] and (sides < greatest).any():
            length *= 1.02
            sides = np.clip(length / np.array(spacing), least, greatest).astype(int)
    return sides.tolist()
