"""Which way fibres and sheets run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import blocks
from .._core import memory
from .._core.checks import number
from .._core.threadpool import serial_blas
from .._core.volume import Volume
from ..errors import InputError
from ..image import Image
from ..screening.screen import screened
from . import fit
from . import thresholds as t
from .operators import DirectionMaps
from .result import OrientationField


@serial_blas
def orient(
    image: Any,
    scale: float | None = None,
    crossings: bool = False,
    *,
    spacing: Sequence[float] | float | None = None,
    mask: Any | None = None,
    channel_axis: int | None = None,
    keep_padding: bool = False,
) -> OrientationField:
    """Find the direction and the spacing of fibres and sheets at every voxel.

    Structure tensors at four scales are added, each weighted by how anisotropic it is. The sum is
    averaged among the neighbours whose direction fits, and its eigenvectors are the directions.

    Parameters
    ----------
    image
        An array ordered ``(z,) y, x``, with a `channel_axis` if it has channels, or an `Image`.
        A lazy one gives Dask arrays, and one on a GPU gives arrays there.
    scale
        The σ of the finest gradient, in the unit of `spacing`. The others are 2, 4 and 8 times as
        wide. By default it is found. Raise it to follow yarns and not their filaments.
    crossings
        In 2D, tell two families apart where they cross.
    spacing
        The size of a voxel along each axis.
    mask
        Nonzero where to work. NaN voxels are outside too.
    keep_padding
        Do not mask a constant outside a CT reconstruction's circle, or in a frame.

    Returns
    -------
    field : OrientationField
        The directions, their coherence, the local wavelength, and their statistics.

    Examples
    --------
    >>> y, x = np.mgrid[:128, :128]
    >>> field = unweave.orient(np.sin(0.3 * y + 0.4 * x))
    >>> [round(abs(float(part)), 2) for part in field.normal[:, 64, 64]]
    [0.6, 0.8]
    >>> round(float(field.wavelength[64, 64]), 1)
    12.6
    """
    given = Volume.of(image, spacing=spacing, mask=mask, channel_axis=channel_axis)
    axes = tuple(axis for axis, length in enumerate(given.shape) if length > 1)
    if crossings and len(axes) == 3:
        raise InputError(
            "crossings are told apart in 2D only: pass one slice, or leave them out. In a volume, "
            "fibres that pass each other have voxels of their own"
        )
    voxel = min(given.spacing[axis] for axis in axes)
    if scale is not None:
        longest = float(np.multiply(given.shape, given.spacing)[list(axes)].max())
        scale = number(scale, "scale", voxel / 2, max(longest / 4, voxel))
    volume = screened(given.copy(), keep_padding)  # some maps are made later, from this copy
    volume.screen.require_cohesion(t.COHESION)

    sample = fit.textured_sample(volume, t.SAMPLE[len(axes)])
    gauge = fit.Gauge(axes, volume.spacing, volume.screen.limits, scale or t.SIGMAS[0] * voxel)
    if scale is None:
        gauge = fit.with_scale(gauge, sample)
    gauge = fit.with_edge(gauge, sample)
    axis, normal, *second = blocks.apply(
        DirectionMaps(gauge, volume.shape, bool(crossings)), volume
    )
    placed = replace(image, data=volume.data) if isinstance(image, Image) else Image(volume.data)
    placed = replace(placed, channel_axis=volume.channel_axis)
    rest = placed, volume, gauge, sample, memory.setting()
    return OrientationField(axis, normal, second[0] if second else None, *rest)
