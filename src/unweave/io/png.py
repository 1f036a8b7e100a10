"""PNG, through libpng: Pillow would cut 16-bit colour to 8 bits."""

import json
import struct
import zlib
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np

from .._core import memory
from .._core.arrays import is_lazy
from ..errors import InputError
from ..image import Image
from . import _frame
from ._contents import DEFLATE_RATIO, Contents, Request, check_held, check_memory
from ._exact import exactly
from ._picture import is_grey

_PALETTE = 3
_AFTER_HEADER = 33  # bytes
_GEOMETRY = b"unWV"  # a private chunk, which a program that changes the pixels must drop


def read(path: Path, request: Request) -> Contents:
    stream = path.read_bytes()
    if not stream.startswith(b"\x89PNG"):
        raise ValueError("not a PNG")
    width, height, bits, colour_type = struct.unpack_from(">IIBB", stream, 16)
    check_held((height, width), np.uint8, len(stream) * DEFLATE_RATIO * 8 // bits)
    check_memory((height, width, 4 if colour_type else 1), np.uint16 if bits > 8 else np.uint8)
    chunks = _chunks(stream)
    if b"acTL" in chunks and chunks[b"acTL"][:4] != b"\0\0\0\1":
        raise InputError("it is an animation: save its frames as a TIFF stack")
    pixels = imagecodecs.png_decode(stream)
    alpha = pixels.shape[2:] in ((2,), (4,))
    if colour_type == _PALETTE and is_grey(np.frombuffer(chunks[b"PLTE"], "u1").reshape(-1, 3)):
        pixels = np.ascontiguousarray(pixels[..., ::3])  # red, and alpha if there is one
    contents = Contents(pixels, "yxc"[: pixels.ndim], alpha=alpha)
    if colour_type == _PALETTE:
        contents.header["palette numbers"] = _numbers(stream)
    if _GEOMETRY in chunks:
        _frame.complete(json.loads(chunks[_GEOMETRY]), contents)
    return contents


def _numbers(stream: bytes) -> np.ndarray:
    """Each pixel's place in the palette, which is what it means in a mask or in seeds."""
    from PIL.PngImagePlugin import PngImageFile

    return np.asarray(PngImageFile(BytesIO(stream)))


def _chunks(stream: bytes) -> dict[bytes, bytes]:
    """The chunks that come before the pixels."""
    chunks: dict[bytes, bytes] = {}
    start = 8
    while True:
        length, name = struct.unpack_from(">I4s", stream, start)
        if name == b"IDAT":
            return chunks
        chunks[name] = stream[start + 8 : start + 8 + length]
        start += length + 12


def check(image: Image) -> None:
    if len(image.spatial_shape) != 2 or image.shape[2:] not in ((), (3,), (4,)):
        raise InputError(f"PNG holds a grey or colour picture, not shape {image.shape}: write TIFF")
    if image.shape[2:] == (4,) and image.source:
        raise InputError("PNG would take the fourth channel for opacity: write TIFF")
    if is_lazy(image.data) and 3 * image.data.nbytes > memory.budget():
        raise InputError("PNG is written all at once, and this does not fit in memory: write TIFF")


def write(path: Path, image: Image, suffix: str) -> None:
    pixels = np.ascontiguousarray(exactly(image.data, "u1 u2", "PNG"))
    stream, chunk = bytes(imagecodecs.png_encode(pixels)), b""
    if image.spacing is not None:
        body = _GEOMETRY + json.dumps(_frame.annotation(image)).encode()
        chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    path.write_bytes(stream[:_AFTER_HEADER] + chunk + stream[_AFTER_HEADER:])
