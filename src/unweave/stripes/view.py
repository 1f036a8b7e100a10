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
        degrees = {"in degrees": [wording.in_degrees(found.kind, found.direction)]}
        legend = f"The normal of lines points across them. {wording.ANGLES}." * (not found.centre)
        title, rows = f"{found.kind} were taken out", [list(cells.values())]
        return page.Table(title, list(cells), rows, degrees, legend, coloured=False)

    def gallery(self) -> Gallery:
        return compared(self.volume, self.image, "Destriped")

    def report(self, name: str, command: str, notes: Sequence[str]) -> str:
        """The page on the input `name`, whose run `command` repeats."""
        gallery = self.gallery()
        return page.page(name, command, self.table, gallery, (), notes, self._findings(gallery))

    def cell(self) -> str:
        """What a notebook shows."""
        return page.cell(self.table, self.gallery())

    def _findings(self, gallery: Gallery) -> list[str]:
        found, said = self.found, wording.sentences(self.table.title)
        if found.kind and gallery.sought:
            effect = "multiplied the image" if found.multiplicative else "were added to the image"
            said.append(
                f"They {effect}. In the slices shown, 99% of the values changed by no more than "
                f"about {gallery.sought.layer.spread.reach:.3g}."
            )
        if found.dead_lines:
            lines = wording.counted(found.dead_lines, "dead line was", "dead lines were")
            said.append(f"{lines} filled from beside.")
        if gallery.masked:
            said += wording.treatment("", masked=True)
        check = "Whatever of the specimen shows under Removed has been lost from the result."
        return said + [check] * bool(found.kind)
