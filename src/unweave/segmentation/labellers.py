"""A model that has been calibrated to a scan, and so labels each voxel by what is near it."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._core.arrays import Array, namespace, to_device, to_host
from .._core.boxes import Box, bounds, placed, reduced, widened
from .._core.progress import report
from .._core.scan import Scan
from .._core.volume import Volume
from .._ops.labels import looked_up
from ..blocks import Block, Layout, Output, Reduced, map_blocks
from ..blocks.operator import Operator
from . import features, seeded
from .cells import Grid
from .denoising import Denoiser
from .phases import Phases
from .seeds import classes_of
from .textures import Textures
from .tones import PrincipalChannels

Labelling = tuple[Array, Array]
"""Labels, or classes from 0, and their confidence."""


@dataclass(frozen=True, eq=False)
class Labeller(Operator):
    """Its extra input, if it has one, is the seeds."""

    numbers: np.ndarray
    tones: PrincipalChannels
    totals: np.ndarray | None = field(default=None, kw_only=True)
    """How many seeds each class has."""
    step = "Labelling"

    def outputs(self, volume: Volume) -> list[Output]:
        return [Output(self.numbers.dtype), Output(np.float32)]

    def bytes_per_voxel(self, volume: Volume) -> float:
        """What both kinds hold."""
        return 12 + 12 * len(self.tones.axes) + volume.reading_cost + 10 * (self.totals is not None)

    @abstractmethod
    def _used(self, scan: Scan) -> Box:
        """The box that holds the mask and all that bears on it."""

    @abstractmethod
    def _classify(self, tones: Array, mask: Array | None, seeds: Array | None) -> Labelling: ...

    def __call__(self, scan: Scan, block: Block, *drawn: Any) -> Labelling | None:
        if scan.empty:
            return None
        box = self._used(scan)
        tones, mask, seeds = self._read(scan, box, drawn)
        found = self._classify(tones, mask, seeds)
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

    def _classify(self, tones: Array, mask: Array | None, seeds: Array | None) -> Labelling:
        report("Denoising")
        return self.phases.classify(self.denoiser.of(tones, mask), mask)


@dataclass(frozen=True, eq=False)
class ByTexture(Labeller):
    """Blocks take two passes, as the mean field reaches farther than the filters do.

    The first filters the voxels and keeps each cell's unary potentials. The second runs the mean
    field on those, with a wide halo that costs little, and upsamples the result.
    """

    textures: Textures
    spacing: tuple[float, ...]

    def classify_described(self, described: features.FeatureMaps, seeds: Array | None) -> Labelling:
        report("Drawing boundaries")
        settled = self.textures.regularised(self._unary(described, seeds), described.grid)
        return self.textures.upsample(settled, described.grid, described.codes, self.spacing)

    def bytes_per_voxel(self, volume: Volume) -> float:
        known, cell = self.textures, math.prod(self._grid(volume.shape).cell)
        n_features = len(known.extractor.families)
        each_cell = 12 * n_features + 8 * len(known.owners) + 40 * known.n_classes
        return super().bytes_per_voxel(volume) + each_cell / cell

    def graph(self, volume: Volume, *drawn: Any) -> list[Array]:
        grid = self._grid(volume.shape)
        near = features.halo(grid)
        far = np.maximum(self.textures.halo(grid), self._margin(grid) + grid.cell)
        cost = self.bytes_per_voxel(volume) + volume.reading_cost  # the second pass reads more
        layout = Layout.plan(volume, (near + np.array(grid.cell) // 2).tolist(), cost)
        cuts = tuple(  # the first pass gives whole cells
            tuple(sorted({round(cut / c) * c for cut in cuts[:-1]} - {cuts[-1]} | {cuts[-1]}))
            for cuts, c in zip(layout.cuts, grid.cell, strict=True)
        )
        first = replace(layout, cuts=cuts, halo=tuple(near.tolist()))
        outputs = [Output(np.float32, components=2 * self.textures.n_classes + 1)]
        (unary,) = map_blocks(self._potentials, volume, first, outputs, drawn, grid.cell)
        arrays = [Reduced(unary, grid.cell), *drawn]
        second = replace(layout, halo=tuple(far.tolist()))
        return map_blocks(self._draw, volume, second, self.outputs(volume), arrays)

    def _used(self, scan: Scan) -> Box:
        grid = self._grid(scan.shape)
        return widened(bounds(scan.mask, scan.shape), features.halo(grid), grid.cell, scan.shape)

    def _classify(self, tones: Array, mask: Array | None, seeds: Array | None) -> Labelling:
        return self.classify_described(self._described(tones, mask), seeds)

    def _potentials(self, scan: Scan, _: Block, *drawn: Any) -> list[np.ndarray]:
        grid = self._grid(scan.shape)
        unary = np.zeros((2 * self.textures.n_classes + 1, *grid.shape), np.float32)
        if not scan.empty:
            box = self._used(scan)
            tones, mask, seeds = self._read(scan, box, drawn)
            found = self._unary(self._described(tones, mask), seeds)
            unary[:, *reduced(box, grid.cell)] = to_host(found)
        return [unary]

    def _draw(self, scan: Scan, block: Block, unary: Array, *drawn: Any) -> Labelling | None:
        if scan.mask is not None and not namespace(scan.mask).any(scan.mask[block.inner]):
            return None
        grid, extractor = self._grid(scan.shape), self.textures.extractor
        settled = self.textures.regularised(to_device(unary, scan.data), grid)
        ends = [part.stop for part in block.window]
        near = widened(block.core, self._margin(grid), grid.cell, ends)
        cells = Block(reduced(near, grid.cell), reduced(block.window, grid.cell)).inner
        box = block.within(near)
        tones, mask, seeds = self._read(scan, box, drawn)
        grid, codes = self._grid(tones.shape[1:]), features.codes_of(tones, mask, extractor)
        del tones
        found = self.textures.upsample(settled[:, *cells], grid, codes, self.spacing)
        return finished(*found, self.numbers, mask, seeds, box, scan.shape)

    def _margin(self, grid: Grid) -> np.ndarray:
        """The voxels along each axis that bear on a boundary, after the mean field."""
        return grid.span(2) + self.textures.extractor.code_halo

    def _grid(self, shape: Sequence[int]) -> Grid:
        return features.grid_for(shape, self.spacing, self.textures.extractor.scale)

    def _described(self, tones: Array, mask: Array | None) -> features.FeatureMaps:
        return features.describe(tones, mask, self.spacing, self.textures.extractor)

    def _unary(self, described: features.FeatureMaps, seeds: Array | None) -> Array:
        pins = None
        if seeds is not None and self.totals is not None:
            pins = seeded.on_cells(described.grid, seeds, self.totals)
        return self.textures.potentials(described, self.spacing, pins)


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
