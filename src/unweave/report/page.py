"""A result as HTML: a page that needs no other file, or a notebook's output."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from .. import __version__
from . import wording
from .colours import colour
from .gallery import Gallery
from .packing import fitted
from .picture import picture
from .scene import rasters_of, scene
from .templating import render

_BYTES = 9_900_000  # of a page
_ROWS = 256


@dataclass(frozen=True)
class Table:
    """Measurements as text: a row for each pattern or class, in the order of their colours."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    more: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Further columns by their headings, for which a terminal has no room."""
    legend: str = ""
    """What the columns mean."""
    coloured: bool = True
    """Whether the rows have colours in the pictures."""


@dataclass(frozen=True)
class Plot:
    title: str
    svg: str
    caption: str


def page(
    name: str,
    command: str,
    table: Table,
    gallery: Gallery,
    plots: Sequence[Plot] = (),
    notes: Sequence[str] = (),
    findings: Sequence[str] = (),
) -> str:
    """The report on the input `name`, whose run `command` repeats.

    It opens with the sentences of `findings`, or else the table's title, and then the `notes`.
    """
    parts = _table(table) | {
        "name": name,
        "command": command,
        "findings": findings or wording.sentences(table.title),
        "notes": [wording.sentence(note) for note in notes],
        "gallery": gallery,
        "scene": scene(gallery),
        "strip": _strip,
        "plots": plots,
        "version": __version__,
    }
    rest = render("report.html", **parts, boxes=[]).encode(errors="backslashreplace")
    boxes = fitted(gallery, rasters_of(gallery), _BYTES - len(rest))
    return render("report.html", **parts, boxes=boxes)


def cell(table: Table, gallery: Gallery) -> str:
    """A picture and a table, with no script and no style that could reach the notebook's own."""
    return render("cell.html", **_table(table), picture=_address(picture(gallery), "jpeg"))


def _table(table: Table) -> dict[str, Any]:
    more = {heading: cells for heading, cells in table.more.items() if any(cells)}
    rows = [
        (table.coloured and colour(i), [*row, *(cells[i] for cells in more.values())])
        for i, row in enumerate(table.rows[:_ROWS])
    ]
    return {"table": table, "columns": [*table.columns, *more], "rows": rows}


def _strip(colours: np.ndarray) -> str:
    """A colour bar as a picture, which unlike a background is printed."""
    return _address(Image.fromarray(colours[None]), "png")


def _address(frame: Image.Image, kind: str) -> str:
    file = io.BytesIO()
    frame.save(file, kind, quality=90)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
