"""Gatan DigitalMicrograph, DM3 and DM4."""

from pathlib import Path
from typing import Any

import numpy as np
from rsciio.digitalmicrograph._api import DigitalMicrographReader, ImageObject

from ..errors import InputError
from ._contents import Contents, Request, bare_axes, check_held, check_memory
from ._flat import Mapped
from ._series import choose

_PACKED_COMPLEX = (5, 27, 28)
_BY_UNIT = {"eV": "c", "keV": "c", "s": "t", "ms": "t", "µs": "t", "min": "t"}


def read(path: Path, request: Request) -> Contents:
    # Its `file_reader` would read every image, or build a Dask graph, before any size is checked.
    with path.open("rb") as file:
        tags = DigitalMicrographReader(file)
        tags.parse_file()
        images = [ImageObject(fields, file) for fields in tags.get_image_dictionaries()]
    image = images[choose([f"{i.title} {i.shape}".strip() for i in images], request.series)]
    stored, shape, dtype = image.imdict.ImageData, image.shape, np.dtype(image.dtype)
    if stored.DataType in _PACKED_COMPLEX:
        raise InputError("it is a Fourier transform, whose values are complex: save the image")
    start = stored.Data.offset
    check_held(shape, dtype, min(stored.Data.size_bytes, path.stat().st_size - start))

    axes = bare_axes(shape)
    if len(shape) == 3:  # a spectrum image has a plane for each energy or wavelength
        spectral = image.imdict.get("ImageTags.Meta Data.Format") == "Spectrum image"
        axes = _BY_UNIT.get(image.units[0], "c" if spectral else "z") + "yx"
    data: Any = Mapped(path, dtype.newbyteorder(tags.endian), start, shape)
    if dtype.names:  # blue, green, red, and a byte that is not used
        data, axes = Mapped(path, np.dtype(np.uint8), start, (*shape, 4)), axes + "c"
        check_memory(data.shape, data.dtype)
        data = data[..., 2::-1]
    steps = enumerate(zip(image.scales, image.units, strict=True))
    return Contents(data, axes, {axis: (step, unit) for axis, (step, unit) in steps if unit})
