"""From a file's own axes, units and channels to an `Image`."""

import math
import operator
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._core import units
from ..errors import InputError
from ..image import Image, Source
from . import _frame, _masks, formats
from ._contents import Contents, Request
from ._lazy import LazyArray, blaming
from ._unpacking import Unpacking

_WITH_SERIES = ("tiff", "dicom", "zarr", "segy", "folder", "czi", "nd2", "lif", "dm")
_MAX_VALUES = 1 << 46
_ALPHA_AT_ONCE = 1 << 26  # bytes: a smaller image is read, to see whether it hides anything


def read(
    path: str | os.PathLike[str],
    axes: str | None = None,
    time: int | None = None,
    series: int | str | None = None,
    lazy: bool = False,
    *,
    dataset: str | None = None,
    shape: Sequence[int] | None = None,
    dtype: Any = None,
    offset: int = 0,
    ignore_gaps: bool = False,
    inline_byte: int | None = None,
    crossline_byte: int | None = None,
) -> Image:
    """Read an image or a volume, ordered ``(z,) y, x (, channel)``, with its geometry.

    Parameters
    ----------
    path
        A file, a Zarr store, or a folder of slices or DICOM files.
    axes
        What the file's axes are, slowest first, where it does not say or is wrong: a letter of
        "tczyx" for each. Those of length 1 may be left out.
    time
        The time point to read, from 0. Needed if there are several.
    series
        Which image to read, from 0. Needed if there are several; the error lists them.
    lazy
        Leave the values in the file, where its format allows: slicing `data` reads a part.
    dataset
        The name of an array in an HDF5 file or a Zarr group. Needed if there are several.
    shape, dtype, offset
        Describe a raw file: its shape, slowest axis first, its type (little-endian unless it says
        otherwise, as ">u2" does), and the bytes before its data.
    ignore_gaps
        Stack slices as if they were evenly spaced, though their numbers or positions are not.
    inline_byte, crossline_byte
        Where a SEG-Y file's trace headers have the line numbers, counted from 1. By default the
        usual places are tried.

    Returns
    -------
    image : Image
        The values, with the spacing, unit, position and mask that the file states.

    Examples
    --------
    >>> np.save("brick.npy", data.brick())
    >>> unweave.read("brick.npy").shape
    (512, 512)
    """
    file = Path(path).expanduser()
    with blaming(file):
        if file.stat().st_size == 0 and file.is_file():
            raise InputError("it is empty; copy or export it again")
        described = shape is not None or dtype is not None or offset
        name = "raw" if described else formats.identify(file)
        lines = inline_byte, crossline_byte
        request = Request(series, lazy, dataset, shape, dtype, offset, ignore_gaps, *lines)
        reader = formats.module(name)
        if dataset is not None and name not in ("hdf5", "zarr"):
            raise InputError("--dataset is for HDF5 and Zarr: leave it out")
        if lines != (None, None) and name != "segy":
            raise InputError("--inline-byte and --crossline-byte are for SEG-Y: leave them out")
        if str(series or 0) != "0" and name not in _WITH_SERIES:
            raise InputError("it holds one image: leave out --series")
        contents = reader.read(file.absolute(), request)
        return _arrange(contents, file.absolute(), contents.format or name, axes, time, lazy)


def _arrange(
    contents: Contents, path: Path, name: str, axes: str | None, time: int | None, lazy: bool
) -> Image:
    shape = tuple(map(int, contents.data.shape))
    _check_values(shape, np.dtype(contents.data.dtype))
    letters = _letters(contents.axes, shape, axes)
    where = {letter: axis for axis, letter in enumerate(letters) if shape[axis] > 1}
    spatial = [where[letter] for letter in "zyx" if letter in where]
    if len(spatial) < 2:
        raise InputError(f"shape {shape} has fewer than 2 spatial axes: give an image or a volume")
    fixed = [0] * len(shape)
    moment = _time_point(time, shape[where["t"]] if "t" in where else 1, letters, shape)
    if "t" in where:
        fixed[where["t"]] = moment
    order = (*spatial, where["c"]) if "c" in where else tuple(spatial)

    alpha = contents.alpha and "c" in where and contents.axes[where["c"]] == "c"
    source = Unpacking.where_useful(contents.data) if lazy else contents.data
    data: Any = LazyArray.of(source, tuple(fixed), order, path, contents.levels)
    if not lazy or (alpha and data.nbytes <= _ALPHA_AT_ONCE):
        data = np.require(data[...], requirements=("W", "O") if "t" in where else ("W",))
    data, mask = _masks.split(data, contents, path, tuple(fixed), tuple(spatial), alpha)

    notes = list(contents.notes)
    if contents.no_data and contents.mask is None and mask is not None:
        notes.append("Values that it marks as no data are masked.")
    spacing, unit = _spacing(contents, spatial, notes)
    oriented = spacing is not None and all(axis in contents.directions for axis in spatial)
    orientation = tuple(_vector(contents.directions[a]) for a in spatial) if oriented else None
    placed = spacing is not None and contents.origin is not None
    thickness = _thickness(contents, orientation, spatial, unit)
    image = Image(
        data,
        spacing=spacing,
        unit=unit,
        channel_axis=len(spatial) if data.ndim > len(spatial) else None,
        mask=mask,
        origin=_vector(contents.origin) if placed else None,
        orientation=orientation,
    )
    geometry = (image.spatial_shape, _frame.annotation(image))
    header = {**contents.header, "order": order, "geometry": geometry}
    return replace(
        image, source=Source(path, name, letters, shape, tuple(notes), thickness, header)
    )


