"""Synthesis: each class painted in its mean value."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from .._array import Array, is_numpy, namespace, to_device
from .._input import Scan
from ..blocks import Block, Output
from ..ordinal.tally import looked_up, sums, tally
from ._parts import Parts


def painted(parts: Parts, maps: Sequence[Array], n_classes: int) -> Array:
    """The image as its `maps` of classes tell it. Each paints what those before it left."""
    means: list[np.ndarray] = []
    for done in range(len(maps)):
        rest = partial(_rest, n_classes, tuple(means))
        totals = np.sum(parts.each(rest, "Averaging the classes", maps[: done + 1]), axis=0)
        means.append(totals[1:] / np.maximum(totals[0], 1))
        means[-1][:, 0] = 0
    return parts.maps(partial(_paint, means), [Output(np.float64, channels=True)], maps)[0]


def _rest(
    n_classes: int, means: Sequence[np.ndarray], scan: Scan, _: Block, *maps: Array
) -> np.ndarray:
    """For each class of the last of the `maps`: its size, and what is left of each channel."""
    maps = _beside(scan, maps)
    xp, rows = namespace(scan.data), [tally(maps[-1], n_classes)]
    for channel in range(scan.data.shape[0]):
        rest = xp.astype(scan.data[channel, ...], xp.float64)
        if scan.inside is not None:
            rest[~scan.inside] = 0
        for table, labels in zip(means, maps, strict=False):
            rest -= looked_up(table[channel], labels)
        rows.append(sums(maps[-1], n_classes, rest))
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
