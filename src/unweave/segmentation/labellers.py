"""A model that has been calibrated to a scan, and so labels each voxel by what is near it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._core.arrays import Array, namespace, to_device
from .._core.boxes import Box, bounds, placed, widened
from .._core.progress import report
from .._core.scan import Scan
from .._core.volume import Volume
from .._ops.labels import looked_up
from ..blocks import Block, Output
from ..blocks.operator import Operator
from .denoising import Denoiser
from .phases import Phases
from .seeds import classes_of
from .tones import PrincipalChannels

Labelling = tuple[Array, Array]
"""Labels, or classes from 0, and their confidence."""


@dataclass(frozen=True, eq=False)
class Labeller(Operator):
    """Its extra input, if it has one, is the seeds."""

    numbers: np.ndarray
    tones: PrincipalChannels
    seeded: bool = field(default=False, kw_only=True)
    step = "Labelling"

    def outputs(self, volume: Volume) -> list[Output]:
        return [Output(self.numbers.dtype), Output(np.float32)]

    def bytes_per_voxel(self, volume: Volume) -> float:
        """What both kinds hold."""
        return 12 + 12 * len(self.tones.axes) + volume.reading_cost + 10 * self.seeded

    @abstractmethod
    def _used(self, scan: Scan) -> Box:
        """The box that holds the mask and all that bears on it."""

    @abstractmethod
    def _classify(self, tones: Array, mask: Array | None) -> Labelling: ...

    def __call__(self, scan: Scan, block: Block, *drawn: Any) -> Labelling | None:
        if scan.empty:
            return None
        box = self._used(scan)
        tones, mask, seeds = self._read(scan, box, drawn)
        found = self._classify(tones, mask)
        return finished(*found, self.numbers, mask, seeds, box, scan.shape)

    def _read(self, scan: Scan, box: Box, drawn: Sequence[Any]) -> tuple[Array, Any, Any]:
        """The tones, the mask and the seeds' classes in `box`."""
        mask = None if scan.mask is None else scan.mask[box]
        classes = classes_of(drawn[0][box], self.numbers, mask) if drawn else None
        seeds = None if classes is None else to_device(classes, scan.data)
        return self.tones.of(scan.data[:, *box], mask), mask, seeds


@dataclass(frozen=True, eq=False)
class ByPhase(Labeller):
    phases: Phases
    denoiser: Denoiser

    def bytes_per_voxel(self, volume: Volume) -> float:
        return super().bytes_per_voxel(volume) + 6

    def halo(self, volume: Volume) -> list[float]:
        return (self.denoiser.halo + self.phases.halo).tolist()

    def _used(self, scan: Scan) -> Box:
        margin = self.denoiser.halo if self.denoiser.scale else 1
        return widened(bounds(scan.mask, scan.shape), margin, 1, scan.shape)

    def _classify(self, tones: Array, mask: Array | None) -> Labelling:
        report("Denoising")
        return self.phases.classify(self.denoiser.of(tones, mask), mask)


def finished(
    classes: Array,
    confidence: Array,
    numbers: np.ndarray,
    mask: Array | None,
    seeds: Array | None,
    box: Box,
    shape: Sequence[int],
) -> Labelling:
    """The maps of `box`, which are used up, in a scan of `shape`. A seed keeps its label."""
    xp = namespace(classes)
    classes += 1
    if seeds is not None:
        classes = xp.where(seeds > 0, seeds, classes)
        confidence[seeds > 0] = 1
    if mask is not None:
        classes *= mask
        confidence *= mask
    labels = looked_up(np.insert(numbers, 0, 0), classes)
    return placed(labels, box, shape), placed(confidence, box, shape)
