"""Imaris: an HDF5 file with a dataset for each level, time point and channel."""

import itertools
from typing import Any

import h5py
import numpy as np

from ..errors import InputError
from . import _hdf5_values
from ._contents import Contents, Request
from ._lazy import Planes, stacked


def is_imaris(file: h5py.File) -> bool:
    return "DataSet/ResolutionLevel 0/TimePoint 0/Channel 0/Data" in file


def read(file: h5py.File, request: Request) -> Contents:
    about = file["DataSetInfo/Image"].attrs if "DataSetInfo/Image" in file else {}
    finest, *smaller = _numbered(file["DataSet"], "ResolutionLevel")
    data, unit, spacing = _level(finest, about), _text(about, "Unit") or "um", {}
    for n in range(3):  # x, y and z, from the outer face of the first voxel to that of the last
        low, high = (float(_text(about, f"Ext{end}{n}") or 0) for end in ("Min", "Max"))
        spacing[4 - n] = (high - low) / data.shape[4 - n], unit
    levels = [_level(level, {}) for level in smaller if request.lazy]
    return Contents(data, "tczyx", spacing, levels=levels, format="imaris")


def _numbered(group: h5py.Group, kind: str) -> list[h5py.Group]:
    names = (f"{kind} {number}" for number in itertools.count())
    return [group[name] for name in itertools.takewhile(group.__contains__, names)]


def _text(attributes: Any, key: str) -> str:
    """Imaris stores a text as an array of single characters."""
    return np.asarray(attributes.get(key, b""), "S").tobytes().decode("latin-1").strip("\0 ")


def _level(level: h5py.Group, about: Any) -> Planes:
    """Its datasets are padded to whole chunks, so attributes give the image's size."""
    moments = [_numbered(moment, "Channel") for moment in _numbered(level, "TimePoint")]
    first = moments[0][0]
    stored = first["Data"].shape
    sizes = (_text(first.attrs, f"ImageSize{a}") or _text(about, a) for a in "ZYX")
    shape = tuple(int(size or n) for size, n in zip(sizes, stored, strict=True))
    arrays = [group["Data"] for moment in moments for group in moment]
    if len(set(map(len, moments))) > 1 or np.less([a.shape for a in arrays], shape).any():
        raise InputError(f"it claims shape {shape}, but lacks data for that: export it again")
    return stacked([len(moments), len(moments[0])], [_hdf5_values.lazy(a, shape) for a in arrays])
