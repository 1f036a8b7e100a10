"""A volume as the blocks that it is worked on in. One that fits in memory is a single block."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from .._array import Array, as_array
from .._input import Scan
from .graph import Output, lazily
from .layout import Block, Layout, fits
from .running import computed, gather
from .volume import Volume


class Parts:
    """For steps that take `cost` bytes a voxel, and of which some need a `halo`."""

    def __init__(self, volume: Volume, cost: float, halo: Sequence[float] | float = 0) -> None:
        self.volume, self._cost, self._halo = volume, cost, halo
        self.whole = not volume.lazy and fits(volume, cost)

    @cached_property
    def layout(self) -> Layout:
        if self.whole:
            return Layout.single(self.volume, 1)
        return Layout.plan(self.volume, self._halo, self._cost)

    def each(
        self,
        function: Callable[..., Any],
        step: str,
        beside: Sequence[Any] = (),
        *,
        halo: bool = False,
    ) -> list[Any]:
        """What ``function(scan, block, *beside)`` gives for each block: something small."""
        if not self.whole:
            return gather(function, self.volume, self._layout(halo), step, beside)
        return [function(*self._only, *map(as_array, beside))]

    def maps(
        self,
        function: Callable[..., Any],
        outputs: Sequence[Output],
        beside: Sequence[Any] = (),
        *,
        halo: bool = False,
    ) -> list[Array]:
        """The maps that ``function(scan, block, *beside)`` yields: lazy, if the input is."""
        if self.whole:
            return list(function(*self._only, *beside))
        maps = lazily(function, self.volume, self._layout(halo), outputs, beside)
        return maps if self.volume.lazy else computed(maps, "Mapping")

    @cached_property
    def _only(self) -> tuple[Scan, Block]:
        return self.volume.whole(), Block(self.volume.box, self.volume.box)

    def _layout(self, halo: bool) -> Layout:
        return self.layout if halo else replace(self.layout, halo=(0,) * self.volume.ndim)
