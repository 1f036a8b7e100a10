"""The main wavelength and direction of one class."""

from typing import NamedTuple

import numpy as np
import scipy.fft
from scipy.ndimage import gaussian_filter1d

from .._core.arrays import Array, to_host
from .._core.boxes import Box
from .._ops.smooth import gaussian
from ..spectral.loggabor import norm
from ..spectral.spectrum import multiplicity, signed_indices
from .cells import Grid

_SIDE = {2: 512, 3: 96}  # voxels
_BINS = 24  # to an octave


class Fabric(NamedTuple):
    kind: str | None
    """One of "stripes", "sheets", "fibres" and "grains" (no one direction). None if flat."""
    wavelength: float | None
    direction: tuple[float, ...] | None
    """The normal of stripes and sheets, or the axis of fibres."""


def densest(own: Array) -> Box:
    """A box of bounded size where `own` is most common."""
    side, ones = _SIDE[own.ndim], (1.0,) * own.ndim
    grid = Grid.over(own.shape, ones, side / 8)
    peak = np.unravel_index(gaussian(to_host(grid.sums(own)), 2).argmax(), grid.shape)
    starts = np.clip(
        (np.array(peak) - 3.5) * side / 8, 0, np.maximum(np.array(own.shape) - side, 0)
    )
    return tuple(slice(int(start), int(start) + side) for start in starts)


def measure(values: np.ndarray, within: np.ndarray, spacing: tuple[float, ...]) -> Fabric:
    """The octave in which `values` vary most `within` a region, and the shape of its power."""
    values = np.where(within, values - values[within].mean(), 0)
    if not np.ptp(values[within]):
        return Fabric(None, None, None)
    taper = gaussian(np.pad(within, 4), 2)[(slice(4, -4),) * within.ndim] ** 2
    power = np.abs(scipy.fft.rfftn(np.float32(values / np.abs(values).max()) * taper)) ** 2
    power = (power * multiplicity(values.shape[-1])).ravel()[1:]
    lengths = np.multiply(values.shape, spacing)
    axes = [k / n for k, n in zip(signed_indices(values.shape), lengths, strict=True)]
    radius = norm(np.ix_(*axes)).ravel()[1:]
    power = power * np.minimum(radius / radius.min() / 6, 1) ** 4  # shading is no wavelength
    bins = (np.log2(radius / radius.min()) * _BINS).astype(int)
    peak = gaussian_filter1d(np.bincount(bins, power), _BINS / 6, mode="constant").argmax()
    near = np.flatnonzero(np.abs(bins - peak) <= _BINS / 3)
    weight, radius = power[near], radius[near]
    wavelength = float(1 / np.average(radius, weights=weight))
    places = np.unravel_index(near + 1, tuple(map(len, axes)))
    units = np.array([axis[place] for axis, place in zip(axes, places, strict=True)]) / radius
    shares, directions = np.linalg.eigh((units * weight) @ units.T / weight.sum())
    if shares[-1] > 2.5 * shares[-2]:
        kind, direction = "stripes" if len(shares) == 2 else "sheets", directions[:, -1]
    elif len(shares) == 3 and shares[1] > 2.5 * shares[0] and min(values.shape) > 1:
        kind, direction = "fibres", directions[:, 0]
    else:
        return Fabric("grains", wavelength, None)
    direction = direction * np.sign(direction[np.abs(direction).argmax()])
    return Fabric(kind, wavelength, tuple(direction.tolist()))
