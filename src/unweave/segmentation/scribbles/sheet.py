"""The features of one scan, or of a sample of its tiles, kept for as long as seeds are drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core.threadpool import both
from ..._ops.grid import as_rows, by_slabs
from ..._ops.labels import label_sums
from ..cells import renumbered
from ..features import FeatureExtractor, FeatureMaps
from ..merging import Oversegmented
from ..scene import Scene
from ..tones import places
from . import cell_features, growing
from .points import Points
from .voxel_features import VoxelFeatures

_POINTS = 20000  # of a scan, on which the classes are tried out


@dataclass(frozen=True, eq=False)
class Sheet:
    scene: Scene
    maps: FeatureMaps
    voxels: list[VoxelFeatures]
    """Of each tile."""
    sample: Points
    """Voxels from all over it. Each tile has as many, as those with seeds show rare classes."""
    unpooled: np.ndarray
    """The maps that the cell features are pooled from."""
    cells: np.ndarray
    """A row of cell features for each cell."""

    @classmethod
    def of(
        cls, scene: Scene, spacing: Sequence[float], extractor: FeatureExtractor, maps: FeatureMaps
    ) -> Sheet:
        """From a `scene` of tones that is cut to whole cells, and its `maps` by `extractor`."""
        stretch, mask = min(extractor.spacing) / np.array(spacing), scene.mask

        def of_voxels() -> tuple[list[VoxelFeatures], Points]:
            voxels = [
                VoxelFeatures.of(scene.data[:, *box], None if mask is None else mask[box], stretch)
                for box in scene.tiles.boxes(scene.shape)
            ]
            where = places(scene.shape, mask, _POINTS)
            return voxels, Points.of(voxels, scene.tiles, maps.grid, where)

        def of_cells() -> tuple[np.ndarray, np.ndarray]:
            plain, grid = cell_features.unpooled(maps, extractor), maps.grid
            filled = cell_features.filled(grid, mask)
            pool, source, _ = cell_features.columns(extractor)
            pooled = [
                cell_features.pooled(plain[source[pool == i]], filled, grid, sigma, scene.tiles)
                for i, sigma in enumerate(cell_features.SIGMAS)
            ]
            return plain, as_rows(*pooled)

        sharp, broad = both(of_voxels, of_cells, math.prod(scene.shape))
        return cls(scene, maps, *sharp, *broad)

    def points(self, where: Sequence[np.ndarray]) -> Points:
        """The voxels at some coordinates."""
        return Points.of(self.voxels, self.scene.tiles, self.maps.grid, where)

    def rows(self, points: Points) -> np.ndarray:
        """For each of some `points`, the features that the broad discriminant takes."""
        return np.hstack([points.features[1:].T, points.interpolation @ self.cells])

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        """For each row of `weights`, that sum of the cell features at the `sample`."""
        cells, columns = self.cells, np.ascontiguousarray(weights.T)
        sums = by_slabs(lambda run: cells[run] @ columns, len(cells), cells.shape[1] // 4, cells)
        return (self.sample.interpolation @ np.vstack(sums)).T

    def nearby(self, shares: np.ndarray, sigma: float) -> np.ndarray:
        """The means of maps that are known on the `sample`, within `sigma` cells of each point."""
        grid, cells = self.maps.grid, self.sample.cells
        size = math.prod(grid.shape)
        sums = np.array([label_sums(cells, size, own) for own in (*shares, None)], np.float32)
        maps = cell_features.pooled(
            sums.reshape(-1, *grid.shape), None, grid, sigma, self.scene.tiles
        )
        return (maps[:-1] / maps[-1].clip(min=1e-12)).reshape(len(shares), -1).take(cells, axis=1)

    def regions(self, seeds: np.ndarray) -> np.ndarray | None:
        """Each cell's class from 0, as superpixels merge around the `seeds`, or −1 outside."""
        pins = growing.on_cells(self.maps.grid, seeds)
        pins[~self.maps.known] = -1
        named = np.unique(pins[pins >= 0])
        if len(named) < 2:
            return None
        grown = growing.grow(*self._merging, renumbered(pins))
        return np.append(named, -1)[grown].ravel()

    @cached_property
    def _merging(self) -> Oversegmented:
        return Oversegmented.of(self.maps)
