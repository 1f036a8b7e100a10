"""Labellers that describe cells first, and then decide each voxel."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.arrays import Array, namespace, to_device, to_host
from .._core.boxes import Box, bounds, reduced, widened
from .._core.progress import report
from .._core.scan import Scan
from .._core.volume import Volume
from ..blocks import Block, Layout, Output, Reduced, map_blocks
from . import features
from .cells import Grid
from .features import FeatureExtractor, FeatureMaps
from .labellers import Labeller, Labelling, finished
from .textures import Textures


@dataclass(frozen=True, eq=False)
class TwoPasses(Labeller):
    """Blocks take two passes, as the neighbours' say reaches farther than the filters do.

    The first filters the voxels and keeps a few numbers for each cell. The second lets the cells
    settle, with a wide halo that costs little, and upsamples the result.
    """

    spacing: tuple[float, ...]

    @property
    @abstractmethod
    def _extractor(self) -> FeatureExtractor: ...

    @property
    @abstractmethod
    def _components(self) -> int:
        """How many maps `_unary` gives."""

    @abstractmethod
    def _unary(self, described: FeatureMaps, mask: Array | None) -> Array:
        """What the first pass keeps."""

    @abstractmethod
    def _handed_on(self, unary: Any, layout: Layout, grid: Grid) -> tuple[Any, np.ndarray]:
        """From the first pass's lazy maps, those that the second takes, and its halo in them."""

    @abstractmethod
    def _settled(self, handed: Array, grid: Grid) -> Array:
        """What the second pass makes of those, on cells."""

    @abstractmethod
    def _margin(self, grid: Grid) -> np.ndarray:
        """The voxels along each axis that bear on a label, once the cells are settled."""

    @abstractmethod
    def _upsampled(self, settled: Array, tones: Array, mask: Array | None) -> Labelling: ...

    def graph(self, volume: Volume, *drawn: Any) -> list[Array]:
        grid = self._grid(volume.shape)
        near = features.halo(grid)
        cost = self.bytes_per_voxel(volume) + volume.reading_cost  # the second pass reads more
        layout = Layout.plan(volume, (near + np.array(grid.cell) // 2).tolist(), cost)
        cuts = tuple(  # the first pass gives whole cells
            tuple(sorted({round(cut / c) * c for cut in cuts[:-1]} - {cuts[-1]} | {cuts[-1]}))
            for cuts, c in zip(layout.cuts, grid.cell, strict=True)
        )
        first = replace(layout, cuts=cuts, halo=tuple(near.tolist()))
        outputs = [Output(np.float32, components=self._components)]
        (unary,) = map_blocks(self._potentials, volume, first, outputs, step=grid.cell)
        handed, reach = self._handed_on(unary, first, grid)
        second = replace(
            layout, halo=tuple(np.maximum(reach, self._margin(grid) + grid.cell).tolist())
        )
        arrays = [Reduced(handed, grid.cell), *drawn]
        return map_blocks(self._draw, volume, second, self.outputs(volume), arrays)

    def _used(self, scan: Scan) -> Box:
        grid = self._grid(scan.shape)
        return widened(bounds(scan.mask, scan.shape), features.halo(grid), grid.cell, scan.shape)

    def _potentials(self, scan: Scan, _: Block) -> list[np.ndarray]:
        grid = self._grid(scan.shape)
        unary = np.zeros((self._components, *grid.shape), np.float32)
        if not scan.empty:
            box = self._used(scan)
            tones, mask, _seeds = self._read(scan, box, ())
            found = self._unary(self._described(tones, mask), mask)
            unary[:, *reduced(box, grid.cell)] = to_host(found)
        return [unary]

    def _draw(self, scan: Scan, block: Block, handed: Array, *drawn: Any) -> Labelling | None:
        if scan.mask is not None and not namespace(scan.mask).any(scan.mask[block.inner]):
            return None
        grid = self._grid(scan.shape)
        settled = self._settled(to_device(handed, scan.data), grid)
        ends = [part.stop for part in block.window]
        near = widened(block.core, self._margin(grid), grid.cell, ends)
        cells = Block(reduced(near, grid.cell), reduced(block.window, grid.cell)).inner
        box = block.within(near)
        tones, mask, seeds = self._read(scan, box, drawn)
        found = self._upsampled(settled[:, *cells], tones, mask)
        return finished(*found, self.numbers, mask, seeds, box, scan.shape)

    def _grid(self, shape: Sequence[int]) -> Grid:
        return features.grid_for(shape, self.spacing, self._extractor.scale)

    def _described(self, tones: Array, mask: Array | None) -> FeatureMaps:
        return features.describe(tones, mask, self.spacing, self._extractor)


@dataclass(frozen=True, eq=False)
class ByTexture(TwoPasses):
    textures: Textures

    def classify_described(self, described: FeatureMaps) -> Labelling:
        report("Drawing boundaries")
        settled = self._settled(self._unary(described, None), described.grid)
        return self.textures.upsample(settled, described.grid, described.codes, self.spacing)

    def bytes_per_voxel(self, volume: Volume) -> float:
        known, cell = self.textures, math.prod(self._grid(volume.shape).cell)
        n_features = len(known.extractor.families)
        each_cell = 12 * n_features + 8 * len(known.owners) + 40 * known.n_classes
        return super().bytes_per_voxel(volume) + each_cell / cell

    @property
    def _extractor(self) -> FeatureExtractor:
        return self.textures.extractor

    @property
    def _components(self) -> int:
        return 2 * self.textures.n_classes + 1

    def _classify(self, tones: Array, mask: Array | None) -> Labelling:
        return self.classify_described(self._described(tones, mask))

    def _unary(self, described: FeatureMaps, mask: Array | None) -> Array:
        return self.textures.potentials(described, self.spacing)

    def _handed_on(self, unary: Any, layout: Layout, grid: Grid) -> tuple[Any, np.ndarray]:
        return unary, self.textures.halo(grid)

    def _settled(self, handed: Array, grid: Grid) -> Array:
        return self.textures.regularised(handed, grid)

    def _margin(self, grid: Grid) -> np.ndarray:
        return grid.span(2) + self._extractor.code_halo

    def _upsampled(self, settled: Array, tones: Array, mask: Array | None) -> Labelling:
        codes = features.codes_of(tones, mask, self._extractor)
        return self.textures.upsample(settled, self._grid(tones.shape[1:]), codes, self.spacing)
