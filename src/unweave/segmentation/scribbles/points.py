"""Some voxels of a scan, with what is needed to score them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..cells import Grid
from ..tiles import Tiles
from .voxel_features import VoxelFeatures


class Points(NamedTuple):
    features: np.ndarray
    """A column of voxel features for each."""
    cells: np.ndarray
    """The cell that each lies in."""
    interpolation: Any
    """A sparse matrix that reads maps of cells, with a row for each."""

    @classmethod
    def of(
        cls, voxels: list[VoxelFeatures], tiles: Tiles, grid: Grid, where: Sequence[np.ndarray]
    ) -> Points:
        """Those at some coordinates, from the `voxels` of each of the `tiles`."""
        axis = tiles.axis
        tile, along = np.divmod(where[axis], tiles.shape(grid.voxels)[axis])
        within = [*where[:axis], along, *where[axis + 1 :]]
        found = [own.at([at[tile == i] for at in within]) for i, own in enumerate(voxels)]
        order = np.argsort(np.argsort(tile, kind="stable"), kind="stable")
        cells = [at // size for at, size in zip(where, grid.cell, strict=True)]
        return cls(
            np.hstack(found).take(order, axis=1),
            np.ravel_multi_index(cells, grid.shape),
            _interpolation(grid, where),
        )

    def only(self, chosen: np.ndarray) -> Points:
        return Points(self.features[:, chosen], self.cells[chosen], self.interpolation[chosen])


def _interpolation(grid: Grid, where: Sequence[np.ndarray]) -> Any:
    columns, weights = np.zeros((1, 1), np.int32), np.ones((1, 1), np.float32)
    for axis, (at, length) in enumerate(zip(where, grid.shape, strict=True)):
        place = grid.positions(axis, slice(0, grid.voxels[axis])).clip(0, length - 1)
        ends = np.array([np.floor(place), np.ceil(place)], np.int32).take(at, axis=1)
        shares = np.array([1 - place % 1, place % 1], np.float32).take(at, axis=1)
        columns = (columns[:, None] * length + ends).reshape(-1, len(at))
        weights = (weights[:, None] * shares).reshape(-1, len(at))
    starts = np.arange(0, columns.size + 1, len(columns), dtype=np.int32)
    shape = columns.shape[1], math.prod(grid.shape)
    return sparse.csr_array((weights.T.ravel(), columns.T.ravel(), starts), shape)
