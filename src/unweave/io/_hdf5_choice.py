"""Which dataset of an HDF5 file is its image: the one that NeXus marks, or the only one."""

from collections.abc import Iterable, Iterator
from typing import Any

import h5py
import numpy as np

from ..errors import InputError
from ._hdf5_links import links
from ._series import choose_dataset, is_image

_CORRECTIONS = ("pixel_mask", "flatfield")  # which a detector stores beside its frames


def chosen(file: h5py.File, asked: str | None) -> str:
    """The name of the dataset to read."""
    if asked is not None:
        found = isinstance(_followed(file, asked), h5py.Dataset)
        return asked if found else choose_dataset(_images(file, _names(file, {file})), asked)
    names = list(_names(file, {file}))
    frames = (name for name in names if name.rpartition("/")[2] not in _CORRECTIONS)
    signals = (signal for name in ("", *names) for signal in _signals(file, name))
    for some in (_signals(file, _default(file)), signals, frames, names):
        if images := _images(file, (name for name in some if _followed(file, name) is not None)):
            break
    return choose_dataset(images, None)


def _names(group: h5py.Group, seen: set[Any]) -> Iterator[str]:
    """The path of everything below `group`, also in the files that it links to."""
    for name, link in links(group).items():
        yield name
        inner = group.get(name) if isinstance(link, h5py.ExternalLink) else None
        if isinstance(inner, h5py.Group) and inner not in seen:
            seen.add(inner)
            yield from (f"{name}/{below}" for below in _names(inner, seen))


def _followed(file: h5py.File, name: str) -> Any:
    """What `name` leads to, or None. A link to a file that is not there is refused."""
    item = file.get(name)
    if item is None and isinstance(link := file.get(name, getlink=True), h5py.ExternalLink):
        raise InputError(
            f"{name} is a link to {link.filename}, which is missing or damaged: restore that "
            "file, or name another array with --dataset"
        )
    return item


def _images(file: h5py.File, names: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """The shapes of those `names` that can be images. Of several for one array the first counts."""
    found: dict[Any, str] = {}
    for name in names:
        item = file.get(name)
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "biufc" and is_image(item.shape):
            found.setdefault(item, name)
    return {name: item.shape for item, name in found.items()}


def _text(item: Any, key: str) -> str:
    value = next(iter(np.ravel(item.attrs.get(key, ()))), "") if item is not None else ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _default(file: h5py.File) -> str:
    """The group that the chain of ``default`` attributes ends at."""
    path = ""
    while (name := _text(file.get(path or "/"), "default")) and path.count("/") < 8:
        path = f"{path}/{name}".lstrip("/")
    return path


def _signals(file: h5py.File, path: str) -> list[str]:
    """What the group at `path` marks as its signal. An NXdata with no mark offers all it has."""
    group = file.get(path or "/")
    if not isinstance(group, h5py.Group):
        return []
    names = [name] if (name := _text(group, "signal")) and name in group else []
    if not names and _text(group, "NX_class") == "NXdata":  # before 2014, the dataset had the mark
        names = [name for name in group if _text(group.get(name), "signal") == "1"] or list(group)
    return [f"{path}/{name}".lstrip("/") for name in names]
