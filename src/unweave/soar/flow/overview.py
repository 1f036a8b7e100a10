"""What one pass over a frame learns: a copy that fits in memory, and the range of its values."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._core.boxes import reduced
from ..._core.scan import Scan
from ..._core.volume import Volume
from ..._ops.resample import block_mean
from .cells import Cells
from .grey import GreyRange, thinned
from .pyramid import Frame, ranked
from .tiles import Tiling


@dataclass(frozen=True, eq=False)
class ReducedFrame:
    """A frame, with its overview."""

    volume: Volume
    ranks: Frame
    """Of the means over `bins`."""
    bins: Cells
    grey: GreyRange

    @classmethod
    def of(cls, volume: Volume, bins: Cells) -> ReducedFrame:
        tiles = Tiling(volume, max(bins.step))
        found = tiles.each(partial(_binned, bins.step), 40, "Reading the frames")
        sample = np.hstack([some for _, (_, _, some) in found])
        if not sample.size:
            raise volume.nothing_inside()
        values = np.empty((volume.channels, *bins.shape), found[0][1][0].dtype)
        mask = np.empty(bins.shape, bool)
        for box, (means, inside, _) in found:
            values[:, *reduced(box, bins.step)], mask[reduced(box, bins.step)] = means, inside
        ranks = ranked(values, None if mask.all() else mask)
        return cls(volume, ranks, bins, GreyRange.of(sample))


def _binned(step: tuple[int, ...], scan: Scan) -> tuple[np.ndarray, np.ndarray | bool, np.ndarray]:
    """The means of a tile's bins, which of those hold a voxel that is inside, and some values."""
    sample = thinned(scan.data, scan.mask)
    if max(step) == 1:
        return scan.data, True if scan.mask is None else scan.mask, sample
    if scan.mask is None:
        return block_mean(scan.data.astype(float), step), True, sample
    weight = block_mean(scan.mask.astype(np.float32), step)
    total = block_mean(np.where(scan.mask, scan.data, 0).astype(float), step)
    return total / np.maximum(weight, 1e-9), weight > 0, sample
