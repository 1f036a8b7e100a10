"""Lazy arrays that are cheap to read in windows, whatever their files are like."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .._core.arrays import is_lazy
from ._pieces import spool

_PROBES = 512
_SIDES = {2: (96, 4000), 3: (32, 300)}  # of a job's probes, and of its windows
_WASTE = 6  # times its size may be decoded by a job's first pass over an array


def windowed(array: Any, ndim: int, folder: Callable[[], Path], step: str) -> Any:
    """`array`, or else a copy in ``folder()``. Its first `ndim` axes are spatial."""
    if is_lazy(array) and not array.streamed and _decoded(array, ndim) <= _WASTE:
        return array
    return spool([array], [folder()], step)[0]


def _decoded(array: Any, ndim: int) -> float:
    """About how many times over a job's probes and windows would decode `array`."""
    if not array.chunks:
        return 1
    shape, chunks = np.array(array.shape[:ndim], float), np.array(array.chunks[:ndim])
    probe, window = (np.minimum(chunks + side - 1, shape).prod() for side in _SIDES[ndim])
    return _PROBES * probe / math.prod(shape) + window / np.minimum(_SIDES[ndim][1], shape).prod()
