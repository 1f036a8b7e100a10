"""Synthesis: each class painted in its mean value."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from .._core.arrays import Array, is_numpy, namespace, to_device
from .._core.scan import Scan
from .._ops.labels import label_sums, looked_up
from ..blocks import Block, Output
from ._passes import Passes


def painted(passes: Passes, maps: Sequence[Array], n_classes: int) -> Array:
    """The image as its `maps` of classes tell it. Each paints what those before it left."""
    means: list[np.ndarray] = []
    for done in range(len(maps)):
        rest = partial(_rest, n_classes, tuple(means))
        totals = np.sum(passes.reduce(rest, "Averaging the classes", *maps[: done + 1]), axis=0)
        means.append(totals[1:] / np.maximum(totals[0], 1))
        means[-1][:, 0] = 0
    return passes.apply(partial(_paint, means), [Output(np.float64, channels=True)], *maps)[0]


def _rest(
    n_classes: int, means: Sequence[np.ndarray], scan: Scan, _: Block, *maps: Array
) -> np.ndarray:
    """For each class of the last of the `maps`: its size, and what is left of each channel."""
    maps = _beside(scan, maps)
    xp, rows = namespace(scan.data), [label_sums(maps[-1], n_classes + 1)]
    for channel in range(scan.data.shape[0]):
        rest = xp.astype(scan.data[channel, ...], xp.float64)
        if scan.mask is not None:
            rest[~scan.mask] = 0
        for table, labels in zip(means, maps, strict=False):
            rest -= looked_up(table[channel], labels)
        rows.append(label_sums(maps[-1], n_classes + 1, rest))
    return np.array(rows)


def _paint(means: Sequence[np.ndarray], scan: Scan, _: Block, *maps: Array) -> Iterator[Array]:
    xp = namespace(scan.data)
    paint = xp.zeros(scan.data.shape, dtype=xp.float64, device=scan.data.device)
    for table, labels in zip(means, _beside(scan, maps), strict=True):
        for channel, row in enumerate(table):
            paint[channel, ...] += looked_up(row, labels)
    yield scan.like_input(paint)


def _beside(scan: Scan, maps: Sequence[Array]) -> tuple[Array, ...]:
    """The `maps` on the device of `scan`: lazy ones come from the host."""
    return tuple(to_device(labels, scan.data) if is_numpy(labels) else labels for labels in maps)
