"""What `segment` fits, and what that gives in a scan."""

import html
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from .. import blocks
from .._core.arrays import Array, is_lazy
from .._core.checks import whole
from .._core.overlays import colours_of, in_numbers
from .._core.threadpool import serial_blas
from .._core.volume import Volume
from ..errors import InputError
from ..screening.screen import screened
from . import options
from .advice import doubtful_places
from .calibration import calibrated, spacing_of
from .classes import SegmentClass, measure_classes
from .format import CloseCall, StoredClasses
from .histogram import Histogram
from .joining import relabelled, renumbering
from .prepared import Prepared, prepared
from .seeds import NAME, Seeds
from .several import Member, named, spread, unseeded
from .together import scribbled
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

    @classmethod
    @serial_blas
    def fit(
        cls,
        images: Sequence[Any],
        seeds: Sequence[Any | None] | None = None,
        *,
        n_classes: int | None = None,
        by: Literal["auto", "texture", "phase"] = "auto",
        scale: float | None = None,
        spacing: Sequence[float] | float | None = None,
        masks: Sequence[Any | None] | None = None,
        channel_axis: int | None = None,
        keep_padding: bool = False,
        keep_shading: bool = False,
    ) -> SegmentationModel:
        """One model for a list of scans, each with its own `seeds` and its mask, or with None.

        A number means the same class in all seeds, and a scan need not name every class. Up to
        eight scans with no seeds are learnt from too. If no scan has any, the model is that of the
        one which shows most classes. The other arguments are those of `unweave.segment`.

        Examples
        --------
        >>> top, bottom = data.coins()[:150], data.coins()[150:]
        >>> seeds = np.zeros(top.shape, np.uint8)
        >>> seeds[50, 140:170], seeds[90, 20:300] = 1, 2
        >>> unweave.SegmentationModel.fit([top, bottom], [seeds, None]).apply(bottom).n_classes
        2
        """
        n_classes = options.checked_count(n_classes, by)
        seeds, masks = options.checked_lists(images, seeds, masks)
        colours = colours_of(seeds, NAME)
        seeds = [in_numbers(own, colours, NAME) for own in seeds]

        def member(i: int) -> Member:
            with named(name := f"scan {i + 1}"):
                volume = Volume.of(
                    images[i], spacing=spacing, mask=masks[i], channel_axis=channel_axis
                )
            return Member.of(name, images[i], volume, seeds[i], keep_padding, keep_shading)

        drawn = [i for i, own in enumerate(seeds) if own is not None]
        others = spread([i for i in range(len(images)) if i not in drawn])
        if not drawn:
            models = (
                unseeded(member(i), n_classes, by, scale)
                for i in others[: 1 if n_classes else None]
            )
            return cls(**vars(max(models, key=lambda model: model.n_classes)))
        if by != "auto":
            raise InputError(
                "seeds on several scans are learnt from whatever they name: leave out by"
            )
        members = [member(i) for i in (*drawn, *others)]
        model = cls(**vars(scribbled([each.beside(members[0]) for each in members], scale)))
        options.require_named(model.numbers, n_classes)
        return model

    def apply(
        self,
        image: Any,
        *,
        spacing: Sequence[float] | float | None = None,
        mask: Any | None = None,
        channel_axis: int | None = None,
        keep_padding: bool = False,
        keep_shading: bool = False,
        match_gain: bool = True,
    ) -> Segmentation:
        """Label another scan with the same classes and numbers.

        Its voxel size may differ if both are known. Its gain and offset may differ too: they are
        found from the classes that it shows, whatever their shares, unless `match_gain` is off.
        The other arguments are those of `unweave.segment`.
        """
        volume = Volume.of(image, spacing=spacing, mask=mask, channel_axis=channel_axis)
        spacing_of(self, volume)  # so that the wrong kind of scan is refused before it is read
        steps = self.trims and not keep_padding, self.flattens and not keep_shading
        return label(self, prepared(screened(volume, keep_padding), *steps)[0], None, match_gain)

    def merged(self, groups: Mapping[int, Iterable[int]]) -> SegmentationModel:
        """The model with classes joined. See `Segmentation.merged`."""
        new = renumbering(self.numbers, groups)
        joined = new[np.searchsorted(self.numbers, self.own_numbers)]
        return replace(self, numbers=np.unique(new), joined=joined, close_calls=())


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
    _volume: Prepared = field(repr=False)
    gain: float = 1.0
    _histogram: Histogram | None = field(default=None, repr=False)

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

    @property
    def specimen(self) -> float:
        """The share of the image that was segmented, to which the fractions refer."""
        return sum(each.voxels for each in self.classes) / self._volume.voxels

    @property
    def corrections(self) -> tuple[str, ...]:
        """Which of "info bar", "outline", "flicker" and "shading" were masked or removed."""
        return self._volume.preparation.corrections

    @property
    def thresholds(self) -> tuple[float, ...] | None:
        """The grey values between the phases. Textures, colours and seeded phases have none."""
        if self._histogram is None:
            return None
        changes = np.diff(self.model.own_numbers) != 0
        return tuple(itertools.compress(self._histogram.thresholds, changes))

    @property
    def close_calls(self) -> tuple[CloseCall, ...]:
        """Each an `option` of `segment` and a `value` that the fit supported nearly as well."""
        return self.model.close_calls

    def merged(self, groups: Mapping[int, Iterable[int]]) -> Segmentation:
        """The result with classes joined, and a model that joins them in other scans.

        Each key is a new label, for the old ones that it lists. A class that is not listed keeps
        its label. The confidence stays as it is.

        Examples
        --------
        >>> unweave.segment(data.coins(), 3).merged({1: [1], 2: [2, 3]}).n_classes
        2
        """
        groups = {new: list(olds) for new, olds in groups.items()}
        table = self.model.numbers, renumbering(self.model.numbers, groups)
        labels = relabelled(self.labels, *table)
        return replace(self, labels=labels, model=self.model.merged(groups))

    def next_strokes(self, count: int = 1) -> np.ndarray:
        """Where more seeds would help most: up to `count` rows of coordinates, best first.

        They are the middles of the widest patches of doubt. Lazy labels are computed for it.
        """
        count = whole(count, "count", 1, 1000)
        return doubtful_places(self._volume, self.labels, self.confidence, count)

    @cached_property
    def classes(self) -> tuple[SegmentClass, ...]:
        """Every class of the model, measured in this scan. Lazy labels are computed for it."""
        return measure_classes(self.model, self._volume.uncorrected(), self.labels, self.confidence)

    def _view(self) -> SegmentView:
        maps = self.labels, self.confidence
        return SegmentView(
            self._volume, *maps, self.classes, self.model, self.gain, self._histogram
        )

    def __repr__(self) -> str:
        return (
            f"<Segmentation of {tuple(self.labels.shape)}: {self.n_classes} classes by {self.by}>"
        )

    def _repr_html_(self) -> str:
        if is_lazy(self.labels):  # pictures would start all the work
            text = f"{self.n_classes} classes by {self.by}, not yet computed: {self.labels!r}"
            return f"<pre>{html.escape(text)}</pre>"
        return self._view().cell()


@serial_blas
def label(
    model: SegmentationModel, volume: Prepared, seeds: Seeds | None, match_gain: bool
) -> Segmentation:
    """Calibrate once on a sample of `volume`, then label each voxel by what is near it."""
    labeller, gain, histogram = calibrated(model, volume, match_gain)
    labeller, drawn = replace(labeller, seeded=bool(seeds)), [seeds.values] if seeds else []
    return result_of(blocks.apply(labeller, volume, *drawn), model, volume, gain, histogram)


def result_of(
    maps: Sequence[Array],
    model: SegmentationModel,
    volume: Prepared,
    gain: float,
    histogram: Histogram | None,
) -> Segmentation:
    """A result that stays as it is if the caller writes over an input that is in memory."""
    labels, confidence = maps
    if volume.lazy or blocks.fits(volume, 3 * (volume.dtype.itemsize * volume.channels + 6)):
        return Segmentation(labels, confidence, model, volume.copy(), gain, histogram)
    result = Segmentation(labels, confidence, model, volume, gain, histogram)
    _ = result.classes  # there is no room for a copy to measure later
    return result
