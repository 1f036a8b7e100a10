"""A sample of a denoised image's tones, each with what lies around it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._ops.order import median, quantile
from . import thresholds as t
from .tiles import Tiles
from .tones import places, rows_at

_SAMPLE = 60000
_BORDER = 2  # voxels at the sides of an image, which detectors and filters often spoil
_AROUND = (-7, -4, -2, 2, 4, 7)  # voxels: as far as the blur and the fringe of an edge reach


@dataclass(frozen=True, eq=False)
class ToneSample:
    values: np.ndarray
    """A row of tones for each voxel."""
    slopes: np.ndarray
    """The squared gradient. Where it is high, a voxel is a mixture of phases."""
    around: np.ndarray
    """For each of some steps along each axis, the `values` there."""
    independent: float
    """About how many independent values the sample holds."""
    noise: float
    """Before denoising, and no less than the rounding of the values."""

    @classmethod
    def of(
        cls, tones: np.ndarray, mask: np.ndarray | None, tiles: Tiles, noise: float
    ) -> ToneSample:
        where = places(tones.shape[1:], mask, _SAMPLE, tiles)
        rims = [
            np.minimum(at, n - 1 - at) + n * (n < 64)
            for at, n in zip(where, tones.shape[1:], strict=True)
        ]
        clear = np.min(rims, axis=0) >= _BORDER
        where = tuple(at[clear] for at in where) if clear.mean() > 0.5 else where
        values, axes = rows_at(tones, where), range(len(where))
        slopes = np.zeros(len(values))
        independent = float(tones[0].size if mask is None else np.count_nonzero(mask))
        for axis in axes:
            squares = sum((neighbours(tones, mask, where, axis, s) - values) ** 2 for s in (-1, 1))
            slopes += np.sum(squares, axis=1)
            length = math.sqrt(
                2 * values.var(axis=0).sum() / (np.sum(squares, axis=1).mean() + 1e-12)
            )
            independent /= min(max(length, 1), tones.shape[axis + 1])
        around = np.array([neighbours(tones, mask, where, a, s) for a in axes for s in _AROUND])
        return cls(values, slopes, around, min(independent, len(values)), noise)

    def with_strangers(self, others: np.ndarray) -> ToneSample:
        """With those of another, even sample that lie far from all of this one, in proportion."""
        low, high = self.values.min(axis=0), self.values.max(axis=0)
        room = 0.1 * (high - low).max() + 3 * self.noise
        far = others[((others < low - room) | (others > high + room)).any(axis=1)]
        if len(far) < 3:
            return self
        count = max(len(far) * len(self.values) // len(others), t.FEWEST)
        far = far[np.linspace(0, len(far) - 1, count).astype(int)].astype(self.values.dtype)
        around = np.broadcast_to(far, (len(self.around), *far.shape))
        return replace(
            self,
            values=np.vstack([self.values, far]),
            slopes=np.append(self.slopes, [median(self.slopes)] * count),
            around=np.concatenate([self.around, around], axis=1),
        )

    def is_fringed(self, members: np.ndarray) -> bool:
        """Whether many of those dark `members` face the bright fringe of phase contrast."""
        return bool(self._faces_bright[members].mean() > t.FRINGED)

    @cached_property
    def _faces_bright(self) -> np.ndarray:
        brightest = self.around[..., 0].max(axis=0)
        return brightest > quantile(brightest, 0.97)

    def flat_quantile(self, values: np.ndarray, shares: Any, members: np.ndarray) -> Any:
        """Of one value for each of those `members`, of which the flat ones count most."""
        return np.quantile(values, shares, weights=self.flatness[members], method="inverted_cdf")

    @cached_property
    def flatness(self) -> np.ndarray:
        """How much each voxel counts in a histogram."""
        typical = max(median(self.slopes), (t.FLAT_NOISE * self.noise) ** 2, 1e-6)
        clipped = _piled_up(self.values[:, 0]) | _piled_up(-self.values[:, 0])
        return (1 + self.slopes / typical) ** -1.5 * np.where(clipped, 1e-3, 1)


def _piled_up(line: np.ndarray) -> np.ndarray:
    """The voxels at the lowest value, if they are a tail that was clipped there and no phase."""
    depth = line - quantile(line, 0.0005)
    pile = depth < t.CLIPPED
    tail = np.count_nonzero(~pile & (depth < t.CLIPPED_REACH))
    return pile & (pile.sum() < tail < len(line) / 2)  # more is the bulk, beside a far phase


def grey_step(values: np.ndarray) -> float:
    """The step between the commonest rows of a sample, which is 0 unless it is coarsely rounded."""
    rows, counts = np.unique(values, axis=0, return_counts=True)
    common = rows[counts > 0.01 * len(values)]
    return float(median(gaps(common))) if len(common) > 1 else 0.0


def neighbours(
    tones: np.ndarray,
    mask: np.ndarray | None,
    where: tuple[np.ndarray, ...],
    axis: int,
    step: int,
) -> np.ndarray:
    """The tones one `step` along `axis` from `where`, or those at `where` if that is outside."""
    there = list(where)
    there[axis] = np.clip(where[axis] + step, 0, tones.shape[axis + 1] - 1)
    if mask is not None:
        there[axis] = np.where(mask[tuple(there)], there[axis], where[axis])
    return rows_at(tones, there)


def is_noise(tones: np.ndarray, mask: np.ndarray | None) -> bool:
    """Whether a voxel says nothing about its neighbours."""
    where = places(tones.shape[1:], mask, _SAMPLE)
    values = rows_at(tones, where)
    mean, variance = values.mean(axis=0), values.var(axis=0) + 1e-12
    for axis in range(len(where)):
        real = where[axis] + 1 < tones.shape[axis + 1]
        if mask is not None:
            real[real] = mask[tuple(w[real] + (a == axis) for a, w in enumerate(where))]
        products = ((neighbours(tones, mask, where, axis, 1) - mean) * (values - mean))[real]
        if len(products) and np.any(
            np.abs(products.mean(axis=0)) / variance > 0.01 + 4 / math.sqrt(len(products))
        ):
            return False
    return True


def gaps(levels: np.ndarray) -> np.ndarray:
    """The distance from each level to the nearest other."""
    distances = np.linalg.norm(levels[:, None] - levels, axis=-1)
    return np.where(distances > 0, distances, np.inf).min(axis=1)
