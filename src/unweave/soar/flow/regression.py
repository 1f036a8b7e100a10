"""A smooth flow through noisy measurements, with as much detail in each place as they support.

Local linear regression (Fan and Gijbels) is run on what is left, in ever narrower Gaussian windows.
Each window's fit is kept as far as it stands above the noise, as in James-Stein shrinkage. So a
uniform strain is averaged over the whole frame, and a neck or a notch gets the narrow windows.
"""

import math
from functools import lru_cache

import numpy as np

from ..._core.boxes import whole_box
from ..._core.jit import kernel
from ..._core.threadpool import parallel, spans
from ..._ops.banded import BandedMatrix, Separable
from ..._ops.resample import block_mean
from ..._ops.smooth import gaussian
from . import thresholds
from .affine import Affine
from .cells import resampled
from .tensors import symmetric


def regress(
    flow: np.ndarray, precision: np.ndarray, pull: np.ndarray, smoothness: float = 1.0
) -> np.ndarray:
    """The smooth flow on a grid for the measurements ``flow + precision⁻¹ pull``.

    `precision` has a matrix for each cell, with its indices first, and is 0 where nothing is known.
    """
    shape, weight = flow.shape[1:], np.trace(precision)
    if not weight.any():
        return flow
    places = np.indices(shape, np.float32)
    fit = Affine.through(places, places + flow, weight).flow(places)
    noise = smoothness * _noise(weight, pull)
    upper = precision[np.triu_indices(len(flow))]
    for level, sigma in enumerate(_windows(shape)):
        rest = pull + np.einsum("ij...,j...->i...", precision, flow - fit)
        detail, score, mass = local_linear(upper, rest, sigma, noise)
        if level:
            detail *= _shrinkage(score, mass, noise)
        if detail.any():
            nodes = zip(score.shape, shape, strict=True)
            fit += resampled(detail, [(0, (m - 1) / max(n - 1, 1), n) for m, n in nodes], 3)
        elif sigma < thresholds.NARROW:
            break
    return fit


