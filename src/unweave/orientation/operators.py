"""The two passes over a scan: one for its directions, and one for the other maps."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Array, namespace
from .._core.boxes import Box, extent, widened
from .._core.scan import Scan
from .._core.volume import Volume
from ..blocks import Block, Layout, Operator, Output, map_blocks
from ..blocks.resources import resources
from ..errors import TooLittleMemory
from . import directions, measures, ridges
from . import thresholds as t
from .fit import Gauge
from .scales import Ladder, Patch

# Bytes for each voxel that the finest scale is worked on: alone, for each channel, and with a mask
_WORKING = {2: (36, 24, 24), 3: (60, 24, 30)}
_CROSSINGS = 2.2  # times as many
_PERIODS = 130  # more for each node of the second scale, on which periods are looked for


def working_cost(ndim: int, channels: int = 1, masked: bool = False) -> float:
    alone, channel, mask = _WORKING[ndim]
    return alone + channel * channels + mask * masked


def _masked(volume: Volume) -> bool:
    """Whether a block may have a mask, as any with NaN has."""
    whole_numbers = "int" in str(volume.data.dtype) and not np.ma.isMaskedArray(volume.data)
    return len(volume.arrays) > 1 or not whole_numbers


@dataclass(frozen=True, eq=False)
class _Pass(Operator):
    gauge: Gauge
    shape: tuple[int, ...]

    @abstractmethod
    def reach(self, ladder: Ladder, level: int) -> np.ndarray:
        """The voxels that bear on a result through one scale."""

    @abstractmethod
    def maps(self, ladder: Ladder, image: Patch, box: Box) -> list[Array]:
        """The `outputs`, each with its components first, on the axes of the `gauge`."""

    def outside(self, number: int) -> float:
        """What that output has outside the mask."""
        return 0.0

    def __call__(self, scan: Scan, block: Block, *_: Any) -> list[Array]:
        xp, gauge, ladder = namespace(scan.data), self.gauge, self.gauge.ladder(self.shape)
        image = gauge.patch(scan, ladder.voxels, block.window)
        found = []
        for number, values in enumerate(self.maps(ladder, image, gauge.own(block.core))):
            if 1 < values.shape[0] < scan.ndim:  # the vectors of a single slice lie in it
                flat = next(axis for axis in range(scan.ndim) if axis not in gauge.axes)
                values = xp.concat([values[:flat, ...], 0 * values[:1, ...], values[flat:, ...]])
            values = xp.reshape(values, (-1, *extent(block.core)))
            if scan.mask is not None:
                values = xp.where(scan.mask[block.inner], values, self.outside(number))
            found.append(values if values.shape[0] > 1 else values[0, ...])
        return found

    def halo(self, volume: Volume) -> list[int]:
        return np.max(
            [self._margin(level) for level in range(len(self.gauge.sigmas))], axis=0
        ).tolist()

    def bytes_per_voxel(self, volume: Volume) -> float:
        return self._reading(volume) + self._working(volume)

    def graph(self, volume: Volume, *extra: Any) -> list[Any]:
        return map_blocks(self, volume, self._layout(volume), self.outputs(volume))

    def _margin(self, level: int) -> list[int]:
        margin = np.zeros(len(self.shape), int)
        margin[list(self.gauge.axes)] = self.reach(self.gauge.ladder(self.shape), level)
        return margin.tolist()

    def _reading(self, volume: Volume) -> float:
        """Bytes for each voxel of the window."""
        copies = 1 + _masked(volume) + 2 * self.gauge.far_from_zero
        edges = 10 * volume.ndim * bool(self.gauge.edge)
        read = volume.reading_cost if volume.lazy else 0
        return read + (4 * copies + edges) * volume.channels + 5 * _masked(volume)

    def _working(self, volume: Volume) -> float:
        return working_cost(len(self.gauge.axes), volume.channels, _masked(volume))

    def _layout(self, volume: Volume) -> Layout:
        """The largest blocks that fit. Most of a halo is read only at coarse, cheap scales."""
        reading, working, near = self._reading(volume), self._working(volume), self._margin(0)

        def planned(share: float) -> Layout:
            return Layout.plan(volume, self.halo(volume), reading + share * working)

        def needs(block: Block) -> float:
            fine = widened(block.core, near, 1, volume.shape)
            return reading * math.prod(extent(block.window)) + working * math.prod(extent(fine))

        for share in np.geomspace(0.05, 1, 24)[:-1].tolist():
            try:
                layout = planned(share)
            except TooLittleMemory:
                break
            if layout.slots * max(map(needs, layout.blocks.values())) <= resources(volume).memory:
                return layout
        return planned(1)


@dataclass(frozen=True, eq=False)
class DirectionMaps(_Pass):
    """The axis and the normal, and with `crossings` the second normal."""

    crossings: bool
    step = "Finding directions"

    def outputs(self, volume: Volume) -> Sequence[Output]:
        return [Output(np.float32, components=volume.ndim)] * (2 + self.crossings)

    def outside(self, number: int) -> float:
        return math.nan if number == 2 else 0.0

    def reach(self, ladder: Ladder, level: int) -> np.ndarray:
        return directions.reach(ladder, level, self.crossings)

    def maps(self, ladder: Ladder, image: Patch, box: Box) -> list[Array]:
        return directions.directions(ladder, image, box, self.crossings)

    def _working(self, volume: Volume) -> float:
        return super()._working(volume) * (_CROSSINGS if self.crossings else 1)


@dataclass(frozen=True, eq=False)
class MeasureMaps(_Pass):
    """The coherence, planarity, wavelength and weight."""

    tone: tuple[float, ...]
    step = "Measuring coherence and wavelength"

    def outputs(self, volume: Volume) -> Sequence[Output]:
        return [Output(np.float32)] * 4

    def reach(self, ladder: Ladder, level: int) -> np.ndarray:
        own = measures.reach(ladder, level)
        return np.maximum(own, ridges.reach(ladder)) if level else own

    def maps(self, ladder: Ladder, image: Patch, box: Box) -> list[Array]:
        weight = ridges.weight(ladder, image, box, self.tone)
        found = measures.measures(ladder, image, box)
        found[2, ...] *= self.gauge.unit
        return [*(found[k : k + 1, ...] for k in range(3)), weight]

    def _working(self, volume: Volume) -> float:
        steps = self.gauge.ladder(self.shape).lattice(t.SIGMAS[1]).step
        return super()._working(volume) + _PERIODS / math.prod(steps)
