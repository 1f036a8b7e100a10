"""NumPy's own files. They have no geometry."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..image import Image
from . import _frame
from ._contents import Contents, Request, bare_axes, check_held, check_memory
from ._flat import Mapped, stream


def read(path: Path, request: Request) -> Contents:
    with path.open("rb") as file:
        major, _ = np.lib.format.read_magic(file)
        header = np.lib.format.read_array_header_1_0
        shape, fortran, dtype = (header if major == 1 else np.lib.format.read_array_header_2_0)(
            file
        )
        start = file.tell()
    if dtype.hasobject:
        raise InputError("it holds Python objects: save an array of numbers")
    check_held(shape, dtype, path.stat().st_size - start)
    if request.lazy:
        data = Mapped(path, dtype, start, shape[:: -1 if fortran else 1])
        order = range(len(shape))[:: -1 if fortran else 1]
        return Contents(data.transpose(order), bare_axes(shape))
    check_memory(shape, dtype)
    return Contents(np.load(path), bare_axes(shape))


def write(path: Path, image: Image, suffix: str) -> None:
    values = image.data.transpose(_frame.stored_order(image, "npy"))
    header = {"descr": values.dtype.str, "fortran_order": False, "shape": values.shape}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        stream(values, file)
