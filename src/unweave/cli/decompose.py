"""``unweave decompose``."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from .._core.progress import report, track
from .._core.threadpool import spans
from ..errors import InputError
from .inputs import Reading, numbers
from .loop import conclude, each
from .options import Inputs, KeepPadding, blockwise
from .output import Destination
from .results import Folder
from .terminal import option

if TYPE_CHECKING:
    from ..image import Image
    from ..patterns.model import Decomposition, PatternModel
    from ..report.page import Table

MODEL = "model.unweave"
WRITES = ("pattern-*", "patterns.png", "report.html")
_TOGETHER = 4  # maps of a large scan that share one pass over it
_flag = partial(option, "Fitting")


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

    def fit(self, image: Image, keep_padding: bool = False) -> Decomposition:
        from ..patterns.api import decompose
        from ..spectral.bank import FilterBank

        if self.wavelengths is None:
            shape = image.spatial_shape
            lengths = FilterBank.for_image(shape, image.spacing or [1] * len(shape)).wavelengths
        else:
            lengths = numbers(self.wavelengths, float, "--wavelengths")
        widths = _given(octaves=self.octaves, angular_sigma=self.angular_sigma)
        bank = FilterBank(lengths, **_given(n_orientations=self.orientations), **widths)
        method = _given(distance=self.distance, grouping=self.grouping)
        method |= {"squared": self.squared, "keep_padding": keep_padding}
        return decompose(image, self.patterns, bank=bank, **method)


def _given(**flags: Any) -> dict[str, Any]:
    return {
        name: value for name, value in flags.items() if value is not None and value is not False
    }


@blockwise
def decompose(
    inputs: Inputs,
    output: Destination,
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
    keep_padding: KeepPadding = False,
) -> None:
    """Find the stripes, sheets, fibres and grains of a scan, and map each alone."""
    if model and (given := _given(**asdict(fitting))):
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in given)
        raise InputError(f"--model is applied as it is: leave out {flags}")
    writes = [*WRITES, *["layer-*", "residual.*"] * layers, *["cleaned.*"] * bool(remove)]
    with output.open(inputs, writes=writes + [MODEL] * (model is None)) as results:
        from ..patterns.model import PatternModel
        from ..patterns.view import advice

        kept = results.kept(MODEL)  # by a run that was killed
        shared = PatternModel.load(model) if model else None
        writing = partial(write, layers=layers, remove=remove or ())
        tables, hints = [], []

        def first(path: Path, folder: Folder) -> PatternModel:
            image = _opened(reading, path, folder)
            if known := shared or (PatternModel.load(kept) if kept.exists() else None):
                found = known.apply(image, keep_padding=keep_padding)
            else:
                found = fitting.fit(image, keep_padding)
                found.model.save(kept)
            tables.append((path, writing(found, image, path, folder)))
            hints.extend(advice(found.patterns))
            return found.model

        results.batch.check(reading)
        left = iter(results.batch)
        for path, folder in left:
            with results.batch.attempt(path):
                used = first(path, folder)
                break
            kept.unlink(missing_ok=True)  # the next input is fitted in its place
        if shared is None:
            used.save(results.path(MODEL))
            results.summary({"fitted_on": path})
        results.summary({}, **_settings(used))
        tables += each(results, partial(_apply, reading, used, keep_padding, writing), inputs=left)
    conclude(results, tables, *hints)


def _opened(reading: Reading, path: Path, folder: Folder) -> Image:
    from ..patterns.source import whole_cost

    image = reading.open(path, cost=whole_cost(1))
    folder.suffix(image)
    return image


def _apply(
    reading: Reading,
    model: PatternModel,
    keep_padding: bool,
    writing: Callable[[Decomposition, Image, Path, Folder], Table],
    path: Path,
    folder: Folder,
) -> Table:
    image = _opened(reading, path, folder)
    return writing(model.apply(image, keep_padding=keep_padding), image, path, folder)


def write(
    found: Decomposition,
    image: Image,
    path: Path,
    folder: Folder,
    layers: bool = False,
    remove: Sequence[int] = (),
) -> Table:
    """Write one input's files, and give its table."""
    from .._core.arrays import is_lazy
    from ..patterns.view import SHOWN
    from ..report.picture import save_picture

    if max(remove, default=0) > len(found.patterns):
        raise InputError(
            f"--remove {max(remove)} names no pattern, as {path.name} has {len(found.patterns)}: "
            "run without --remove to see them"
        )
    view, lazy = found._view(), is_lazy(image.data)
    numbered = dict(enumerate(found.patterns, start=1))
    wanted: dict[str, tuple[Any, ...]] = {
        f"pattern-{n}": ("energy", p) for n, p in numbered.items()
    }
    if layers:
        wanted |= {f"layer-{n}": ("layer", p) for n, p in numbered.items()}
        wanted["residual"] = ("without", *found.patterns)
    elif not lazy:  # a large scan's layers are not made just to be shown
        wanted |= {f"layer-{n}": ("preview", p) for n, p in numbered.items() if n <= SHOWN}
    if remove:
        wanted["cleaned"] = ("without", *(numbered[n] for n in remove))

    def write_some(stems: list[str]) -> None:
        maps = dict(zip(stems, found.maps(*(wanted[stem] for stem in stems)), strict=True))
        kept = {stem: maps[stem] for stem in stems if wanted[stem][0] != "preview"}
        for stem, values in (maps | folder.write_all(kept, image)).items():
            view.add(values, *wanted[stem])

    parts = spans(len(wanted), _TOGETHER if lazy else 1) if wanted else []
    for part in track(parts, "Mapping the patterns"):
        write_some(list(wanted)[part])
    report("Drawing the report")
    save_picture(view.gallery, folder.path("patterns.png"))
    folder.report(path, image, view.page)
    facts = {"input": path, "padding": found.padding, "outliers": found.outliers}
    folder.summary(facts | {"patterns": _patterns(found)}, **_settings(found.model))
    return view.table


def _patterns(found: Decomposition) -> list[dict[str, Any]]:
    return [
        {
            "number": number,
            "kind": pattern.kind,
            "direction": pattern.direction,
            "wavelength": pattern.wavelength,
            "unit": found.model.unit if found.model.calibrated else "voxel",
            "share": pattern.share,
            "anisotropy": pattern.anisotropy,
            "axes": pattern.axes,
        }
        for number, pattern in enumerate(found.patterns, start=1)
    ]


def _settings(model: PatternModel) -> dict[str, Any]:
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
