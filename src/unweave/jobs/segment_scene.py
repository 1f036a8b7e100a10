"""The part of an input that a segmentation is fitted or calibrated on."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..blocks import Box, Probes, Volume, sample
from ..blocks.boxes import middle
from ..blocks.sampling import read
from ..errors import InputError
from ..filters.field import bounds
from ..regions import features, tones
from ..regions.cells import Grid, widened
from ..regions.tiles import WHOLE, Tiles
from .segment_seeds import Seeds, classes_of

_SIDE = 12  # cells: a tile that is narrower is mostly border
_SEEDED = 12  # tiles, at most, beyond one for each class
_ASIDE = 0.002  # the share of a tile that is there only for its seeds


@dataclass(frozen=True, eq=False)
class Scene:
    """An image on the host: a box that holds all of the input's mask, or a row of tiles from it."""

    data: np.ndarray
    inside: np.ndarray | None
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
            drawn = None if seeds is None else classes_of(seeds.values, seeds.numbers, scan.inside)
            return cls(scan.data, scan.inside, drawn, WHOLE, volume.box)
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
        masks = [np.ones(s.shape, bool) if s.inside is None else s.inside for s in scans]
        inside, drawn = np.concatenate(masks, axis), None
        if seeds is not None:
            values = np.concatenate([np.asarray(seeds.values[box]) for box in boxes], axis)
            drawn = classes_of(values, seeds.numbers, inside)
        data = np.concatenate([scan.data for scan in scans], axis + 1)
        tiles = Tiles(axis, tuple(shares[order].tolist()))
        return cls(data, None if inside.all() else inside, drawn, tiles, None)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape[1:]

    def values(self) -> np.ndarray:
        """A sample with a row for each voxel, to which each tile gives its share."""
        return tones.sample(self.data, self.inside, tiles=self.tiles)

    def cropped(self) -> Scene:
        """Cut to the box that holds the mask."""
        return self._cut(bounds(self.inside, self.shape)) if self.box else self

    def on_cells(self, grid: Grid) -> Scene:
        """Cut to whole cells of the input's `grid`: each tile, or the mask and what bears on it."""
        if self.box:
            box = bounds(self.inside, self.shape)
            return self._cut(widened(box, features.halo(grid), grid.cell, self.shape))
        axis = self.tiles.axis
        length, cell = self.tiles.shape(self.shape)[axis], grid.cell[axis]
        if length < 2 * cell:
            raise InputError("the scale is too large for a sample: lower it")
        kept = np.arange(self.shape[axis]) % length < length - length % cell
        data = self.data.compress(kept, axis + 1)
        inside, seeds = (
            a if a is None else a.compress(kept, axis) for a in (self.inside, self.seeds)
        )
        return replace(self, data=data, inside=inside, seeds=seeds)

    def _cut(self, box: Box) -> Scene:
        inside, seeds = (
            a if a is None else np.ascontiguousarray(a[box]) for a in (self.inside, self.seeds)
        )
        inside = None if inside is None or inside.all() else inside
        return Scene(self.data[:, *box], inside, seeds, WHOLE, box)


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
