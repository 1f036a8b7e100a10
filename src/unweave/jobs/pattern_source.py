"""The input of a decomposition, and what is read of it where it is too large to read whole."""

import math
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from .. import _memory, blocks
from .._array import Array, fits_float32, is_numpy, namespace, to_host
from .._input import Scan
from ..blocks import Block, Layout, Output, Probes, Sample, Volume
from ..blocks.boxes import around, middle, shrunk
from ..blocks.sampling import read
from ..filters.overview import coarser, levelled

_TILES = 12
_SAMPLE = {2: 12 << 20, 3: 12 << 21}  # voxels
_OVERVIEW = 1 << 24  # cells
_STEP = 4
_FITTING = 24  # bytes a voxel and channel
_STREAKS = 100


def cost(channels: int) -> float:
    """The bytes that a map takes while it is made, for each voxel of its transform."""
    return 8 + 20 * channels


def whole_cost(channels: int) -> float:
    """The same for each voxel of a scan that is worked on whole, with its padding."""
    return 1.3 * cost(channels)


@dataclass(frozen=True, eq=False)
class Source:
    """A volume, and a copy of it as a scan if it is in memory with room to work on it."""

    volume: Volume
    scan: Scan | None
    memory: int | None = field(default_factory=_memory.setting)
    """The setting when it was made, which also holds for the maps that are asked for later."""

    @classmethod
    def of(cls, volume: Volume) -> "Source":
        if volume.lazy or not blocks.fits(volume, whole_cost(volume.given.channels)):
            return cls(volume, None)
        return cls.holding(volume.given.whole().copy())

    @classmethod
    def holding(cls, scan: Scan) -> "Source":
        return cls(Volume.holding(scan), scan)

    def settings(self) -> Any:
        """A context in which its `memory` holds, unless another is set."""
        return _memory.memory(_memory.setting() or self.memory)

    @cached_property
    def probes(self) -> Probes:
        return Probes.of(self.volume)

    @cached_property
    def sample(self) -> Sample:
        """What a fit looks at: all of a scan in the host's memory, or else a bounded part."""
        if self.scan is not None and is_numpy(self.scan.data):
            return Sample.of(self.scan)
        most = self._affordable(_SAMPLE[self.volume.ndim], _FITTING)
        if self.volume.voxels <= 1.4 * most:
            return blocks.sample(self.volume, self.volume.voxels, 1)
        return blocks.sample(self.volume, most, min(max(most >> 20, 4), _TILES), self.probes)

    def overview(self) -> Scan | None:
        """A bounded part at a coarser step, on the host. None if the sample shows about as much."""
        volume, tile = self.volume, self.sample.tiles[0].shape
        steps = self.steps(_STEP)
        most = self._affordable(_OVERVIEW, 2 * _FITTING) * math.prod(steps)
        size = shrunk(volume.shape, most)
        if max(np.divide(size, tile)) < 1.5:
            return None
        centre = np.average(self.probes.centres, 0, self.probes.filled)
        coarse = self.coarse(steps)
        cells = [-(-n // step) for n, step in zip(size, steps, strict=True)]
        return read(coarse, [around(centre / steps, cells, coarse.shape)])[0]

    def steps(self, step: int) -> tuple[int, ...]:
        """Powers of 2 that make cells of about `step` finest voxels. A thin axis keeps 16 cells."""
        given = self.volume.given
        most = np.minimum(
            step * min(given.spacing) / np.array(given.spacing) * 1.2, np.divide(given.shape, 16)
        )
        return tuple(int(2 ** max(math.floor(math.log2(n)), 0)) for n in most)

    def coarse(self, steps: tuple[int, ...]) -> Volume:
        """The volume less its trend, as lazy means over cells of `steps` voxels."""
        volume, given = self.volume, self.volume.given
        layout = Layout.plan(volume, 0, max(24 * given.channels, _memory.budget() / (1 << 25)))
        function = partial(_coarse, self.probes.trend(), steps)
        (data,) = blocks.lazily(function, volume, layout, [Output(np.float32, True)], step=steps)
        return volume.reduced(data, steps)

    def stretch(self, tile: int, extents: np.ndarray, voxels: int) -> Scan:
        """On the host, up to that many `voxels` of that physical aspect around a tile."""
        volume, sample = self.volume, self.sample
        size = shrunk(
            volume.shape, self._affordable(voxels, _STREAKS), extents / volume.given.spacing
        )
        if sample.variance is not None:
            return read(volume, [around(middle(sample.boxes[tile]), size, volume.shape)])[0]
        whole = sample.tiles[0]
        if whole.inside is not None and np.count_nonzero(whole.inside) <= math.prod(size):
            return whole
        return whole.part(around(centre_of(whole), size, volume.shape))

    @cached_property
    def exact_type(self) -> str:
        """Of the image less some layers: float32, unless that would round it."""
        scan = self.scan
        if not fits_float32(self.volume.given.data if scan is None else scan.data):
            return "float64"
        if scan is None:
            low, high = self.probes.limits.min(), self.probes.limits.max()
        else:
            xp = namespace(scan.data)
            known = scan.data if scan.inside is None else xp.moveaxis(scan.data, 0, -1)[scan.inside]
            known = xp.astype(known, xp.float32, copy=False)
            low, high = float(xp.min(known)), float(xp.max(known))
        # Far from 0, float32 has too few digits left for the differences.
        return "float32" if max(-low, high) <= 200 * (high - low) or low == high else "float64"

    def _affordable(self, voxels: int, each: float) -> int:
        """A fit does not depend on the setting at the time when a part of it is first needed."""
        room = self.memory or _memory.default()
        return int(min(voxels, room / (each * self.volume.given.channels)))


def centre_of(scan: Scan) -> list[float]:
    """A voxel at the middle of a scan, or of its mask."""
    if scan.inside is None:
        return [n / 2 for n in scan.shape]
    inside, centre = to_host(scan.inside), []
    for _ in range(scan.ndim):
        held = np.flatnonzero(inside.any(axis=tuple(range(1, inside.ndim))))
        centre.append(float(held[len(held) // 2]))
        inside = inside[held[len(held) // 2]]
    return centre


def positions(block: Block, shape: tuple[int, ...]) -> list[np.ndarray]:
    """Along each axis, where in the volume the voxels of a block's scan lie."""
    return [np.r_[tuple(runs)] for runs in block.runs(shape)]


def _coarse(trend: np.ndarray, steps: tuple[int, ...], scan: Scan, block: Block) -> list[Array]:
    at = [np.arange(part.start, part.stop) for part in block.window]
    return [scan.like_input(coarser(levelled(scan, trend, at), steps).data)]
