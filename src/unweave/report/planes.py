"""Which slices of an image are shown, and how large."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

_PIXELS = 16_000_000  # in all slices of all maps
_PIXELS_AT_ONCE = 4_000_000  # in one slice of each: what a page holds however they compress
_SIDE = {2: 1024, 3: 320}
_SLICES = 65


@dataclass(frozen=True)
class Plane:
    """A direction of view: across `axis` of a volume, or with None the whole of a 2D image."""

    axis: int | None
    slices: tuple[int, ...]
    pixels: tuple[int, int]
    """Width and height of what is kept of a slice."""
    extent: tuple[float, float]
    """Width and height as shares of the image's longest side, which gives the true aspect."""
    grid: tuple[range, ...]
    """Along each axis of the image, the voxels that are read for a slice that runs along it."""

    @property
    def across(self) -> str:
        return "" if self.axis is None else "zyx"[self.axis]

    @property
    def name(self) -> str:
        """Its axes: the one that runs down, then the one that runs to the right."""
        return "zyx".replace(self.across or "z", "")

    @property
    def indices(self) -> list[np.ndarray]:
        """Along each axis of the image, the voxels that its slices are made from."""
        return [np.array(self.slices if a == self.axis else run) for a, run in enumerate(self.grid)]

    @property
    def boxes(self) -> list[list[slice]]:
        """The same, a slice at a time."""
        steps = [slice(run.start, None, run.step) for run in self.grid]
        return [
            [slice(i, i + 1) if axis == self.axis else step for axis, step in enumerate(steps)]
            for i in self.slices
        ]

    def nearest(self, stack: np.ndarray) -> np.ndarray:
        """Slices at no more than the size of `pixels`, with no new value."""
        down, right = (-(-n // k) for n, k in zip(stack.shape[1:], self.pixels[::-1], strict=True))
        return stack[:, ::down, ::right]

    def averaged(self, values: np.ndarray) -> np.ndarray:
        """A slice of float64 at the size of `pixels`."""
        if values.shape[::-1] == self.pixels:
            return values
        low = np.nan_to_num(np.fmin.reduce(values, axis=None))  # Pillow has only float32
        span = np.nan_to_num(np.fmax.reduce(values, axis=None) - low) or 1.0
        frame = Image.fromarray(((values - low) / span).astype(np.float32))
        return low + span * np.array(frame.resize(self.pixels, Image.Resampling.BOX), float)


def planes(
    shape: Sequence[int], spacing: Sequence[float], maps: int, density: int = 4, most: int = _SLICES
) -> list[Plane]:
    """The views of an image, such that `maps` maps of it take bounded room.

    At most `density` voxels along an axis are read for one pixel, and a view has at `most` that
    many slices. They are among the voxels read, so that one pass over an array serves all views.
    """
    axes = (None,) if len(shape) == 2 else (0, 1, 2)
    side = min(_SIDE[len(shape)], math.isqrt(_PIXELS_AT_ONCE // (maps * len(axes))))
    extent = np.multiply(shape, spacing) / np.multiply(shape, spacing).max()
    kept = np.minimum(shape, np.ceil(side * extent).astype(int))
    steps = (-(-n // (density * int(k))) for n, k in zip(shape, kept, strict=True))
    grid = tuple(range(n // 2 % step, n, step) for n, step in zip(shape, steps, strict=True))
    found = []
    for axis in axes:
        down, right = (a for a in range(len(shape)) if a != axis)
        run = range(1) if axis is None else grid[axis]
        pixels = int(kept[right]), int(kept[down])
        room = _PIXELS // (maps * len(axes) * math.prod(pixels))
        count = min(len(run), most, room - 1 + room % 2)  # odd, so that one is the middle
        shift = 0 if axis is None else run.index(shape[axis] // 2) - len(run) // 2
        places = ((2 * i + 1) * len(run) // (2 * count) + shift for i in range(count))
        slices = tuple(run[i] for i in places if 0 <= i < len(run))
        sides = float(extent[right]), float(extent[down])
        found.append(Plane(axis, slices, pixels, sides, grid))
    return found


def scale_bar(longest: float) -> float:
    """A round length, near a quarter of `longest`."""
    power = 10.0 ** math.floor(math.log10(longest / 3))
    return max(n * power for n in (1, 2, 5) if n * power <= longest / 3 * (1 + 1e-9))
