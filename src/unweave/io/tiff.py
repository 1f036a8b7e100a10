"""TIFF: plain, ImageJ, OME and BigTIFF."""

import html
import math
import re
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from .._core.threadpool import count
from ..errors import InputError
from ..image import Image
from . import _imagej_calibration, _tiff_geometry, _tiff_pages, _tiff_vendors
from ._contents import Contents, Request, check_held, check_memory
from ._exact import exactly, within
from ._flat import Mapped, slabs
from ._lazy import Planes
from ._picture import is_grey
from ._series import choose
from ._values import looked_up

_LETTERS = {"T": "t", "Z": "z", "Y": "y", "X": "x", "C": "c", "S": "c", "E": "c"}
_CLASSIC_BYTES = (1 << 32) - (1 << 25)  # what 32-bit offsets reach, less room for the tags
_MAX_PLANES = 10_000_000
_FLOAT_END = 3.4e38
_IMAGEJ_TYPES = "u1 u2 i2 f4"


def read(path: Path, request: Request) -> Contents:
    with tifffile.TiffFile(path) as file:
        found = _images(file)
        names = [f"{series.name or ''} {series.shape}".strip() for series in found]
        series = found[choose(names, request.series)]
        _check_whole(file, series)
        page = series.keyframe
        axes = _axes(series)
        palette = _palette(file, page)
        data: Any
        if request.lazy and palette is None:
            data = _tiff_pages.lazy(file, series)
        else:
            check_memory(series.shape, series.dtype)
            data = series.asarray(maxworkers=count() if count() == 1 else None)
        if (table := _imagej_calibration.table(_fields(series), series.dtype)) is not None:
            data = looked_up(data, table)
        contents = Contents(data, axes, no_data=_no_data(page))
        _tiff_vendors.mask_annotations(page, contents)
        _tiff_geometry.read(file, series, contents)
        if series.axes == "SYX" and axes == "zyx":
            contents.notes.append("Its planes are read as slices; for colour, give --axes cyx.")
        if _default_channels(series) and axes == "cyx":
            contents.notes.append("Its planes are marked as channels; for slices, give --axes zyx.")
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        contents.notes.append("It is marked to show 0 as white; its values are read as stored.")
    opacity = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
    contents.alpha = bool(page.extrasamples) and page.extrasamples[-1] in opacity
    return contents if palette is None else _coloured(contents, palette)


def _coloured(contents: Contents, palette: np.ndarray) -> Contents:
    """The colours that the numbers of `contents` stand for."""
    numbers, channels = contents.data, palette.ndim - 1
    contents.header["palette numbers"] = numbers
    mask = numbers != contents.no_data[0][0] if contents.no_data else contents.mask
    if mask is not None:
        mask = mask.reshape(mask.shape + (1,) * channels)
    axes = contents.axes + "c" * channels
    return replace(contents, data=palette[numbers], axes=axes, mask=mask, no_data=())


def read_slice(path: Path) -> Any:
    """Only the values, unread: for one slice of thousands, working out its series takes longest."""
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        mapped = page.photometric == PHOTOMETRIC.PALETTE or "\ncf=" in page.description
        if file.pages.is_multipage or mapped:
            return read(path, Request()).data
        _check_page(page)
        if page.is_final and all(page.databytecounts):
            dtype = np.dtype(page.dtype).newbyteorder(file.byteorder)
            return Mapped(path, dtype, page.dataoffsets[0], page.shape)
        pages = _tiff_pages.Pages.of(page, [page], page.shape)
        return Planes((), page.shape, np.dtype(page.dtype), pages, pages.chunks)


def companions(path: Path) -> list[Path]:
    """The files of the OME set that `path` belongs to."""
    with tifffile.TiffFile(path) as file:
        names = set(re.findall(r'FileName="([^"]*)"', file.ome_metadata or ""))
    return [path.parent / html.unescape(name) for name in sorted(names)]


def _images(file: tifffile.TiffFile) -> list[Any]:
    """The series that are not previews. Pages saved one at a time are one stack."""
    if not file.pages:
        raise ValueError("no pages")
    for tag in re.findall(r"<(?:\w+:)?Pixels\s[^>]*", file.ome_metadata or ""):
        planes = math.prod(map(int, re.findall(r"""Size[ZCT]=["'](\d+)""", tag)))
        if planes > _MAX_PLANES:  # tifffile would list them all
            raise InputError(f"its header claims {planes} planes, past the limit of {_MAX_PLANES}")
    found = [series for series in file.series if not series.keyframe.is_reduced]
    found = found or list(file.series)
    first = found[0]
    if first.kind == "svs":
        return [first]  # the others are a thumbnail, and photographs of the slide and its label
    alike = all((s.shape, s.dtype, len(s)) == (first.shape, first.dtype, 1) for s in found)
    if len(found) > 1 and alike and first.kind == "shaped" and first.shape == first.keyframe.shape:
        pages = [series.keyframe for series in found]
        shape, axes = (len(pages), *first.shape), "I" + first.axes
        return [tifffile.TiffPageSeries(pages, shape, first.dtype, axes, parent=file)]
    return found


