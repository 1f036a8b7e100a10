"""The ranks of a volume that is only ever seen a part at a time.

Each part counts its values at and between a list of levels, and the counts are added up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Array, is_numpy, namespace, to_device, to_host
from ..._core.threadpool import spans
from .signs import sortable

N_LEVELS = 2**16


@dataclass(frozen=True, eq=False)
class RankTable:
    """Exact for values that are `levels`, and linear between them."""

    levels: np.ndarray
    """Ascending."""
    edges: np.ndarray
    """How many voxels are below the first level, up to it, below the second, and so on."""
    masked: bool
    """Whether some voxels of the volume were left out."""

    @classmethod
    def of(cls, levels: np.ndarray, counts: Sequence[np.ndarray], voxels: int) -> RankTable:
        """The table of a volume of that many `voxels`, from the `census` of each of its parts."""
        edges = np.cumsum(sum(counts, np.zeros(2 * len(levels) - 1, np.int64)))
        return cls(levels, np.append(0, edges), bool(edges[-1] < voxels))

    def ranks(self, values: Array) -> Array:
        """The mid-rank of each of a row of `values`, in float32."""
        xp, values = namespace(values), sortable(values)
        shares = self.edges / self.edges[-1]
        exact = (self.edges[::2] + self.edges[1::2]) * (0.5 / self.edges[-1])
        table, levels = to_device(exact.astype(np.float32), values), _like(self.levels, values)
        gaps = [to_device(each, values) for each in (shares[1::2], np.append(shares[2::2], 1))]
        places = to_device(self.levels.astype(np.float64) / 2, values)  # so that none overflows
        whole = self.levels.dtype.kind != "f" and self.levels.itemsize <= 2
        ranks = xp.empty(values.shape, dtype=xp.float32, device=values.device)
        for run in spans(values.shape[0], 2**16 if xp is np else 2**22):
            part = values[run]
            if whole:
                ranks[run] = xp.take(table, xp.astype(part, xp.int64) - int(self.levels[0]))
                continue
            below = xp.searchsorted(levels, part, side="right") - 1
            low, high = (xp.take(places, i) for i in (below, xp.clip(below + 1, 0, len(exact) - 1)))
            along = (xp.astype(part, xp.float64) / 2 - low) / xp.clip(high - low, 1e-300, None)
            start, stop = (xp.take(each, below) for each in gaps)
            between = xp.astype(start + xp.clip(along, 0.0, 1.0) * (stop - start), xp.float32)
            ranks[run] = xp.where(xp.take(levels, below) == part, xp.take(table, below), between)
        return ranks


def every_level(dtype: Any) -> np.ndarray | None:
    """All the values of a NumPy `dtype`, if it is one of whole numbers of up to 16 bits."""
    dtype = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")
    if dtype.kind == "f" or dtype.itemsize > 2:
        return None
    return np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1).astype(dtype)


def quantiles(values: Array, count: int) -> np.ndarray:
    """Up to `count` of a row of `values`, evenly spread by rank, from the least to the greatest."""
    ordered = _sorted(values)
    size = ordered.shape[0]
    marks = np.linspace(0, size - 1, min(count, size)).round().astype(np.int64)
    return to_host(namespace(ordered).take(ordered, to_device(marks, ordered)))


def merged(parts: Sequence[tuple[int, np.ndarray]]) -> np.ndarray:
    """Levels for a volume, from the number of values in each of its parts and their `quantiles`."""
    values = np.concatenate([some for _, some in parts])
    weights = np.concatenate([np.full(len(some), n / max(len(some), 1)) for n, some in parts])
    levels, where = np.unique(values, return_inverse=True)
    if len(levels) <= N_LEVELS:
        return levels
    running = np.cumsum(np.bincount(where, weights))
    chosen = np.searchsorted(running, np.linspace(0, running[-1], N_LEVELS))
    return levels[np.unique(chosen)]


def census(values: Array, levels: np.ndarray) -> np.ndarray:
    """How many of a row of `values` equal the first level, lie before the next, and so on."""
    ordered = _sorted(values)
    xp, marks = namespace(ordered), _like(levels, ordered)
    edges = [to_host(xp.searchsorted(ordered, marks, side=side)) for side in ("left", "right")]
    counts = np.diff(np.column_stack(edges).ravel())
    return counts.astype(np.min_scalar_type(-1 - counts.max()))


def _sorted(values: Array) -> Array:
    values = sortable(values)
    by_radix = is_numpy(values) and values.itemsize <= 2
    return namespace(values).sort(values, stable=by_radix)


def _like(levels: np.ndarray, values: Array) -> Array:
    """`levels` beside `values` that have been made `sortable`."""
    return sortable(to_device(levels, values))
