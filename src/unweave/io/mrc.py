"""MRC and CCP4 maps, whose header says which way the file's axes run."""

import math
import struct
from functools import partial
from pathlib import Path
from typing import Any

import mrcfile
import mrcfile.gzipmrcfile
import mrcfile.utils
import numpy as np

from .._core import placement, units
from .._core.proxy import derived
from ..errors import InputError
from ..image import Image
from . import _frame
from ._contents import DEFLATE_RATIO, Contents, Request, check_held, check_memory
from ._exact import exactly
from ._flat import Gzipped, Mapped, slabs

_PLACING = "nxstart nystart nzstart mx my mz cella cellb mapc mapr maps origin"
_MARK = "unweave axis "  # starts a label with one axis's direction, which MRC has no field for
_IMOD_STAMP = 1146047817
_STANDARD = range(20140, 21000)  # a year and a version


def read(path: Path, request: Request) -> Contents:
    # Permissive, as microscopes often leave out the map's identifier or the machine stamp.
    with mrcfile.open(path, permissive=True, header_only=True) as file:
        header, packed = file.header, type(file) is not mrcfile.mrcfile.MrcFile
        gzipped = isinstance(file, mrcfile.gzipmrcfile.GzipMrcFile)
    shape = mrcfile.utils.data_shape_from_header(header)
    dtype = mrcfile.utils.data_dtype_from_header(header)
    size, start = path.stat().st_size, header.nbytes + int(header.nsymbt)
    check_held(shape, dtype, size * DEFLATE_RATIO if packed else size - start)
    offset = 0
    if header.mode == 0:
        dtype, offset = _bytes(header)
    shape = (1, 1, *shape)[-4:]
    data: Any
    if request.lazy and packed == gzipped:
        data = (Gzipped if packed else Mapped)(path, dtype, start, shape)
    else:
        check_memory(shape, dtype)
        with mrcfile.open(path, permissive=True) as file:
            if file.data is None:
                raise ValueError("less data than the header says")
            data = file.data.view(dtype).reshape(shape)
    if offset:
        data = derived(partial(np.add, np.uint8(offset)), [data], data.ndim, dtype)

    order = [int(header[key]) - 1 for key in ("maps", "mapr", "mapc")]
    order = order if sorted(order) == [0, 1, 2] else [2, 1, 0]
    axes = "t" + "".join("xyz"[axis] for axis in order)
    kept = {key: header[key] for key in _PLACING.split()}
    return Contents(data, axes, header={"fields": kept}, **_geometry(header, order, axes))


def _bytes(header: Any) -> tuple[np.dtype, int]:
    """The type of mode 0, and what to add to the values, modulo 256.

    The standard has signed bytes only since 2014. IMOD says which it wrote, and means 0 to 255 by
    either. Otherwise the header's range decides, as it does in IMOD.
    """
    stamp, flags = struct.unpack_from(header.mode.dtype.str[0] + "ii", header.tobytes(), 152)
    if stamp == _IMOD_STAMP:
        return np.dtype(np.uint8), 128 * (flags & 1)
    low, high = float(header.dmin), float(header.dmax)
    unsigned = high - 128 >= -min(low, 0) or (low >= 0 and header.nversion not in _STANDARD)
    return np.dtype(np.uint8 if unsigned else np.int8), 0


def _geometry(header: Any, order: list[int], axes: str) -> dict[str, Any]:
    samples = np.array([header.mx, header.my, header.mz])
    sizes = np.array(header.cella.item()) / np.where(samples > 0, samples, np.inf)
    cell = _cell(np.array(header.cellb.item()))
    origin = np.array(header.origin.item())
    if not origin.any():
        starts = np.zeros(3)
        starts[order] = header.nzstart, header.nystart, header.nxstart
        origin = (starts * sizes) @ cell
    labels = [label.decode("ascii", "replace") for label in header.label]
    rows = [label[len(_MARK) :].split() for label in labels if label.startswith(_MARK)]
    directions = _frame.annotated({"orientation": np.array(rows, float)}, axes)["directions"]
    if not np.allclose(cell, np.eye(3)):
        directions = {1 + i: cell[axis] for i, axis in enumerate(order)}
    spacing = {1 + i: (sizes[axis], "angstrom") for i, axis in enumerate(order)}
    return {"spacing": spacing, "origin": origin, "directions": directions}


def _cell(angles: np.ndarray) -> np.ndarray:
    """The directions of a crystal's three edges, a row each."""
    if (angles == 90).all() or not ((angles > 0) & (angles < 180)).all():
        return np.eye(3)
    alpha, beta, gamma = np.cos(np.radians(angles))
    return np.linalg.cholesky([[1, gamma, beta], [gamma, 1, alpha], [beta, alpha, 1]])


def check(image: Image) -> None:
    if image.channel_axis is not None:
        raise InputError("MRC has no channels: write them one to a file, or write TIFF")


def write(path: Path, image: Image, suffix: str) -> None:
    values = image.data
    values = values.astype("f4") if values.dtype.kind == "f" else values
    values = exactly(values, "i2 u2 i1 f4", "MRC")
    shape = values.shape
    if header := _frame.as_read(image, "mrc"):
        values, shape = _frame.in_stored_order(values, image)
        shape = shape[2 if shape[1] == 1 else 1 :]
    # mrcfile would leave open a file that cannot reach its size, so that is tried first.
    with path.open("wb") as trial:
        trial.seek(mrcfile.dtypes.HEADER_DTYPE.itemsize + values.nbytes - 1)
        trial.write(b"\0")
    mode = mrcfile.utils.mode_from_dtype(values.dtype)
    with mrcfile.new_mmap(path, shape, mode, overwrite=True) as file:
        fields = _write_values(path, file.header.nbytes, values)
        if header:
            fields |= header["fields"]
        else:
            scale = units.factor(image.unit, "angstrom")
            if image.spacing is not None:
                file.voxel_size = tuple(s * scale for s in (*image.spacing[::-1], 0)[:3])
            fields["origin"] = tuple(placement.origin(image) * scale)
        for key, value in fields.items():
            file.header[key] = value
        for row in image.orientation or ():
            file.add_label(_MARK + " ".join(f"{value:.12g}" for value in row))


def _write_values(path: Path, offset: int, values: Any) -> dict[str, Any]:
    """Write the values, and give their statistics, by which viewers set their contrast."""
    rows = []
    with path.open("r+b") as file, np.errstate(invalid="ignore", over="ignore"):
        file.seek(offset)
        for slab in slabs(values, "Writing"):
            file.write(slab.data.cast("B"))
            rows.append((slab.size, slab.min(), slab.max(), slab.mean(), slab.var()))
        sizes, lows, highs, means, variances = np.array(rows, float).T
        mean = np.average(means, weights=sizes)
        rms = math.sqrt(np.average(variances + (means - mean) ** 2, weights=sizes))
    return {"dmin": lows.min(), "dmax": highs.max(), "dmean": mean, "rms": rms}
