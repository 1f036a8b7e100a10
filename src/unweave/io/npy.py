"""NumPy's own files. They have no geometry."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..image import Image
from ._contents import Contents, Request, bare_axes, check_held, check_memory


def read(path: Path, request: Request) -> Contents:
    with path.open("rb") as file:
        major, _ = np.lib.format.read_magic(file)
        header = np.lib.format.read_array_header_1_0
        shape, _, dtype = (header if major == 1 else np.lib.format.read_array_header_2_0)(file)
        if dtype.hasobject:
            raise InputError("it holds Python objects: save an array of numbers")
        check_held(shape, dtype, path.stat().st_size - file.tell())
    if not request.lazy:
        check_memory(shape, dtype)
    return Contents(np.load(path, mmap_mode="r" if request.lazy else None), bare_axes(shape))


def write(path: Path, image: Image, suffix: str) -> None:
    with path.open("wb") as file:
        np.save(file, image.data)
