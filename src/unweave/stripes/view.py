"""A destriped image as a table, a picture and a page."""

from collections.abc import Sequence
from typing import NamedTuple

from .._core.arrays import Array
from .._core.volume import Volume
from ..report import page, wording
from ..report.comparison import compared
from ..report.gallery import Gallery
from .finding import Finding


class StripeView(NamedTuple):
    found: Finding
    volume: Volume
    image: Array

    @property
    def table(self) -> page.Table:
        """What was found, in one row."""
        found, axes = self.found, "zyx"[-self.volume.ndim :]
        if found.kind is None:
            return page.Table("no stripes were found, and the image is unchanged", ["kind"], [])
        cells: dict[str, str] = {"kind": found.kind}
        if found.axis is not None:
            cells["slices along"], plane = axes[found.axis], axes.replace(axes[found.axis], "")
        else:
            plane = axes
        if found.centre is None:
            cells[f"normal ({' '.join(axes)})"] = wording.direction(found.direction)
        else:
            cells[f"centre ({' '.join(plane)}), px"] = " ".join(f"{c:.1f}" for c in found.centre)
        cells["effect"] = "multiplicative" if found.multiplicative else "additive"
        cells["dead lines filled"] = str(found.dead_lines)
        return page.Table(f"{found.kind} were taken out", list(cells), [list(cells.values())])

    def gallery(self) -> Gallery:
        return compared(self.volume, self.image, "Destriped")

    def report(self, name: str, command: str, notes: Sequence[str]) -> str:
        """The page on the input `name`, whose run `command` repeats."""
        return page.page(name, command, self.table, self.gallery(), notes=notes)

    def cell(self) -> str:
        """What a notebook shows."""
        return page.cell(self.table, self.gallery())
