"""Tensors averaged with those neighbours whose direction fits, at ever longer steps.

Noise falls as in a wide window, but a fibre does not mix with the one beside it. A neighbour's
misfit is the energy of a voxel's tensor along that neighbour's axis, over that along its own.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.arrays import Array, is_numpy, namespace
from .._core.boxes import Box, extent, widened
from .._core.jit import leaf
from .._core.threadpool import parallel, spans
from .._ops.banded import crop
from .._ops.flat import RUN
from .._ops.pointwise import (
    Values,
    at,
    components,
    dot,
    formula,
    maps,
    pointwise,
    real,
    rows,
    scratch,
    where,
)
from . import thresholds as t
from .scales import Ladder
from .tensors import adjugate3, eigen2, scaled3, squared3, trace

_FLOOR = 1e-4  # of the trace: no misfit is judged against less energy than this


def averaged(ladder: Ladder, tuning: t.Tuning, box: Box, make: Callable[[Box], Array]) -> Array:
    """On a box of the finest lattice, the tensors that `make` gives on any box of it."""
    lattice = ladder.lattice(t.SIGMAS[0])
    rounds, boxes = _rounds(ladder, tuning), [box]
    for offsets in reversed(rounds):
        boxes.insert(0, widened(boxes[0], abs(offsets).max(0), 1, lattice.shape))
    tensor = make(boxes[0])
    for n, (offsets, tolerance) in enumerate(zip(rounds, tuning.tolerances, strict=True)):
        tensor = average(tensor, boxes[n], boxes[n + 1], offsets, tolerance, n >= t.PAIRED)
    return tensor


def reach(ladder: Ladder, tuning: t.Tuning) -> np.ndarray:
    """The voxels around its box that `averaged` reads."""
    nodes = sum(abs(offsets).max(0) for offsets in _rounds(ladder, tuning))
    return np.multiply(nodes, ladder.lattice(t.SIGMAS[0]).step)


def average(
    tensor: Array, held: Box, box: Box, offsets: np.ndarray, tolerance: float, paired: bool
) -> Array:
    """One round, on the part `box` of the nodes `held`, with the neighbours at ± each offset.

    If they are `paired`, two opposite ones share a weight, so that a bend does not pull to a side.
    """
    count = tensor.shape[0]
    projector = pointwise(_projector2 if count == 3 else _projector3, count, tensor)
    one = offsets if paired else np.concatenate([offsets, -offsets])
    if not is_numpy(tensor):
        return _average_arrays(tensor, projector, held, box, one, tolerance, paired)
    out = maps(count, extent(box), tensor)
    lead = 3 - len(box)
    shape = (1,) * lead + extent(held)
    start = (0,) * lead + tuple(b.start - h.start for b, h in zip(box, held, strict=True))
    sides = (1,) * lead + extent(box)
    fixed = rows(tensor), rows(projector), shape, start, np.pad(one, ((0, 0), (lead, 0)))
    sharpness = np.float32(1 / tolerance)
    tiles = itertools.product(spans(sides[0], 64), spans(sides[1], 16))
    parallel(lambda tile: _average_rows(*fixed, sharpness, paired, rows(out), sides, *tile), tiles)
    return out


def _rounds(ladder: Ladder, tuning: t.Tuning) -> list[np.ndarray]:
    """For each, the offsets in nodes to one of each two opposite neighbours."""
    ways = np.array(list(itertools.product((-1, 0, 1), repeat=len(ladder.shape))))
    ways = ways[: len(ways) // 2]
    turns, found = abs(ways).sum(1), []
    for length, used in zip(tuning.steps, tuning.neighbours, strict=True):
        nodes = ladder.in_voxels(length) / ladder.lattice(t.SIGMAS[0]).step
        offsets = np.rint(ways / np.sqrt(turns)[:, None] * nodes).astype(np.int64)
        found.append(offsets[np.isin(turns, used)])
    return found


@formula
def _projector2(tensor: Values) -> Values:
    """Onto the axis. What is off the diagonal is doubled, so that `dot` contracts with a tensor."""
    y, x = eigen2(tensor)[2]
    return y * y, x * x, real(2) * y * x


@formula
def _projector3(tensor: Values) -> Values:
    """The inverse to the eighth power, at trace 1: a fibre's axis, or a sheet's whole plane."""
    unit = scaled3(tensor, real(1) / trace(tensor), real(_FLOOR))
    inverse = adjugate3(unit)
    inverse = squared3(squared3(squared3(scaled3(inverse, real(1) / trace(inverse), real(0)))))
    a, b, c, d, e, f = scaled3(inverse, real(1) / trace(inverse), real(0))
    return a, b, c, real(2) * d, real(2) * e, real(2) * f


@formula
def _own_scale(tensor: Values, projector: Values) -> Any:
    return real(1) / (abs(dot(tensor, projector)) + real(_FLOOR) * trace(tensor))


@formula
def _weight(ratio: Any, sharpness: Any) -> Any:
    misfit = where(ratio > 1, ratio - real(1), real(0)) * sharpness
    weight = real(1) / (real(1) + misfit * misfit)
    return weight * weight


@leaf
def _average_rows(
    tensor: Values,
    projector: Values,
    shape: tuple[int, ...],
    start: tuple[int, ...],
    offsets: np.ndarray,
    sharpness: np.float32,
    paired: bool,
    out: Values,
    sides: tuple[int, ...],
    planes: slice,
    lines: slice,
) -> None:
    count, sums = len(tensor), scratch()
    total, scales = count * RUN, (count + 1) * RUN
    for z in range(planes.start + start[0], planes.stop + start[0]):
        for y in range(lines.start + start[1], lines.stop + start[1]):
            for left in range(0, sides[2], RUN):
                length, x0 = min(RUN, sides[2] - left), left + start[2]
                first = (z * shape[1] + y) * shape[2] + x0
                for x in range(length):
                    own = at(tensor, first + x)
                    sums[total + x] = 1
                    sums[scales + x] = _own_scale(own, at(projector, first + x))
                    for k in range(count):
                        sums[k * RUN + x] = own[k]
                for o in range(len(offsets)):
                    dz, dy, dx = offsets[o, 0], offsets[o, 1], offsets[o, 2]
                    low, high = _within(z, y, x0, length, dz, dy, dx, shape)
                    jump = (dz * shape[1] + dy) * shape[2] + dx
                    if paired:
                        also = _within(z, y, x0, length, -dz, -dy, -dx, shape)
                        for x in range(max(low, also[0]), min(high, also[1])):
                            i = first + x
                            own, a, b = at(tensor, i), at(tensor, i + jump), at(tensor, i - jump)
                            along = dot(own, at(projector, i + jump))
                            along += dot(own, at(projector, i - jump))
                            weight = _weight(real(0.5) * along * sums[scales + x], sharpness)
                            sums[total + x] += real(2) * weight
                            for k in range(count):
                                sums[k * RUN + x] += weight * (a[k] + b[k])
                        continue
                    for x in range(low, high):
                        i = first + x
                        along, a = dot(at(tensor, i), at(projector, i + jump)), at(tensor, i + jump)
                        weight = _weight(along * sums[scales + x], sharpness)
                        sums[total + x] += weight
                        for k in range(count):
                            sums[k * RUN + x] += weight * a[k]
                for k in range(count):
                    row = out[k][((z - start[0]) * sides[1] + y - start[1]) * sides[2] + left :]
                    for x in range(length):
                        row[x] = sums[k * RUN + x] / sums[total + x]


@formula
def _within(
    z: int, y: int, x: int, length: int, dz: int, dy: int, dx: int, shape: tuple[int, ...]
) -> tuple[int, int]:
    """Which of a run of voxels have a neighbour at that offset."""
    if 0 <= z + dz < shape[0] and 0 <= y + dy < shape[1]:
        return max(0, -x - dx), min(length, shape[2] - x - dx)
    return 0, 0


def _average_arrays(
    tensor: Array,
    projector: Array,
    held: Box,
    box: Box,
    offsets: np.ndarray,
    tolerance: float,
    paired: bool,
) -> Array:
    xp, own = namespace(tensor), crop(tensor, held, box)
    scale = _own_scale(components(own), components(crop(projector, held, box)))
    sums, total = xp.asarray(own, copy=True), xp.ones_like(scale)
    for offset in offsets:
        ways = np.array([offset, -offset] if paired else [offset])
        lows = np.maximum([b.start for b in box], [h.start for h in held] - ways.min(0))
        highs = np.minimum([b.stop for b in box], [h.stop for h in held] - ways.max(0))
        if (lows >= highs).any():
            continue
        here, *others = (
            tuple(map(slice, (lows + way).tolist(), (highs + way).tolist(), strict=True))
            for way in (0, *ways)
        )
        theirs = sum(crop(projector, held, there) for there in others) / len(others)
        along = xp.sum(crop(tensor, held, here) * theirs, axis=0)
        weight = _weight(along * crop(scale, box, here), 1 / tolerance)
        crop(total, box, here)[...] += len(others) * weight
        crop(sums, box, here)[...] += weight * sum(crop(tensor, held, there) for there in others)
    return sums / total
