"""Where each voxel of one frame went in the next, or in each of a series."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._core import memory
from .._core.arrays import Array, as_array, is_lazy, to_host
from .._core.checks import number
from .._core.volume import Volume
from ..blocks import Output
from ..blocks.graph import stacked
from ..errors import InputError
from ._scans import as_images, returned, scan_of, volumes_of
from .flow.pyramid import Frame
from .flow.series import Settings, motions
from .flow.thresholds import PRIORS
from .flow.tiles import Tiling


def motion(
    a: Any,
    b: Any,
    radius: float | None = None,
    *,
    field: str | None = None,
    smoothness: float = 1.0,
    remove_rigid: bool = False,
    return_confidence: bool = False,
    mask: Any | None = None,
    channel_axis: int | None = None,
) -> Any:
    """The dense motion from `a` to `b`: digital image or volume correlation, and optical flow.

    Parameters
    ----------
    radius
        The longest move to expect, in voxels. By default moves and turns of any size are found.
    field
        ``"smooth"`` is for one body under strain, and is accurate to thousandths of a voxel.
        ``"piecewise"`` lets the motion jump, as between objects, and depends only on the order of
        the grey values. By default a volume's is smooth, and an image's is smooth but where it is
        seen to jump.
    smoothness
        A factor on the weight of smoothness, from 0.01 to 100. The noise is allowed for already.
    remove_rigid
        Take out the turn and the shift that fit the confident voxels best, which leaves the
        deformation. An `Image` brings the spacing that this needs for voxels that are not cubes.
    return_confidence
        Also return a map from 0 to 1 of how well the frames determine each voxel's motion. Where
        it is near 0, the flow was filled in from the surroundings, or no match was found.
    mask
        Nonzero where the frames are used: one mask for both, or a pair.

    Returns
    -------
    flow
        Float32 of shape ``(ndim, *shape)``, in voxels: ``a[p]`` is ``b[p + flow[:, p]]``. It is 0
        outside the mask of `a`. If a frame is lazy, it is a Dask array.

    Examples
    --------
    >>> flow = unweave.soar.motion(data.gravel()[:200, 70:270], data.gravel()[:200, :200])
    >>> round(np.median(flow[1]))
    70
    """
    volumes = volumes_of(as_images([a, b]), mask, channel_axis)
    count = 2 if return_confidence else 1
    return _given_back(next(follow(volumes, radius, field, smoothness, remove_rigid, count)), a)


def track(
    frames: Any,
    radius: float | None = None,
    *,
    field: str | None = None,
    smoothness: float = 1.0,
    remove_rigid: bool = False,
    return_confidence: bool = False,
    mask: Any | None = None,
    channel_axis: int | None = None,
) -> Any:
    """The `motion` from the first of `frames` to each of the others.

    Each is started from the one before it, so that a series can be followed far beyond what its
    first and last frames alone would allow. It is then measured against the first frame, so that
    errors do not add up.

    Parameters
    ----------
    frames
        A list of images or volumes in their order, or a stack of them along its first axis.
    mask
        One mask for all the frames, or a list with a mask or None for each.

    Returns
    -------
    flows
        Float32 of shape ``(len(frames) - 1, ndim, *shape)``. Confidences are stacked likewise.

    Examples
    --------
    >>> flows = unweave.soar.track([data.gravel()[:99, x : x + 99] for x in (9, 6, 3, 0)])
    >>> np.median(flows[:, 1], axis=(1, 2)).round().tolist()
    [3.0, 6.0, 9.0]
    """
    images = as_images(frames)
    if len(images) < 2:
        raise InputError(f"a series has two frames or more, not {len(images)}")
    volumes = volumes_of(images, mask, channel_axis)
    _require_room(volumes[0], 2 * (len(images) - 1))
    found = follow(volumes, radius, field, smoothness, remove_rigid, 2 if return_confidence else 1)
    return _given_back([stacked(each) for each in zip(*found, strict=True)], images[0])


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


def follow(
    volumes: Sequence[Volume],
    radius: float | None,
    field: str | None,
    smoothness: float,
    remove_rigid: bool,
    count: int,
) -> Iterator[list[Any]]:
    """For each later frame, the first `count` of its flow, its confidence and its aligned copy."""
    first, *others = volumes
    for other in others:
        if other.shape != first.shape:
            raise InputError(
                f"the frames have shapes {first.shape} and {other.shape}: crop them to one"
            )
    if field not in (None, *PRIORS):
        raise InputError(f"field must be 'piecewise' or 'smooth', not {field!r:.40}")
    axes = np.greater(first.shape, 1)
    settings = Settings(
        None if radius is None else number(radius, "radius", 1),
        field or ("smooth" if axes.sum() == 3 else None),
        number(smoothness, "smoothness", 0.01, 100),
    )
    _require_room(first, 1)
    outputs = [
        Output(np.float32, components=first.ndim),
        Output(np.float32),
        Output(np.float32, channels=True),
    ]
    for other, found in zip(others, motions(volumes, settings), strict=True):
        if remove_rigid:
            found = found.without_rigid(np.compress(axes, first.spacing))
        yield Tiling(first, max(found.cells.step)).maps(found, other, outputs[:count])


def _given_back(maps: Sequence[Any], frame: Any) -> Any:
    """One map or a tuple of them, in the array library of `frame` unless they are lazy."""
    own = tuple(each if is_lazy(each) else returned(each, frame) for each in maps)
    return own if len(own) > 1 else own[0]


def _require_room(volume: Volume, results: int) -> None:
    """Refuse results that are too large, before the system would end the process for it."""
    needed = 4 * (volume.ndim + 1) * volume.voxels * results
    if not volume.lazy and needed > (room := memory.free()):
        raise InputError(
            f"the flow needs {memory.text(needed)} of memory, and there is {memory.text(room)}: "
            "give the frames as Dask arrays, or open them with lazy=True"
        )
