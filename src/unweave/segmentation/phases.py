"""A classifier of phases: denoised greys are cut at thresholds, and colours go to the nearest."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._core.arrays import Array, namespace, to_device
from .._ops.grid import blank, by_slabs
from .._ops.kmeans import squared_distance
from .._ops.labels import looked_up, top_two
from . import edges, levels
from . import thresholds as t
from .denoising import Cleaned, Denoiser
from .gain import HistogramPeaks, Line, match
from .tone_sample import gaps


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
    strength: float = 1.0
    thresholds: np.ndarray | None = None
    """Between the levels, if those are greys in ascending order. Else the nearest level wins."""
    hollow: bool = False
    """Whether the darkest is voids that phase contrast only outlines."""

    @classmethod
    def fit(cls, cleaned: Cleaned, count: int | None) -> Phases:
        sampled, shown = cleaned.sampled, cleaned.peaks
        enough = count in (None, len(shown.tones))
        found = levels.centred(sampled, shown if enough else levels.find(cleaned.whole, count))
        if found.tones.shape[1] > 1:
            return cls._at(cleaned, found.tones)
        return cls.cut_at(cleaned, levels.thresholds(sampled, found))

    @classmethod
    def cut_at(cls, cleaned: Cleaned, thresholds: np.ndarray) -> Phases:
        found = levels.between(cleaned.sampled, thresholds)
        hollow = levels.has_hollow_voids(cleaned.sampled, found, thresholds)
        return replace(cls._at(cleaned, found), thresholds=thresholds, hollow=hollow)

    @classmethod
    def seeded(cls, cleaned: Cleaned, seeds: np.ndarray) -> Phases:
        """Each level is the median of its seeds, which count from 1."""
        values, classes = cleaned.tones[:, seeds > 0], seeds[seeds > 0]
        medians = [np.median(values[:, classes == k], 1) for k in np.unique(classes)]
        return cls._at(cleaned, np.array(medians, float))

    @classmethod
    def _at(cls, cleaned: Cleaned, found: np.ndarray) -> Phases:
        distinct, scale = levels.are_distinct(cleaned.sampled, found), cleaned.denoiser.scale
        return cls(found, cleaned.peaks.tones, cleaned.noise, scale, distinct, cleaned.strength)

    @property
    def halo(self) -> int:
        """The voxels to either side whose denoised tones bear on a label."""
        return edges.RIM + t.WIDEST_VOID * self.hollow

    def moved(self, gain: float, offset: np.ndarray) -> Phases:
        """For tones that are ``gain * tone + offset``."""
        cuts = None if self.thresholds is None else gain * self.thresholds + offset[0]
        return replace(self, levels=gain * self.levels + offset, thresholds=cuts)

    @property
    def n_classes(self) -> int:
        return len(self.levels)

    def calibration(self, cleaned: Cleaned, moments: Line, zero: np.ndarray) -> Line | None:
        """What takes these levels to another scan's, if that has another gain or offset.

        `moments` takes its standardised tones to those of the fit, in which `zero` is the value 0.
        """
        known, found = self.peaks, cleaned.peaks.tones
        if len(known) == 1:
            if max(abs(math.log(moments[0])), np.abs(moments[1]).max()) < t.SAME_MOMENTS:
                return None
            known, found = self.levels, Phases.fit(cleaned, self.n_classes).levels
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
        """Each denoised voxel's class, and a confidence that is 0 at the limit to the next.

        Between phases that are `distinct`, blurred edges are allowed for.
        """
        shape, rims = tones.shape[1:], self.distinct and self.n_classes > 2
        labels, confidence = (blank("empty", shape, k, tones) for k in ("uint8", "float32"))

        def decide(rows: slice) -> None:
            if self.thresholds is None or self.n_classes == 1:
                labels[rows], confidence[rows] = self._nearest(tones[:, rows])
                return
            wide = slice(max(rows.start - edges.RIM * rims, 0), rows.stop + edges.RIM * rims)
            kept, grey = slice(rows.start - wide.start, rows.stop - wide.start), tones[0, wide]
            found, sure = self._thresholded(grey, self.thresholds)
            if rims:
                within = None if mask is None else mask[wide]
                own, found = found, edges.without_rims(grey, within, self.levels[:, 0], found)
                sure = namespace(sure).where(found == own, sure, t.RIM_CONFIDENCE)
            labels[rows], confidence[rows] = found[kept], sure[kept]

        by_slabs(decide, shape[0], min(2 * math.prod(shape[1:]), 2**13 if rims else 2**17), tones)
        if rims and self.thresholds is None:
            centres = to_device(self.levels, tones)
            edges.dissolve_between_levels(tones, mask, centres, labels, confidence)
        return edges.with_voids_filled(mask, labels) if self.hollow else labels, confidence

    def _nearest(self, tones: Array) -> tuple[Array, Array]:
        xp, apart = namespace(tones), gaps(self.levels).clip(max=1e3).astype(np.float32)
        labels, margin = top_two(-xp.sqrt(squared_distance(tones, c)) for c in self.levels)
        return labels, xp.tanh(2.5 * margin / looked_up(apart, labels))

    def _thresholded(self, grey: Array, thresholds: np.ndarray) -> tuple[Array, Array]:
        xp, apart = namespace(grey), np.diff(self.levels[:, 0]).clip(min=1e-6)
        labels, margin = blank("zeros", grey.shape, "uint8", grey), xp.full_like(grey, math.inf)
        for threshold, gap in zip(thresholds.tolist(), apart.tolist(), strict=True):
            labels += xp.astype(grey > threshold, xp.uint8)
            margin = xp.minimum(margin, xp.abs(grey - threshold) * (5 / gap))
        return labels, xp.tanh(margin)
