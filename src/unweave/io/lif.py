"""Leica LIF. Each of a project's images, and each tile of one that is not merged, is a series."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import liffile
import numpy as np

from ..errors import InputError
from ._contents import Contents, Request, check_held, check_memory
from ._flat import Mapped
from ._lazy import LazyArray
from ._series import choose

_CHANNELS = ("S", "C", "λ", "Λ")  # colours, detectors, and wavelengths of emission and excitation


def read(path: Path, request: Request) -> Contents:
    size = path.stat().st_size
    with liffile.LifFile(path) as file:
        found = list(_series(file, size))
        if not found:
            raise InputError("it holds no image of 2 or more axes: export one as TIFF")
        _, image, fixed = found[choose([name for name, _, _ in found], request.series)]
        block, shape, dtype = image.memory_block, image.shape, image.dtype
        check_held(shape, dtype, min(block.size, size - block.offset))
        # Colours may be in either order, and their rows padded: those are left to the library.
        plain = "S" not in image.sizes and block.size == math.prod(shape) * dtype.itemsize
        data: Any
        if plain and (request.lazy or fixed):
            data = Mapped(path, dtype, block.offset, shape)
        else:
            check_memory(shape, dtype)
            data = image.asarray()
        kept = [axis for axis in image.dims if axis not in fixed]
        steps = {axis: np.diff(image.coords.get(axis, [0, 0]))[0] for axis in {*"XYZ"} & {*kept}}
    if fixed:
        index = tuple(fixed.get(axis, 0) for axis in image.dims)
        data = LazyArray.of(data, index, tuple(map(image.dims.index, kept)), path)
    axes = "".join("c" if axis in _CHANNELS else axis.lower() for axis in kept)
    # Lengths are in metres, or in pixels if there is no calibration.
    spacing = {kept.index(a): (step * 1e6, "um") for a, step in steps.items() if abs(step) < 0.1}
    return Contents(data, axes, spacing)


def _series(file: liffile.LifFile, size: int) -> Iterator[tuple[str, Any, dict[str, int]]]:
    """A name, an image, and a place along each of its axes that are not space, time or channels."""
    for image in file.images:
        if isinstance(image, liffile.LifImage) and len({*"XYZ"} & {*image.sizes}) > 1:
            check_held(image.shape, image.dtype, size)
            channel = next((axis for axis in _CHANNELS if axis in image.sizes), None)
            others = {a: n for a, n in image.sizes.items() if a not in (*"TZYX", channel)}
            for place in np.ndindex(*others.values()):
                fixed = dict(zip(others, place, strict=True))
                name = " ".join([image.path, *(f"{axis}{n}" for axis, n in fixed.items())])
                yield name, image, fixed
