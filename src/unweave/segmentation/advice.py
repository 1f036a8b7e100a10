"""Where another stroke would help most."""

from functools import partial

import numpy as np

from .. import blocks
from .._core.arrays import Array, to_host
from .._core.scan import Scan
from .._core.volume import Volume
from .._ops.smooth import gaussian
from ..blocks import Block
from ..blocks.operator import Stencil
from . import thresholds as t


def doubtful_places(volume: Volume, labels: Array, confidence: Array, count: int) -> np.ndarray:
    """The voxels with most doubt around them, in rows, and no two within one stroke of each other.

    A boundary is doubtful too, but only in a thin line, so a patch of doubt outweighs it.
    """
    sigma = t.STROKE * min(volume.spacing) / np.array(volume.spacing)
    work = Stencil(partial(_peaks, sigma, count), 20 + volume.reading_cost, (3 * sigma).tolist())
    found = blocks.reduce(work, volume, labels, confidence)
    chosen: list[np.ndarray] = []
    for _, place in sorted((peak for own in found for peak in own), key=lambda peak: -peak[0]):
        if all(np.any(np.abs(place - other) > t.STROKES_APART * sigma) for other in chosen):
            chosen.append(place)
    return np.array(chosen[:count], int).reshape(-1, volume.ndim)


def _peaks(
    sigma: np.ndarray, count: int, _: Scan, block: Block, labels: Array, confidence: Array
) -> list[tuple[float, np.ndarray]]:
    """The highest of a block, each with its height."""
    doubt = np.where(to_host(labels) > 0, 1 - to_host(confidence), 0)
    around = np.where(doubt > 0, gaussian(doubt, sigma), 0)[block.inner]
    reach = np.floor(t.STROKES_APART * sigma).astype(int)
    found: list[tuple[float, np.ndarray]] = []
    while len(found) < count and around.max() > 0:
        place = np.array(np.unravel_index(around.argmax(), around.shape))
        found.append((float(around.max()), place + [part.start for part in block.core]))
        around[*map(slice, np.maximum(place - reach, 0), place + reach + 1, strict=True)] = 0
    return found
