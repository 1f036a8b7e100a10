"""The input of a decomposition, and what is read of it where it is too large to read whole."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from .. import _memory, blocks
from .._array import Array, fits_float32, to_host
from .._input import Scan
from ..blocks import Block, Layout, Output, Probes, Sample, Volume
from ..blocks.boxes import around, middle, shrunk
from ..blocks.sampling import read
from ..errors import TooLittleMemory
from ..filters.overview import coarser, levelled
from .screening import Screen, Screened

_TILES = 12
_SAMPLE = {2: 12 << 20, 3: 12 << 21}  # voxels
_OVERVIEW = 1 << 24  # cells
_STEP = 4
_COHESION = 0.12  # through a mask of less, the holes make patterns of their own
_FITTING = 24  # bytes a voxel and channel
_STREAKS = 100
_AMPLE = 150  # for each voxel of the longer stretch: enough for any fit, and for the blocks
STRETCHES = 1 << 22, 1 << 23  # voxels: the second is for streaks that outrun the first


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
    screen: Screen = field(default_factory=Screen)
    """Which its values have passed."""
    memory: int | None = field(default_factory=_memory.setting)
    """The setting when it was made, which also holds for the maps that are asked for later."""

    @classmethod
    def of(cls, volume: Screened) -> Source:
        volume.screen.require_cohesion(_COHESION)
        if volume.lazy or not blocks.fits(volume, whole_cost(volume.given.channels)):
            return cls(volume, None, volume.screen)
        return cls.holding(volume.whole().copy(), volume.screen, _memory.setting())

    @classmethod
    def holding(cls, scan: Scan, *settings: Any) -> Source:
        return cls(Volume.holding(scan), scan, *settings)

    def __reduce__(self) -> tuple[Any, ...]:
        """Its values go once, and its sample not at all."""
        if self.scan is None:
            return type(self), (self.volume, None, self.screen, self.memory)
        return self.holding, (self.scan, self.screen, self.memory)

    @contextmanager
    def settings(self) -> Iterator[None]:
        """Its `memory` holds, unless another is set. A refusal names enough for later steps too."""
        try:
            with _memory.memory(_memory.setting() or self.memory):
                yield
        except TooLittleMemory as error:
            ample = _AMPLE * min(self.volume.voxels, STRETCHES[-1]) * self.volume.given.channels
            room = _memory.setting() or self.memory or _memory.default()
            raise _memory.too_little(room, max(error.needed, ample), error.step) from None

    @cached_property
    def probes(self) -> Probes:
        return Probes.of(self.volume)

    @cached_property
    def sample(self) -> Sample:
        """What a fit looks at. Its size follows from the input's alone."""
        volume, most = self.volume, _SAMPLE[self.volume.ndim]
        if volume.voxels > 1.4 * most:
            self._require(most, _FITTING)
            return blocks.sample(volume, most, min(max(most >> 20, 4), _TILES), self.probes)
        if self.scan is not None:
            return Sample.of(self.scan)
        self._require(volume.voxels, _FITTING)
        return blocks.sample(volume, volume.voxels, 1)

    def overview(self) -> Scan | None:
        """A bounded part at a coarser step, on the host. None if the sample shows about as much."""
        volume, tile = self.volume, self.sample.tiles[0].shape
        steps = self.steps(_STEP)
        size = shrunk(volume.shape, _OVERVIEW * math.prod(steps))
        if max(np.divide(size, tile)) < 1.5:
            return None
        centre = np.average(self.probes.centres, 0, self.probes.filled)
        coarse = self.coarse(steps)
        cells = [-(-n // step) for n, step in zip(size, steps, strict=True)]
        self._require(math.prod(cells), 2 * _FITTING)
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
        size = shrunk(volume.shape, voxels, extents / volume.given.spacing)
        self._require(math.prod(size), _STREAKS)
        if sample.variance is not None:
            return read(volume, [around(middle(sample.boxes[tile]), size, volume.shape)])[0]
        whole = sample.tiles[0]
        if whole.inside is not None and np.count_nonzero(whole.inside) <= math.prod(size):
            return whole
        return whole.part(around(centre_of(whole), size, volume.shape))

    @property
    def exact_type(self) -> str:
        """Of the image less some layers: float32, unless that would round it."""
        if not fits_float32(self.volume.given.data if self.scan is None else self.scan.given):
            return "float64"
        # Far from 0, float32 has too few digits left for the differences.
        low, high = self.screen.limits
        return "float32" if max(-low, high) <= 200 * (high - low) or low == high else "float64"

    def _require(self, voxels: int, each: float) -> None:
        with self.settings():
            _memory.require(voxels * each * self.volume.given.channels, "to fit the patterns")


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
