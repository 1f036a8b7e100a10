"""Which texture or phase is where."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from .._core.arrays import is_numpy
from .._core.checks import number, whole
from .._core.threadpool import serial_blas
from .._core.volume import Volume
from ..errors import InputError
from ..screening.screen import Screen, screened
from . import choice, fit
from .features import CELLS_PER_SCALE, COHESION
from .model import Segmentation, SegmentationModel, label, result_of
from .prepared import prepared
from .seeds import MOST_CLASSES, Seeds
from .tones import PrincipalChannels

_HUGE = 1e308


@serial_blas
def segment(
    image: Any,
    n_classes: int | None = None,
    by: Literal["auto", "texture", "phase"] = "auto",
    scale: float | None = None,
    seeds: Any | None = None,
    *,
    thresholds: Sequence[float] | float | None = None,
    spacing: Sequence[float] | float | None = None,
    mask: Any | None = None,
    channel_axis: int | None = None,
    keep_padding: bool = False,
    keep_shading: bool = False,
) -> Segmentation:
    """Label each voxel of an image or a volume with its texture or its phase.

    Parameters
    ----------
    image
        An array ordered ``(z,) y, x``, with a `channel_axis` if it has channels, or an `Image`.
        A lazy one gives Dask arrays, and one on a GPU gives arrays there.
    n_classes
        How many classes there are. By default that is found.
    by
        ``"texture"`` finds regions of different texture, and ``"phase"`` finds grey levels or
        colours, however thin. ``"auto"`` is the first if there are such regions, else the second.
    scale
        The longest wavelength that describes a texture, in the unit of `spacing`. Regions should
        be twice as wide. With ``by="phase"``, the width of a blur that is applied first.
    seeds
        Scribbles: a number from 1 for each class, and 0 elsewhere. The labels keep those numbers.
    thresholds
        The grey values between phases, as `Segmentation.thresholds` gives them, if they are not to
        be found. They apply after denoising, and after any shading is removed.
    spacing
        The size of a voxel along each axis.
    mask
        Nonzero where to work. NaN voxels are outside too.
    keep_padding
        Do not mask what surrounds the specimen: air, a tube, a frame or an info bar.
    keep_shading
        Do not remove shading, cupping, or a gain that changes from slice to slice.

    Returns
    -------
    result : Segmentation
        The labels, their confidence, the classes' measurements and the model.

    References
    ----------
    .. [1] Distances between Frequency Features for 3D Visual Pattern Partitioning.
    .. [2] Y. Ozturk and H. Abut, A Novel Similarity Measure for Compression and Classification.

    Examples
    --------
    >>> result = unweave.segment(np.hstack([data.brick(), data.grass()]))
    >>> result.by, result.n_classes
    ('texture', 2)
    """
    n_classes = None if n_classes is None else whole(n_classes, "n_classes", 1, MOST_CLASSES)
    if by not in ("auto", "texture", "phase"):
        raise InputError(f"by must be 'auto', 'texture' or 'phase', not {by!r}")
    whole_input = Volume.of(image, spacing=spacing, mask=mask, channel_axis=channel_axis)
    greys = None if thresholds is None else _checked_thresholds(thresholds, n_classes, by, seeds)
    by = by if greys is None else "phase"
    scale = None if scale is None else _checked_scale(scale, whole_input, by)
    screen = screened(whole_input, keep_padding)
    drawn = None if seeds is None else Seeds.of(seeds, image, screen)
    if drawn and n_classes not in (None, len(drawn.numbers)):
        raise InputError(
            f"the seeds name {len(drawn.numbers)} classes, not {n_classes}: give only them"
        )
    if by != "phase":
        screen.screen.require_cohesion(COHESION, ", or segment by phase")
    volume, overview = prepared(screen, not keep_padding, not keep_shading, drawn)

    scene, channels = fit.read_sample(volume, None if by == "phase" else scale, drawn)
    others = None if scene.box or not overview else channels.of(overview.values(), None).T
    wanted = n_classes if greys is None else _as_tones(greys, channels, volume.screen)
    blur = scale if scale and by == "phase" else 0.0
    phases = partial(fit.fit_phases, scene, volume, blur, wanted, others)
    if by == "phase" or (by == "auto" and not fit.can_show_textures(scene)):
        chosen = choice.of_phases(phases(), wanted is None and not drawn)
    else:
        cells = fit.describe_textures(scene, volume, scale, n_classes)
        if by == "auto":
            chosen = choice.between(cells, phases, n_classes, drawn)
        else:
            finer = None if scale else partial(fit.describe_finely, scene, volume)
            chosen = choice.of_textures(cells, finer, n_classes, drawn)
            del finer
        del cells
    used, known, calls = chosen
    if n_classes and known.n_classes < n_classes:
        raise InputError(
            f"the image is too small or too plain for {n_classes} classes: ask for fewer"
        )

    numbers = drawn.numbers if drawn else np.arange(1, known.n_classes + 1, dtype=np.uint8)
    tones, done = channels.for_values_times(volume.screen.scale), volume.preparation
    geometry = volume.spacing, volume.calibrated, volume.unit
    model = SegmentationModel(
        numbers, *geometry, tones, known, done.trims, done.flattens, None, calls
    )
    if scene.box and is_numpy(volume.data):
        maps = fit.label_fitted(model, used, drawn, volume.shape)
        return result_of(maps, model, volume, 1.0, fit.histogram(used, channels, volume.screen))
    del scene, phases, chosen, used  # their memory is for the blocks
    return label(model, volume, drawn, match_gain=False)


def resume(model: SegmentationModel, image: Any, seeds: Any, keep_padding: bool) -> Segmentation:
    """What `segment` gave for an image that it fitted `model` to, without fitting again."""
    volume = screened(Volume.of(image), keep_padding)
    drawn = None if seeds is None else Seeds.of(seeds, image, volume)
    return label(model, prepared(volume, model.trims, model.flattens)[0], drawn, match_gain=False)


def _checked_thresholds(values: Any, n_classes: int | None, by: str, seeds: Any) -> np.ndarray:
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


def _as_tones(greys: np.ndarray, channels: PrincipalChannels, screen: Screen) -> np.ndarray:
    if len(channels.axes) > 1 or np.ptp(channels.axes) > 1e-3 * np.abs(channels.axes).max():
        raise InputError("thresholds need a grey image: pick one channel, or give seeds")
    return channels.tone_of((greys - screen.offset) / screen.scale)


def _checked_scale(scale: Any, volume: Volume, by: str) -> float:
    spacing = volume.spacing
    least = 0 if by == "phase" else CELLS_PER_SCALE * min(spacing)
    return number(scale, "scale", least, float(np.multiply(volume.shape, spacing).max()))
