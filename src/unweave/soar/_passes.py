"""The blocks that an input is assigned in, and the ranks that they share."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import blocks
from .._core.arrays import Array, namespace
from .._core.scan import Scan
from .._core.volume import Volume
from ..blocks import Block
from ..blocks.graph import Function, Output
from ..blocks.operator import Stencil
from .ordinal import rank_table, ranks
from .ordinal.rank_table import RankTable
from .ordinal.signs import sortable
from .ordinal.token import Token

_QUANTILES = 2**20  # from all blocks together, to choose a rank table's levels among


def bytes_per_voxel(scales: Sequence[int], channels: int = 1, itemsize: int = 4) -> int:
    """The memory that learning, assigning or painting takes at most."""
    blurring = 16 + 8 * channels if max(scales) > 1 else 0
    return channels * (3 * itemsize + 16) + 4 * len(scales) + max(blurring, 20)


class Passes:
    """Passes over one set of blocks, each of which sees all that `token` does at `scales`."""

    def __init__(
        self, volume: Volume, token: Token | None = None, scales: Sequence[int] = (1,)
    ) -> None:
        self.volume, self.scales = volume, scales
        self._cost = bytes_per_voxel(scales, volume.channels, volume.dtype.itemsize)
        self._halo = ranks.reach(token.offsets, scales).tolist() if token else 0
        self.layout = blocks.plan(Stencil(_census, self._cost, self._halo), volume)

    def reduce(self, function: Function, step: str, *extra: Any, halo: bool = False) -> list[Any]:
        layout = self.layout if halo else replace(self.layout, halo=(0,) * self.volume.ndim)
        operator = Stencil(function, self._cost, step=step)
        return blocks.reduce(operator, self.volume, *extra, layout=layout)

    def apply(
        self, function: Function, outputs: Sequence[Output], *extra: Any, halo: bool = False
    ) -> list[Array]:
        operator = Stencil(function, self._cost, self._halo if halo else 0, outputs)
        return blocks.apply(operator, self.volume, *extra)

    def rank_tables(self) -> list[RankTable]:
        """A table for each channel, where the scales need ranks and no block has all the values."""
        count, volume = math.prod(map(len, self.layout.chunks)), self.volume
        if max(self.scales) == 1 or count == 1:
            return []
        known = rank_table.every_level(volume.dtype)
        if known is None:
            some = partial(_quantiles, max(_QUANTILES // count, 4096))
            found = zip(*self.reduce(some, "Finding the range of values"), strict=True)
            levels = list(map(rank_table.merged, found))
        else:
            levels = [known] * volume.channels
        if not len(levels[0]):
            raise volume.nothing_inside()
        counts = zip(*self.reduce(partial(_census, levels), "Ranking the values"), strict=True)
        tables = [RankTable.of(*pair, volume.voxels) for pair in zip(levels, counts, strict=True)]
        if not tables[0].edges[-1]:
            raise volume.nothing_inside()
        return tables


def _values(scan: Scan) -> list[Array]:
    """What is inside, as a row for each channel."""
    xp, channels = namespace(scan.data), (scan.data[c, ...] for c in range(scan.data.shape[0]))
    if scan.mask is None:
        return [xp.reshape(channel, (-1,)) for channel in channels]
    return [sortable(channel)[scan.mask] for channel in channels]


def _quantiles(count: int, scan: Scan, _: Block) -> list[tuple[int, np.ndarray]]:
    return [(row.shape[0], rank_table.quantiles(row, count)) for row in _values(scan)]


def _census(levels: list[np.ndarray], scan: Scan, _: Block) -> list[np.ndarray]:
    return list(map(rank_table.census, _values(scan), levels, strict=True))
