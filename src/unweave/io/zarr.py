"""Zarr arrays and groups, and OME-Zarr 0.4 and 0.5."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import zarr
import zarr.codecs
from zarr.storage import ZipStore

from .._core import units
from ..errors import InputError
from ..image import Image
from . import _frame, _pyramid, formats
from ._contents import Contents, Request, named_axes
from ._series import choose, choose_dataset

_CHUNK = re.compile(r"\d+(\.\d+)*")
_BY_TYPE = {"time": "t", "channel": "c"}


def read(path: Path, request: Request) -> Contents:
    root, node = _open(path)
    contents = _contents(node, request)
    for array in (contents.data, *contents.levels):
        _check_separator(root / array.path, array)
    return contents


def _open(path: Path) -> tuple[Any, Any]:
    """The store as a folder, and its top node. In a zip file that may lie within folders."""
    if path.is_dir():
        return path, zarr.open(path, mode="r")
    with zipfile.ZipFile(path) as archive:
        names = map(PurePosixPath, archive.namelist())
        tops = [name.parent for name in names if name.name in formats.ZARR_NODES]
        if not tops:
            raise InputError("it holds no Zarr store: unzip it, and name what is in it")
        top = "/".join(min(tops, key=lambda folder: len(folder.parts)).parts)
        return zipfile.Path(archive), zarr.open(ZipStore(path, mode="r"), mode="r", path=top)


def _check_separator(folder: Any, array: Any) -> None:
    """Refuse chunks that are not where the metadata says, which Zarr would read as empty."""
    if array.metadata.zarr_format == 2 and array.ndim > 1:
        chunk = next((entry for entry in folder.iterdir() if _CHUNK.fullmatch(entry.name)), None)
        found = chunk and ("." if "." in chunk.name else "/")
        if found and found != array.metadata.dimension_separator:
            raise InputError(
                "its chunks are not where its .zarray files say: give those the entry "
                f'"dimension_separator": "{found}"'
            )


def _contents(node: Any, request: Request) -> Contents:
    if request.dataset is not None and isinstance(node, zarr.Group):
        name = request.dataset
        node = node[name if name in node else choose_dataset(_arrays(node), name)]
    if isinstance(node, zarr.Group):
        if images := list(_images(node)):
            chosen = choose([image.path or "/" for image in images], request.series)
            return _read_ome(images[chosen], request.lazy)
        node = node[choose_dataset(_arrays(node), None)]
    names = getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS")
    return Contents(node, named_axes(names or (), node.shape))


def _multiscales(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs).get("multiscales")


def _images(group: zarr.Group) -> Iterator[zarr.Group]:
    """The group if it is an image, else the images below it: a collection's, or a plate's."""
    if _multiscales(group):
        yield group
    else:
        for _, child in sorted(group.groups(), key=lambda item: (len(item[0]), item[0])):
            yield from _images(child)


def _arrays(group: zarr.Group) -> dict[str, tuple[int, ...]]:
    members = sorted(group.members(max_depth=None), key=lambda item: item[0])
    return {name: item.shape for name, item in members if isinstance(item, zarr.Array)}


def _read_ome(group: Any, lazy: bool) -> Contents:
    multiscale = _multiscales(group)[0]
    if "coordinateSystems" in multiscale:
        raise InputError("its OME-Zarr is newer than 0.5: convert it to version 0.5")
    finest = multiscale["datasets"][0]
    array = group[finest["path"]]
    described = [{"name": a} if isinstance(a, str) else a for a in multiscale.get("axes", "tczyx")]
    axes = named_axes([_BY_TYPE.get(a.get("type", ""), a["name"]) for a in described], array.shape)
    scale, shift = np.ones(array.ndim), np.zeros(array.ndim)
    key = "coordinateTransformations"
    steps = (*finest.get(key, ()), *multiscale.get(key, ()))
    for step in steps:
        scale, shift = scale * step.get("scale", 1), shift * step.get("scale", 1)
        shift += step.get("translation", 0)
    names = [axis.get("unit") for axis in described]
    contents = Contents(array, axes, header={"zarr format": group.metadata.zarr_format})
    smaller = (group.get(level["path"]) for level in multiscale["datasets"][1:] if lazy)
    contents.levels = [level for level in smaller if level is not None]
    contents.spacing = dict(enumerate(zip(scale, names, strict=True)))
    ours = "unweave" in group.attrs  # whose record says whether a translation of 0 was meant
    if shift.any() or (not ours and any("translation" in step for step in steps)):
        x, places = axes.find("x"), map(axes.find, "xyz")
        contents.origin = [
            shift[i] * units.factor(names[i], names[x]) if i >= 0 else 0 for i in places
        ]
    if ours:
        _frame.complete(group.attrs["unweave"], contents)
        if group.attrs["unweave"]["spacing"] is None and (scale == 1).all():
            contents.spacing = {}  # the ones were written only as the format demands a scale
    return contents


def write(path: Path, image: Image, suffix: str, labels: bool = False) -> None:
    """Write OME-Zarr 0.4, which the most viewers open, or 0.5 if the source is."""
    ndim, values = len(image.spatial_shape), image.data
    values = values.astype(np.uint8) if values.dtype == bool else values
    unit = {"unit": name} if (name := units.long_name(image.unit)) else {}
    axes = [{"name": name, "type": "space", **unit} for name in "zyx"[-ndim:]]
    if image.channel_axis is not None:
        values, axes = np.moveaxis(values, -1, 0), [{"name": "c", "type": "channel"}, *axes]
    levels = _pyramid.levels(image)
    datasets = [
        {
            "path": str(number),
            "coordinateTransformations": [
                {"type": "scale", "scale": level.scale},
                {"type": "translation", "translation": level.translation},
            ],
        }
        for number, level in enumerate(levels)
    ]
    multiscale = {"axes": axes, "datasets": datasets, "type": _pyramid.method(values.dtype)}

    layout: dict[str, Any]
    if image.source and image.source.header.get("zarr format") == 3:
        attributes: dict[str, Any] = {"ome": {"version": "0.5", "multiscales": [multiscale]}}
        attributes["ome"] |= {"image-label": {}} if labels else {}
        layout = {"dimension_names": [axis["name"] for axis in axes]}
        layout["compressors"] = zarr.codecs.BloscCodec(cname="lz4", shuffle="shuffle")
    else:
        attributes = {"multiscales": [{"version": "0.4", **multiscale}]}
        attributes |= {"image-label": {"version": "0.4"}} if labels else {}
        layout = {"chunk_key_encoding": {"name": "v2", "separator": "/"}}
        layout["compressors"] = {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1}
    group: Any = zarr.create_group(path.absolute(), zarr_format=3 if "ome" in attributes else 2)
    layout |= {"dtype": values.dtype, "config": {"write_empty_chunks": True}}  # spares a search
    arrays = [
        group.create_array(str(number), shape=level.shape, chunks=level.chunks, **layout)
        for number, level in enumerate(levels)
    ]
    _pyramid.fill(values, arrays, path.absolute())
    for leftover in list(path.rglob("*.partial")):  # of a worker that was lost
        leftover.unlink()
    group.attrs.put(attributes | {"unweave": _frame.annotation(image)})
