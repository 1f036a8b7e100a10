"""Regions by clustering alone, for textures that are too thin, many or turned to be merged.

The features are mostly those that a turn leaves alone, so a vein is one class however it winds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg

from .._ops.grid import as_rows
from .._ops.kmeans import closest, kmeans
from .._ops.points import thinned
from . import thresholds as t
from .cells import renumbered
from .features import ENERGY, MEAN, TONE, FeatureExtractor, FeatureMaps
from .slowness import scatters

_SLOWEST = 8


@dataclass(frozen=True, eq=False)
class Regions:
    described: FeatureMaps
    maps: np.ndarray
    """The slowest combinations of the features, each weighted by its slowness."""
    slowness: np.ndarray
    """Each one's variance over that of its local change: near 1 within one texture."""

    @classmethod
    def of(cls, described: FeatureMaps, extractor: FeatureExtractor) -> Regions:
        grid, known = described.grid, described.known
        energies, levels, anisotropy = _by_wavelength(described, extractor)
        tones = np.sqrt(grid.blur(described.features[described.families == TONE], 0.7))
        parts = zip(t.REGION_WEIGHTS, (levels, anisotropy, energies, tones), strict=True)
        maps = np.concatenate([weight * _standardised(part, known) for weight, part in parts])
        rows = as_rows(grid.blur(maps, 1.5))
        total, local, count = scatters(rows, grid, known, 20000)
        local += (t.SLOW_RIDGE * np.trace(local) / len(local) + 1e-9 * count) * np.eye(len(local))
        ratios, directions = (a[..., : -_SLOWEST - 1 : -1] for a in scipy.linalg.eigh(total, local))
        weights = (directions * ratios * count**0.5).astype(np.float32)
        return cls(described, (weights.T @ rows.T).reshape(-1, *known.shape), ratios)

    @cached_property
    def halves(self) -> np.ndarray:
        return next(self.labellings(2))

    def labellings(self, count: int) -> Iterator[np.ndarray]:
        return _clustered(self.maps, self.described.known, count)

    @property
    def proofs(self) -> np.ndarray:
        """For a third class, a fourth and so on: each needs a slow direction of its own."""
        return self.slowness[1:] / max(t.FURTHER_SLOW, t.FURTHER_SHARE * self.slowness[0])

    def gap(self, family: int) -> np.ndarray:
        """How the `halves` differ in the mean of each feature of a `family`."""
        maps = self.described.features[self.described.families == family]
        one, other = (maps[:, self.halves == k].mean(axis=1) for k in (0, self.halves.max()))
        return one - other


def finest(described: FeatureMaps, extractor: FeatureExtractor, count: int) -> Iterator[np.ndarray]:
    """Clusters of the cells as they are, mostly by tone, for regions a few voxels wide."""
    known, means = described.known, described.features[described.families == MEAN]
    levels = _standardised(_by_wavelength(described, extractor)[1], known)
    maps = np.concatenate([_standardised(means, known), t.FINE_ENERGY * levels])
    return _clustered(described.grid.blur(maps, 0.5), known, count)


def _by_wavelength(described: FeatureMaps, extractor: FeatureExtractor) -> list[np.ndarray]:
    """The log energies, and for each wavelength their mean and deviation over the directions."""
    lengths = np.array([band.wavelength for band in extractor.bands])
    energies = described.features[described.families == ENERGY]
    if not len(lengths):
        return [np.zeros((1, *described.grid.shape), np.float32)] * 3
    blurred = described.grid.blur(energies[: len(lengths)], 0.7)
    each = [blurred[lengths == length] for length in np.unique(lengths)]
    return [energies, *(np.array([f(own, axis=0) for own in each]) for f in (np.mean, np.std))]


def _standardised(maps: np.ndarray, known: np.ndarray) -> np.ndarray:
    """With variances that add up to 1."""
    return maps / np.sqrt(maps[:, known].var(axis=1).sum() + 1e-6)


def _clustered(maps: np.ndarray, known: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """By k-means, and then again with ever more of the extremes clipped, which make specks."""
    rows = maps.reshape(len(maps), -1)[:, thinned(np.flatnonzero(known), 8000)].T
    for tail in (0, 0.03, 0.1, 0.25):
        low, high = np.quantile(rows, [tail, 1 - tail], axis=0).astype(np.float32)
        labels = closest(np.clip(maps.T, low, high).T, kmeans(rows.clip(low, high), count, 20))
        yield renumbered(np.where(known, labels.astype(int), -1))
