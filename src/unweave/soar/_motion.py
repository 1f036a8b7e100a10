"""Where each voxel of one frame went in the next."""

from typing import Any

import numpy as np

from .._core import memory
from .._core.arrays import Array, as_array, to_host
from .._core.checks import number
from .._core.scan import Scan
from .._core.volume import Volume
from ..errors import InputError
from ._scans import as_images, returned, scan_of, volumes_of
from .flow.confidence import confidence
from .flow.estimate import PRIORS, estimate
from .flow.pyramid import Frame, ranked

_BYTES = {2: 130, 3: 180}  # a voxel, for one channel
_BYTES_A_CHANNEL = 20


def motion(
    a: Any,
    b: Any,
    radius: float = 8,
    *,
    field: str | None = None,
    smoothness: float = 1.0,
    return_confidence: bool = False,
    mask: Any | None = None,
    channel_axis: int | None = None,
) -> Any:
    """The dense motion from `a` to `b`, found from the order of their grey values alone.

    Parameters
    ----------
    radius
        The longest move to expect, in voxels.
    field
        ``"piecewise"`` lets the motion jump, as between objects: the default in 2D. ``"smooth"``
        suits one body under strain, and is far better in noise: the default in 3D.
    smoothness
        A factor on the weight of smoothness, from 0.01 to 100. Raise it for noisy frames.
    return_confidence
        Also return a map from 0 to 1 of how well the frames determine each voxel's motion. Where
        it is near 0, the flow was filled in from the surroundings.
    mask
        Nonzero where the frames are used: one mask for both, or a pair.

    Returns
    -------
    flow
        Float32 of shape ``(ndim, *shape)``, in voxels: ``a[p]`` is ``b[p + flow[:, p]]``. It is 0
        outside the mask of `a`.

    Examples
    --------
    >>> flow = unweave.soar.motion(data.gravel()[:, 2:], data.gravel()[:, :-2])
    >>> round(np.median(flow[1]))
    2
    """
    volumes = volumes_of(as_images([a, b]), mask, channel_axis)
    shape = volumes[0].shape
    if volumes[1].shape != shape:
        raise InputError(f"the frames have shapes {shape} and {volumes[1].shape}: crop them to one")
    radius, smoothness = number(radius, "radius", 1), number(smoothness, "smoothness", 0.01, 100)
    axes = [axis for axis, length in enumerate(shape) if length > 1]
    if field is None:
        field = "piecewise" if len(axes) == 2 else "smooth"
    if field not in tuple(PRIORS):
        raise InputError(f"field must be 'piecewise' or 'smooth', not {field!r:.40}")
    _require_room(volumes[0], len(axes))

    scans = [volume.whole().on_host() for volume in volumes]
    first, second = (_squeezed(scan) for scan in scans)
    found = estimate(first, second, radius, PRIORS[field], smoothness)
    flow = np.zeros((len(shape), *shape), np.float32)
    flow[axes] = found.reshape(-1, *shape)
    if scans[0].mask is not None:
        flow[:, ~scans[0].mask] = 0
    if not return_confidence:
        return returned(flow, a)
    return returned(flow, a), returned(confidence(first, second, found).reshape(shape), a)


def warp(
    image: Any, flow: Any, *, mask: Any | None = None, channel_axis: int | None = None
) -> Array:
    """``image[p + flow[:, p]]``, by cubic interpolation. ``warp(b, motion(a, b))`` lies on `a`.

    Returns
    -------
    moved : array
        Float32, and NaN where the value is unknown.

    Examples
    --------
    >>> moved = unweave.soar.warp(data.gravel(), np.full((2, 512, 512), 0.5))
    """
    scan, moves = scan_of(image, mask, channel_axis), to_host(as_array(flow))
    wanted = (scan.ndim, *scan.shape)
    if moves.shape != wanted or moves.dtype.kind not in "iuf" or not np.isfinite(moves).all():
        raise InputError(f"the flow must be finite numbers of shape {wanted}, as motion returns")
    known = scan.data if scan.mask is None else np.where(scan.mask, scan.data, 0)
    frame = Frame(known.astype(np.float32), scan.mask).extended()
    values, valid = frame.moved(moves)
    return returned(scan.like_input(np.where(valid, values, np.nan)), image)


def _require_room(volume: Volume, ndim: int) -> None:
    """Refuse frames that are too large, before the system would end the process for it."""
    needed = volume.voxels * (_BYTES[ndim] + _BYTES_A_CHANNEL * (volume.channels - 1))
    if needed > (room := memory.setting() or memory.free()):
        raise InputError(
            f"motion needs {memory.text(needed)} of memory for these frames, and there is "
            f"{memory.text(room)}: crop or bin them"
        )


def _squeezed(scan: Scan) -> Frame:
    shape = tuple(length for length in scan.shape if length > 1)
    mask = None if scan.mask is None else scan.mask.reshape(shape)
    return ranked(scan.data.reshape(-1, *shape), mask)
