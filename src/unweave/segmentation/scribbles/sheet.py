"""The features of one scan, or of a sample of its tiles, kept for as long as seeds are drawn."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._ops.labels import group_sums
from ..cells import renumbered
from ..features import FeatureExtractor, FeatureMaps
from ..scene import Scene
from ..superpixels import oversegment
from ..tones import places
from . import cell_features, growing
from .voxel_features import VoxelFeatures

_POINTS = 30000  # of a scan, on which the classes are tried out


class Points(NamedTuple):
    """Some voxels of a sheet."""

    features: np.ndarray
    """A column of voxel features for each."""
    cells: np.ndarray
    """The cell that each lies in."""
    interpolation: Any
    """A sparse matrix that reads maps of cells, with a row for each."""

    def only(self, chosen: np.ndarray) -> Points:
        return Points(self.features[:, chosen], self.cells[chosen], self.interpolation[chosen])


@dataclass(frozen=True, eq=False)
class Sheet:
    scene: Scene
    maps: FeatureMaps
    voxels: list[VoxelFeatures]
    """Of each tile."""
    cells: np.ndarray
    """A row of cell features for each cell."""

    @classmethod
    def of(
        cls, scene: Scene, spacing: Sequence[float], extractor: FeatureExtractor, maps: FeatureMaps
    ) -> Sheet:
        """From a `scene` of tones that is cut to whole cells, and its `maps` by `extractor`."""
        stretch, mask = min(extractor.spacing) / np.array(spacing), scene.mask
        voxels = [
            VoxelFeatures.of(scene.data[:, *box], None if mask is None else mask[box], stretch)
            for box in scene.tiles.boxes(scene.shape)
        ]
        plain, filled = (
            cell_features.unpooled(maps, extractor),
            cell_features.filled(maps.grid, mask),
        )
        pool, source, _ = cell_features.columns(extractor)
        pooled = [
            cell_features.pooled(plain[source[pool == i]], filled, maps.grid, sigma, scene.tiles)
            for i, sigma in enumerate(cell_features.SIGMAS)
        ]
        return cls(scene, maps, voxels, maps.rows(np.concatenate(pooled)))

    @cached_property
    def sample(self) -> Points:
        """Voxels from all over it. Each tile has as many, as those with seeds show rare classes."""
        return self.points(places(self.scene.shape, self.scene.mask, _POINTS))

    def points(self, where: Sequence[np.ndarray]) -> Points:
        """The voxels at some coordinates."""
        grid, axis = self.maps.grid, self.scene.tiles.axis
        tile, along = np.divmod(where[axis], self.scene.tiles.shape(grid.voxels)[axis])
        within = np.array([*where[:axis], along, *where[axis + 1 :]])
        found = [own.at(list(within[:, tile == i])) for i, own in enumerate(self.voxels)]
        features = np.hstack(found)[:, np.argsort(np.argsort(tile, kind="stable"))]
        cells = np.ravel_multi_index(np.floor_divide(np.transpose(where), grid.cell).T, grid.shape)
        return Points(features, cells, self._interpolation(where))

    def rows(self, points: Points) -> np.ndarray:
        """For each of some `points`, the features that the broad discriminant takes."""
        return np.hstack([points.features[1:].T, points.interpolation @ self.cells])

    def nearby(self, shares: np.ndarray, sigma: float) -> np.ndarray:
        """The means of maps that are known on the `sample`, within `sigma` cells of each point."""
        grid, cells = self.maps.grid, self.sample.cells
        sums, counts = group_sums(shares.T, cells, math.prod(grid.shape))
        both = np.vstack([sums.T, counts]).reshape(-1, *grid.shape)
        both = cell_features.pooled(both, None, grid, sigma, self.scene.tiles)
        return (both[:-1] / both[-1].clip(min=1e-12)).reshape(len(shares), -1).take(cells, axis=1)

    def regions(self, seeds: np.ndarray) -> np.ndarray | None:
        """Each cell's class from 0, as superpixels merge around the `seeds`, or −1 outside."""
        pins = growing.on_cells(self.maps.grid, seeds)
        pins[~self.maps.known] = -1
        named = np.unique(pins[pins >= 0])
        if len(named) < 2:
            return None
        grown = growing.grow(self.maps, self._superpixels, renumbered(pins))
        return np.append(named, -1)[grown].ravel()

    @cached_property
    def _superpixels(self) -> np.ndarray:
        return oversegment(self.maps)

    def _interpolation(self, where: Sequence[np.ndarray]) -> Any:
        grid, taps = self.maps.grid, []
        for axis, (at, length) in enumerate(zip(where, grid.shape, strict=True)):
            place = grid.positions(axis, slice(0, grid.voxels[axis]))[at].clip(0, length - 1)
            low, high = np.floor(place).astype(np.int32), np.ceil(place).astype(np.int32)
            taps.append([(low, 1 - place % 1), (high, place % 1)])
        corners = [tuple(zip(*corner, strict=True)) for corner in itertools.product(*taps)]
        columns = np.transpose([np.ravel_multi_index(index, grid.shape) for index, _ in corners])
        weights = np.transpose([math.prod(parts) for _, parts in corners]).astype(np.float32)
        starts = np.arange(0, columns.size + 1, len(corners))
        shape = len(columns), math.prod(grid.shape)
        return sparse.csr_array((weights.ravel(), columns.ravel(), starts), shape)
