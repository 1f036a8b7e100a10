"""The one place that chooses whether work is done whole, by blocks, lazily or on a device."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .._core import memory
from .._core.arrays import Array, as_array
from .._core.exhaustion import watched
from .._core.scan import Scan
from .._core.volume import Volume, unmasked
from ..errors import DeviceFull, TooLittleMemory
from .graph import Function, Output, map_blocks
from .layout import Block, Layout
from .resources import device_of, resources
from .running import computed, gather

_RETRIES = 3


class Operator(ABC):
    """Fitted work in which each voxel's result depends only on what is near it.

    It is sent to the workers of a cluster, so it holds plain data.
    """

    step = "Mapping"
    """What progress calls it."""

    @abstractmethod
    def __call__(self, scan: Scan, block: Block, *extra: Any) -> Any:
        """The `outputs` for a block's window, or None if all are 0. For `reduce`, anything small.

        The arrays of `scan` are on the volume's device, and each `extra` is cut to the window.
        """

    @abstractmethod
    def bytes_per_voxel(self, volume: Volume) -> float:
        """The most memory that a call takes."""

    def outputs(self, volume: Volume) -> Sequence[Output]:
        return ()

    def halo(self, volume: Volume) -> Sequence[float] | float:
        """The voxels along each axis that bear on a result."""
        return 0

    def graph(self, volume: Volume, *extra: Any) -> list[Any]:
        """The `outputs` as Dask arrays. Work that takes several passes has its own."""
        return map_blocks(self, volume, plan(self, volume), self.outputs(volume), extra)


@dataclass(frozen=True, eq=False)
class Stencil(Operator):
    """A plain `function` as an operator."""

    function: Function
    cost: float
    reach: Sequence[float] | float = 0
    maps: Sequence[Output] = ()
    step: str = Operator.step

    def __call__(self, scan: Scan, block: Block, *extra: Any) -> Any:
        return self.function(scan, block, *extra)

    def bytes_per_voxel(self, volume: Volume) -> float:
        return self.cost

    def outputs(self, volume: Volume) -> Sequence[Output]:
        return self.maps

    def halo(self, volume: Volume) -> Sequence[float] | float:
        return self.reach


def apply(operator: Operator, volume: Volume, *extra: Any) -> list[Array]:
    """The operator's maps: Dask arrays if the volume is lazy, and else of the volume's own kind."""
    if volume.lazy:
        return operator.graph(volume, *extra)

    def maps(again: bool) -> list[Array]:
        if not again and is_one_block(volume, operator.bytes_per_voxel(volume)):
            return list(_on_whole(operator, volume, extra))
        return computed(operator.graph(volume, *extra), operator.step)

    return _retried(maps, operator, volume)


def reduce(operator: Operator, volume: Volume, *extra: Any, layout: Layout | None = None) -> list:
    """What the operator gives for each block, in order. Passes can share one `layout`."""

    def found(_: bool) -> list:
        own = layout or plan(operator, volume)
        if not volume.lazy and len(own.blocks) == 1:
            return [_on_whole(operator, volume, extra)]
        return gather(operator, volume, own, operator.step, extra)

    return _retried(found, operator, volume, 0 if layout else _RETRIES)


def plan(operator: Operator, volume: Volume) -> Layout:
    """The blocks that the operator is run on."""
    cost = operator.bytes_per_voxel(volume)
    if is_one_block(volume, cost):
        return Layout.single(volume, 1)
    return Layout.plan(volume, operator.halo(volume), cost)


def is_one_block(volume: Volume, cost: float) -> bool:
    """Whether work that takes `cost` bytes a voxel is done at once, on all of `volume`."""
    return not volume.lazy and fits(volume, cost)


def fits(volume: Volume, cost: float) -> bool:
    """Whether there is room for that, wherever the volume is."""
    needed = cost * volume.voxels
    slight = needed < 1e8 and not memory.setting() and device_of(volume) == "cpu"
    return slight or needed <= resources(volume).memory


def _retried(
    work: Callable[[bool], list], operator: Operator, volume: Volume, retries: int = _RETRIES
) -> list:
    """Do `work`, and again in half the memory each time that a GPU runs out.

    Another program may have taken what was free. `work` is told whether it has failed before.
    """
    try:
        return watched(work, False)
    except DeviceFull:
        whole = operator.bytes_per_voxel(volume) * volume.voxels or math.inf
        planned = min(whole, resources(volume).memory)
        for halvings in range(1, retries + 1):
            limit = max(int(planned) >> halvings, memory.LEAST)
            with suppress(DeviceFull, TooLittleMemory), memory.memory(limit):
                return watched(work, True)
        raise


def _on_whole(operator: Operator, volume: Volume, extra: Sequence[Any]) -> Any:
    arrays = (as_array(unmasked(each)) for each in extra)
    return operator(volume.whole(), Block(volume.box, volume.box), *arrays)
