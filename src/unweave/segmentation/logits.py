"""From the classes' scores, along a first axis, to their evidence and their probabilities."""

import math
from collections.abc import Callable

import numpy as np

from .._core.arrays import Array, is_numpy, namespace
from .._core.jit import kernel
from .._ops.fastmath import F, U, exp2, log2
from .._ops.flat import RUN
from .._ops.grid import by_slabs

_TAIL = 10.0  # the lead beyond which a score counts only by its logarithm
_LEAST = -30.0  # logit, below the best


def evidence(scores: Array) -> Array:
    """Scores as a heavy tail would have them, so that no odd cell outvotes its neighbours."""
    if is_numpy(scores):
        return _on_host(_evidence, scores)
    xp = namespace(scores)
    return -2 * xp.log(1 + (xp.max(scores, axis=0) - scores) / _TAIL)


def softmax(logits: Array) -> Array:
    if is_numpy(logits):
        return _on_host(_softmax, logits)
    xp = namespace(logits)
    shares = xp.exp(xp.clip(logits - xp.max(logits, axis=0), min=_LEAST))
    return shares / xp.sum(shares, axis=0)


def _on_host(work: Callable[..., None], scores: np.ndarray) -> np.ndarray:
    flat = np.ascontiguousarray(scores, np.float32).reshape(len(scores), -1)
    out = np.empty_like(flat)
    by_slabs(lambda run: work(flat, out, run.start, run.stop), flat.shape[1], len(flat) // 4, flat)
    return out.reshape(scores.shape)


@kernel
def _evidence(scores: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    for first in range(start, stop, RUN):
        best = _best(scores, first, min(RUN, stop - first))
        for k in range(len(scores)):
            for x in range(len(best)):
                lead = best[x] - scores[k, U(first + x)]
                out[k, U(first + x)] = F(-2 * math.log(2)) * log2(F(1) + lead / F(_TAIL))


@kernel
def _softmax(logits: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    for first in range(start, stop, RUN):
        best = _best(logits, first, min(RUN, stop - first))
        total = np.zeros_like(best)
        for k in range(len(logits)):
            for x in range(len(best)):
                logit = max(logits[k, U(first + x)] - best[x], F(_LEAST))
                out[k, U(first + x)] = share = exp2(logit * F(1 / math.log(2)))
                total[x] += share
        for k in range(len(logits)):
            for x in range(len(best)):
                out[k, U(first + x)] /= total[x]


@kernel
def _best(scores: np.ndarray, first: int, count: int) -> np.ndarray:
    best = np.full(count, -np.inf, F)
    for k in range(len(scores)):
        for x in range(count):
            best[x] = max(best[x], scores[k, U(first + x)])
    return best
