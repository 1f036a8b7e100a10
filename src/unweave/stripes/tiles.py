"""The parts of slices on which stripes are looked for. Their places follow from the input alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.boxes import Box, around
from .._core.scan import Scan
from .._core.volume import Volume
from ..blocks import Block, Probes
from ..blocks.running import in_boxes
from . import thresholds as t
from .light import Light
from .search import Tile

_CORNERS = (0.25, 0.25), (0.75, 0.75), (0.25, 0.75), (0.75, 0.25)


@dataclass(frozen=True, eq=False)
class Slices:
    """A volume as slices along the axis `stack`. An image has the one slice along axis 0 of 3."""

    volume: Volume
    stack: int

    @property
    def plane(self) -> list[int]:
        """The axes of a slice, among three."""
        return [axis for axis in range(3) if axis != self.stack]

    @property
    def shape(self) -> np.ndarray:
        """The number of slices, and then the shape of one."""
        return np.take((1, *self.volume.shape)[-3:], [self.stack, *self.plane])

    def places(self) -> np.ndarray:
        """Where tiles are taken: the middle first. Each is a slice and a point in it."""
        depth, *sides = self.shape
        spots = [(0.5, 0.5), *_CORNERS * bool(max(sides) > 1.5 * t.TILE)]
        levels = [0.5, 0.25, 0.75, 0.375, 0.625][: min(depth, 3 if min(sides) > 200 else 5)]
        count = max(len(spots), len(levels))
        shares = [(levels[i % len(levels)], *spots[i % len(spots)]) for i in range(count)]
        places = np.multiply(shares, self.shape)
        if self.volume.arrays[1:] and self.volume.voxels > t.TILE**2:
            places = self._inside(places)
        return places

    def read(self, places: Any, side: int = t.TILE) -> list[tuple[Scan, Box]]:
        """Squares about those places, with their boxes as ``slice, y, x``."""
        size = np.minimum(self.shape, (1, side, side)).tolist()
        boxes = [
            around(np.floor(p) + np.array([0.5, 0, 0]), size, self.shape.tolist()) for p in places
        ]
        wanted = list(map(self.unordered, boxes))
        scans = in_boxes(_on_host, self.volume, wanted, "Looking for stripes")
        return [pair for pair in zip(scans, boxes, strict=True) if not pair[0].empty]

    def unordered(self, box: Box) -> Box:
        """A box that is ordered ``slice, y, x``, as one of the volume."""
        return tuple(box[a] for a in np.argsort([self.stack, *self.plane])[-self.volume.ndim :])

    def _inside(self, places: np.ndarray) -> np.ndarray:
        """Each place that is far from the mask, moved to its nearest part."""
        centres = Probes.of(self.volume).centres
        centres = np.pad(centres, [(0, 0), (3 - self.volume.ndim, 0)])[:, [self.stack, *self.plane]]
        gaps = np.abs(places[:, None] - centres) / (16, t.TILE / 4, t.TILE / 4)
        far = gaps.max(2).min(1) > 1
        return np.where(far[:, None], centres[np.linalg.norm(gaps, axis=2).argmin(1)], places)


def planes(read: Sequence[tuple[Scan, Box]], channel: int) -> list[np.ndarray]:
    """One channel of what `Slices.read` gave, in float64 with NaN for the mask."""
    found = []
    for scan, (_, y, x) in read:
        values = scan.data[channel].astype(float)
        values = values if scan.mask is None else np.where(scan.mask, values, math.nan)
        found.append(values.reshape(y.stop - y.start, x.stop - x.start))
    return found


def tiles(read: Sequence[tuple[Scan, Box]], channel: int, light: Light) -> list[Tile]:
    """The same, to be searched."""
    pairs = zip(planes(read, channel), read, strict=True)
    return [Tile.of(light.linear(values), (y.start, x.start)) for values, (_, (_, y, x)) in pairs]


def _on_host(scan: Scan, _: Block) -> Scan:
    return scan.on_host()
