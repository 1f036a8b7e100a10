"""Geometry as a matrix, for the formats that store one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _placement
from ..image import Image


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
    flat = not _placement.steps(image)[:, 2].any() and not _placement.origin(image)[2]
    return None if flat else 1.0


def xyz_steps(image: Image) -> np.ndarray:
    """The world steps along the image's x, y and z, a row each. A slice's z is its normal."""
    steps = _placement.steps(image)[::-1]
    if len(steps) == 3:
        return steps
    normal = np.cross(*steps)
    return np.vstack([steps, normal / np.linalg.norm(normal) * (thickness(image) or 1.0)])


def is_plain(image: Image) -> bool:
    """Whether the image's axes run along the world's, so that spacing and origin say it all."""
    plain = np.eye(3)[: len(image.spatial_shape)][::-1]
    return image.orientation is None or np.allclose(image.orientation, plain, rtol=0, atol=1e-9)


def annotation(image: Image) -> dict[str, list[float]]:
    """Origin and orientation as flat lists, for a format that has no field of its own for them."""
    given = {"origin": image.origin, "orientation": image.orientation}
    return {key: np.ravel(value).tolist() for key, value in given.items() if value is not None}


def annotated(record: Mapping[str, Any], axes: str) -> dict[str, Any]:
    """The `origin` and `directions` of a `Contents`, from an `annotation`."""
    rows = np.reshape(record.get("orientation", []), (-1, 3))
    letters = "zyx"[3 - len(rows) :]
    return {
        "origin": record.get("origin"),
        "directions": {
            axes.find(a): row for a, row in zip(letters, rows, strict=True) if a in axes
        },
    }
