"""Classes that the user joins under new numbers."""

from collections.abc import Iterable, Mapping

import numpy as np

from .._core.arrays import Array, is_dask, namespace
from .._core.checks import whole
from ..errors import InputError


def renumbering(numbers: np.ndarray, groups: Mapping[int, Iterable[int]]) -> np.ndarray:
    """The new label for each of `numbers`. Each key of `groups` lists the old ones it takes."""
    known, table = numbers.tolist(), {}
    for new, olds in groups.items():
        for old in olds:
            if old not in known:
                raise InputError(f"there is no class {old!r} to merge: the classes are {known}")
            if old in table:
                raise InputError(f"class {old} is listed twice: put it in one group")
            table[old] = whole(new, "a merged class's label", 1, 2**32 - 1)
    if clashes := set(table.values()) & (set(known) - set(table)):
        raise InputError(
            f"label {min(clashes)} is a class that no group lists: list it, or take another label"
        )
    new_numbers = [table.get(old, old) for old in known]
    return np.array(new_numbers, np.min_scalar_type(max(new_numbers)))


def relabelled(labels: Array, olds: np.ndarray, news: np.ndarray) -> Array:
    """A map with each of `olds` replaced by its own of `news`. A lazy one stays lazy."""
    if is_dask(labels):
        return labels.map_blocks(relabelled, olds=olds, news=news, dtype=news.dtype)
    xp = namespace(labels)
    out = xp.zeros_like(labels, dtype=xp.int64 if news.max() > 255 else xp.uint8)
    for old, new in zip(olds.tolist(), news.tolist(), strict=True):
        out[labels == old] = new
    return xp.astype(out, getattr(xp, news.dtype.name), copy=False)
