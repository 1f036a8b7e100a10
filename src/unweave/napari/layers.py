"""From napari's layers to unweave's images, and back."""

import itertools
import math
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.transforms import Affine

from .._core import units
from .._core.arrays import is_lazy
from ..errors import InputError
from ..image import Image
from ..io._pieces import spool
from ..io._unpacking import scratch

_SAMPLE = 1 << 22  # values


def image_of(layer: Layer) -> Image:
    """A layer at full resolution, not yet loaded. Its steps are the spacing, unless all are 1."""
    if layer.ndim > 3:
        raise InputError(f"{layer.name} has {layer.ndim} axes: split it into images or volumes")
    names = [str(unit) for unit in layer.units]
    unit = units.canonical(names[-1])
    own = Affine(layer.scale, rotate=layer.rotate, shear=layer.shear, ndim=layer.ndim)
    factors = np.diag([units.factor(name, unit) for name in names])
    steps = np.linalg.norm(factors @ layer.affine.linear_matrix @ own.linear_matrix, axis=0)
    spacing = tuple(float(f"{step:.12g}") for step in steps)  # a turn leaves a step of 1 as it is
    known = unit is not None or set(spacing) != {1}
    return Image(_data(layer), spacing if known else None, unit, -1 if layer.rgb else None)


def painted(labels: Layer | None, layer: Layer) -> Any:
    """A labels layer that lies on `layer`. One in memory is copied: the user may paint on."""
    if labels is None:
        return None
    shape = _data(layer).shape[: layer.ndim]
    corners = itertools.product(*((0, n - 1) for n in shape))
    if _data(labels).shape != shape or any(
        np.abs(layer.world_to_data(labels.data_to_world(corner)) - corner).max() > 0.5
        for corner in corners
    ):
        raise InputError(
            f"{labels.name} does not lie on {layer.name}: give it the same shape, scale and place"
        )
    return _data(labels) if is_lazy(_data(labels)) else np.array(_data(labels))


def browsable(maps: Sequence[Any]) -> list[Any]:
    """Maps that a viewer can slice at once.

    Lazy ones are worked out into temporary files, which go when nothing has the map any more.
    """
    if not any(map(is_lazy, maps)):
        return list(maps)
    folders = [Path(tempfile.mkdtemp(prefix="unweave-", dir=scratch())) for _ in maps]
    try:
        found = spool(maps, folders, "Mapping the blocks")
    except BaseException:
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    for array in found:
        weakref.finalize(array, shutil.rmtree, array.folder, ignore_errors=True)
    return list(found)


def limits(values: Any) -> tuple[float, float]:
    """The range in which to show a map. Of a lazy one, evenly spread voxels are looked at."""
    step = math.ceil((values.size / _SAMPLE) ** (1 / values.ndim)) if is_lazy(values) else 1
    sample = values[(slice(None, None, step),) * values.ndim]
    low, high = (float(np.nan_to_num(f.reduce(sample, axis=None))) for f in (np.fmin, np.fmax))
    return (low, high) if low < high else (low, low + 1)


def placement(layer: Layer) -> dict[str, Any]:
    """The arguments that lay a new layer exactly on `layer`."""
    names = ("scale", "translate", "rotate", "shear", "units")
    return {name: getattr(layer, name) for name in names} | {"affine": layer.affine.affine_matrix}


def _data(layer: Layer) -> Any:
    return layer.data[0] if layer.multiscale else layer.data
