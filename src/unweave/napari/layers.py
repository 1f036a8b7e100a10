"""From napari's layers to unweave's images, and back."""

import itertools
from typing import Any

import numpy as np
from napari.layers import Layer

from .. import _units
from ..errors import InputError
from ..image import Image


def image_of(layer: Layer) -> Image:
    """A layer at full resolution, not yet loaded. Its scale is the spacing, unless it is all 1."""
    if layer.ndim > 3:
        raise InputError(f"{layer.name} has {layer.ndim} axes: split it into images or volumes")
    names = [str(unit) for unit in layer.units]
    unit = _units.canonical(names[-1])
    steps = zip(layer.scale, names, strict=True)
    spacing = tuple(abs(float(step)) * _units.factor(name, unit) for step, name in steps)
    known = unit is not None or set(spacing) != {1}
    return Image(_data(layer), spacing if known else None, unit, -1 if layer.rgb else None)


def painted(labels: Layer | None, layer: Layer) -> np.ndarray | None:
    """A copy of a labels layer that lies on `layer`, as the user may go on painting."""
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
    return np.array(_data(labels))


def placement(layer: Layer) -> dict[str, Any]:
    """The arguments that lay a new layer exactly on `layer`."""
    names = ("scale", "translate", "rotate", "shear", "units")
    return {name: getattr(layer, name) for name in names} | {"affine": layer.affine.affine_matrix}


def _data(layer: Layer) -> Any:
    return layer.data[0] if layer.multiscale else layer.data
