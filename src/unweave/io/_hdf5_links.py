"""The other files that an HDF5 file draws on: by links, external storage and virtual datasets."""

import glob
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py


def links(group: h5py.Group) -> dict[str, Any]:
    """Every link below `group`, by its path from there. Those to other files are not followed."""
    found: dict[str, Any] = {}
    group.visititems_links(found.__setitem__)
    return found


def located(name: str, holder: Any) -> Path:
    """The file that an object of `holder`'s file calls `name`, sought where HDF5 seeks it."""
    own = Path(holder.file.filename)
    places = [own] if name == "." else [own.parent / name, Path(name), own.parent / Path(name).name]
    return next(filter(Path.is_file, places), places[0])


def sources(array: h5py.Dataset) -> list[tuple[Path, str]]:
    """The file and the name of each dataset that a virtual one is put together from."""
    if not array.is_virtual:
        return []
    layout, found = array.id.get_create_plist(), []
    for i in range(layout.get_virtual_count()):
        file, name = layout.get_virtual_filename(i), layout.get_virtual_dsetname(i)
        if "%b" in file:  # stands for the number of a block, and the dataset ends with the files
            pattern = glob.escape(str(located(file, array))).replace("%b", "[0-9]*")
            found += [(Path(match), name) for match in sorted(glob.glob(pattern))]  # noqa: PTH207
        else:
            found.append((located(file.replace("%%", "%"), array), name))
    return list(dict.fromkeys(found))


def companions(path: Path) -> Iterator[Path]:
    """The files that `path` draws on, and those that they do."""
    todo, seen = [path], {path.resolve()}
    while todo:
        with suppress(OSError), h5py.File(todo.pop(), "r") as file:
            for other in _named(file):
                if other.resolve() not in seen:
                    seen.add(other.resolve())
                    todo.append(other)
                    yield other


def _named(file: h5py.File) -> Iterator[Path]:
    for name, link in links(file).items():
        if isinstance(link, h5py.ExternalLink):
            yield located(link.filename, file)
        elif isinstance(link, h5py.HardLink) and isinstance(item := file[name], h5py.Dataset):
            yield from (located(part[0], file) for part in item.external or ())
            yield from (source for source, _ in sources(item))
