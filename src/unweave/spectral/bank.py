"""The log-Gabor filter bank."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._core.arrays import Array
from .._core.volume import Volume
from ..errors import InputError
from .energies import each_energy
from .field import prepare
from .loggabor import Band, reach
from .spectrum import Spectrum

_PAPER = (4.0, 8.0, 16.0, 32.0)
_ERRORS = {"smooth": 3e-3, "wrap": 1.4e-3}


@dataclass(frozen=True, init=False)
class FilterBank:
    """Filters of gain exp(−ln²(ρλ) / 2s²) · exp(−α² / 2σ²), for 2D and 3D.

    ρ is a frequency's length, and α its angle from the filter's direction. The defaults are the
    paper's bank: 24 bands in 2D and 92 in 3D.

    Parameters
    ----------
    wavelengths
        The λ, in the unit of the spacing. By default 4, 8, 16 and 32 times the finest spacing.
    n_orientations
        The directions in half a turn. In 3D, rings of them at that same step of elevation, and
        that same distance apart, cover a hemisphere.
    octaves
        The radial term's full width at half height, which sets s.
    angular_sigma
        σ, in degrees.

    References
    ----------
    .. [1] Distances between Frequency Features for 3D Visual Pattern Partitioning.

    Examples
    --------
    >>> energies = dict(unweave.FilterBank(wavelengths=(8, 16)).energies(data.brick()))
    """

    wavelengths: tuple[float, ...]
    n_orientations: int
    octaves: float
    angular_sigma: float
    in_voxels: bool
    """Whether `wavelengths` count steps of the finest spacing, as the default ones do."""

    def __init__(
        self,
        wavelengths: Sequence[float] | None = None,
        n_orientations: int = 6,
        octaves: float = 2,
        angular_sigma: float = 25,
    ) -> None:
        lengths = (
            _PAPER if wavelengths is None else tuple(np.ravel(wavelengths).astype(float).tolist())
        )
        if not lengths or not all(0 < n < math.inf for n in (*lengths, octaves, angular_sigma)):
            raise InputError("a bank's wavelengths, octaves and angular_sigma must be positive")
        if not (n_orientations >= 1 and n_orientations % 1 == 0):
            raise InputError(f"n_orientations must be a whole number from 1, not {n_orientations}")
        vars(self).update(
            wavelengths=tuple(dict.fromkeys(lengths)),
            n_orientations=int(n_orientations),
            octaves=float(octaves),
            angular_sigma=float(angular_sigma),
            in_voxels=wavelengths is None,
        )

    @classmethod
    def for_image(cls, shape: Sequence[int], spacing: Sequence[float]) -> FilterBank:
        """The paper's bank, extended by octaves up to half the image's longest side."""
        shortest, longest = _PAPER[0] * min(spacing), max(np.multiply(shape, spacing)) / 2
        count = max(len(_PAPER), int(math.log2(longest / shortest) + 1e-9) + 1)
        return cls([shortest * 2**octave for octave in range(count)])

    def directions(self, ndim: int) -> list[tuple[float, ...]]:
        """The filters' unit vectors in array-axis order. In 3D, elevation is towards axis 0."""
        n = self.n_orientations
        ring = [(math.sin(math.pi * i / n), math.cos(math.pi * i / n)) for i in range(n)]
        if ndim == 2:
            return list(ring)
        found: list[tuple[float, ...]] = [(0.0, y, x) for y, x in ring]
        for step in range(1, n // 2 + 1):
            z, width = math.sin(math.pi * step / n), math.cos(math.pi * step / n)
            count = max(1, round(2 * n * width))
            turns = [2 * math.pi * i / count for i in range(count)]
            found += [(z, width * math.sin(t), width * math.cos(t)) for t in turns]
        return found

    def bands(self, shape: Sequence[int], spacing: Sequence[float] | None = None) -> list[Band]:
        """An image's bands: those whose wavelength, projected, is within half of each axis."""
        steps = np.ones(len(shape)) if spacing is None else np.asarray(spacing, float)
        unit = float(steps.min()) if self.in_voxels else 1.0
        room = steps * shape / 2 * (1 + 1e-9)
        return [
            Band(wavelength * unit, direction, self.octaves, self.angular_sigma)
            for wavelength in self.wavelengths
            for direction in self.directions(len(shape))
            if np.all(wavelength * unit * np.abs(direction) <= room)
        ]

    def energies(
        self,
        image: Any,
        *,
        boundary: Literal["smooth", "wrap"] = "smooth",
        spacing: Sequence[float] | None = None,
        mask: Any | None = None,
        channel_axis: int | None = None,
    ) -> Iterator[tuple[Band, Array]]:
        """Yield each band with its energy, |IDFT(DFT(image) · gain)|, one float32 map at a time.

        Energies are in the image's units, and 0 outside the mask. Channels are joined by their
        root mean square.

        Parameters
        ----------
        boundary
            ``"smooth"`` continues the image smoothly past its borders, and rolls the gain off
            towards the Nyquist frequency, so that a voxel's energy depends only on what is near.
            ``"wrap"`` is the bare equations, on an image taken as periodic.
        """
        if boundary not in _ERRORS:
            raise InputError(f"boundary must be 'smooth' or 'wrap', not {boundary!r}")
        scan = Volume.of(image, spacing=spacing, mask=mask, channel_axis=channel_axis).whole()
        bands = self.bands(scan.shape, scan.spacing)

        if not bands:
            return iter(())
        if boundary == "wrap":
            spectrum = Spectrum.of(prepare(scan, degree=0, crop=False), reach=None)
        else:
            spectrum = Spectrum.of(prepare(scan, degree=1), reach=reach(bands))
            spectrum.roll_off()
        return zip(bands, each_energy(spectrum, bands, _ERRORS[boundary]), strict=True)
