"""A model that has been calibrated to a scan, and so labels each voxel by what is near it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._array import Array, namespace, to_device, to_host
from .._input import Scan
from .._progress import report
from ..blocks import Block, Box, Layout, Output, Reduced, Volume, computed, fits, lazily
from ..blocks.graph import reduced
from ..filters.field import bounds
from ..regions import features, seeded
from ..regions.cells import Grid, looked_up, placed, widened
from ..regions.phases import Denoiser, Phases
from ..regions.textures import Textures
from ..regions.tones import Tones
from .segment_seeds import Seeds, classes_of

Maps = tuple[Array, Array]
"""Labels, or classes from 0, and their confidence."""


@dataclass(frozen=True, eq=False)
class Labeller(ABC):
    numbers: np.ndarray
    tones: Tones

    def label(self, volume: Volume, seeds: Seeds | None) -> Maps:
        """The maps of `volume`: as one block if it is in memory and fits, and else as many."""
        drawn = [] if seeds is None else [seeds.values]
        cost = self._cost(volume) + volume.reading_cost + 10 * len(drawn)
        if volume.lazy or not fits(volume, cost):
            maps = self._by_blocks(volume, cost, drawn)
            labels, confidence = maps if volume.lazy else computed(maps, "Labelling")
            return labels, confidence
        block = Block(volume.box, volume.box)
        if found := self._block(volume.part(volume.box), block, *drawn):
            return found
        raise volume.given.nothing_inside()

    @abstractmethod
    def _cost(self, volume: Volume) -> float:
        """The bytes that are held for each voxel of a block."""

    @abstractmethod
    def _by_blocks(self, volume: Volume, cost: float, drawn: list[Any]) -> list[Array]: ...

    @abstractmethod
    def _used(self, scan: Scan) -> Box:
        """The box that holds the mask and all that bears on it."""

    @abstractmethod
    def _classify(self, tones: Array, inside: Array | None, seeds: Array | None) -> Maps: ...

    def _block(self, scan: Scan, _: Block, drawn: Array | None = None) -> Maps | None:
        if scan.empty:
            return None
        box = self._used(scan)
        tones, inside, seeds = self._read(scan, box, drawn)
        found = self._classify(tones, inside, seeds)
        return finished(*found, self.numbers, inside, seeds, box, scan.shape)

    def _read(self, scan: Scan, box: Box, drawn: Array | None) -> tuple[Array, Any, Any]:
        """The tones, the mask and the seeds' classes in `box`."""
        inside = None if scan.inside is None else scan.inside[box]
        seeds = (
            None
            if drawn is None
            else to_device(classes_of(drawn[box], self.numbers, inside), scan.data)
        )
        return self.tones.of(scan.data[:, *box], inside), inside, seeds

    @property
    def _outputs(self) -> list[Output]:
        return [Output(self.numbers.dtype), Output(np.float32)]


@dataclass(frozen=True, eq=False)
class ByPhase(Labeller):
    phases: Phases
    denoiser: Denoiser

    def _cost(self, volume: Volume) -> float:
        return 18 + 12 * len(self.tones.axes)

    def _by_blocks(self, volume: Volume, cost: float, drawn: list[Any]) -> list[Array]:
        layout = Layout.plan(volume, self.denoiser.halo.tolist(), cost)
        return lazily(self._block, volume, layout, self._outputs, drawn)

    def _used(self, scan: Scan) -> Box:
        margin = self.denoiser.halo if self.denoiser.scale else 1
        return widened(bounds(scan.inside, scan.shape), margin, 1, scan.shape)

    def _classify(self, tones: Array, inside: Array | None, seeds: Array | None) -> Maps:
        report("Denoising")
        return self.phases.classify(self.denoiser.of(tones, inside), inside)


