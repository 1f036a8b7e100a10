"""Grow seeds into regions, by merging the superpixels around them."""

import numpy as np

from ..cells import Grid, renumbered, spread_out
from ..merging import NEVER, merge, network
from ..pairs import Cues, PairFeatures

_CERTAIN = 30.0  # log odds


def on_cells(grid: Grid, seeds: np.ndarray) -> np.ndarray:
    """The class with most seeds in each cell, or −1. `seeds` count from 1 here, and 0 is none.

    Each class's seeds are counted as shares of them all, so that a rare class is heard.
    """
    votes = grid.counts(seeds, int(seeds.max()))
    votes = votes / votes.sum(axis=tuple(range(1, votes.ndim)), keepdims=True).clip(min=1)
    return np.where(votes.any(axis=0), votes.argmax(axis=0), -1)


def grow(maps: PairFeatures, superpixels: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Merge as usual, but always the regions of one class of `seeds`, and never those of two."""
    pinned, count = seeds >= 0, int(seeds.max()) + 1
    disputed = (
        np.count_nonzero(_votes(superpixels[pinned], seeds[pinned], superpixels.max() + 1), 1) > 1
    )
    split = superpixels * count + disputed[superpixels] * spread_out(seeds, pinned)

    def named(labels: np.ndarray) -> np.ndarray:
        votes = _votes(labels[pinned], seeds[pinned], labels.max() + 1)
        return np.where(votes.any(axis=1), votes.argmax(axis=1), -1)

    def classifier(labels: np.ndarray, pairs: np.ndarray, cues: Cues) -> np.ndarray:
        a, b = named(labels)[pairs.T]
        told = np.where(a == b, _CERTAIN, NEVER)
        return np.where((a >= 0) & (b >= 0), told, network(labels, pairs, cues))

    merged = merge(
        maps, renumbered(np.where(superpixels >= 0, split, -1)), count, classifier, pinned
    )
    return np.append(named(merged.labels), -1)[merged.labels]


def _votes(groups: np.ndarray, classes: np.ndarray, count: int = 0) -> np.ndarray:
    table = np.zeros((max(count, int(groups.max()) + 1), int(classes.max()) + 1))
    np.add.at(table, (groups, classes), 1)
    return table
