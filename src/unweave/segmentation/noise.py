"""How noisy an image is."""

import itertools

import numpy as np

from .._ops.order import median
from .tiles import WHOLE, Tiles
from .tones import places


def noise_level(
    image: np.ndarray, mask: np.ndarray | None, lag: int = 1, tiles: Tiles = WHOLE
) -> float:
    """The standard deviation of the noise, from second differences along the two last long axes."""
    where = places(image.shape, mask, 30000, tiles)
    axes = np.flatnonzero(np.array(image.shape) > 2 * lag)[-2:]
    values = image[where]
    usable = (values > values.min()) & (values < values.max())  # clipping hides noise
    bend = np.zeros(len(values))
    for steps in itertools.product((-1, 0, 1), repeat=len(axes)):
        there = list(where)
        for axis, step in zip(axes, steps, strict=True):
            there[axis] = np.clip(where[axis], lag, image.shape[axis] - 1 - lag) + step * lag
        bend += image[tuple(there)] * (-2) ** steps.count(0)
        if mask is not None:
            usable &= mask[tuple(there)]
    if not usable.any() or not len(axes):
        return 0.0
    return float(median(np.abs(bend[usable]))) / 0.6745 / 6 ** (len(axes) / 2)
