"""A segmentation as a table, a picture and a page."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..report import page
from ..report.gallery import Gallery, Panel
from . import wording

if TYPE_CHECKING:
    from .segment_result import Segmentation


def table(result: Segmentation) -> page.Table:
    """The classes' measurements."""
    ndim, unit = result.labels.ndim, _unit(result)
    title = f"{wording.counted(result.n_classes, 'class', 'classes')} by {result.by}"
    title += result._volume.screen.remarks()
    if result.gain != 1:
        title += f"; matched to the model at {result.gain:.3g} times its contrast"
    rows = [
        [
            str(found.label),
            f"{found.fraction:.1%}",
            " ".join(f"{mean:.4g}" for mean in found.mean or ()),
            found.kind or "",
            wording.length(found.wavelength, unit),
            wording.direction(found.direction),
        ]
        for found in result.classes
    ]
    columns = ["class", "fraction", "mean", "kind", "wavelength", wording.direction_heading(ndim)]
    return page.Table(title, columns, rows)


def report(result: Segmentation, name: str, command: str, notes: Sequence[str]) -> str:
    """The page on the input `name`, whose run `command` repeats."""
    return page.page(name, command, table(result), _gallery(result), notes=notes)


def cell(result: Segmentation) -> str:
    """What a notebook shows."""
    return page.cell(table(result), _gallery(result))


def _unit(result: Segmentation) -> str:
    given = result._volume.given
    return wording.unit_name(given.calibrated, given.unit, len(given.shape))


def _gallery(result: Segmentation) -> Gallery:
    gallery = Gallery.of(result._volume.given, _unit(result), maps=2)
    labels = gallery.labels(result.labels, result.model.numbers.tolist())
    gallery.panels += [
        Panel("Labels", "in the table's colours", {"": labels}, overlay=True),
        Panel("Confidence", "dark at 0, light at 1", {"": gallery.heat(result.confidence, 1)}),
    ]
    return gallery
