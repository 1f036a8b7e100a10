"""A classifier of phases: each denoised voxel goes to the nearest level."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._core.arrays import Array, namespace, to_device
from .._ops.grid import blank, by_slabs, cut
from .._ops.kmeans import lloyd, squared_distance
from .._ops.labels import looked_up, top_two
from .._ops.smooth import masked_gaussian
from .._ops.tv import ROUNDS, denoised
from . import levels
from . import thresholds as t
from .gain import HistogramPeaks, Line, match
from .noise import noise_level
from .tiles import Tiles
from .tones import sample

_RIM = 2  # voxels to either side, by which a rim is told


@dataclass(frozen=True, eq=False)
class Denoiser:
    """Denoises each tone by its own noise, after a blur that is `scale` wide at half height."""

    noises: np.ndarray
    strength: float
    spacing: tuple[float, ...]
    scale: float

    @property
    def halo(self) -> np.ndarray:
        """The voxels along each axis that bear on a label."""
        return ROUNDS + _RIM + np.ceil(3 * self._sigma).astype(int)

    @property
    def _sigma(self) -> np.ndarray:
        return self.scale / 2.355 / np.array(self.spacing)

    def of(self, tones: Array, mask: Array | None) -> Array:
        each = []
        for i, noise in enumerate(self.noises.tolist()):
            tone = masked_gaussian(tones[i], mask, self._sigma) if self.scale else tones[i]
            each.append(denoised(tone, mask, self.spacing, self.strength * noise))
        return each[0][None] if len(each) == 1 else namespace(tones).stack(each)


@dataclass(frozen=True, eq=False)
class Cleaned:
    """An image's tones after denoising."""

    denoiser: Denoiser
    tones: np.ndarray
    sampled: levels.ToneSample
    peaks: np.ndarray
    """The levels that show by themselves."""

    @classmethod
    def of(
        cls,
        tones: np.ndarray,
        mask: np.ndarray | None,
        spacing: tuple[float, ...],
        scale: float,
        tiles: Tiles,
    ) -> Cleaned:
        """Measure the noise, and take it out."""
        # The noise of a reconstruction is shared by neighbours, and shows better two voxels apart.
        noises = [
            max(noise_level(one, mask, 1, tiles), t.SHARED_NOISE * noise_level(one, mask, 2, tiles))
            for one in tones
        ]
        strength = t.VOLUME_DENOISING if min(tones.shape[1:]) > 2 and tones.ndim == 4 else 1.0
        denoiser = Denoiser(np.array(noises), strength, spacing, scale)
        clean = denoiser.of(tones, mask)
        step = levels.grey_step(sample(tones, mask, 2000, tiles))
        sampled = levels.ToneSample.of(clean, mask, tiles, max(4 * noises[0], 8 * step))
        peaks = levels.find(sampled, 1 if levels.is_noise(tones, mask) else None)
        return cls(denoiser, clean, sampled, peaks)

    @property
    def noise(self) -> float:
        """That of the first tone, before."""
        return float(self.denoiser.noises[0])


