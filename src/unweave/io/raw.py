"""Values with no header, described by the caller."""

import math
from pathlib import Path

import numpy as np

from ..errors import InputError
from ._contents import Contents, Request, bare_axes, check_memory
from ._flat import Mapped


def read(path: Path, request: Request) -> Contents:
    if request.shape is None or request.dtype is None:
        raise InputError("a raw file needs both --shape Z,Y,X and --dtype, such as uint16 or '>f4'")
    try:
        dtype = np.dtype(request.dtype)
    except TypeError, SyntaxError:
        raise InputError(f"--dtype {request.dtype} is no type: try uint16 or '>f4'") from None
    if dtype.byteorder == "=":
        dtype = dtype.newbyteorder("<")
    shape, offset = tuple(map(int, request.shape)), request.offset
    if min(shape, default=0) < 1 or offset < 0 or dtype.kind not in "biuf":
        raise InputError("--shape must be positive, --offset not negative, and --dtype real")
    needed, size = math.prod(shape) * dtype.itemsize, path.stat().st_size
    if offset + needed != size:
        header = f" (--offset {size - needed}, if the rest is a header)" * (size > needed)
        raise InputError(
            f"shape {shape} of {dtype.name} is {needed:,} bytes, but the file has "
            f"{size - offset:,}: check --shape, --dtype and --offset{header}"
        )
    if request.lazy:
        return Contents(Mapped(path, dtype, offset, shape), bare_axes(shape))
    check_memory(shape, dtype)
    return Contents(np.fromfile(path, dtype, offset=offset).reshape(shape), bare_axes(shape))
