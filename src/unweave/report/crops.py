"""The places in a scan that tell most about a result, which are kept at full resolution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._core.boxes import Box, around
from .layers import Raster, Shades
from .planes import Plane, spread

_TYPICAL, _SOUGHT = 2, 3  # crops of each kind
_VALUES = 1_200_000  # in all crops of all maps
_SIDE, _SMALLEST = 256, 24
_SLICES, _NEAR = 9, 2  # that are searched; how many of those apart are too alike
_FILLED = 0.6  # of the greatest share that any tile has inside the mask
_CLASSES = 32  # any further ones count as one


@dataclass(frozen=True)
class Crop:
    """A box, which lies in the `slice`-th slice of the `plane`-th plane."""

    name: str
    plane: int
    slice: int
    box: Box


class Sought(NamedTuple):
    """The places where a `layer` is on average nearest to 0, or if `greatest` furthest from it."""

    name: str
    layer: Shades
    greatest: bool = False


def choose(
    planes: Sequence[Plane], scan: Shades, labels: Raster | None, sought: Sought | None, maps: int
) -> list[Crop]:
    """Typical places and the `sought` ones, among tiles of the plane whose slices are largest.

    A typical tile has the whole's mix of `labels`, or without any its brightness and contrast.
    Unless something is `sought`, the most contrast is.
    """
    number = max(range(len(planes)), key=lambda i: math.prod(planes[i].voxels))
    plane, room = planes[number], math.isqrt(_VALUES // ((_TYPICAL + _SOUGHT) * maps))
    side = max(min(_SIDE, room, max(plane.voxels) // 6), _SMALLEST)
    if max(plane.voxels) < 3 * side:
        return []
    slices = spread(len(plane.slices), _SLICES)
    rows, columns = np.clip(side // np.array(plane.cell), 1, plane.cells).tolist()
    counts = len(slices), plane.cells[0] // rows, plane.cells[1] // columns

    def tiles(raster: Raster) -> np.ndarray:
        codes = raster.stacks[number][slices, : counts[1] * rows, : counts[2] * columns]
        codes = codes[..., codes.shape[-1] // 2].reshape(-1, rows, counts[2], columns)
        return codes.swapaxes(1, 2).reshape(-1, rows * columns)

    greys, classes = tiles(scan.raster), None if labels is None else tiles(labels)
    inside = greys > 0 if classes is None else (greys > 0) & (classes > 0)
    filled = inside.sum(axis=1)
    kept = np.flatnonzero(filled > _FILLED * filled.max())
    if not len(kept):
        return []
    greys, inside = greys[kept], inside[kept]
    contrast = greys.std(axis=1, where=inside)
    if classes is None:
        traits = np.column_stack([greys.mean(axis=1, where=inside), 2 * contrast])
        usual = np.average(traits, 0, contrast + 1e-9)  # so that air counts for little
    else:
        traits = np.array(
            [_mix(own[mask]) for own, mask in zip(classes[kept], inside, strict=True)]
        )
        usual = traits.mean(axis=0)
    name, scores = "Most contrast", -contrast
    if sought:
        sizes = np.nan_to_num(np.abs(sought.layer.values(tiles(sought.layer.raster)[kept])))
        name, scores = sought.name, sizes.mean(axis=1, where=inside) * (1 - 2 * sought.greatest)
    places = np.column_stack(np.unravel_index(kept, counts))
    telling = _best(places, scores, _SOUGHT, [])
    typical = _best(places, np.abs(traits - usual).sum(axis=1), _TYPICAL, telling)

    def crop(name: str, place: np.ndarray) -> Crop:
        index = slices[place[0]]
        middle = (place[1:] + 0.5) * (rows, columns) * plane.cell
        box = list(around(middle, np.minimum(side, plane.voxels).tolist(), plane.voxels))
        if plane.axis is not None:
            box.insert(plane.axis, slice(plane.slices[index], plane.slices[index] + 1))
        return Crop(name, number, index, tuple(box))

    kinds = ("Typical", typical), (name, telling)
    return [crop(f"{kind} {n}", at) for kind, found in kinds for n, at in enumerate(found, 1)]


def _mix(classes: np.ndarray) -> np.ndarray:
    return np.bincount(classes.clip(max=_CLASSES), minlength=_CLASSES + 1) / len(classes)


def _best(
    places: np.ndarray, scores: np.ndarray, count: int, taken: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Up to `count` places with the least `scores`, none at another's tile in a slice near it."""
    found: list[np.ndarray] = []
    for place in places[np.argsort(scores, kind="stable")]:
        if len(found) == count:
            break
        if not any((np.abs(place - other) <= (_NEAR, 0, 0)).all() for other in (*taken, *found)):
            found.append(place)
    return found
