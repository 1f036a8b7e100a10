"""``unweave destripe``."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from .._core.progress import report
from .inputs import Reading, numbers
from .loop import conclude, each
from .options import Inputs, KeepPadding, blockwise
from .output import Destination
from .results import Folder
from .terminal import option

if TYPE_CHECKING:
    from ..image import Image
    from ..report.page import Table
    from ..stripes.result import Destriped

_COST = 70  # bytes a value, with the input and the result
_flag = partial(option, "Stripes")


@dataclass(frozen=True)
class Known:
    """What the user knows of the stripes. The rest is found."""

    kind: Annotated[Literal["auto", "lines", "rings"], _flag(None, "What to look for.")] = "auto"
    direction: Annotated[
        str | None, _flag("Y,X", "The lines' normal: 0,1 for vertical ones.", "found")
    ] = None
    centre: Annotated[str | None, _flag("Y,X", "The rings' centre, in pixels.", "found")] = None
    multiplicative: Annotated[
        bool | None,
        typer.Option(
            "--multiplicative/--additive",
            help="Whether the stripes multiply the image or add to it.",
            show_default="found",
            rich_help_panel="Stripes",
        ),
    ] = None
    strength: Annotated[
        float, _flag("FACTOR", "Below 1 leaves some; above 1 takes fainter stripes too.")
    ] = 1.0
    axis: Annotated[
        int | None, _flag("N", "The axis along which a volume's slices lie.", "found")
    ] = None

    def destripe(self, image: Image, keep_padding: bool) -> Destriped:
        from ..stripes.api import destripe

        direction, centre = (
            None if text is None else numbers(text, float, flag)
            for text, flag in ((self.direction, "--direction"), (self.centre, "--centre"))
        )
        return destripe(
            image,
            self.kind,
            direction,
            centre,
            multiplicative=self.multiplicative,
            strength=self.strength,
            axis=self.axis,
            keep_padding=keep_padding,
        )


@blockwise
def destripe(
    inputs: Inputs,
    output: Destination,
    known: Known,
    reading: Reading,
    removed: Annotated[
        bool, typer.Option("--removed", help="Also write what was taken out.")
    ] = False,
    keep_padding: KeepPadding = False,
) -> None:
    """Take stripes, curtains and rings out of a scan."""
    writes = ["destriped.*", "report.html", *["removed.*"] * removed]
    with output.open(inputs, writes=writes) as results:
        results.batch.check(reading)
        tables = each(results, partial(_one, reading, known, keep_padding, output.format, removed))
    conclude(results, tables)


def _one(
    reading: Reading,
    known: Known,
    keep_padding: bool,
    asked: str | None,
    removed: bool,
    path: Path,
    folder: Folder,
) -> Table:
    """Write one input's files, and give its table."""
    from .._core.arrays import is_lazy
    from ..io import write

    image = reading.open(path, cost=_COST)
    folder.suffix(image)
    found = known.destripe(image, keep_padding)
    # Other jobs' maps are never PNG, which would round them. This one has the picture's own dtype.
    picture = asked is None and image.source and image.source.format == "png"
    picture = picture and image.ndim - (image.channel_axis is not None) == 2
    clean = found.image.compute() if picture and is_lazy(found.image) else found.image
    maps = {} if picture else {"destriped": clean}
    written = folder.write_all(maps | ({"removed": found.removed()} if removed else {}), image)
    if picture:
        write(folder.path("destriped.png"), clean, like=image)
    report("Drawing the report")
    view = found._view()._replace(image=written.get("destriped", clean))
    folder.report(path, image, view.report)
    names = "kind", "direction", "centre", "axis", "multiplicative", "dead_lines"
    folder.summary({"input": path} | {name: getattr(found, name) for name in names})
    return view.table
