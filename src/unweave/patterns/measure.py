"""The direction and wavelength of a part of the spectrum, measured from its power."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..spectral._binning import STEPS
from ..spectral.logpolar import LogPolar
from ..spectral.sphere import sphere
from . import thresholds as t


@dataclass(frozen=True, eq=False)
class Shape:
    direction: tuple[float, ...] | None
    wavelength: float
    peak: np.ndarray | None = None
    """For planes, the frequency of the strongest peak."""
    purity: float = 0.0
    """The share of its squared gradient that lies in that peak: near 1 for a grating."""

    @classmethod
    def along(cls, axis: np.ndarray, wavelength: float) -> Shape:
        """With the `axis` signed so that its largest component is positive."""
        return cls(_signed(axis), wavelength)


def measure(table: LogPolar, kind: str, weight: np.ndarray) -> Shape:
    """Measure a pattern of `kind` that has the share `weight` of each cell's power."""
    power = weight * (table.resolved + 0.01 * table.power)
    frequency = 1 / _wavelength(table, power)
    if kind == "grains":
        return Shape(None, 1 / frequency)
    axis = _axis(table, power, kind)
    peak, purity = None, 0.0
    if kind == "planes":
        peak, purity = _peak(table, weight, power)
        if purity > t.GRATING:
            frequency = float(np.linalg.norm(peak))
            axis = peak / frequency
    return replace(Shape.along(axis, 1 / frequency), peak=peak, purity=purity)


def octaves(table: LogPolar, weight: np.ndarray) -> tuple[float, float]:
    """The log₂ of the radii between which lies the middle 80% of a pattern's power."""
    profile = (weight * table.resolved).sum(1)
    low, high = np.interp([0.1, 0.9], profile.cumsum() / profile.sum(), np.log2(table.radii))
    return low, high


def extrusion(table: LogPolar, weight: np.ndarray) -> tuple[float, ...] | None:
    """The axis of a thin stack, if the pattern hardly changes along it.

    No ring can show there, as the stack has no room for a wave of that length across it.
    """
    axis = int(table.resolution.argmax())
    squares = np.average(
        table.centres.reshape(weight.size, -1) ** 2, 0, (weight * table.power).ravel()
    )
    others = np.delete(squares, axis).mean()
    thin = (
        table.resolution[axis] ** 2 > 0.5 * others
        and table.resolution[axis] < 0.4 * table.sampling[axis]
    )
    along = squares[axis] - table.blur[axis]
    return tuple(np.eye(3)[axis].tolist()) if thin and along < 0.1 * others else None


def scatter(table: LogPolar, power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues (ascending, of sum 1) and eigenvectors of the power's directions."""
    values, vectors = np.linalg.eigh((power.ravel() @ table.dyads).reshape(table.sphere.ndim, -1))
    return values / values.sum(), vectors.T


def principal_axes(
    radii: np.ndarray, power: np.ndarray, spacing: Sequence[float]
) -> tuple[float, tuple[tuple[float, ...], ...]]:
    """The anisotropy of the `power` in a table's cells, and its axes from the longest.

    Waves too short for the coarsest axis are left out, as they cannot run every way.
    """
    nodes = sphere(len(spacing)).nodes
    weight = (radii * (radii <= max(0.5 / max(spacing), radii[0]))) @ power
    values, vectors = np.linalg.eigh((nodes.T * weight) @ nodes)
    anisotropy = float((values[-1] - values[0]) / (values[-1] + values[0] or 1))
    return anisotropy, tuple(_signed(vector) for vector in vectors.T)


def _signed(axis: np.ndarray) -> tuple[float, ...]:
    return tuple((axis * np.sign(axis[np.abs(axis).argmax()]) + 0.0).tolist())


def _axis(table: LogPolar, power: np.ndarray, kind: str) -> np.ndarray:
    """The normal of planes or the axis of fibres. A short wave tells it better than a long one."""
    power = power * table.radii[:, None] / table.radii[-1]
    vectors = scatter(table, power)[1]
    axis = vectors[0 if kind == "fibres" else -1]
    for _ in range(3):  # what lies far off belongs to something else
        square = np.minimum((table.sphere.nodes @ axis) ** 2, 1)
        off = square if kind == "fibres" else 1 - square
        width = 4 * np.average(off, weights=power.sum(0)) + np.radians(table.sphere.step) ** 2
        power = power * np.exp(-off / (2 * width))
        axis = scatter(table, power)[1][0 if kind == "fibres" else -1]
    return axis


def _wavelength(table: LogPolar, power: np.ndarray) -> float:
    """The geometric mean wavelength within about an octave of the strongest."""
    rows = np.arange(len(power))
    near = np.exp(-0.5 * ((rows[:, None] - rows) / (0.6 * STEPS)) ** 2)
    weight = power * near[(near @ power.sum(1)).argmax(), :, None]
    radius = np.maximum(table.lengths, table.radii[0])
    return float(np.exp(-np.average(np.log(radius), weights=weight)))


def _peak(table: LogPolar, weight: np.ndarray, resolved: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre of the strongest peak, by mean shift, and its share of the squared gradient."""
    peak = table.centres.reshape(weight.size, -1)[(resolved / table.sphere.area).argmax()]
    width = np.hypot(1.2 * table.resolution, 0.06 * np.linalg.norm(peak))
    # A thin stack spreads one peak over directions far apart: there, all the power near it counts.
    thin = table.resolution.min() < 0.1 * np.linalg.norm(peak) < table.resolution.max() / 2
    power = table.power if thin else table.power * weight
    close = np.abs(table.lengths - np.linalg.norm(peak)) < 5 * width.max()
    close &= (power > 1e-5 * power.max()) | (resolved > 1e-5 * resolved.max())
    centres, near = table.centres[close], power[close]
    for _ in range(8):
        points = centres * np.where(centres @ (peak / width**2) < 0, -1, 1)[:, None]
        square = (((points - peak) / width) ** 2).sum(1)
        peak = np.average(points, axis=0, weights=near * np.exp(-0.5 * square) + 1e-300)
    gradient = resolved * table.radii[:, None] ** 2
    return peak, float(gradient[close][square < 5].sum() / gradient.sum())
