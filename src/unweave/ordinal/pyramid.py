"""Frames of ranks, from fine to coarse."""

import math
from dataclasses import dataclass

import numpy as np

from .blur import blur
from .ranks import blur_inside, mid_ranks
from .warp import warp

_SHORTEST = 12  # a shorter axis is not halved


@dataclass(frozen=True, eq=False)
class Frame:
    """Channels of float32 that depend only on the order of the voxels inside."""

    values: np.ndarray
    inside: np.ndarray | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[1:]

    def blurred(self, sigma: float | np.ndarray, step: int | np.ndarray = 1) -> Frame:
        values = np.stack([blur_inside(each, self.inside, sigma, step) for each in self.values])
        if self.inside is None or np.all(step == 1):
            return Frame(values, self.inside)
        return Frame(values, blur(self.inside, sigma, step) > 0.25)

    def detail(self, sigma: float) -> Frame:
        """The frame less its blur, which holds any slope of the lighting."""
        return Frame(self.values - self.blurred(sigma).values, self.inside)

    def extended(self) -> Frame:
        """The frame carried a few voxels beyond its mask, so that the mask makes no edge."""
        if self.inside is None:
            return self
        return Frame(np.where(self.inside, self.values, self.blurred(1.0).values), self.inside)

    def moved(
        self, flow: np.ndarray, within: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The values at ``p + flow[p]``, and the voxels p of `within` at which they are known."""
        values, seen = zip(*(warp(each, flow) for each in self.values), strict=True)
        valid = seen[0] if within is None else seen[0] & within
        if self.inside is not None:
            valid &= warp(self.inside, flow)[0] > 0.9
        return np.stack(values), valid


def ranked(data: np.ndarray, inside: np.ndarray | None) -> Frame:
    """The ranks of each channel."""
    return Frame(np.stack([mid_ranks(channel, inside) for channel in data]), inside).extended()


def pyramid(frame: Frame, radius: float) -> list[Frame]:
    """Halve `frame` until a move of `radius` is one voxel, or it is too small."""
    frames = [frame]
    for _ in range(math.ceil(math.log2(radius))):
        halved = np.array(frames[-1].shape) >= _SHORTEST
        if not halved.any():
            break
        frames.append(frames[-1].blurred(0.9 * halved, 1 + halved))
    return frames
