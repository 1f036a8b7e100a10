"""Which texture or phase is where."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from .._core.arrays import is_numpy
from .._core.threadpool import serial_blas
from .._core.volume import Volume
from ..screening.screen import screened
from . import choice, fit, options
from .features import COHESION
from .model import Segmentation, SegmentationModel, label, result_of
from .prepared import Prepared, prepared
from .scribbles.canvas import Canvas
from .scribbles.training import trained
from .seeds import Seeds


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
        The classes are learnt from them, and may be thin or large unless `by` says which.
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
    n_classes = options.checked_count(n_classes, by)
    whole_input = Volume.of(image, spacing=spacing, mask=mask, channel_axis=channel_axis)
    greys = (
        None if thresholds is None else options.checked_thresholds(thresholds, n_classes, by, seeds)
    )
    by = by if greys is None else "phase"
    scale = options.checked_scale(scale, whole_input, by)
    screen = screened(whole_input, keep_padding)
    drawn = None if seeds is None else Seeds.of(seeds, image, screen)
    if drawn:
        options.require_named(drawn.numbers, n_classes)
    if by != "phase":
        screen.screen.require_cohesion(COHESION, ", or segment by phase")
    volume, overview = prepared(screen, not keep_padding, not keep_shading, drawn)

    scene, channels = fit.read_sample(volume, None if by == "phase" else scale, drawn)
    if drawn and (by == "texture" or (by == "auto" and fit.can_show_textures(scene))):
        return _scribbled(Canvas.of(volume, scene, channels, scale), drawn, by == "texture")
    used, known, calls = choice.of_sample(
        scene, channels, volume, overview, n_classes, by, scale, greys
    )
    model = SegmentationModel.of(volume, channels, known, drawn.numbers if drawn else None, calls)
    if scene.box and is_numpy(volume.data):
        maps = fit.label_fitted(model, used, volume.shape)
        return result_of(maps, model, volume, 1.0, fit.histogram(used, channels, volume.screen))
    del scene, used  # their memory is for the blocks
    return label(model, volume, drawn, match_gain=False)


class Sketch:
    """An image whose features are kept, so that more seeds give new labels at once.

    The arguments are those of `segment`. The image must not be changed while it is in use.

    Examples
    --------
    >>> sketch, seeds = unweave.Sketch(data.coins()), np.zeros(data.coins().shape, np.uint8)
    >>> seeds[50, 140:170], seeds[90, 20:300] = 1, 2
    >>> row, column = sketch.segment(seeds).next_strokes()[0]
    >>> seeds[290, 20:300] = 2
    >>> sketch.segment(seeds).n_classes
    2
    """

    def __init__(
        self,
        image: Any,
        scale: float | None = None,
        *,
        spacing: Sequence[float] | float | None = None,
        mask: Any | None = None,
        channel_axis: int | None = None,
        keep_padding: bool = False,
        keep_shading: bool = False,
    ) -> None:
        layout: dict[str, Any] = {"spacing": spacing, "mask": mask, "channel_axis": channel_axis}
        whole_input = Volume.of(image, **layout)
        self._image, self._scale = image, options.checked_scale(scale, whole_input, "auto")
        self._screen = screened(whole_input, keep_padding)
        self._screen.screen.require_cohesion(COHESION, ", or segment by phase")
        self._trims, self._flattens = not keep_padding, not keep_shading
        self._afresh = partial(
            segment,
            image,
            scale=scale,
            keep_padding=keep_padding,
            keep_shading=keep_shading,
            **layout,
        )
        self._volumes: dict[bool, Prepared] = {}
        self._canvas: Canvas | None = None

    @serial_blas
    def segment(self, seeds: Any) -> Segmentation:
        """What `unweave.segment` gives for the image with these `seeds`."""
        drawn = Seeds.of(seeds, self._image, self._screen)
        volume = self._prepared(self._trims)
        volume = self._prepared(False) if volume.preparation.cuts_off(drawn) else volume
        if not (self._canvas and self._canvas.volume is volume and self._canvas.is_whole):
            self._canvas = None  # a sample's tiles follow the seeds
            scene, channels = fit.read_sample(volume, self._scale, drawn)
            if not fit.can_show_textures(scene):
                return self._afresh(seeds=seeds)
            self._canvas = Canvas.of(volume, scene, channels, self._scale)
        return _scribbled(self._canvas, drawn)

    def _prepared(self, trims: bool) -> Prepared:
        if trims not in self._volumes:
            self._volumes[trims] = prepared(self._screen, trims, self._flattens)[0]
        return self._volumes[trims]


@serial_blas
def resume(
    model: SegmentationModel, image: Any, seeds: Any, keep_padding: bool, match_gain: bool = False
) -> Segmentation:
    """The result of an image that `model` was fitted on, in which the `seeds` keep their labels."""
    screen = screened(Volume.of(image), keep_padding)
    drawn = None if seeds is None else Seeds.of(seeds, image, screen, fewest=0)
    return label(model, prepared(screen, model.trims, model.flattens, drawn)[0], drawn, match_gain)


def _scribbled(canvas: Canvas, seeds: Seeds, regions: bool = False) -> Segmentation:
    volume, drawn = canvas.volume, canvas.drawn(seeds)
    known = trained([drawn], canvas.extractor, len(seeds.numbers), regions=regions)
    model = SegmentationModel.of(volume, canvas.channels, known, seeds.numbers)
    if canvas.is_whole and is_numpy(volume.data):
        return result_of(canvas.labelled(known, seeds.numbers, drawn), model, volume, 1.0, None)
    del canvas, drawn  # their memory is for the blocks
    return label(model, volume, seeds, match_gain=False)
