"""Rows and columns of a detector that are dead or erratic, and their filling."""

from dataclasses import dataclass

import numpy as np
import scipy

from .._core.arrays import Array, namespace, to_device, to_host
from .._core.boxes import Box
from . import thresholds as t
from .frames import StripeFrame
from .sums import Sums

REACH = 6  # lines: how far a defective one's filling may come from
_PLACES = 128  # along a line, at which it is looked at


def line_sums(frame: StripeFrame, values: Array, window: Box, core: Box) -> Sums | None:
    """For the lines of an upright frame, sums over the `core` of `values` that are NaN if unknown.

    They are of 1, of whether there is a step along, of its size, and of the departure from the
    median of five lines: itself, its square, whether it stands out, and its sign where it does.
    """
    xp, step = namespace(values), max(frame.shape[1] // _PLACES, 1)
    rows = np.arange(core[1].start, min(core[1].stop, frame.shape[1] - 1))
    rows = rows[rows % step == 0] - window[1].start
    if not rows.size or values.shape[2] < 5:
        return None
    here, after = (xp.take(values, to_device(rows + k, values), axis=1) for k in (0, 1))
    lines = np.arange(values.shape[2])
    beside = np.pad(lines, 2, "reflect")
    a, b, c, d = (
        xp.take(here, to_device(beside[k : k + len(lines)], values), axis=2) for k in (0, 1, 3, 4)
    )
    low = xp.maximum(xp.minimum(a, b), xp.minimum(c, d))
    high = xp.minimum(xp.maximum(a, b), xp.maximum(c, d))
    low, high = xp.minimum(low, high), xp.maximum(low, high)
    apart, change = here - xp.minimum(xp.maximum(here, low), high), xp.abs(after - here)
    known = ~xp.isnan(apart + change)
    clear = xp.astype(xp.abs(apart) > 2 * (high - low), xp.float32)
    moves = xp.astype(change > 0, xp.float32)
    maps = xp.ones_like(here), moves, change, apart, apart**2, clear, clear * xp.sign(apart)
    sums = np.array([to_host(xp.sum(xp.where(known, each, 0.0), axis=1)) for each in maps])
    z, _, x = (
        slice(c.start - w.start, c.stop - w.start) for c, w in zip(core, window, strict=True)
    )
    return Sums(core[::2], sums[:, z, x])


@dataclass(frozen=True, eq=False)
class Defects:
    """The defective lines of an upright frame."""

    frame: StripeFrame
    dead: np.ndarray
    """For each slice and line, whether it is to be filled."""
    lone: bool
    """Whether any other has an offset that is far beyond those around it."""

    @classmethod
    def of(cls, frame: StripeFrame, sums: np.ndarray) -> Defects:
        """From the whole's `line_sums`."""
        count = sums[0]
        moves, change, mean, square, clear, signs = sums[1:] / np.maximum(count, 1)

        def around(values: np.ndarray, rank: int) -> np.ndarray:
            return scipy.ndimage.percentile_filter(values, rank, (1, 21), mode="mirror")

        near, wobble = around(change, 40), np.sqrt(np.maximum(square - mean**2, 0))
        usual, size = around(wobble, 80), np.sqrt(square)
        # A specimen's thin line is blurred over its neighbours, or else broken.
        beside = scipy.ndimage.maximum_filter(size, footprint=[[1, 0, 1]], mode="mirror")
        sharp = clear > np.where(size > 2 * beside, t.CLEAR[1], t.CLEAR[2])
        stuck = (moves < t.STUCK * around(moves, 40)) & (clear > t.CLEAR[0])
        erratic = (change > t.ERRATIC * around(change, 80)) & sharp & (near > 0)
        outlying = (size > t.LONE * around(size, 80)) & sharp & (near > 0)
        enough = count >= max(0.5 * count.max(), 24)
        dead = enough & (stuck | erratic | outlying & (wobble > t.ERRATIC * usual))
        wide = scipy.ndimage.binary_opening(dead, np.ones((1, REACH - 1), bool))
        dead &= ~wide & (dead.mean(1, keepdims=True) < 0.1)
        dead[:, [0, -1]] &= stuck[:, [0, -1]]  # with one neighbour, little else can be told
        return cls(
            frame, dead, bool((enough & outlying & (np.abs(signs) > 0.7) & ~dead)[:, 2:-2].any())
        )

    def filled(self, values: Array, window: Box) -> Array:
        """Floating-point `values` of a `window` of the volume, with those lines interpolated."""
        z, _, x = self.frame.box(window)
        dead = self.dead[z, x]
        if not dead.any():
            return values
        xp = namespace(values)
        lines = xp.asarray(self.frame.ordered(values), copy=True)
        for number in np.flatnonzero(dead.any(1) & ~dead.all(1)).tolist():
            good, plane = np.flatnonzero(~dead[number]), lines[number, ...]
            for line in np.flatnonzero(dead[number]).tolist():
                at = np.searchsorted(good, line)
                left, right = good[np.clip([at - 1, at], 0, len(good) - 1)].tolist()
                share = (line - left) / (right - left) if right > left else 0.0
                guess = (1 - share) * plane[:, left] + share * plane[:, right]
                lines[number, :, line] = xp.where(xp.isnan(guess), plane[:, line], guess)
        return self.frame.restored(lines, values.ndim)
