"""A fitted segmentation, and how it is applied to a scan."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _units, store
from .._progress import report
from ..errors import InputError
from ..regions import features, phases
from ..regions.phases import Cleaned, Phases
from ..regions.textures import Textures
from ..regions.tones import Tones, sample
from . import segment_format
from .segment_result import Segmentation
from .segment_scene import Scene


@dataclass(frozen=True, eq=False)
class SegmentationModel:
    """The classes that `unweave.segment` found, to be found again in other scans.

    Attributes
    ----------
    numbers
        The classes' labels.
    spacing, calibrated, unit
        The voxel size that it was fitted at, whether that was known, and its unit.
    """

    numbers: np.ndarray
    spacing: tuple[float, ...]
    calibrated: bool
    unit: str | None
    tones: Tones = field(repr=False)
    classifier: Textures | Phases = field(repr=False)

    @property
    def by(self) -> str:
        """Either "texture" or "phase"."""
        return "texture" if isinstance(self.classifier, Textures) else "phase"

    @property
    def n_classes(self) -> int:
        return len(self.numbers)

    @property
    def scale(self) -> float | None:
        """The longest wavelength of the textures, or the width of the phases' blur if any."""
        known = self.classifier
        return known.recipe.scale if isinstance(known, Textures) else known.scale or None

    def apply(
        self,
        image: Any,
        *,
        spacing: Sequence[float] | float | None = None,
        mask: Any | None = None,
        channel_axis: int | None = None,
        keep_padding: bool = False,
        match_gain: bool = True,
    ) -> Segmentation:
        """Label another scan with the same classes and numbers.

        Its voxel size may differ if both are known. Its gain and offset may differ too: they are
        found from the classes that it shows, whatever their shares, unless `match_gain` is off.
        The other arguments are those of `unweave.segment`.
        """
        scene = Scene.of(image, spacing, mask, channel_axis, keep_padding)
        steps = self._spacing_of(scene)
        own, gain, offset = self.tones.matched(sample(scene.data, scene.inside))
        if isinstance(self.classifier, Phases):
            report("Denoising")
            values = own.of(scene.data, scene.inside)
            cleaned = Cleaned.of(values, scene.inside, steps, self.classifier.scale)
            levels, taken = (self.classifier.levels - offset) / gain, 1.0
            if match_gain:
                levels, taken = self.classifier.matched(cleaned, gain, offset)
            found = phases.classify(cleaned.tones, scene.inside, levels, self.classifier.distinct)
            return self.result(scene, *found, taken)

        def described(tones: Tones) -> features.Description:
            values = tones.of(scene.data, scene.inside)
            return features.describe(values, scene.inside, steps, textures.recipe)

        textures, tones, taken = self.classifier, self.tones, 1.0
        if match_gain and not _near(1, offset, gain, 0.02):
            needed, shift = textures.calibration(described(own), steps)
            if not _near(needed, shift - offset, gain, 0.1):
                tones, taken = own.corrected(needed, shift), gain / needed
        return self.result(scene, *textures.classify(described(tones), steps), taken)

    def result(
        self, scene: Scene, classes: np.ndarray, confidence: np.ndarray, gain: float = 1.0
    ) -> Segmentation:
        """The segmentation that has `classes`, counted from 0, in `scene`."""
        labels = scene.restored(self.numbers[classes])
        return Segmentation(labels, scene.restored(confidence), self, scene, gain)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`, from which `unweave.load` reads it."""
        store.save(path, segment_format.KIND, segment_format.VERSION, *segment_format.pack(self))

    @classmethod
    def from_stored(cls, stored: store.Stored) -> "SegmentationModel":
        """The model in a file that `save` wrote."""
        return cls(**segment_format.unpack(stored))

    def _spacing_of(self, scene: Scene) -> tuple[float, ...]:
        """The scene's voxel size in the model's unit: the model's own if it is that, or unknown."""
        scan, wanted = scene.scan, (len(self.spacing), len(self.tones.origin))
        if (scan.ndim, len(scan.data)) != wanted:
            raise InputError(
                f"the model is for {wanted[0]}D images with {wanted[1]} channel(s), but this is "
                f"{scan.ndim}D with {len(scan.data)}: fit a model on an image like it"
            )
        if not (self.calibrated and scan.calibrated):
            return self.spacing
        steps = np.multiply(scan.spacing, _units.factor(scan.unit, self.unit))
        if np.allclose(steps, self.spacing, rtol=0.03, atol=0):
            return self.spacing
        if self.by == "texture" and not 1 / 64 < steps.min() / (self.scale or 1) * 4 <= 1.5:
            raise InputError(
                f"the model's textures were fitted on voxels of {min(self.spacing):g}, and do not "
                f"show in voxels of {steps.min():g}: check the spacing and its unit, or fit anew"
            )
        return tuple(steps.tolist())


def _near(gain: float, offset: np.ndarray, other_gain: float, tolerance: float) -> bool:
    return abs(math.log(gain / other_gain)) < tolerance and np.abs(offset).max() < tolerance
