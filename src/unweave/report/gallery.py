"""Slices of an input and of its maps, kept small so that each map can be let go."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._core.arrays import Array, is_lazy
from .._core.threadpool import spans
from .._core.volume import Volume
from . import crops
from .coding import Coding, Spread
from .colours import DIVERGING, GREY, HEAT, TINT, colour, rgb
from .layers import INPUT_UNITS, Classes, Key, Layer, Raster, Shades
from .planes import planes
from .sampler import Field, Sampled, Sampler
from .wording import unit_name

_LEVELS, _INPUT_LEVELS = 160, 400  # at most, between the ends of a colour bar
_EXACT = 2_200_000  # values: an input of integers is kept exactly if no more are shown
_AT_ONCE = 2**16  # values that are coded together, if their slices are small
_DECODED = 1 << 31  # values: of a larger array in chunks, only the middle slices are shown
_COLOURS, _SWATCHES = 256, 16


@dataclass(frozen=True)
class Panel:
    """One captioned picture. The reader chooses between its `views`, by their names."""

    title: str
    note: str
    views: dict[str, Layer]
    colour: str | None = None
    overlay: bool = False
    """Whether its classes are laid over the input, as fills or outlines."""
    tint: Shades | None = None
    """If given, its classes colour the input instead: fully where this is 0.5 or more."""
    arrows: Sequence[Shades] = ()
    """A vector's component along each axis, to be drawn over it."""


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
        self.shape = tuple(n for axis, n in enumerate(channels.shape) if axis != channel_axis)
        self.spacing, self.unit = tuple(spacing), unit or "(unit unknown)"
        self._maps = maps + (
            3 if channel_axis is not None and channels.shape[channel_axis] == 3 else 1
        )
        self.planes = planes(self.shape, spacing, self._maps, **_effort(channels))
        masks = inside if isinstance(inside, tuple) else () if inside is None else (inside,)
        self.sampler = Sampler(self.planes, masks, channel_axis)
        self.sought: crops.Sought | None = None
        """What the crops should show, besides typical places."""
        self.legend = ""
        """What the reader should know of the pictures."""
        self._crops: list[crops.Crop] | None = None
        self._labels: Raster | None = None
        self.input = self.grey(channels)
        self.masked = bool(masks) or not all(stack.all() for stack in self.input.raster.stacks)
        """Whether the input has a mask, or NaN in the slices that are shown."""
        self.panels = [Panel("Input", " x ".join(map(str, self.shape)), {"": self.input})]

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

    @property
    def layers(self) -> list[Layer]:
        """Those that the panels use, each once."""
        used = (layer for p in self.panels for layer in (*p.views.values(), p.tint, *p.arrows))
        return list(dict.fromkeys(layer for layer in used if layer))

    def grey(self, values: Array | Sampled) -> Shades:
        """An image like the input."""
        sampled = self._sampled(values)
        spread, small = Spread.of(sampled.stacks), sum(s.size for s in sampled.stacks) <= _EXACT
        levels = 1 << 16 if sampled.integers and small else _INPUT_LEVELS
        return self._shades(sampled, spread, (spread.low, spread.high), GREY, INPUT_UNITS, levels)

    def heat(self, values: Array | Sampled, high: float | None = None, unit: str = "") -> Shades:
        """A map that is dark at 0 and light at `high`: by default, near its greatest value."""
        spread = Spread.of((sampled := self._sampled(values)).stacks)
        return self._shades(sampled, spread, (0, high or spread.high), HEAT, unit)

    def signed(
        self,
        values: Array | Sampled,
        unit: str = "",
        reach: float | None = None,
        ramp: np.ndarray = DIVERGING,
    ) -> Shades:
        """A map that is blue at −`reach`, white at 0 and red at `reach`: by default, near its ends.

        It may have the input's channels. Three are shown as colour, mid-grey at 0.
        """
        spread = Spread.of((sampled := self._sampled(values)).stacks)
        reach = reach or spread.reach or 1.0
        ramp = GREY if sampled.stacks[0].shape[-1] == 3 else ramp
        return self._shades(sampled, spread, (-reach, reach), ramp, unit)

    def between(self, values: Array | Sampled, low: float, high: float, unit: str) -> Shades:
        """A map that is dark at `low` and light at `high`."""
        sampled = self._sampled(values)
        return self._shades(sampled, Spread.of(sampled.stacks), (low, high), HEAT, unit)

    def field(self, function: Field, unit: str) -> Shades:
        """A smooth, signed map, which is worked out only where it is shown."""
        sampled = self.sampler.evaluated(function)
        return self.signed(sampled, unit, max(float(np.abs(s).max()) for s in sampled.stacks))

    def confidence(self, values: Array) -> Panel:
        """The panel of a map from 0 to 1, whose lowest places are worth a close look."""
        self.sought = crops.Sought("Least confident", self.heat(values, 1))
        return Panel("Confidence", "", {"": self.sought.layer})

    def labels(self, values: Array, numbers: Sequence[int]) -> Classes:
        """A map of 0 and the ascending `numbers`, each in its `colour`."""
        sampled = self.sampler.labels(
            partial(np.searchsorted, np.array(numbers), side="right"), values
        )
        colours = list(map(colour, range(min(len(numbers), _COLOURS))))
        if len(numbers) <= _SWATCHES:
            key = Key(swatches=list(zip(colours, map(str, numbers), strict=True)))
        else:
            key = Key(
                caption="in the table's colours" + ", which repeat" * (len(numbers) > _COLOURS)
            )
        raster = self.raster(sampled)
        self._labels = self._labels or raster
        return Classes(raster, [f"class {number}" for number in numbers], rgb(colours), key)

    def shaded(self, function: Field, name: str, otherwise: str) -> Classes:
        """An overlay that is tinted where `function` is true, and is called `name` there."""
        sampled = self.sampler.evaluated(function).converted(lambda own: own.astype(np.uint16))
        key = Key(swatches=[(TINT, name)])
        return Classes(self.raster(sampled), [name], rgb([TINT]), key, otherwise)

    def raster(self, codes: Sampled, coding: Coding | None = None) -> Raster:
        """With a stack for every plane."""
        stacks = codes.stacks
        if len(stacks) < len(self.planes):
            stacks = [np.moveaxis(stacks[0], axis, 0) for axis in range(3)]
        return Raster(stacks, codes.read, coding)

    def crop(self) -> list[crops.Crop]:
        """Take the crops of the panels' maps, and let go of those. The first call chooses where."""
        if self._crops is None:
            guides = self.input, self._labels, self.sought
            self._crops = crops.choose(self.planes, *guides, self._maps)
        for raster in (layer.raster for layer in self.layers):
            if read := raster.read:
                raster.crops, raster.read = [read(crop.box) for crop in self._crops], None
        return self._crops

    def _sampled(self, values: Array | Sampled) -> Sampled:
        return values if isinstance(values, Sampled) else self.sampler.values(values)

    def _shades(
        self,
        sampled: Sampled,
        spread: Spread,
        ends: tuple[float, float],
        ramp: np.ndarray,
        unit: str,
        levels: int = _LEVELS,
    ) -> Shades:
        span, finest = ends[1] - ends[0], float(sampled.integers)
        if finest and any(plane.cell != (1, 1) for plane in self.planes):
            finest = min(max(span, 1) / _LEVELS, 1)  # their means lie between integers
        coding = Coding.of(spread, span, levels, finest)
        raster = self.raster(sampled.converted(_by_slices(coding.codes)), coding)
        return Shades(raster, spread, float(ends[0]), float(ends[1]), ramp, unit, sampled.remark)


def _by_slices(convert: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """The same function, with small temporary arrays."""

    def converted(values: np.ndarray) -> np.ndarray:
        runs = spans(len(values), _AT_ONCE // values[0].size)
        return np.concatenate([convert(values[run]) for run in runs])

    return converted


def _effort(array: Array) -> dict[str, int]:
    """The arguments of `planes` that bound what is read of a lazy array."""
    if not is_lazy(array):
        return {}
    decoded = getattr(array, "chunks", None) and not getattr(array, "levels", None)
    return {"density": 2, "most": 1 if decoded and math.prod(array.shape) > _DECODED else 65}
