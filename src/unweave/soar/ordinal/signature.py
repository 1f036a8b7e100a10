"""What a whole image is classified by: histograms over a few scales, seen from a few distances.

Saved classifiers hold these features. A change to them needs a new classifier format.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage

from ..._ops.labels import label_shares, label_sums
from ..flow.pyramid import Frame
from .nearest import class_map
from .token import Token

Describe = Callable[[Frame, int], np.ndarray]
"""Gives the histograms of a frame, for tokens whose voxels are a number of steps apart."""

_SHRINK = 2**-0.5
_FADE = 0.7  # the weight of a scale against the one before: coarse histograms are noisier


def views(frame: Frame, scales: Sequence[int], describe: Describe) -> np.ndarray:
    """Three rows of square-root histograms: `frame` as it is, and as if 1.4 and 2 times as far."""
    doubled = [2 * scale for scale in scales]
    near = {scale: describe(*_at(frame, scale)) for scale in {*scales, *doubled}}
    shrunk = _shrunk(frame)
    rows = (
        [near[scale] for scale in scales],
        [describe(*_at(shrunk, scale)) for scale in scales],
        [near[scale] for scale in doubled],
    )
    return joined(rows)


def joined(rows: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    """A row of square roots for each view, from its histograms at each scale."""
    fading = _FADE ** np.arange(len(rows[0]))[:, None]
    return (np.sqrt(rows) * fading).reshape(len(rows), -1).astype(np.float16)


def histograms(
    token: Token, fine: np.ndarray, coarse: np.ndarray, frame: Frame, spacing: int
) -> np.ndarray:
    """The shares of three kinds of class, joined.

    They are the classes of the `fine` codewords; those split four ways, by whether the rank and the
    local contrast are above their medians; and those of the `coarse` codewords on the frame's
    detail, whose order a slope does not hide.
    """
    mask, detail = frame.mask, frame.detail(spacing).values
    if mask is not None and not mask.any():
        return np.zeros(n_features(len(fine), len(coarse)))
    contrast = Frame(np.abs(detail).mean(axis=0)[None], mask).blurred(0.7 * spacing).values[0]
    strong = contrast > np.median(contrast if mask is None else contrast[mask])
    bright = frame.values.mean(axis=0) > 0.5
    labels = class_map(rounded(frame.values), mask, token, fine, spacing).astype(np.int16)
    split = label_shares(
        label_sums(np.maximum(4 * labels - strong * np.int16(2) - bright, 0), 4 * len(fine) + 1)
    )
    of_detail = class_map(rounded(detail), mask, token, coarse, spacing)
    on_detail = label_shares(label_sums(of_detail, len(coarse) + 1))
    return np.concatenate([split.reshape(-1, 4).sum(axis=1), split, on_detail])


def n_features(n_fine: int, n_coarse: int) -> int:
    """The length of what `histograms` returns."""
    return 5 * n_fine + n_coarse


def rounded(ranks: np.ndarray) -> np.ndarray:
    """Ranks, or their differences, in 16 bits: rounding noise then breaks no ties."""
    return np.rint(ranks * 32000).clip(-32767, 32767).astype(np.int16)


def _at(frame: Frame, scale: int) -> tuple[Frame, int]:
    """The frame blurred for `scale` and thinned as far as that allows, and the scale on it."""
    if scale == 1:
        return frame, 1
    spacing = scale if scale % 2 else 2
    return frame.blurred(scale / 2, scale // spacing), spacing


def _shrunk(frame: Frame) -> Frame:
    soft = frame.blurred(0.4).values
    values = np.stack([ndimage.zoom(each, _SHRINK, order=3, mode="mirror") for each in soft])
    mask = frame.mask
    return Frame(
        values, None if mask is None else ndimage.zoom(mask, _SHRINK, order=0, mode="mirror")
    )
