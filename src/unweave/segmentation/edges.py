"""What an edge does to the labels of phases, and its undoing.

The blur between a dark and a bright phase is no grey one. Under phase contrast, a void is dark only
along its edge. Classes count from 0.
"""

import numpy as np

from .._core.arrays import Array, namespace
from .._ops.grid import cut
from .._ops.labels import looked_up
from .._ops.morphology import behind, over_box, over_cross
from . import thresholds as t

RIM = 2
"""The voxels to either side by which a rim is told."""


def without_rims(grey: Array, mask: Array | None, levels: np.ndarray, labels: Array) -> Array:
    """A class between a darker and a brighter one stays only where it rests. `levels` ascend."""
    xp, levels = namespace(labels), levels.astype(np.float32)
    low = over_box(
        labels if mask is None else xp.where(mask, labels, 255), xp.minimum, [RIM] * grey.ndim
    )
    high = over_box(labels if mask is None else labels * mask, xp.maximum, [RIM] * grey.ndim)
    spans = np.pad(levels[2:] - levels[:-2], 1) * np.float32(t.RESTING)
    resting = over_cross(labels, xp.minimum) == over_cross(labels, xp.maximum)
    resting &= over_cross(grey, xp.maximum) - over_cross(grey, xp.minimum) < looked_up(
        spans, labels
    )
    rim = (low < labels) & (labels < high) & ~over_cross(resting, xp.logical_or)
    low, high, labels = low[rim], high[rim], xp.asarray(labels, copy=True)
    labels[rim] = xp.where(
        2 * grey[rim] > looked_up(levels, low) + looked_up(levels, high), high, low
    )
    return labels


def with_voids_filled(mask: Array | None, labels: Array) -> Array:
    """Class 0 also takes what it closely encloses of class 1, along every axis."""
    xp, dark = namespace(labels), labels == 0
    dark = dark if mask is None else dark & mask
    enclosed = labels == 1
    for axis in (axis for axis, n in enumerate(labels.shape) if n > t.WIDEST_VOID // 4):
        wall = over_box(dark, xp.logical_or, [RIM * (a != axis) for a in range(dark.ndim)])
        for reach in (t.WIDEST_VOID, -t.WIDEST_VOID):  # small gaps in the wall are closed
            enclosed &= behind(wall, xp.logical_or, axis, reach)
    return labels * ~enclosed


def dissolve_between_levels(
    tones: Array, mask: Array | None, centres: Array, labels: Array, confidence: Array
) -> None:
    """In place, for phases in any order and of any colour: by the levels along each axis."""
    xp = namespace(labels)
    before = xp.asarray(labels, copy=True)

    def dot(a: Array, b: Array) -> Array:
        return xp.sum(a * b, axis=1)

    for axis in range(labels.ndim):
        low, own, high = (cut(before, axis, slice(a, a - 2 * RIM or None)) for a in (0, 2, 4))
        where = xp.nonzero((low != own) & (own != high) & (low != high))
        line = [(*where[:axis], where[axis] + step, *where[axis + 1 :]) for step in range(5)]
        a, k, b = (before[line[step]] for step in (0, 2, 4))
        start, middle, end = (centres[xp.astype(label, xp.int64)] for label in (a, k, b))
        left, value, right = (tones[:, *line[step]].T for step in (1, 2, 3))
        down, up = middle - start, end - middle
        rim = (dot(down, up) > 0) & (dot(value - left, down) > t.RIM_SLOPE * dot(down, down))
        rim &= dot(right - value, up) > t.RIM_SLOPE * dot(up, up)
        rim &= xp.any(xp.abs(value - middle) > 1e-3, axis=1)  # exactly at its level, it is real
        if mask is not None:
            rim &= xp.all(xp.stack([mask[place] for place in line]), axis=0)
        share = (dot(value - start, down + up) / (dot(down + up, down + up) + 1e-12))[rim]
        where = tuple(index[rim] for index in line[2])
        labels[where] = xp.where(share > 0.5, b[rim], a[rim])
        confidence[where] = xp.astype(xp.clip(xp.abs(2 * share - 1), max=1.0), xp.float32)
