"""Which texture or phase is where."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from .._progress import report
from ..errors import InputError
from ..ordinal.options import number, whole
from ..regions import features, phases, seeded
from ..regions import scale as scales
from ..regions.cells import renumbered
from ..regions.kmeans import closest
from ..regions.merging import Merged, merge
from ..regions.patches import oversegment
from ..regions.phases import Cleaned, Phases
from ..regions.textures import Textures, only_levels_differ
from ..regions.tones import Tones, sample
from .segment_model import SegmentationModel
from .segment_result import Segmentation
from .segment_scene import MOST_CLASSES, Scene, Seeds

_SURE = 1.5  # the log odds that two regions must have of differing in texture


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
        Segment the constant outside a CT reconstruction's circle as well, instead of masking it.
    """
    n_classes = None if n_classes is None else whole(n_classes, "n_classes", 1, MOST_CLASSES)
    if by not in ("auto", "texture", "phase"):
        raise InputError(f"by must be 'auto', 'texture' or 'phase', not {by!r}")
    scene = Scene.of(image, spacing, mask, channel_axis, keep_padding)
    scale = None if scale is None else _checked_scale(scale, scene, by)
    drawn = None if seeds is None else Seeds.of(seeds, image, scene)
    if drawn and n_classes not in (None, len(drawn.numbers)):
        raise InputError(
            f"the seeds name {len(drawn.numbers)} classes, not {n_classes}: give only them"
        )

    tones = Tones.fit(sample(scene.data, scene.inside))
    fit = _Fit(scene, tones.of(scene.data, scene.inside), n_classes, scale, drawn)
    if by == "texture" or (by == "auto" and fit.is_textured()):
        classifier, classes, confidence = fit.by_texture()
    else:
        classifier, classes, confidence = fit.by_phase((scale or 0.0) if by == "phase" else 0.0)

    count = len(classifier.levels if isinstance(classifier, Phases) else classifier.wholes.means)
    if n_classes and count < n_classes:
        raise InputError(
            f"the image is too small or too plain for {n_classes} classes: ask for fewer"
        )
    if drawn:
        scribbled = drawn.classes > 0
        classes[scribbled], confidence[scribbled] = drawn.classes[scribbled] - 1, 1
    numbers = drawn.numbers if drawn else np.arange(1, count + 1, dtype=np.uint8)
    scan = scene.scan
    model = SegmentationModel(numbers, scan.spacing, scan.calibrated, scan.unit, tones, classifier)
    return model.result(scene, classes, confidence)


def _checked_scale(scale: Any, scene: Scene, by: str) -> float:
    spacing = scene.scan.spacing
    least = 0 if by == "phase" else features.CELLS_PER_SCALE * min(spacing)
    return number(scale, "scale", least, float(np.multiply(scene.scan.shape, spacing).max()))


_Fitted = tuple[Textures | Phases, np.ndarray, np.ndarray]


@dataclass(eq=False)
class _Fit:
    """The steps of a fit. Each is taken once, and only if it is needed."""

    scene: Scene
    values: np.ndarray
    n_classes: int | None
    scale: float | None
    seeds: Seeds | None

    def is_textured(self) -> bool:
        """Whether the image has regions of different texture, or the seeds are drawn on such."""
        if sorted(self.values.shape[1:])[-2] < 16 or self.values[0].size < 2000:
            return False
        described, found = self.described, self.merged
        if self.n_classes and found.distinct < 0:
            found = merge(described, found.labels)
        regions = found.distinct > _SURE and not only_levels_differ(described, found.labels)
        if self.seeds is None:
            return regions
        drawn, count = self.seeds.classes, len(self.seeds.numbers)
        levels = Phases.seeded(self.cleaned, drawn, count, 0).levels
        by_level = seeded.agreement(
            closest(self.cleaned.tones[:, drawn > 0], levels), drawn[drawn > 0] - 1
        )
        where = tuple(i // c for i, c in zip(np.nonzero(drawn), described.grid.cell, strict=True))
        by_patch = seeded.agreement(self.patches[where] + 1, drawn[drawn > 0] - 1)
        return by_level < (by_patch + 0.05 if regions else min(by_patch - 0.1, 0.85))

    def by_texture(self) -> _Fitted:
        recipe, described = self.learnt
        pins = None
        if self.seeds:
            count = len(self.seeds.numbers)
            pins = seeded.on_cells(described, self.seeds.classes, count)
            if len(np.unique(pins[pins >= 0])) < count:
                raise InputError(
                    "some seeds lie too close to others or to the mask's edge to name a texture: "
                    "draw them deeper in their regions, or segment by phase"
                )
            labels, _, doubt = seeded.grow(described, self.patches, pins)
        else:
            labels, _, doubt = self.merged
            sizes = np.bincount(labels[labels >= 0])
            labels = renumbered(
                np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)[labels]
            )
        textures = Textures.fit(recipe, described, labels, self.patches, doubt)
        report("Drawing boundaries")
        return textures, *textures.classify(described, recipe.spacing, pins)

    def by_phase(self, blur: float) -> _Fitted:
        scene = self.scene
        cleaned = (
            Cleaned.of(self.values, scene.inside, scene.scan.spacing, blur)
            if blur
            else self.cleaned
        )
        if self.seeds:
            found = Phases.seeded(cleaned, self.seeds.classes, len(self.seeds.numbers), blur)
        else:
            found = Phases.fit(cleaned, self.n_classes, blur)
        return found, *phases.classify(cleaned.tones, scene.inside, found.levels, found.distinct)

    @cached_property
    def cleaned(self) -> Cleaned:
        report("Denoising")
        return Cleaned.of(self.values, self.scene.inside, self.scene.scan.spacing, 0)

    @cached_property
    def learnt(self) -> tuple[features.Recipe, features.Description]:
        given = self.scene.inside, self.scene.scan.spacing
        return features.learn(
            self.values, *given, *scales.choose(self.values[0], *given, self.scale)
        )

    @property
    def described(self) -> features.Description:
        return self.learnt[1]

    @cached_property
    def patches(self) -> np.ndarray:
        return oversegment(self.described, self.n_classes or 1)

    @cached_property
    def merged(self) -> Merged:
        return merge(self.described, self.patches, self.n_classes)
