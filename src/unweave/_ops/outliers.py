"""Hot and dead voxels: values that nothing around them bears out.

Whatever a scanner sees is blurred or thick, so a real extreme has neighbours that share in it. A
fault of the detector does not. Far from the bulk of the values it may be a voxel, a line, or a
patch stuck at one value. Among them, only a single voxel can be told from the scene.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array, exact_float, is_numpy, namespace, to_device, to_host
from .._core.threadpool import spans
from .grid import blank, by_slabs

_TAIL = 0.005  # of the voxels at each end, which are not the bulk
_FENCE = 0.5  # of the bulk's range beyond either end: 5.2 deviations, for Gaussian noise
_SUPPORT = 0.3  # of a voxel's height over the median: a blur of 0.65 voxels gives its neighbours so
_JUMP = 3.5  # times the prominence that 1% of the voxels have: 7 deviations, for Gaussian noise
_LEAST_JUMP = 0.15  # of the bulk's range
_PEELS = 3  # layers of a patch that are filled from around it. Its middle gets the median.
_BATCH = 1 << 16  # voxels whose neighbours are held at once
_LEVELS = 16  # an image with no more values than this is drawn, not measured


def is_measured(values: np.ndarray) -> bool:
    """Whether a sample has noise, so that a patch of one value in it is no part of the scene."""
    counts = np.unique(values, return_counts=True)[1]
    return len(counts) > _LEVELS and bool(counts.max() < len(values) / 2)


def prominence(left: np.ndarray, own: np.ndarray, right: np.ndarray) -> np.ndarray:
    """How far each value lies outside the range of its two neighbours."""
    return np.abs(own - np.clip(own, np.minimum(left, right), np.maximum(left, right)))


@dataclass(frozen=True)
class Bulk:
    """Where nearly all the values of one channel lie."""

    low: float
    median: float
    high: float
    measured: bool
    jump: float
    """By which no voxel of the scene stands out from all its neighbours."""

    @classmethod
    def of(cls, sample: np.ndarray, prominences: np.ndarray) -> Bulk:
        ends = np.quantile(sample.astype(float), [_TAIL, 0.5, 1 - _TAIL], method="nearest")
        (low, median, high), measured = ends.tolist(), is_measured(sample)
        usual = float(np.quantile(prominences, 1 - 2 * _TAIL, method="nearest"))
        jump = max(_JUMP * usual, _LEAST_JUMP * (high - low)) if measured else np.inf
        return cls(low, median, high, measured, jump)

    def suspects(self, image: Array, mask: Array | None) -> np.ndarray:
        """The places of the voxels beyond the fences, or that jump from both sides of a row."""
        xp, exact = namespace(image), exact_float(image)
        found = blank("zeros", image.shape, "bool", image)

        @np.errstate(over="ignore", invalid="ignore")
        def search(rows: slice) -> None:
            values, odd = xp.astype(image[rows, ...], exact, copy=False), found[rows, ...]
            jumps = xp.abs(values[..., 1:] - values[..., :-1]) > self.jump
            odd[..., 1:-1] = jumps[..., 1:] & jumps[..., :-1]
            odd |= self.far(values)
            if mask is not None:
                odd &= mask[rows, ...]

        by_slabs(search, image.shape[0], math.prod(image.shape[1:]), image)
        return to_host(xp.nonzero(xp.reshape(found, (-1,)))[0])

    def far(self, values: Array) -> Array:
        """Which values lie beyond the fences. None do, if there is no bulk for them to swamp."""
        room = _FENCE * (self.high - self.low) or np.inf
        return (values < self.low - room) | (values > self.high + room)


def despiked(data: Array, mask: Array | None, bulks: Sequence[Bulk]) -> tuple[Array, int]:
    """`data`, channels first, with each outlier filled from its neighbours, and their number.

    If there is none, it is `data` itself. Only the voxels in question leave their device.
    """
    suspects = [bulk.suspects(data[c, ...], mask) for c, bulk in enumerate(bulks)]
    if not any(map(len, suspects)):
        return data, 0
    xp, shape = namespace(data), tuple(data.shape[1:])
    values = data.copy() if is_numpy(data) else xp.astype(data, exact_float(data), copy=True)
    rows = xp.reshape(values, (len(bulks), -1))
    known = None if mask is None else xp.reshape(mask, (-1,))
    count = sum(
        _despike(_Neighbours(rows[c, ...], known, shape, bulk.median), places, bulk)
        for c, (bulk, places) in enumerate(zip(bulks, suspects, strict=True))
    )
    return xp.reshape(rows, data.shape) if count else data, count


@np.errstate(over="ignore", invalid="ignore")
def _despike(grid: _Neighbours, places: np.ndarray, bulk: Bulk) -> int:
    """Fill those of the suspect `places` that are outliers, and count them."""
    flags = np.zeros(math.prod(grid.shape), bool)
    flags[places] = True
    beyond = bulk.far(grid.heights(places) + bulk.median)
    for part in _batches(places[~beyond]):
        flags[part] = _stands_alone(grid, part, bulk.jump)
    far = _batches(places[beyond])
    real = np.concatenate([part[_borne_out(grid, part, bulk.measured)] for part in far])
    while len(real):  # what is no higher than a real neighbour allows is real too
        flags[real] = False
        real = np.unique(np.concatenate([_vouched(grid, part, flags) for part in _batches(real)]))
    left = outliers = places[flags[places]]
    for _ in range(_PEELS):
        filled = np.concatenate([_fill(grid, part, flags) for part in _batches(left)])
        flags[filled] = False
        left = left[flags[left]]
    return len(outliers)


@dataclass(frozen=True, eq=False)
class _Neighbours:
    """Reads and writes the voxels of a flattened image of `shape`, by their places."""

    values: Array
    mask: Array | None
    shape: tuple[int, ...]
    median: float

    def around(self, places: np.ndarray) -> np.ndarray:
        """The neighbours, by side and axis. Past a border, the one opposite stands in."""
        shape = [n for n in self.shape if n > 1] or [1]
        found = np.empty((2, len(shape), len(places)), np.intp)
        for axis, at in enumerate(np.unravel_index(places, shape)):
            stride, last = math.prod(shape[axis + 1 :]) * (shape[axis] > 1), shape[axis] - 1
            found[0, axis] = places + np.where(at > 0, -stride, stride)
            found[1, axis] = places + np.where(at < last, stride, -stride)
        return found

    def heights(self, places: np.ndarray) -> np.ndarray:
        """Over the median, and NaN outside the mask."""
        xp, at = namespace(self.values), to_device(places.ravel(), self.values)
        heights = to_host(xp.take(self.values, at)).astype(float) - self.median
        if self.mask is not None:
            heights[~to_host(xp.take(self.mask, at))] = np.nan
        return heights.reshape(places.shape)

    def put(self, places: np.ndarray, heights: np.ndarray) -> None:
        xp, values = namespace(self.values), heights + self.median
        values = values if xp.isdtype(self.values.dtype, "real floating") else np.rint(values)
        if len(places):
            at, values = to_device(places, self.values), to_device(values, self.values)
            self.values[at] = xp.astype(values, self.values.dtype)


def _batches(places: np.ndarray) -> list[np.ndarray]:
    return [places[part] for part in spans(len(places), _BATCH)]


def _stands_alone(grid: _Neighbours, places: np.ndarray, jump: float) -> np.ndarray:
    """Whether a voxel is a `jump` beyond all its neighbours, and they do not rise towards it."""
    near = np.concatenate(grid.around(places))
    own, others = grid.heights(places), grid.heights(near)
    farther = grid.heights(np.clip(2 * near - places, 0, math.prod(grid.shape) - 1))
    way = np.sign(np.nansum(own - others, axis=0))
    above = np.fmin.reduce(way * (own - others), axis=0)
    skirt = np.nansum(way * (others - farther), axis=0) / len(near)
    return (above > jump) & (skirt < _SUPPORT * (above + skirt))


def _borne_out(grid: _Neighbours, places: np.ndarray, measured: bool) -> np.ndarray:
    """Whether both neighbours share in a voxel's height, along two axes."""
    own, others = grid.heights(places), grid.heights(grid.around(places))
    thick = (others * np.sign(own) >= _SUPPORT * np.abs(own)).all(axis=0)
    stuck = (others == own).all(axis=0) & measured
    return (thick & ~stuck).sum(axis=0) >= 2


def _vouched(grid: _Neighbours, real: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    near = grid.around(real)
    others = grid.heights(near)
    return near[suspect[near] & (grid.heights(real) * np.sign(others) >= _SUPPORT * np.abs(others))]


def _fill(grid: _Neighbours, places: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """Give `places` the mean of their known neighbours, or the median, and say which had any."""
    near = np.concatenate(grid.around(places))
    heights = grid.heights(near)
    known = ~unknown[near] & ~np.isnan(heights)
    counts = known.sum(axis=0)
    grid.put(places, heights.sum(axis=0, where=known) / np.maximum(counts, 1))
    return places[counts > 0]
