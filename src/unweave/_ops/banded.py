"""Separable filters between lattices, as banded matrices that are refitted at the borders.

A filter is made for one box of its result, in the coordinates of the whole image, and says which
box of its source it needs. So a chain of them gives the same values however an image is cut.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .._core.arrays import Array, is_numpy, namespace, to_device
from .._core.boxes import Box, extent
from .._core.threadpool import parallel
from .grid import blank, cut
from .pointwise import maps

TRUNCATE = 3.5
"""The deviations at which a Gaussian is cut, by default."""
_ROWS, _COLUMNS = 4, 16  # results of one small product: across an array's rows, and within them
_ON_DEVICE = 128  # planes at once
_SLAB = 1 << 17  # elements that stay in the cache from one axis to the next


@dataclass(frozen=True)
class Lattice:
    """Nodes at every `step`-th voxel of an image, from its first voxel to its last or past it."""

    voxels: tuple[int, ...]
    step: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(-(-(n - 1) // s) + 1 for n, s in zip(self.voxels, self.step, strict=True))


class _Batch(NamedTuple):
    """Dense blocks of one shape. Each starts `advance` columns after the one above it."""

    rows: slice
    column: int
    advance: int
    blocks: np.ndarray


@dataclass(frozen=True, eq=False)
class BandedMatrix:
    """Row i has the `weights[i]` in the `columns[i]`, which ascend."""

    columns: np.ndarray
    weights: np.ndarray
    deviation: np.ndarray | float = 1.0
    """Of a Gaussian's window at each row, in nodes of the source."""
    _batches: dict[tuple[int, slice], list[_Batch]] = field(default_factory=dict)

    @property
    def source(self) -> slice:
        return slice(int(self.columns[0, 0]), int(self.columns[-1, -1]) + 1)

    def multiply(self, values: Array, axis: int, run: slice, out: Array) -> None:
        """Put into `out` the rows `run` of its product with `values`, which hold its `source`."""
        last = axis == values.ndim - 1
        if not is_numpy(values):
            xp, (first, *_) = namespace(values), self.batches(run.stop - run.start, run)
            used = cut(values, axis, slice(first.column, first.column + first.blocks.shape[2]))
            product = xp.moveaxis(used, axis, -1) @ to_device(first.blocks[0].T, values)
            out[...] = xp.moveaxis(product, -1, axis)
            return
        values, out = values.swapaxes(axis, -2), out.swapaxes(axis, -2)
        *outer, down, right = values.strides
        for rows, column, advance, blocks in self.batches(_COLUMNS if last else _ROWS, run):
            count, height, width = blocks.shape
            shape = *values.shape[:-2], count, width, values.shape[-1]
            windows = as_strided(
                values[..., column:, :], shape, (*outer, advance * down, down, right)
            )
            target = out[..., rows, :].reshape(*shape[:-2], height, -1, copy=False)
            if last:  # BLAS is quickest with rows that are contiguous
                np.matmul(windows.mT, np.ascontiguousarray(blocks.mT), out=target.mT)
            else:
                np.matmul(blocks, windows, out=target)

    def batches(self, size: int, run: slice) -> list[_Batch]:
        """The rows `run` in blocks of `size`, with columns counted from the start of `source`."""
        if (size, run) in self._batches:
            return self._batches[size, run]
        columns, weights = self.columns[run] - self.source.start, self.weights[run]
        tops = np.arange(0, len(columns), size)
        heights = np.minimum(size, len(columns) - tops)
        lefts = columns[tops, 0]
        widths = columns[tops + heights - 1, -1] + 1 - lefts
        dense = np.zeros((len(tops), size, widths.max()), np.float32)
        block, row = np.divmod(np.arange(len(columns))[:, None], size)
        np.add.at(dense, (block, row, columns - lefts[block]), weights.astype(np.float32))
        kinds = np.stack([heights, widths, np.diff(lefts, append=lefts[-1])], axis=1).tolist()
        found, first = [], 0
        for (height, width, advance), like in itertools.groupby(kinds):
            count, top = len(list(like)), first * size
            blocks = dense[first : first + count, :height, :width].copy()
            found.append(
                _Batch(slice(top, top + count * height), int(lefts[first]), advance, blocks)
            )
            first += count
        return self._batches.setdefault((size, run), found)


