"""Counts, sums and values by label."""

import math
from collections.abc import Iterable

import numpy as np

from .._core.arrays import Array, indexable, is_numpy, namespace, to_device, to_host
from .._core.jit import kernel
from .grid import blank


def label_sums(labels: Array, count: int, values: Array | None = None) -> np.ndarray:
    """The sum of the `values` that have each label below `count`, or else how many have it."""
    xp = namespace(labels)
    if not is_numpy(labels) and hasattr(xp, "bincount"):  # CuPy and PyTorch have one
        flat = xp.astype(xp.reshape(labels, (-1,)), xp.int64)
        weights = None if values is None else xp.astype(xp.reshape(values, (-1,)), xp.float64)
        return to_host(xp.bincount(flat, weights, count))[:count]
    weights = None if values is None else to_host(values).ravel()
    totals = np.zeros(count, np.int64 if values is None else float)
    return _sums(to_host(labels).ravel(), weights, totals)


def label_shares(counts: np.ndarray) -> np.ndarray:
    """The share of each label by its `counts`, among those that are not 0."""
    return counts[1:] / max(counts[1:].sum(), 1)


def group_sums(rows: np.ndarray, groups: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the number of the `rows` in each group. Rows of group −1 are left out."""
    sums, counts = np.zeros((count, rows.shape[1])), np.zeros(count)
    _add_rows(np.ascontiguousarray(rows, np.float32), groups.ravel().astype(np.intp), sums, counts)
    return sums, counts


def looked_up(table: np.ndarray, labels: Array) -> Array:
    """``table[labels]``, on the device of `labels`."""
    if is_numpy(labels):
        quick = labels.dtype == np.intp or labels.size < 2**22  # `take` copies other types
        return table.take(labels) if quick else table[labels]
    xp = namespace(labels)
    places = xp.astype(xp.reshape(labels, (-1,)), xp.int64)
    found = xp.take(indexable(to_device(table, labels)), places)
    return xp.astype(xp.reshape(found, labels.shape), getattr(xp, table.dtype.name), copy=False)


def highest(scores: Array) -> Array:
    """``argmax`` over the first axis, which NumPy would first copy to the last."""
    if not is_numpy(scores):
        return namespace(scores).argmax(scores, axis=0)
    flat = np.ascontiguousarray(scores, np.float32).reshape(len(scores), -1)
    return _highest(flat).reshape(scores.shape[1:])


def top_two(scores: Iterable[Array]) -> tuple[Array, Array]:
    """Which of at most 256 `scores` is highest at each place, and by how much."""
    others = iter(scores)
    best = next(others)
    xp = namespace(best)
    winner, second = blank("zeros", best.shape, "uint8", best), xp.full_like(best, -math.inf)
    for k, score in enumerate(others, start=1):
        winner = xp.maximum(winner, xp.astype(score > best, xp.uint8) * k)
        second, best = xp.maximum(second, xp.minimum(best, score)), xp.maximum(best, score)
    return winner, best - second


@kernel
def _highest(scores: np.ndarray) -> np.ndarray:
    best, winner = scores[0].copy(), np.zeros(scores.shape[1], np.int32)
    for k in range(1, len(scores)):
        for x in range(len(best)):
            winner[x] = max(winner[x], np.int32(k * (scores[k, x] > best[x])))
            best[x] = max(best[x], scores[k, x])
    return winner.astype(np.intp)


@kernel
def _sums(labels: np.ndarray, values: np.ndarray | None, totals: np.ndarray) -> np.ndarray:
    for i in range(len(labels)):
        label = np.uintp(labels[i])
        if label < np.uintp(len(totals)):
            totals[label] += 1 if values is None else values[i]
    return totals


@kernel
def _add_rows(rows: np.ndarray, groups: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(rows)):
        k = groups[i]
        if k >= 0:
            counts[k] += 1
            for j in range(rows.shape[1]):
                sums[k, j] += rows[i, j]
