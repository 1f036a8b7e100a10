"""A result as HTML: a page that needs no other file, or a notebook's output."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image

from .. import __version__
from .colours import colour
from .gallery import Gallery
from .picture import picture
from .templating import render

_PICTURES = 8_000_000  # bytes of a page, which stays under 10 MB
_ROWS = 256


@dataclass(frozen=True)
class Table:
    """Measurements as text: a row for each pattern or class, in the order of their colours."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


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
) -> str:
    """The report on the input `name`, whose run `command` repeats."""
    return render(
        "report.html",
        **_table(table),
        name=name,
        command=command,
        gallery=gallery,
        stacks=_stacks(gallery),
        plots=plots,
        notes=notes,
        version=__version__,
    )


def cell(table: Table, gallery: Gallery) -> str:
    """A picture and a table, with no script and no style that could reach the notebook's own."""
    return render("cell.html", **_table(table), picture=_address(picture(gallery), "jpeg", 90))


def _table(table: Table) -> dict[str, Any]:
    return {"table": table, "rows": [(colour(i), row) for i, row in enumerate(table.rows[:_ROWS])]}


def _stacks(gallery: Gallery) -> list[dict[str, Any]]:
    """For each plane, its slices and every panel's pictures of them: as many as will fit."""
    pictures = [
        {
            view: [[_address(f, "png" if panel.overlay else "jpeg") for f in p] for p in frames]
            for view, frames in panel.views.items()
        }
        for panel in gallery.panels
    ]

    def thinned(step: int) -> list[dict[str, Any]]:
        stacks = []
        for index, plane in enumerate(gallery.planes):
            kept = slice(len(plane.slices) // 2 % step, None, step)
            panels = [{view: p[index][kept] for view, p in views.items()} for views in pictures]
            stacks.append({"slices": plane.slices[kept], "panels": panels})
        return stacks

    steps = range(1, max(len(plane.slices) for plane in gallery.planes))
    fitting = (s for s in map(thinned, steps) if len(str(s)) <= _PICTURES)
    return next(fitting, None) or thinned(steps.stop)


def _address(frame: Image.Image, kind: str, quality: int = 82) -> str:
    file = io.BytesIO()
    drawn = frame.convert("RGB") if kind == "jpeg" and frame.mode == "P" else frame
    drawn.save(file, kind, quality=quality)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
