"""A segmentation as a table, a picture and a page."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.arrays import Array
from ..report import page, wording
from ..report.gallery import Gallery, Panel
from ..report.histogram import histogram
from .classes import SegmentClass
from .format import CloseCall, StoredClasses
from .histogram import Histogram
from .prepared import Prepared


class SegmentView(NamedTuple):
    volume: Prepared
    labels: Array
    confidence: Array
    classes: Sequence[SegmentClass]
    model: StoredClasses
    gain: float
    histogram: Histogram | None

    @property
    def table(self) -> page.Table:
        """The classes' measurements."""
        ndim = self.volume.ndim
        unit = wording.unit_name(self.volume.calibrated, self.volume.unit, ndim)
        title = f"{wording.counted(len(self.classes), 'class', 'classes')} by {self.model.by}"
        title += self.volume.screen.remarks() + self.volume.preparation.remarks()
        if self.gain != 1:
            title += f"; matched to the model at {self.gain:.3g} times its contrast"
        if calls := list(map(_in_words, self.model.close_calls)):
            title += f"; a close call, and {' or '.join(calls)} would fit nearly as well"
        rows = [
            [
                str(found.label),
                f"{found.fraction:.1%}",
                "{:.1%} to {:.1%}".format(*found.fraction_range),
                " ".join(f"{mean:.4g}" for mean in found.mean or ()),
                found.kind or "",
                wording.length(found.wavelength, unit),
                wording.direction(found.direction),
            ]
            for found in self.classes
        ]
        heading = wording.direction_heading(ndim)
        columns = ["class", "fraction", "range", "mean", "kind", "wavelength", heading]
        return page.Table(title, columns, rows)

    def report(self, name: str, command: str, notes: Sequence[str]) -> str:
        """The page on the input `name`, whose run `command` repeats."""
        return page.page(name, command, self.table, self._gallery(), self._plots(), notes)

    def cell(self) -> str:
        """What a notebook shows."""
        return page.cell(self.table, self._gallery())

    def _gallery(self) -> Gallery:
        done = self.volume.preparation
        gallery = Gallery.of(self.volume, maps=2 + done.masks + done.corrects)
        labels = gallery.labels(self.labels, [found.label for found in self.classes])
        gallery.panels += [
            Panel("Labels", "in the table's colours", {"": labels}, overlay=True),
            Panel("Confidence", "dark at 0, light at 1", {"": gallery.heat(self.confidence, 1)}),
        ]
        if done.masks:
            outside = gallery.shaded(lambda voxels: ~done.inside(voxels, np.empty(0)))
            gallery.panels.append(
                Panel("Specimen", "the tinted part is masked", {"": outside}, overlay=True)
            )
        if done.corrects:
            removed, reach = gallery.field(done.removed)
            note = f"up to {reach:.0%} of the range; mid-grey is none"
            gallery.panels.append(Panel("Shading removed", note, {"": removed}))
        return gallery

    def _plots(self) -> list[page.Plot]:
        if self.histogram is None:
            return []
        colours = np.searchsorted(self.model.numbers, self.model.own_numbers).tolist()
        caption = (
            "Of the specimen, after denoising and with any shading removed. Heights are square "
            "roots, so that rare phases show. To move the thresholds, give --thresholds."
        )
        return [page.Plot("Histogram", histogram(*self.histogram, colours), caption)]


def _in_words(call: CloseCall) -> str:
    if isinstance(call.value, str):
        return f"segmenting by {call.value}"
    return wording.counted(call.value, "class", "classes")
