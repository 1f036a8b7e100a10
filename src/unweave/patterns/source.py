"""The input of a decomposition, and what is read of it where it is too large to read whole."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .. import blocks
from .._core import memory
from .._core.arrays import Array, fits_float32, to_host
from .._core.boxes import around, middle, shrunk
from .._core.scan import Scan
from .._core.volume import Volume
from .._ops.resample import downsampled
from .._ops.trend import detrended
from ..blocks import Block, Layout, Output, Probes, Sample
from ..blocks.resources import resources
from ..blocks.sampling import read
from ..errors import TooLittleMemory
from ..screening.screen import Screen, Screened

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
class PatternInput:
    """A volume, which holds a copy of its values if it is in memory with room to work on it."""

    volume: Volume
    screen: Screen = field(default_factory=Screen)
    """Which its values pass."""
    limit: int | None = field(default_factory=memory.setting)
    """The memory setting when it was made, which also holds for the maps that are made later."""

    @classmethod
    def of(cls, volume: Screened) -> PatternInput:
        volume.screen.require_cohesion(_COHESION)
        roomy = blocks.is_one_block(volume, whole_cost(volume.channels))
        return cls(volume.copy().hold() if roomy else volume, volume.screen)

    def __reduce__(self) -> tuple[Any, ...]:
        """Its values go once, and its sample not at all."""
        bare, held = replace(self.volume, held=None), bool(self.volume.held)
        return _restored, (bare, held, self.screen, self.limit)

    @contextmanager
    def settings(self) -> Iterator[None]:
        """Its `limit` holds, unless another is set. A refusal names enough for later steps too."""
        try:
            with memory.memory(memory.setting() or self.limit):
                yield
        except TooLittleMemory as error:
            ample = _AMPLE * min(self.volume.voxels, STRETCHES[-1]) * self.volume.channels
            room = memory.setting() or self.limit or memory.default()
            raise memory.too_little(room, max(error.needed, ample), error.step) from None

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
        if volume.held:
            return Sample.of(volume.held)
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
        spacing, shape = np.array(self.volume.spacing), np.array(self.volume.shape)
        most = np.minimum(step * spacing.min() / spacing * 1.2, shape / 16)
        return tuple(int(2 ** max(math.floor(math.log2(n)), 0)) for n in most)

    def coarse(self, steps: tuple[int, ...]) -> Volume:
        """The volume less its trend, as lazy means over cells of `steps` voxels."""
        volume, room = self.volume, resources(self.volume).memory
        layout = Layout.plan(volume, 0, max(24 * volume.channels, room / (1 << 25)))
        function, outputs = partial(_coarse, self.probes.trend(), steps), [Output(np.float32, True)]
        (data,) = blocks.map_blocks(function, volume, layout, outputs, step=steps)
        return volume.reduced(data, steps)

    def stretch(self, tile: int, extents: np.ndarray, voxels: int) -> Scan:
        """On the host, up to that many `voxels` of that physical aspect around a tile."""
        volume, sample = self.volume, self.sample
        size = shrunk(volume.shape, voxels, extents / volume.spacing)
        self._require(math.prod(size), _STREAKS)
        if sample.variance is not None:
            return read(volume, [around(middle(sample.boxes[tile]), size, volume.shape)])[0]
        whole = sample.tiles[0]
        if whole.mask is not None and np.count_nonzero(whole.mask) <= math.prod(size):
            return whole
        return whole.part(around(centre_of(whole), size, volume.shape))

    @property
    def exact_type(self) -> str:
        """Of the image less some layers: float32, unless that would round it."""
        if not fits_float32(self.volume.data):
            return "float64"
        # Far from 0, float32 has too few digits left for the differences.
        low, high = self.screen.limits
        return "float32" if max(-low, high) <= 200 * (high - low) or low == high else "float64"

    def _require(self, voxels: int, each: float) -> None:
        with self.settings():
            memory.require(voxels * each * self.volume.channels, "to fit the patterns")


def centre_of(scan: Scan) -> list[float]:
    """A voxel at the middle of a scan, or of its mask."""
    if scan.mask is None:
        return [n / 2 for n in scan.shape]
    mask, centre = to_host(scan.mask), []
    for _ in range(scan.ndim):
        held = np.flatnonzero(mask.any(axis=tuple(range(1, mask.ndim))))
        centre.append(float(held[len(held) // 2]))
        mask = mask[held[len(held) // 2]]
    return centre


def positions(block: Block, shape: tuple[int, ...]) -> list[np.ndarray]:
    """Along each axis, where in the volume the voxels of a block's scan lie."""
    return [np.r_[tuple(runs)] for runs in block.runs(shape)]


def _coarse(trend: np.ndarray, steps: tuple[int, ...], scan: Scan, block: Block) -> list[Array]:
    at = [np.arange(run.start, run.stop) for run in block.window]
    return [scan.like_input(downsampled(detrended(scan, trend, at), steps).data)]


def _restored(volume: Volume, held: bool, *settings: Any) -> PatternInput:
    return PatternInput(volume.hold() if held else volume, *settings)
