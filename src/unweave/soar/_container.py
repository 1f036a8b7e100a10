"""The bytes of a compressed image.

They are the 8 bytes of `_MAGIC`; the format version and the header's length, as little-endian
integers of 2 and 4 bytes; the header, in JSON; one zlib stream of planes of bytes; and the
first 16 bytes of the SHA-256 of all that.
"""

import hashlib
import json
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import InputError

VERSION = 1
_MAGIC = b"\x89SOAR\r\n\x1a"
_PREFIX = struct.Struct("<8sHI")
_DIGEST_BYTES = 16
_MAX_HEADER_BYTES = 1 << 16


def pack(header: dict[str, Any], planes: Iterable[bytes]) -> bytes:
    """The header and the planes as one checked string of bytes."""
    text = json.dumps(header, separators=(",", ":")).encode()
    body = b"".join([_PREFIX.pack(_MAGIC, VERSION, len(text)), text, *_deflated(planes)])
    return body + hashlib.sha256(body).digest()[:_DIGEST_BYTES]


class Unpacker:
    """Reads what `pack` wrote. It inflates only what is asked for, once the checksum holds."""

    def __init__(self, packed: bytes) -> None:
        if not packed.startswith(_MAGIC):
            raise InputError("this is not a SOAR compressed image: give what soar.compress wrote")
        body = memoryview(packed)[:-_DIGEST_BYTES]
        if hashlib.sha256(body).digest()[:_DIGEST_BYTES] != packed[-_DIGEST_BYTES:]:
            raise ValueError("wrong checksum")
        _, version, length = _PREFIX.unpack_from(body)
        if version > VERSION:
            raise InputError(
                f"this compressed image has format {version}, but this unweave reads up to "
                f"{VERSION}: upgrade unweave"
            )
        end = _PREFIX.size + min(length, _MAX_HEADER_BYTES)
        self.header = json.loads(bytes(body[_PREFIX.size : end]))
        self._rest, self._stream = bytes(body[end:]), zlib.decompressobj()

    def plane(self, size: int) -> bytes:
        """The next `size` bytes of the planes."""
        plane = self._stream.decompress(self._rest, size)
        if len(plane) != size:
            raise ValueError("there is less than the header says")
        self._rest = self._stream.unconsumed_tail
        return plane

    def finish(self) -> None:
        """Check that every plane has been read."""
        if self._stream.decompress(self._rest, 1) or not self._stream.eof:
            raise ValueError("there is more than the header says")


def _deflated(planes: Iterable[bytes]) -> Iterator[bytes]:
    """Each plane gets a Huffman code of its own. A search for repeats would only cost bits."""
    stream = zlib.compressobj(strategy=zlib.Z_RLE)
    for plane in planes:
        yield stream.compress(plane) + stream.flush(zlib.Z_BLOCK)
    yield stream.flush()
