"""Whether a job gets its input in memory, or lazily and in a form that suits its blocks."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._core import devices
from .._core.volume import Volume
from ..blocks import fits
from ..blocks.resources import client
from ..image import Image
from ..io._windows import windowed
from . import stage


def for_job(image: Image, path: Path, cost: float) -> Image:
    """A lazy image, made ready for a job that takes `cost` bytes a value."""
    volume = Volume.of(image)
    needed = (cost + image.dtype.itemsize) * volume.channels + (image.mask is not None)
    if client() or not fits(volume, needed):
        mask = None if image.mask is None else for_blocks(image.mask, image, path, "the mask")
        return replace(image, data=for_blocks(image.data, image, path, path.name), mask=mask)
    mask = None if image.mask is None else np.asarray(image.mask)
    return replace(image, data=devices.move(np.asarray(image.data), devices.setting()), mask=mask)


def for_blocks(array: Any, image: Image, path: Path, name: str) -> Any:
    """One of the arrays that go with `image`, unpacked into the run's stage if that is quicker."""
    if not (run := stage.current.get()):
        return array
    folder = partial(run.blocks, f"{name} of {path.absolute()}")
    return windowed(array, len(image.spatial_shape), folder, f"Unpacking {name}")
