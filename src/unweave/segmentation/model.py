"""What `segment` fits, and what that gives in a scan."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from .. import blocks
from .._core.arrays import Array, is_lazy
from .._core.volume import Volume
from ..screening.screen import Screened, screened
from .calibration import calibrated
from .classes import SegmentClass, measure_classes
from .format import StoredClasses
from .seeds import Seeds
from .view import SegmentView


@dataclass(frozen=True, eq=False)
class SegmentationModel(StoredClasses):
    """The classes that `unweave.segment` found, to be found again in other scans.

    Attributes
    ----------
    numbers
        The classes' labels.
    spacing, calibrated, unit
        The voxel size that it was fitted at, whether that was known, and its unit.

    Examples
    --------
    >>> round(unweave.segment(data.coins()).model.apply(2.0 * data.coins()).gain, 1)
    2.0
    """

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
        return label(self, screened(volume, keep_padding), None, match_gain)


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

    Examples
    --------
    >>> fractions = [each.fraction for each in unweave.segment(data.coins()).classes]
    """

    labels: Array = field(repr=False)
    confidence: Array = field(repr=False)
    model: SegmentationModel
    _volume: Screened = field(repr=False)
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
        """The share of the voxels that were masked as padding."""
        return self._volume.screen.padding

    @property
    def outliers(self) -> float:
        """The share of the others that are hot or dead, and count as their neighbours do."""
        return self._volume.screen.outliers

    @cached_property
    def classes(self) -> tuple[SegmentClass, ...]:
        """Every class of the model, measured in this scan. Lazy labels are computed for it."""
        return measure_classes(self.model, self._volume, self.labels)

    def _view(self) -> SegmentView:
        return SegmentView(
            self._volume, self.labels, self.confidence, self.classes, self.by, self.gain
        )

    def _repr_html_(self) -> str:
        if is_lazy(self.labels):  # pictures would start all the work
            text = f"{self.n_classes} classes by {self.by}, not yet computed: {self.labels!r}"
            return f"<pre>{html.escape(text)}</pre>"
        return self._view().cell()


def label(
    model: SegmentationModel, volume: Screened, seeds: Seeds | None, match_gain: bool
) -> Segmentation:
    """Calibrate once on a sample of `volume`, then label each voxel by what is near it."""
    labeller, gain = calibrated(model, volume, match_gain)
    labeller, drawn = (
        (replace(labeller, totals=seeds.totals), [seeds.values]) if seeds else (labeller, [])
    )
    return result_of(blocks.apply(labeller, volume, *drawn), model, volume, gain)


def result_of(
    maps: Sequence[Array], model: SegmentationModel, volume: Screened, gain: float = 1.0
) -> Segmentation:
    """A result that stays as it is if the caller writes over an input that is in memory."""
    labels, confidence = maps
    if volume.lazy or blocks.fits(volume, 3 * (volume.data.dtype.itemsize * volume.channels + 6)):
        return Segmentation(labels, confidence, model, volume.copy(), gain)
    result = Segmentation(labels, confidence, model, volume, gain)
    _ = result.classes  # there is no room for a copy to measure later
    return result