def local_linear(
    upper: np.ndarray, pull: np.ndarray, sigma: float, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At nodes across the grid, the middle of the affine move that fits in a window of `sigma`.

    `upper` has the upper triangles of the precisions. Also gives the fall in the weighted squared
    error that each fit brings, over what noise of variance 1 would, and the windows' weights.
    """
    shape, ndim = pull.shape[1:], len(pull)
    terms = np.vstack([np.zeros(ndim, int), np.eye(ndim, dtype=int)])
    sums = (terms[:, None] + terms).reshape(-1, ndim)
    powers, products = np.unique(sums, return_inverse=True, axis=0)
    products = products.reshape(len(terms), -1)

    def moments(values: np.ndarray, orders: np.ndarray) -> np.ndarray:
        filters = [
            Separable(tuple(map(_moment, shape, [sigma] * ndim, order, strict=True)))
            for order in orders.tolist()
        ]
        nodes = [len(matrix.columns) for matrix in filters[0].matrices]
        out = np.empty((len(filters), len(values), *nodes), np.float32)
        for each, result in zip(filters, out, strict=True):
            each(values, whole_box(shape), result)
        return out

    left, right = moments(upper, powers), moments(pull, terms)
    nodes, (i, j) = left.shape[2:], np.triu_indices(ndim)
    entries = symmetric(np.arange(len(i)))
    mass = left[0, i == j].sum(axis=0)
    out = np.empty((ndim + 1, mass.size), np.float32)
    system = left.reshape(*left.shape[:2], -1), right.reshape(*right.shape[:2], -1)
    damping = thresholds.DAMPING * noise, thresholds.RIDGE
    parallel(
        lambda run: _solve(*system, products, entries, *damping, run.start, run.stop, out),
        spans(mass.size, 2**13),
    )
    by_chance = ndim * (1 + ndim / 2) / 2 ** (ndim / 2)
    return out[:-1].reshape(ndim, *nodes), out[-1].reshape(nodes) / by_chance, mass


def _windows(shape: tuple[int, ...]) -> list[float]:
    """In cells, from one that sees the whole grid alike down to the narrowest."""
    count = math.ceil(math.log(max(shape) / thresholds.NARROWEST + 1, thresholds.WINDOW_RATIO))
    ladder = [thresholds.NARROWEST * thresholds.WINDOW_RATIO**k for k in range(count - 2, -1, -1)]
    return [10.0 * max(shape), *ladder]


def _noise(weight: np.ndarray, pull: np.ndarray) -> float:
    """The factor by which the variance of the measurements exceeds what their precision says.

    It is taken from differences between neighbouring groups of cells, in which a move that is still
    to be made cancels, and which hold most of the correlation of the noise.
    """
    group = [2 if n > 3 else 1 for n in weight.shape]
    weight, pull = block_mean(weight, group), block_mean(pull, group)
    moves, found = pull / np.maximum(weight, 1e-20), []
    for axis in range(weight.ndim):
        w, d = np.moveaxis(weight, axis, 0), np.moveaxis(moves, axis + 1, 1)
        both = w[1:] * w[:-1] / np.maximum(w[1:] + w[:-1], 1e-20)
        found.append(np.stack([both * (np.diff(d, axis=1) ** 2).sum(axis=0), both]).reshape(2, -1))
    squares, both = np.hstack(found)
    if not both.any():
        return 1.0
    typical = np.median(squares[both >= 0.1 * np.average(both, weights=both**0.5)])
    return float(typical) * math.prod(group) / (1 - 2 / (9 * weight.ndim)) ** 3 + 1e-12


def _shrinkage(score: np.ndarray, mass: np.ndarray, noise: float) -> np.ndarray:
    """The share of a window's fit that is kept, by the scores near each node and at all nodes."""
    seen = mass / (mass + 0.01 * mass.mean() + 1e-20)
    near = gaussian(score * seen, thresholds.SCORE_WINDOW)
    near /= gaussian(seen, thresholds.SCORE_WINDOW) + 1e-9
    locally, overall = noise * thresholds.LOCALLY, noise * thresholds.OVERALL
    typical = np.median(near[seen > 0.5]) if (seen > 0.5).any() else 0.0
    floor = np.minimum(locally / (near + 1e-20), overall / (typical + 1e-20))
    return 1 - np.minimum(floor, 1) ** 2


@lru_cache(512)
def _moment(length: int, sigma: float, order: int) -> BandedMatrix:
    """Sums under Gaussians of height 1 at evenly spread nodes, times that power of the offset."""
    count = min(math.ceil((length - 1) / (thresholds.NODE_SPACING * sigma)) + 1, length)
    centres = np.linspace(0, length - 1, count)[:, None]
    width = min(2 * math.ceil(3.5 * sigma) + 1, length)
    columns = np.clip(np.rint(centres).astype(int) - width // 2, 0, length - width) + np.arange(
        width
    )
    offsets = columns - centres
    weights = np.exp(-0.5 * (offsets / sigma) ** 2) * (np.abs(offsets) < 3.5 * sigma)
    return BandedMatrix(columns, weights * (offsets / min(sigma, length / 3)) ** order)


@kernel
def _solve(
    left: np.ndarray,
    right: np.ndarray,
    products: np.ndarray,
    entries: np.ndarray,
    damping: float,
    ridge: float,
    first: int,
    end: int,
    out: np.ndarray,
) -> None:
    """Gaussian elimination, on a run of nodes at once. The unknowns that are wanted come last."""
    ndim, size, run = len(entries), len(entries) * len(products), 64
    system, factor = np.empty((size, size + 1, run)), np.empty(run)
    for start in range(first, end, run):
        count, here = np.uintp(min(run, end - start)), np.uintp(start)
        factor[:] = damping
        for i in range(ndim):
            for x in range(count):
                factor[x] += ridge * left[0, entries[i, i], here + x]
        for row in range(size):
            s, i = divmod(size - 1 - row, ndim)
            for column in range(row, size):
                t, j = divmod(size - 1 - column, ndim)
                moment = left[products[s, t], entries[i, j]]
                for x in range(count):
                    system[row, column, x] = moment[here + x] + factor[x] * (row == column)
            for x in range(count):
                system[row, size, x] = right[s, i, here + x]
        score = out[ndim, start : start + run]
        for x in range(count):
            score[x] = 0
        for k in range(size):
            for x in range(count):
                score[x] += system[k, size, x] ** 2 / system[k, k, x]
            for row in range(k + 1, size):
                for x in range(count):
                    factor[x] = system[k, row, x] / system[k, k, x]
                for column in range(row, size + 1):
                    target, pivot = system[row, column], system[k, column]
                    for x in range(count):
                        target[x] -= factor[x] * pivot[x]
        for i in range(ndim):
            row = size - 1 - i
            for x in range(count):
                value = system[row, size, x]
                for j in range(i):
                    value -= system[row, size - 1 - j, x] * out[j, here + x]
                out[i, here + x] = value / system[row, row, x]
