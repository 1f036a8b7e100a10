"""A segmentation as a table, a picture and a page."""

from collections.abc import Sequence
from typing import NamedTuple

from .._core.arrays import Array
from ..report import page, wording
from ..report.gallery import Gallery, Panel
from ..screening.screen import Screened
from .classes import SegmentClass


class SegmentView(NamedTuple):
    volume: Screened
    labels: Array
    confidence: Array
    classes: Sequence[SegmentClass]
    by: str
    gain: float

    @property
    def table(self) -> page.Table:
        """The classes' measurements."""
        ndim = self.volume.ndim
        unit = wording.unit_name(self.volume.calibrated, self.volume.unit, ndim)
        title = f"{wording.counted(len(self.classes), 'class', 'classes')} by {self.by}"
        title += self.volume.screen.remarks()
        if self.gain != 1:
            title += f"; matched to the model at {self.gain:.3g} times its contrast"
        rows = [
            [
                str(found.label),
                f"{found.fraction:.1%}",
                " ".join(f"{mean:.4g}" for mean in found.mean or ()),
                found.kind or "",
                wording.length(found.wavelength, unit),
                wording.direction(found.direction),
            ]
            for found in self.classes
        ]
        heading = wording.direction_heading(ndim)
        columns = ["class", "fraction", "mean", "kind", "wavelength", heading]
        return page.Table(title, columns, rows)

    def report(self, name: str, command: str, notes: Sequence[str]) -> str:
        """The page on the input `name`, whose run `command` repeats."""
        return page.page(name, command, self.table, self._gallery(), notes=notes)

    def cell(self) -> str:
        """What a notebook shows."""
        return page.cell(self.table, self._gallery())

    def _gallery(self) -> Gallery:
        gallery = Gallery.of(self.volume, maps=2)
        labels = gallery.labels(self.labels, [found.label for found in self.classes])
        gallery.panels += [
            Panel("Labels", "in the table's colours", {"": labels}, overlay=True),
            Panel("Confidence", "dark at 0, light at 1", {"": gallery.heat(self.confidence, 1)}),
        ]
        return gallery
