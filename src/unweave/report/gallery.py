"""Slices of an input and of its maps, kept as small pictures so that each map can be let go."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageColor

from .._array import Array
from .colours import HEAT, colour
from .planes import planes, scale_bar

Frames = list[list[Image.Image]]
"""For each plane, a picture of each of its slices."""

_CLIPPED = 0.5  # percent of the values, at each end of a range


@dataclass(frozen=True)
class Panel:
    """One captioned picture. The reader chooses between its `views`, by their names."""

    title: str
    note: str
    views: dict[str, Frames]
    colour: str | None = None
    overlay: bool = False
    """Whether it is drawn over the input."""


class Gallery:
    """The panels of one result, the input's first.

    Parameters
    ----------
    channels
        The input, ordered ``channel, (z,) y, x``. Three are shown as colour, others as their mean.
    inside
        Its mask, if it has one.
    spacing, unit
        Its voxel size.
    maps
        How many maps will be added.
    """

    def __init__(
        self, channels: Array, inside: Array | None, spacing: Sequence[float], unit: str, maps: int
    ) -> None:
        self.shape, self._inside = tuple(channels.shape[1:]), inside
        self.planes = planes(self.shape, spacing, maps + 1)
        longest = float(np.multiply(self.shape, spacing).max())
        length = scale_bar(longest * max(plane.extent[0] for plane in self.planes))
        self.bar = length / longest
        """The scale bar's length, as a share of the image's longest side."""
        self.bar_text = f"{length:g} {unit or '(unit unknown)'}"
        stacks = self._stacks(channels)
        low, high = _range(stacks)
        note = " x ".join(map(str, self.shape))
        self.panels = [Panel("Input", note, {"": _frames(stacks, low, high)})]

    @property
    def views(self) -> list[str]:
        """The names of the views that there are to choose between."""
        return list(dict.fromkeys(name for p in self.panels for name in p.views if name)) or [""]

    def heat(self, values: Array, high: float | None = None) -> Frames:
        """A map that is dark at 0 and light at `high`: by default, near its greatest value."""
        stacks = self._stacks(values[None, ...])
        frames = _frames(stacks, 0, high or _range(stacks)[1])
        return _painted(frames, HEAT.tobytes())

    def signed(self, channels: Array) -> Frames:
        """A map ordered as the input is, mid-grey at 0."""
        stacks = self._stacks(channels)
        reach = max(map(abs, _range(stacks)))
        return _frames(stacks, -reach, reach)

    def labels(self, values: Array, numbers: Sequence[int]) -> Frames:
        """A map of 0 and the ascending `numbers`, each in its `colour`."""
        stacks = (np.searchsorted(numbers, p.picked(values), "right") for p in self.planes)
        frames = [[Image.fromarray(s) for s in stack.astype(np.uint8)] for stack in stacks]
        rgba = [ImageColor.getcolor(colour(i), "RGBA") for i in range(len(numbers))]
        return _painted(frames, np.array([(0, 0, 0, 0), *rgba], np.uint8).tobytes(), "RGBA")

    def _stacks(self, channels: Array) -> list[np.ndarray]:
        count, stacks = channels.shape[0], []
        for plane in self.planes:
            each = (plane.averaged(channels[c, ...], self._inside) for c in range(count))
            stacks.append(np.stack(list(each), -1) if count == 3 else np.asarray(sum(each)) / count)
        return stacks


def _range(stacks: Sequence[np.ndarray]) -> tuple[float, float]:
    values = np.concatenate([stack[np.isfinite(stack)] for stack in stacks])
    if not values.size:
        return 0.0, 0.0
    sample = values[np.random.default_rng(0).integers(values.size, size=100_000)]
    low, high = np.percentile(sample, [_CLIPPED, 100 - _CLIPPED])
    return (low, high) if low < high else (values.min(), values.max())


def _frames(stacks: Sequence[np.ndarray], low: float, high: float) -> Frames:
    levels = (np.nan_to_num((stack - low) / (high - low or 1)).clip(0, 1) for stack in stacks)
    return [[Image.fromarray(s) for s in np.rint(255 * stack).astype(np.uint8)] for stack in levels]


def _painted(frames: Frames, palette: bytes, mode: str = "RGB") -> Frames:
    for plane in frames:
        for frame in plane:
            frame.putpalette(palette, mode)
    return frames
