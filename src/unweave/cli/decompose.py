"""``unweave decompose``."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from .._progress import report
from ..errors import InputError
from . import terminal
from .inputs import numbers
from .options import Folder, Inputs, Output, Reading, command

if TYPE_CHECKING:
    from ..image import Image
    from ..jobs.pattern_model import PatternModel
    from ..jobs.patterns import Decomposition
    from ..report.page import Table

MODEL = "model.unweave"
WRITES = ("pattern-*", "patterns.png", "report.html")


def _flag(metavar: str | None, text: str, default: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=default, rich_help_panel="Fitting")


@dataclass(frozen=True)
class Fitting:
    """The flags of a fit. One that is not given keeps the library's default."""

    patterns: Annotated[int | None, _flag("N", "Number of patterns.", "found")] = None
    distance: Annotated[
        str | None,
        _flag("NAME", "How maps are compared. An unknown name lists the rest.", "correlation"),
    ] = None
    grouping: Annotated[
        Literal["peaks", "paper"] | None,
        _flag(None, "From the spectrum's peaks, or by the paper's clustering of bands.", "peaks"),
    ] = None
    squared: Annotated[
        bool,
        typer.Option("--squared", help="Compare squared energies.", rich_help_panel="Fitting"),
    ] = False
    wavelengths: Annotated[
        str | None, _flag("L,L", "Of the filters, in the spacing's unit.", "octaves from 4 voxels")
    ] = None
    orientations: Annotated[int | None, _flag("N", "Filters in half a turn.", "6")] = None
    octaves: Annotated[float | None, _flag("WIDTH", "A filter's radial width.", "2")] = None
    angular_sigma: Annotated[float | None, _flag("DEGREES", "Its angular width.", "25")] = None

    def fit(self, image: "Image") -> "Decomposition":
        from ..filters.bank import FilterBank
        from ..jobs.decompose import decompose

        if self.wavelengths is None:
            shape = image.spatial_shape
            lengths = FilterBank.for_image(shape, image.spacing or [1] * len(shape)).wavelengths
        else:
            lengths = numbers(self.wavelengths, float, "--wavelengths")
        widths = _given(octaves=self.octaves, angular_sigma=self.angular_sigma)
        bank = FilterBank(lengths, **_given(n_orientations=self.orientations), **widths)
        method = _given(distance=self.distance, grouping=self.grouping)
        return decompose(image, self.patterns, bank=bank, squared=self.squared, **method)


def _given(**flags: Any) -> dict[str, Any]:
    return {
        name: value for name, value in flags.items() if value is not None and value is not False
    }


@command
def decompose(
    inputs: Inputs,
    output: Output,
    fitting: Fitting,
    reading: Reading,
    layers: Annotated[
        bool, typer.Option("--layers", help="Also write each pattern's layer, and the residual.")
    ] = False,
    remove: Annotated[
        list[int] | None,
        typer.Option(min=1, metavar="N", help="Write the input less pattern N. May be repeated."),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Apply a saved model instead of fitting one."),
    ] = None,
) -> None:
    """Find the stripes, sheets, fibres and grains of a scan, and map each alone."""
    if model and (given := _given(**asdict(fitting))):
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in given)
        raise InputError(f"--model is applied as it is: leave out {flags}")
    writes = [*WRITES, *["layer-*", "residual.*"] * layers, *["cleaned.*"] * bool(remove)]
    with output.open(inputs, writes=writes + [MODEL] * (model is None)) as results:
        from ..jobs.pattern_model import PatternModel

        for path in inputs:
            path.stat()  # a misspelt last input is found before the work on the first
        shared = PatternModel.load(model) if model else None
        tables = []
        for path, folder in zip(inputs, results.folders, strict=True):
            image = reading.open(path)
            folder.suffix(image)
            found = fitting.fit(image) if shared is None else shared.apply(image)
            if shared is None:
                shared = found.model
                shared.save(results.path(MODEL))
                results.summary({"fitted_on": path})
            results.summary({}, **_settings(shared))
            tables.append(write(found, image, path, folder, layers, remove or ()))
            del image, found  # before the next is read
    for path, table in zip(inputs, tables, strict=True):
        terminal.table(table.columns, table.rows, f"{path.name}: {table.title}")


def write(
    found: "Decomposition",
    image: "Image",
    path: Path,
    folder: Folder,
    layers: bool = False,
    remove: Sequence[int] = (),
) -> "Table":
    """Write one input's files, a map at a time, and give its table."""
    from .._input import check
    from ..jobs.pattern_view import SHOWN, PatternView
    from ..report.picture import picture

    if max(remove, default=0) > len(found.patterns):
        raise InputError(
            f"--remove {max(remove)} names no pattern, as {path.name} has {len(found.patterns)}: "
            "run without --remove to see them"
        )
    view = PatternView(found, check(image))
    for index, pattern in enumerate(found.patterns):
        report("Mapping the patterns", index, len(found.patterns))
        values = pattern.energy()
        folder.write(f"pattern-{index + 1}", values, image)
        view.add_energy(index, values)
        del values
        if layers or index < SHOWN:
            values = pattern.layer()
            view.add_layer(index, values)
            if layers:
                folder.write(f"layer-{index + 1}", values, image)
            del values
    if layers:
        folder.write("residual", found.residual(), image)
    if remove:
        folder.write("cleaned", found.without(*(found.patterns[n - 1] for n in remove)), image)
    report("Drawing the report")
    picture(view.gallery).save(folder.path("patterns.png"))
    folder.report(path, view.page)
    folder.summary({"input": path, "patterns": _patterns(found)}, **_settings(found.model))
    return view.table


def _patterns(found: "Decomposition") -> list[dict[str, Any]]:
    return [
        {
            "number": number,
            "kind": pattern.kind,
            "direction": pattern.direction,
            "wavelength": pattern.wavelength,
            "unit": found.model.unit if found.model.calibrated else "voxel",
            "share": pattern.share,
        }
        for number, pattern in enumerate(found.patterns, start=1)
    ]


def _settings(model: "PatternModel") -> dict[str, Any]:
    """What the flags of `Fitting` came to."""
    step = min(model.spacing) if model.bank.in_voxels else 1
    return {
        "distance": model.distance,
        "grouping": model.grouping,
        "squared": model.squared,
        "wavelengths": [step * length for length in model.bank.wavelengths],
        "orientations": model.bank.n_orientations,
        "octaves": model.bank.octaves,
        "angular_sigma": model.bank.angular_sigma,
    }
