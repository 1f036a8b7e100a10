"""Boxes within a volume."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .arrays import Array, namespace, to_host

Box = tuple[slice, ...]
"""A run of voxels along each spatial axis."""


def whole_box(shape: Sequence[int]) -> Box:
    return tuple(slice(0, n) for n in shape)


def with_channels(box: Box, axis: int | None) -> Box:
    """The index of `box` in an array that has channels on `axis`."""
    return box if axis is None else (*box[:axis], slice(None), *box[axis:])


def shrunk(
    shape: Sequence[int], voxels: float, aspect: np.ndarray | Sequence[float] | float = 1.0
) -> tuple[int, ...]:
    """The shape of that many `voxels` that fits in `shape`, and is nearest to `aspect`."""
    sides, ratios = list(shape), np.broadcast_to(aspect, len(shape))
    order = np.argsort(shape / ratios)
    for done, axis in enumerate(order):
        unit = (voxels / ratios[order[done:]].prod()) ** (1 / (len(shape) - done))
        sides[axis] = min(shape[axis], max(int(unit * ratios[axis] + 1e-6), 1))
        voxels /= sides[axis]
    return tuple(sides)


def around(centre: Sequence[float] | np.ndarray, size: Sequence[int], shape: Sequence[int]) -> Box:
    """The box of `size` within `shape` that is nearest to having that `centre`."""
    starts = np.clip(np.rint(centre - np.divide(size, 2)), 0, np.subtract(shape, size))
    return tuple(slice(int(a), int(a) + n) for a, n in zip(starts, size, strict=True))


def middle(box: Box) -> list[float]:
    return [(part.start + part.stop) / 2 for part in box]


def extent(box: Box) -> tuple[int, ...]:
    """The shape of what `box` takes."""
    return tuple(len(range(run.start, run.stop, run.step or 1)) for run in box)


def overlap(wanted: Box, held: Box) -> tuple[Box, Box] | None:
    """Where the values that two boxes share are, within each. Only `wanted` may have steps."""
    pairs = []
    for want, have in zip(wanted, held, strict=True):
        run = range(want.start, want.stop, want.step or 1)
        a, b = (len(range(run.start, min(n, run.stop), run.step)) for n in (have.start, have.stop))
        if a >= b:
            return None
        within = slice(run[a] - have.start, run[b - 1] - have.start + 1, run.step)
        pairs.append((slice(a, b), within))
    return tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs)


def reduced(box: Box, step: Sequence[int]) -> Box:
    """The elements that hold `box`, on a grid with one for each `step` voxels."""
    return tuple(slice(p.start // s, -(-p.stop // s)) for p, s in zip(box, step, strict=True))


def bounds(mask: Array | None, shape: Sequence[int]) -> Box:
    """The least box that holds a mask, which is not empty."""
    if mask is None:
        return whole_box(shape)
    xp, axes = namespace(mask), range(mask.ndim)
    used = [
        np.flatnonzero(to_host(xp.any(mask, axis=tuple(b for b in axes if b != a)))) for a in axes
    ]
    return tuple(slice(int(index[0]), int(index[-1]) + 1) for index in used)


def widened(box: Sequence[slice], margin: Any, cell: Any, shape: Sequence[int]) -> Box:
    """`box` and `margin` voxels around it, out to whole cells, as far as that is within `shape`."""
    starts = (np.array([part.start for part in box]) - margin) // cell * cell
    stops = -(-(np.array([part.stop for part in box]) + margin) // cell) * cell
    return tuple(
        map(slice, starts.clip(min=0).tolist(), stops.clip(max=shape).tolist(), strict=True)
    )


def placed(values: Array, box: Sequence[slice], shape: Sequence[int]) -> Array:
    """A map of `shape` that has `values` in `box`, and 0 elsewhere."""
    if tuple(values.shape) == tuple(shape):
        return values
    whole = namespace(values).zeros(tuple(shape), dtype=values.dtype, device=values.device)
    whole[tuple(box)] = values
    return whole
