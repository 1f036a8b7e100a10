"""The flags that say how to read an input, and the reading."""

import logging
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._core import units
from .._core.progress import report
from ..errors import InputError
from .terminal import note_at_end, option

if TYPE_CHECKING:
    from ..image import Image

_flag = partial(option, "Reading")


def numbers[T](text: str, kind: Callable[[str], T], flag: str) -> tuple[T, ...]:
    """The values of a flag such as ``--spacing 2,1,1``."""
    try:
        return tuple(kind(part) for part in text.split(","))
    except ValueError:
        raise InputError(f"{flag} takes numbers with commas between them, not {text!r}") from None


@dataclass(frozen=True)
class Opening:
    """How to open a file."""

    spacing: Annotated[str | None, _flag("Z,Y,X", "Voxel size, in place of the file's.")] = None
    unit: Annotated[
        str | None, _flag("NAME", "Unit of --spacing; alone, the unit to give lengths in.")
    ] = None
    axes: Annotated[
        str | None, _flag("LETTERS", "What the file's axes are, slowest first: zyx, yxc, tzyx...")
    ] = None
    time: Annotated[int | None, _flag("N", "Time point to read, from 0.")] = None
    series: Annotated[str | None, _flag("N", "Which of several images to read, from 0.")] = None
    dataset: Annotated[str | None, _flag("NAME", "Dataset in an HDF5 file or Zarr group.")] = None
    shape: Annotated[str | None, _flag("Z,Y,X", "Shape of a raw file.")] = None
    dtype: Annotated[str | None, _flag("TYPE", "Type of a raw file: uint16, '>f4'...")] = None
    offset: Annotated[int, _flag("BYTES", "Bytes before the data in a raw file.")] = 0
    ignore_gaps: Annotated[
        bool,
        typer.Option(
            "--ignore-gaps", help="Stack slices as if evenly spaced.", rich_help_panel="Reading"
        ),
    ] = False
    inline_byte: Annotated[int | None, _flag("N", "Byte of a SEG-Y file's inline number.")] = None
    crossline_byte: Annotated[int | None, _flag("N", "Byte of its crossline number.")] = None

    def open(self, path: Path, *, lazy: bool = False) -> Image:
        """The image at `path`, as the flags describe it."""
        return self._calibrate(self._read(path, lazy))

    def _read(self, path: Path, lazy: bool) -> Image:
        from ..io import read

        report(f"Reading {path.name}")
        with _hushed():
            image = read(
                path,
                axes=self.axes,
                time=self.time,
                series=self.series,
                lazy=lazy,
                dataset=self.dataset,
                shape=None if self.shape is None else numbers(self.shape, int, "--shape"),
                dtype=self.dtype,
                offset=self.offset,
                ignore_gaps=self.ignore_gaps,
                inline_byte=self.inline_byte,
                crossline_byte=self.crossline_byte,
            )
        _remark(path, image, on_spacing=self.spacing is None)
        return image

    def _calibrate(self, image: Image) -> Image:
        unit = units.canonical(self.unit) or image.unit
        scale = units.factor(image.unit, unit)
        if self.spacing is not None:
            spacing, ndim = numbers(self.spacing, float, "--spacing"), len(image.spatial_shape)
            if len(spacing) not in (1, ndim) or not all(0 < step < math.inf for step in spacing):
                raise InputError(f"--spacing takes 1 or {ndim} positive sizes, not {self.spacing}")
            spacing *= ndim // len(spacing)
        elif unit == image.unit:
            return image
        elif image.spacing is None:
            raise InputError("--unit needs --spacing, as the file gives no voxel size")
        elif image.unit and not (units.is_length(unit) and units.is_length(image.unit)):
            raise InputError(f"cannot convert {image.unit} to {unit}: give --spacing with --unit")
        else:
            spacing = tuple(step * scale for step in image.spacing)
        origin = image.origin and tuple(position * scale for position in image.origin)
        return replace(image, spacing=spacing, unit=unit, origin=origin)


