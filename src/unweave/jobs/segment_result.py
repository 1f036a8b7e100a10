"""What a segmentation gives."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..regions import fabric
from .segment_scene import Scene

if TYPE_CHECKING:
    from .segment_model import SegmentationModel


@dataclass(frozen=True)
class SegmentClass:
    """One class in one scan. What cannot be measured, as in a class that is absent, is None.

    Attributes
    ----------
    label, voxels
        Its number in the label map, and how many voxels have it.
    fraction
        Its share of the voxels inside the mask.
    size
        Its area or volume, in the unit of the spacing squared or cubed.
    mean
        Its mean intensity in each channel.
    kind, wavelength, direction
        Of a texture, or of the shapes that a phase makes: "stripes" or "sheets" with their normal,
        "fibres" with their axis, or "grains" with no direction.
    """

    label: int
    voxels: int
    fraction: float
    size: float
    mean: tuple[float, ...] | None = None
    kind: str | None = None
    wavelength: float | None = None
    direction: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Which class is where.

    Attributes
    ----------
    labels
        Each voxel's class from 1, or the number of its seeds, and 0 outside the mask.
    confidence
        From 0 on a boundary or in doubt to 1, as float32, and 0 outside the mask.
    model
        Gives the same classes the same numbers in other scans.
    gain
        The scan's estimated contrast over that of the scan that the model was fitted on.
    """

    labels: np.ndarray = field(repr=False)
    confidence: np.ndarray = field(repr=False)
    model: "SegmentationModel"
    _scene: Scene = field(repr=False)
    gain: float = 1.0

    @property
    def by(self) -> str:
        """Either "texture" or "phase"."""
        return self.model.by

    @property
    def n_classes(self) -> int:
        return self.model.n_classes

    @property
    def padding(self) -> float:
        """The share of the voxels that were masked as the padding of a CT reconstruction."""
        return self._scene.padding

    @cached_property
    def classes(self) -> tuple[SegmentClass, ...]:
        """Every class of the model, measured in this scan."""
        return tuple(self._measure(int(number)) for number in self.model.numbers)

    def _repr_html_(self) -> str:
        from .segment_view import cell

        return cell(self)

    def _measure(self, label: int) -> SegmentClass:
        scene = self._scene
        labels, spacing = self.labels[scene.box], scene.scan.spacing
        own = labels == label
        voxels = int(np.count_nonzero(own))
        amounts = label, voxels, voxels / int(np.count_nonzero(labels)), voxels * math.prod(spacing)
        if not voxels:
            return SegmentClass(*amounts)
        mean = tuple(float(channel.mean(where=own, dtype=float)) for channel in scene.data)
        box = fabric.densest(own)
        if self.by == "phase":
            found = fabric.measure(own[box], labels[box] > 0, spacing)
        else:
            values = np.where(own[box], scene.data[:, *box], 0)
            found = fabric.measure(
                np.tensordot(self.model.tones.axes[0], values, 1), own[box], spacing
            )
        return SegmentClass(*amounts, mean, *found)
