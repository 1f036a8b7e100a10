"""The constant that a CT reconstruction writes outside its circle."""

from functools import reduce

import numpy as np

from .._ops.grid import cut

_SLICES = 0.15  # the share of the slices that differ from the padding, at a place within the circle


def corner_value(corners: np.ndarray) -> np.ndarray | None:
    """The channels that three of a slice's four `corners` share, if they do."""
    corners = corners.reshape(len(corners), -1)
    agree = (corners[:, :, None] == corners[:, None]).all(axis=0).sum(axis=0)
    return corners[:, agree.argmax()] if agree.max() >= 3 else None


def find(slices: np.ndarray, value: np.ndarray, steps: np.ndarray) -> np.ndarray | None:
    """Where the padding is in each of `slices`, ordered ``channel, slice, y, x``, or None.

    It is all that lies outside a circle about as wide as they are, if that has the one `value`.
    The same value within the circle is not padding.
    """
    shares = differing(slices, value).mean(axis=0)
    outside = _beyond_circle(shares, steps / steps.min())
    if outside is None:
        return None
    within = slices[:, :: 1 + slices.shape[1] // 8, shares > _SLICES]
    flat = within.min() == within.max()  # a flat disc on a flat ground is an object
    return None if flat else outside


def differing(slices: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Where each of `slices` lacks the `value`, but for stray pixels among those that have it."""
    varies = (slices != value.reshape(-1, 1, 1, 1)).any(axis=0)
    return varies & (_count_around(varies, 3) > 9 // 2) & (_count_around(varies, 7) > 49 // 4)


def _count_around(marks: np.ndarray, side: int) -> np.ndarray:
    """In the square of that `side` around each pixel of each slice, mirrored at the borders."""
    counts = np.pad(marks.view(np.uint8), [(0, 0), *[(side // 2,) * 2] * 2], "symmetric")
    for axis in (1, 2):
        shifts = (cut(counts, axis, slice(k, k + marks.shape[axis])) for k in range(side))
        counts = reduce(np.add, shifts)
    return counts


def hull(varies: np.ndarray) -> np.ndarray | None:
    """The corners of the convex hull of some pixels, anticlockwise. None if it has no area."""
    from scipy.spatial import ConvexHull, QhullError

    rows = np.flatnonzero(varies.any(axis=1))
    ends = varies[rows].argmax(axis=1), varies.shape[1] - 1 - varies[rows, ::-1].argmax(axis=1)
    points = np.vstack([np.stack([rows, end], axis=1) for end in ends])
    try:
        return points[ConvexHull(points).vertices]
    except QhullError, ValueError:
        return None


def _beyond_circle(shares: np.ndarray, steps: np.ndarray) -> np.ndarray | None:
    """What is outside the circle that bounds those `shares` of the slices, if a circle does."""
    varies = shares > _SLICES
    points = hull(varies)
    if points is None:
        return None
    rim = points[((points > 0) & (points < np.array(varies.shape) - 1)).all(axis=1)] * steps
    on = np.ones(len(rim), bool)
    play = 1 + 0.015 * (steps * varies.shape).min()  # stitched and resampled scans are not so round
    for slack in (2 * play, play, play):  # pores that cut the rim put corners inside the circle
        if on.sum() < 8:
            return None
        terms = np.column_stack([2 * rim[on], np.ones(on.sum())])
        centre = np.linalg.lstsq(terms, (rim[on] ** 2).sum(axis=1))[0][:2]
        reach = np.linalg.norm(rim - centre, axis=1)
        radius = np.median(reach[on])
        on = reach > radius - slack
    y, x = np.ix_(
        *(np.arange(n) * s - c for n, s, c in zip(varies.shape, steps, centre, strict=True))
    )
    distance = np.hypot(y, x)
    reached, strays = distance[varies], int(0.02 * np.pi * radius / steps.max())
    edge = np.partition(reached, -1 - strays)[-1 - strays]
    low, high = np.quantile(reach[on], [0.1, 0.9])
    inner = edge - 0.1 if high - low < steps.max() else reach[on].min() - 1
    ring = shares[(distance < low) & (distance > low - 2)]
    wide = 2 * radius > 0.85 * (steps * varies.shape).min()
    if not wide or edge > radius + play or on.mean() < 0.6 or ring.mean() < 0.3:
        return None
    outside = (distance > inner) & ~varies
    return outside if outside.mean() > 0.005 else None
