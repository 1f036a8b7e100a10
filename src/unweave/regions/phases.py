"""A classifier of phases: each denoised voxel goes to the nearest level."""

import math
from dataclasses import dataclass

import numpy as np

from .._threads import parallel, spans
from ..ordinal.blur import blur
from . import levels
from .denoise import denoised, noise_level
from .kmeans import lloyd
from .outline import top_two
from .tones import rows_at


@dataclass(frozen=True, eq=False)
class Cleaned:
    """An image's tones after denoising."""

    tones: np.ndarray
    survey: levels.Survey
    noise: float
    """That of the first tone, before."""
    peaks: np.ndarray
    """The levels that show by themselves."""

    @classmethod
    def of(
        cls, tones: np.ndarray, inside: np.ndarray | None, spacing: tuple[float, ...], scale: float
    ) -> "Cleaned":
        """Denoise each tone by its own noise, after a blur that is `scale` wide at half height."""
        # The noise of a reconstruction is shared by neighbours, and shows better two voxels apart.
        noises = [max(noise_level(t, inside), 0.6 * noise_level(t, inside, 2)) for t in tones]
        blank, source = levels.is_noise(tones, inside), tones
        if scale:
            sigma = [0, *(scale / 2.355 / np.array(spacing))]
            weight = 1 if inside is None else np.maximum(blur(inside[None], sigma), 1e-6)
            source = blur(tones, sigma) / weight
        strength = 0.75 if min(tones.shape[1:]) > 2 and tones.ndim == 4 else 1.0
        each = [
            denoised(t, inside, spacing, strength * n) for t, n in zip(source, noises, strict=True)
        ]
        clean = each[0][None] if len(each) == 1 else np.stack(each)
        survey = levels.Survey.of(clean, inside)
        return cls(clean, survey, noises[0], levels.find(survey, 1 if blank else None))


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
    def fit(cls, cleaned: Cleaned, count: int | None, scale: float) -> "Phases":
        found = cleaned.peaks if count is None else levels.find(cleaned.survey, count)
        distinct = levels.are_distinct(cleaned.survey, found)
        if not distinct:  # the peaks of broad phases are not at their middles
            found = lloyd(cleaned.survey.values, found, 40)
        return cls(found, cleaned.peaks, cleaned.noise, scale, distinct)

    @classmethod
    def seeded(cls, cleaned: Cleaned, seeds: np.ndarray, count: int, scale: float) -> "Phases":
        """Each level is the median of its seeds, which count from 1."""
        values, classes = cleaned.tones[:, seeds > 0], seeds[seeds > 0]
        found = np.array([np.median(values[:, classes == k + 1], 1) for k in range(count)], float)
        distinct = levels.are_distinct(cleaned.survey, found)
        return cls(found, cleaned.peaks, cleaned.noise, scale, distinct)

    def matched(
        self, cleaned: Cleaned, gain: float, offset: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The levels in another scan's tones, and that scan's contrast over the fitted one's.

        If nothing has changed, ``gain * tone + offset`` takes its tones to those of the fit.
        """
        known, found = self.peaks, cleaned.peaks
        if len(known) == 1:
            known, found = self.levels, levels.find(cleaned.survey, len(self.levels))
        hint = (
            self.noise / (gain * cleaned.noise)
            if min(self.noise, cleaned.noise) > 0.01
            else 1 / gain
        )
        more, shift = levels.calibration(known, gain * found + offset, hint)
        return ((self.levels - shift) / more - offset) / gain, 1 / more


def classify(
    tones: np.ndarray, inside: np.ndarray | None, centres: np.ndarray, distinct: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each voxel's nearest level, and a confidence that is 0 halfway to the next.

    Between `distinct` phases, which do not shade into one another, blurred edges are allowed for.
    """
    labels = np.empty(tones.shape[1:], np.min_scalar_type(len(centres)))
    confidence = np.empty(tones.shape[1:], np.float32)
    table = centres.astype(np.float32).reshape(*centres.shape, *[1] * labels.ndim)
    gap = levels.gaps(centres).clip(max=1e3).astype(np.float32)

    def decide(rows: slice) -> None:
        distances = np.stack([np.sqrt(((tones[:, rows] - c) ** 2).sum(axis=0)) for c in table])
        labels[rows], margin = top_two(-distances)
        confidence[rows] = np.tanh(2.5 * margin / gap[labels[rows]])

    parallel(decide, spans(len(labels), 2**16 // math.prod(labels.shape[1:])))
    if distinct and len(centres) > 2:
        _dissolve_rims(tones, inside, centres, labels, confidence)
    return labels, confidence


def _dissolve_rims(
    tones: np.ndarray,
    inside: np.ndarray | None,
    centres: np.ndarray,
    labels: np.ndarray,
    confidence: np.ndarray,
) -> None:
    """The blur between a dark and a bright phase is no grey one: give it to those two."""
    before = labels.copy()
    for axis in range(labels.ndim):
        lines = np.moveaxis(before, axis, 0)
        low, own, high = lines[:-4], lines[2:-2], lines[4:]
        first, *rest = np.nonzero((low != own) & (own != high) & (low != high))
        line = [(*rest[:axis], first + step, *rest[axis:]) for step in range(5)]
        a, k, b = (before[line[step]] for step in (0, 2, 4))
        left, value, right = (rows_at(tones, line[step]) for step in (1, 2, 3))
        down, up = centres[k] - centres[a], centres[b] - centres[k]
        rim = (_dot(down, up) > 0) & (_dot(value - left, down) > 0.2 * _dot(down, down))
        rim &= _dot(right - value, up) > 0.2 * _dot(up, up)
        rim &= np.abs(value - centres[k]).max(axis=1) > 1e-3  # exactly at its level, it is real
        if inside is not None:
            rim &= np.all([inside[place] for place in line], axis=0)
        share = (_dot(value - centres[a], down + up) / (_dot(down + up, down + up) + 1e-12))[rim]
        where = tuple(index[rim] for index in line[2])
        labels[where] = np.where(share > 0.5, b[rim], a[rim])
        confidence[where] = np.minimum(np.abs(2 * share - 1), 1)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=1)
