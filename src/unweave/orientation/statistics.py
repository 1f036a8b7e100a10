"""The tensor and the histogram of a field's directions, whole or slice by slice."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import blocks
from .._core.arrays import Array, is_lazy, namespace, to_host
from .._core.scan import Scan
from .._core.threadpool import parallel, spans
from .._core.volume import Volume, unmasked
from ..image import Image

_SLAB = 1 << 17  # voxels that are counted at once
_COST = 100  # bytes a voxel of the maps that a block reads


def azimuth(vector: Sequence[Array], start: float = 0.0) -> Array:
    """Degrees anticlockwise from x with y running down, in the half turn from `start`."""
    xp = np if is_lazy(vector[0]) else namespace(vector[0])
    turned = (xp.atan2(-vector[-2], vector[-1]) * (180 / math.pi) - start) % 180
    return turned % 180 + start  # the first remainder may round up to 180


def elevation(vector: Sequence[Array], start: float = 0.0) -> Array:
    """Degrees from the y-x plane towards z, of that end of a vector which has that `azimuth`."""
    xp, (z, y, x) = np if is_lazy(vector[0]) else namespace(vector[0]), vector
    turn = azimuth(vector, start) * (math.pi / 180)
    forward = x * xp.cos(turn) - y * xp.sin(turn)
    return xp.atan2(xp.where(forward < 0, -z, z), abs(forward)) * (180 / math.pi)


def order_of(tensor: np.ndarray) -> np.ndarray:
    """The nematic order parameter of tensors on the last two axes. NaN stays NaN."""
    n, known = tensor.shape[-1], np.isfinite(tensor).all((-2, -1))
    largest = np.linalg.eigvalsh(np.nan_to_num(tensor))[..., -1]
    return np.where(known, ((n * largest - 1) / (n - 1)).clip(0, 1), np.nan)


def _write(path: str | os.PathLike[str], columns: Mapping[str, np.ndarray]) -> None:
    table = np.column_stack(list(columns.values()))
    np.savetxt(path, table, "%.7g", ",", header=",".join(columns), comments="")


@dataclass(frozen=True, eq=False)
class AngleHistogram:
    """The share of the fibres at each angle.

    Attributes
    ----------
    angles, shares
        The bins' centres in degrees, from 0 to under 180, and their shares, which add up to 1.
    elevations, joint
        In 3D, the centres of the bins from −90 to 90, and the shares by elevation and then angle.
    """

    angles: np.ndarray
    shares: np.ndarray
    elevations: np.ndarray | None = None
    joint: np.ndarray | None = None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV file with a row for each bin. In 3D those are the `joint` bins."""
        if self.elevations is None or self.joint is None:
            _write(path, {"angle": self.angles, "share": self.shares})
            return
        angles, rises = (grid.ravel() for grid in np.meshgrid(self.angles, self.elevations))
        _write(path, {"angle": angles, "elevation": rises, "share": self.joint.ravel()})


