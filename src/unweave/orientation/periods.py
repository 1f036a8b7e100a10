"""The distance at which a pattern repeats: the first peak of its autocorrelation along the normal.

It gives the spacing of thin, sharp lines, whose mean wavenumber tells more of their width.
"""

import itertools
import math

import numpy as np

from .._core.arrays import Array, is_numpy, namespace, to_device
from .._core.boxes import Box, extent, widened
from .._core.jit import leaf
from .._core.threadpool import parallel, spans
from .._ops.banded import Separable, crop
from .._ops.grid import along
from .._ops.pointwise import Values, formula, pointwise
from . import thresholds as t
from .scales import Ladder, Patch, products
from .tensors import eigen2, eigen3

_PER_OCTAVE = 6
_LAGS = t.SHORTEST_PERIOD * 2.0 ** (np.arange(-7, 9) / _PER_OCTAVE)  # in units of a scale
_PEAKS = range(7, 15)  # the lags that may be a period
_EARLIER = 10, 4  # so many lags before one, a peak shows that it is only a multiple of the period


def period(ladder: Ladder, image: Patch, sigma: float, window: Separable) -> Array:
    """At one scale, averaged in a `window`: the period's log₂ times a weight, and that weight."""
    xp, lattice, box = namespace(image.values), ladder.lattice(sigma), window.source
    held = widened(box, _margin(ladder, sigma), 1, lattice.shape)
    gradients, certainty = ladder.gradient(image, sigma, held)
    trust = ladder.trust(sigma, held, certainty, image.values)
    near = ladder.blur(lattice, lattice, box, t.NORMAL_WINDOW * sigma)
    tensor = near(products(gradients, gradients, trust), held)
    normal = pointwise(_normal2 if len(box) == 2 else _normal3, len(box), tensor)
    lags = np.outer([*_LAGS, 0], ladder.in_voxels(sigma) / lattice.step).astype(np.float32)
    curve: Array = sum(window(lagged(each * trust, held, box, normal, lags)) for each in gradients)
    energy = curve[-1, ...] + t.FLAT
    best, place = xp.zeros_like(energy), xp.zeros_like(energy)
    for j in _PEAKS:
        before, here, after = (curve[k, ...] for k in (j - 1, j, j + 1))
        earlier = xp.max(curve[max(j - _EARLIER[0], 0) : j - _EARLIER[1] + 1, ...], axis=0)
        score = here - t.EARLIER_PEAK * xp.clip(earlier, min=0.0)
        better = (here >= before) & (here > after) & (score > best)
        shift = (after - before) / xp.clip(4 * here - 2 * before - 2 * after, min=1e-20)
        place = xp.where(better, math.log2(sigma * _LAGS[j]) + shift / _PER_OCTAVE, place)
        best = xp.where(better, score, best)
    weight = (sigma**2 * best * xp.clip(best / energy, max=1.0)) ** 2
    return xp.stack([weight * place, weight])


def reach(ladder: Ladder, sigma: float, window: float) -> np.ndarray:
    """The voxels around a node that `period` reads."""
    return ladder.reach(sigma, window) + _margin(ladder, sigma) * ladder.lattice(sigma).step


def lagged(vectors: Array, held: Box, box: Box, normal: Array, lags: np.ndarray) -> Array:
    """For each lag, the component along the `normal` times the mean of those that far to each side.

    The `vectors` are of the nodes `held`, 0 beyond, and read linearly. The `normal` and the result
    are of its part `box`. A lag has a length in nodes for each axis.
    """
    if not is_numpy(vectors):
        return _lagged_arrays(vectors, held, box, normal, lags)
    lead = 3 - len(box)
    out = np.empty((len(lags), *extent(box)), np.float32)
    start = (0,) * lead + tuple(b.start - h.start for b, h in zip(box, held, strict=True))
    packed = np.zeros((*(1,) * lead, *extent(held), 3), np.float32)
    packed[..., lead:] = np.moveaxis(vectors, 0, -1)
    ways = np.zeros((*(1,) * lead, *extent(box), 3), np.float32)
    ways[..., lead:] = np.moveaxis(normal, 0, -1)
    arguments = (
        packed,
        start,
        ways,
        np.pad(lags, ((0, 0), (lead, 0))),
        out.reshape(-1, *ways.shape[:3]),
    )
    parallel(lambda lines: _lagged_rows(*arguments, lines), spans(ways.shape[1], 8))
    return out


