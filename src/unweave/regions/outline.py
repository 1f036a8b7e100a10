"""From the classes' logits on cells to a label and a confidence at every voxel."""

import math
from collections.abc import Sequence

import numpy as np

from .._threads import parallel, spans
from ..filters._grid import interpolate
from ..ordinal.blur import blur
from .cells import Grid

_WEIGHT = {2: 2.0, 3: 3.5}  # of the voxels' own codes, which a volume has more of to average


def top_two(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of `scores` is highest at each place, and by how much."""
    winner = np.zeros(scores.shape[1:], np.min_scalar_type(len(scores)))
    best, second = scores[0].copy(), np.full(winner.shape, -np.inf, np.float32)
    for k, score in enumerate(scores[1:], start=1):
        np.maximum(winner, (score > best) * winner.dtype.type(k), out=winner)
        np.maximum(second, np.minimum(best, score), out=second)
        np.maximum(best, score, out=best)
    return winner, best - second


def outline(
    logits: np.ndarray,
    trust: np.ndarray,
    grid: Grid,
    codes: Sequence[np.ndarray],
    shares: Sequence[np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Each voxel's class, and a confidence that is at most the `trust` of its cell.

    The logits are interpolated. Close to a boundary the voxels' own `codes` then tip the balance,
    by their likelihood under the `shares` that each class has of each code.
    """
    tables = [
        np.pad(np.log(s + 0.2 / s.shape[1]), [(0, 0), (1, 0)]).astype(np.float32) for s in shares
    ]
    sigma = 0.5 * grid.stretch * grid.cell
    halo = math.ceil(3 * sigma[0])
    labels = np.empty(grid.voxels, np.min_scalar_type(len(logits)))
    confidence = np.empty(grid.voxels, np.float32)
    across = [grid.positions(axis, slice(0, n)) for axis, n in enumerate(grid.voxels)][1:]

    def decide(rows: slice) -> None:
        down = np.clip(grid.positions(0, rows), 0, grid.shape[0] - 1)
        near = slice(int(down[0]), math.ceil(down[-1]) + 1)
        at = [down - near.start, *across]
        scores = interpolate(logits[:, near], at)
        wide = slice(max(rows.start - halo, 0), rows.stop + halo)
        for k in range(len(scores) if tables else 0):
            own = np.asarray(sum(t[k].take(c[wide]) for t, c in zip(tables, codes, strict=True)))
            scores[k] += (
                _WEIGHT[grid.ndim]
                * blur(own, sigma)[rows.start - wide.start : rows.stop - wide.start]
            )
        labels[rows], margin = top_two(scores)
        confidence[rows] = np.tanh(margin / 10) * interpolate(trust[near], at)

    parallel(decide, spans(len(labels), max(4 * halo, 2**17 // labels[0].size)))
    return labels, confidence
