"""What a file hides of itself: by opacity, by values that mean no data, or by a region."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._core.arrays import is_lazy
from .._core.proxy import derived
from ._contents import Contents
from ._lazy import LazyArray


def split(
    data: Any,
    contents: Contents,
    path: Path,
    fixed: tuple[int, ...],
    spatial: tuple[int, ...],
    alpha: bool,
) -> tuple[Any, Any]:
    """`data` without its opacity, and its mask or None. The mask is lazy if it needs lazy values.

    `data` has the `spatial` axes of `contents`, then any channels; the others are `fixed`.
    """
    ndim, masks = len(spatial), []
    if alpha:
        masks.append(derived(_opaque, [data], ndim, bool))
        data = _less_alpha(data)
    if contents.no_data:
        masks.append(derived(partial(_measured, contents.no_data, ndim), [data], ndim, bool))
    if is_lazy(contents.mask):
        own = LazyArray.of(contents.mask, fixed, spatial, path)
        masks.append(own if is_lazy(data) else own[...])
    masks = [mask for mask in masks if is_lazy(mask) or not mask.all()]
    if isinstance(contents.mask, np.ndarray) and not contents.mask.all():
        whole = np.broadcast_to(contents.mask, contents.data.shape)
        part = whole[tuple(slice(None) if a in spatial else i for a, i in enumerate(fixed))]
        masks.append(part.transpose(np.argsort(np.argsort(spatial))))
    return data, derived(_all, masks, ndim, bool) if masks[1:] else next(iter(masks), None)


def _all(*masks: np.ndarray) -> np.ndarray:
    return np.logical_and.reduce(masks)


def _opaque(values: np.ndarray) -> np.ndarray:
    return values[..., -1] > 0


def _less_alpha(data: Any) -> Any:
    grey = data.shape[-1] == 2
    if isinstance(data, np.ndarray):
        return data[..., 0] if grey else data[..., :-1]
    if grey:
        return replace(data, order=data.order[:-1], shape=data.shape[:-1], levels=())
    return replace(data, shape=(*data.shape[:-1], data.shape[-1] - 1), levels=())


def _measured(no_data: Sequence[tuple[float, float]], ndim: int, values: np.ndarray) -> np.ndarray:
    """Where every channel has data. In 8-bit colour one is enough: pure red has a green of 0."""
    known = values == values
    with np.errstate(over="ignore"):
        for low, high in no_data:
            known &= values != low if low == high else ~((values >= low) & (values <= high))
    if values.ndim == ndim:
        return known
    return known.any(axis=-1) if values.dtype == np.uint8 else known.all(axis=-1)
