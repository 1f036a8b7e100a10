"""The operator that labels a scan by what was learnt from scribbles."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..._core.arrays import Array
from ..._core.progress import report
from ..._core.scan import Scan
from ..._core.volume import Volume
from ...blocks import Block, Layout, Output, map_blocks
from .. import edges
from ..cells import Grid
from ..features import FeatureExtractor, FeatureMaps
from ..labellers import Labelling
from ..two_passes import TwoPasses
from . import cell_features, voxel_features
from .classifier import Scorer
from .voxel_features import VoxelFeatures


@dataclass(frozen=True, eq=False)
class ByScribbles(TwoPasses):
    """The neighbours reach so far that the cells settle between the passes, with no voxel read."""

    scorer: Scorer

    def bytes_per_voxel(self, volume: Volume) -> float:
        cell, tones = math.prod(self._grid(volume.shape).cell), len(self.tones.axes)
        each_cell = 12 * len(self._extractor.families) + 12 * self._components
        slabs = len(voxel_features.widths(tones)) + 4 * self.scorer.known.n_classes
        return super().bytes_per_voxel(volume) + 12 * tones + 16 + slabs + each_cell / cell

    @property
    def _extractor(self) -> FeatureExtractor:
        return self.scorer.known.extractor

    @property
    def _components(self) -> int:
        return self.scorer.components

    def _classify(self, tones: Array, mask: Array | None) -> Labelling:
        unary = self._unary(self._described(tones, mask), mask)
        report("Drawing boundaries")
        return self._upsampled(self.scorer.settled(unary, self._grid(tones.shape[1:])), tones, mask)

    def _unary(self, described: FeatureMaps, mask: Array | None) -> Array:
        maps = cell_features.unpooled(described, self._extractor)
        return self.scorer.projected(maps, described.grid, mask)

    def _handed_on(self, unary: Any, layout: Layout, grid: Grid) -> tuple[Any, np.ndarray]:
        cells = replace(Volume.of(unary, channel_axis=0), device="cpu")
        cuts = tuple(
            tuple(-(-at // c) for at in own) for own, c in zip(layout.cuts, grid.cell, strict=True)
        )
        halo = tuple((self.scorer.halo(grid) // grid.cell).tolist())
        count = self.scorer.known.n_classes * (2 if self.scorer.known.cohesion else 1)
        (settled,) = map_blocks(
            partial(self._settle, grid.stretch),
            cells,
            replace(layout, cuts=cuts, halo=halo),
            [Output(np.float32, components=count)],
        )
        return settled, np.zeros(len(halo), int)

    def _settle(self, stretch: np.ndarray, cells: Scan, _: Block) -> list[Array]:
        return [self.scorer.settled(cells.data, Grid(cells.shape, (1,) * len(stretch), stretch))]

    def _settled(self, handed: Array, grid: Grid) -> Array:
        return handed

    def _margin(self, grid: Grid) -> np.ndarray:
        return np.maximum(grid.cell, voxel_features.halo(self.scorer.stretch)) + edges.RIM

    def _upsampled(self, settled: Array, tones: Array, mask: Array | None) -> Labelling:
        voxels = VoxelFeatures.of(tones, mask, self.scorer.stretch)
        return self.scorer.labelled(voxels, mask, settled, self._grid(tones.shape[1:]))
