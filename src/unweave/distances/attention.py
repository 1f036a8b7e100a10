"""A map's maxima, the regions of interest around them, and the RGFF distance (eq. 10)."""

from collections.abc import Sequence

import numpy as np

from .._core.jit import kernel
from .._core.threadpool import parallel

KEPT = 0.5  # the share of a map's total that lies above the threshold for its maxima
SIGMAS = (1.0, 2.0, 4.0)  # RGFF weighs a maximum's surroundings by the nearest to half its radius
_FAR = 1e12

Direction = Sequence[float] | None


def maxima(energy: np.ndarray, direction: Direction) -> np.ndarray:
    """The voxels above the threshold that are no lower than their neighbours in `direction`."""
    ordered = np.sort(energy, axis=None)
    below = np.cumsum(np.maximum(ordered, 0), dtype=float)
    threshold = ordered[np.searchsorted(below, (1 - KEPT) * below[-1])]
    return _summits(energy, direction) & (energy >= threshold)


def radii(energy: np.ndarray, direction: Direction) -> np.ndarray:
    """The squared distance from each voxel to the nearest minimum."""
    return _lower_envelope(np.where(_summits(-energy, direction), 0, _FAR))


def region_of_interest(energy: np.ndarray, direction: Direction) -> np.ndarray:
    """The union of the balls that reach from each maximum to its nearest minimum."""
    peaks = maxima(energy, direction)
    return _lower_envelope(np.where(peaks, -radii(energy, direction), _FAR)) <= 1e-6


def rgff(maps: np.ndarray, directions: Sequence[Direction]) -> np.ndarray:
    """D²(X, Y) + D²(Y, X), where D pools, with β = 2, how two statistics differ at X's maxima."""

    def points(i: int) -> np.ndarray:
        """The maxima as indices into the map's `statistics`."""
        at = np.flatnonzero(maxima(maps[i], directions[i]))
        half = np.sqrt(radii(maps[i], directions[i]).ravel()[at]) / 2
        return np.digitize(half, np.sqrt(np.multiply(SIGMAS[1:], SIGMAS[:-1]))) * maps[i].size + at

    spots = parallel(points, range(len(maps)))
    own = parallel(lambda i: statistics(maps[i]).reshape(2, -1)[:, spots[i]], range(len(maps)))
    largest = np.maximum(np.max([t.max(1) for t in own], axis=0), 1e-30)

    def column(j: int) -> list[float]:
        table = statistics(maps[j]).reshape(2, -1)
        gaps = (
            (1 / largest) @ np.abs(table.take(at, 1) - t) for at, t in zip(spots, own, strict=True)
        )
        return [float(mu @ mu) / len(mu) ** 2 for mu in gaps]

    squares = np.array(parallel(column, range(len(maps))))
    return squares + squares.T


def statistics(energy: np.ndarray) -> np.ndarray:
    """Under each of `SIGMAS`: the local mean, and exp(entropy), which is 1 for an even spread."""
    from scipy import ndimage

    energy = np.maximum(energy, 1e-20)
    pair = np.stack([energy, energy * np.log(energy)])
    axes = tuple(range(1, pair.ndim))
    mean, weighted = np.stack(
        [ndimage.gaussian_filter(pair, s, truncate=3, axes=axes) for s in SIGMAS], 1
    )
    return np.stack([mean, mean * np.exp(-weighted / mean)])


def _summits(energy: np.ndarray, direction: Direction) -> np.ndarray:
    """Where no neighbour, a step either way along `direction` or else along any axis, is higher."""
    if direction is None:
        steps = np.eye(energy.ndim, dtype=int)
    else:
        steps = np.rint([np.divide(direction, np.abs(direction).max())]).astype(int)
    padded, top = np.pad(energy, 1, constant_values=-np.inf), np.ones(energy.shape, bool)
    for step in (*steps, *-steps):
        top &= (
            energy
            >= padded[
                tuple(slice(1 + s, 1 + s + n) for s, n in zip(step, energy.shape, strict=True))
            ]
        )
    return top


def _lower_envelope(cost: np.ndarray) -> np.ndarray:
    """min over q of cost[q] + |p − q|², at each p, in linear time."""
    for _ in range(cost.ndim):
        cost = np.ascontiguousarray(np.moveaxis(cost, 0, -1))
        _parabolas(cost.reshape(-1, cost.shape[-1]))
    return cost


@kernel
def _parabolas(lines: np.ndarray) -> None:
    """The same along each line, in place (Felzenszwalb and Huttenlocher)."""
    n = lines.shape[1]
    apex, height, begins = np.empty(n), np.empty(n), np.empty(n)
    for line in lines:
        top = -1
        for q in range(n):
            if line[q] < _FAR / 2:
                crossing = -_FAR
                while top >= 0:
                    crossing = (line[q] + q * q - height[top] - apex[top] ** 2) / (
                        2 * (q - apex[top])
                    )
                    if crossing > begins[top]:
                        break
                    top -= 1
                top += 1
                apex[top], height[top], begins[top] = q, line[q], crossing if top else -_FAR
        at = 0
        for p in range(n if top >= 0 else 0):
            while at < top and begins[at + 1] < p:
                at += 1
            line[p] = height[at] + (p - apex[at]) ** 2
