"""``unweave orient``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from .._core.progress import report
from ..errors import InputError
from . import terminal
from .inputs import Reading
from .options import Inputs, KeepPadding, blockwise
from .output import Destination
from .records import write_csv
from .results import Folder

if TYPE_CHECKING:
    from ..orientation.view import OrientationView
    from ..report.page import Table

_MAPS = "axis-*", "normal-*", "coherence.*", "wavelength.*", "weight.*", "angle.*", "planarity.*"
_WRITES = *_MAPS, "tensor.csv", "histogram.csv", "profile.csv", "directions.png", "report.html"
_COUNTING = "Counting"


@blockwise
def orient(
    inputs: Inputs,
    output: Destination,
    reading: Reading,
    scale: Annotated[
        float | None,
        typer.Option(metavar="LENGTH", help="Sigma of the finest gradient.", show_default="found"),
    ] = None,
    crossings: Annotated[
        bool, typer.Option("--crossings", help="In 2D, tell apart two families that cross.")
    ] = False,
    keep_padding: KeepPadding = False,
    where: Annotated[
        Path | None,
        terminal.option(_COUNTING, "FILE", "Count where this image is nonzero.", "the fibres"),
    ] = None,
    label: Annotated[
        int | None, terminal.option(_COUNTING, "N", "Count only this class of --where.")
    ] = None,
    of: Annotated[
        Literal["axis", "normal"],
        terminal.option(_COUNTING, None, "The axes of fibres, or the normals of sheets."),
    ] = "axis",
    profile: Annotated[
        Literal["z", "y", "x"] | None,
        terminal.option(_COUNTING, None, "The axis of the profile.", "the first"),
    ] = None,
    bins: Annotated[int, terminal.option(_COUNTING, "N", "Bins in half a turn.")] = 36,
) -> None:
    """Map the direction and spacing of fibres and sheets, and measure their orientation tensor."""
    if label is not None and where is None:
        raise InputError("--label names a class of --where: give the labels' file with --where")
    from ..orientation import api
    from ..orientation.operators import working_cost
    from ..orientation.result import checked_bins

    checked_bins(bins)

    def one(path: Path, folder: Folder) -> Table:
        image = reading.open(path, cost=working_cost(3) + 40)  # and the maps of the other pass
        folder.suffix(image)
        letters = "zyx"[-len(image.spatial_shape) :]
        if profile and profile not in letters:
            raise InputError(f"{path.name} is a 2D image, with no z: give --profile y or x")
        chosen = reading.overlay(where, image, "the --where image") if where else None
        field = api.orient(image, scale, crossings, keep_padding=keep_padding)
        maps = folder.write_all(field._maps(), image)
        counted = chosen if label is None else (chosen, label)
        view = field._view(maps, counted, of, letters.index(profile or letters[0]), bins)
        unit = "voxel" if image.spacing is None else image.unit
        _write_statistics(view, unit, folder)
        facts = {"input": path, "unit": unit, "padding": field.padding, "outliers": field.outliers}
        folder.summary(facts | view.facts)
        folder.report(path, image, view.report)
        return view.table

    tables = []
    with output.open(inputs, writes=[*_WRITES, *["second-*"] * crossings]) as results:
        results.batch.check(reading)
        for path, folder in results.batch:
            with results.batch.attempt(path):
                tables.append((path, one(path, folder)))
    for path, table in tables:
        terminal.table(table.columns, table.rows, f"{path.name}: {table.title}")
    results.batch.finish()


def _write_statistics(view: OrientationView, unit: str | None, folder: Folder) -> None:
    from ..orientation.statistics import named
    from ..report.picture import picture

    report("Drawing the report")
    facts = view.facts
    row = {name: float(value) for name, value in named(facts["tensor"]).items()}
    row |= {name: facts[name] for name in facts if name not in ("tensor", "direction")}
    write_csv(folder.path("tensor.csv"), [*row, "length_unit"], [[*row.values(), unit]])
    view.counted.histogram.save(folder.path("histogram.csv"))
    view.profile.save(folder.path("profile.csv"))
    picture(view.gallery).save(folder.path("directions.png"))
