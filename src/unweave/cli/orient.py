"""``unweave orient``."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from .._core.progress import report
from ..errors import InputError
from .inputs import Reading
from .loop import conclude, each
from .options import Inputs, KeepPadding, blockwise
from .output import Destination
from .records import write_csv
from .results import Folder
from .terminal import option

if TYPE_CHECKING:
    from ..orientation.view import OrientationView
    from ..report.page import Table

_MAPS = "axis-*", "normal-*", "coherence.*", "wavelength.*", "weight.*", "angle.*", "planarity.*"
_WRITES = *_MAPS, "tensor.csv", "histogram.csv", "profile.csv", "directions.png", "report.html"
_flag = partial(option, "Counting")


@dataclass(frozen=True)
class Counting:
    """What the statistics count, and how."""

    where: Annotated[
        Path | None, _flag("FILE", "Count where this image is nonzero.", "the fibres")
    ] = None
    label: Annotated[int | None, _flag("N", "Count only this class of --where.")] = None
    of: Annotated[
        Literal["axis", "normal"], _flag(None, "The axes of fibres, or the normals of sheets.")
    ] = "axis"
    profile: Annotated[
        Literal["z", "y", "x"] | None, _flag(None, "The axis of the profile.", "the first")
    ] = None
    bins: Annotated[int, _flag("N", "Bins in half a turn.")] = 36


@blockwise
def orient(
    inputs: Inputs,
    output: Destination,
    counting: Counting,
    reading: Reading,
    scale: Annotated[
        float | None,
        typer.Option(metavar="LENGTH", help="Sigma of the finest gradient.", show_default="found"),
    ] = None,
    crossings: Annotated[
        bool, typer.Option("--crossings", help="In 2D, tell apart two families that cross.")
    ] = False,
    keep_padding: KeepPadding = False,
) -> None:
    """Map the direction and spacing of fibres and sheets, and measure their orientation tensor."""
    if counting.label is not None and counting.where is None:
        raise InputError("--label names a class of --where: give the labels' file with --where")
    from ..orientation.result import checked_bins

    checked_bins(counting.bins)
    with output.open(inputs, writes=[*_WRITES, *["second-*"] * crossings]) as results:
        results.batch.check(reading)
        tables = each(results, partial(_one, reading, scale, crossings, keep_padding, counting))
    conclude(results, tables)


def _one(
    reading: Reading,
    scale: float | None,
    crossings: bool,
    keep_padding: bool,
    counting: Counting,
    path: Path,
    folder: Folder,
) -> Table:
    """Write one input's files, and give its table."""
    from ..orientation import api
    from ..orientation.operators import working_cost

    image = reading.open(path, cost=working_cost(3) + 40)  # and the maps of the other pass
    folder.suffix(image)
    letters = "zyx"[-len(image.spatial_shape) :]
    if (across := counting.profile or letters[0]) not in letters:
        raise InputError(f"{path.name} is a 2D image, with no z: give --profile y or x")
    chosen = counting.where and reading.overlay(counting.where, image, "the --where image")
    field = api.orient(image, scale, crossings, keep_padding=keep_padding)
    maps = folder.write_all(field._maps(), image)
    counted = chosen if counting.label is None else (chosen, counting.label)
    view = field._view(maps, counted, counting.of, letters.index(across), counting.bins)
    unit = "voxel" if image.spacing is None else image.unit
    _write_statistics(view, unit, folder)
    facts = {"input": path, "unit": unit, "padding": field.padding, "outliers": field.outliers}
    folder.summary(facts | view.facts)
    folder.report(path, image, view.report)
    return view.table


def _write_statistics(view: OrientationView, unit: str | None, folder: Folder) -> None:
    from ..orientation.statistics import named
    from ..report.picture import save_picture

    report("Drawing the report")
    facts = view.facts
    row = {name: float(value) for name, value in named(facts["tensor"]).items()}
    row |= {name: facts[name] for name in facts if name not in ("tensor", "direction")}
    write_csv(folder.path("tensor.csv"), [*row, "length_unit"], [[*row.values(), unit]])
    view.counted.histogram.save(folder.path("histogram.csv"))
    view.profile.save(folder.path("profile.csv"))
    save_picture(view.gallery, folder.path("directions.png"))
