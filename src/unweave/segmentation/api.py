"""Which texture or phase is where."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .._core.arrays import is_numpy
from .._core.checks import number, whole
from .._core.volume import Volume
from ..errors import InputError
from ..screening.screen import screened
from . import fit
from .features import CELLS_PER_SCALE, COHESION
from .merging import merge
from .model import Segmentation, SegmentationModel, label, result_of
from .prepared import prepared
from .seeds import MOST_CLASSES, Seeds


def segment(
    image: Any,
    n_classes: int | None = None,
    by: Literal["auto", "texture", "phase"] = "auto",
    scale: float | None = None,
    seeds: Any | None = None,
    *,
    spacing: Sequence[float] | float | None = None,
    mask: Any | None = None,
    channel_axis: int | None = None,
    keep_padding: bool = False,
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
    spacing
        The size of a voxel along each axis.
    mask
        Nonzero where to work. NaN voxels are outside too.
    keep_padding
        Do not mask a constant outside a CT reconstruction's circle, or in a frame.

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
    scale = None if scale is None else _checked_scale(scale, whole_input, by)
    volume = screened(whole_input, keep_padding)
    drawn = None if seeds is None else Seeds.of(seeds, image, volume)
    if drawn and n_classes not in (None, len(drawn.numbers)):
        raise InputError(
            f"the seeds name {len(drawn.numbers)} classes, not {n_classes}: give only them"
        )
    volume, overview = prepared(volume, not keep_padding, True, drawn)
    if by != "phase":
        volume.screen.require_cohesion(COHESION, ", or segment by phase")

    scene, channels = fit.read_sample(volume, None if by == "phase" else scale, drawn)
    textured, cells, merged, levels = by == "texture", None, None, None
    if textured or (by == "auto" and fit.can_show_textures(scene)):
        cells = fit.describe_textures(scene, volume, scale, n_classes)
    if cells and not (textured and drawn):
        merged = merge(cells.maps, cells.superpixels, n_classes)
        textured = textured or fit.has_regions(cells, merged, bool(n_classes))
    if not textured or (by == "auto" and drawn):
        levels = fit.fit_phases(scene, volume, scale if scale and by == "phase" else 0.0, n_classes)
    if cells and levels and drawn:
        textured = fit.seeds_name_textures(cells, levels, textured)
    used = cells if textured else levels
    assert used is not None
    known = used.phases if isinstance(used, fit.PhaseFit) else fit.fit_textures(used, merged, drawn)
    if n_classes and known.n_classes < n_classes:
        raise InputError(
            f"the image is too small or too plain for {n_classes} classes: ask for fewer"
        )

    numbers = drawn.numbers if drawn else np.arange(1, known.n_classes + 1, dtype=np.uint8)
    tones = channels.for_values_times(volume.screen.scale)
    model = SegmentationModel(numbers, volume.spacing, volume.calibrated, volume.unit, tones, known)
    if scene.box and is_numpy(volume.data):
        return result_of(fit.label_fitted(model, used, drawn, volume.shape), model, volume)
    del scene, cells, levels, used  # their memory is for the blocks
    return label(model, volume, drawn, match_gain=False)


def resume(model: SegmentationModel, image: Any, seeds: Any, keep_padding: bool) -> Segmentation:
    """What `segment` gave for an image that it fitted `model` to, without fitting again."""
    volume = screened(Volume.of(image), keep_padding)
    drawn = None if seeds is None else Seeds.of(seeds, image, volume)
    return label(model, volume, drawn, match_gain=False)


def _checked_scale(scale: Any, volume: Volume, by: str) -> float:
    spacing = volume.spacing
    least = 0 if by == "phase" else CELLS_PER_SCALE * min(spacing)
    return number(scale, "scale", least, float(np.multiply(volume.shape, spacing).max()))
