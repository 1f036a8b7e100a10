"""Model files: JSON fields and plain arrays under a checksum. Loading one runs no code.

A file is the line ``unweave model``, a line of JSON, the arrays' bytes in C order, and the SHA-256
of all that. Nothing is compressed, so a file can never unpack to more than its own size.
"""

import hashlib
import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import InputError
from .atomic import atomic

_MAGIC = b"unweave model\n"
_DIGEST_BYTES = hashlib.sha256().digest_size
_MAX_HEADER_BYTES = 8 << 20
_MAX_BYTES = 1 << 30
_NUMBERS = "biufc"


@dataclass(frozen=True, eq=False)
class Stored:
    """What a model file holds."""

    kind: str
    version: int
    fields: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def require(self, kind: str, version: int) -> Stored:
        """Return itself if it is a `kind` of model in format `version` or older, else refuse."""
        if self.kind != kind:
            raise InputError(f"this is a {self.kind} model, but a {kind} model is needed here")
        if self.version > version:
            raise InputError(
                f"this {kind} model has format {self.version}, but this unweave reads up to "
                f"{version}: upgrade unweave"
            )
        return self


def save(
    path: str | os.PathLike[str],
    kind: str,
    version: int,
    fields: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
) -> None:
    """Write a model to exactly `path`. `fields` must suit JSON, and `arrays` hold numbers."""
    plain = {name: np.asarray(array) for name, array in arrays.items()}
    if others := [name for name, array in plain.items() if array.dtype.kind not in _NUMBERS]:
        raise TypeError(f"arrays {others} do not hold numbers")
    layout = [[name, array.dtype.str, array.shape] for name, array in plain.items()]
    header = json.dumps({"kind": kind, "version": version, "fields": fields, "arrays": layout})
    parts = [_MAGIC, header.encode() + b"\n", *(array.tobytes() for array in plain.values())]
    if len(parts[1]) > _MAX_HEADER_BYTES or sum(map(len, parts)) + _DIGEST_BYTES > _MAX_BYTES:
        raise InputError("the model is too large to save: the limit is 1 GiB, 8 MiB of it fields")
    digest = hashlib.sha256()
    with atomic(path) as partial, partial.open("wb") as file:
        for part in parts:
            digest.update(part)
            file.write(part)
        file.write(digest.digest())


def load(path: str | os.PathLike[str]) -> Stored:
    """Read what `save` wrote. Anything else raises `InputError`."""
    try:
        with Path(path).open("rb") as file:
            if file.read(len(_MAGIC)) == _MAGIC:
                return _parse(file, os.fstat(file.fileno()).st_size)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from error
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise InputError(
            f"the model {path} is cut off or altered: copy it again, or fit it anew"
        ) from error
    raise InputError(f"{path} is not an unweave model: give a file that unweave saved as one")


def _dtype(text: str) -> np.dtype:
    if not re.fullmatch(rf"[<>|][{_NUMBERS}]\d+", text):  # NumPy would parse far more than that
        raise ValueError("no type of number")
    return np.dtype(text)


def _parse(file: BinaryIO, size: int) -> Stored:
    line = file.readline(_MAX_HEADER_BYTES)
    header = json.loads(line)
    layout = [(str(n), _dtype(t), tuple(map(int, s))) for n, t, s in header["arrays"]]
    if any(min(shape, default=0) < 0 for *_, shape in layout):
        raise ValueError("no shape")
    claimed = sum(dtype.itemsize * math.prod(shape) for _, dtype, shape in layout)
    if size > _MAX_BYTES or size != file.tell() + claimed + _DIGEST_BYTES:
        raise ValueError("the size is not the one that the header gives")
    digest = hashlib.sha256(_MAGIC + line)
    arrays = {}
    for name, dtype, shape in layout:
        raw = np.fromfile(file, np.uint8, dtype.itemsize * math.prod(shape))
        digest.update(raw.data)
        arrays[name] = raw.view(dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
    if file.read() != digest.digest():
        raise ValueError("wrong checksum")
    return Stored(str(header["kind"]), int(header["version"]), dict(header["fields"]), arrays)
