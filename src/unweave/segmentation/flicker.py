"""A gain that jumps from slice to slice, as in serial sections and FIB-SEM stacks.

The structure goes on through such a jump, and every phase moves at once. A real layer is blurred
over several slices, or moves one phase alone.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from . import thresholds as t


class Flicker(NamedTuple):
    """``true = gain · seen + offset`` in each slice, in an overview's values."""

    gains: np.ndarray
    offsets: np.ndarray


def fit(slices: np.ndarray) -> Flicker | None:
    """From a row of local means for each slice. None if the slices are steady."""
    slices = slices[:, np.isfinite(slices).mean(axis=0) > 0.9].astype(float)
    if slices.shape[1] < 100:
        return None
    steps = np.array([_step(*pair) for pair in pairwise(slices)])
    dark, bright, fall, rise, error, likeness = steps.T
    contrast = np.median(bright - dark)
    jumps = (np.abs(rise) > np.maximum(t.JUMP * contrast, t.SURE_JUMP * error)) & (likeness > 0.5)
    if not jumps.any() or rise[1:] @ rise[:-1] > t.BLURRED_JUMPS * rise @ rise:
        return None
    ratio = fall[jumps] @ rise[jumps] / (rise[jumps] @ rise[jumps])
    if ratio < t.ALL_MOVE and jumps.sum() < max(4, 0.1 * len(jumps)):
        return None
    if jumps.mean() > 0.3:  # the small ones are flicker too
        jumps = likeness > 0.5

    # Dark and bright move in one `ratio`, so that there is a level which never moves.
    depth = max(1 - np.clip(ratio, 0, 1), 0.02)
    pivot = np.median(bright) - contrast / depth
    factors = np.maximum(1 + rise / np.maximum(bright - rise / 2 - pivot, 1e-6), 0.1)
    logs = np.cumsum([0, *np.log(factors) * jumps])
    gains = np.exp(logs.mean() - logs)
    return Flicker(gains, pivot * (1 - gains))


def _step(one: np.ndarray, other: np.ndarray) -> tuple[float, ...]:
    """Between two slices: the dark and the bright level, how far each moves, the standard error of
    the second move, and the slices' correlation."""
    both = np.isfinite(one + other)
    one, other = one[both], other[both]
    if len(one) < 50 or not (np.ptp(one) and np.ptp(other)):
        return 0.0, 0.0, 0.0, 0.0, np.inf, 0.0
    order = np.argsort(one + other)
    means, moves = (one + other)[order] / 2, (other - one)[order]
    dark, bright = slice(len(one) // 10), slice(len(one) // 2, None)
    rise = np.median(moves[bright])
    error = 1.9 * np.median(np.abs(moves[bright] - rise)) / np.sqrt(len(one) / 2)
    levels = np.median(means[dark]), np.median(means[bright])
    return *levels, np.median(moves[dark]), rise, error, np.corrcoef(one, other)[0, 1]
