"""``unweave segment``."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..errors import InputError
from .inputs import Reading, numbers
from .loop import Work, conclude, each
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
        list[str] | None,
        typer.Option(
            metavar="[INPUT=]FILE",
            help="Scribbles, a number or colour a class. Repeat it for the inputs in their order.",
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
    if model and (by != "auto" or seeds or {classes, scale, thresholds} != {None}):
        raise InputError(
            "--model is applied as it is: leave out --classes, --by, --scale, --seeds and "
            "--thresholds"
        )
    greys = None if thresholds is None else numbers(thresholds, float, "--thresholds")
    groups, seeded = _groups(merge or []), _seed_files(seeds or [], inputs)
    together = bool(seeded) and len(inputs) > 1 and by == "auto" and not greys
    if len(seeded) > 1 and not together:
        raise InputError(
            "seeds on several inputs name the classes: leave out --by and --thresholds"
        )
    files = list(seeded.values())  # as paths, they are kept from harm and watched for changes
    output.settings["seeds"] = files if len(files) > 1 else next(iter(files), None)
    output.settings.update({"seeded": list(seeded)} if together else {})
    kept_as_is: dict[str, Any] = {"keep_padding": keep_padding, "keep_shading": keep_shading}
    from .._core.overlays import colours_of
    from ..segmentation import api as job
    from ..segmentation import options, several
    from ..segmentation.model import SegmentationModel
    from ..segmentation.seeds import NAME

    def fit(path: Path, kept: Path | None) -> _Fitted:
        image, drawn = opened(path, results)
        if kept:
            return image, job.resume(SegmentationModel.load(kept), image, drawn, keep_padding)
        return image, job.segment(image, classes, by, scale, drawn, thresholds=greys, **kept_as_is)

    writes = ["labels.*", "confidence.*", "classes.csv", "report.html"]
    writes += [_MODEL] * (model is None or bool(groups))
    with output.open(inputs, writes=writes) as results:
        batch = results.batch
        # Seeds are drawn on one input, so no other can stand in for it
        heads = [(file, reading.open(path, lazy=True)) for path, file in seeded.items()]
        colours = colours_of(starmap(reading.beside, heads), NAME) if heads[1:] else []
        opened = _Seeded(reading, seeded, colours)
        batch.check(reading)
        fitted: dict[Path, _Fitted] = {}
        if model:
            shared = SegmentationModel.load(model)
        elif together:
            shared = _together(list(seeded), opened, scale, kept_as_is, results)
            options.require_named(shared.numbers, classes)
            results.summary({"fitted_on": next(iter(seeded)) if len(seeded) == 1 else list(seeded)})
        else:
            fitted = _richest(list(seeded), 1 if classes or greys else several.TRIED, fit, results)
            shared = next(result.model for _, result in fitted.values())
            results.summary({"fitted_on": next(iter(fitted))})
        unmerged = shared
        if groups:
            shared = shared.merged(groups)
            fitted = {path: (image, own.merged(groups)) for path, (image, own) in fitted.items()}
        if _MODEL in writes:
            shared.save(results.path(_MODEL))
        own: dict[Path, Work[Table]] = {p: partial(_write, *fitted.pop(p)) for p in list(fitted)}
        work = _Labelling(opened, unmerged, shared, groups, match_gain, kept_as_is)
        tables = each(results, work, own)
        results.summary(_facts(shared))
    conclude(results, tables)


@dataclass(frozen=True)
class _Seeded:
    """How to open an input together with its seeds."""

    reading: Reading
    files: dict[Path, Path]
    colours: Sequence[Any]

    def __call__(self, path: Path, folder: Folder, beside: int = 0) -> tuple[Image, Any]:
        """The two, if that many other inputs are held `beside` them."""
        from ..segmentation.fit import cost
        from ..segmentation.seeds import NAME

        image = self.reading.open(path, cost=cost(1) * (1 + beside))
        folder.suffix(image)
        file = self.files.get(path)
        return image, file and self.reading.overlay(file, image, NAME, self.colours)


@dataclass(frozen=True)
class _Labelling:
    """The work on an input, once there is a model."""

    opened: _Seeded
    unmerged: SegmentationModel
    model: SegmentationModel
    groups: dict[int, list[int]]
    match_gain: bool
    kept_as_is: dict[str, Any]

    def __call__(self, path: Path, folder: Folder) -> Table:
        from ..segmentation.api import resume

        image, drawn = self.opened(path, folder)
        if drawn is None:
            result = self.model.apply(image, match_gain=self.match_gain, **self.kept_as_is)
        else:
            keep_padding = self.kept_as_is["keep_padding"]
            result = resume(self.unmerged, image, drawn, keep_padding, self.match_gain)
            result = result.merged(self.groups)
        return _write(image, result, path, folder)


def _groups(flags: list[str]) -> dict[int, list[int]]:
    """The values of ``--merge``."""
    groups: dict[int, list[int]] = {}
    for flag in flags:
        new, equals, olds = flag.partition("=")
        if not equals or not new.strip().isdecimal():
            raise InputError(f"--merge takes a label and its classes, as in 1=1,2, not {flag!r}")
        groups.setdefault(int(new), []).extend(numbers(olds, int, "--merge"))
    return groups


def _seed_files(flags: list[str], inputs: Sequence[Path]) -> dict[Path, Path]:
    """The values of ``--seeds``, by the input that each is drawn on."""
    found: dict[Path, Path] = {}
    for place, flag in enumerate(flags):
        named = [
            (path, Path(flag[at + 1 :]))
            for at, sign in enumerate(flag)
            for path in inputs
            if sign == "=" and Path(flag[:at]).resolve() == path.resolve()
        ]
        if not named and "=" in flag and not Path(flag).exists():
            raise InputError(f"--seeds {flag} is no file, and names no input before its '='")
        if not named and place >= len(inputs):
            raise InputError(
                f"there are {len(flags)} --seeds for {len(inputs)} input(s): give fewer"
            )
        path, file = named[0] if named else (inputs[place], Path(flag))
        if path in found:
            raise InputError(f"{path} has two --seeds: write each as INPUT=FILE")
        found[path] = file
    return found


def _together(
    seeded: list[Path],
    opened: _Seeded,
    scale: float | None,
    options: dict[str, Any],
    results: Results,
) -> SegmentationModel:
    """The model of the `seeded` inputs and some of the others. A run after a kill finds it kept."""
    from .._core.volume import Volume
    from ..segmentation import several, together
    from ..segmentation.model import SegmentationModel

    if (kept := results.kept("together.unweave")).exists():
        return SegmentationModel.load(kept)
    paths = [*seeded, *several.spread([path for path in results.batch.paths if path not in seeded])]
    members: list[several.Member] = []
    for path in paths:
        with nullcontext() if path in seeded else results.batch.attempt(path):
            image, drawn = opened(path, results, len(paths) - 1)
            member = several.Member.of(path.name, image, Volume.of(image), drawn, **options)
            members.append(member.beside(members[0] if members else member))
    model = SegmentationModel(**vars(together.scribbled(members, scale)))
    model.save(kept)
    return model


def _richest(
    seeded: list[Path], most: int, fit: Callable[[Path, Path | None], _Fitted], results: Results
) -> dict[Path, _Fitted]:
    """The `seeded` input, or else of up to `most` the one that shows most classes, with its fit.

    A run after a kill finds the model kept.
    """
    from ..segmentation.several import spread

    batch, best = results.batch, None
    kept = {path: results.kept(f"model-{n}.unweave") for n, path in enumerate(batch.paths)}
    for path, file in kept.items():
        if file.exists():
            return {path: fit(path, file)}
    while best is None:
        for path in seeded or spread(batch.paths, most):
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


def _write(image: Image, result: Segmentation, path: Path, folder: Folder) -> Table:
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
