"""k-means for small samples. Points and centres are rows."""

import numpy as np

from .._core.arrays import Array, is_numpy
from .._core.jit import kernel
from .._core.threadpool import parallel, spans
from .labels import group_sums, top_two


def kmeans(points: np.ndarray, count: int, rounds: int = 15) -> np.ndarray:
    """At most `count` centres, begun by cutting the widest cluster across its main axis.

    No random numbers are drawn, so nearly equal points give nearly equal centres.
    """
    clusters = [points]
    scatters = [_scatter(points)]
    while len(clusters) < count and max(scatters) > 0:
        widest = int(np.argmax(scatters))
        centred = clusters[widest] - clusters[widest].mean(axis=0)
        side = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
        if side.all() or not side.any():
            scatters[widest] = 0
            continue
        whole = clusters.pop(widest)
        scatters.pop(widest)
        for half in (whole[side == side[0]], whole[side != side[0]]):
            clusters.append(half)
            scatters.append(_scatter(half))
    return lloyd(points, np.array([cluster.mean(axis=0) for cluster in clusters]), rounds)


def lloyd(points: np.ndarray, centres: np.ndarray, rounds: int) -> np.ndarray:
    """Move each centre to the mean of its points, `rounds` times. Unused ones are dropped."""
    columns = np.ascontiguousarray(points.T, np.float32)
    for _ in range(rounds):
        sums, counts = group_sums(points, closest(columns, centres), len(centres))
        centres = sums[counts > 0] / counts[counts > 0, None]
    return centres


def closest(maps: Array, centres: np.ndarray) -> Array:
    """The number of the nearest centre at each place of `maps`, which has coordinates first."""
    if not is_numpy(maps):
        return top_two(-squared_distance(maps, centre) for centre in centres)[0]
    flat = np.ascontiguousarray(maps, np.float32).reshape(len(maps), -1)
    found = np.empty(flat.shape[1], np.min_scalar_type(len(centres)))
    table = np.ascontiguousarray(centres, np.float32)
    parallel(lambda run: _closest(flat, table, run.start, found[run]), spans(len(found), 2**17))
    return found.reshape(maps.shape[1:])


def squared_distance(maps: Array, centre: np.ndarray) -> Array:
    """From each place of `maps`, which has coordinates first, to `centre`."""
    first, *others = ((maps[i, ...] - c) ** 2 for i, c in enumerate(centre.tolist()))
    return sum(others, first)


def _scatter(points: np.ndarray) -> float:
    return float(((points - points.mean(axis=0)) ** 2).sum())


@kernel
def _closest(flat: np.ndarray, centres: np.ndarray, first: int, found: np.ndarray) -> None:
    distance, best = np.empty(512, np.float32), np.empty(512, np.float32)
    winner = np.empty(512, np.int32)
    for start in range(0, len(found), 512):
        count = min(512, len(found) - start)
        best[:], winner[:] = np.inf, 0
        for k in range(len(centres)):
            distance[:] = 0
            for c in range(len(flat)):
                line, centre = flat[c, first + start :], centres[k, c]
                for x in range(count):
                    distance[x] += (line[x] - centre) * (line[x] - centre)
            for x in range(count):
                winner[x] = max(winner[x], np.int32(k * (distance[x] < best[x])))
                best[x] = min(best[x], distance[x])
        for x in range(count):
            found[start + x] = winner[x]
