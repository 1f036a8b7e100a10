"""Where an image lies in the world, and how a mask is laid on it."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..image import Image
from . import units
from .overlays import one_channel
from .proxy import turned

_TOLERANCE = 0.1  # voxels, at the farthest corner: headers round their numbers


def steps(image: Image) -> np.ndarray:
    """The world vector from a voxel to the next, a row for each spatial axis."""
    ndim = len(image.spatial_shape)
    directions = np.eye(3)[:ndim][::-1] if image.orientation is None else image.orientation
    spacing = np.broadcast_to(1.0 if image.spacing is None else image.spacing, ndim)
    return np.asarray(directions, float) * spacing[:, None]


def origin(image: Image) -> np.ndarray:
    return np.zeros(3) if image.origin is None else np.asarray(image.origin, float)


def lay_on(overlay: Any, image: Image, name: str = "the mask") -> Any:
    """The values of a mask or of seeds, one for each voxel of `image` and in its order.

    An `Image` that knows how it lies is flipped and transposed to lie as `image` does, and refused
    if its voxels are other ones. Anything else is taken voxel for voxel. What its own mask hides
    (the transparent part of a painted layer) is 0. What is lazy stays so.
    """
    if not isinstance(overlay, Image):
        return overlay
    values = one_channel(overlay, name)
    if values.ndim == len(image.spatial_shape):
        if overlay.orientation is not None and image.orientation is not None:
            return _reorient(values, overlay, image, name)
        if values.shape == image.spatial_shape:
            _compare_grids(overlay, image, name)
            return values
    raise InputError(f"{name} has shape {values.shape}, but the image has {image.spatial_shape}")


def _elsewhere(name: str, why: str) -> InputError:
    return InputError(f"{name} does not lie on the image ({why}): resample it to the image's grid")


def _reorient(values: Any, overlay: Image, image: Image, name: str) -> Any:
    scale = units.factor(overlay.unit, image.unit)
    own, wanted = steps(overlay) * scale, steps(image)
    to_voxels = np.linalg.pinv(wanted)
    turn = own @ to_voxels  # a signed permutation, if the grids agree
    order = np.abs(turn).argmax(axis=0)
    if len(set(order)) < values.ndim:
        raise _elsewhere(name, "it is turned")
    flipped = np.flatnonzero(turn[order, range(values.ndim)] < 0).tolist()
    values, own = turned(values, order.tolist(), flipped), own[order]
    start = origin(overlay) * scale
    for axis in flipped:
        start = start + own[axis] * (values.shape[axis] - 1)
        own[axis] *= -1
    if values.shape != image.spatial_shape:
        raise _elsewhere(name, f"its shape is {values.shape}, not {image.spatial_shape}")
    drift = np.abs((own - wanted) @ to_voxels).T @ np.array(values.shape)
    if drift.max() > _TOLERANCE:
        raise _elsewhere(name, "its voxels have another size or direction")
    shift = start - origin(image)
    within = shift @ to_voxels
    off_plane = np.linalg.norm(shift - within @ wanted) / np.linalg.norm(wanted, axis=1).min()
    if (voxels := max(np.abs(within).max(), off_plane)) > _TOLERANCE:
        raise _elsewhere(name, f"it is shifted by {voxels:.3g} voxels")
    return values


def _compare_grids(overlay: Image, image: Image, name: str) -> None:
    """Without directions there is nothing to turn, but what both files do state must agree."""
    if overlay.spacing is None or image.spacing is None:
        return
    if any(not i.unit and np.all(np.asarray(i.spacing) == 1) for i in (overlay, image)):
        return  # ones with no unit are what programs write when they know no spacing
    scale = units.factor(overlay.unit, image.unit)
    if not np.allclose(np.multiply(overlay.spacing, scale), image.spacing, rtol=0.01, atol=0):
        raise _elsewhere(name, f"its spacing is {overlay.spacing} {overlay.unit or ''}".strip())
    # An OME-Zarr without a translation lies at 0, but only another of its kind shares its world.
    zarrs = all(i.source and i.source.format == "zarr" for i in (overlay, image))
    if zarrs or (overlay.origin is not None and image.origin is not None):
        shift = (origin(overlay) * scale - origin(image)) @ np.linalg.pinv(steps(image))
        if (voxels := np.abs(shift).max()) > _TOLERANCE:
            raise _elsewhere(name, f"it is shifted by {voxels:.3g} voxels")
