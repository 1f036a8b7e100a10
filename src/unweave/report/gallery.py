"""Slices of an input and of its maps, kept as small pictures so that each map can be let go."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageColor

from .._core.arrays import Array, is_lazy
from .._core.volume import Volume
from .colours import HEAT, colour
from .picks import picks
from .planes import planes, scale_bar
from .wording import unit_name

Frames = list[list[Image.Image]]
"""For each plane, a picture of each of its slices."""

Field = Callable[[list[np.ndarray]], np.ndarray]
"""From some voxels along each axis to a map's values on their grid."""

_TINT = 213, 94, 0, 255
_CLIPPED = 0.5  # percent of the values, at each end of a range
_SAMPLE = 100_000  # values from which a range is judged
_DECODED = 1 << 31  # values: of a larger array in chunks, only the middle slices are shown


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
        The input, with channels on `channel_axis`. Three are shown as colour, others as their mean.
        It may be lazy, as may its masks and maps: each is then gone through once, in parts.
    inside
        Its mask or masks, if it has any.
    spacing, unit
        Its voxel size.
    maps
        How many maps will be added.
    """

    def __init__(
        self,
        channels: Array,
        inside: Array | tuple[Array, ...] | None,
        spacing: Sequence[float],
        unit: str,
        maps: int,
        channel_axis: int | None = 0,
    ) -> None:
        self._axis = channel_axis
        self.shape = tuple(n for axis, n in enumerate(channels.shape) if axis != channel_axis)
        self.planes = planes(self.shape, spacing, maps + 1, **_effort(channels))
        masks = inside if isinstance(inside, tuple) else () if inside is None else (inside,)
        self._outside: list[list[np.ndarray]] = [[] for _ in self.planes]
        for mask in masks:
            for outside, stack in zip(self._outside, picks(mask, None, self.planes), strict=True):
                outside.append(~((stack > 0) | (stack < 0))[..., 0])
        longest = float(np.multiply(self.shape, spacing).max())
        length = scale_bar(longest * max(plane.extent[0] for plane in self.planes))
        self.bar = length / longest
        """The scale bar's length, as a share of the image's longest side."""
        self.bar_text = f"{length:g} {unit or '(unit unknown)'}"
        stacks = self._stacks(channels, channel_axis)
        low, high = _range(stacks)
        note = " x ".join(map(str, self.shape))
        self.panels = [Panel("Input", note, {"": _frames(stacks, low, high)})]

    @classmethod
    def of(cls, volume: Volume, maps: int) -> Gallery:
        """The gallery of a job's input, which is not read whole."""
        masks, axis = volume.masks, volume.channel_axis
        if np.ma.is_masked(volume.data):
            masks += (~(volume.data.mask if axis is None else volume.data.mask.any(axis)),)
        unit = unit_name(volume.calibrated, volume.unit, volume.ndim)
        return cls(volume.data, masks, volume.spacing, unit, maps, axis)

    @property
    def views(self) -> list[str]:
        """The names of the views that there are to choose between."""
        return list(dict.fromkeys(name for p in self.panels for name in p.views if name)) or [""]

    def heat(self, values: Array, high: float | None = None) -> Frames:
        """A map that is dark at 0 and light at `high`: by default, near its greatest value."""
        stacks = self._stacks(values, None)
        frames = _frames(stacks, 0, high or _range(stacks)[1])
        return _painted(frames, HEAT.tobytes())

    def signed(self, channels: Array) -> Frames:
        """A map ordered as the input is, mid-grey at 0."""
        stacks = self._stacks(channels, self._axis)
        reach = max(map(abs, _range(stacks)))
        return _frames(stacks, -reach, reach)

    def labels(self, values: Array, numbers: Sequence[int]) -> Frames:
        """A map of 0 and the ascending `numbers`, each in its `colour`."""
        pairs = zip(self.planes, picks(values, None, self.planes), strict=True)
        stacks = (np.searchsorted(numbers, p.nearest(s[..., 0]), "right") for p, s in pairs)
        frames = [[Image.fromarray(s) for s in stack.astype(np.uint8)] for stack in stacks]
        rgba = [ImageColor.getcolor(colour(i), "RGBA") for i in range(len(numbers))]
        return _painted(frames, np.array([(0, 0, 0, 0), *rgba], np.uint8).tobytes(), "RGBA")

    def field(self, function: Field) -> tuple[Frames, float]:
        """A smooth map that is mid-grey at 0, and the size at which it is black or white."""
        stacks = self._evaluated(function)
        reach = max(float(np.abs(stack).max()) for stack in stacks)
        return _frames(stacks, -reach, reach), reach

    def shaded(self, function: Field) -> Frames:
        """An overlay that tints where `function` is true."""
        frames = [list(map(Image.fromarray, s.astype(np.uint8))) for s in self._evaluated(function)]
        return _painted(frames, bytes([0, 0, 0, 0, *_TINT]), "RGBA")

    def _evaluated(self, function: Field) -> list[np.ndarray]:
        """For each plane, its slices of a map that is worked out only at their pixels' centres."""
        stacks = []
        for plane in self.planes:
            axes, voxels = [a for a in range(len(self.shape)) if a != plane.axis], plane.indices
            for axis, count in zip(axes, plane.pixels[::-1], strict=True):
                voxels[axis] = ((np.arange(count) + 0.5) * self.shape[axis] / count).astype(int)
            values = function(voxels)
            stacks.append(
                values[None] if plane.axis is None else np.moveaxis(values, plane.axis, 0)
            )
        return stacks

    def _stacks(self, array: Array, channel_axis: int | None) -> list[np.ndarray]:
        """For each plane, its slices as they are shown, and NaN outside."""
        stacks, picked = [], picks(array, channel_axis, self.planes)
        for plane, outside in zip(self.planes, self._outside, strict=True):
            stack = picked.pop(0)
            colour = stack.shape[-1] == 3
            shown = np.empty((len(stack), *plane.pixels[::-1], 3 if colour else 1))
            for i, frame in enumerate(stack):
                values = frame.astype(float) if colour else frame.mean(-1, float, keepdims=True)
                for hidden in outside:
                    values[hidden[i]] = np.nan
                for channel in range(shown.shape[-1]):
                    shown[i, ..., channel] = plane.averaged(values[..., channel])
            stacks.append(shown if colour else shown[..., 0])
        return stacks


