"""Tokens that turn with the image: each is laid along the gradients at its own place.

Saved classifiers hold features of these tokens. A change to them needs a new classifier format.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.jit import kernel
from ..flow.pyramid import Frame
from .token import Token

# Set on turned parts of KTH-TIPS, Brodatz and steel micrographs. None of them is a sharp optimum.
_LEAST_BLUR = 0.6  # with less, the finest tokens show how the image was resampled
_SPREAD = 1.4  # the token's spacing, in scales
_STEP, _WIDEST_STEP = 1.37, 3.1  # between places: in scales, and at most in voxels
_MOST_PLACES = 30_000
_RUN = 256


class Steered(NamedTuple):
    """What is read around some places, with a column for each place."""

    ranks: np.ndarray
    """The blurred ranks: a row for each channel and voxel of the token."""
    detail: np.ndarray
    """The same of the detail, whose order a slope does not hide."""
    brightness: np.ndarray
    contrast: np.ndarray
    uphill: np.ndarray
    """The gradient's direction: a row for each axis."""


def lattice(frame: Frame, scale: float) -> np.ndarray:
    """One place or more inside `frame`, with a row for each axis.

    The lattice is centred, so that a quarter turn maps it onto itself. Its step is no whole number:
    places then fall anywhere between voxels, and interpolation favours no direction.
    """
    ndim = len(frame.shape)
    inside = math.prod(frame.shape) if frame.mask is None else np.count_nonzero(frame.mask)
    least = (inside / _MOST_PLACES) ** (1 / ndim)
    step = max(min(_STEP * scale, _WIDEST_STEP), _STEP + math.ceil(2 * (least - _STEP)) / 2)
    counts = (max(int((n - 1 - scale) / step), 0) + 1 for n in frame.shape)
    lines = (
        ((np.arange(count) - (count - 1) / 2) * step + (n - 1) / 2).astype(np.float32)
        for count, n in zip(counts, frame.shape, strict=True)
    )
    places = np.stack(np.meshgrid(*lines, indexing="ij", copy=False)).reshape(ndim, -1)
    if frame.mask is None:
        return places
    within = read([frame.mask], places, np.zeros((1, ndim)))[0, 0]
    return places[:, within > 0.499 * within.max()] if within.any() else places[:, :1]


def steered(frame: Frame, token: Token, scale: float, places: np.ndarray) -> Steered:
    """`token` at each of `places`, in axes that turn and flip as the frame does.

    The first axis points up the blurred ranks. The second leans to the slope of a wider blur, and
    in 3D the third to that of the contrast. All channels share the axes of their mean.
    """
    smooth = frame.blurred(max(scale / 2, _LEAST_BLUR))
    wide = smooth.blurred(scale).values
    ranks = smooth.values if frame.mask is None else np.where(frame.mask, smooth.values, wide)
    detail = ranks - wide
    contrast = Frame(np.abs(detail).mean(axis=0)[None], frame.mask).blurred(0.7 * scale).values[0]
    guides, ndim = [ranks.mean(axis=0), wide.mean(axis=0), contrast], token.ndim
    reach = 0.7 * scale * np.eye(ndim)
    ends = read(guides[:ndim], places, np.vstack([reach, -reach]))
    axes = axes_along(ends[:, :ndim] - ends[:, ndim:])
    values = read([*ranks, *detail], places, token.offsets * (_SPREAD * scale), axes)
    of_ranks, of_detail = values.reshape(2, -1, places.shape[1])
    brightness, contrast = read(guides[::2], places, np.zeros((1, ndim)))[:, 0]
    return Steered(of_ranks, of_detail, brightness, contrast, axes[0])


def axes_along(slopes: np.ndarray) -> np.ndarray:
    """Gram-Schmidt on `slopes`, of shape ``(vectors, components, places)``.

    Where the slopes span too little, the axes that they leave open are still at right angles.
    """
    first = _unit(slopes[0], np.eye(len(slopes), 1, dtype=np.float32))
    if len(slopes) == 2:
        axes = [first, np.stack([-first[1], first[0]])]
    else:
        least = np.eye(3, dtype=np.float32)[:, np.abs(first).argmin(axis=0)]
        either = _unit(np.cross(first, least, axis=0), least)
        last = _unit(np.cross(first, _unit(slopes[1], first), axis=0), either, 1e-4)
        axes = [first, np.cross(last, first, axis=0), last]
    axes[-1] *= np.copysign(1, (axes[-1] * slopes[-1]).sum(axis=0))
    return np.stack(axes)


def read(
    images: Sequence[np.ndarray],
    places: np.ndarray,
    offsets: np.ndarray,
    axes: np.ndarray | None = None,
) -> np.ndarray:
    """Each image at each offset from each place, by linear interpolation.

    The offsets are along each place's `axes`, or else the images' own. Beyond its ends an image
    goes on as its last voxels.
    """
    out = np.empty((len(images), len(offsets), places.shape[1]), np.float32)
    flat = np.array(images, np.float32).reshape(len(images), -1)
    places, offsets = (np.ascontiguousarray(each, np.float32) for each in (places, offsets))
    _read(flat, images[0].shape, places, offsets, axes, out)
    return out


def _unit(vectors: np.ndarray, otherwise: np.ndarray, least: float = 1e-12) -> np.ndarray:
    lengths = np.sqrt((vectors * vectors).sum(axis=0))
    return np.where(lengths > least, vectors / np.maximum(lengths, least), otherwise)


@kernel
def _read(
    images: np.ndarray,
    shape: tuple[int, ...],
    places: np.ndarray,
    offsets: np.ndarray,
    axes: np.ndarray | None,
    out: np.ndarray,
) -> None:
    ndim = len(shape)
    corner, past = np.empty(_RUN, np.uintp), np.empty((ndim, _RUN), np.float32)
    steps, planes = np.empty(ndim, np.uintp), np.empty((2, _RUN), np.float32)
    for start in range(0, places.shape[1], _RUN):
        run = slice(start, start + _RUN)
        count = min(_RUN, places.shape[1] - start)
        for k in range(len(offsets)):
            corner[:] = 0
            stride = 1
            for axis in range(ndim - 1, -1, -1):
                place, centre, length = past[axis], places[axis, run], shape[axis]
                shift = offsets[k, axis] if axes is None else np.float32(0)
                for i in range(count):
                    place[i] = centre[i] + shift
                if axes is not None:
                    for own in range(ndim):
                        direction, far = axes[own, axis, run], offsets[k, own]
                        for i in range(count):
                            place[i] += far * direction[i]
                end, last = np.float32(length - 1), np.int32(max(length - 2, 0))
                for i in range(count):
                    within = min(max(place[i], np.float32(0)), end)
                    below = min(np.int32(within), last)
                    place[i] = within - np.float32(below)
                    corner[i] += np.uintp(below * stride)
                steps[axis] = stride if length > 1 else 0
                stride *= length
            down, right, y, x = steps[-2], steps[-1], past[-2], past[-1]
            for n in range(len(images)):
                for depth in range(ndim - 1):
                    image, plane = images[n, depth * np.intp(steps[0]) :], planes[depth]
                    for i in range(count):
                        at = corner[i]
                        a, b = image[at], image[at + down]
                        a += x[i] * (image[at + right] - a)
                        b += x[i] * (image[at + down + right] - b)
                        plane[i] = a + y[i] * (b - a)
                result, near, behind, z = out[n, k, run], planes[0], planes[ndim - 2], past[0]
                for i in range(count):
                    result[i] = near[i] + z[i] * (behind[i] - near[i])
