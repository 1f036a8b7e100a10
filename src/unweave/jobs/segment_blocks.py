"""Run a step on all of a volume at once if it fits, and else on each of its blocks."""

from collections.abc import Callable, Sequence
from typing import Any

from .._array import Array, as_array, is_lazy, namespace, to_device, to_host
from .._input import Scan
from ..blocks import Block, Box, Layout, Volume, fits, gather
from ..blocks.volume import with_channels


def part(volume: Volume, box: Box) -> Scan:
    """The scan of `box`, which may have steps."""
    data, *masks = volume.arrays
    return volume.scan(
        data[with_channels(box, volume.given.channel_axis)], *(m[box] for m in masks)
    )


def beside(values: Array, scan: Scan) -> Array:
    """`values` in the library and on the device of `scan`."""
    values = as_array(values)
    same = namespace(values) is namespace(scan.data)
    return values if same else to_device(to_host(values), scan.data)


def reading_cost(volume: Volume) -> float:
    """The bytes a voxel of a window, as it is read, and of its mask."""
    data = volume.given.data
    copies = 2 if is_lazy(data) else 0.25  # its pieces and their join, or only the search for NaN
    return copies * data.dtype.itemsize * volume.given.channels + 3 * (len(volume.arrays) > 1)


def each_block(
    function: Callable[..., Any], volume: Volume, cost: float, step: str, arrays: Sequence[Any]
) -> list[Any]:
    """What ``function(scan, block, *arrays)`` gives for each block, at `cost` bytes a voxel."""
    cost += reading_cost(volume)
    if any(map(is_lazy, (*volume.arrays[:1], *arrays))) or not fits(volume, cost):
        return gather(function, volume, Layout.plan(volume, 0, cost), step, arrays)
    block = Block(volume.box, volume.box)
    return [function(part(volume, volume.box), block, *arrays)]
