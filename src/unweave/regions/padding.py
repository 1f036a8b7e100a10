"""The constant that a CT reconstruction writes outside its circle."""

import numpy as np
from scipy.spatial import ConvexHull, QhullError


def find(
    data: np.ndarray, inside: np.ndarray | None, spacing: tuple[float, ...]
) -> np.ndarray | None:
    """Where the padding is, in a shape that broadcasts to the image's, or None.

    It is all that lies outside a circle about as wide as the image (in a volume, a cylinder along
    any axis), if that has a single value. The same value within the circle is not padding.
    """
    shape = data.shape[1:]
    if inside is not None and not inside[np.ix_(*[[0, -1]] * len(shape))].any():
        return None  # the mask has seen to the corners, and what it hides must have no say
    for axis in [None] if len(shape) == 2 else range(3):
        slices = data[:, None] if axis is None else np.moveaxis(data, axis + 1, 1)
        steps = np.array([step for a, step in enumerate(spacing) if a != axis])
        corners = slices[:, 0][:, [0, 0, -1, -1], [0, -1, 0, -1]]
        agree = (corners[:, :, None] == corners[:, None]).all(axis=0).sum(axis=0)
        if min(slices.shape[2:]) < 16 or agree.max() < 3:
            continue
        value = corners[:, agree.argmax(), None, None]
        varies = np.zeros(slices.shape[2:], bool)
        for index in range(slices.shape[1]):
            varies |= (slices[:, index] != value).any(axis=0)
        outside = _beyond_circle(varies, steps / steps.min())
        if outside is None or np.ptp(slices[:, :: 1 + slices.shape[1] // 8, varies] * 1.0) == 0:
            continue  # a flat disc on a flat ground is an object
        outside = outside if axis is None else np.expand_dims(outside, axis)
        if inside is None or (inside & ~outside).any():
            return outside
    return None


def _beyond_circle(varies: np.ndarray, steps: np.ndarray) -> np.ndarray | None:
    """What is outside the circle that bounds `varies`, if a circle does."""
    rows = np.flatnonzero(varies.any(axis=1))
    ends = varies[rows].argmax(axis=1), varies.shape[1] - 1 - varies[rows, ::-1].argmax(axis=1)
    points = np.vstack([np.stack([rows, end], axis=1) for end in ends])
    try:
        points = points[ConvexHull(points).vertices]
    except (QhullError, ValueError):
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
    edge, (low, high) = distance[varies].max(), np.quantile(reach[on], [0.1, 0.9])
    inner = edge - 0.1 if high - low < steps.max() else reach[on].min() - 1
    ring = varies[(distance < low) & (distance > low - 2)]
    wide = 2 * radius > 0.85 * (steps * varies.shape).min()
    if not wide or edge > radius + play or on.mean() < 0.6 or ring.mean() < 0.3:
        return None
    outside = (distance > inner) & ~varies
    return outside if outside.mean() > 0.005 else None
