"""Coordinates in which stripes run straight: ``slice, along, across``.

A frame sees a volume with its axes in the frame's `order`, and an image as a volume of one slice.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.arrays import Array, namespace, to_device
from .._core.boxes import Box, extent, whole_box
from .._ops.grid import along
from .._ops.warp import read_at
from . import thresholds as t

Places = tuple[Array, Array, Array]
"""A coordinate along each of three axes, as arrays that broadcast."""
Picked = tuple[slice | np.ndarray, ...]
"""A box that may list its positions along an axis."""

_THROUGH = 6  # samples by which a radius goes on through the centre


@dataclass(frozen=True)
class StripeFrame(ABC):
    """The geometry of one family of stripes in one volume."""

    shape: tuple[int, ...]
    """Of the volume, in the frame's order."""
    order: tuple[int, ...]

    @abstractmethod
    def cover(self, box: Box) -> Box:
        """The samples that are needed for the voxels `box`. They may start below 0."""

    @abstractmethod
    def voxels(self, samples: Picked, like: Array) -> Places:
        """Where in the volume those samples lie."""

    @abstractmethod
    def locate(self, box: Box, samples: Box, like: Array) -> Places:
        """Where the voxels `box` lie among the `samples` that cover them, counted from 0."""

    @abstractmethod
    def steps(self, across: slice) -> np.ndarray:
        """For each of those stripes, the voxels from one of its samples to the next."""

    @property
    def upright(self) -> bool:
        """Whether its samples are the voxels."""
        return False

    @property
    def planar(self) -> bool:
        """Whether its stripes are known to be the same in all slices."""
        return False

    @property
    def rises(self) -> bool:
        """Whether its lines leave their slice."""
        return False

    @property
    def shares(self) -> np.ndarray:
        """For each stripe, its share of the voxels, times a constant."""
        return self.steps(self.samples[2])

    @cached_property
    def samples(self) -> Box:
        """Those of the whole volume."""
        return self.cover(whole_box(self.shape))

    def ordered(self, values: Array) -> Array:
        """An image or a volume, with three axes in the frame's order."""
        xp = namespace(values)
        return xp.permute_dims(values[None, ...] if values.ndim == 2 else values, self.order)

    def restored(self, values: Array, ndim: int) -> Array:
        """Undo `ordered`."""
        values = namespace(values).permute_dims(values, tuple(np.argsort(self.order).tolist()))
        return values[0, ...] if ndim == 2 else values

    def box(self, box: Box) -> Box:
        """A box of the volume, in the frame's order."""
        padded = (slice(0, 1), *box)[-3:]
        return tuple(padded[axis] for axis in self.order)

    def straighten(self, values: Array, window: Box, samples: Picked) -> Array:
        """Those `samples` of the voxels `window`, and NaN where they lie outside it."""
        if self.upright:
            rows = np.r_[samples[1]] - window[1].start
            if len(rows) == values.shape[1]:
                return values
            return namespace(values).take(values, to_device(rows, values), axis=1)
        xp, places = namespace(values), self.voxels(samples, values)
        found = read_at(values, [at - run.start for at, run in zip(places, window, strict=True)])
        return xp.where(within(places, window), found, math.nan)


@dataclass(frozen=True)
class Straight(StripeFrame):
    """Straight stripes. Voxel ``z, y, x`` is sample ``z + rise·y, y, x + slope·y + shift·z``."""

    slope: float = 0.0
    shift: float = 0.0
    """Of planes that cut the slices obliquely."""
    rise: float = 0.0
    """Of lines that leave their slice."""

    @classmethod
    def with_normal(cls, shape: Sequence[int], normal: Sequence[float], stack: int = 0) -> Straight:
        """Stripes in each slice along the axis `stack`, from their `normal` in voxels."""
        sides, vector = (1, *shape)[-3:], np.array((0, *normal)[-3:], float)
        order = (stack, *sorted({0, 1, 2} - {stack}, key=lambda axis: abs(vector[axis])))
        shift, slope, _ = (vector[list(order)] / vector[order[2]]).tolist()
        return cls(tuple(sides[axis] for axis in order), order, slope, shift)

    @classmethod
    def with_axis(cls, shape: Sequence[int], axis: Sequence[float]) -> Straight:
        """Straight through a volume, from their `axis` in voxels."""
        stack, across, main = np.argsort(np.abs(axis), stable=True).tolist()
        order = stack, main, across
        rise, slope = (-axis[other] / axis[main] for other in (stack, across))
        return cls(tuple(shape[each] for each in order), order, slope, rise=rise)

    @property
    def normal(self) -> np.ndarray:
        """In voxels, for the three axes in the volume's own order."""
        return np.array([self.shift, self.slope, 1])[np.argsort(self.order)]

    @property
    def axis(self) -> np.ndarray:
        """The same for the direction in which the lines run."""
        return np.array([-self.rise, 1, -self.slope])[np.argsort(self.order)]

    @property
    def upright(self) -> bool:
        return not (self.slope or self.shift or self.rise)

    @property
    def planar(self) -> bool:
        return bool(self.shift)

    @property
    def rises(self) -> bool:
        return bool(self.rise)

    @property
    def shares(self) -> np.ndarray:
        """The volume's sides cast boxes on the axis across, and this is their convolution."""
        shares, spans = (
            np.ones(self.shape[2]),
            np.multiply(self.shape[:2], (self.shift, self.slope)),
        )
        for span in np.abs(spans).astype(int):
            shares = np.convolve(shares, np.ones(max(span, 1)))
        width = extent(self.samples)[2]
        return np.interp(np.linspace(0, len(shares) - 1, width), range(len(shares)), shares)

    def cover(self, box: Box) -> Box:
        z, y, x = np.ix_(*([run.start, run.stop - 1] for run in box))
        return _span(z + self.rise * y), box[1], _span(x + self.slope * y + self.shift * z)

    def voxels(self, samples: Picked, like: Array) -> Places:
        z, y, across = grid(samples, like)
        z = _plus(z, -self.rise, y)
        return z, y, across - _plus(self.slope * y, self.shift, z)

    def locate(self, box: Box, samples: Box, like: Array) -> Places:
        z, y, x = grid(box, like)
        first = [run.start for run in samples]
        offset = _plus(self.slope * y - first[2], self.shift, z)
        return _plus(z - first[0], self.rise, y), y - first[1], x + offset

    def steps(self, across: slice) -> np.ndarray:
        return np.ones(across.stop - across.start)


