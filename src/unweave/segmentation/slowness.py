"""Slow feature analysis: the directions with most variance for their change from place to place."""

import numpy as np

from .._ops.points import thinned
from .cells import Grid

_CELLS = 4000


def scatters(
    rows: np.ndarray, grid: Grid, known: np.ndarray, count: int = _CELLS
) -> tuple[np.ndarray, np.ndarray, int]:
    """Over so many cells: the scatter of `rows`, and that of their change over a few cells.

    There is a row for each cell, and they are centred in place.
    """
    chosen = thinned(np.flatnonzero(known), count)
    here = np.unravel_index(chosen, known.shape)
    rows -= rows[chosen].mean(axis=0)
    lag = 3 if grid.ndim == 2 else 2
    local = np.zeros((rows.shape[1],) * 2)
    for axis, length in enumerate(known.shape):
        there = list(here)
        there[axis] = np.minimum(here[axis] + max(1, round(lag * grid.stretch[axis])), length - 1)
        steps = rows[np.ravel_multi_index(there, known.shape)] - rows[chosen]
        local += steps.T @ steps / known.ndim
    return (rows[chosen].T @ rows[chosen]).astype(float), local, len(chosen)
