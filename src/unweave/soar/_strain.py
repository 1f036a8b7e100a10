"""The strain of a flow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from .. import blocks
from .._core.arrays import Array, to_device
from .._core.checks import number
from .._core.scan import Scan
from .._core.volume import Volume
from .._ops.smooth import gaussian
from ..blocks import Block, Operator, Output
from ..errors import InputError
from .flow import thresholds
from .flow.cells import column
from .flow.tensors import principal


def strain(
    flow: Any,
    window: float | None = None,
    *,
    spacing: Sequence[float] | float | None = None,
    mask: Any | None = None,
) -> Array:
    """The Green-Lagrange strain ``(FᵀF - I) / 2`` of a flow, for its deformation gradient F.

    It is 0 for any rigid motion. F is averaged in a Gaussian window, from differences between
    neighbours that are both inside, so that neither the outside nor a jump across it is taken for
    strain.

    Parameters
    ----------
    flow
        Of shape ``(ndim, *shape)``, in voxels, as `motion` gives it. It may be lazy.
    window
        The window's standard deviation, in the unit of the spacing. By default it is widened for as
        long as what that takes away is noise.
    spacing
        The size of a voxel. Where its sides differ, the shears are wrong without it.
    mask
        Nonzero where the flow is used. Where the flow is exactly 0, as `motion` leaves it outside
        its mask, it is not used either.

    Returns
    -------
    strain : array
        Float32 of shape ``(ndim, ndim, *shape)``, in the order of the axes, at the voxels of the
        first frame. It is NaN outside `mask`.

    Examples
    --------
    >>> y, x = np.indices((40, 50))
    >>> strain = unweave.soar.strain(np.stack([0.01 * y, 0 * x]))
    >>> round(float(strain[0, 0, 20, 25]), 5)
    0.01005
    """
    volume = _checked(flow, spacing, mask)
    (rows,) = blocks.apply(Strain(_window(volume, window)), volume)
    return rows.reshape((volume.ndim, volume.ndim, *volume.shape))


def strain_maps(flow: Any, first: Volume, window: float | None) -> tuple[float, list[Array]]:
    """The window, and the strain's upper triangle and principal values, on the frame `first`."""
    volume = replace(_checked(flow, first.spacing, None), masks=first.masks)
    window = _window(volume, window)
    return window, blocks.apply(Strain(window, upper=True), volume)


def _checked(flow: Any, spacing: Sequence[float] | float | None, mask: Any | None) -> Volume:
    """A checked flow, with its components as channels."""
    volume = Volume.of(flow, channel_axis=0) if getattr(flow, "ndim", 3) in (3, 4) else None
    if volume is None or volume.channels != volume.ndim:
        shape = tuple(volume.data.shape if volume else flow.shape)
        raise InputError(
            f"a flow has shape (2, y, x) or (3, z, y, x), as motion returns, and not {shape}"
        )
    return Volume.of(flow, spacing=spacing, mask=mask, channel_axis=0)


def _window(volume: Volume, given: float | None) -> float:
    """That which is `given` or chosen. One wider than the frame would do no more."""
    if given is None:
        return choose_window(volume)
    return min(number(given, "window"), float(np.multiply(volume.shape, volume.spacing).max()))


