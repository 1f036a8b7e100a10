"""SEG-Y: a cube ordered inline, crossline, sample, or a line ordered trace, sample."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import segyio
from segyio import TraceField

from .._progress import track
from .._sliced import Box, Sliced, extent, part, part_bytes
from .._threads import spans
from ..errors import InputError
from ..image import Image
from . import _frame
from ._contents import Contents, Request, check_memory
from ._exact import within
from ._series import choose

_FORMAT_AT, _FILE_HEADERS, _TEXT_HEADER, _TRACE_HEADER = 3224, 3600, 3200, 240
_IEEE_FLOAT, _DEAD = 5, 2
_SPARSEST = 20  # places on a survey's grid for each trace


def _endian(path: Path) -> str:
    """The sample format is a small number, which shows the byte order."""
    with path.open("rb") as file:
        file.seek(_FORMAT_AT)
        return "little" if file.read(1) != b"\0" else "big"


def _open(path: Path) -> Any:
    return segyio.open(str(path), ignore_geometry=True, endian=_endian(path))


@dataclass(frozen=True, eq=False)
class _Traces(Sliced):
    """Traces by their place in the survey. Places without one are 0."""

    path: Path
    grid: np.ndarray
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def chunks(self) -> tuple[int, ...]:
        return (*[1] * self.grid.ndim, self.shape[-1])

    def read(self, box: Box) -> np.ndarray:
        wanted = self.grid[box[:-1]].ravel()
        block = np.zeros((wanted.size, extent(box)[-1]), self.dtype)
        places = np.flatnonzero(wanted >= 0)
        places = places[np.argsort(wanted[places])]
        with _open(self.path) as file:
            for batch in _batches(len(places), self.shape[-1]):
                breaks = np.flatnonzero(np.diff(wanted[places[batch]]) != 1) + 1
                for run in filter(len, np.split(places[batch], breaks)):
                    first = int(wanted[run[0]])
                    block[run] = file.trace.raw[first : first + len(run)][:, box[-1]]
        return block.reshape(extent(box))


def _batches(count: int, samples: int) -> list[slice]:
    return spans(count, part_bytes() // (8 * samples))


def read(path: Path, request: Request) -> Contents:
    with _open(path) as file:
        if not request.lazy:  # mapped pages count as memory
            file.mmap()
        grid, note = _grid(file, request)
        shape = (*grid.shape, len(file.samples))
        data: Any
        if request.lazy:
            data = _Traces(path, grid, shape, file.dtype)
            batches = _batches(file.tracecount, shape[-1])
            live = np.concatenate([file.trace.raw[batch].any(axis=1) for batch in batches])
        else:
            check_memory(shape, file.dtype)
            data = file.trace.raw[:]
            live = data.any(axis=1)
            if np.array_equal(grid.ravel(), np.arange(file.tracecount)):
                data = data.reshape(shape)
            else:
                data = data[grid]
                data[grid < 0] = 0
        live &= file.attributes(TraceField.TraceIdentificationCode)[:] != _DEAD
        header = {"grid": grid, "traces": file.tracecount}
    mask = (live[grid] & (grid >= 0))[..., None]
    return Contents(data, "zyx"[-len(shape) :], mask=mask, notes=[note], header=header)


def _grid(file: Any, request: Request) -> tuple[np.ndarray, str]:
    """The number of the trace at each place, -1 where there is none, and what the axes are."""
    samples = "; traces and time cannot be compared, so without --spacing lengths are in samples."
    numbers = np.arange(file.tracecount)
    fields = (TraceField.INLINE_3D, TraceField.CROSSLINE_3D)
    rows, columns = (_steps(file.attributes(field)[:]) for field in fields)
    shape = (int(rows.max()) + 1, int(columns.max()) + 1)
    places = rows * shape[1] + columns
    if min(shape) > 1 and shape[0] * shape[1] <= _SPARSEST * len(numbers):
        filled = np.count_nonzero(np.bincount(places))
        if filled >= sum(shape):  # else a line that crosses the survey
            if filled < len(numbers):
                offsets = file.attributes(TraceField.offset)[:]
                kinds = np.unique(offsets)
                index = choose([f"offset {kind}" for kind in kinds], request.series, "offsets")
                numbers = numbers[offsets == kinds[index]]
                if np.bincount(places[numbers]).max() > 1:
                    raise InputError("several traces share an inline and crossline: stack it first")
            grid = np.full(shape, -1)
            grid.flat[places[numbers]] = numbers
            return grid, "Its axes z, y, x are inline, crossline and sample" + samples
    choose(["a line"], request.series)
    return numbers, "Bytes 189 and 193 give no grid: its axes y, x are trace and sample" + samples


def _steps(lines: np.ndarray) -> np.ndarray:
    """Line numbers counted from 0 in steps of 1, so that a missing line keeps its place."""
    lines = lines.astype(np.int64) - lines.min()
    return lines // max(1, np.gcd.reduce(lines))


def check(image: Image) -> None:
    if image.source is None or image.source.format != "segy" or image.channel_axis is not None:
        raise InputError("SEG-Y takes its headers from its source: pass like=unweave.read(source)")


def write(path: Path, image: Image, suffix: str) -> None:
    """Write IEEE floats under the source's headers, byte for byte but for the sample format."""
    source = image.source
    assert source
    grid = source.header["grid"]
    if image.data.dtype.kind != "f" and not within(image.data, -(1 << 24), 1 << 24):
        raise InputError("SEG-Y's floats cannot hold these integers exactly: write NRRD")
    values, shape = _frame.in_stored_order(image.data, image)
    endian = _endian(source.path)
    with _open(source.path) as file:
        start = _FILE_HEADERS + _TEXT_HEADER * file.ext_headers
        count, length = file.tracecount, len(file.samples)
    if count != source.header["traces"] or shape != (*grid.shape, length):
        raise InputError(f"{source.path} no longer has the traces of this array: read it again")

    order = "<" if endian == "little" else ">"
    head = bytearray(np.fromfile(source.path, np.uint8, start))
    head[_FORMAT_AT : _FORMAT_AT + 2] = np.array(_IEEE_FLOAT, order + "i2").tobytes()
    trace = np.dtype([("header", np.uint8, _TRACE_HEADER), ("samples", order + "f4", length)])
    places = np.flatnonzero(grid >= 0)
    places = places[np.argsort(grid.flat[places])]
    with path.open("wb") as target:
        target.write(head)
        for batch in track(_batches(len(places), length), "Writing"):
            traces = np.empty(len(places[batch]), trace)
            stored = np.memmap(source.path, np.uint8, "r", start).reshape(count, -1)
            traces["header"] = stored[grid.flat[places[batch]], :_TRACE_HEADER]
            traces["samples"] = _picked(values, np.unravel_index(places[batch], grid.shape))
            target.write(traces.tobytes())


def _picked(values: Any, places: tuple[np.ndarray, ...]) -> np.ndarray:
    """The traces at those `places`, read in boxes that are not much larger than they are."""
    box = tuple(slice(int(along.min()), int(along.max()) + 1) for along in places)
    if math.prod(extent(box)) <= 4 * len(places[0]) or isinstance(values, np.ndarray):
        return part(values, box)[tuple(a - run.start for a, run in zip(places, box, strict=True))]
    halves = zip(*(np.array_split(along, 2) for along in places), strict=True)
    return np.concatenate([_picked(values, half) for half in halves])
