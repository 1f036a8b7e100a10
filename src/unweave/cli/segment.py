"""``unweave segment``."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..errors import InputError
from . import terminal
from .options import Folder, Inputs, Output, Reading, command
from .output import write_csv

if TYPE_CHECKING:
    from ..image import Image
    from ..jobs.segment_model import SegmentationModel
    from ..jobs.segment_result import Segmentation
    from ..report.page import Table

_MODEL = "model.unweave"
_TRIED = 8  # of several inputs, so many are tried for the one that shows most classes


@command
def segment(
    inputs: Inputs,
    output: Output,
    reading: Reading,
    classes: Annotated[
        int | None, typer.Option(metavar="K", help="Number of classes.", show_default="found")
    ] = None,
    by: Annotated[
        Literal["auto", "texture", "phase"],
        typer.Option(help="Regions of different texture, or grey levels however thin."),
    ] = "auto",
    scale: Annotated[
        float | None,
        typer.Option(
            metavar="LENGTH", help="Longest wavelength of a texture.", show_default="found"
        ),
    ] = None,
    seeds: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Scribbles on the first input, a number or colour a class."
        ),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Apply a saved model instead of fitting one."),
    ] = None,
    keep_padding: Annotated[
        bool, typer.Option("--keep-padding", help="Do not mask what is outside a CT scan's circle.")
    ] = False,
    match_gain: Annotated[
        bool, typer.Option(help="Allow for another gain and offset than the model's.")
    ] = True,
) -> None:
    """Label which texture or phase is where, and measure how much there is of each."""
    if model and (classes, by, scale, seeds) != (None, "auto", None, None):
        raise InputError(
            "--model is applied as it is: leave out --classes, --by, --scale and --seeds"
        )
    from .. import store
    from ..jobs.segment import segment as fit
    from ..jobs.segment_model import SegmentationModel

    writes = ["labels.*", "confidence.*", "classes.csv", "report.html", *[_MODEL] * (model is None)]
    with output.open(inputs, writes=writes) as results:
        fitted: dict[Path, tuple[Image, Segmentation]] = {}
        if model:
            shared = SegmentationModel.from_stored(store.load(model))
        else:
            most = 0
            for path in inputs[:1] if seeds else inputs[:: -(-len(inputs) // _TRIED)]:
                image = reading.open(path)
                results.suffix(image)
                drawn = reading.overlay(seeds, image, "the seed image") if seeds else None
                result = fit(image, classes, by, scale, drawn, keep_padding=keep_padding)
                if result.n_classes > most:
                    fitted, shared, most = {path: (image, result)}, result.model, result.n_classes
                if classes:
                    break
            shared.save(results.path(_MODEL))
            results.summary({"fitted_on": next(iter(fitted))})
        tables = []
        for path, folder in zip(inputs, results.folders, strict=True):
            if path in fitted:
                image, result = fitted.pop(path)
            else:
                image = reading.open(path)
                result = shared.apply(image, keep_padding=keep_padding, match_gain=match_gain)
            tables.append(_write(result, image, folder, path))
        results.summary(_facts(shared))
    for path, table in zip(inputs, tables, strict=True):
        terminal.table(table.columns, table.rows, f"{path.name}: {table.title}")


def _facts(model: "SegmentationModel") -> dict[str, Any]:
    return {"by": model.by, "n_classes": model.n_classes, "scale": model.scale}


def _write(result: "Segmentation", image: "Image", folder: Folder, path: Path) -> "Table":
    """Write one input's files, and give its table."""
    from ..jobs import segment_view

    folder.write("labels", result.labels, image)
    folder.write("confidence", result.confidence, image)
    unit = "voxel" if image.spacing is None else image.unit
    _write_classes(result, unit, folder.path("classes.csv"))
    found = {"input": path, "unit": unit, "padding": result.padding, "gain": result.gain}
    folder.summary(_facts(result.model) | found | {"classes": list(map(asdict, result.classes))})
    folder.report(path, partial(segment_view.report, result))
    return segment_view.table(result)


def _write_classes(result: "Segmentation", unit: str | None, path: Path) -> None:
    axes, channels = "zyx"[-result.labels.ndim :], len(result.model.tones.origin)
    means = ["mean"] if channels == 1 else [f"mean_{channel}" for channel in range(channels)]
    columns = ["class", "voxels", "fraction", "area" if len(axes) == 2 else "volume", *means]
    columns += ["kind", "wavelength", *(f"direction_{axis}" for axis in axes), "length_unit"]
    rows = [
        [
            *(found.label, found.voxels, found.fraction, found.size),
            *(found.mean or [None] * channels),
            *(found.kind, found.wavelength),
            *(found.direction or [None] * len(axes)),
            unit,
        ]
        for found in result.classes
    ]
    write_csv(path, columns, rows)
