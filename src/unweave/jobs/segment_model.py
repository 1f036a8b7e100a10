"""A fitted segmentation, and how it is applied to a scan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from .._input import Given
from .._storable import Storable
from ..blocks import Volume
from ..errors import InputError
from ..regions import features
from ..regions.phases import Cleaned, Phases
from ..regions.textures import Textures
from ..regions.tones import Tones
from ..store import Stored
from . import segment_format
from .screening import Screened, screened
from .segment_labeller import ByPhase, ByTexture, Labeller
from .segment_result import Segmentation
from .segment_scene import Scene, room_for
from .segment_seeds import Seeds

_SAMPLE = 2**21, 2**24  # the fewest and the most voxels that gain and noise are measured on


@dataclass(frozen=True, eq=False)
class SegmentationModel(Storable):
    """The classes that `unweave.segment` found, to be found again in other scans.

    Attributes
    ----------
    numbers
        The classes' labels.
    spacing, calibrated, unit
        The voxel size that it was fitted at, whether that was known, and its unit.
    """

    KIND: ClassVar[str] = "segmentation"
    VERSION: ClassVar[int] = 1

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
        volume = Volume.of(image, spacing=spacing, mask=mask, channel_axis=channel_axis)
        return self.label(screened(volume, keep_padding), None, match_gain)

    def label(self, volume: Screened, seeds: Seeds | None, match_gain: bool) -> Segmentation:
        """Calibrate once on a sample of `volume`, then label each voxel by what is near it."""
        steps, known = self._spacing_of(volume.given), self.classifier
        scaled = replace(self, tones=self.tones.for_values_times(1 / volume.screen.scale))
        labeller, gain = (
            scaled._by_phase(known, volume, steps, match_gain)
            if isinstance(known, Phases)
            else scaled._by_texture(known, volume, steps, match_gain)
        )
        return Segmentation.of(*labeller.label(volume, seeds), self, volume, gain)

    def to_stored(self) -> Stored:
        return Stored(self.KIND, self.VERSION, *segment_format.pack(self))

    @classmethod
    def _restore(cls, fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        return cls(**segment_format.unpack(fields, arrays))

    def _by_phase(
        self, known: Phases, volume: Volume, steps: tuple[float, ...], match_gain: bool
    ) -> tuple[Labeller, float]:
        """The labeller for this scan's noise and gain, and that gain."""
        scene = Scene.of(volume, _SAMPLE[0], 128).cropped()
        own, gain, offset = self.tones.matched(scene.values())
        tones = own.of(scene.data, scene.inside)
        cleaned = Cleaned.of(tones, scene.inside, steps, known.scale, scene.tiles)
        zero = -self.tones.axes @ self.tones.origin
        line = known.calibration(cleaned, (gain, offset), zero) if match_gain else None
        if line is None:
            return ByPhase(self.numbers, self.tones, known, known.denoiser(cleaned, gain)), 1.0
        moved = replace(known, levels=(line[0] * known.levels + line[1] - offset) / gain)
        return ByPhase(self.numbers, own, moved, cleaned.denoiser), line[0]

    def _by_texture(
        self, known: Textures, volume: Screened, steps: tuple[float, ...], match_gain: bool
    ) -> tuple[Labeller, float]:
        """The labeller for this scan's gain, and that gain."""
        volume.screen.require_cohesion(features.COHESION)
        labeller = ByTexture(self.numbers, self.tones, known, steps)
        if not match_gain:
            return labeller, 1.0
        grid = features.grid_for(volume.shape, steps, known.recipe.scale)
        scene = Scene.of(volume, int(np.clip(room_for(grid, 8), *_SAMPLE)), 8)
        own, gain, offset = self.tones.matched(values := scene.cropped().values())
        if max(abs(math.log(gain)), np.abs(offset).max()) < 0.02:
            return labeller, 1.0
        scene = scene.on_cells(grid)
        tones = own.of(scene.data, scene.inside)
        described = features.describe(tones, scene.inside, steps, known.recipe, scene.tiles)
        line = known.calibration(described, steps, own.of(values.T, None).T, (gain, offset))
        if line is None:
            return labeller, 1.0
        return replace(labeller, tones=own.corrected(*line)), gain / line[0]

    def _spacing_of(self, given: Given) -> tuple[float, ...]:
        """The scan's voxel size in the model's unit: the model's own if it is that, or unknown."""
        wanted = len(self.spacing), len(self.tones.origin)
        if (len(given.shape), given.channels) != wanted:
            raise InputError(
                f"the model is for {wanted[0]}D images with {wanted[1]} channel(s), but this is "
                f"{len(given.shape)}D with {given.channels}: fit a model on an image like it"
            )
        steps = np.array(given.in_terms_of(self.spacing, self.calibrated, self.unit).spacing)
        if np.allclose(steps, self.spacing, rtol=0.03, atol=0):
            return self.spacing
        if self.by == "texture" and not 1 / 64 < steps.min() / (self.scale or 1) * 4 <= 1.5:
            raise InputError(
                f"the model's textures were fitted on voxels of {min(self.spacing):g}, and do not "
                f"show in voxels of {steps.min():g}: check the spacing and its unit, or fit anew"
            )
        return tuple(steps.tolist())
