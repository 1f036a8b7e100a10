"""How much of the offsets is stripes: an empirical Wiener filter, octave by octave.

The image's own power comes from the nulls, and varies from place to place. The stripes' power is
one number for each octave, across the stripes and through the slices. So stripes that go through
the slices are pooled over them, and those that differ in each are not.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from . import thresholds as t
from .octaves import blurred, dct, groups, idct, octaves


@dataclass(frozen=True, eq=False)
class Prior:
    """What is known of the stripes beforehand."""

    lengths: np.ndarray
    """Of each, in voxels. It is 0 for one that is not seen."""
    rings: bool
    rows: bool
    """Whether they are a scan's rows, whose offsets may wander and jump."""
    periodic: bool
    """Whether a periodic wave may be among them."""
    strength: float = 1.0
    """Above 1, less of the offsets is put down to the image."""


def shrunk(estimates: list[np.ndarray], prior: Prior, spread: float) -> np.ndarray:
    """The stripes' offsets, by slice, from one or two `estimates` that each have their nulls.

    The second comes from differences between slices, and so lacks what all slices share. `spread`
    is the image's deviation.
    """
    terms = [dct(each.astype(float), 1) for each in estimates]
    out = np.zeros(terms[0].shape[1:])
    if not prior.lengths.any():
        return out
    for run in groups(len(out)):
        own = [each[:, run] for each in terms[: 2 if run.start else 1]]
        drifts = prior.rows and _drifts(own[0], prior)
        if not (run.start or drifts):
            own[0][0, 0] -= _specimen(own[0][0, 0], prior, spread * len(out) ** 0.5)
        out[run] = _wiener([dct(each) for each in own], prior, drifts, run.start / len(out))
    out = idct(out, 0)
    return out - np.average(out.mean(0), weights=prior.lengths)


def _wiener(terms: list[np.ndarray], prior: Prior, drifts: bool, through: float) -> np.ndarray:
    """For rows of terms that have about the frequency `through` the slices, over Nyquist's."""
    width, out, density = terms[0].shape[-1], 0.0, 0.0
    seen, count = prior.lengths > 0, terms[0].shape[1]
    for j, band in enumerate(octaves(width)[: 5 if prior.rings else None]):
        parts = _combined([idct(each * band) for each in terms])
        power = blurred((parts[0] ** 2).mean(0), 2**j)
        own = blurred((parts[1:] ** 2).mean((0, 1)), 2**j) * t.MARGIN / prior.strength**2 + 1e-30
        scale = 2**j if through < 2.0**-j else 1 / through
        own *= np.hypot(1, t.LONG_WAVES * scale / np.maximum(prior.lengths, 1))
        stripes, error = _level(power[seen], own[seen])
        size = np.mean(band**2)
        measured, error = stripes / size, error / (size * (band.mean() * count) ** 0.5)
        if j >= t.WIDE and drifts:
            measured = max(measured, 2 * density)
        elif j >= t.WIDE:  # few waves tell of this octave, and so it leans on the last
            doubt = (t.LEVEL * density) ** 2
            blend = (measured * doubt + density * error**2) / (doubt + error**2 + 1e-60)
            measured = min(blend, density * (3 if j == t.WIDE else 1))
        density = max(measured, 0.0)
        stripes = np.full(width, density * size)
        if j < t.WIDE + prior.rings or drifts:  # a lone strong stripe
            stripes = np.maximum(stripes, power - t.LONE_POWER * own)
        out = out + parts[0] * stripes / np.maximum(stripes + own, power / 10)
    return np.asarray(out)


def _level(power: np.ndarray, own: np.ndarray) -> tuple[float, float]:
    """The stripes' power by maximum likelihood, and its error if all places were independent."""
    level = float(np.median(power))
    for _ in range(2):
        weights = ((level + own.min()) / (level + own)) ** 2
        error = (level + own.min()) * (2 / weights.sum()) ** 0.5
        found = float(np.average(power - own, weights=weights))
        level = max(found, 0.0)
    return found, float(error)


def _combined(parts: list[np.ndarray]) -> np.ndarray:
    """The mixture of two estimates that leaves least in their nulls."""
    if len(parts) == 1:
        return parts[0]
    first, change = parts[0], parts[1] - parts[0]
    share = -np.vdot(first[1:], change[1:]) / (np.vdot(change[1:], change[1:]) + 1e-60)
    return first + np.clip(share, 0, 1) * change


def _drifts(found: np.ndarray, prior: Prior) -> bool:
    """Whether the offsets are a random walk: far above the nulls, and rising towards long waves."""
    bands = octaves(found.shape[-1])[1:5]
    if len(bands) < 4:
        return False
    # Steps, so that a tilt and a few jumps count for nothing.
    steps = np.diff(found, axis=-1, append=found[..., -1:])
    parts = np.array([idct(dct(steps) * band)[..., prior.lengths > 0] for band in bands]) ** 2
    power, own = np.median(parts[:, 0], (1, 2)), np.median(parts[:, 1:], (1, 2, 3))
    density = power / (bands**2).sum(1)
    return bool((power > t.DRIFT * own).all() and density[3] > t.WALK * density[1])


def _specimen(offsets: np.ndarray, prior: Prior, spread: float) -> np.ndarray:
    """What is the specimen's though it runs as stripes do: walls, interfaces and lattices."""
    seen, found = prior.lengths > 0, np.zeros_like(offsets)
    usual = 1.5 * np.median(np.abs(offsets - ndimage.gaussian_filter1d(offsets, 4))[seen])
    level = ndimage.median_filter(offsets, 13, mode="nearest")
    jumps = np.abs(ndimage.correlate1d(level, [-1, 0, 0, 0, 0, 0, 1], mode="nearest"))
    if prior.rings:  # away from the axis, a strong thin ring is a tube
        outer = prior.lengths > 0.3 * prior.lengths.max()
        jumps = np.maximum(jumps, np.abs(offsets - level)) * outer
    walls = jumps > max(t.WALL * usual, t.WALL_CONTRAST * spread)
    if walls.any():
        near = ndimage.binary_dilation(walls, iterations=5)
        found = np.cumsum(np.diff(offsets, prepend=offsets[0]) * near)
    if not prior.periodic:
        terms = dct(offsets - found)
        around = ndimage.median_filter(terms**2, 41, mode="mirror") / 0.45
        peaks = terms**2 > t.PEAK * around
        peaks[:12] = False
        near = ndimage.binary_dilation(peaks, iterations=2)
        found = found + idct(terms * near)
    return found
