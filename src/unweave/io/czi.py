"""Zeiss CZI, through czifile, which decodes a mosaic's tiles and puts them together."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import czifile
import numpy as np
from czifile import CziDirectoryEntryDV as Tile  # its last axes are y, x and colour

from .._core.boxes import Box, extent, overlap
from .._core.proxy import ArrayProxy
from .._core.threadpool import parallel
from ..errors import InputError
from ._contents import Contents, Request, check_held, check_memory
from ._lazy import Planes
from ._series import choose

_RATIO = 1 << 15  # the most that Zstandard can shrink anything
_RUN = 1 << 22  # pixels: small planes go to the library together, as each call has a cost
_SERIES = {"S": "scene", "B": "block", "V": "view", "I": "illumination", "R": "rotation"}
_SERIES |= {"H": "phase", "C": "channel"}


def read(path: Path, request: Request) -> Contents:
    with czifile.CziFile(path, memmap=True) as file:
        tiles = _directory(file)
        _check(file, max(tiles, key=lambda tile: tile.file_position))
        planes = _series(tiles, request)
        tiles = [tile for plane in planes.values() for tile in plane]
        starts, stops = np.array([*{(t.start[-3:-1], t.stop[-3:-1]) for t in tiles}]).swapaxes(0, 1)
        corner, sides = starts.min(axis=0), (stops.max(axis=0) - starts.min(axis=0)).tolist()
        if math.prod(sides) * len(planes) > 4 * sum(tile.stored_size for tile in tiles):
            _check_places(file, tiles)
        size, xml = file.filesize, file.xml_element
    colours = [3] * (tiles[0].pixel_type.samples > 1)
    chunks = (*(stops - starts).max(axis=0).tolist(), *colours)
    check_memory(chunks, dtype := tiles[0].dtype)
    numbers = [sorted(set(along)) for along in zip(*planes, strict=True)]
    check_held(counts := [*map(len, numbers)], np.uint8, size)
    shape = (*counts, *sides, *colours)
    data = _Mosaic(path, planes, numbers, corner.tolist(), shape, dtype, (1, 1, 1, *chunks))
    contents = Contents(data, "tczyx" + "c" * len(colours))
    if (stops - starts != sides).any():
        contents.mask = _mask(data, request.lazy)
    if xml is not None:
        steps = (xml.findtext(f".//Scaling/Items/Distance[@Id='{a}']/Value") for a in "ZYX")
        contents.spacing = {2 + i: (float(step or 0) * 1e6, "um") for i, step in enumerate(steps)}
    return contents


def _directory(file: czifile.CziFile) -> list[Tile]:
    """The tiles at full resolution. Where they overlap, a later one lies on top."""
    segment = czifile.CziSegment(file, file.header.directory_position)
    # czifile allocates for as many axes as an entry claims, so the entries are first stepped over.
    file.filehandle.seek(segment.data_offset)
    czifile.CziSubBlockDirectorySegmentData.file_positions(file.filehandle)
    check_held([file.filehandle.tell()], np.uint8, file.filesize)
    entries = czifile.CziSubBlockDirectorySegmentData(segment).entries
    if not (tiles := [entry for entry in entries if not entry.is_pyramid]):
        raise InputError("it holds no image at its full resolution: export it as OME-TIFF")
    if any(tile.file_part != file.header.file_part for tile in tiles):
        raise InputError("it is spread over several files: save it as one")
    for dims, shape, kind, packed in {
        (t.dims, t.shape, t.pixel_type, t.compression) for t in tiles
    }:
        check_held(shape, kind.dtype, file.filesize * (_RATIO if packed else 1))
        if dims[-3:-1] != ("Y", "X") or {*shape[:-3]} - {1}:
            raise InputError(
                f"its tiles of shape {shape[:-1]} are no planes: export it as OME-TIFF"
            )
        if kind.name == "UNKNOWN" or (packed and not packed.decoder(packed)):
            raise InputError("czifile cannot decode its pixels: export it as OME-TIFF")
    return sorted(tiles, key=lambda tile: tile.mosaic_index)


def _check(file: czifile.CziFile, tile: Tile) -> None:
    """Refuse a tile that is absent or short, for which czifile would leave zeros."""
    block = tile.read_segment_data(file)
    if not isinstance(block, czifile.CziSubBlockSegmentData):
        raise ValueError("a tile is not where its directory says")
    if block.data_offset + block.data_size > file.filesize:
        raise ValueError("a tile runs past its end")
    if tile.stored_size * tile.dtype.itemsize > block.data_size * (_RATIO if tile.decode else 1):
        raise ValueError(f"a tile is too short for its shape {tile.shape[-3:-1]}")


def _check_places(file: czifile.CziFile, tiles: list[Tile]) -> None:
    """One false position makes a vast, empty mosaic. Each tile has a copy of its entry to ask."""
    for tile in tiles:
        file.filehandle.seek(tile.offset + 32)
        listed = file.filehandle.read(tile.storage_size - 32)
        file.filehandle.seek(tile.subblock_entry_offset + 32)
        if file.filehandle.read(len(listed)) != listed:
            raise ValueError("a tile and its directory disagree on its position")


def _series(tiles: list[Tile], request: Request) -> dict[tuple[int, ...], list[Tile]]:
    """The chosen image's tiles by t, c, z. Channels in colour, or of unlike types, are apart."""
    apart = len({tile.pixel_type for tile in tiles}) > 1 or tiles[0].pixel_type.samples > 1
    planes = defaultdict(list)
    for tile in tiles:
        planes[tile.dims, tile.start[:-3], max(tile.scene_index, 0)].append(tile)
    places = [dict(zip(dims, start, strict=False), S=scene) for dims, start, scene in planes]
    letters = [a for a in _SERIES if len({p.get(a, 0) for p in places}) > 1 and (a != "C" or apart)]
    images: dict[tuple[int, ...], dict[tuple[int, ...], list[Tile]]] = defaultdict(dict)
    for plane, place in zip(planes.values(), places, strict=True):
        key = tuple([place.get(a, 0) for a in (*letters, *"TCZ")])
        images[key[:-3]].setdefault(key[-3:], []).extend(plane)
    keys = sorted(images)
    names = [" ".join(f"{_SERIES[a]} {n}" for a, n in zip(letters, k, strict=True)) for k in keys]
    return images[keys[choose(names, request.series)]]


