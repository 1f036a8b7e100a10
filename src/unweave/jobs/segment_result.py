"""What a segmentation gives."""

import html
import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._array import Array, is_lazy, namespace, to_device, to_host
from .._input import Scan
from ..blocks import Block, Parts, fits
from ..filters._grid import over_slabs
from ..regions import fabric
from .screening import Screened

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

    The maps of a lazy input are Dask arrays: store both in one call, as they share their work.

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

    labels: Array = field(repr=False)
    confidence: Array = field(repr=False)
    model: SegmentationModel
    _volume: Screened = field(repr=False)
    gain: float = 1.0

    @classmethod
    def of(
        cls,
        labels: Array,
        confidence: Array,
        model: SegmentationModel,
        volume: Screened,
        gain: float = 1.0,
    ) -> Segmentation:
        """A result that stays as it is if the caller writes over an input that is in memory."""
        given = volume.given
        if volume.lazy or fits(volume, 3 * (given.data.dtype.itemsize * given.channels + 6)):
            return cls(labels, confidence, model, replace(volume, given=given.copy()), gain)
        result = cls(labels, confidence, model, volume, gain)
        _ = result.classes  # there is no room for a copy to measure later
        return result

    @property
    def by(self) -> str:
        """Either "texture" or "phase"."""
        return self.model.by

    @property
    def n_classes(self) -> int:
        return self.model.n_classes

    @property
    def padding(self) -> float:
        """The share of the voxels that were masked as padding."""
        return self._volume.screen.padding

    @property
    def outliers(self) -> float:
        """The share of the others that are hot or dead, and count as their neighbours do."""
        return self._volume.screen.outliers

    @cached_property
    def classes(self) -> tuple[SegmentClass, ...]:
        """Every class of the model, measured in this scan. Lazy labels are computed for it."""
        volume, numbers = self._volume, self.model.numbers.tolist()
        screen = volume.screen
        axis = self.model.tones.axes[0] * screen.scale if self.by == "texture" else None
        tally = partial(_tallies, numbers, axis)
        parts = Parts(volume, 4 + volume.reading_cost)
        blocks = parts.each(tally, "Measuring the classes", [self.labels])
        total = sum(part.voxels for block in blocks for part in block)
        size = math.prod(volume.given.spacing)

        def measured(label: int, parts: tuple[_Tally, ...]) -> SegmentClass:
            voxels = sum(part.voxels for part in parts)
            amounts = label, voxels, voxels / max(total, 1), voxels * size
            if not voxels:
                return SegmentClass(*amounts)
            mean = np.sum([part.sums for part in parts], axis=0) / voxels
            mean = mean * screen.scale + screen.offset
            best = max(parts, key=lambda part: part.measured)
            return SegmentClass(*amounts, tuple(mean.tolist()), *best.fabric)

        return tuple(map(measured, numbers, zip(*blocks, strict=True), strict=True))

    def _repr_html_(self) -> str:
        from .segment_view import cell

        if is_lazy(self.labels):  # pictures would start all the work
            text = f"{self.n_classes} classes by {self.by}, not yet computed: {self.labels!r}"
            return f"<pre>{html.escape(text)}</pre>"
        return cell(self)


class _Tally(NamedTuple):
    """One class in one block."""

    voxels: int
    sums: np.ndarray
    fabric: fabric.Fabric
    measured: int
    """How many voxels the fabric was measured on."""


def _tallies(
    numbers: list[int], axis: np.ndarray | None, scan: Scan, _: Block, labels: Array
) -> list[_Tally]:
    """A texture's fabric is that of its tones along `axis`, and a phase's is that of its shapes."""
    xp, labels = namespace(scan.data), to_device(labels, scan.data)

    def tally(number: int) -> _Tally:
        own = labels == number
        voxels = int(xp.count_nonzero(own))
        if not voxels:
            return _Tally(0, np.zeros(len(scan.data)), fabric.Fabric(None, None, None), 0)

        def add(rows: slice) -> np.ndarray:
            values = xp.where(own[rows], xp.astype(scan.data[:, rows], xp.float64), 0.0)
            return to_host(xp.sum(values, axis=tuple(range(1, values.ndim))))

        box = fabric.densest(own)
        here = to_host(own[box])
        if axis is None:
            found = fabric.measure(here, to_host(labels[box]) > 0, scan.spacing)
        else:
            values = np.where(here, to_host(scan.data[:, *box]), 0)
            found = fabric.measure(np.tensordot(axis, values, 1), here, scan.spacing)
        return _Tally(voxels, np.sum(over_slabs(add, scan.data), axis=0), found, int(here.sum()))

    return list(map(tally, numbers))
