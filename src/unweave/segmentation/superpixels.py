"""Superpixels: many more regions than the image has textures, each within one."""

import numpy as np
import scipy.linalg
from skimage.measure import label as connected

from .._ops.grid import as_rows
from .._ops.kmeans import closest, kmeans
from .._ops.order import quantile
from .._ops.points import thinned
from . import thresholds as t
from .cells import renumbered, spread_out
from .crf import relabel
from .features import FeatureMaps
from .slowness import scatters


def oversegment(described: FeatureMaps, at_least: int = 1) -> np.ndarray:
    """Connected k-means clusters of the slow features, which change least from cell to cell."""
    grid, known = described.grid, described.known
    slow = slow_maps(described)
    change = grid.change(slow)
    flat = np.flatnonzero(known & (change <= quantile(change[known], t.CLUSTERED)))
    count = max(min(t.CLUSTERS, int(known.sum()) // 100), 6, 2 * at_least)
    centres = kmeans(as_rows(slow)[thinned(flat, 3000)], count, 8)
    labels = renumbered(np.where(known, closest(slow, centres).astype(int), -1))
    for _ in range(2):
        labels = relabel(described, labels)[0]
    return pieces(labels, at_least)


def slow_maps(described: FeatureMaps) -> np.ndarray:
    """The blurred features along the directions with most variance for their local change."""
    grid, known = described.grid, described.known
    rows = as_rows(grid.blur(described.features, 2.2 if grid.ndim == 2 else 1.5))
    total, local, count = scatters(rows, grid, known)
    local += np.diag(0.01 * (np.diag(local) + 0.1 * count * described.spread))
    ratios, directions = scipy.linalg.eigh(total, local)
    weights = (directions * np.maximum(ratios, 0) ** 0.4)[:, -t.DIRECTIONS :] * count**0.5
    return (weights.T.astype(np.float32) @ rows.T).reshape(-1, *known.shape)


def pieces(labels: np.ndarray, at_least: int = 1) -> np.ndarray:
    """The connected parts of each class. Small ones go to their neighbours."""
    parts = connected(labels + 1, connectivity=1)
    sizes = np.bincount(parts.ravel())
    sizes[0] = 0
    ranked = np.sort(sizes)[::-1]
    last_needed = ranked[min(at_least, len(ranked) - 1) - 1]
    smallest = min(t.SMALLEST * (labels.ndim - 1), sizes.sum() // 40, last_needed)
    large = sizes[parts] >= max(
        smallest, ranked[min(t.MOST_SUPERPIXELS + at_least, len(ranked) - 1)], 1
    )
    return renumbered(np.where(labels >= 0, spread_out(parts, large), -1))
