"""What the surroundings of a voxel are like: the features of textures, pooled over three widths.

A stored model depends on the order and the meaning of these features.
"""

import numpy as np

from ..._core.arrays import Array, namespace, to_device
from ..cells import Grid
from ..features import ENERGY, ORDER, FeatureExtractor, FeatureMaps
from ..tiles import WHOLE, Tiles

SIGMAS = 0, 1.5, 3
"""Of the pooling, in cells."""
UNTURNED = 4
"""A further family: the mean and the deviation of the energies over their directions."""


def unpooled(described: FeatureMaps, extractor: FeatureExtractor) -> Array:
    """The maps of `described`, and then those of the family `UNTURNED`."""
    features = described.features
    xp, more = namespace(features), []
    for bands in _by_wavelength(extractor):
        own = described.grid.blur(xp.take(features, to_device(bands, features), axis=0), 0.7)
        more += [xp.mean(own, axis=0, keepdims=True), xp.std(own, axis=0, keepdims=True)]
    return xp.concat([features, *more])


def columns(extractor: FeatureExtractor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each feature: its place in `SIGMAS`, its place among the `unpooled`, and its family.

    SOAR histograms need the widest pooling to hold enough tokens.
    """
    families = np.append(extractor.families, [UNTURNED] * 2 * len(_by_wavelength(extractor)))
    pool, source = np.nonzero((families != ORDER) | np.equal(SIGMAS, SIGMAS[-1])[:, None])
    return pool, source, families[source].astype(int)


def shared(extractor: FeatureExtractor, spacing: tuple[float, ...]) -> np.ndarray:
    """Which features mean the same at another voxel size."""
    own = extractor.shared_with(spacing)
    whole = [own[extractor.families == ENERGY][bands].all() for bands in _by_wavelength(extractor)]
    return np.append(own, np.repeat(whole, 2).astype(bool))[columns(extractor)[1]]


def filled(grid: Grid, mask: Array | None) -> Array | None:
    """The share of each cell that is inside."""
    return None if mask is None else grid.sums(mask) / to_device(np.float32(grid.sizes), mask)


def pooled(
    maps: Array, weights: Array | None, grid: Grid, sigma: float, tiles: Tiles = WHOLE
) -> Array:
    """Weighted Gaussian means of `maps`, within each of the `tiles`."""
    xp = namespace(maps)
    if not sigma:
        return maps
    if weights is not None:
        sums = pooled(xp.concat([maps * weights, weights[None, ...]]), None, grid, sigma, tiles)
        return sums[:-1, ...] / xp.clip(sums[-1:, ...], min=1e-12)
    parts = [grid.blur(maps[:, *box], sigma) for box in tiles.boxes(grid.shape)]
    return parts[0] if len(parts) == 1 else xp.concat(parts, axis=tiles.axis + 1)


def _by_wavelength(extractor: FeatureExtractor) -> list[np.ndarray]:
    lengths = np.array([band.wavelength for band in extractor.bands])
    return [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
