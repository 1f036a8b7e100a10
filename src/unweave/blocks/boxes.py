"""Boxes of a bounded size within a volume."""

from collections.abc import Sequence

import numpy as np

from .volume import Box


def shrunk(
    shape: Sequence[int], voxels: float, aspect: np.ndarray | Sequence[float] | float = 1.0
) -> tuple[int, ...]:
    """The shape of that many `voxels` that fits in `shape`, and is nearest to `aspect`."""
    sides, ratios = list(shape), np.broadcast_to(aspect, len(shape))
    order = np.argsort(shape / ratios)
    for done, axis in enumerate(order):
        unit = (voxels / ratios[order[done:]].prod()) ** (1 / (len(shape) - done))
        sides[axis] = min(shape[axis], max(int(unit * ratios[axis] + 1e-6), 1))
        voxels /= sides[axis]
    return tuple(sides)


def around(centre: Sequence[float] | np.ndarray, size: Sequence[int], shape: Sequence[int]) -> Box:
    """The box of `size` within `shape` that is nearest to having that `centre`."""
    starts = np.clip(np.rint(centre - np.divide(size, 2)), 0, np.subtract(shape, size))
    return tuple(slice(int(a), int(a) + n) for a, n in zip(starts, size, strict=True))


def middle(box: Box) -> list[float]:
    return [(part.start + part.stop) / 2 for part in box]
