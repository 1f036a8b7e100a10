"""Which files an input is read from."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from . import formats

_IN_STORE = re.compile(r"zarr\.json|\.z(array|attrs|group|metadata)|(c|\d+)(\.\d+)*")
_WITH_COMPANIONS = ("folder", "tiff", "hdf5")


def files_of(path: Path) -> Iterator[Path]:
    """Each file whose bytes reading `path` may depend on, once. One that is named may be missing.

    Of a damaged input it gives those that it can find.
    """
    seen = set()
    with suppress(Exception):  # reading it will say what is wrong
        if not path.is_dir():
            seen.add(path)
            yield path
        name = formats.identify(path)
        if name == "zarr":
            yield from _store(path)
        for file in _companions(path, name):
            if file not in seen:
                seen.add(file)
                yield file


def _companions(path: Path, name: str) -> Iterator[Path]:
    if name in ("nrrd", "metaimage"):
        from ._detached import data_files

        yield from data_files(path)
    elif name in _WITH_COMPANIONS or formats.suffix(path) in (".hdr", ".img"):
        yield from formats.module(name).companions(path)


def _store(path: Path) -> Iterator[Path]:
    """The metadata and the chunks of a Zarr store."""
    for parent, folders, names in os.walk(path, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from map(Path(parent).joinpath, sorted(filter(_IN_STORE.fullmatch, names)))
