"""The grey values that a flow is refined on."""

from dataclasses import dataclass, replace

import numpy as np

from ..._core.scan import Scan
from . import thresholds
from .pyramid import Frame

_SAMPLE = 1 << 12  # pairs of a tile, at least


@dataclass(frozen=True, eq=False)
class GreyRange:
    """Where nearly all the values of each channel start, and how far those of any reach."""

    low: np.ndarray
    span: float
    curves: tuple[np.ndarray | None, ...] = ()
    """The knots of each channel's tone curve: a row of values, and one of what they become."""

    @classmethod
    def of(cls, sample: np.ndarray) -> GreyRange:
        """From what is `thinned`. Of two neighbours the milder counts, so no hot voxel does."""
        pairs = sample.reshape(len(sample), -1, 2)
        low = np.percentile(pairs.max(axis=2), thresholds.CLIP_PERCENT, axis=1)
        high = np.percentile(pairs.min(axis=2), 100 - thresholds.CLIP_PERCENT, axis=1)
        return cls(low, float(max((high - low).max(), 0) or np.ptp(sample, axis=1).max() or 1))

    def toned(self, wanted: np.ndarray, own: np.ndarray) -> GreyRange:
        """With the curves that take a sample of its `own` values to the `wanted` ones."""
        return replace(self, curves=tuple(map(_tone_curve, wanted, own, strict=True)))

    def frame(self, scan: Scan) -> Frame:
        """The `scan` with that range as 0 to 1. Hot voxels far beyond it are clipped."""
        values, far = np.empty(scan.data.shape, np.float32), thresholds.CLIP_SPANS
        for out, channel, low in zip(values, scan.data, self.low, strict=True):
            np.clip((channel - low) / self.span, -far, 1 + far, out=out)
        for out, curve in zip(values, self.curves, strict=False):
            if curve is not None:
                out[...] = np.interp(out, *curve)
        return Frame(values if scan.mask is None else np.where(scan.mask, values, 0), scan.mask)


def thinned(channels: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """A few thousand pairs of neighbours among the voxels inside, with a row for each channel."""
    inside = channels.reshape(len(channels), -1) if mask is None else channels[:, mask]
    count = inside.shape[1]
    firsts = np.arange(0, count, count // _SAMPLE // 2 * 2 + 1)
    return inside[:, np.add.outer(firsts, (0, 1)).ravel().clip(max=count - 1)].astype(float)


def _tone_curve(wanted: np.ndarray, own: np.ndarray) -> np.ndarray | None:
    """That which matches the two histograms, if it explains clearly more than a line does."""
    if own.size < 8 * thresholds.TONE_KNOTS or not (np.ptp(own) and np.ptp(wanted)):
        return None
    shares = (1 - np.cos(np.linspace(0, np.pi, thresholds.TONE_KNOTS))) / 2  # denser in the tails
    knots = np.quantile([own, wanted], shares, axis=1).T
    knots = knots[:, np.unique(knots[0], return_index=True)[1]]
    toned = np.interp(own, *knots)
    if not np.ptp(toned):
        return None
    before, after = 1 - np.corrcoef([wanted, own, toned])[0, 1:]
    return knots if after < thresholds.TONE_GAIN * before - thresholds.LEAST_MISMATCH else None
