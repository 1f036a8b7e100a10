"""The one channel of a mask or of seeds, however they were painted."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..image import Image
from . import memory
from .arrays import as_array, is_lazy, to_host
from .proxy import derived, turned

_MOST_COLOURS = 24  # more are the soft edge of a brush, or a photograph
_MOST_GREYS = 3
_PAINTED_COST = 12  # bytes for each value of an image in colour

type Colour = tuple[float, ...]


def one_channel(overlay: Image, name: str) -> Any:
    """Its values, which are 0 where its own mask hides them. What is lazy stays so."""
    values = _numbered(overlay, name)[0]
    if overlay.mask is None:
        return values
    return derived(_shown, [values, _hosted(overlay.mask)], values.ndim, values.dtype)


def colours_of(overlays: Iterable[Any], name: str) -> list[Colour]:
    """Those that stand for classes in any of the `overlays`, in the order of their numbers."""
    painted = (overlay for overlay in overlays if isinstance(overlay, Image))
    return sorted({colour for overlay in painted for colour in _numbered(overlay, name)[1]})


def in_numbers(overlay: Any, colours: Sequence[Colour], name: str) -> Any:
    """An `overlay` with each of its colours numbered by its place among `colours`, from 1."""
    if not (colours and isinstance(overlay, Image)):
        return overlay
    values, own = _numbered(overlay, name)
    if not own:
        return overlay
    numbers = np.array([0, *(colours.index(colour) + 1 for colour in own)], np.uint16)
    return replace(overlay, data=numbers[values], channel_axis=None)


def _hosted(values: Any) -> Any:
    return values if is_lazy(values) else to_host(as_array(values))


def _shown(values: Any, mask: Any) -> Any:
    return np.where(mask, values, values.dtype.type(0))


def _any_channel(values: Any) -> Any:
    return np.any(np.abs(values) > 0, axis=-1)


def _numbered(overlay: Image, name: str) -> tuple[Any, list[Colour]]:
    """A number at each voxel, and the colour of each number if it was painted in colours."""
    numbers = overlay.source.header.get("palette numbers") if overlay.source else None
    if numbers is not None and numbers.shape == overlay.spatial_shape:
        return numbers, []
    values = _hosted(overlay.data)
    if overlay.channel_axis is None:
        return values, []
    axis = overlay.channel_axis % overlay.ndim
    values = turned(values, [*(a for a in range(overlay.ndim) if a != axis), axis])
    if name == "the mask":
        return derived(_any_channel, [values], overlay.ndim - 1, bool), []
    if is_lazy(values) and _PAINTED_COST * math.prod(values.shape) > memory.budget():
        raise InputError(
            f"{name} is in colour, and too large to sort out in memory: save it with one channel, "
            "a number for each class"
        )
    values = to_host(as_array(values))
    if (values == values[..., :1]).all():
        return values[..., 0], []
    return _painted(values, overlay.mask, name)


def _painted(colours: np.ndarray, opaque: Any, name: str) -> tuple[np.ndarray, list[Colour]]:
    """Numbers for scribbles in colour: from 1, in the order of red, then green, then blue.

    The ground is 0: what is transparent, the greys of a picture that was painted over, or else the
    commonest colour.
    """
    drawn = np.ones(colours.shape[:-1], bool) if opaque is None else to_host(as_array(opaque)) != 0
    grey = (colours == colours[..., :1]).all(axis=-1)
    if len(np.unique(colours[grey & drawn][:, 0])) > _MOST_GREYS:
        drawn = drawn & ~grey
    found, kinds, counts = np.unique(
        colours[drawn], axis=0, return_inverse=True, return_counts=True
    )
    if len(counts) > _MOST_COLOURS:
        raise InputError(
            f"{name} has {len(counts)} colours: paint with a hard pencil on a layer of its own, "
            "and save that as PNG"
        )
    used = (np.arange(len(counts)) != np.append(counts, 0).argmax()) | (not drawn.all())
    numbers = np.zeros(drawn.shape, np.uint8)
    numbers[drawn] = (np.cumsum(used) * used)[kinds.ravel()]
    return numbers, list(map(tuple, found[used].tolist()))