@dataclass(frozen=True)
class Separable:
    """A matrix for each spatial axis."""

    matrices: tuple[BandedMatrix, ...]

    @staticmethod
    def gaussian(
        source: Lattice,
        target: Lattice,
        box: Box,
        sigma: Sequence[float] | np.ndarray,
        orders: Sequence[int] | None = None,
        truncate: float = TRUNCATE,
    ) -> Separable:
        """Means in a Gaussian window of `sigma` voxels, at the nodes `box` of `target`.

        With `orders`, the values are weighted by that power of the standardised position. The first
        moment over the window's `deviation` is the slope of the line that fits best.
        """
        strides = np.divide(target.step, source.step).tolist()
        widths = np.divide(sigma, source.step).tolist()
        axes = source.shape, box, strides, widths, orders or [0] * len(box)
        return Separable(tuple(map(partial(_gaussian, truncate), *axes, strict=True)))

    @staticmethod
    def linear(source: Lattice, target: Lattice, box: Box) -> Separable:
        """Linear interpolation at the nodes `box` of `target`."""
        strides = np.divide(target.step, source.step).tolist()
        return Separable(tuple(map(_linear, source.shape, box, strides, strict=True)))

    @property
    def source(self) -> Box:
        """The nodes that it reads."""
        return tuple(matrix.source for matrix in self.matrices)

    def __call__(self, values: Array, held: Box | None = None, out: Array | None = None) -> Array:
        """Filter each component of `values`, which are those of `source` or of a box around it."""
        values = crop(values, held or self.source, self.source)
        shape = [len(matrix.columns) for matrix in self.matrices]
        result = maps(values.shape[0], shape, values) if out is None else out
        plane = max(math.prod(values.shape[2:]), math.prod(shape[1:]))
        thickness = max(_SLAB // plane // _ROWS, 1) * _ROWS if is_numpy(values) else _ON_DEVICE

        def filter_slab(task: tuple[int, int]) -> None:
            k, top = task
            run, slab = slice(top, min(top + thickness, shape[0])), values[k, ...]
            for axis, matrix in enumerate(self.matrices):
                sides = (run.stop - top, *shape[1 : axis + 1], *slab.shape[axis + 1 :])
                last = axis == len(shape) - 1
                done = result[k, run, ...] if last else blank("empty", sides, "float32", values)
                matrix.multiply(slab, axis, slice(0, shape[axis]) if axis else run, done)
                slab = done

        tasks = itertools.product(range(values.shape[0]), range(0, shape[0], thickness))
        if is_numpy(values):
            parallel(filter_slab, tasks)
        else:
            for task in tasks:
                filter_slab(task)
        return result


def crop(values: Array, held: Box, box: Box) -> Array:
    """The part `box` of an array whose last axes hold the box `held`."""
    within = tuple(
        slice(b.start - h.start, b.stop - h.start) for b, h in zip(box, held, strict=True)
    )
    part = values[(..., *within)]
    assert tuple(part.shape[-len(box) :]) == extent(box), "the halo is too narrow"
    return part


@lru_cache(256)
def _gaussian(
    truncate: float, length: int, run: slice, stride: float, sigma: float, order: int
) -> BandedMatrix:
    reach = min(math.ceil(truncate * sigma), length)
    if sigma < 0.55 and stride >= 1:  # sampled as it is, it would have too little variance
        sigma = math.sqrt(0.5 / math.log(2 / sigma**2 - 2))
    centres = np.minimum(np.arange(run.start, run.stop) * stride, length - 1)[:, None]
    columns = np.floor(centres + 0.5).astype(int) + np.arange(-reach, reach + 1)
    offsets = columns - centres
    weights = np.exp(-0.5 * (offsets / sigma) ** 2) * ((columns >= 0) & (columns < length))
    weights /= weights.sum(1, keepdims=True)
    position = offsets - (weights * offsets).sum(1, keepdims=True)
    deviation = np.sqrt((weights * position**2).sum(1)) + 1e-12
    weights *= (position / deviation[:, None]) ** order
    return BandedMatrix(columns.clip(0, length - 1), weights, deviation)


@lru_cache(256)
def _linear(length: int, run: slice, stride: float) -> BandedMatrix:
    at = np.minimum(np.arange(run.start, run.stop) * stride, length - 1)
    columns = np.stack([np.floor(at), np.ceil(at)], axis=1).astype(int)
    return BandedMatrix(columns, np.stack([1 - at % 1, at % 1], axis=1))
