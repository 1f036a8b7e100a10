"""How far from a cut a filter still feels it, worked out from the tail of its kernel."""

from collections.abc import Sequence

import numpy as np

from ._binning import STEPS
from .loggabor import roll_off
from .sphere import sphere
from .transfer import TransferFunction

_LENGTH = {2: 2048, 3: 512}  # of the kernels, in voxels
_WAVES = 192


def tails(
    weights: TransferFunction,
    radii: np.ndarray,
    power: np.ndarray,
    spacing: Sequence[float],
    split: float,
) -> np.ndarray:
    """The mean square error at each distance from a cut, as a share of the output's power.

    The image has `power` in the cells of a polar table. A wave of frequency f, cut across an axis,
    errs at distance h by Σ k(x) e^(−2πi f x) over x > h, where k is the kernel of the gain along
    the line through f. The result is by waves below and above `split`, by axis, and by distance.
    """
    ndim, n = len(spacing), _LENGTH[len(spacing)]
    gain = weights.at(radii)
    chance = (power * (gain + 0.02)).ravel()  # most of the error is of waves that pass
    errors = np.zeros((2, ndim, n // 2))
    if not (gain * power).any():
        return errors
    cells = np.searchsorted(chance.cumsum(), (np.arange(_WAVES) + 0.5) / _WAVES * chance.sum())
    shares = chance.sum() / (gain.ravel()[cells] + 0.02) / _WAVES / (gain**2 * power).sum()
    rows, columns = np.unravel_index(cells, power.shape)
    # A wave lies anywhere in its cell, and seldom on the kink that the gain has at the centre.
    jitter = np.random.default_rng(0).uniform(-0.5, 0.5, (_WAVES, 1 + ndim))
    ways = sphere(ndim).nodes[columns] + np.radians(sphere(ndim).step) * jitter[:, 1:]
    waves = radii[rows, None] * 2 ** (jitter[:, :1] / STEPS) * ways
    for axis, step in enumerate(spacing):
        line = np.fft.fftfreq(n).astype(np.float32)
        frequency = [waves[:, a, None].astype(np.float32) for a in range(ndim)]
        frequency[axis] = line / np.float32(step)
        kernel = np.fft.ifft(weights.gain(frequency) * roll_off(line))
        terms = kernel * np.exp(-2j * np.pi * waves[:, axis, None] * step * np.fft.fftfreq(n) * n)
        tail = np.abs(np.cumsum(terms[:, n // 2 - 1 :: -1], axis=1)[:, ::-1]) ** 2
        for side, chosen in enumerate((radii[rows] < split, radii[rows] >= split)):
            errors[side, axis] = (shares * chosen) @ tail
    return np.maximum.accumulate(errors[..., ::-1], axis=-1)[..., ::-1]


def distance(errors: np.ndarray, tolerance: float) -> np.ndarray:
    """Along each axis, from how far off the mean square `errors` are within `tolerance`²."""
    return (errors > tolerance**2).sum(-1)
