"""One pass over a scan, for the local mean and deviation at a bounded grid of nodes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .. import blocks
from .._core.arrays import Array, exact_float, indexable, namespace, to_device, to_host
from .._core.boxes import Box
from .._core.scan import Scan
from ..blocks import Block
from ..blocks.operator import Stencil
from ..screening.screen import Screened
from .flicker import Flicker

_NODES = 2**17, 2**21  # the fewest that a large scan has, and the most
_IN_SLICE = 40**2  # nodes at which neighbouring slices are compared

Marks = Sequence[np.ndarray]
"""The voxels along each axis at which there are nodes."""


@dataclass(frozen=True, eq=False)
class Overview:
    """Its nodes are evenly spaced, and the first and last are at the scan's ends.

    It holds ``(value − origin) / unit``, and NaN where a node's window is not all in the mask.
    """

    means: np.ndarray
    """With channels first."""
    spreads: np.ndarray
    """The deviation within each window, over all channels."""
    slices: np.ndarray | None
    """Of a volume: for every slice, a row of grey means at some nodes within it."""
    shape: tuple[int, ...]
    """That of the scan."""
    spacing: np.ndarray
    """From node to node, in the scan's finest voxel size."""
    depth: int
    """The slices to either side of a node that are in its window."""
    origin: float
    unit: float

    @property
    def grey(self) -> np.ndarray:
        return self.means.mean(axis=0)

    def values(self) -> np.ndarray:
        """The means in the scan's values, with channels first, of the nodes that are inside."""
        return self.means[:, np.isfinite(self.grey)].astype(float) * self.unit + self.origin

    def within(self, inside: np.ndarray) -> Overview:
        return replace(self, means=np.where(inside, self.means, np.nan))

    def steadied(self, flicker: Flicker) -> Overview:
        """Without a `flicker`, of which each window has the mean over its slices."""
        at = np.linspace(0, self.shape[0] - 1, self.means.shape[1]).round().astype(int)
        at = np.clip(at + np.arange(-self.depth, self.depth + 1)[:, None], 0, self.shape[0] - 1)
        gains, offsets = flicker
        scale, shift = (a[at].mean(axis=0)[:, None, None] for a in (1 / gains, offsets / gains))
        return replace(self, means=((self.means + shift) / scale).astype(np.float32))

    @classmethod
    def of(cls, volume: Screened) -> Overview:
        shape, voxel = np.array(volume.shape), np.divide(volume.spacing, min(volume.spacing))
        marks = _marks(shape, voxel, int(np.clip(volume.voxels // 64, *_NODES)))
        flat = np.count_nonzero(shape > 4) < 3
        reach = np.where(shape > 4, (2 if flat else 1) // voxel.round(), 0).astype(int).tolist()
        grids = [(marks, reach)]
        if volume.ndim == 3 and volume.shape[0] > 1:
            grids.append(
                ([np.arange(shape[0]), *_marks(shape[1:], voxel[1:], _IN_SLICE)], [0, 2, 2])
            )
        low, high = volume.screen.limits
        origin, unit = (low + high) / 2, high - low or 1.0
        work = partial(_in_block, grids, origin, unit)
        survey = Stencil(work, volume.reading_cost + 8 * volume.channels, 2, step="Surveying")
        wholes = [np.empty((volume.channels + 1, *map(len, own)), np.float32) for own, _ in grids]
        for found in blocks.reduce(survey, volume):
            for whole, (box, part) in zip(wholes, found, strict=True):
                whole[:, *box] = part
        slices = wholes[1][:-1].mean(axis=0).reshape(shape[0], -1) if len(wholes) > 1 else None
        spacing = voxel * np.maximum((shape - 1) / [max(len(m) - 1, 1) for m in marks], 1)
        means, spreads = wholes[0][:-1], wholes[0][-1]
        return cls(means, spreads, slices, volume.shape, spacing, reach[0], origin, unit)


def positions(nodes: Sequence[int], shape: Sequence[int], voxels: Marks) -> list[np.ndarray]:
    """Where the `voxels` of a scan of `shape` lie on a grid of so many `nodes`."""
    return [at * ((k - 1) / max(n - 1, 1)) for at, k, n in zip(voxels, nodes, shape, strict=True)]


def _marks(shape: np.ndarray, voxel: np.ndarray, most: int) -> list[np.ndarray]:
    step = 1.0
    while (counts := np.minimum(np.ceil(shape * voxel / step), shape)).prod() > most:
        step *= 1.03
    return [
        np.linspace(0, n - 1, int(k)).round().astype(int)
        for n, k in zip(shape, counts, strict=True)
    ]


def _in_block(
    grids: Sequence[tuple[Marks, Sequence[int]]],
    origin: float,
    unit: float,
    scan: Scan,
    block: Block,
) -> list[tuple[Box, np.ndarray]]:
    found = []
    for marks, reach in grids:
        pairs = zip(marks, block.core, strict=True)
        box = tuple(slice(*np.searchsorted(m, [p.start, p.stop]).tolist()) for m, p in pairs)
        own = [m[run] - p.start for m, run, p in zip(marks, box, block.window, strict=True)]
        some = all(map(len, own))
        found.append((box, _moments(scan, own, reach, origin, unit) if some else np.zeros(1)))
    return found


def _moments(
    scan: Scan, marks: Marks, reach: Sequence[int], origin: float, unit: float
) -> np.ndarray:
    """Each channel's mean in the windows around the nodes, and last their deviation."""
    xp, data, mask, taps = namespace(scan.data), scan.data, scan.mask, []
    for axis, (at, half, n) in enumerate(zip(marks, reach, scan.shape, strict=True)):
        wanted = np.clip(at + np.arange(-half, half + 1)[:, None], 0, n - 1)
        used, index = np.unique(wanted, return_inverse=True)
        taps.append(to_device(index, data))
        if len(used) < n:
            data = xp.take(indexable(data), to_device(used, data), axis=axis + 1)
            mask = None if mask is None else xp.take(mask, to_device(used, mask), axis=axis)
    with np.errstate(over="ignore", invalid="ignore"):  # of what the mask hides
        values = (xp.astype(data, exact_float(data)) - origin) / unit
        values = xp.astype(values, xp.float32, copy=False)
    values = values if mask is None else xp.where(mask, values, math.nan)

    def pooled(maps: Array) -> np.ndarray:
        for axis, rows in enumerate(taps, start=1):
            maps = sum(xp.take(maps, row, axis=axis) for row in rows) / len(rows)
        return to_host(maps)

    means, squares = pooled(values), pooled(xp.mean(values * values, axis=0, keepdims=True))
    return np.concatenate([means, np.sqrt(np.maximum(squares - (means**2).mean(axis=0), 0))])