@dataclass(frozen=True)
class Reading(Opening):
    """How to open a file, and the mask that goes with it."""

    mask: Annotated[Path | None, _flag("FILE", "Work only where this image is nonzero.")] = None

    def open(self, path: Path, *, lazy: bool = False, cost: float | None = None) -> Image:
        """The image at `path`, with ``--mask`` laid on it as its `mask`.

        For a job that takes `cost` bytes a value, it is read only if that job fits in memory and
        has no cluster. Otherwise it is lazy, and cheap to read in windows.
        """
        from .._core.proxy import derived, part, tiles
        from .loading import for_job

        image = self._read(path, lazy or cost is not None)
        if self.mask is not None:
            given = self._overlay(self.mask, image, "the mask")
            masks = [mask for mask in (given, image.mask) if mask is not None]
            image = replace(image, mask=derived(_inside, masks, len(image.spatial_shape), bool))
            if image.source and all(_inside(part(given, box)).all() for box in tiles(given)):
                idle = f"The mask {self.mask.name} hides nothing, as only 0 is outside."
                note_at_end(f"{path.name}: {idle}")
                source = replace(image.source, notes=(*image.source.notes, idle))
                image = replace(image, source=source)
        image = self._calibrate(image)
        with _hushed():
            return image if cost is None else for_job(image, path, cost)

    def overlay(self, path: Path, image: Image, name: str, colours: Sequence[Any] = ()) -> Any:
        """The values of a file such as the seeds, one for each voxel of an opened `image`.

        They are lazy if it is. Paint is numbered by its place among `colours`, if there are any.
        """
        from .._core.arrays import is_lazy
        from .loading import for_blocks

        values = self._overlay(path, image, name, self.spacing is not None, colours)
        with _hushed():
            return for_blocks(values, image, path, name) if is_lazy(image.data) else values

    def _overlay(
        self,
        path: Path,
        image: Image,
        name: str,
        calibrate: bool = False,
        colours: Sequence[Any] = (),
    ) -> Any:
        from .._core.overlays import in_numbers
        from .._core.placement import lay_on

        overlay = self.beside(path, image)
        if calibrate and image.source:  # compare the two files, not the file and --spacing
            image = self._read(image.source.path, lazy=True)
        with _hushed():
            _remark(path, overlay, on_spacing=False)
            return lay_on(in_numbers(overlay, colours, name), image, name)

    def beside(self, path: Path, image: Image) -> Image:
        """A file that goes with an opened `image`, as it is."""
        from .._core.arrays import is_lazy
        from ..io import formats, read

        options: dict[str, Any] = {"ignore_gaps": self.ignore_gaps, "lazy": is_lazy(image.data)}
        if image.source and formats.suffix(path) == formats.suffix(image.source.path):
            # A file of the input's kind is laid out as the input is, less time and channels.
            options["axes"] = self.axes and "".join(a for a in self.axes.lower() if a in "zyx")
            options |= {"inline_byte": self.inline_byte, "crossline_byte": self.crossline_byte}
        if formats.READ.get(formats.suffix(path)) == "raw" and image.source:
            sizes = zip(image.source.axes, image.source.shape, strict=True)
            options |= {"shape": [n for a, n in sizes if a in "zyx" and n > 1], "dtype": "uint8"}
        with _hushed():
            return read(path, **options)


def _remark(path: Path, image: Image, on_spacing: bool) -> None:
    """Pass on what the user should know about how a file was read."""
    for line in image.source.notes if image.source else ():
        if on_spacing or "--spacing" not in line:
            note_at_end(f"{path.name}: {line}")


def _inside(values: Any, own: Any = True) -> Any:
    return ((values > 0) | (values < 0)) & own  # NaN is outside


@contextmanager
def _hushed() -> Iterator[None]:
    """Keep the libraries' remarks about headers off the terminal: a fault raises `InputError`."""
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
