"""Whether there are stripes at all, in a given frame.

A specimen's layers, rings and lattices also run side by side. An instrument's stripes differ in
three ways: they keep to their course far more exactly, most lines have one, and their spectrum is
broad. So the power along the frame is set against that at a small angle to it, and both are taken
as geometric means, over the lines and over the frequencies. An edge or a peak hardly moves those.
"""

from collections.abc import Sequence

import numpy as np

from .._ops.fourier import fast_length, fft
from .._ops.points import scattered
from . import thresholds as t
from .octaves import dct, idct, octaves

_OCTAVES = 4
_SEGMENTS = 24  # more add little but time
_LEAST = 16  # samples each way


def score(straight: Sequence[np.ndarray], rings: bool, oblique: bool) -> float:
    """Above 1 if there are stripes in these straightened tiles, of full length or fading."""
    # Mirror symmetry would cancel other waves than these.
    whole = contrasts(straight, None, range(8, 40, 8) if rings else range(4, 14, 2))
    arcs = len(straight[0]) // 4, range(4, 12, 2)
    fading = contrasts(straight, *arcs) if rings else contrasts(straight, t.SEGMENT)
    short = contrasts(straight, t.SHORT_SEGMENT)
    # A specimen's layers keep their course for a short way only, and show best in coarse octaves.
    exact = whole[:3] * (whole[:3] > np.minimum(short[:3], t.EXACT)) / t.WHOLE_GATE
    fine = fading[:2] * (fading[:2] > t.FINE * fading[2:].mean()) / t.FINE_GATE
    coarse = fading[2] * (fading[2] > t.FINE * max(fading[3], short[2])) / t.COARSE_GATE
    return float(max(*exact, max(*fine, coarse) / (t.OBLIQUE_GATE if oblique else 1)))


def is_lattice(detail: np.ndarray, normal: np.ndarray | None) -> bool:
    """Whether a few waves have much of a tile's power, beside the ray of the stripes' `normal`."""
    size = [fast_length(n) for n in detail.shape]
    power = np.abs(fft("rfft2", detail, s=size)) ** 2
    y, x = np.ix_(np.fft.fftfreq(size[0]), np.fft.rfftfreq(size[1]))
    radii = np.hypot(y, x)
    if normal is not None:
        away = np.abs(y * normal[1] - x * normal[0]) / np.hypot(*normal)
        beside = away > 0.1 * radii + 2 / min(size)
        power, radii = power[beside], radii[beside]
    count = power.size // 200
    if count < 8:
        return False
    # A smooth image has its power in few waves too, but those are all of its longest.
    shells = (radii.ravel() * min(size) / 2).astype(int)
    usual = np.bincount(shells, power.ravel()) / np.maximum(np.bincount(shells), 1)
    excess = power.ravel() - t.SHELL * usual[shells]
    return bool(np.partition(excess, -count)[-count:].clip(0).sum() > t.LATTICE * power.sum())


def recurrence(straight: np.ndarray) -> float:
    """Above 1 if the lines of a straightened tile come again at a steady pitch, as threads do.

    That is a peak in the autocorrelation of the steps across them. The steps are summed along
    short segments only, since a specimen's lines wander.
    """
    steps = np.diff(straight, axis=1)
    known, width = ~np.isnan(steps), steps.shape[1]
    if width < _LEAST or not known.any():
        return 0.0
    limit = 4 * np.median(np.abs(steps[known])) or np.inf  # or a few edges would decide
    steps = np.where(known, np.clip(steps, -limit, limit), 0)
    sums = np.add.reduceat(steps, np.arange(0, len(steps), t.SHORT_SEGMENT), dtype=float)
    power = np.abs(fft("rfft", sums, n=fast_length(2 * width))) ** 2
    likeness = fft("irfft", power.sum(0), n=fast_length(2 * width))
    # A slope is alike at every lag, and so each is set against those from half to twice as long.
    lags, totals = np.arange(2, width // 3), np.cumsum(likeness)
    around = (totals[2 * lags] - totals[lags // 2]) / (2 * lags - lags // 2)
    peak = (likeness[lags] - np.maximum(around, 0)).max() / (likeness[0] + 1e-30)
    return float(max(peak, 0) / max(t.RECURRENCE, t.CHANCE / known.any(0).sum() ** 0.5))


def remains(before: Sequence[np.ndarray], after: Sequence[np.ndarray], rings: bool) -> float:
    """Above 1 if stripes that fade are left in the tiles, `after` those of full length are out."""
    first, left = (contrasts(straight, t.SEGMENT // 2) for straight in (before, after))
    if not rings:  # a trace of strong stripes is the error of their removal
        left *= left - 1 > t.TRACE * (first - 1)
    return float(max(left[:2].max() / t.REMAINS, left[2] / t.COARSE_GATE))


def contrasts(
    straight: Sequence[np.ndarray], segment: int | None, waves: range = range(3, 7)
) -> np.ndarray:
    """For each fine octave, the power of the sums along segments over that under some `waves`.

    The tiles are NaN where they are unknown. Without a `segment`, it is their whole length.
    """
    parts = [
        tile[start : start + length]
        for tile in straight
        if (length := min(segment or len(tile), len(tile))) >= _LEAST
        for start in range(0, len(tile) - length + 1, length // 2)
    ]
    places, spectra = [], []
    for index in scattered(len(parts), _SEGMENTS) if parts else ():
        if (sums := _sums(parts[index], waves)) is not None:
            width, size = sums.shape[1], fast_length(sums.shape[1])
            bands = octaves(size)[:_OCTAVES, None].astype(np.float32)
            taper = np.sin(np.linspace(0.2, np.pi - 0.2, width, dtype=np.float32))
            plain, tapered = dct(np.pad([sums, sums * taper], [(0, 0), (0, 0), (0, size - width)]))
            places.append(idct(plain * bands)[..., :width] ** 2)
            spectra.append([tapered[:, band[0] > 0.2] ** 2 for band in bands])
    if not places:
        return np.zeros(_OCTAVES)
    found = [
        [_ratio(np.hstack(octave)) for octave in zip(*powers, strict=True)]
        for powers in (places, spectra)
    ]
    return np.min(found, axis=0)


def _sums(part: np.ndarray, waves: range) -> np.ndarray | None:
    """Along each line of some length, plain and under each wave, over the root of that length."""
    known, values = ~np.isnan(part), np.nan_to_num(part)
    count = np.count_nonzero(values, axis=0)
    used = count >= max(0.4 * count.max(), 12)
    if used.sum() < _LEAST:
        return None
    total = values.sum(0)
    basis = 2**0.5 * np.cos(np.pi * np.outer(waves, np.arange(len(part)) + 0.5) / len(part))
    mean = total / np.maximum(known.sum(0, np.float32), 1)
    nulls = basis.astype(np.float32) @ ((values - mean) * known)
    return (np.vstack([total, nulls])[:, used] / np.sqrt(count[used])).astype(np.float32)


def _ratio(power: np.ndarray) -> float:
    """Of the geometric mean of the first row to that of the others."""
    logs = np.log(power + (0.05 * np.median(power[1:, ::3]) + 1e-4))
    return float(np.exp(logs[0].mean() - logs[1:].mean()))
