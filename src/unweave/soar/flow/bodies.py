"""The separate bodies that a mask holds, each of which has a smooth flow of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..._core.boxes import Box
from . import thresholds
from .cells import Cells


@dataclass(frozen=True, eq=False)
class Bodies:
    """The large pieces of a mask. Whatever else the frame holds goes with the nearest of them."""

    bins: Cells
    count: int = 1
    labels: np.ndarray | None = None
    """On the bins, from 0. None if there is one body."""

    @classmethod
    def of(cls, mask: np.ndarray | None, bins: Cells) -> Bodies:
        if mask is None:
            return cls(bins)
        pieces, _ = ndimage.label(mask, np.ones((3,) * mask.ndim))
        sizes = np.bincount(pieces.ravel())[1:]
        large = np.flatnonzero(sizes >= thresholds.LEAST_BODY * sizes.sum()) + 1
        if len(large) < 2:
            return cls(bins)
        nearest = ndimage.distance_transform_edt(~np.isin(pieces, large), None, False, True)
        return cls(bins, len(large), np.searchsorted(large, pieces[*nearest]).astype(np.uint8))

    def at_voxels(self, box: Box) -> np.ndarray | int:
        """The body of each voxel of `box`."""
        return self._at([np.arange(part.start, part.stop) for part in box])

    def at_cells(self, cells: Cells) -> np.ndarray | int:
        """The body at the middle of each of any `cells` of the frame."""
        axes = zip(cells.shape, cells.step, strict=True)
        return self._at([np.arange(count) * step + step // 2 for count, step in axes])

    def _at(self, voxels: Sequence[np.ndarray]) -> np.ndarray | int:
        if self.labels is None:
            return 0
        axes = zip(voxels, self.bins.step, self.bins.shape, strict=True)
        return self.labels[np.ix_(*(np.minimum(at // step, n - 1) for at, step, n in axes))]


@dataclass(frozen=True, eq=False)
class SmoothFlow:
    """For each of the `bodies`, a flow on all the `cells`."""

    cells: Cells
    bodies: Bodies
    parts: Sequence[np.ndarray]

    def at_voxels(self, box: Box) -> np.ndarray:
        parts = [self.cells.at_voxels(part, box) for part in self.parts]
        return chosen(self.bodies.at_voxels(box), parts)

    def at_cells(self, cells: Cells | None = None) -> np.ndarray:
        """At any `cells`, and by default at its own."""
        parts = [self.cells.at_cells(part, cells) for part in self.parts] if cells else self.parts
        return chosen(self.bodies.at_cells(cells or self.cells), parts)


def chosen(labels: np.ndarray | int, maps: Sequence[np.ndarray]) -> np.ndarray:
    """In each place, the one of `maps` that its label names."""
    return maps[0] if len(maps) == 1 else np.choose(labels, maps)
