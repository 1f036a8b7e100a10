"""SEG-Y: a cube ordered inline, crossline, sample, or a line ordered trace, sample."""

import math
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import segyio
from segyio import TraceField

from .._core.boxes import Box, extent
from .._core.progress import track
from .._core.proxy import ArrayProxy, part, part_bytes
from .._core.threadpool import spans
from ..errors import InputError
from ..image import Image
from . import _frame
from ._contents import Contents, Request, check_memory
from ._exact import within
from ._flat import Mapped
from ._series import choose

_FORMAT_AT, _FILE_HEADERS, _TEXT_HEADER, _TRACE_HEADER = 3224, 3600, 3200, 240
_IEEE_FLOAT, _DEAD = 5, 2
_FORMATS = (1, 2, 3, 5, 6, 8, 9, 10, 11, 12, 16)
_STANDARD = (189, 193)  # the bytes of the inline and the crossline number, since revision 1
_USUAL = ((9, 21), (5, 21), (221, 21), (17, 13), (17, 25), (181, 185))
_SPARSEST = 20  # places on a survey's grid for each trace


def _open(path: Path) -> Any:
    """The sample format is a small number, which shows the byte order."""
    with path.open("rb") as file:
        file.seek(_FORMAT_AT)
        first, second = file.read(2)
    if (code := first or second) not in _FORMATS:  # segyio would take it for IBM floats
        raise InputError(
            f"its sample format is {code}, which segyio cannot read, or it is not SEG-Y: export it "
            "with 4-byte floats"
        )
    return segyio.open(str(path), ignore_geometry=True, endian="little" if first else "big")


def _start(file: Any) -> int:
    """Where the first trace is."""
    return _FILE_HEADERS + _TEXT_HEADER * file.ext_headers


@dataclass(frozen=True, eq=False)
class _Traces(ArrayProxy):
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
        grid, note = _grid(path, file, request)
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


def _grid(path: Path, file: Any, request: Request) -> tuple[np.ndarray, str]:
    """The number of the trace at each place, -1 where there is none, and what the axes are."""
    samples = "; traces and time cannot be compared, so without --spacing lengths are in samples."
    given = request.inline_byte, request.crossline_byte
    first = tuple(
        usual if byte is None else byte for byte, usual in zip(given, _STANDARD, strict=True)
    )
    numbers = cache(partial(_line_numbers, path, file))
    for pair in (first, *(_USUAL if given == (None, None) else ())):
        rows, columns = map(numbers, pair)
        shape = (int(rows.max()) + 1, int(columns.max()) + 1)
        if min(shape) < 2 or math.prod(shape) > _SPARSEST * len(rows):
            continue
        places, traces = rows * shape[1] + columns, np.arange(len(rows))
        filled = np.count_nonzero(np.bincount(places))
        if filled < sum(shape):  # a line that crosses the survey
            continue
        if filled < len(rows) or pair is not first:
            offsets = file.attributes(TraceField.offset)[:]
            kinds = np.unique(offsets)
            if pair is not first and (filled < len(rows) or len(kinds) > 1):
                continue  # before stacking, these bytes count shots, channels and midpoints
            index = choose([f"offset {kind}" for kind in kinds], request.series, "offsets")
            traces = traces[offsets == kinds[index]]
            if np.bincount(places[traces]).max() > 1:
                raise InputError("several traces share an inline and crossline: stack it first")
        grid = np.full(shape, -1)
        grid.flat[places[traces]] = traces
        axes = f"inline (byte {pair[0]}), crossline (byte {pair[1]}) and sample"
        return grid, f"Its axes z, y, x are {axes}{samples}"
    if given != (None, None):
        raise InputError(
            f"bytes {first[0]} and {first[1]} give no grid: look up --inline-byte and "
            "--crossline-byte in its text header"
        )
    choose(["a line"], request.series)
    note = "The usual bytes give no grid (see --inline-byte): its axes y, x are trace and sample"
    return np.arange(file.tracecount), note + samples


def _line_numbers(path: Path, file: Any, byte: int) -> np.ndarray:
    """The numbers at `byte`, counted from 0 in steps of 1, so a missing line keeps its place."""
    if not 1 <= byte <= _TRACE_HEADER - 3:
        raise InputError(f"a trace header has no number at byte {byte}: give one from 1 to 237")
    if byte in segyio.tracefield.keys.values():
        lines = file.attributes(byte)[:]
    else:  # segyio reads only where a field of the standard starts
        shape = (file.tracecount, (path.stat().st_size - _start(file)) // file.tracecount)
        stored = Mapped(path, np.dtype(np.uint8), _start(file), shape)[:, byte - 1 : byte + 3]
        lines = stored.view(np.dtype(np.int32).newbyteorder(file.endian))[:, 0]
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
    with _open(source.path) as file:
        start, endian = _start(file), file.endian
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