def _margin(ladder: Ladder, sigma: float) -> np.ndarray:
    longest = max(_LAGS[-1], t.WINDOW_CUT * t.NORMAL_WINDOW) * ladder.in_voxels(sigma)
    return np.ceil(longest / ladder.lattice(sigma).step).astype(int) + 1


@formula
def _normal2(tensor: Values) -> Values:
    return eigen2(tensor)[1]


@formula
def _normal3(tensor: Values) -> Values:
    return eigen3(tensor)[1]


@leaf
def _lagged_rows(
    vectors: np.ndarray,
    start: tuple[int, ...],
    normal: np.ndarray,
    lags: np.ndarray,
    out: np.ndarray,
    lines: slice,
) -> None:
    """The components are last."""
    for z in range(out.shape[1]):
        for y in range(lines.start, lines.stop):
            for x in range(out.shape[3]):
                n = normal[z, y, x, 0], normal[z, y, x, 1], normal[z, y, x, 2]
                node = z + start[0], y + start[1], x + start[2]
                own = np.float32(0.5) * _along(vectors, n, node[0], node[1], node[2])
                for j in range(len(lags)):
                    dz, dy, dx = n[0] * lags[j, 0], n[1] * lags[j, 1], n[2] * lags[j, 2]
                    ahead = _between(vectors, n, node, dz, dy, dx)
                    out[j, z, y, x] = own * (ahead + _between(vectors, n, node, -dz, -dy, -dx))


@formula
def _along(vectors: np.ndarray, n: Values, z: int, y: int, x: int) -> np.float32:
    i, j, k = np.uintp(z), np.uintp(y), np.uintp(x)  # what is negative becomes too large
    depth, height, width, _ = vectors.shape
    if i >= np.uintp(depth) or j >= np.uintp(height) or k >= np.uintp(width):
        return np.float32(0)
    return vectors[i, j, k, 0] * n[0] + vectors[i, j, k, 1] * n[1] + vectors[i, j, k, 2] * n[2]


@formula
def _between(
    vectors: np.ndarray, n: Values, node: Values, dz: float, dy: float, dx: float
) -> np.float32:
    a, b, c, one = np.floor(dz), np.floor(dy), np.floor(dx), np.float32(1)
    z, y, x, total = node[0] + int(a), node[1] + int(b), node[2] + int(c), np.float32(0)
    for i in range(1 + (dz != a)):
        for j in range(2):
            share = (dz - a if i else one - dz + a) * (dy - b if j else one - dy + b)
            left, right = (
                _along(vectors, n, z + i, y + j, x),
                _along(vectors, n, z + i, y + j, x + 1),
            )
            total += share * (left + (dx - c) * (right - left))
    return total


def _lagged_arrays(vectors: Array, held: Box, box: Box, normal: Array, lags: np.ndarray) -> Array:
    xp, ndim, sides = namespace(vectors), len(box), extent(held)
    flat, found = xp.reshape(vectors, (ndim, -1)), []
    own = xp.sum(crop(vectors, held, box) * normal, axis=0) / 2
    nodes = [
        along(np.arange(b.start, b.stop) - h.start, axis, ndim, own)
        for axis, (b, h) in enumerate(zip(box, held, strict=True))
    ]
    for lag in lags:
        total = xp.zeros_like(own)
        for sign, *corner in itertools.product((1, -1), *[(0, 1)] * ndim):
            share, index = own, to_device(np.zeros((), np.int64), own)
            for axis in range(ndim):
                move = normal[axis, ...] * (sign * float(lag[axis]))
                at = nodes[axis] + (whole := xp.floor(move) + corner[axis])
                share = xp.where(
                    (at >= 0) & (at < sides[axis]), share * (1 - abs(whole - move)), 0.0
                )
                index = index * sides[axis] + xp.astype(
                    xp.clip(at, 0.0, sides[axis] - 1.0), xp.int64
                )
            there = xp.reshape(xp.take(flat, xp.reshape(index, (-1,)), axis=1), normal.shape)
            total += share * xp.sum(there * normal, axis=0)
        found.append(total)
    return xp.stack(found)
