"""``unweave info``."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from . import terminal
from .inputs import Reading
from .options import Input, command

if TYPE_CHECKING:
    from ..image import Image

_SAMPLE = 1 << 26  # values; of a larger image, evenly spread slices are looked at


@command
def info(path: Input, reading: Reading) -> None:
    """Show how a file is read: its axes, voxel size, position and values."""
    image = reading.open(path, lazy=True)
    terminal.table(None, list(_facts(image)), title=path)


def _facts(image: Image) -> Iterator[tuple[str, object]]:
    assert image.source
    axes = ", ".join("zyx"[-len(image.spatial_shape) :])
    yield "format", image.source.format
    yield "stored as", f"{_join(image.source.shape)} (axes {image.source.axes})"
    yield "shape", f"{_join(image.spatial_shape)} ({axes})"
    yield "channels", 1 if image.channel_axis is None else image.shape[-1]
    yield "dtype", image.dtype
    if image.spacing is None:
        yield "spacing", "unknown: lengths are in voxels, unless --spacing is given"
    else:
        yield "spacing", f"{_join(image.spacing)} {image.unit or '(unit unknown)'}"
    if image.origin is not None:
        yield "origin", f"{_join(image.origin, ', ')} (x, y, z)"
    if image.orientation is not None:
        yield "orientation", "  ".join(f"({_join(row, ', ')})" for row in image.orientation)
    yield "values", _values(image)
    if image.mask is not None:
        yield "mask", f"{_sample(image.mask)[0].mean():.1%} inside"


def _sample(array: Any) -> tuple[Any, int]:
    """Evenly spread slices of `array`, and the step between them."""
    step = -(-math.prod(array.shape) // _SAMPLE)
    return array[::step], step


def _values(image: Image) -> str:
    import numpy as np

    values, step = _sample(image.data)
    if image.mask is not None:
        values = values[image.mask[::step]]
    known = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    text = "none is finite" if values.size else "all are masked"
    if known.size:
        text = f"{known.min():.6g} to {known.max():.6g}, mean {known.mean(dtype=float):.6g}"
        if known.size < values.size:
            text += f"; {values.size - known.size} are NaN or infinite"
    return text if step == 1 else f"{text} (in one slice of every {step})"


def _join(numbers: Iterable[float], by: str = " x ") -> str:
    return by.join(str(n) if isinstance(n, int) else f"{n + 0.0:.6g}" for n in numbers)
