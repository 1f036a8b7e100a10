"""NRRD, with its data attached or in a file of its own."""

import math
import re
from io import BytesIO
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from nrrd.reader import _determine_datatype

from .. import _placement
from ..image import Image
from . import _frame
from ._contents import DEFLATE_RATIO, Contents, Request, check_held, check_memory
from ._exact import exactly
from ._flat import Gzipped, Mapped, stream

_TO_LPS = {
    "right-anterior-superior": (-1, -1, 1),
    "ras": (-1, -1, 1),
    "left-anterior-superior": (1, -1, 1),
    "las": (1, -1, 1),
}
_SPATIAL = ("domain", "space", "???", "none")


def read(path: Path, request: Request) -> Contents:
    with path.open("rb") as file:
        header = nrrd.read_header(file)
        shape, dtype = tuple(map(int, header["sizes"][::-1])), _determine_datatype(header)
        detached = header.get("data file", header.get("datafile"))
        holder, start = (path.parent / detached, 0) if detached else (path, file.tell())
        size = holder.stat().st_size
        raw = header["encoding"] == "raw"
        packed = header["encoding"] in ("gzip", "gz")
        skips = any(header.get(f"{a}{gap}skip") for a in ("line", "byte") for gap in ("", " "))
        if raw or packed:
            check_held(shape, dtype, (size - start) * (1 if raw else DEFLATE_RATIO))
        data: Any
        spare = size - start - math.prod(shape) * dtype.itemsize
        if request.lazy and raw and spare in (0, header.get("byte skip"), header.get("byteskip")):
            data = Mapped(holder, dtype, start + spare, shape)
        elif request.lazy and packed and not skips:
            data = Gzipped(holder, dtype, 0, shape, start)
        else:
            check_memory(shape, dtype)
            data = nrrd.read_data(header, file, str(path), index_order="C")
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(shape))][::-1]
    axes = _axes(header, kinds)
    return Contents(data, axes, alpha="rgba-color" in kinds, **_geometry(header, axes))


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
        header["space origin"] = _placement.origin(image)[:ndim]
        if image.unit and image.unit.isascii():
            header["space units"] = [image.unit] * ndim
    text, one = BytesIO(), np.zeros((1,) * len(shape), values.dtype)
    nrrd.write(text, one, header, index_order="C")  # pynrrd writes only whole arrays
    sizes = "sizes: " + " ".join(map(str, shape[::-1]))
    with path.open("wb") as file:
        file.write(re.sub(b"(?m)^sizes:.*", sizes.encode(), text.getvalue()[: -one.nbytes]))
        stream(values, file)
