"""The checks of `segment`'s arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.checks import number, whole
from .._core.volume import Volume
from ..errors import InputError
from ..screening.screen import Screen
from .features import CELLS_PER_SCALE
from .seeds import MOST_CLASSES
from .tones import PrincipalChannels

_HUGE = 1e308


def checked_count(n_classes: Any, by: Any) -> int | None:
    if by not in ("auto", "texture", "phase"):
        raise InputError(f"by must be 'auto', 'texture' or 'phase', not {by!r}")
    return None if n_classes is None else whole(n_classes, "n_classes", 1, MOST_CLASSES)


def checked_lists(images: Any, seeds: Any, masks: Any) -> list[Sequence[Any]]:
    """The `seeds` and the `masks`, with one for each of the `images`."""
    if not isinstance(images, list | tuple) or not images:
        raise InputError("give the scans as a list, such as [image], that is not empty")
    lists = [[None] * len(images) if each is None else each for each in (seeds, masks)]
    for name, each in zip(("seeds", "masks"), lists, strict=True):
        if not isinstance(each, list | tuple) or len(each) != len(images):
            raise InputError(
                f"give the {name} as a list of {len(images)}, with None for a scan that has none"
            )
    return lists


def require_named(numbers: np.ndarray, n_classes: int | None) -> None:
    """That the seeds' `numbers` are as many as were asked for."""
    if n_classes not in (None, len(numbers)):
        raise InputError(f"the seeds name {len(numbers)} classes, not {n_classes}: give only them")


def checked_thresholds(values: Any, n_classes: int | None, by: str, seeds: Any) -> np.ndarray:
    if by == "texture" or seeds is not None:
        raise InputError("thresholds part grey levels: leave them out with textures or seeds")
    listed = np.ravel(np.asarray(values, object))
    greys = np.array([number(value, "a threshold", -_HUGE, _HUGE) for value in listed])
    if not 0 < len(greys) < MOST_CLASSES or (np.diff(greys) <= 0).any():
        raise InputError(f"give 1 to {MOST_CLASSES - 1} thresholds, each above the one before")
    if n_classes not in (None, len(greys) + 1):
        raise InputError(
            f"the thresholds make {len(greys) + 1} classes, not {n_classes}: give only them"
        )
    return greys


def as_tones(greys: np.ndarray, channels: PrincipalChannels, screen: Screen) -> np.ndarray:
    if len(channels.axes) > 1 or np.ptp(channels.axes) > 1e-3 * np.abs(channels.axes).max():
        raise InputError("thresholds need a grey image: pick one channel, or give seeds")
    return channels.tone_of((greys - screen.offset) / screen.scale)


def checked_scale(scale: Any, volume: Volume, by: str) -> float | None:
    if scale is None:
        return None
    spacing = volume.spacing
    least = 0 if by == "phase" else CELLS_PER_SCALE * min(spacing)
    return number(scale, "scale", least, float(np.multiply(volume.shape, spacing).max()))
