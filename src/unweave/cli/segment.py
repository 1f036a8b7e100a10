"""``unweave segment``."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..errors import InputError
from . import terminal
from .inputs import Reading, numbers
from .options import Inputs, blockwise
from .output import Destination
from .records import write_csv
from .results import Folder, Results

if TYPE_CHECKING:
    from ..image import Image
    from ..report.page import Table
    from ..segmentation.model import Segmentation, SegmentationModel

    _Fitted = tuple[Image, Segmentation]

_MODEL = "model.unweave"
_TRIED = 8  # of several inputs, so many are tried for the one that shows most classes


@blockwise
def segment(
    inputs: Inputs,
    output: Destination,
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
    thresholds: Annotated[
        str | None,
        typer.Option(
            metavar="A,B...", help="Grey values between the phases.", show_default="found"
        ),
    ] = None,
    merge: Annotated[
        list[str] | None,
        typer.Option(metavar="NEW=A,B...", help="Join classes under one label. May be repeated."),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Apply a saved model instead of fitting one."),
    ] = None,
    keep_padding: Annotated[
        bool,
        typer.Option("--keep-padding", help="Do not mask air, a tube, a frame or an info bar."),
    ] = False,
    keep_shading: Annotated[
        bool, typer.Option("--keep-shading", help="Do not even out shading or the slices' gains.")
    ] = False,
    match_gain: Annotated[
        bool, typer.Option(help="Allow for another gain and offset than the model's.")
    ] = True,
) -> None:
    """Label which texture or phase is where, and measure how much there is of each."""
    if model and (classes, by, scale, seeds, thresholds) != (None, "auto", None, None, None):
        raise InputError(
            "--model is applied as it is: leave out --classes, --by, --scale, --seeds and "
            "--thresholds"
        )
    greys = None if thresholds is None else numbers(thresholds, float, "--thresholds")
    groups = _groups(merge or [])
    kept_as_is: dict[str, Any] = {"keep_padding": keep_padding, "keep_shading": keep_shading}
    from ..segmentation import api as job
    from ..segmentation.fit import cost
    from ..segmentation.model import SegmentationModel

    def fit(path: Path, kept: Path | None) -> _Fitted:
        image = reading.open(path, cost=cost(1))
        results.suffix(image)
        drawn = reading.overlay(seeds, image, "the seed image") if seeds else None
        if kept:
            return image, job.resume(SegmentationModel.load(kept), image, drawn, keep_padding)
        return image, job.segment(image, classes, by, scale, drawn, thresholds=greys, **kept_as_is)

    writes = ["labels.*", "confidence.*", "classes.csv", "report.html"]
    writes += [_MODEL] * (model is None or bool(groups))
    with output.open(inputs, writes=writes) as results:
        batch = results.batch
        if seeds:
            reading.open(inputs[0], lazy=True)  # they are drawn on it, so no other can stand in
        batch.check(reading)
        if model:
            fitted, shared = {}, SegmentationModel.load(model)
        else:
            fitted = _richest(1 if seeds or classes or greys else _TRIED, bool(seeds), fit, results)
            shared = next(result.model for _, result in fitted.values())
            results.summary({"fitted_on": next(iter(fitted))})
        if groups:
            shared = shared.merged(groups)
            fitted = {path: (image, own.merged(groups)) for path, (image, own) in fitted.items()}
        if _MODEL in writes:
            shared.save(results.path(_MODEL))

        def label(path: Path) -> _Fitted:
            image = reading.open(path, cost=cost(1))
            return image, shared.apply(image, match_gain=match_gain, **kept_as_is)

        tables = []
        for path, folder in batch:
            with batch.attempt(path):
                tables.append(
                    (path, _write(*(fitted.pop(path, None) or label(path)), folder, path))
                )
        results.summary(_facts(shared))
    for path, table in tables:
        terminal.table(table.columns, table.rows, f"{path.name}: {table.title}")
    batch.finish()


def _groups(flags: list[str]) -> dict[int, list[int]]:
    """The values of ``--merge``."""
    groups: dict[int, list[int]] = {}
    for flag in flags:
        new, equals, olds = flag.partition("=")
        if not equals or not new.strip().isdecimal():
            raise InputError(f"--merge takes a label and its classes, as in 1=1,2, not {flag!r}")
        groups.setdefault(int(new), []).extend(numbers(olds, int, "--merge"))
    return groups


def _richest(
    most: int, seeded: bool, fit: Callable[[Path, Path | None], _Fitted], results: Results
) -> dict[Path, _Fitted]:
    """Of up to `most` inputs, the one that shows most classes, with its fit.

    A run after a kill finds the model kept.
    """
    batch, best = results.batch, None
    kept = {path: results.kept(f"model-{n}.unweave") for n, path in enumerate(batch.paths)}
    for path, file in kept.items():
        if file.exists():
            return {path: fit(path, file)}
    while best is None:
        for path in batch.paths[:: -(-len(batch.paths) // most)]:
            with nullcontext() if seeded else batch.attempt(path):
                found = path, fit(path, None)
                best = max(best or found, found, key=lambda pair: pair[1][1].n_classes)
                del found  # before the next is fitted
    best[1][1].model.save(kept[best[0]])
    return dict([best])


def _facts(model: SegmentationModel) -> dict[str, Any]:
    calls = [call._asdict() for call in model.close_calls]
    return {
        "by": model.by,
        "n_classes": model.n_classes,
        "scale": model.scale,
        "close_calls": calls,
    }


def _write(image: Image, result: Segmentation, folder: Folder, path: Path) -> Table:
    """Write one input's files, and give its table."""
    maps = {"labels": result.labels, "confidence": result.confidence}
    written = folder.write_all(maps, image, labels=["labels"])
    result = replace(result, **written)  # so that nothing is worked out twice
    unit = "voxel" if image.spacing is None else image.unit
    _write_classes(result, unit, folder.path("classes.csv"))
    found: dict[str, Any] = {
        "input": path,
        "unit": unit,
        "padding": result.padding,
        "gain": result.gain,
    }
    found |= {"outliers": result.outliers, "specimen": result.specimen}
    found |= {"thresholds": result.thresholds, "corrections": result.corrections}
    folder.summary(_facts(result.model) | found | {"classes": list(map(asdict, result.classes))})
    folder.report(path, image, (view := result._view()).report)
    return view.table


def _write_classes(result: Segmentation, unit: str | None, path: Path) -> None:
    axes, channels = "zyx"[-result.labels.ndim :], len(result.model.tones.origin)
    means = ["mean"] if channels == 1 else [f"mean_{channel}" for channel in range(channels)]
    columns = ["class", "voxels", "fraction", "area" if len(axes) == 2 else "volume", *means]
    columns += ["kind", "wavelength", *(f"direction_{axis}" for axis in axes), "length_unit"]
    columns += ["fraction_low", "fraction_high"]
    rows = [
        [
            *(found.label, found.voxels, found.fraction, found.size),
            *(found.mean or [None] * channels),
            *(found.kind, found.wavelength),
            *(found.direction or [None] * len(axes)),
            unit,
            *found.fraction_range,
        ]
        for found in result.classes
    ]
    write_csv(path, columns, rows)
