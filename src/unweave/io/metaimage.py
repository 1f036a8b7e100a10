"""MetaImage, ITK's own format: a header of text, and values after it or in other files."""

import math
import os
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import SimpleITK as sitk

from . import _detached, _frame
from ._contents import DEFLATE_RATIO, Contents, Request, check_held, check_memory
from ._flat import Gzipped, Mapped

_NEEDED = {"NDims", "DimSize", "ElementType", "ElementDataFile"}
_PLACING = {"ElementSpacing", "ElementSize", "Offset", "Origin", "Position", "TransformMatrix"}


def read(path: Path, request: Request) -> Contents:
    fields, end = _layout(path)
    header = sitk.ImageFileReader()
    header.SetImageIO("MetaImageIO")
    header.SetFileName(str(path))
    header.ReadImageInformation()
    ndim, channels = header.GetDimension(), header.GetNumberOfComponents()
    shape = (*header.GetSize()[::-1], *[channels] * (channels > 1))
    dtype = sitk.GetArrayFromImage(sitk.Image(1, 1, header.GetPixelID())).dtype
    order = fields.get("BinaryDataByteOrderMSB", fields.get("ElementByteOrderMSB", ""))
    dtype = dtype.newbyteorder(">" if _true(order) else "<")
    files = list(_detached.data_files(path)) or [path]
    start = int(fields.get("HeaderSize", 0)) or end * (files == [path])
    data: Any
    if not _true(fields.get("BinaryData", "True")):
        check_held(shape, np.uint8, sum(file.stat().st_size for file in files))
        data = sitk.GetArrayFromImage(header.Execute())
    elif _true(fields.get("CompressedData", "")):
        check_memory(shape, dtype)
        data = _detached.joined(files, shape, partial(_inflated, dtype, max(start, 0)))
    else:
        data = _detached.joined(files, shape, partial(_plain, dtype, start))

    contents = Contents(data, "?" * (ndim - 4) + "tzyx"[-ndim:] + "c" * (channels > 1))
    if _PLACING & fields.keys():
        columns = np.reshape(header.GetDirection(), (ndim, ndim)) * header.GetSpacing()
        steps = {ndim - 1 - i: np.append(columns[:, i], 0)[:3] for i in range(min(ndim, 3))}
        vars(contents).update(_frame.split(steps, fields.get("DistanceUnits", "").strip("?")))
        contents.origin = (*header.GetOrigin(), 0)[:3]
    return contents


def _layout(path: Path) -> tuple[dict[str, str], int]:
    """The header's fields, and where it ends.

    ITK does not tell how the values are laid out, and reads those of a cut-off file as zeros.
    """
    fields: dict[str, str] = {}
    with path.open("rb") as file:
        while "ElementDataFile" not in fields and len(fields) < 1 << 16:
            if not (line := file.readline(1 << 16)):
                break
            key, _, value = os.fsdecode(line).partition("=")
            fields[key.strip()] = value.strip()
        if missing := sorted(_NEEDED - fields.keys()):
            raise ValueError(f"no {missing[0]}")
        return fields, file.tell()


def _true(value: str) -> bool:
    return value.startswith(("T", "t", "1"))


def _plain(dtype: np.dtype, start: int, file: Path, shape: tuple[int, ...]) -> Mapped:
    """A `start` of -1 means that the values end where the file does."""
    size = file.stat().st_size
    check_held(shape, dtype, size - max(start, 0))
    start = start if start >= 0 else size - math.prod(shape) * dtype.itemsize
    return Mapped(file, dtype, start, shape)


def _inflated(dtype: np.dtype, start: int, file: Path, shape: tuple[int, ...]) -> Any:
    check_held(shape, dtype, file.stat().st_size * DEFLATE_RATIO)
    if file.suffix == ".gz":
        return Gzipped(file, dtype, 0, shape, start)
    values = np.empty(shape, dtype)
    unpacked = imagecodecs.deflate_decode(
        file.read_bytes()[start:], out=values.view(np.uint8).ravel().data
    )
    check_held(shape, dtype, len(unpacked))
    return values
