"""From the classes' logits on cells to a label and a confidence at every voxel."""

import math
from collections.abc import Sequence

import numpy as np

from .._core.arrays import Array, is_numpy, namespace
from .._core.threadpool import parallel, spans
from .._ops.grid import blank
from .._ops.labels import looked_up, top_two
from .._ops.smooth import gaussian
from . import thresholds as t
from .cells import Grid


def outline(
    logits: Array, trust: Array, grid: Grid, codes: Sequence[Array], shares: Sequence[np.ndarray]
) -> tuple[Array, Array]:
    """Each voxel's class, and a confidence that is at most the `trust` of its cell.

    The logits are interpolated. Close to a boundary the voxels' own `codes` then tip the balance,
    by their likelihood under the `shares` that each class has of each code.
    """
    table = t.CODE_WEIGHT[grid.ndim] * _log_odds(shares) if shares else None
    sigma = 0.5 * grid.stretch * grid.cell
    halo, first = math.ceil(3 * sigma[0]), np.arange(len(sigma)) == 0
    xp, length = namespace(logits), grid.voxels[0]
    labels, confidence = (blank("empty", grid.voxels, k, logits) for k in ("uint8", "float32"))

    def decide(rows: slice) -> None:
        wide = slice(max(rows.start - halo, 0), rows.stop + halo)
        kept, joint = slice(rows.start - wide.start, rows.stop - wide.start), 0
        for code, share in zip(codes, shares, strict=True):
            joint = joint * (share.shape[1] + 1) + xp.astype(code[wide], xp.int64)

        def score(k: int) -> Array:
            smooth = grid.upsampled(logits[k], rows)
            if k and table is not None:
                own = gaussian(looked_up(table[k], joint), sigma * first)[kept]
                smooth += gaussian(own, sigma * ~first)
            return smooth

        labels[rows], margin = top_two(map(score, range(len(logits))))
        confidence[rows] = xp.tanh(margin / 10) * grid.upsampled(trust, rows)

    depth = max(4 * halo, 2**17 // math.prod(grid.voxels[1:])) if is_numpy(logits) else length
    parallel(decide, spans(length, depth))
    return labels, confidence


def _log_odds(shares: Sequence[np.ndarray]) -> np.ndarray:
    """For each class, the log odds against the first class of every combination of codes."""
    table = np.zeros((len(shares[0]), 1), np.float32)
    for share in shares:
        logs = np.pad(np.log(share + 0.2 / share.shape[1]), [(0, 0), (1, 0)])  # code 0 is outside
        odds = (logs - logs[0]).astype(np.float32)
        table = (table[:, :, None] + odds[:, None]).reshape(len(table), -1)
    return table
