"""What one pass over a frame learns: a copy that fits in memory, and the range of its values."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._core.boxes import reduced
from ..._core.scan import Scan
from ..._core.volume import Volume
from ..._ops.resample import block_mean
from . import thresholds
from .cells import Cells
from .pyramid import Frame, ranked
from .tiles import Tiles

_SAMPLE = 1 << 12  # values of a tile, at least


@dataclass(frozen=True, eq=False)
class GreyRange:
    """Where nearly all the values of each channel start, and how far those of any reach."""

    low: np.ndarray
    span: float

    @classmethod
    def of(cls, sample: np.ndarray) -> GreyRange:
        percent = thresholds.CLIP_PERCENT
        low, high = np.percentile(sample, [percent, 100 - percent], axis=1)
        return cls(low, float((high - low).max() or np.ptp(sample, axis=1).max() or 1))

    def frame(self, scan: Scan) -> Frame:
        """The `scan` with that range as 0 to 1. Values far beyond it, as hot voxels, are clipped."""
        values, far = np.empty(scan.data.shape, np.float32), thresholds.CLIP_SPANS
        for out, channel, low in zip(values, scan.data, self.low, strict=True):
            np.clip((channel - low) / self.span, -far, 1 + far, out=out)
        return Frame(values if scan.mask is None else np.where(scan.mask, values, 0), scan.mask)


@dataclass(frozen=True, eq=False)
class Overview:
    volume: Volume
    ranks: Frame
    """Of the means over `bins`."""
    bins: Cells
    grey: GreyRange

    @classmethod
    def of(cls, volume: Volume, bins: Cells) -> Overview:
        tiles = Tiles(volume, max(bins.step))
        found = tiles.each(partial(_binned, bins.step), 40, "Reading the frames")
        sample = np.hstack([some for _, (_, _, some) in found])
        if not sample.size:
            raise volume.nothing_inside()
        values = np.empty((volume.channels, *bins.shape), found[0][1][0].dtype)
        mask = np.empty(bins.shape, bool)
        for box, (means, inside, _) in found:
            values[(..., *reduced(box, bins.step))], mask[reduced(box, bins.step)] = means, inside
        ranks = ranked(values, None if mask.all() else mask)
        return cls(volume, ranks, bins, GreyRange.of(sample))


def _binned(step: tuple[int, ...], scan: Scan) -> tuple[np.ndarray, np.ndarray | bool, np.ndarray]:
    """The means of a tile's bins, which of those hold a voxel that is inside, and some values."""
    inside = scan.data.reshape(len(scan.data), -1) if scan.mask is None else scan.data[:, scan.mask]
    sample = inside[:, :: inside.shape[1] // _SAMPLE // 2 * 2 + 1].astype(float)
    if max(step) == 1:
        return scan.data, True if scan.mask is None else scan.mask, sample
    if scan.mask is None:
        return block_mean(scan.data.astype(float), step), True, sample
    weight = block_mean(scan.mask.astype(np.float32), step)
    total = block_mean(np.where(scan.mask, scan.data, 0).astype(float), step)
    return total / np.maximum(weight, 1e-9), weight > 0, sample
