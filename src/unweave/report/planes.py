"""Which slices of an image are shown, and how large."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from .._array import Array, to_host

_PIXELS = 16_000_000  # in all slices of all maps
_PIXELS_AT_ONCE = 4_000_000  # in one slice of each: what a page holds however they compress
_SIDE = {2: 1024, 3: 320}
_SLICES = 65
_AVERAGED = 4  # at most so many voxels along an axis are read for one pixel


@dataclass(frozen=True)
class Plane:
    """A direction of view: across `axis` of a volume, or with None the whole of a 2D image."""

    axis: int | None
    slices: tuple[int, ...]
    pixels: tuple[int, int]
    """Width and height of what is kept of a slice."""
    extent: tuple[float, float]
    """Width and height as shares of the image's longest side, which gives the true aspect."""

    @property
    def across(self) -> str:
        return "" if self.axis is None else "zyx"[self.axis]

    @property
    def name(self) -> str:
        """Its axes: the one that runs down, then the one that runs to the right."""
        return "zyx".replace(self.across or "z", "")

    def picked(self, array: Array, density: int = 1) -> np.ndarray:
        """Its slices of `array`, with `density` voxels or fewer along each side of a pixel."""
        shape = [n for axis, n in enumerate(array.shape) if axis != self.axis]
        steps = [
            slice(None, None, math.ceil(n / (density * kept)))
            for n, kept in zip(shape, self.pixels[::-1], strict=True)
        ]
        if self.axis is None:
            return to_host(array[tuple(steps)])[None]
        before, after = steps[: self.axis], steps[self.axis :]
        return np.stack([to_host(array[(*before, i, *after)]) for i in self.slices])

    def averaged(self, array: Array, inside: Array | None = None) -> np.ndarray:
        """Its slices of `array` at the size of `pixels`, as float64, and NaN outside."""
        values = self.picked(array, _AVERAGED).astype(float)
        if inside is not None:
            values[~self.picked(inside, _AVERAGED)] = np.nan
        if values.shape[:0:-1] == self.pixels:
            return values
        low = np.nan_to_num(np.fmin.reduce(values, axis=None))  # Pillow has only float32
        span = np.nan_to_num(np.fmax.reduce(values, axis=None) - low) or 1.0
        frames = (Image.fromarray(((v - low) / span).astype(np.float32)) for v in values)
        small = [frame.resize(self.pixels, Image.Resampling.BOX) for frame in frames]
        return low + span * np.array(small, float)


def planes(shape: Sequence[int], spacing: Sequence[float], maps: int) -> list[Plane]:
    """The views of an image, such that `maps` maps of it take bounded room."""
    axes = (None,) if len(shape) == 2 else (0, 1, 2)
    side = min(_SIDE[len(shape)], math.isqrt(_PIXELS_AT_ONCE // (maps * len(axes))))
    extent = np.multiply(shape, spacing) / np.multiply(shape, spacing).max()
    kept = np.minimum(shape, np.ceil(side * extent).astype(int))
    found = []
    for axis in axes:
        down, right = (a for a in range(len(shape)) if a != axis)
        length = 1 if axis is None else shape[axis]
        pixels = int(kept[right]), int(kept[down])
        room = _PIXELS // (maps * len(axes) * math.prod(pixels))
        count = min(length, _SLICES, room - 1 + room % 2)  # odd, so that one is the middle
        slices = tuple((2 * i + 1) * length // (2 * count) for i in range(count))
        found.append(Plane(axis, slices, pixels, (float(extent[right]), float(extent[down]))))
    return found


def scale_bar(longest: float) -> float:
    """A round length, near a quarter of `longest`."""
    power = 10.0 ** math.floor(math.log10(longest / 3))
    return max(n * power for n in (1, 2, 5) if n * power <= longest / 3 * (1 + 1e-9))
