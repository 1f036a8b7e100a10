"""Frames of ranks, from fine to coarse."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..._ops import spline
from ..._ops.smooth import gaussian, masked_gaussian
from ..._ops.warp import warp
from ..ordinal.ranks import mid_ranks

_SHORTEST = 12  # a shorter axis is not halved


@dataclass(frozen=True, eq=False)
class Frame:
    """Channels of float32 that depend only on the order of the voxels inside."""

    values: np.ndarray
    mask: np.ndarray | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[1:]

    def blurred(self, sigma: float | np.ndarray, step: int | np.ndarray = 1) -> Frame:
        values = np.stack([masked_gaussian(each, self.mask, sigma, step) for each in self.values])
        if self.mask is None or np.all(step == 1):
            return Frame(values, self.mask)
        return Frame(values, gaussian(self.mask, sigma, step) > 0.25)

    def detail(self, sigma: float) -> Frame:
        """The frame less its blur, which holds any slope of the lighting."""
        return Frame(self.values - self.blurred(sigma).values, self.mask)

    def extended(self) -> Frame:
        """The frame carried a few voxels beyond its mask, so that the mask makes no edge."""
        if self.mask is None:
            return self
        return Frame(np.where(self.mask, self.values, self.blurred(1.0).values), self.mask)

    def moved(
        self, flow: np.ndarray, within: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The values at ``p + flow[p]``, and the voxels p of `within` at which they are known."""
        values, seen = zip(*(warp(each, flow) for each in self.values), strict=True)
        valid = seen[0] if within is None else seen[0] & within
        if self.mask is not None:
            valid &= warp(self.mask, flow)[0] > 0.9
        return np.stack(values), valid

    def at(self, places: np.ndarray, margin: float = -0.5) -> Frame:
        """The frame at any `places`, by quintic splines, masked where it `covers` none."""
        values = [spline.evaluate(spline.coefficients(each), places) for each in self.values]
        known = self.covers(places, margin)
        return Frame(np.stack(values), None if known.all() else known)

    def covers(self, places: np.ndarray, margin: float = -0.5) -> np.ndarray:
        """Which `places` are inside, by `margin` from the outer voxels, or less on a short axis."""
        known = np.ones(places.shape[1:], bool)
        for along, length in zip(places, self.shape, strict=True):
            edge = min(margin, length // 4 - 0.5)
            known &= (along >= edge) & (along <= length - 1 - edge)
        if self.mask is not None:
            inside = self.mask if margin <= 0 else gaussian(self.mask, 0.6 * margin) > 0.9
            known &= ndimage.map_coordinates(inside, places, np.float32, 1, "nearest") > 0.6
        return known

    def shared_with(self, other: Frame) -> np.ndarray:
        """The voxels that are inside both."""
        masks = [frame.mask for frame in (self, other) if frame.mask is not None]
        return np.logical_and.reduce(masks) if masks else np.ones(self.shape, bool)


def ranked(data: np.ndarray, mask: np.ndarray | None) -> Frame:
    """The ranks of each channel."""
    return Frame(np.stack([mid_ranks(channel, mask) for channel in data]), mask).extended()


def pyramid(frame: Frame, radius: float) -> list[Frame]:
    """Halve `frame` until a move of `radius` is one voxel, or it is too small."""
    frames = [frame]
    for _ in range(math.ceil(math.log2(radius))):
        halved = np.array(frames[-1].shape) >= _SHORTEST
        if not halved.any():
            break
        frames.append(frames[-1].blurred(0.9 * halved, 1 + halved))
    return frames


def scale_of(frames: list[Frame]) -> np.ndarray:
    """The voxels of a pyramid's first frame to one of its last, along each axis."""
    return 2 ** np.count_nonzero(np.diff([frame.shape for frame in frames], axis=0), axis=0)
