"""Frames of ranks, from fine to coarse."""

import math
from dataclasses import dataclass

import numpy as np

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
