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

_NAMED = 4  # classes whose fractions the opening sentences give
_VAGUE = 0.01  # the width from which a fraction's range is pointed out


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
        title += self._remarks()
        if calls := self._close_calls():
            title += f"; a close call, and {calls}"
        rows = [
            [
                str(found.label),
                wording.percent(found.fraction),
                " to ".join(map(wording.percent, found.fraction_range)),
                " ".join(f"{float(f'{mean:.4g}'):g}" for mean in found.mean or ()),
                found.kind or "",
                wording.length(found.wavelength, unit),
                wording.direction(found.direction),
            ]
            for found in self.classes
        ]
        heading = wording.direction_heading(ndim)
        columns = ["class", "fraction", "range", "mean", "kind", "wavelength", heading]
        degrees = {"in degrees": [wording.in_degrees(c.kind, c.direction) for c in self.classes]}
        legend = "The range is the fraction if every doubtful voxel at a boundary went one way."
        if any(found.direction for found in self.classes):
            legend += f" {wording.direction_legend(ndim)}"
        return page.Table(title, columns, rows, degrees, legend)

    def report(self, name: str, command: str, notes: Sequence[str]) -> str:
        """The page on the input `name`, whose run `command` repeats."""
        findings = self._findings((gallery := self._gallery()).masked)
        return page.page(name, command, self.table, gallery, self._plots(), notes, findings)

    def cell(self) -> str:
        """What a notebook shows."""
        return page.cell(self.table, self._gallery())

    def _remarks(self) -> str:
        matched = f"; the scan was matched to the model at {self.gain:.3g} times its contrast"
        done = self.volume.screen.remarks() + self.volume.preparation.remarks()
        return done + matched * (self.gain != 1)

    def _close_calls(self) -> str:
        calls = " or ".join(map(_in_words, self.model.close_calls))
        return calls and f"{calls} would fit nearly as well"

    def _findings(self, masked: bool) -> list[str]:
        count = wording.counted(len(self.classes), "class", "classes")
        largest = sorted(self.classes, key=lambda found: -found.fraction)[:_NAMED]
        shares = [f"class {c.label} takes {wording.percent(c.fraction)}" for c in largest]
        said = [f"The scan was split into {count} by {self.model.by}."]
        said.append(wording.sentence(wording.listed(shares)))
        said += wording.treatment(self._remarks(), masked)
        if calls := self._close_calls():
            said.append(f"This was a close call: {calls}.")
        vague = max(self.classes, key=lambda found: np.ptp(found.fraction_range))
        if np.ptp(vague.fraction_range) >= _VAGUE:
            low, high = map(wording.percent, vague.fraction_range)
            said.append(f"Doubtful voxels could put class {vague.label} at {low} to {high}.")
        return said

    def _gallery(self) -> Gallery:
        done = self.volume.preparation
        gallery = Gallery.of(self.volume, maps=2 + done.masks + done.corrects)
        labels = gallery.labels(self.labels, [found.label for found in self.classes])
        gallery.panels += [
            Panel("Labels", "", {"": labels}, overlay=True),
            gallery.confidence(self.confidence),
        ]
        if done.masks:
            outside = gallery.shaded(lambda at: ~done.inside(at, np.empty(0)), "masked", "inside")
            gallery.panels.append(Panel("Specimen", "", {"": outside}, overlay=True))
        if done.corrects:
            removed = gallery.field(lambda at: 100 * done.removed(at), "% of the range")
            gallery.panels.append(Panel("Shading removed", "", {"": removed}))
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
