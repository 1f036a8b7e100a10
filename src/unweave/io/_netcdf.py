"""The attributes by which netCDF-4, which is HDF5, packs its values and marks those missing."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .._core.proxy import derived
from ._contents import Contents
from ._values import scaled

_UNWRITTEN = 9.969209968386869e36  # fills a variable of floats that names no value of its own


def unpack(array: Any, contents: Contents) -> None:
    """Give `contents`, which holds the numbers of the dataset `array`, its values and gaps."""
    data, dtype = contents.data, array.dtype
    if dtype.kind == "i" and array.attrs.get("_Unsigned") in ("true", b"true"):
        dtype = np.dtype(f"u{dtype.itemsize}")
        data = derived(partial(np.asarray, dtype=dtype), [data], data.ndim, dtype)
    line = _scalar(array, "scale_factor", 1), _scalar(array, "add_offset", 0)
    contents.data = scaled(data, *line)
    gaps = (scaled(np.array(ends), *line).tolist() for ends in _gaps(array, dtype))
    contents.no_data = [(min(ends), max(ends)) for ends in gaps]


def _scalar(array: Any, key: str, default: float) -> float:
    """Other programs use these names too, as for a factor along each axis."""
    stated = np.ravel(array.attrs.get(key, default))
    return float(stated[0]) if stated.size == 1 and stated.dtype.kind in "iuf" else default


def _gaps(array: Any, dtype: np.dtype) -> Iterator[tuple[float, float]]:
    """The ranges of stored numbers that are no data."""

    def numbers(key: str) -> list[float]:
        stated = np.ravel(array.attrs.get(key, []))
        if stated.dtype.kind not in "iuf":
            return []
        return (stated.astype(dtype) if stated.dtype.kind == array.dtype.kind else stated).tolist()

    marks = numbers("_FillValue") + numbers("missing_value")
    if not marks and dtype.kind == "f" and array.fillvalue == dtype.type(_UNWRITTEN):
        marks = [_UNWRITTEN]
    yield from ((mark, mark) for mark in marks if not math.isnan(mark))
    valid = numbers("valid_range")
    sides = (valid[:1] or numbers("valid_min"), -1), (valid[1:] or numbers("valid_max"), 1)
    for limits, side in sides:
        for limit in limits:
            beyond = side * math.inf
            first = np.nextafter(dtype.type(limit), beyond) if dtype.kind == "f" else limit + side
            yield float(first), beyond