@dataclass(frozen=True)
class Strain(Operator):
    """The tensor's entries row by row, or else its `upper` triangle and its principal values."""

    window: float
    upper: bool = False
    step = "Working out the strain"

    def outputs(self, volume: Volume) -> Sequence[Output]:
        n = volume.ndim
        if self.upper:
            return [Output(np.float32)] * (n * (n + 1) // 2 + n)
        return [Output(np.float32, components=n * n)]

    def halo(self, volume: Volume) -> Sequence[float]:
        taper = math.ceil(self.window / min(volume.spacing))
        return [math.ceil(3 * self.window / step) + taper + 2 for step in volume.spacing]

    def bytes_per_voxel(self, volume: Volume) -> float:
        return 16 * volume.ndim**2 + volume.reading_cost

    def __call__(self, scan: Scan, block: Block, *extra: Any) -> list[Array]:
        host, n = scan.on_host(), scan.ndim
        slope = displacement_gradient(host, self.window)[:, :, *block.inner]
        tensor = np.einsum("ki...,kj...->ij...", slope, slope)
        tensor += slope
        tensor += slope.swapaxes(0, 1)
        tensor /= 2
        del slope
        if self.upper:
            maps = [*tensor[np.triu_indices(n)], *principal(tensor)]
        else:
            maps = [tensor.reshape(n * n, *tensor.shape[2:])]
        if host.mask is not None:
            maps = [np.where(host.mask[block.inner], each, np.nan) for each in maps]
        return [to_device(each, scan.data) for each in maps]


def displacement_gradient(flow: Scan, window: float) -> np.ndarray:
    """F - I in space, with its indices first. It is 0 far from any flow that is used."""
    still = ~flow.data.any(axis=0)
    used = ~still if flow.mask is None else flow.mask & ~still
    moves = np.where(used, flow.data, 0).astype(np.result_type(flow.data, np.float32))
    sigmas, weight = window / np.array(flow.spacing), _taper(used, window / min(flow.spacing))
    out = np.zeros((flow.ndim, *moves.shape), np.float32)
    for axis, step in enumerate(flow.spacing):
        along, scale = np.moveaxis(weight, axis, 0), column(flow.spacing) / step
        links = np.minimum(along[1:], along[:-1])

        def pooled(values: np.ndarray, axis: int = axis) -> np.ndarray:
            at_voxels = np.zeros(flow.shape, np.float32)
            ends = np.moveaxis(at_voxels, axis, 0)
            ends[1:] = values
            ends[:-1] += values
            return gaussian(at_voxels, sigmas)

        cover = np.maximum(pooled(links), 1e-20)
        for i, component in enumerate(moves):
            change = np.diff(np.moveaxis(component, axis, 0), axis=0)
            out[i, axis] = pooled(change * links) / cover * scale[i]
    if still.any():
        out[:, :, ndimage.grey_opening(still, np.minimum(flow.shape, 3))] = 0
    return out


def choose_window(volume: Volume) -> float:
    """The window at which a wider one would start to take away more than noise.

    While noise rules, the change from one window to the next falls as they widen. This stops where
    it no longer does: the quasi-optimality criterion of Tikhonov and Glasko. Noise that is
    correlated starts to fall late, so the narrowest few are tried in any case.
    """
    tiles = blocks.sample(volume, thresholds.STRAIN_SAMPLE, 2).tiles
    ratio, voxel = thresholds.WINDOW_RATIO, min(volume.spacing)
    window, widest = (voxel * each for each in thresholds.STRAIN_WINDOWS[volume.ndim])

    def slopes(width: float) -> np.ndarray:
        inside = (displacement_gradient(tile, width)[:, :, _inside(tile)] for tile in tiles)
        return np.hstack([each.reshape(volume.ndim**2, -1) for each in inside])

    def change(narrow: np.ndarray, wide: np.ndarray) -> float:
        return float(np.linalg.norm(narrow - wide, axis=0).sum())

    chosen, wider = window, slopes(ratio * window)
    before = change(slopes(window), wider)
    while ratio * window <= widest and before > thresholds.STRAIN_ROUNDING * wider.shape[1]:
        window *= ratio
        narrow, wider = wider, slopes(ratio * window)
        if (now := change(narrow, wider)) <= thresholds.STRAIN_FALL * before:
            chosen = window
        elif window > thresholds.STRAIN_NOISE * voxel:
            break
        before = now
    return chosen


def _inside(scan: Scan) -> np.ndarray:
    return np.ones(scan.shape, bool) if scan.mask is None else scan.mask


def _taper(used: np.ndarray, width: float) -> np.ndarray:
    """Weights that rise from the edge of what is `used`, whose noise no neighbour cancels."""
    if width <= 1:
        return used.astype(np.float32)
    thick = [(int(n > 1),) * 2 for n in used.shape]
    depth = ndimage.distance_transform_cdt(np.pad(used, thick))
    inner = tuple(slice(a, a + n) for (a, _), n in zip(thick, used.shape, strict=True))
    return np.minimum(depth[inner] / np.float32(width), 1, dtype=np.float32)
