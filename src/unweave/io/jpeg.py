"""JPEG, turned upright as its EXIF data says."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, JpegImagePlugin

from ._contents import Contents, Request, check_held, check_memory
from ._picture import upright

_RATIO = 1024  # pixels to a byte: a block of 64 takes a bit at the least, and this is twice that


def read(path: Path, request: Request) -> Contents:
    # Opened by its own class, as `PIL.Image.open` refuses the size of an ordinary slide scan.
    with JpegImagePlugin.JpegImageFile(path) as picture:
        check_held((picture.height, picture.width), np.uint8, path.stat().st_size * _RATIO)
        check_memory((picture.height, picture.width, 4), np.uint8)
        pixels = np.array(picture if picture.mode in ("L", "RGB") else picture.convert("RGB"))
        pixels = upright(pixels, picture.getexif().get(ExifTags.Base.Orientation))
    return Contents(pixels, "yxc"[: pixels.ndim])
