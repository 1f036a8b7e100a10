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
            terms = dct(sums[:, used] / np.sqrt(count[used]))
            bands = octaves(terms.shape[1])[: t.WIDE + 1]
            places.append(idct(terms * bands[:, None]) ** 2)
            spectra.append(np.where(bands[:, None] > 0.3, terms**2, np.nan))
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
    fading = contrasts(straight, 48, range(3, 7))
    LOG.append((rings, whole, fading))
    return max(whole.min(0)[:3].max() / t.WHOLE_GATE, fading.min(0)[:3].max() / t.FADING_EVIDENCE)


LOG = []