@dataclass(frozen=True, eq=False)
class Phases:
    levels: np.ndarray
    """A row of tones for each class."""
    peaks: np.ndarray
    """The levels that showed by themselves, by which another scan's gain is matched."""
    noise: float
    scale: float
    distinct: bool
    """Whether they meet at edges, and do not shade into one another."""

    @classmethod
    def fit(cls, cleaned: Cleaned, count: int | None) -> Phases:
        found = cleaned.peaks if count is None else levels.find(cleaned.sampled, count)
        distinct = levels.are_distinct(cleaned.sampled, found)
        if not distinct:  # the peaks of broad phases are not at their middles
            found = lloyd(cleaned.sampled.values, found, 40)
        return cls(found, cleaned.peaks, cleaned.noise, cleaned.denoiser.scale, distinct)

    @classmethod
    def seeded(cls, cleaned: Cleaned, seeds: np.ndarray) -> Phases:
        """Each level is the median of its seeds, which count from 1."""
        values, classes = cleaned.tones[:, seeds > 0], seeds[seeds > 0]
        found = np.array([np.median(values[:, classes == k], 1) for k in np.unique(classes)], float)
        distinct = levels.are_distinct(cleaned.sampled, found)
        return cls(found, cleaned.peaks, cleaned.noise, cleaned.denoiser.scale, distinct)

    @property
    def n_classes(self) -> int:
        return len(self.levels)

    def calibration(self, cleaned: Cleaned, moments: Line, zero: np.ndarray) -> Line | None:
        """What takes these levels to another scan's, if that has another gain or offset.

        `moments` takes its standardised tones to those of the fit, in which `zero` is the value 0.
        """
        known, found = self.peaks, cleaned.peaks
        if len(known) == 1:
            known, found = self.levels, levels.find(cleaned.sampled, len(self.levels))
        noisy = min(self.noise, cleaned.noise) > 0.01
        noise = moments[0] * cleaned.noise / self.noise if noisy else None
        seen = HistogramPeaks.of(cleaned.sampled, found, moments, noise)
        return match(known, seen, zero, moments)

    def denoiser(self, cleaned: Cleaned, gain: float) -> Denoiser:
        """For tones that are `gain` times those of `cleaned`.

        Noise that is the fit's, as nearly as a sample can tell, is taken to be the fit's.
        """
        noises = gain * cleaned.denoiser.noises
        if abs(noises[0] - self.noise) < 0.1 * self.noise:
            noises = noises / noises[0] * self.noise
        return replace(cleaned.denoiser, noises=noises)

    def classify(self, tones: Array, mask: Array | None) -> tuple[Array, Array]:
        """Each denoised voxel's nearest level, and a confidence that is 0 halfway to the next.

        Between phases that are `distinct`, blurred edges are allowed for.
        """
        xp, shape = namespace(tones), tones.shape[1:]
        labels, confidence = (blank("empty", shape, k, tones) for k in ("uint8", "float32"))
        gaps = levels.gaps(self.levels).clip(max=1e3).astype(np.float32)

        def decide(rows: slice) -> None:
            nearness = (-xp.sqrt(squared_distance(tones[:, rows], c)) for c in self.levels)
            labels[rows], margin = top_two(nearness)
            confidence[rows] = xp.tanh(2.5 * margin / looked_up(gaps, labels[rows]))

        by_slabs(decide, shape[0], 2 * math.prod(shape[1:]), tones)
        if self.distinct and self.n_classes > 2:
            _dissolve_rims(tones, mask, to_device(self.levels, tones), labels, confidence)
        return labels, confidence


def _dissolve_rims(
    tones: Array, mask: Array | None, centres: Array, labels: Array, confidence: Array
) -> None:
    """The blur between a dark and a bright phase is no grey one: give it to those two."""
    xp = namespace(labels)
    before = xp.asarray(labels, copy=True)

    def dot(a: Array, b: Array) -> Array:
        return xp.sum(a * b, axis=1)

    for axis in range(labels.ndim):
        low, own, high = (cut(before, axis, slice(a, a - 2 * _RIM or None)) for a in (0, 2, 4))
        where = xp.nonzero((low != own) & (own != high) & (low != high))
        line = [(*where[:axis], where[axis] + step, *where[axis + 1 :]) for step in range(5)]
        a, k, b = (before[line[step]] for step in (0, 2, 4))
        start, middle, end = (centres[xp.astype(label, xp.int64)] for label in (a, k, b))
        left, value, right = (tones[:, *line[step]].T for step in (1, 2, 3))
        down, up = middle - start, end - middle
        rim = (dot(down, up) > 0) & (dot(value - left, down) > t.RIM_SLOPE * dot(down, down))
        rim &= dot(right - value, up) > t.RIM_SLOPE * dot(up, up)
        rim &= xp.any(xp.abs(value - middle) > 1e-3, axis=1)  # exactly at its level, it is real
        if mask is not None:
            rim &= xp.all(xp.stack([mask[place] for place in line]), axis=0)
        share = (dot(value - start, down + up) / (dot(down + up, down + up) + 1e-12))[rim]
        where = tuple(index[rim] for index in line[2])
        labels[where] = xp.where(share > 0.5, b[rim], a[rim])
        confidence[where] = xp.astype(xp.clip(xp.abs(2 * share - 1), max=1.0), xp.float32)
