"""Zeiss CZI, through Zeiss's own library, which puts a mosaic's tiles together."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from pylibCZIrw.czi import open_czi

from .._sliced import Box, extent, overlap
from ..errors import InputError
from ._contents import Contents, Request, check_held, check_memory
from ._lazy import Planes, PlanesOfFile, header_only
from ._series import choose

_RATIO = 1 << 15  # the most that Zstandard can shrink anything
_TYPES = {"Gray8": "u1", "Gray16": "u2", "Gray32Float": "f4"}
_TYPES |= {"Bgr24": "u1", "Bgr48": "u2", "Bgr96Float": "f4"}
_SERIES = {"S": "scene", "B": "block", "V": "view", "I": "illumination", "R": "rotation"}
_SERIES |= {"H": "phase", "C": "channel"}


class _Tile(NamedTuple):
    """A subblock at full resolution."""

    place: dict[str, int]
    box: Box
    kind: str
    packed: bool


def read(path: Path, request: Request) -> Contents:
    with header_only(), open_czi(str(path)) as file:
        tiles, scaling = _tiles(file), ElementTree.fromstring(file.raw_metadata)
    size = path.stat().st_size
    for tile in tiles:
        check_held(extent(tile.box), np.uint8, size * (_RATIO if tile.packed else 1))
    tiles = _series(tiles, request)
    kind, colour = tiles[0].kind, tiles[0].kind.startswith("Bgr")
    if kind not in _TYPES:
        raise InputError(f"its pixels are {kind}, which libCZI cannot join: export it as OME-TIFF")
    corners = np.array([[(run.start, run.stop) for run in tile.box] for tile in tiles])
    corner, end = corners[..., 0].min(axis=0), corners[..., 1].max(axis=0)
    chunks = (*np.diff(corners)[..., 0].max(axis=0).tolist(), *[3] * colour)
    check_memory(chunks, _TYPES[kind])

    boxes = defaultdict(list)  # of each plane's tiles
    for tile, ends in zip(tiles, (corners - corner[:, None]).tolist(), strict=True):
        boxes[tuple(tile.place.get(a, 0) for a in "TCZ")].append(tuple(slice(*e) for e in ends))
    numbers = [sorted(set(along)) for along in zip(*boxes, strict=True)]
    check_held(counts := [*map(len, numbers)], np.uint8, size)
    keys = list(itertools.product(*numbers))
    places = [
        tiles[0].place | dict(zip("TCZ", key, strict=True)) if key in boxes else None
        for key in keys
    ]
    shape = (*(end - corner).tolist(), *[3] * colour)
    plane = partial(_plane, places, corner.tolist(), kind)
    data = PlanesOfFile(
        counts, shape, np.dtype(_TYPES[kind]), plane, chunks, partial(open_czi, str(path))
    )
    contents = Contents(data, "tczyx" + "c" * colour)
    if any(extent(tile.box) != shape[:2] for tile in tiles):
        covered = partial(_covered, [boxes.get(key, []) for key in keys])
        contents.mask = Planes(counts, shape, np.dtype(bool), covered, None)
    sizes = (scaling.findtext(f".//Scaling/Items/Distance[@Id='{a}']/Value") for a in "ZYX")
    contents.spacing = {2 + i: (float(size or 0) * 1e6, "um") for i, size in enumerate(sizes)}
    return contents


def _tiles(file: Any) -> list[_Tile]:
    tiles = []

    def keep(_: int, block: Any) -> bool:
        area = block.logicalRect
        box = slice(area.y, area.y + area.h), slice(area.x, area.x + area.w)
        place, packed = block.coordinate.to_dict(), bool(block.compressionModeRaw)
        tiles.append(_Tile(place, box, block.pixelType.name, packed))
        return True

    file.enumerate_subblocks_subset(keep, only_layer0=True)
    if not tiles:
        raise InputError("it holds no image at its full resolution: export it as OME-TIFF")
    return tiles


def _series(tiles: list[_Tile], request: Request) -> list[_Tile]:
    """The tiles of the chosen image. Channels in colour, or of unlike types, are images apart."""
    kinds = {tile.kind for tile in tiles}
    apart = len(kinds) > 1 or tiles[0].kind.startswith("Bgr")
    letters = [
        a for a in _SERIES if len({t.place.get(a) for t in tiles}) > 1 and (a != "C" or apart)
    ]
    images = defaultdict(list)
    for tile in tiles:
        images[tuple(tile.place.get(a, 0) for a in letters)].append(tile)
    keys = sorted(images)
    names = [" ".join(f"{_SERIES[a]} {n}" for a, n in zip(letters, k, strict=True)) for k in keys]
    return images[keys[choose(names, request.series)]]


def _plane(
    places: Sequence[Mapping[str, int] | None],
    corner: Sequence[int],
    kind: str,
    file: Any,
    number: int,
    box: Box,
) -> np.ndarray:
    if (place := places[number]) is None:
        raise InputError(
            "some of its planes were never acquired: choose an earlier --time, or export the rest"
        )
    y, x, *colours = box
    area = corner[1] + x.start, corner[0] + y.start, x.stop - x.start, y.stop - y.start
    values = file.read(area, place, place.get("S"), pixel_type=kind)[:: y.step, :: x.step]
    return values[..., ::-1][..., colours[0]] if colours else values[..., 0]


def _covered(tiles: Sequence[Sequence[Box]], number: int, box: Box) -> np.ndarray:
    """Where a plane has tiles."""
    inside = np.zeros(extent(box), bool)
    for shared in filter(None, (overlap(box[:2], tile) for tile in tiles[number])):
        inside[shared[0]] = True
    return inside
