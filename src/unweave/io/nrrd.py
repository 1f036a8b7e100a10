"""NRRD, with its data attached or in a file of its own."""

import math
import re
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import nrrd
import numpy as np
from nrrd.reader import _determine_datatype

from .._core import placement
from ..image import Image
from . import _detached, _frame
from ._contents import DEFLATE_RATIO, Contents, Request, check_held, check_memory
from ._exact import exactly
from ._flat import Gzipped, Mapped, stream

_TO_LPS = {
    "right-anterior-superior": (-1, -1, 1),
    "ras": (-1, -1, 1),
    "left-anterior-superior": (1, -1, 1),
    "las": (1, -1, 1),
}
_DATA_FILE = re.compile(rb"data ?file *:(?!=) *(LIST\s)?")
_SPATIAL = ("domain", "space", "???", "none")


def read(path: Path, request: Request) -> Contents:
    with path.open("rb") as file:  # pynrrd knows only a single data file, with a name in ASCII
        header = nrrd.read_header(_fields(file))
        end = file.tell()
    shape, files = tuple(map(int, header["sizes"][::-1])), list(_detached.data_files(path))
    values = partial(_values, header, request.lazy or len(files) > 1, 0 if files else end)
    data = _detached.joined(files or [path], shape, values)
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(shape))][::-1]
    axes = _axes(header, kinds)
    return Contents(data, axes, alpha="rgba-color" in kinds, **_geometry(header, axes))


def _fields(file: IO[bytes]) -> Iterator[bytes]:
    """The header's lines, less those that name data files. A list of them comes last."""
    for line in file:
        if not (named := _DATA_FILE.match(line)):
            yield line
        elif named[1]:
            return


def _values(header: Any, lazy: bool, start: int, holder: Path, shape: tuple[int, ...]) -> Any:
    dtype, size = _determine_datatype(header), holder.stat().st_size - start
    raw, packed = header["encoding"] == "raw", header["encoding"] in ("gzip", "gz")
    skips = any(header.get(f"{a}{gap}skip") for a in ("line", "byte") for gap in ("", " "))
    if raw or packed:
        check_held(shape, dtype, size * (1 if raw else DEFLATE_RATIO))
    spare = size - math.prod(shape) * dtype.itemsize
    if lazy and raw and spare in (0, header.get("byte skip"), header.get("byteskip")):
        return Mapped(holder, dtype, start + spare, shape)
    if lazy and packed and not skips:
        return Gzipped(holder, dtype, 0, shape, start)
    check_memory(shape, dtype)
    with holder.open("rb") as file:
        file.seek(start)
        own = header | {"sizes": np.array(shape[::-1]), "dimension": len(shape)}
        return nrrd.read_data(own, file, index_order="C")


def _steps(header: Any) -> list[Any]:
    """The world step of each axis, slowest first: None for one that is not in space."""
    rows = header.get("space directions", [None] * header["dimension"])
    return [None if row is None or np.isnan(row).any() else row for row in rows][::-1]


def _axes(header: Any, kinds: list[str]) -> str:
    directed = "space directions" in header
    roles = [
        "t" if kind == "time"
        else "s" if (step is not None if directed else kind in _SPATIAL)
        else "?" if kind in (*_SPATIAL, "list")
        else "c"
        for kind, step in zip(kinds, _steps(header), strict=True)
    ]  # fmt: skip
    count = roles.count("s")
    letters = iter("zyx"[3 - count :] if count <= 3 else "?" * count)
    return "".join(next(letters) if role == "s" else role for role in roles)


def _geometry(header: Any, axes: str) -> dict[str, Any]:
    if "space directions" not in header:
        units = header.get("units", [None] * len(axes))[::-1]
        steps = zip(header.get("spacings", [])[::-1], units, strict=False)
        return {"spacing": dict(enumerate(steps))}
    flip = _TO_LPS.get(header.get("space", "").lower().removesuffix("-time"), (1, 1, 1))

    def in_world(vector: Any) -> np.ndarray:
        return np.append(vector, (0, 0))[:3] * flip

    world = {axis: in_world(row) for axis, row in enumerate(_steps(header)) if row is not None}
    origin = in_world(header["space origin"]) if "space origin" in header else None
    return {**_frame.split(world, header.get("space units", [None])[0]), "origin": origin}


def write(path: Path, image: Image, suffix: str) -> None:
    values = exactly(image.data, "u1 i1 u2 i2 u4 i4 u8 i8 f4 f8", "NRRD")
    shape = (1,) * bool(_frame.thickness(image)) + values.shape
    channels = image.channel_axis is not None
    ndim = len(shape) - channels
    header: dict[str, Any] = {"encoding": "raw", "kinds": ["vector"] * channels + ["domain"] * ndim}
    if any(given is not None for given in (image.spacing, image.origin, image.orientation)):
        header |= {"space": "left-posterior-superior"} if ndim == 3 else {"space dimension": 2}
        steps = _frame.xyz_steps(image)[:ndim, :ndim]
        header["space directions"] = np.vstack([np.full((int(channels), ndim), np.nan), steps])
        header["space origin"] = placement.origin(image)[:ndim]
        if image.unit and image.unit.isascii():
            header["space units"] = [image.unit] * ndim
    text, one = BytesIO(), np.zeros((1,) * len(shape), values.dtype)
    nrrd.write(text, one, header, index_order="C")  # pynrrd writes only whole arrays
    sizes = "sizes: " + " ".join(map(str, shape[::-1]))
    with path.open("wb") as file:
        file.write(re.sub(b"(?m)^sizes:.*", sizes.encode(), text.getvalue()[: -one.nbytes]))
        stream(values, file)
