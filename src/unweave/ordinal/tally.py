"""Counts, sums and values for the classes of a map."""

import numpy as np

from .._array import Array, is_numpy, namespace, to_device, to_host
from .._jit import kernel
from .signs import sortable


def tally(labels: Array, n_classes: int) -> np.ndarray:
    """How many voxels have each label from 0 to `n_classes`."""
    if is_numpy(labels):
        return _sums(labels.ravel(), None, np.zeros(n_classes + 1, np.int64))
    xp = namespace(labels)
    return np.diff(_starts(xp.sort(_flat(labels), stable=False), n_classes))


def sums(labels: Array, n_classes: int, values: Array) -> np.ndarray:
    """The sum of the float64 `values` that have each label from 0 to `n_classes`."""
    if is_numpy(labels):
        return _sums(labels.ravel(), values.ravel(), np.zeros(n_classes + 1))
    xp, flat = namespace(labels), _flat(labels)
    order = xp.argsort(flat)
    running = xp.cumulative_sum(xp.take(xp.reshape(values, (-1,)), order), include_initial=True)
    starts = to_device(_starts(xp.take(flat, order), n_classes), flat)
    return np.diff(to_host(xp.take(running, starts)))


def shares(counts: np.ndarray) -> np.ndarray:
    """The share of each label in a `tally`, among those that are not 0."""
    return counts[1:] / max(counts[1:].sum(), 1)


def looked_up(table: np.ndarray, labels: Array) -> Array:
    """``table[labels]``, on the device of `labels`."""
    if is_numpy(labels):
        return table[labels]
    xp, values = namespace(labels), to_device(table, labels)
    found = xp.take(sortable(values), xp.astype(_flat(labels), xp.int64))
    return xp.reshape(xp.astype(found, values.dtype), labels.shape)


def _flat(labels: Array) -> Array:
    xp = namespace(labels)
    return xp.astype(xp.reshape(labels, (-1,)), xp.int32)


def _starts(ordered: Array, n_classes: int) -> np.ndarray:
    """Where each label begins among the `ordered`, and where the last ends."""
    marks = to_device(np.arange(n_classes + 2, dtype=np.int32), ordered)
    return to_host(namespace(ordered).searchsorted(ordered, marks))


@kernel
def _sums(labels: np.ndarray, values: np.ndarray | None, totals: np.ndarray) -> np.ndarray:
    for i in range(len(labels)):
        label = np.uintp(labels[i])
        if label < np.uintp(len(totals)):
            totals[label] += 1 if values is None else values[i]
    return totals