@dataclass(frozen=True, eq=False)
class OrientationProfile:
    """The statistics of each slice across an axis. They are NaN where nothing is counted.

    Attributes
    ----------
    positions
        Of the slices, from the first, in the unit of the spacing.
    weight
        The voxels counted in each.
    tensor, order
        Of shapes ``(slices, ndim, ndim)`` and ``(slices,)``.
    angles, shares
        The centres of a histogram's bins, and its shares, of shape ``(slices, bins)``.
    """

    positions: np.ndarray
    weight: np.ndarray
    tensor: np.ndarray
    order: np.ndarray
    angles: np.ndarray
    shares: np.ndarray

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV file with a row for each slice."""
        first = {"position": self.positions, "weight": self.weight, "order": self.order}
        bins = {f"share_{angle:g}": self.shares[:, k] for k, angle in enumerate(self.angles)}
        _write(path, first | named(self.tensor) | bins)


def named(tensor: np.ndarray) -> dict[str, np.ndarray]:
    """The distinct components of tensors on the last two axes, the diagonal first."""
    axes = "zyx"[-tensor.shape[-1] :]
    pairs = sorted(zip(*np.triu_indices(len(axes)), strict=True), key=lambda p: p[0] != p[1])
    return {f"A_{axes[i]}{axes[j]}": tensor[..., i, j] for i, j in pairs}


@dataclass(frozen=True, eq=False)
class Tally:
    """Weighted sums for each slice across one axis, and by elevation and angle for them all."""

    dyads: np.ndarray
    angles: np.ndarray
    joint: np.ndarray

    @property
    def weight(self) -> float:
        return float(np.trace(self.dyads.sum(0)))

    @property
    def tensor(self) -> np.ndarray:
        return self.dyads.sum(0) / (self.weight or math.nan)

    @property
    def histogram(self) -> AngleHistogram:
        rises, bins = self.joint.shape
        joint = self.joint / (self.joint.sum() or math.nan)
        flat = AngleHistogram(np.arange(bins) * 180 / bins, joint.sum(0))
        if rises == 1:
            return flat
        return replace(flat, elevations=np.linspace(-90, 90, rises), joint=joint)

    def profile(self, step: float) -> OrientationProfile:
        weight = np.trace(self.dyads, axis1=1, axis2=2)
        total = np.where(weight > 0, weight, np.nan)
        tensor, shares = self.dyads / total[:, None, None], self.angles / total[:, None]
        positions, angles = np.arange(len(weight)) * step, self.histogram.angles
        return OrientationProfile(positions, weight, tensor, order_of(tensor), angles, shares)


@dataclass(frozen=True, eq=False)
class Selection:
    """The voxels of a map that have a `label`, or with None all that are nonzero."""

    values: Any
    label: int | None = None


def tally(
    first: Sequence[Array],
    second: Sequence[Array],
    plane: Sequence[int] | None,
    weight: Array | Selection,
    axis: int = 0,
    bins: int = 0,
) -> Tally:
    """Count vectors, given as a map for each component. With no `bins`, no angle is counted.

    Where there is a `second` vector, the two share the voxel. It is first turned by a right angle
    within the two axes `plane`, if those are given.
    """
    volume, ndim = Volume.of(Image(first[0])), len(first)
    rule = replace(weight, values=None) if isinstance(weight, Selection) else None
    work = partial(_block, rule, plane, axis, bins)
    count = blocks.Stencil(work, _COST, step="Counting directions")
    values = weight.values if isinstance(weight, Selection) else weight
    total = _empty(volume.shape[axis], ndim, bins)
    for run, part in blocks.reduce(count, volume, values, *first[1:], *second):
        _add(total, part, run)
    return total


def _empty(slices: int, ndim: int, bins: int) -> Tally:
    rises = 1 if ndim == 2 else bins + 1
    return Tally(np.zeros((slices, ndim, ndim)), np.zeros((slices, bins)), np.zeros((rises, bins)))


def _add(total: Tally, part: Tally, run: slice) -> None:
    total.dyads[run] += part.dyads
    total.angles[run] += part.angles
    total.joint[...] += part.joint


def _block(
    rule: Selection | None,
    plane: Sequence[int] | None,
    axis: int,
    bins: int,
    scan: Scan,
    block: blocks.Block,
    *maps: Array,
) -> tuple[slice, Tally]:
    ndim, length = scan.ndim, scan.shape[axis]
    arrays = [np.moveaxis(to_host(unmasked(a)), axis, 0) for a in (scan.data[0, ...], *maps)]

    def slab(run: slice) -> Tally:
        first, weight, *others = (a[run].reshape(run.stop - run.start, -1) for a in arrays)
        if rule is not None:
            weight = np.abs(weight) > 0 if rule.label is None else weight == rule.label
        families = np.array([first, *others], float).reshape(-1, ndim, *first.shape)
        if plane and len(families) == 2:
            families[1, plane[0]], families[1, plane[1]] = families[1, plane[::-1]] * [
                [[-1]],
                [[1]],
            ]
        present = np.square(families).sum(1) > 0.5
        shares = present * weight / np.maximum(present.sum(0), 1)
        part = _empty(len(first), ndim, bins)
        for vector, share in zip(np.nan_to_num(families), shares, strict=True):
            _add(part, _counted(vector, share, bins), slice(None))
        return part

    total, runs = _empty(length, ndim, bins), spans(length, _SLAB * length // arrays[0].size)
    for run, part in zip(runs, parallel(slab, runs), strict=True):
        _add(total, part, run)
    return block.core[axis], total


def _counted(vector: np.ndarray, weight: np.ndarray, bins: int) -> Tally:
    """Of vectors ordered ``component, slice, voxel``."""
    ndim, slices, _ = vector.shape
    found = _empty(slices, ndim, bins)
    found.dyads[...] = (vector * weight).swapaxes(0, 1) @ vector.transpose(1, 2, 0)
    if not bins:
        return found
    single, half = list(vector.astype(np.float32)), 90 / bins
    turn = ((azimuth(single, -half) + half) / (2 * half)).astype(int).clip(0, bins - 1)
    rise = np.rint((elevation(single, -half) + 90) / (2 * half)).astype(int) if ndim == 3 else 0
    for sums, row in (found.angles, np.arange(slices)[:, None]), (found.joint, rise):
        sums.flat = np.bincount((row * bins + turn).ravel(), weight.ravel(), sums.size)
    return found
