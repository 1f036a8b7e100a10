"""The log-Gabor filter's terms, as their equations read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array, namespace


@dataclass(frozen=True)
class Band:
    """One filter of a bank. Its gain is ``radial * angular``: 1 at its centre, 0 at zero frequency.

    Attributes
    ----------
    wavelength
        At the centre, in the unit of the spacing.
    direction
        The unit vector to the centre, in array-axis order and signed as ``fftfreq`` is.
    octaves
        The full width at half height.
    angular_sigma
        In degrees.

    Examples
    --------
    >>> unweave.Band(8, (0, 1)).gain([np.zeros(1), np.array([1 / 8])])
    array([1.])
    """

    wavelength: float
    direction: tuple[float, ...]
    octaves: float = 2.0
    angular_sigma: float = 25.0

    @property
    def log_sigma(self) -> float:
        """s, the standard deviation of the radial term in ln ρ."""
        return self.octaves / 2 * math.log(2) / math.sqrt(2 * math.log(2))

    def radial(self, radius: Array) -> Array:
        """exp(−ln²(ρλ) / 2s²)."""
        xp = namespace(radius)
        ratio = xp.clip(radius * self.wavelength, min=1e-18)
        return xp.exp(xp.log(ratio) ** 2 * (-0.5 / self.log_sigma**2))

    def angular(self, frequency: Sequence[Array], radius: Array) -> Array:
        """exp(−α² / 2σ²), with α the angle from the band's direction: 0 to 180°, so one-sided."""
        xp = namespace(radius)
        along = sum(f * d for f, d in zip(frequency, self.direction, strict=True))
        alpha = xp.acos(xp.clip(along / xp.clip(radius, min=1e-30), min=-1.0, max=1.0))
        return xp.exp(alpha**2 * (-0.5 / math.radians(self.angular_sigma) ** 2))

    def gain(self, frequency: Sequence[Array]) -> Array:
        """The gain at frequencies given as one array an axis, which broadcast together."""
        radius = norm(frequency)
        return self.radial(radius) * self.angular(frequency, radius)


def reach(bands: Sequence[Band]) -> float:
    """How far the widest of `bands` feels the image: its wavelength."""
    return max((band.wavelength for band in bands), default=0.0)


def norm(frequency: Sequence[Array]) -> Array:
    """ρ, the length of each frequency."""
    return namespace(frequency[0]).sqrt(sum(f * f for f in frequency))


def factors(
    bands: Sequence[Band], frequency: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """The distinct radial and angular terms of one bank's `bands`, and which two each band has."""
    radius = norm(frequency)
    scales = {band.wavelength: band for band in bands}
    turns = {band.direction: band for band in bands}
    radial = np.stack([band.radial(radius) for band in scales.values()])
    angular = np.stack([band.angular(frequency, radius) for band in turns.values()])
    scale = np.array([list(scales).index(band.wavelength) for band in bands])
    turn = np.array([list(turns).index(band.direction) for band in bands])
    return radial, angular, (scale, turn)


def roll_off(frequency: np.ndarray) -> np.ndarray:
    """cos² from 0.4 to 0.5 cycles a voxel. Gain left at the Nyquist frequency would ring afar."""
    return np.cos(np.pi / 2 * np.clip((np.abs(frequency) - 0.4) / 0.1, 0, 1)) ** 2
