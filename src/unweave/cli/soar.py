"""``unweave soar``."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from .. import soar
from .._core.atomic import atomic
from .._core.progress import track
from ..errors import InputError
from ..io import formats
from . import terminal
from .batch import Batch
from .inputs import Reading, numbers
from .loop import Work, each
from .motion import motion
from .options import Force, Input, Inputs, blockwise, command
from .output import Destination, check_file
from .records import write_csv
from .results import Folder
from .terminal import option

if TYPE_CHECKING:
    from ..image import Image

app = typer.Typer(
    name="soar",
    help="Measure motion and strain, classify and compress, by the order of grey values.",
    no_args_is_help=True,
)

_CODEBOOK = "codebook.unweave"

OutputFile = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="File to write.")]

_flag = partial(option, None)

type _Rows = list[tuple[int, int, str]]


@dataclass(frozen=True)
class Learning:
    """The flags of a codebook. One that is not given keeps the library's default."""

    codewords: Annotated[int | None, _flag("N", "Classes of tokens.", "16; classify: 256")] = None
    token: Annotated[
        str | None, _flag("SHAPE", "square, cross, tee, ball, or the file of a mask.", "square")
    ] = None
    width: Annotated[int | None, _flag("N", "Width of the token.", "3")] = None
    pairs: Annotated[
        Literal["full", "centre", "adjacent"] | None, _flag(None, "Voxels to compare.", "full")
    ] = None
    scales: Annotated[
        str | None, _flag("N,N", "Spacings of the token's voxels.", "1; classify: 1,2,4")
    ] = None
    seed: Annotated[int, _flag("N", "Seed of the sample of tokens.")] = 0

    @property
    def spacings(self) -> tuple[int, ...] | None:
        return None if self.scales is None else numbers(self.scales, int, "--scales")

    def options(self, image: Image) -> dict[str, Any]:
        token = self._token(len(image.spatial_shape))
        given = {"n_codewords": self.codewords, "token": token, "scales": self.spacings}
        return {name: value for name, value in given.items() if value is not None}

    def _token(self, ndim: int) -> soar.Token | None:
        from ..io import read

        if (self.token, self.width, self.pairs) == (None, None, None):
            return None
        shape, pairs = self.token or "square", self.pairs or "full"
        width = 3 if self.width is None else self.width
        if shape in ("square", "cross", "tee", "ball"):
            return getattr(soar.Token, shape)(width // 2 if shape == "ball" else width, ndim, pairs)
        if not Path(shape).exists():
            raise InputError(f"--token takes square, cross, tee, ball or a file, not {shape!r}")
        return soar.Token(read(shape).data, pairs)


@app.command()
@blockwise
def learn(
    inputs: Inputs,
    output: Destination,
    learning: Learning,
    reading: Reading,
    rule: Annotated[
        Literal["unit", "paper"] | None, _flag(None, "Codewords of unit length, or sums.", "unit")
    ] = None,
    tolerance: Annotated[float | None, _flag("GREY", "Differences that count as ties.")] = None,
    delta: Annotated[float, _flag("SHARE", "Change of similarity that ends a level.")] = 1e-3,
    max_tokens: Annotated[int, _flag("N", "Size of the sample.")] = 2**16,
    start: Annotated[Path | None, _flag("FILE", "A codebook to refit and split further.")] = None,
    model: Annotated[Path | None, _flag("FILE", "A codebook to use as it is.")] = None,
    level: Annotated[int | None, _flag("N", "Read the classes after N splits.", "all")] = None,
    synthesis: Annotated[
        bool, typer.Option("--synthesis", help="Also paint each class in its mean value.")
    ] = False,
) -> None:
    """Learn one codebook from the inputs, and map its classes in each."""
    if model and (learning != Learning() or (rule, tolerance, start) != (None, None, None)):
        raise InputError("--model is used as it is: to go on learning from it, give it as --start")
    from ..soar._passes import bytes_per_voxel

    writes = ["histogram.csv", "classes*", "synthesis.*", "report.html"]
    writes += [_CODEBOOK, "learning-curve.csv"] * (model is None)
    with output.open(inputs, writes=writes) as results:
        given = soar.Codebook.load(path) if (path := model or start) else None
        scales = learning.spacings or (given.scales if given else (1,))
        cost = bytes_per_voxel(scales) + 4 * (len(inputs) - 1)  # the others are held meanwhile
        opened = _opened(results.batch, read := partial(reading.open, cost=cost))
        images = list(opened.values())
        for image in images:
            results.suffix(image)
        if model and given:
            book = given
        else:
            if not (kept := results.kept(_CODEBOOK)).exists():
                soar.learn(
                    images,
                    **learning.options(images[0]),
                    rule=rule,
                    tolerance=tolerance,
                    start=given,
                    delta=delta,
                    max_tokens=max_tokens,
                    seed=learning.seed,
                ).save(kept)
            book = soar.Codebook.load(kept)
            book.save(results.path(_CODEBOOK))
            write_csv(results.path("learning-curve.csv"), ["codewords", "similarity"], book.history)
        work = partial(_map_classes, book, level, synthesis)
        large = [path for path in opened if not results.batch.is_small(path)]
        own: dict[Path, Work[_Rows]] = {p: partial(work, opened[p]) for p in large}
        found = each(results, partial(_read_anew, read, work), own)
        results.summary({}, **_settings(book))
    rows = [(path, *row) for path, shares in found for row in shares]
    terminal.table(["input", "scale", "classes in use", "largest"], rows)
    results.batch.finish()


@app.command()
@command
def classify(
    output: Destination,
    learning: Learning,
    reading: Reading,
    inputs: Annotated[
        list[Path] | None, typer.Argument(metavar="INPUT...", help="Images or volumes to name.")
    ] = None,
    train: Annotated[
        Path | None, _flag("DIR", "Learn from this folder, which has a folder for each class.")
    ] = None,
    model: Annotated[Path | None, _flag("FILE", "A classifier from an earlier --train.")] = None,
    alpha: Annotated[float, _flag("A", "Ridge penalty: raise it if some labels are wrong.")] = 1e-4,
    rotation: Annotated[
        Literal["fixed", "any"] | None, _flag(None, "Whether textures may be turned.", "fixed")
    ] = None,
) -> None:
    """Learn textures from a folder for each class, and name the texture of each input."""
    inputs = inputs or []
    if bool(train) == bool(model):
        raise InputError("give either --train, with a folder for each class, or --model")
    if model and (not inputs or rotation or learning != Learning()):
        raise InputError("--model takes images to classify, and no flags for learning")
    writes = ["classifier.unweave"] * bool(train) + ["predictions.csv"] * bool(inputs)
    with output.open(writes=writes) as results:
        results.batch = Batch(inputs)
        opened = _opened(results.batch, reading.open)
        if train:
            paths = _examples(train)
            examples = [reading.open(path) for path in track(paths, "Reading examples")]
            labels = [path.parent.name for path in paths]
            options = learning.options(examples[0])
            options["rotation"] = rotation or "fixed"
            classifier = soar.Classifier(**options, alpha=alpha, random_state=learning.seed)
            classifier.fit(examples, labels).save(results.path("classifier.unweave"))
            columns = ["class", "examples"]
            rows: list[Any] = [(name, labels.count(name)) for name in classifier.classes_.tolist()]
            results.summary({"examples": dict(rows)})
        elif model:
            classifier = soar.Classifier.load(model)
        if inputs:
            columns, rows = ["input", "class", "score", "runner-up", "its score"], []
            for path, scores in zip(
                opened, classifier.class_scores([*opened.values()]), strict=True
            ):
                ranked = [
                    (classifier.classes_[k], round(scores[k], 3)) for k in (-scores).argsort()
                ]
                rows.append((path, *ranked[0], *ranked[1]))
            write_csv(results.path("predictions.csv"), columns, rows)
        settings = _settings(classifier.codebook_) | {"rotation": classifier.rotation}
        results.summary({"classes": classifier.classes_}, **settings)
    terminal.table(columns, rows)
    results.batch.finish()


app.command()(motion)


@app.command()
@command
def compress(
    path: Input,
    output: OutputFile,
    reading: Reading,
    codewords: Annotated[int, _flag("N", "Classes of each stage, up to 256.")] = 256,
    stages: Annotated[int, _flag("N", "More give a larger and truer file.")] = 2,
    block: Annotated[str | None, _flag("Z,Y,X", "Shape of a block.", "16 voxels")] = None,
    force: Force = False,
) -> None:
    """Compress an image or a volume, with loss."""
    import numpy as np

    check_file(output, force=force, inputs=[path, reading.mask])
    image = reading.open(path)
    sides = None if block is None else numbers(block, int, "--block")
    packed = soar.compress(image, codewords, stages=stages, block=sides)
    with atomic(output) as partial:
        partial.write_bytes(packed)
    kept = soar.decompress_image(packed)
    error = np.subtract(kept.data, image.data, dtype=float)[... if kept.mask is None else kept.mask]
    size = f"{len(packed)} bytes, {len(packed) / image.data.nbytes:.1%} of the raw data"
    rms = np.linalg.norm(error) / np.sqrt(error.size)
    terminal.table(None, [("size", size), ("RMS error", f"{rms:.4g}")])


@app.command()
@command
def decompress(
    path: Annotated[Path, typer.Argument(metavar="INPUT", help="A file from `compress`.")],
    output: OutputFile,
    force: Force = False,
) -> None:
    """Turn a compressed file into an image, in the format that the name after -o ends in."""
    from ..io import write

    check_file(output, force=force, inputs=[path])
    image = soar.decompress_image(path.read_bytes())
    write(output, image)
    terminal.say(f"{output}: {' x '.join(map(str, image.shape))}, {image.dtype}")


def _opened(batch: Batch, read: Callable[[Path], Image]) -> dict[Path, Image]:
    """The inputs that can be read, and have voxels to work on."""
    from .._core.volume import Volume

    images = {}
    for path in batch.paths:
        with batch.attempt(path):
            if not (volume := Volume.of(image := read(path))).lazy:
                volume.whole()
            images[path], batch.sizes[path] = image, math.prod(image.shape)
    return images


def _examples(root: Path) -> list[Path]:
    """The images, volumes and folders of slices in each class's folder."""
    paths = []
    for folder in sorted(root.iterdir()):
        if folder.is_dir() and not folder.name.startswith("."):
            seen = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
            found = [p for p in seen if p.is_dir() or formats.suffix(p) in formats.READ]
            if not found:
                raise InputError(f"the class folder {folder} has no images: fill or remove it")
            paths += found
    if len({path.parent for path in paths}) < 2:
        raise InputError(f"{root} must hold a folder of images for each of two classes or more")
    return paths


def _read_anew(
    read: Callable[[Path], Image], work: Callable[..., _Rows], path: Path, folder: Folder
) -> _Rows:
    """A small input costs little to read again, and any process can do that."""
    return work(read(path), path, folder)


def _map_classes(
    book: soar.Codebook,
    level: int | None,
    synthesis: bool,
    image: Image,
    path: Path,
    folder: Folder,
) -> _Rows:
    """Write one input's files, and give its rows of the table."""
    maps = _write_classes(book, image, level, folder)
    if synthesis:
        painted = book.synthesize(image, level=level, classes=maps)
        folder.write("synthesis", _single(painted), image)
    return _write_shares(book, image, maps, level, folder, path)


def _write_classes(
    book: soar.Codebook, image: Image, level: int | None, folder: Folder
) -> list[Any]:
    """Write the class map of each scale, and give them back."""
    maps = book.assign(image, level=level)
    if len(book.scales) == 1:
        return [*folder.write_all({"classes": maps}, image, ["classes"]).values()]
    stems = {f"classes-scale-{scale}": maps[i] for i, scale in enumerate(book.scales)}
    return [*folder.write_all(stems, image, stems).values()]


def _single(values: Any) -> Any:
    from .._core.arrays import namespace

    xp = namespace(values)
    return xp.astype(values, xp.float32)


def _write_shares(
    book: soar.Codebook,
    image: Image,
    maps: list[Any],
    level: int | None,
    folder: Folder,
    path: Path,
) -> _Rows:
    """Write the histogram and the report, and return a row of the table for each scale."""
    from ..soar import _view

    shares = [book.shares(labels, level=level) for labels in maps]
    if not shares[0].any():
        raise InputError(f"{path} has no voxel to work on: all are NaN, or outside the mask")
    by_scale = dict(zip(book.scales, maps, strict=True))
    folder.report(path, image, partial(_view.classes, image, by_scale, shares))
    columns = ["class", *(f"share_at_scale_{scale}" for scale in book.scales)]
    rows = [(label, *row) for label, row in enumerate(zip(*shares, strict=True), 1)]
    write_csv(folder.path("histogram.csv"), columns, rows)
    folder.summary({"histogram": shares})
    pairs = zip(book.scales, shares, strict=True)
    return [(scale, int((row > 0).sum()), f"{row.max():.1%}") for scale, row in pairs]


def _settings(book: soar.Codebook) -> dict[str, Any]:
    return {
        "codewords": book.n_codewords,
        "token": book.token.mask.astype(int),
        "n_pairs": len(book.token.pairs),
        "scales": book.scales,
        "rule": book.rule,
        "tolerance": book.tolerance,
    }