@dataclass(frozen=True, eq=False)
class _Mosaic(ArrayProxy):
    """An image ordered t, c, z, y, x (, colour). Each read opens its file, and no directory."""

    path: Path
    planes: dict[tuple[int, ...], list[Tile]]
    numbers: list[list[int]]
    """What the file calls each of its time points, channels and slices."""
    corner: list[int]
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...] = ()

    def read(self, box: Box) -> np.ndarray:
        block, pairs = np.zeros(extent(box), self.dtype), zip(box[3:5], self.corner, strict=True)
        area = tuple(slice(run.start + n, run.stop + n, run.step) for run, n in pairs)
        most = max(1, _RUN // math.prod(run.stop - run.start for run in area))
        wanted = (enumerate(along[run]) for along, run in zip(self.numbers, box, strict=False))
        runs = defaultdict(list)  # of slices that follow each other in the file and in the block
        for (i, t), (j, c), (k, z) in itertools.product(*wanted):
            if (t, c, z) not in self.planes:
                raise InputError(
                    "some of its planes were never acquired: choose an earlier --time, or export "
                    "the rest"
                )
            if touched := _touching(self.planes[t, c, z], area):
                runs[i, j, z - k, k // most].append((k, touched))

        def fill(key: tuple[int, int, int, int]) -> None:
            slices, tiles = zip(*runs[key], strict=True)
            out = block[key[:2]][slices[0] : slices[-1] + 1]
            _fill(file, (*area, *box[5:]), out, [*itertools.chain(*tiles)])

        with czifile.CziFile(self.path, memmap=True) as file:
            file.set_lock(True)
            parallel(fill, runs)
        return block


def _mask(data: _Mosaic, lazy: bool) -> Planes | np.ndarray:
    """Where there are tiles. As a rule all planes have the same, and then one is drawn."""
    y, x = data.corner
    layouts = [
        frozenset(
            (slice(t.start[-3] - y, t.stop[-3] - y), slice(t.start[-2] - x, t.stop[-2] - x))
            for t in data.planes.get(key, [])
        )
        for key in itertools.product(*data.numbers)
    ]
    covered = partial(_covered, layouts)
    if lazy or len(set(layouts)) > 1:
        return Planes(data.shape[:3], data.shape[3:], np.dtype(bool), covered, None)
    check_memory(data.shape[3:], data.dtype)
    inside = covered(0, tuple(slice(0, n) for n in data.shape[3:5]))
    return np.expand_dims(inside, (0, 1, 2, *range(5, data.ndim)))


def _covered(layouts: Sequence[Set[Box]], number: int, box: Box) -> np.ndarray:
    inside = np.zeros(extent(box), bool)
    for shared in filter(None, (overlap(box[:2], tile) for tile in layouts[number])):
        inside[shared[0]] = True
    return inside


def _touching(tiles: list[Tile], area: Box) -> list[Tile]:
    y, x = area
    rows = (tile for tile in tiles if tile.start[-3] < y.stop and y.start < tile.stop[-3])
    return [tile for tile in rows if tile.start[-2] < x.stop and x.start < tile.stop[-2]]


def _fill(file: czifile.CziFile, area: Box, out: np.ndarray, tiles: list[Tile]) -> None:
    """Have czifile join `tiles`, in place if all of the area's values are wanted."""
    for tile in tiles:
        _check(file, tile)
    y, x, *colours = area
    height, width = y.stop - y.start, x.stop - x.start
    image = czifile.CziImage(file, tuple(tiles), roi=(x.start, y.start, width, height))
    if image.size == out.size:
        image.asarray(fillvalue=None, maxworkers=1, out=out)
    else:
        check_memory(image.shape, image.dtype)
        values = image.asarray(maxworkers=1).reshape(len(out), height, width, -1)
        out[...] = values[:, :: y.step, :: x.step, colours[0] if colours else 0]
