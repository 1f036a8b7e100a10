"""The frame of one value that shifting, turning or stitching an image leaves around it."""

import numpy as np

from .._ops.outliers import is_measured
from .circles import differing, hull

_STRAIGHT = np.radians(3)  # by which an edge may differ from a rectangle's
_AREA = 0.55  # that a picture must fill, unless its values all lie apart from the frame's
_SLICES = 16


def find(slices: np.ndarray, value: np.ndarray) -> np.ndarray | None:
    """Where the frame can be in any of `slices`, ordered ``channel, slice, y, x``, or None.

    It is all that lies outside a rectangle of measured values, and has the one `value`. If no
    measured value is near that, it can be anywhere.
    """
    slices = slices[:, :: 1 + slices.shape[1] // _SLICES]
    varies = differing(slices, value)
    outsides = [_beyond_rectangle(plane) for plane in varies if plane.any()]
    found = [outside for outside in outsides if outside is not None]
    if not found or len(found) < len(outsides) / 2:
        return None
    rest = slices[:, varies].astype(float)
    rest = rest[:, :: 1 + rest.shape[1] // 20000]
    if not is_measured(rest.sum(axis=0)):
        return None  # a flat square on a flat ground is an object
    low, high = np.nanquantile(rest, [0.005, 0.995], axis=1)
    if (np.maximum(low - value, value - high) > 0.5 * (high - low)).any():
        return np.ones(varies.shape[1:], bool)
    return np.any(found, axis=0) if np.mean(found) < 1 - _AREA else None


def _beyond_rectangle(varies: np.ndarray) -> np.ndarray | None:
    """What is outside the rectangle that `varies` fills, if it fills one. It may be cropped."""
    corners = hull(varies)
    if corners is None:
        return None
    starts, sides = corners, np.roll(corners, -1, axis=0) - corners
    on_border = (sides == 0) & ((starts == 0) | (starts == np.array(varies.shape) - 1))
    edges = sides[~on_border.any(axis=1)]
    lengths, angles = np.hypot(*edges.T), np.arctan2(*edges.T)
    alike = np.cos(4 * (angles[:, None] - angles)) > np.cos(4 * _STRAIGHT)
    straight = (alike @ lengths).max(initial=0)
    if straight < 0.9 * min(*np.ptp(corners, axis=0)) or straight < 0.7 * lengths.sum():
        return None
    outside = ~_within(starts, sides, varies.shape, 0)
    rim = ~outside & ~_within(starts[~on_border.any(axis=1)], edges, varies.shape, 2)
    filled = varies[~outside].mean()
    return outside if filled > 0.5 and varies[rim].mean() > 0.6 * filled else None


def _within(
    starts: np.ndarray, sides: np.ndarray, shape: tuple[int, ...], depth: float
) -> np.ndarray:
    """The pixels that lie `depth` or more to the left of each side of a convex polygon."""
    (y, x), (dy, dx) = starts.T[..., None], sides.T[..., None]
    # Pixel (row, column) is to the left where dy * column >= bound.
    bounds = dx * (np.arange(shape[0]) - y) + dy * x + depth * np.hypot(dy, dx)
    limits = bounds / np.where(dy == 0, 1, dy)
    first = limits.max(axis=0, where=dy > 0, initial=-np.inf)
    last = limits.min(axis=0, where=dy < 0, initial=np.inf)
    first[((dy == 0) & (bounds > 0)).any(axis=0)] = np.inf
    columns = np.arange(shape[1])
    return (first[:, None] <= columns) & (columns <= last[:, None])
