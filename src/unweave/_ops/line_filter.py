"""A short filter along one axis, whose inner loops vectorise whichever axis that is."""

import math
from typing import NamedTuple

import numpy as np

from .._core.arrays import Array, is_numpy, namespace, to_device
from .._core.jit import kernel, leaf
from .._core.threadpool import parallel, spans
from .grid import cut
from .lanes import REAL_WIDTH, load, store, zeros

_RUN = 2**18  # results to a task


class LineFilter(NamedTuple):
    """The `taps` are laid on a padded line at every `step`-th place where they fit."""

    taps: np.ndarray
    source: np.ndarray
    """The voxel at each place of the padded line. It counts up from 0 after the first `lead`."""
    lead: int
    step: int

    def along(self, image: Array, axis: int, spare: bool = False) -> Array:
        """A float32 `image` filtered along `axis`. If it is `spare`, it may be used up."""
        places, length = len(self.source) - len(self.taps) + 1, image.shape[axis]
        if not is_numpy(image):
            padded = namespace(image).take(image, to_device(self.source, image), axis=axis)
            return sum(
                tap * cut(padded, axis, slice(t, t + places, self.step))
                for t, tap in enumerate(self.taps.tolist())
            )
        before, after, kept = image.shape[:axis], image.shape[axis + 1 :], -(-places // self.step)
        lines = np.ascontiguousarray(image).reshape(math.prod(before), length, math.prod(after))
        last = lines.shape[2] == 1
        reused = spare and last and kept == length
        out = lines if reused else np.empty((len(lines), kept, lines.shape[2]), np.float32)
        work, count, width = (
            (_within_rows, len(out), kept)
            if last
            else (_across_rows, len(out) * kept, out.shape[2])
        )
        parallel(
            lambda run: work(lines, *self, out, run.start, run.stop), spans(count, _RUN // width)
        )
        return out.reshape(*before, kept, *after)


@kernel
def _within_rows(
    lines: np.ndarray,
    taps: np.ndarray,
    source: np.ndarray,
    lead: int,
    step: int,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    length, kept, places = lines.shape[1], out.shape[1], len(source) - len(taps) + 1
    values, results, shifts = lines.reshape(-1), out.reshape(-1), np.arange(len(taps))
    padded, total = np.empty(len(source), np.float32), np.empty(places, np.float32)
    plain = min(length, len(source) - lead)
    for r in range(start, stop):
        for x in range(lead):
            padded[x] = values[r * length + source[x]]
        for x in range(plain):
            padded[np.uintp(lead + x)] = values[np.uintp(r * length + x)]
        for x in range(lead + plain, len(source)):
            padded[x] = values[r * length + source[x]]
        if step == 1:
            _weighted(padded, shifts, taps, results, r * kept, kept)
        else:
            _weighted(padded, shifts, taps, total, 0, places)
            for x in range(kept):
                results[np.uintp(r * kept + x)] = total[np.uintp(x * step)]


@kernel
def _across_rows(
    lines: np.ndarray,
    taps: np.ndarray,
    source: np.ndarray,
    lead: int,
    step: int,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    (_, length, width), kept = lines.shape, out.shape[1]
    values, results, shifts = lines.reshape(-1), out.reshape(-1), np.empty(len(taps), np.intp)
    for r in range(start, stop):
        for t in range(len(taps)):
            shifts[t] = (r // kept * length + source[r % kept * step + t]) * width
        _weighted(values, shifts, taps, results, r * width, width)


@leaf
def _weighted(
    values: np.ndarray, shifts: np.ndarray, taps: np.ndarray, out: np.ndarray, at: int, count: int
) -> None:
    """The sum of the `taps` times the runs of `values` from `shifts` on, into `out` from `at` on.

    Four vectors go together where there is room. The last ones overlap those before them.
    """
    n = REAL_WIDTH
    if count >= 4 * n:
        for first in range(0, count, 4 * n):
            x = min(first, count - 4 * n)
            a = b = c = d = zeros()
            for t in range(len(taps)):
                tap, i = taps[t], shifts[t] + x
                a, b = a + load(values, i) * tap, b + load(values, i + n) * tap
                c, d = c + load(values, i + 2 * n) * tap, d + load(values, i + 3 * n) * tap
            for k, total in enumerate((a, b, c, d)):
                store(out, at + x + k * n, total)
    elif count >= n:
        for first in range(0, count, n):
            x, a = min(first, count - n), zeros()
            for t in range(len(taps)):
                a = a + load(values, shifts[t] + x) * taps[t]
            store(out, at + x, a)
    else:
        for x in range(count):
            out[at + x] = 0
        for t in range(len(taps)):
            for x in range(count):
                out[at + x] += values[shifts[t] + x] * taps[t]
