"""Where a flow jumps, so that a smooth one cannot stand for it."""

import numpy as np
from scipy import ndimage

from ..._ops.resample import block_mean
from ..._ops.smooth import gaussian
from . import thresholds
from .coarse import Attempt

_LAG = 2  # cells


def is_scene(flow: np.ndarray, sure: np.ndarray) -> bool:
    """Whether a `flow` on cells jumps all over the frame, as it does between many objects.

    A jump is a second difference that stands far above the others, over cells that are `sure`.
    """
    bends, seen = np.zeros(sure.shape, np.float32), np.zeros(sure.shape, bool)
    before, here, after = slice(-2 * _LAG), slice(_LAG, -_LAG), slice(2 * _LAG, None)
    for axis in range(sure.ndim):
        moves, known = np.moveaxis(flow, axis + 1, 1), np.moveaxis(sure, axis, 0)
        both = known[before] & known[after]
        bend = np.linalg.norm(moves[:, before] - 2 * moves[:, here] + moves[:, after], axis=0)
        np.maximum(out := np.moveaxis(bends, axis, 0)[here], bend * both, out=out)
        np.moveaxis(seen, axis, 0)[here] |= both
    if seen.sum() < thresholds.LEAST_SCENE:
        return False
    typical = float(np.median(bends[seen]))
    jumps = bends > max(thresholds.JUMP, thresholds.JUMP_OVER_MEDIAN * typical)
    pieces, _ = ndimage.label(jumps, np.ones((3,) * sure.ndim))
    jumps &= (np.bincount(pieces.ravel()) >= 2 * thresholds.LEAST_JUMP)[pieces]
    near = ndimage.maximum_filter(jumps, 2 * thresholds.SCENE_REACH + 1)
    return bool(near[seen].mean() > thresholds.SCENE)


def where_better(piecewise: Attempt, smooth: Attempt) -> np.ndarray:
    """From 1 in cells near which the `piecewise` flow is to be kept, to 0 far from any.

    It is kept in each region where the two part and the smooth one fails, if it clearly matches
    better in some of that region.
    """
    cells = piecewise.correlation.cells
    apart = np.linalg.norm(piecewise.flow - smooth.flow, axis=0)
    apart = block_mean(apart, cells.step) > thresholds.APART
    rough, even = (1 - each.exact.agreement(0) for each in (piecewise, smooth))
    better = rough < thresholds.CLEARLY * even
    better &= piecewise.correlation.determined > 0.5
    apart &= better | ((even > thresholds.POOR) & (even > thresholds.CLEARLY * rough))
    apart &= smooth.exact.overlap > 0
    pieces, count = ndimage.label(apart, np.ones((3,) * apart.ndim))
    proofs = np.bincount(pieces[better], minlength=count + 1)
    kept = apart & (proofs >= thresholds.LEAST_JUMP)[pieces]
    return np.clip(2 * gaussian(ndimage.maximum_filter(kept, 2 * _LAG + 1), 0.8) - 0.5, 0, 1)
