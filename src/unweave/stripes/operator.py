"""The operator that takes measured stripes out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Array, is_numpy, namespace, to_device, to_host
from .._core.scan import Scan
from .._core.volume import Volume
from ..blocks import Block, Operator, Output
from ..screening.screen import Screen
from .fit import cost, removal_halo
from .removal import Stripes, floating


@dataclass(frozen=True, eq=False)
class Removal(Operator):
    """Gives the input less its stripes, in its own dtype."""

    step = "Taking the stripes out"

    channels: tuple[Stripes, ...]
    """Those that have any. All have one frame."""
    screen: Screen

    def __call__(self, scan: Scan, block: Block, *extra: Any) -> list[Array]:
        layer = self.screen.unscaled(self.layer(scan, block))
        return [scan.like_input(subtracted(scan.unscreened[(..., *block.inner)], layer))]

    def layer(self, scan: Scan, block: Block) -> Array:
        """The stripes in a block's core, with channels first and in the units of `scan`."""
        xp = namespace(scan.data)
        out = xp.zeros_like(scan.data[(..., *block.inner)], dtype=xp.float32)
        for stripes in () if scan.empty else self.channels:
            layer = stripes.layer(scan, block)[block.inner]
            out[stripes.channel, ...] = xp.astype(layer, xp.float32, copy=False)
        return out

    def bytes_per_voxel(self, volume: Volume) -> float:
        return cost(self.channels[0].frame, volume)

    def outputs(self, volume: Volume) -> Sequence[Output]:
        dtype = volume.data.dtype
        name = dtype.name if isinstance(dtype, np.dtype) else str(dtype).rpartition(".")[2]
        return [Output(np.dtype(name), channels=True)]

    def halo(self, volume: Volume) -> Sequence[float]:
        return removal_halo(self.channels[0].frame, volume, any(c.fades for c in self.channels))


def subtracted(values: Array, layer: Array) -> Array:
    """`values` less `layer`, in their own dtype. Integers are rounded and clipped."""
    xp = namespace(values)
    if xp.isdtype(values.dtype, "real floating"):
        return xp.astype(values - layer, values.dtype, copy=False)
    limits = xp.iinfo(values.dtype)
    if limits.bits < 64:
        exact = xp.clip(xp.round(floating(values) - layer), float(limits.min), float(limits.max))
        return xp.astype(exact, values.dtype)
    # Float64 would round such values, so the change alone is made an integer.
    host, change = to_host(values), np.rint(to_host(layer)).astype(float)
    down, up = (np.clip(c, 0, 2.0**62).astype(host.dtype) for c in (change, -change))
    found = np.minimum(np.maximum(host, limits.min + down), limits.max - up) - down + up
    return found if is_numpy(values) else to_device(found, values)
