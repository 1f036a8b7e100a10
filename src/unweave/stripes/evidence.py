"""Whether there are stripes at all, in a given frame.

A specimen's layers, rings and lattices also run side by side. An instrument's stripes differ in
three ways: they keep to their course far more exactly, most lines have one, and their spectrum is
broad. So the power along the frame is set against that at a small angle to it, and both are taken
as medians, over the lines and over the frequencies.
"""

from collections.abc import Sequence

import numpy as np

from . import thresholds as t
from .octaves import dct, idct, octaves


def contrasts(straight: Sequence[np.ndarray], segment: int | None, waves: range) -> np.ndarray:
    """For each fine octave, the power of the sums along segments over that under some `waves`.

    The `straight` tiles are NaN where they are unknown. Without a `segment`, the whole length.
    """
    places: list[np.ndarray] = []
    spectra: list[np.ndarray] = []
    for tile in straight:
        length = min(segment or len(tile), len(tile))
        starts = np.arange(0, len(tile) - length + 1, max(length // 2, 1))
        basis = np.cos(np.pi * np.outer([0, *waves], np.arange(length) + 0.5) / length)
        basis[1:] *= 2**0.5
        known, values = ~np.isnan(tile), np.nan_to_num(tile)
        for start in starts if tile.shape[1] >= 16 and length >= 16 else ():
            rows = slice(start, start + length)
            count = np.count_nonzero(values[rows], axis=0)
            used = count >= max(0.4 * count.max(), 12)
            if used.sum() < 16:
                continue
            mean = values[rows].sum(0) / np.maximum(known[rows].sum(0), 1)
            sums = basis.astype(np.float32) @ ((values[rows] - mean) * known[rows])
            sums[0] = values[rows].sum(0)
            sums = sums[:, used] / np.sqrt(count[used])
            terms = dct(sums)
            bands = octaves(terms.shape[1])[: t.WIDE + 1]
            places.append(idct(terms * bands[:, None]) ** 2)
            tapered = dct(sums * np.sin(np.linspace(0.2, np.pi - 0.2, sums.shape[1]))) ** 2
            spectra.append(np.where(bands[:, None] > 0.2, tapered, np.nan))
    if not places:
        return np.zeros((2, t.WIDE + 1))
    found = []
    for power in (np.concatenate(places, -1), np.concatenate(spectra, -1)):
        found.append([_ratio(band[:, ~np.isnan(band[0])]) for band in power])
    return np.array(found)


def _ratio(power: np.ndarray) -> float:
    """Of the geometric means, which heed a few large values no more than medians do."""
    floor = 0.05 * np.median(power[1:]) + 1e-4
    logs = np.log(power + floor)
    return float(np.exp(logs[0].mean() - logs[1:].mean()))


def score(straight: Sequence[np.ndarray], rings: bool = False) -> float:
    """Above 1 if there are stripes, of full length or fading."""
    whole = contrasts(straight, None, range(3, 9))
    fading = contrasts(straight, len(straight[0]) // 4 if rings else t.SEGMENT, range(3, 7))
    short = contrasts(straight, 32, range(3, 7))
    LOG.append((rings, whole, fading, short))
    whole, fading, short = whole.min(0), fading.min(0), short.min(0)
    # Layers keep their course for a short way only, and show best in the coarse octaves.
    exact = whole[:3] * (whole[:3] > np.minimum(short[:3], t.EXACT)) / t.WHOLE_GATE
    fine = fading[:2] * (fading[:2] > t.FINE * fading[2:].mean()) / t.FADING_EVIDENCE
    # A lattice has peaks beside the ridge too, where they outweigh it.
    return float(max(*exact, *fine) / (t.LATTICE_GATE if short.min() < t.LATTICE else 1))


def remains(straight: Sequence[np.ndarray]) -> float:
    """The same for fading stripes, in tiles that have lost those of full length."""
    found = contrasts(straight, 48, range(3, 7)).min(0)
    LOG.append(found)
    return float(found[:2].max() / t.REMAINS)


LOG = []
