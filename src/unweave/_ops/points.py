"""Bounded samples of the places in a run."""

import numpy as np


def stratified(total: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """One random number from each of `count` equal runs of ``range(total)``, or all of them."""
    if total <= count:
        return np.arange(total)
    edges = np.linspace(0, total, count + 1).astype(np.int64)
    return rng.integers(edges[:-1], edges[1:])


def scattered(total: int, count: int) -> np.ndarray:
    """Places in golden-ratio steps, which fall in with no row or column of an image."""
    if total <= count:
        return np.arange(total)
    return (np.arange(count) * 0.6180339887 % 1 * total).astype(np.intp)


def thinned(index: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `index`, `scattered` and in order."""
    return index[np.sort(scattered(len(index), most))]