@dataclass(frozen=True, eq=False)
class ByTexture(Labeller):
    """Blocks take two passes, as cells hear each other from farther off than the filters reach.

    The first filters the voxels and keeps a few numbers a cell. The second settles those, with a
    wide halo that costs little, and draws the boundaries.
    """

    textures: Textures
    spacing: tuple[float, ...]
    totals: np.ndarray | None = None
    """How many seeds each class has."""

    def label(self, volume: Volume, seeds: Seeds | None) -> Maps:
        return Labeller.label(replace(self, totals=seeds.totals) if seeds else self, volume, seeds)

    def classify_described(self, described: features.Description, seeds: Array | None) -> Maps:
        report("Drawing boundaries")
        settled = self.textures.settle(self._weighed(described, seeds), described.grid)
        return self.textures.draw(settled, described.grid, described.codes, self.spacing)

    def _cost(self, volume: Volume) -> float:
        known, cell = self.textures, math.prod(self._grid(volume.shape).cell)
        each_cell = 12 * len(known.recipe.families) + 8 * len(known.owners) + 40 * known.n_classes
        return 12 + 12 * len(self.tones.axes) + each_cell / cell

    def _by_blocks(self, volume: Volume, cost: float, drawn: list[Any]) -> list[Array]:
        grid = self._grid(volume.shape)
        near = features.halo(grid)
        far = np.maximum(self.textures.halo(grid), self._margin(grid) + grid.cell)
        cost += volume.reading_cost  # the second pass reads more than the first
        layout = Layout.plan(volume, (near + np.array(grid.cell) // 2).tolist(), cost)
        cuts = tuple(  # the first pass gives whole cells
            tuple(sorted({round(cut / c) * c for cut in cuts[:-1]} - {cuts[-1]} | {cuts[-1]}))
            for cuts, c in zip(layout.cuts, grid.cell, strict=True)
        )
        first = replace(layout, cuts=cuts, halo=tuple(near.tolist()))
        outputs = [Output(np.float32)] * (2 * self.textures.n_classes + 1)
        weighed: Any = np.stack(lazily(self._weigh, volume, first, outputs, drawn, grid.cell))
        arrays = [Reduced(weighed.rechunk({0: -1}), grid.cell), *drawn]
        second = replace(layout, halo=tuple(far.tolist()))
        return lazily(self._draw, volume, second, self._outputs, arrays)

    def _used(self, scan: Scan) -> Box:
        grid = self._grid(scan.shape)
        return widened(bounds(scan.inside, scan.shape), features.halo(grid), grid.cell, scan.shape)

    def _classify(self, tones: Array, inside: Array | None, seeds: Array | None) -> Maps:
        return self.classify_described(self._described(tones, inside), seeds)

    def _weigh(self, scan: Scan, _: Block, drawn: Array | None = None) -> list[np.ndarray]:
        grid = self._grid(scan.shape)
        weighed = np.zeros((2 * self.textures.n_classes + 1, *grid.shape), np.float32)
        if not scan.empty:
            box = self._used(scan)
            tones, inside, seeds = self._read(scan, box, drawn)
            found = self._weighed(self._described(tones, inside), seeds)
            weighed[:, *reduced(box, grid.cell)] = to_host(found)
        return list(weighed)

    def _draw(
        self, scan: Scan, block: Block, weighed: Array, drawn: Array | None = None
    ) -> Maps | None:
        if scan.inside is not None and not namespace(scan.inside).any(scan.inside[block.inner]):
            return None
        grid, recipe = self._grid(scan.shape), self.textures.recipe
        settled = self.textures.settle(to_device(weighed, scan.data), grid)
        ends = [part.stop for part in block.window]
        near = widened(block.core, self._margin(grid), grid.cell, ends)
        cells = Block(reduced(near, grid.cell), reduced(block.window, grid.cell)).inner
        box = block.within(near)
        tones, inside, seeds = self._read(scan, box, drawn)
        grid, codes = self._grid(tones.shape[1:]), features.codes_of(tones, inside, recipe)
        del tones
        found = self.textures.draw(settled[:, *cells], grid, codes, self.spacing)
        return finished(*found, self.numbers, inside, seeds, box, scan.shape)

    def _margin(self, grid: Grid) -> np.ndarray:
        """The voxels along each axis that bear on a boundary, once the cells have settled."""
        return grid.span(2) + self.textures.recipe.code_halo

    def _grid(self, shape: Sequence[int]) -> Grid:
        return features.grid_for(shape, self.spacing, self.textures.recipe.scale)

    def _described(self, tones: Array, inside: Array | None) -> features.Description:
        return features.describe(tones, inside, self.spacing, self.textures.recipe)

    def _weighed(self, described: features.Description, seeds: Array | None) -> Array:
        pins = None
        if seeds is not None and self.totals is not None:
            pins = seeded.on_cells(described.grid, seeds, self.totals)
        return self.textures.weigh(described, self.spacing, pins)


def finished(
    classes: Array,
    confidence: Array,
    numbers: np.ndarray,
    inside: Array | None,
    seeds: Array | None,
    box: Box,
    shape: Sequence[int],
) -> Maps:
    """The maps of `box`, which are used up, in a scan of `shape`. A seed keeps its label."""
    xp = namespace(classes)
    classes += 1
    if seeds is not None:
        classes = xp.where(seeds > 0, seeds, classes)
        confidence[seeds > 0] = 1
    if inside is not None:
        classes *= inside
        confidence *= inside
    labels = looked_up(np.insert(numbers, 0, 0), classes)
    return placed(labels, box, shape), placed(confidence, box, shape)
