"""Distances between energy maps: small where their maxima align. All run on the host."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.arrays import as_array, to_host
from .._core.threadpool import parallel
from .._core.volume import Volume
from ..errors import InputError
from . import attention
from .attention import Direction
from .dependence import MEASURES, psnr
from .names import NAMES, Distance, check_name

__all__ = ["NAMES", "Direction", "Distance", "check_name", "distance", "matrix"]


def distance(
    a: Any,
    b: Any,
    name: Distance = "correlation",
    *,
    directions: tuple[Direction, Direction] = (None, None),
    mask: Any | None = None,
) -> float:
    """The distance between two energy maps.

    Parameters
    ----------
    name
        One of `NAMES`, or a function of two arrays.
    directions
        Of the two maps' bands, in voxels. The distances that look for maxima compare each voxel
        with its two neighbours along that direction, or without one along every axis.
    mask
        Nonzero where the maps count. NaN in either is outside.

    Returns
    -------
    distance : float
        It is 0, or its least, for two maps that are the same.

    References
    ----------
    .. [1] Distances between Frequency Features for 3D Visual Pattern Partitioning.

    Examples
    --------
    >>> round(unweave.distance(data.brick(), data.grass()), 1)
    0.1
    """
    check_name(name)
    pair = [to_host(as_array(values)) for values in (a, b)]
    if pair[0].shape != pair[1].shape:
        raise InputError(f"the maps differ in shape: {pair[0].shape} and {pair[1].shape}")
    if pair[0].ndim == 1 and pair[0].size > 1:  # a profile: as an image, two equal rows
        pair = [np.stack([values] * 2) for values in pair]
        mask = None if mask is None else np.stack([mask] * 2)
        directions = ((0, 1), (0, 1))
    scan = Volume.of(np.stack(pair), channel_axis=0, mask=mask).whole()
    if any(d is not None and (len(d) != scan.ndim or not np.any(d)) for d in directions):
        raise InputError(f"a direction needs {scan.ndim} components, not all 0")
    return float(matrix(scan.data.astype(float), name, directions, scan.mask)[0, 1])


def matrix(
    maps: np.ndarray, name: Distance, directions: Sequence[Direction], mask: np.ndarray | None
) -> np.ndarray:
    """The distances between all of a stack of `maps`, each with its direction."""
    if mask is not None:
        maps = np.where(mask, maps, 0)

    def values(stack: np.ndarray) -> np.ndarray:
        return stack.reshape(len(stack), -1) if mask is None else stack[:, mask]

    def each(find: Callable[[np.ndarray, Direction], np.ndarray]) -> np.ndarray:
        return np.stack(parallel(lambda i: find(maps[i], directions[i]), range(len(maps))))

    if callable(name):
        found = _by_function(maps if mask is None else values(maps), name)
    elif name == "psnr":
        found = psnr(values(maps))
    elif name == "rgff":
        found = attention.rgff(maps, directions)
    elif name.endswith("_maxima"):  # eq. 11
        peaks = np.where(each(attention.maxima), maps, 0)
        found = MEASURES[name.removesuffix("_maxima")](values(peaks), None)
    elif name.endswith("_roi"):  # eq. 12
        measure, flat = MEASURES[name.removesuffix("_roi")], values(maps)
        regions = values(each(attention.region_of_interest))
        rows = parallel(lambda i: measure(flat.compress(regions[i], axis=1), i), range(len(maps)))
        found = np.concatenate(rows) ** 2
        found += found.T
    else:
        found = MEASURES[name](values(maps), None)
    upper = np.triu(found, 1)
    return upper + upper.T


def _by_function(
    maps: np.ndarray, function: Callable[[np.ndarray, np.ndarray], float]
) -> np.ndarray:
    maps = maps.view()
    maps.flags.writeable = False
    found = np.zeros((len(maps), len(maps)))
    for i, j in zip(*np.triu_indices(len(maps), 1), strict=True):
        found[i, j] = function(maps[i], maps[j])
    if not np.all(np.isfinite(found) & (found >= -1e-6)):
        raise InputError("the distance function must return a finite number, 0 or more")
    return np.maximum(found, 0)
