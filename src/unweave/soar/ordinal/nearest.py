"""The most similar codeword (eq. 10) for every token of an image or of a sample."""

import math

import numpy as np

from ..._core.arrays import Array, namespace, to_device
from ..._core.jit import kernel
from ..._core.threadpool import parallel, spans
from ..._ops.grid import mirrored
from .signs import channel_pairs, comparable, signs, sortable
from .token import Token

_GROUP = 6  # pairs added to the scores in one pass
_RUN = 320  # tokens scored at once: the signs of a 3 × 3 token then stay in the first cache
_SLAB = 2**18  # voxels padded at once
_DEVICE_RUN = 2**23  # voxels padded, and signs or scores held, at once on another device


def class_map(
    data: Array,
    mask: Array | None,
    token: Token,
    weights: np.ndarray,
    scale: int = 1,
    tolerance: float = 0.0,
) -> Array:
    """The number, from 1, of the best row of `weights` at each voxel, and 0 outside.

    The token's voxels are `scale` apart, and the image is mirrored at its borders.
    """
    xp, shape, offsets = namespace(data), tuple(data.shape[1:]), token.offsets * scale
    reach = np.abs(offsets).max(axis=0).tolist()
    pairs, table = channel_pairs(token, data.shape[0]), _table(weights)
    dtype = xp.uint8 if len(weights) < 256 else xp.uint16
    labels = xp.empty(shape, dtype=dtype, device=data.device)
    data = data if xp is np else sortable(data)

    def label(rows: slice) -> None:
        known = None if mask is None else mirrored(mask[None, ...], rows, reach)
        slab = comparable(mirrored(data, rows, reach), known)
        strides = np.cumprod([1, *slab.shape[:0:-1]])[::-1]
        size, flat = int(strides[0]), xp.reshape(slab, (-1,))
        starts = (
            np.arange(slab.shape[0])[:, None] * size + (offsets + reach) @ strides[1:]
        ).ravel()
        found = xp.empty(size, dtype=xp.int16, device=data.device)
        used = found[: size - 2 * int(strides[1:] @ reach)]
        if xp is np:
            _search(np.ascontiguousarray(flat), starts[pairs], table, tolerance or None, used, None)
        else:
            found[: used.shape[0]] = _best(flat, starts, pairs, weights, tolerance, used.shape[0])
        core = xp.reshape(found, slab.shape[1:])[tuple(map(slice, labels[rows, ...].shape))]
        core = core if mask is None else core * xp.astype(mask[rows, ...], xp.int16)
        labels[rows, ...] = xp.astype(core, dtype)

    depth = max((_SLAB if xp is np else _DEVICE_RUN) // math.prod(shape[1:]), 4 * reach[0])
    list((parallel if xp is np else map)(label, spans(shape[0], depth)))
    return labels


def nearest(
    values: np.ndarray, pairs: np.ndarray, weights: np.ndarray, tolerance: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The best row of `weights`, from 0, and its score, for each column of `values`."""
    flat, count, table = values.ravel(), values.shape[1], _table(weights)
    found, scores = np.empty(count, np.int16), np.empty(count, table.dtype)

    def search(run: slice) -> None:
        _search(flat, pairs * count + run.start, table, tolerance or None, found[run], scores[run])

    parallel(search, spans(count, max(_RUN, 2**24 // table.size)))
    return found - 1, scores


def _best(
    flat: Array,
    starts: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    tolerance: float,
    count: int,
) -> Array:
    """What `_search` finds, in array code. The floats are wide enough to add integers exactly."""
    xp, found = namespace(flat), []
    dtype = np.float32 if np.abs(weights).sum(axis=1).max() < 2**24 else np.float64
    table = to_device(weights.T.astype(dtype), flat)
    for run in spans(count, _DEVICE_RUN // max(weights.shape)):
        values = xp.stack([flat[at + run.start : at + run.stop] for at in starts.tolist()])
        scores = xp.astype(signs(values, pairs, tolerance), table.dtype).T @ table
        found.append(xp.astype(xp.argmax(scores, axis=1) + 1, xp.int16))
    return xp.concat(found)


def _table(weights: np.ndarray) -> np.ndarray:
    """`weights` in whole groups, and in the narrowest type in which no score can overflow."""
    largest = int(np.abs(weights.astype(np.int64)).sum(axis=1).max())
    dtype = np.promote_types(np.min_scalar_type(-largest - 1), np.int16)
    table = np.zeros((len(weights), -(-weights.shape[1] // _GROUP) * _GROUP), dtype)
    table[:, : weights.shape[1]] = weights
    return table


@kernel
def _search(
    flat: np.ndarray,
    starts: np.ndarray,
    table: np.ndarray,
    tolerance: float | None,
    found: np.ndarray,
    scores: np.ndarray | None,
) -> None:
    """Token `x` compares ``flat[x + i]`` with ``flat[x + j]`` for each ``(i, j)`` in `starts`."""
    signs = np.zeros((table.shape[1], _RUN), table.dtype)
    score, best = np.empty(_RUN, table.dtype), np.empty(_RUN, table.dtype)
    winner = np.zeros(_RUN, np.int16)
    for start in range(0, len(found), _RUN):
        count = min(_RUN, len(found) - start)
        for p in range(len(starts)):
            i, j = np.uintp(starts[p, 0] + start), np.uintp(starts[p, 1] + start)
            for x in range(count):
                a, b = flat[i + np.uintp(x)], flat[j + np.uintp(x)]
                if tolerance is None:
                    # Written as (a > b) - (a < b), this compiles to 64-bit lanes.
                    signs[p, x] = 2 * np.int16(a > b) - np.int16((a > b) | (a < b))
                else:
                    step = np.float64(a) - np.float64(b)
                    signs[p, x] = np.int16(step > tolerance) - np.int16(step < -tolerance)
        for k in range(len(table)):
            score[:] = 0
            for group in range(table.shape[1] // _GROUP):
                p = group * _GROUP
                w0, w1, w2 = table[k, p], table[k, p + 1], table[k, p + 2]
                w3, w4, w5 = table[k, p + 3], table[k, p + 4], table[k, p + 5]
                for x in range(_RUN):
                    low = w0 * signs[p, x] + w1 * signs[p + 1, x] + w2 * signs[p + 2, x]
                    high = w3 * signs[p + 3, x] + w4 * signs[p + 4, x] + w5 * signs[p + 5, x]
                    score[x] += low + high
            label, first = np.int16(k + 1), k == 0
            for x in range(_RUN):
                # Labels only rise, so a maximum selects without a (slow) masked store.
                better = (score[x] > best[x]) | first
                winner[x] = label if first else max(winner[x], np.int16(label * better))
                best[x] = score[x] if first else max(best[x], score[x])
        for x in range(count):
            found[np.uintp(start + x)] = winner[x]
            if scores is not None:
                scores[np.uintp(start + x)] = best[x]
