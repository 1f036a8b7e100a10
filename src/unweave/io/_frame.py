"""Geometry as a matrix, for the formats that store one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core import placement
from ..image import Image
from ._contents import Contents


def split(steps: Mapping[int, Any], unit: Any) -> dict[str, Any]:
    """The `spacing` and `directions` of a `Contents`, from each axis's step in the world."""
    lengths = {axis: float(np.linalg.norm(step)) for axis, step in steps.items()}
    return {
        "spacing": {axis: (length, unit) for axis, length in lengths.items()},
        "directions": {a: np.divide(steps[a], n) for a, n in lengths.items() if 0 < n < np.inf},
    }


def thickness(image: Image) -> float | None:
    """The signed thickness of an image that is one slice of a volume, or stands free in space."""
    if len(image.spatial_shape) == 3:
        return None
    if image.source and image.source.thickness:
        return image.source.thickness
    flat = not placement.steps(image)[:, 2].any() and not placement.origin(image)[2]
    return None if flat else 1.0


def xyz_steps(image: Image) -> np.ndarray:
    """The world steps along the image's x, y and z, a row each. A slice's z is its normal."""
    steps = placement.steps(image)[::-1]
    if len(steps) == 3:
        return steps
    normal = np.cross(*steps)
    return np.vstack([steps, normal / np.linalg.norm(normal) * (thickness(image) or 1.0)])


def annotation(image: Image) -> dict[str, Any]:
    """The geometry in JSON's types, for a format that has no fields of its own for all of it."""
    given = {"spacing": image.spacing, "origin": image.origin, "orientation": image.orientation}
    lists = {key: v if v is None else np.asarray(v, float).tolist() for key, v in given.items()}
    return {**lists, "unit": image.unit}


def annotated(record: Mapping[str, Any], axes: str) -> dict[str, Any]:
    """The `spacing`, `directions` and `origin` of a `Contents`, from an `annotation`."""

    def by_axis(key: str) -> dict[int, Any]:
        values = [] if record.get(key) is None else record[key]
        pairs = zip("xyz", values[::-1], strict=False)
        return {axes.index(letter): value for letter, value in pairs if letter in axes}

    return {
        "spacing": {axis: (step, record["unit"]) for axis, step in by_axis("spacing").items()},
        "directions": by_axis("orientation"),
        "origin": record.get("origin"),
    }


def complete(record: Mapping[str, Any], contents: Contents) -> None:
    """Add what an `annotation` has beyond the file's own spacing.

    Other programs copy our record as they crop or rescale, so the file's own fields come first,
    and the record counts only while the spacing still agrees with it.
    """
    given = annotated(record, contents.axes)
    steps = [(contents.spacing.get(a, (0,))[0], s) for a, (s, _) in given["spacing"].items()]
    if not any(np.any(step) for step, _ in steps):
        contents.spacing = given["spacing"]
    elif not all(np.isclose(float(step or 0), ours, rtol=1e-5, atol=0) for step, ours in steps):
        return
    contents.directions = given["directions"]
    if given["origin"] is not None:  # ImageJ and OME-Zarr have no z for a single slice
        own = [] if contents.origin is None else list(contents.origin)[: len(steps)]
        contents.origin = own + given["origin"][len(own) :]


def as_read(image: Image, format_name: str) -> Mapping[str, Any] | None:
    """The source's header, if it has this format and still describes `image`."""
    source = image.source
    if source is None or source.format != format_name:
        return None
    same = source.header["geometry"] == (image.spatial_shape, annotation(image))
    return source.header if same else None


def stored_order(image: Image, format_name: str) -> list[int]:
    """The axes of `image` in the order of its source if that has this format, else as they are."""
    source = image.source
    if source is None or source.format != format_name or len(source.header["order"]) < image.ndim:
        return list(range(image.ndim))
    return np.argsort(source.header["order"][: image.ndim]).tolist()


def in_stored_order(values: Any, image: Image) -> tuple[Any, tuple[int, ...]]:
    """`values` with their axes in the source's order, and their shape with its other axes as 1."""
    assert image.source
    order = image.source.header["order"]
    lengths = dict(zip(order, values.shape, strict=True))
    shape = tuple(lengths.get(axis, 1) for axis in range(len(image.source.shape)))
    return values.transpose(np.argsort(order).tolist()), shape
