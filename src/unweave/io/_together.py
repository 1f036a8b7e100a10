"""Maps of one image, written so that shared work is done once and none is lost to a kill."""

from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._core.arrays import is_lazy
from .._core.atomic import remove
from .._core.progress import report
from ..image import Image
from . import _frame, formats
from ._pieces import Checkpoint, spool
from ._read import read
from ._write import placed, write

_SLOW = (".nii.gz", ".sgy", ".segy")  # to read back, so their blocks are kept


def write_together(
    files: Mapping[Path, Any],
    like: Image,
    blocks: Callable[[Path], Path],
    labels: Container[Path] = (),
) -> list[Any]:
    """Write each array to its path, and give it back in a form that is cheap to slice.

    Lazy ones are first worked out together, each into the folder ``blocks(path)``. A file or a
    block of theirs that is there already is taken to be right. The files among `labels` are
    marked as such.
    """
    lazy = {
        path: placed(array, like, formats.suffix(path))
        for path, array in files.items()
        if is_lazy(array)
    }
    slow = [path for path in lazy if formats.suffix(path) in _SLOW]
    if todo := [path for path in lazy if path in slow or not path.exists()]:
        sizes = [lazy[path].data.nbytes for path in todo if not path.exists()]
        spare = sum(sizes) if slow else max(sizes) * 8 // 7  # with a pyramid
        arrays = [lazy[path].data for path in todo]
        spool(arrays, list(map(blocks, todo)), "Mapping the blocks", spare)
    written = []
    for path, array in files.items():
        if path in lazy:
            array = Checkpoint.like(lazy[path].data, blocks(path))
        if path not in lazy or not path.exists():
            report(f"Writing {path.name}")
            write(path, array, like=like, labels=path in labels)
        if path in lazy and path not in slow:
            remove(array.folder)
            array = _read_back(path, lazy[path])
        if path in lazy and array.ndim > len(like.spatial_shape) and like.channel_axis is not None:
            array = np.moveaxis(array, -1, like.channel_axis)
        written.append(array)
    return written


def _read_back(path: Path, image: Image) -> Any:
    letters = "zyx"[-len(image.spatial_shape) :] + "c"
    axes = "".join(letters[axis] for axis in _frame.stored_order(image, "npy"))
    return read(path, axes if formats.suffix(path) == ".npy" else None, lazy=True).data
