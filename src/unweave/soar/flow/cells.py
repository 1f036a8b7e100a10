"""The grid of cells on which a smooth flow, and the evidence for it, are kept."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..._core.boxes import Box, whole_box
from ..._ops.banded import BandedMatrix, Separable
from . import thresholds


@dataclass(frozen=True)
class Cells:
    """Boxes of `step` voxels that cover a frame of that many `voxels`."""

    voxels: tuple[int, ...]
    step: tuple[int, ...]

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> Cells:
        """The finest cells that a frame of `shape` is given."""
        return cls(shape, binning(shape, thresholds.MOST_CELLS, thresholds.CELL))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(-(-n // step) for n, step in zip(self.voxels, self.step, strict=True))

    def at_voxels(self, values: np.ndarray, box: Box | None = None, order: int = 3) -> np.ndarray:
        """Maps on the cells, with their components first, at the voxels `box`."""
        box = box or whole_box(self.voxels)
        axes = zip(box, self.step, strict=True)
        runs = [((p.start + 0.5) / s - 0.5, 1 / s, p.stop - p.start) for p, s in axes]
        return resampled(values, runs, order)

    def at_cells(self, values: np.ndarray, other: Cells) -> np.ndarray:
        """Maps on the cells, with their components first, linearly at the `other` cells."""
        ratios = np.divide(other.step, self.step).tolist()
        runs = [(r / 2 - 0.5, r, n) for r, n in zip(ratios, other.shape, strict=True)]
        return resampled(values, runs, 1)

    def centres(self) -> np.ndarray:
        """Where they are in voxels, with the axis first."""
        return (np.indices(self.shape, np.float32) + 0.5) * column(self.step) - 0.5

    def jacobian(self, flow: np.ndarray) -> np.ndarray:
        """The deformation gradient of a flow on the cells, with its two indices first."""
        ndim = len(flow)
        out = np.zeros((ndim, *flow.shape), np.float32)
        for axis, step in enumerate(self.step):
            if flow.shape[axis + 1] > 1:
                out[:, axis] = np.gradient(flow, step, axis=axis + 1)
            out[axis, axis] += 1
        return out


def binning(shape: Sequence[int], most: float, least: int = 1) -> tuple[int, ...]:
    """Powers of 2 from `least` that bin `shape` to `most` elements. Short axes are spared."""
    steps = np.full(len(shape), least)
    while math.prod((counts := -(-np.array(shape) // steps)).tolist()) > most:
        steps[counts >= min(thresholds.SHORTEST_BINNED, counts.max())] *= 2
    return tuple(steps.tolist())


def column(values: Sequence[float] | np.ndarray) -> np.ndarray:
    """A number for each axis, shaped to broadcast over a flow."""
    return np.asarray(values, np.float32).reshape(-1, *[1] * len(values))


def resampled(
    values: np.ndarray, runs: Sequence[tuple[float, float, int]], order: int
) -> np.ndarray:
    """Lagrange interpolation of that `order`, which goes on beyond the ends.

    `values` have their components first. A run is a first place, a stride and a count.
    """
    axes = zip(values.shape[1:], runs, strict=True)
    matrices = tuple(_lagrange(length, *run, order) for length, run in axes)
    return Separable(matrices)(np.asarray(values, np.float32), whole_box(values.shape[1:]))


@lru_cache(256)
def _lagrange(length: int, first: float, stride: float, count: int, order: int) -> BandedMatrix:
    at, taps = first + stride * np.arange(count), np.arange(min(order + 1, length))
    starts = np.clip(np.floor(at).astype(int) - order // 2, 0, length - len(taps))
    weights = np.ones((count, len(taps)))
    for tap in taps:
        others = taps != tap
        weights[:, others] *= (at - starts - tap)[:, None] / (taps[others] - tap)
    return BandedMatrix(starts[:, None] + taps, weights)
