"""How much of the offsets is stripes: an empirical Wiener filter, octave by octave.

The image's own power comes from the nulls, and varies from place to place. The stripes' power is
one number for each octave, across the stripes and through the slices. So stripes that go through
the slices are pooled over them, and those that differ in each are not.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from . import thresholds as t
from .differences import differences
from .octaves import blurred, dct, groups, idct, octaves
from .profile import least_squares


@dataclass(frozen=True, eq=False)
class Prior:
    """What is known of the stripes beforehand."""

    lengths: np.ndarray
    """Of each, in voxels. It is 0 for one that is not seen."""
    rings: bool
    drift: float
    """The evidence from which their offsets are taken to wander and jump, as a scan's rows do."""
    periodic: bool
    """Whether a periodic wave may be among them."""
    strength: float = 1.0
    """Above 1, less of the offsets is put down to the image."""
    walls: np.ndarray | None = None
    """The only lines that may be a wall's."""


def shrunk(
    estimates: list[np.ndarray], prior: Prior, spread: float
) -> tuple[np.ndarray, np.ndarray, bool]:
    """The stripes' offsets, by slice, from one or two `estimates` that each have their nulls.

    The second comes from differences between slices, and so lacks what all slices share. `spread`
    is the image's deviation. With the offsets come the lines that the specimen's walls take up,
    and whether the offsets drift.
    """
    terms = [dct(each.astype(float), 1) for each in estimates]
    out = np.zeros(terms[0].shape[1:])
    walls, drifted = np.zeros(out.shape[1], bool), False
    if not prior.lengths.any():
        return out, walls, drifted
    for run in groups(len(out)):
        own = [each[:, run] for each in terms[: 2 if run.start else 1]]
        drifts = prior.drift < math.inf and _drifts(own[0], prior)
        drifted |= drifts
        if not (run.start or drifts):
            walls = _walls(own[0][:, 0], prior, spread * len(out) ** 0.5)
            walls = walls if prior.walls is None else walls & prior.walls
            own[0] -= np.cumsum(np.diff(own[0], prepend=own[0][..., :1]) * walls, -1)
            for row in own[0][int(prior.periodic) :, 0]:
                row -= _lattice(row)
        found, density = _wiener([dct(each) for each in own], prior, drifts, run.start / len(out))
        out[run] = (
            found if drifts or run.start else found + _on_flats(own[0], found, density, prior)
        )
    return idct(out, 0), walls, drifted


def _on_flats(
    estimate: np.ndarray, found: np.ndarray, density: float, prior: Prior
) -> np.ndarray | float:
    """What the stripes that are `found` lack where the image is flat, as in a sinogram's air.

    An octave is too wide to end where the specimen does, and so it leaves stripes beside it. But
    the nulls tell of each difference: where they have none, what is left of it is the stripes'.
    This is the posterior mean of a white correction with the stripes' spectral `density`.
    """
    family = differences(found.shape[1], t.FLAT_LAGS)
    rest, nulls = estimate[0] - found, estimate[1:]
    if not (family and density):
        return 0.0
    weights, sides = np.zeros((len(family), *rest.shape)), np.zeros((1, *rest.shape))
    noise = blurred((family[0].of(nulls) ** 2).mean((0, 1)), 2) + 1e-30
    for weight, difference in zip(weights, family, strict=True):
        steps, lag = difference.of(rest), difference.lag
        own = (difference.of(nulls) ** 2).mean((0, 1))
        # Noise is alike at every lag. Shading grows with it, and the nulls miss most of that.
        growth = blurred(own, 2) / np.maximum(noise[: len(own)], noise[-len(own) :])
        own *= t.FLAT_MARGIN * np.maximum(growth, 1) ** 2
        # What is left counts too, so that a step of the specimen's own is an outlier.
        doubt = scipy.ndimage.gaussian_filter1d(own + (steps**2).mean(0), 1)
        seen = (prior.lengths[lag:] > 0) & (prior.lengths[:-lag] > 0)
        weight[:, :-lag] = seen * density / (doubt + 1e-6 * density)
        difference.add_transposed(weight[:, :-lag] * steps, sides)
    more = least_squares(family, weights, sides, ridge=1.0)[0]
    return more - scipy.ndimage.gaussian_filter1d(more, t.SHADING)