def _check_values(shape: tuple[int, ...], dtype: np.dtype) -> None:
    if dtype.kind == "c":
        raise InputError("its values are complex: save their magnitude")
    if dtype.kind not in "biuf":
        raise InputError(f"it holds {dtype}, not numbers: give an image or a volume")
    if 0 in shape:
        raise InputError(f"it is empty: its shape is {shape}")
    if math.prod(shape) > _MAX_VALUES:
        raise InputError(f"its header claims shape {shape}, past the limit of 2^46 values")


def _letters(own: str, shape: tuple[int, ...], given: str | None) -> str:
    long = [n for n in shape if n > 1]
    if given is None:
        named = [letter for letter, n in zip(own, shape, strict=True) if n > 1]
        if "?" in named or len(set(named)) < len(named):
            example = "tczyx"[-len(long) :]
            raise InputError(
                f"it does not say what the axes of shape {tuple(long)} are: name them with --axes, "
                f"such as {example}"
            )
        return own
    letters = given.lower()
    if len(set(letters)) < len(letters) or not set(letters) <= set("tczyx"):
        raise InputError(f"--axes takes each of the letters t, c, z, y, x once at most: {given!r}")
    if len(letters) == len(shape):
        return letters
    if len(letters) != len(long):
        raise InputError(f"--axes {given} must have a letter for each axis of shape {tuple(long)}")
    remaining = iter(letters)
    return "".join(next(remaining) if n > 1 else "?" for n in shape)


def _time_point(time: int | None, count: int, letters: str, shape: tuple[int, ...]) -> int:
    if time is None and count > 1:
        named = "".join(letter for letter, n in zip(letters, shape, strict=True) if n > 1)
        slices = "" if "z" in named else f", or --axes {named.replace('t', 'z')} if they are slices"
        raise InputError(f"it has {count} time points: choose --time 0 to {count - 1}{slices}")
    if time is not None and not 0 <= operator.index(time) < count:
        raise InputError(f"it has no time point {time}: --time goes from 0 to {count - 1}")
    return time or 0


def _spacing(
    contents: Contents, spatial: list[int], notes: list[str]
) -> tuple[tuple[float, ...] | None, str | None]:
    """One step for each axis, in one unit, or none at all: half a spacing would bend directions."""
    given = [contents.spacing.get(axis, (None, None)) for axis in spatial]
    steps = [abs(float(step or 0)) for step, _ in given]
    names = [units.canonical(unit) for _, unit in given]
    known = [0 < step < math.inf for step in steps]
    if not any(known):
        return None, None
    if not all(known) or (len(set(names)) > 1 and not all(map(units.is_length, names))):
        stated = ", ".join(
            f"{step:g} {unit or ''}".strip() if ok else "?"
            for step, unit, ok in zip(steps, names, known, strict=True)
        )
        notes.append(f"It gives the steps {stated}, so without --spacing lengths are in voxels.")
        return None, None
    unit = names[-1]
    return tuple(s * units.factor(u, unit) for s, u in zip(steps, names, strict=True)), unit


def _thickness(
    contents: Contents, orientation: Any, spatial: list[int], unit: str | None
) -> float | None:
    across = [axis for axis in contents.directions if axis not in spatial]
    if orientation is None or len(spatial) == 3 or not across:
        return None
    step, own_unit = contents.spacing[across[0]]
    side = np.cross(orientation[1], orientation[0]) @ contents.directions[across[0]]
    return math.copysign(float(step) * units.factor(own_unit, unit), side)


def _vector(values: Any) -> tuple[float, ...]:
    return tuple(float(value) + 0.0 for value in values)
