"""``unweave segment``."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..errors import InputError
from . import terminal
from .options import Folder, Inputs, Output, Reading, Results, blockwise
from .records import write_csv

if TYPE_CHECKING:
    from ..image import Image
    from ..jobs.segment_model import SegmentationModel
    from ..jobs.segment_result import Segmentation
    from ..report.page import Table

    _Fitted = tuple[Image, Segmentation]

_MODEL = "model.unweave"
_TRIED = 8  # of several inputs, so many are tried for the one that shows most classes


@blockwise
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
    from ..jobs import segment as job
    from ..jobs.segment_fit import cost
    from ..jobs.segment_model import SegmentationModel

    def fit(path: Path, kept: Path | None) -> "_Fitted":
        image = reading.open(path, cost=cost(1))
        results.suffix(image)
        drawn = reading.overlay(seeds, image, "the seed image") if seeds else None
        if kept:
            return image, job.resume(SegmentationModel.load(kept), image, drawn, keep_padding)
        return image, job.segment(image, classes, by, scale, drawn, keep_padding=keep_padding)

    writes = ["labels.*", "confidence.*", "classes.csv", "report.html", *[_MODEL] * (model is None)]
    with output.open(inputs, writes=writes) as results:
        if model:
            fitted, shared = {}, SegmentationModel.load(model)
        else:
            tried = inputs[:1] if seeds or classes else inputs[:: -(-len(inputs) // _TRIED)]
            fitted = _richest(tried, fit, results)
            shared = next(result.model for _, result in fitted.values())
            shared.save(results.path(_MODEL))
            results.summary({"fitted_on": next(iter(fitted))})
        tables = []
        for path, folder in zip(inputs, results.folders, strict=True):
            if path in fitted:
                image, result = fitted.pop(path)
            else:
                image = reading.open(path, cost=cost(1))
                result = shared.apply(image, keep_padding=keep_padding, match_gain=match_gain)
            tables.append(_write(result, image, folder, path))
        results.summary(_facts(shared))
    for path, table in zip(inputs, tables, strict=True):
        terminal.table(table.columns, table.rows, f"{path.name}: {table.title}")


def _richest(
    tried: list[Path], fit: Callable[[Path, Path | None], "_Fitted"], results: Results
) -> dict[Path, "_Fitted"]:
    """The input that shows most classes, with its fit. A run after a kill finds the model kept."""
    kept = {path: results.kept(f"model-{number}.unweave") for number, path in enumerate(tried)}
    for path, file in kept.items():
        if file.exists():
            return {path: fit(path, file)}
    path, best = max(((p, fit(p, None)) for p in tried), key=lambda pair: pair[1][1].n_classes)
    best[1].model.save(kept[path])
    return {path: best}


def _facts(model: "SegmentationModel") -> dict[str, Any]:
    return {"by": model.by, "n_classes": model.n_classes, "scale": model.scale}


def _write(result: "Segmentation", image: "Image", folder: Folder, path: Path) -> "Table":
    """Write one input's files, and give its table."""
    from ..jobs import segment_view

    written = folder.write_all({"labels": result.labels, "confidence": result.confidence}, image)
    result = replace(result, **written)  # so that nothing is worked out twice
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