def _wiener(
    terms: list[np.ndarray], prior: Prior, drifts: bool, through: float
) -> tuple[np.ndarray, float]:
    """For rows of terms that have about the frequency `through` the slices, over Nyquist's.

    With the stripes comes their spectral density in the first wide octave.
    """
    width, out, density, level = terms[0].shape[-1], 0.0, 0.0, 0.0
    seen, count = prior.lengths > 0, terms[0].shape[1]
    envelope, bands = np.ones(width), octaves(width)[: t.WIDEST_RING if prior.rings else None]
    for j, band in enumerate(bands):
        parts = _combined([idct(each * band) for each in terms])
        power = blurred((parts[0] ** 2).mean(0), 2**j)
        own = blurred((parts[1:] ** 2).mean((0, 1)), 2**j)
        scale = 2**j if through < 2.0**-j else 1 / through
        own *= np.hypot(1, t.LONG_WAVES * scale / np.maximum(prior.lengths, 1))
        own = own * (t.RING_MARGIN if prior.rings else t.MARGIN) / prior.strength**2 + 1e-30
        if prior.rings and j < t.WIDE:
            envelope = _envelope(power, own, seen)
        stripes, error = _level((power / envelope)[seen], (own / envelope)[seen])
        size = np.mean(band**2)
        measured, error = stripes / size, error / (size * (band.mean() * count) ** 0.5)
        if j >= t.WIDE and drifts:
            measured = max(measured, t.DRIFT_RISE * density)
        elif j >= t.WIDE:  # few waves tell of this octave, and so it leans on the last
            doubt = (t.LEVEL * density) ** 2
            lean = density * (t.LEAN if j == t.WIDE else 1)
            blend = (measured * doubt + lean * error**2) / (doubt + error**2 + 1e-60)
            measured = min(blend, density * (t.RISE if j == t.WIDE else 1))
        density = max(measured, 0.0)
        stripes, level = density * size * envelope, density if j == t.WIDE else level
        if j < t.WIDE + prior.rings or drifts:  # a lone strong stripe
            stripes = np.maximum(stripes, power - t.LONE_POWER * own)
        out = out + parts[0] * stripes / np.maximum(stripes + own, power / t.EXCESS)
    return np.asarray(out), level


def _envelope(power: np.ndarray, own: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """How the rings' power goes with the radius. It has a mean of about 1."""
    level = max(_level(power[seen], own[seen])[0], float(np.median(own[seen])) / 4)
    weights = seen * (level / (level + own)) ** 2 + 1e-6
    local = blurred(weights * power, t.ENVELOPE) - blurred(weights * own, t.ENVELOPE)
    return np.maximum(local / blurred(weights, t.ENVELOPE), 0) / level + t.EVEN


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
    bands = octaves(found.shape[-1])[1:6]
    if len(bands) < 5:
        return False
    powers = np.linalg.qr(np.vander(np.linspace(-1, 1, found.shape[-1]), 4))[0]
    terms = dct(found - found @ powers @ powers.T)  # a tilt or a bow tells nothing
    parts = np.array([idct(terms * band)[..., prior.lengths > 0] for band in bands]) ** 2
    power = parts[:, 0].mean((1, 2))
    contrast = (power / (parts[:, 1:].mean((1, 2, 3)) + 1e-60))[3:].min()
    *_, middle, wide, widest = power / (bands**2).sum(1)
    rise = (wide * widest) ** 0.5 / (middle + 1e-60)
    return bool(rise > t.WALK and contrast * min(rise, t.STEEPEST) ** 2 > prior.drift)


def _walls(found: np.ndarray, prior: Prior, spread: float) -> np.ndarray:
    """The lines about a container's wall or an interface: a step that no stripe would make."""
    offsets, seen = found[0], prior.lengths > 0
    usual = 1.5 * np.median(np.abs(offsets - scipy.ndimage.gaussian_filter1d(offsets, 4))[seen])
    level = scipy.ndimage.median_filter(offsets, 13, mode="nearest")
    jumps = np.abs(scipy.ndimage.correlate1d(level, [-1, 0, 0, 0, 0, 0, 1], mode="nearest"))
    if prior.rings:  # away from the axis, a strong thin ring is a tube
        outer = np.cumsum(prior.lengths) > 0.04 * prior.lengths.sum()
        jumps = np.maximum(jumps, np.abs(offsets - level)) * outer
    walls = jumps > max(t.WALL * usual, t.WALL_CONTRAST * spread)
    return np.asarray(scipy.ndimage.binary_dilation(walls, iterations=t.WALL_REACH))


def _lattice(offsets: np.ndarray) -> np.ndarray:
    """The waves that stand far above the spectrum on both sides, and so are no mere shoulder."""
    terms, side = dct(offsets), t.PEAK_SIDE
    padded = np.pad(terms**2, side // 2, "reflect")
    around = scipy.ndimage.median_filter(padded, side + 1, mode="mirror")
    power = scipy.ndimage.uniform_filter1d(terms**2, t.PEAK_WIDTH)
    heights = power / (t.PEAK * np.maximum(around[:-side], around[side:]) + 1e-60)
    shares = np.clip(20 * heights - 19, 0, 1)  # by degrees, so that rounding cannot tip a peak
    shares[:12] = 0
    return idct(terms * scipy.ndimage.maximum_filter1d(shares, 2 * t.PEAK_REACH + 1))
