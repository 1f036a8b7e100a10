"""Flat arrays with a halo.

A neighbour is then a fixed jump away in any number of dimensions, and every inner loop runs along
contiguous memory.
"""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .._core.threadpool import parallel, spans

RUN = 512
"""Voxels that a kernel works on at once, so that its buffers stay in the first cache."""


class FlatLayout:
    """The layout of an image of `shape` with `width` voxels added on every side."""

    def __init__(self, shape: tuple[int, ...], width: int = 1) -> None:
        self.width = width
        self.shape = tuple(n + 2 * width for n in shape)
        self.size = math.prod(self.shape)
        self.strides = tuple(math.prod(self.shape[axis + 1 :]) for axis in range(len(shape)))

    def flat(self, image: np.ndarray, mode: Literal["constant", "edge"] = "constant") -> np.ndarray:
        """`image` in float32 with the halo, its spatial axes flattened."""
        leading = image.shape[: -len(self.shape)]
        flat = np.zeros((*leading, self.size), np.float32)
        self.core(flat)[...] = image
        if mode == "edge":
            for axis in range(-len(self.shape), 0):
                lines = flat.reshape(*leading, *self.shape).swapaxes(0, axis)
                lines[: self.width], lines[-self.width :] = (
                    lines[self.width],
                    lines[-self.width - 1],
                )
        return flat

    def core(self, flat: np.ndarray) -> np.ndarray:
        """A view of `flat` as an image without the halo."""
        inner: tuple[Any, ...] = (..., *[slice(self.width, -self.width)] * len(self.shape))
        return flat.reshape(*flat.shape[:-1], *self.shape)[inner]

    def run(self, function: Callable[..., None], *arguments: Any) -> None:
        """Call ``function(first, end, *arguments)`` on runs that cover the core."""
        first = self.width * sum(self.strides)
        runs = spans(self.size - 2 * first, 2**16)
        parallel(lambda run: function(first + run.start, first + run.stop, *arguments), runs)
