"""BMP, in which micro-CT scanners save their slices."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import BmpImagePlugin

from ._contents import Contents, Request, check_held, check_memory
from ._picture import is_grey

_RUN = 128  # pixels to a byte, at the most, in run-length coding


def read(path: Path, request: Request) -> Contents:
    with BmpImagePlugin.BmpImageFile(path) as picture:
        ratio = _RUN if picture.info["compression"] in (1, 2) else 8
        check_held((picture.height, picture.width), np.uint8, path.stat().st_size * ratio)
        check_memory((picture.height, picture.width, 4), np.uint8)
        tile: Any = picture.tile[0]
        if tile.codec_name == "raw" and tile.args[0] == picture.mode == "L":  # nothing to decode
            (_, stride, way), height = tile.args, picture.height
            rows = np.fromfile(path, np.uint8, height * stride, offset=tile.offset)
            return Contents(rows.reshape(height, stride)[::way, : picture.width], "yx")
        pixels = np.array(picture)
        if picture.mode != "P":  # Pillow passes over a palette that is the plain ramp of greys
            return Contents(pixels, "yxc"[: pixels.ndim], alpha=picture.mode == "RGBA")
        palette = np.array(picture.getpalette(), np.uint8).reshape(-1, 3)
    colours = (palette[:, 0] if is_grey(palette) else palette)[pixels]
    return Contents(colours, "yxc"[: colours.ndim], header={"palette numbers": pixels})