@dataclass(frozen=True)
class Rings(StripeFrame):
    """Circles about one `centre` in every slice. Samples go by angle and by radius."""

    centre: tuple[float, float]
    aspect: tuple[float, float] = (1.0, 1.0)
    """The sides of a pixel, over the shorter."""

    @property
    def turn(self) -> int:
        """The samples around a circle."""
        side = max(self.shape[1:])
        return 32 * math.ceil(min(2 * side, max(side, t.TURN)) / 32)

    def cover(self, box: Box) -> Box:
        y, x = np.ix_(*self._from_centre([np.array([run.start - 1, run.stop]) for run in box[1:]]))
        nearest = [float(np.clip(0, *ends.ravel())) for ends in (y, x)]
        low, high = math.hypot(*nearest) / t.PITCH, np.hypot(y, x).max() / t.PITCH
        if low <= _THROUGH:
            return box[0], slice(0, self.turn), slice(-_THROUGH, math.ceil(high) + 1)
        middle = math.atan2(*nearest)
        angles = middle + (np.arctan2(y, x) - middle + math.pi) % math.tau - math.pi
        return box[0], _span(angles * self.turn / math.tau), _span(np.array([low, high]))

    def voxels(self, samples: Picked, like: Array) -> Places:
        xp, (z, angle, radius) = namespace(like), grid(samples, like)
        angle = angle * (math.tau / self.turn)
        y, x = (
            middle + radius * (wave(angle) * (t.PITCH / side))
            for middle, side, wave in zip(self.centre, self.aspect, (xp.sin, xp.cos), strict=True)
        )
        return z, y, x

    def locate(self, box: Box, samples: Box, like: Array) -> Places:
        xp, (z, *plane) = namespace(like), grid(box, like)
        y, x = self._from_centre(plane)
        radius = xp.sqrt((y / t.PITCH) ** 2 + (x / t.PITCH) ** 2) - samples[2].start
        length = extent(samples)[1]
        if length == 1:
            return z - samples[0].start, y[:, :1, :] * 0, radius
        middle = (samples[1].start + length / 2) * math.tau / self.turn
        cos, sin = math.cos(middle), math.sin(middle)
        angle = xp.atan2(y * cos - x * sin, y * sin + x * cos) * (self.turn / math.tau)
        return z - samples[0].start, angle + length / 2, radius

    def steps(self, across: slice) -> np.ndarray:
        radii = np.maximum(np.abs(np.arange(across.start, across.stop)), 1) * t.PITCH
        return radii * math.tau / self.turn

    def _from_centre(self, plane: Sequence[Array]) -> list[Array]:
        return [
            (at - c) * side for at, c, side in zip(plane, self.centre, self.aspect, strict=True)
        ]


def grid(box: Picked, like: Array) -> list[Array]:
    """The positions in `box` along each axis, shaped to broadcast."""
    return [along(np.r_[run], axis, 3, like) for axis, run in enumerate(box)]


def finer(box: Box, phases: Sequence[int]) -> Box:
    """The bins of a box that has so many to a sample along each axis."""
    return tuple(slice(run.start * k, run.stop * k) for run, k in zip(box, phases, strict=True))


def thinned(run: slice, stride: int) -> np.ndarray:
    """One stretch in each `stride` of a `run` of samples. Within it, a variance is still local."""
    places = np.arange(run.start, run.stop)
    return places[places // t.STRETCH % stride == 0]


def within(places: Places, box: Box) -> Array:
    """Whether the voxel that is nearest to each place is in `box`."""
    z, y, x = (
        (at >= run.start - 0.5) & (at < run.stop - 0.5) for at, run in zip(places, box, strict=True)
    )
    return z & y & x


def _plus(values: Array, factor: float, other: Array) -> Array:
    """Without broadcasting for a term that is 0."""
    return values + factor * other if factor else values


def _span(places: np.ndarray) -> slice:
    return slice(math.floor(places.min()), math.ceil(places.max()) + 1)