def _check_whole(file: tifffile.TiffFile, series: Any) -> None:
    """Refuse what tifffile would fill with zeros or pass over."""
    size, page = file.filehandle.size, series.keyframe
    if series.kind == "ome":
        if missing := sum(plane is None for plane in series):
            raise InputError(
                f"{missing} of the {len(series)} planes of its OME set are missing: put all the "
                "set's files in one folder under their first names, or copy them again"
            )
    elif file.is_ome and "BinaryOnly" in (file.ome_metadata or ""):
        raise InputError("it is one member of an OME set: open the file that has the metadata")
    elif file.is_imagej:
        planes = math.prod(series.shape) // page.size
        if planes < (claimed := _fields(series).get("images", 1)):
            raise InputError(f"it is cut off, with {planes} of {claimed} images: copy it again")
    elif (series.dataoffset is None or series.kind != "shaped") and _next_page(file):
        raise InputError(f"it is cut off after {len(file.pages)} pages: copy it again")
    if series.dataoffset is not None and not series.is_multifile:
        check_held(series.shape, series.dtype, size - series.dataoffset)
    else:
        _check_page(page)
        _check_page(series[len(series) - 1])


def _check_page(page: Any) -> None:
    size, key = page.parent.filehandle.size, page.keyframe
    if len(page.dataoffsets) < math.prod(key.chunked):
        raise InputError(f"its header claims shape {page.shape}, but it has no data for that")
    if key.compression == 1 and all(page.databytecounts):
        check_held((key.size * key.bitspersample // 8,), np.uint8, size)
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))) > size:
        raise InputError("it is cut off: copy or export it again")


def _next_page(file: tifffile.TiffFile) -> int:
    """Where the last readable page says the next one is: 0 in a whole file."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    return struct.unpack(file.tiff.offsetformat, file.filehandle.read(file.tiff.offsetsize))[0]


def _axes(series: Any) -> str:
    axes = "".join(_LETTERS.get(letter, "?") for letter in series.axes)
    unknown = [i for i, n in enumerate(series.shape) if axes[i] == "?" and n > 1]
    if len(unknown) == 1 and "z" not in axes:
        axes = f"{axes[: unknown[0]]}z{axes[unknown[0] + 1 :]}"
    # tifffile saves a bare stack of 3 or 4 slices as planar colour, and marks that it had no axes.
    bare = series.kind == "shaped" and "axes" not in series.parent.shaped_metadata[0]
    if bare and series.axes == "SYX":
        return "zyx"
    if _default_channels(series) and (series.shape[0] > 4 or "spacing" in _fields(series)):
        return "?yx"
    if bare and series.keyframe.photometric == PHOTOMETRIC.MINISBLACK and len(axes) == 3:
        return axes if "c" in axes else "zyx"
    return axes


def _fields(series: Any) -> dict[str, Any]:
    return series.parent.imagej_metadata or {}


def _default_channels(series: Any) -> bool:
    """Whether it may be a bare stack, whose slices tifffile labels as channels for ImageJ."""
    version, mode = _fields(series).get("ImageJ"), _fields(series).get("mode")
    # The mode that tifffile gives by default depends on its release.
    return series.axes == "CYX" and version == "1.11a" and mode in ("grayscale", "composite")


def _no_data(page: Any) -> list[tuple[float, float]]:
    """GDAL's tag. Programs write the ends of float32, a usual choice, to various digits."""
    if not (text := page.tags.valueof("GDAL_NODATA", "").strip()):
        return []
    value = float(text.replace(",", "."))
    if abs(value) > _FLOAT_END:
        return [(_FLOAT_END, math.inf) if value > 0 else (-math.inf, -_FLOAT_END)]
    return [(value, value)]


def _palette(file: tifffile.TiffFile, page: Any) -> np.ndarray | None:
    """A picture's palette. That of ImageJ, OME or a Zeiss SEM is only for display."""
    if page.photometric != PHOTOMETRIC.PALETTE or file.is_imagej or file.is_ome or page.is_sem:
        return None
    colours = page.colormap.T
    if colours.max() < 256:
        colours = colours.astype(np.uint8)
    elif not (colours % 257).any() or not (colours % 256).any():
        colours = (colours >> 8).astype(np.uint8)
    return colours[:, 0] if is_grey(colours) else colours


def write(path: Path, image: Image, suffix: str) -> None:
    """Write ImageJ's kind of TIFF, which Fiji opens with its calibration, or else OME-TIFF."""
    values = image.data
    wide = values.dtype.kind in "iu" and values.dtype.str[1:] not in _IMAGEJ_TYPES.split()
    if wide and not suffix.startswith(".ome") and within(values, -(1 << 15), (1 << 15) - 1):
        values = exactly(values, _IMAGEJ_TYPES, "TIFF")  # labels, as a rule
    else:
        values = exactly(values, f"{_IMAGEJ_TYPES} i1 i4 u4 f8", "TIFF")
    axes = "ZYX"[-len(image.spatial_shape) :]
    colour = image.channel_axis is not None and values.shape[-1] == 3 and values.dtype == np.uint8
    if colour:
        axes += "S"
    elif image.channel_axis is not None:
        values, axes = np.moveaxis(values, -1, -3), axes[:-2] + "CYX"
    big = values.nbytes > _CLASSIC_BYTES or suffix in (".btf", ".tf8")
    ome = big or suffix.startswith(".ome") or values.dtype.str[1:] not in _IMAGEJ_TYPES.split()
    options = _tiff_geometry.ome(image) if ome else _tiff_geometry.imagej(image)
    options["metadata"]["axes"] = axes
    if "C" in axes and not ome:
        # A version other than tifffile's default shows that the channels are meant as such.
        options["metadata"] |= {"mode": "composite", "ImageJ": "1.11b"}
    with tifffile.TiffWriter(path, bigtiff=big, ome=ome, imagej=not ome) as file:
        file.write(
            slabs(values, "Writing"),
            shape=values.shape,
            dtype=values.dtype,
            photometric="rgb" if colour else "minisblack",
            **options,
        )
