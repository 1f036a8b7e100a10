"""The part of an input that a segmentation is fitted or calibrated on."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._core.boxes import Box, bounds, middle, widened
from .._core.scan import Scan
from .._core.volume import Volume
from ..blocks import Probes, sample
from ..blocks.sampling import read
from ..errors import InputError
from . import features, tones
from .cells import Grid
from .seeds import Seeds, classes_of
from .tiles import WHOLE, Tiles
from .tones import PrincipalChannels

_SIDE = 12  # cells: a tile that is narrower is mostly border
_SEEDED = 12  # tiles, at most, beyond one for each class
_ASIDE = 0.002  # the share of a tile that is there only for its seeds


@dataclass(frozen=True, eq=False)
class Scene:
    """An image on the host: a box that holds all of the input's mask, or a row of tiles from it."""

    data: np.ndarray
    mask: np.ndarray | None
    seeds: np.ndarray | None
    """At each voxel, its class counted from 1, or 0."""
    tiles: Tiles
    box: Box | None
    """Where it lies in the input, unless it is tiles."""

    @classmethod
    def of(cls, volume: Volume, voxels: int, count: int, seeds: Seeds | None = None) -> Scene:
        """All of `volume` if it has no more `voxels`, else `count` tiles and some with `seeds`."""
        if volume.voxels <= voxels:
            scan = volume.whole().on_host()
            drawn = None if seeds is None else classes_of(seeds.values, seeds.numbers, scan.mask)
            return cls(scan.data, scan.mask, drawn, WHOLE, volume.box)
        most = 0 if seeds is None else max(_SEEDED, len(seeds.numbers))
        probes = Probes.of(volume)
        found = sample(volume, voxels * count // (count + most), count, probes)
        scans, boxes, shares = found.tiles, found.boxes, found.shares
        if seeds is not None:
            more = seeds.boxes(scans[0].shape, volume.shape, most)
            scans, boxes = scans + read(volume, more), boxes + more
            shares = np.append(shares, [_ASIDE] * len(more)) / (1 + _ASIDE * len(more))
        order = _like_beside_like(boxes, probes)
        scans, boxes = [scans[i] for i in order], [boxes[i] for i in order]
        axis = int(np.argmax(np.multiply(scans[0].shape, scans[0].spacing)))
        row, drawn = Scan.joined(scans, axis), None
        mask = None if np.all(row.mask) else row.mask
        if seeds is not None:
            values = np.concatenate([np.asarray(seeds.values[box]) for box in boxes], axis)
            drawn = classes_of(values, seeds.numbers, mask)
        tiles = Tiles(axis, tuple(shares[order].tolist()))
        return cls(row.data, mask, drawn, tiles, None)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape[1:]

    def values(self) -> np.ndarray:
        """A sample with a row for each voxel, to which each tile gives its share."""
        return tones.sample(self.data, self.mask, tiles=self.tiles)

    def in_tones(self, channels: PrincipalChannels) -> Scene:
        return replace(self, data=channels.of(self.data, self.mask))

    def cropped(self) -> Scene:
        """Cut to the box that holds the mask."""
        return self._cut(bounds(self.mask, self.shape)) if self.box else self

    def on_cells(self, grid: Grid) -> Scene:
        """Cut to whole cells of the input's `grid`: each tile, or the mask and what bears on it."""
        if self.box:
            box = bounds(self.mask, self.shape)
            return self._cut(widened(box, features.halo(grid), grid.cell, self.shape))
        axis = self.tiles.axis
        length, cell = self.tiles.shape(self.shape)[axis], grid.cell[axis]
        if length < 2 * cell:
            raise InputError("the scale is too large for a sample: lower it")
        tile, along = np.divmod(np.arange(self.shape[axis]), length)
        if self.seeds is not None:  # each tile loses the end that has fewer
            drawn = np.count_nonzero(self.seeds, tuple(set(range(len(self.shape))) - {axis}))
            first, last = (
                np.bincount(tile, drawn * (at < length % cell)) for at in (along, along[::-1])
            )
            along = np.where((last > first)[tile], along[::-1], along)
        kept = along < length - length % cell
        data = self.data.compress(kept, axis + 1)
        mask, seeds = (a if a is None else a.compress(kept, axis) for a in (self.mask, self.seeds))
        return replace(self, data=data, mask=mask, seeds=seeds)

    def _cut(self, box: Box) -> Scene:
        mask, seeds = (
            a if a is None else np.ascontiguousarray(a[box]) for a in (self.mask, self.seeds)
        )
        mask = None if mask is None or mask.all() else mask
        return Scene(self.data[:, *box], mask, seeds, WHOLE, box)


def room_for(grid: Grid, count: int) -> int:
    """The voxels in `count` tiles that are wide enough for the cells of `grid`."""
    return count * math.prod(np.minimum(grid.span(_SIDE), grid.voxels).tolist())


def _like_beside_like(boxes: list[Box], probes: Probes) -> np.ndarray:
    """An order in which tiles of one texture touch, as its parts do in the whole."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(boxes) < 3:
        return np.arange(len(boxes))
    nearest = [np.linalg.norm(probes.centres - middle(box), axis=1).argmin() for box in boxes]
    return leaves_list(linkage(probes.looks()[nearest], "average", optimal_ordering=True))