def _effort(array: Array) -> dict[str, int]:
    """The arguments of `planes` that bound what is read of a lazy array."""
    if not is_lazy(array):
        return {}
    decoded = getattr(array, "chunks", None) and not getattr(array, "levels", None)
    return {"density": 2} | ({"most": 1} if decoded and math.prod(array.shape) > _DECODED else {})


def _range(stacks: Sequence[np.ndarray]) -> tuple[float, float]:
    known = [np.isfinite(frame) for stack in stacks for frame in stack]
    if not (count := sum(map(np.count_nonzero, known))):
        return 0.0, 0.0
    random, sample, ends = np.random.default_rng(0), [], []
    for frame, finite in zip(itertools.chain(*stacks), known, strict=True):
        if (values := frame[finite]).size:
            sample.append(random.choice(values, -(-_SAMPLE * values.size // count)))
            ends += [values.min(), values.max()]
    low, high = np.percentile(np.concatenate(sample), [_CLIPPED, 100 - _CLIPPED])
    return (low, high) if low < high else (min(ends), max(ends))


def _frames(stacks: Sequence[np.ndarray], low: float, high: float) -> Frames:
    def frame(values: np.ndarray) -> Image.Image:
        levels = np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1)
        return Image.fromarray(np.rint(255 * levels).astype(np.uint8))

    return [list(map(frame, stack)) for stack in stacks]


def _painted(frames: Frames, palette: bytes, mode: str = "RGB") -> Frames:
    for plane in frames:
        for frame in plane:
            frame.putpalette(palette, mode)
    return frames
