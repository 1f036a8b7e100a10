"""Parts of TIFF pages. Only the strips or tiles that hold some of a part are decoded."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from .._core.boxes import Box, extent, overlap
from .._core.proxy import ArrayProxy
from .._core.threadpool import parallel
from ._contents import check_memory
from ._flat import Mapped
from ._lazy import Planes, moved


def lazy(file: tifffile.TiffFile, series: Any) -> ArrayProxy:
    """A series that stays in its files."""
    key = series.keyframe
    if series.dataoffset is not None and not series.is_multifile:
        dtype = series.dtype.newbyteorder(file.byteorder)
        return Mapped(_path(key), dtype, series.dataoffset, series.shape)
    count = math.prod(series.shape) // key.size
    outer = next(i for i in range(series.ndim) if math.prod(series.shape[:i]) == count)
    pages = Pages.of(key, list(series), series.shape[outer:])
    return Planes(series.shape[:outer], pages.shape, series.dtype, pages, pages.chunks)


@dataclass(frozen=True, eq=False)
class Pages:
    """Pages that are laid out alike. It holds no open file, and can go to another process."""

    key: tuple[Path, int]
    """The file and the offset of a page that says how to decode them."""
    shape: tuple[int, ...]
    """Of a page: the axes of `shaped` that are longer than 1, among others that are not."""
    shaped: tuple[int, ...]
    """Separate samples, depth, length, width, and contiguous samples."""
    segment: tuple[int, ...] | None
    """A strip or a tile along those five axes. None for a page that is stored as it is."""
    dtype: np.dtype
    places: Sequence[tuple[Path, np.ndarray, np.ndarray, bytes | None]]
    """Each page's file, its segments' offsets and sizes, and its JPEG tables."""

    @classmethod
    def of(cls, key: Any, pages: Sequence[Any], shape: Sequence[int]) -> Pages:
        places = [
            (_path(p), np.array(p.dataoffsets), np.array(p.databytecounts), p.jpegtables)
            for p in pages
        ]
        rows = (1, min(key.rowsperstrip, key.imagelength) or key.imagelength, key.imagewidth)
        sides = (key.tiledepth, key.tilelength, key.tilewidth) if key.is_tiled else rows
        plain = key.is_final and all(
            (starts[1:] == (starts + sizes)[:-1]).all() and sizes.all()
            for _, starts, sizes, _ in places
        )
        segment = None if plain else (1, *sides, key.shaped[-1])
        dtype = key.dtype.newbyteorder(key.parent.byteorder) if plain else key.dtype
        pages_of = cls((_path(key), key.offset), tuple(shape), key.shaped, segment, dtype, places)
        if not plain:
            check_memory(segment or (), dtype)
            vars(pages_of)["_decoder"] = key.decode, key.jpegheader, key.nodata
        return pages_of

    def __reduce__(self) -> tuple[Any, ...]:
        return Pages, (self.key, self.shape, self.shaped, self.segment, self.dtype, self.places)

    @property
    def chunks(self) -> tuple[int, ...] | None:
        return self.segment and moved(self.segment, self.shaped, self.shape, 1)

    @cached_property
    def _decoder(self) -> tuple[Any, Any, Any]:
        with tifffile.TiffFile(self.key[0]) as file:
            file.filehandle.seek(self.key[1])
            page = tifffile.TiffPage(file, 0)
            return page.decode, page.jpegheader, page.nodata

    def __call__(self, number: int, box: Box) -> np.ndarray:
        path, starts, sizes, tables = self.places[number]
        if self.segment is None:
            return Mapped(path, self.dtype, int(starts[0]), self.shape).read(box)
        wanted = moved(box, self.shape, self.shaped, slice(0, 1, 1))
        decode, header, blank = self._decoder
        counts = [-(-n // side) for n, side in zip(self.shaped, self.segment, strict=True)]
        ranges = [
            range(run.start // side, -(-run.stop // side))
            for run, side in zip(wanted, self.segment, strict=True)
        ]
        indices = np.ravel_multi_index(np.ix_(*ranges), counts).ravel().tolist()
        values = np.empty(extent(wanted), self.dtype)

        def fill(some: Sequence[int]) -> None:
            with path.open("rb") as file:
                for index in some:
                    file.seek(starts[index])
                    packed = file.read(sizes[index]) if starts[index] and sizes[index] else None
                    found, corner, shape = decode(
                        packed, index, jpegtables=tables, jpegheader=header
                    )
                    held = tuple(slice(a, a + n) for a, n in zip(corner, (1, *shape), strict=True))
                    if shared := overlap(wanted, held):
                        values[shared[0]] = blank if found is None else found[None][shared[1]]

        cuts = range(0, len(indices) + 64, 64)
        parallel(fill, [indices[a:b] for a, b in itertools.pairwise(cuts)])
        return values.reshape(extent(box))


def _path(page: Any) -> Path:
    return Path(page.parent.filehandle.path)
