"""Dask graphs with a task for each block. A task reads its own window, so halos never travel."""

import itertools
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from threading import Semaphore
from typing import Any

import numpy as np

from .. import _progress, _threads
from .._array import Array, as_array, is_dask, is_lazy, namespace, to_host
from .layout import Block, Layout
from .volume import Box, Volume, with_channels

Function = Callable[..., Any]
"""Called as ``function(scan, block, *beside)``, with the scan of the block's window."""


@dataclass(frozen=True)
class Output:
    """What a map is made of."""

    dtype: Any
    channels: bool = False
    """Whether it has the input's channels, where the input has them."""


@dataclass(frozen=True)
class Reduced:
    """An array to go `beside` a volume, with one element for each `step` voxels along each axis."""

    array: Any
    step: tuple[int, ...]


def lazily(
    function: Function,
    volume: Volume,
    layout: Layout,
    outputs: Sequence[Output],
    beside: Sequence[Any] = (),
    step: Sequence[int] | None = None,
) -> list[Any]:
    """Dask arrays of the maps that `function` makes, one for each of the `outputs`.

    It returns or yields them on the window's grid, or gives None if all are 0. Each array of
    `beside` ends in the volume's axes, and is handed to it cut to the window. With a `step`, the
    maps have one element for that many voxels along each axis.
    """
    import dask.array as da
    from dask.highlevelgraph import HighLevelGraph
    from dask.task_spec import Task, TaskRef

    steps = tuple(step or [1] * volume.ndim)
    axes = [volume.given.channel_axis if output.channels else None for output in outputs]
    maps = _Maps(function, tuple(outputs), tuple(axes), steps, volume.device != "cpu")
    blocks = layout.blocks
    name, graph = tasks(maps, volume, layout, list(blocks.values()), beside)
    arrays = []
    for number, (output, axis) in enumerate(zip(outputs, axes, strict=True)):
        own = f"map-{uuid.uuid4().hex}"
        chunks = [tuple(-(-n // s) for n in c) for c, s in zip(layout.chunks, steps, strict=True)]
        if axis is not None:
            chunks.insert(axis, (volume.given.channels,))
        layer = {}
        for i, place in enumerate(blocks):
            key = (own, *(place if axis is None else (*place[:axis], 0, *place[axis:])))
            layer[key] = Task(key, list.__getitem__, TaskRef((name, i)), number)
        whole = HighLevelGraph(graph.layers | {own: layer}, graph.dependencies | {own: {name}})
        arrays.append(da.Array(whole, own, tuple(chunks), meta=_meta(volume, output, len(chunks))))
    return arrays


def tasks(
    function: Function,
    volume: Volume,
    layout: Layout,
    blocks: Sequence[Block],
    beside: Sequence[Any] = (),
) -> tuple[str, Any]:
    """A name, and a graph in which ``(name, i)`` is what `function` gives for block i."""
    from dask.highlevelgraph import HighLevelGraph
    from dask.task_spec import DataNode, List, Task, TaskRef

    name = f"block-{uuid.uuid4().hex}"
    ones = (1,) * volume.ndim
    sources = [a if isinstance(a, Reduced) else Reduced(a, ones) for a in (*volume.arrays, *beside)]
    bare = replace(volume, given=replace(volume.given, data=None, masks=()))
    work = _Work(function, bare, len(volume.arrays), layout.slots, layout.threads)
    layer: dict[Any, Any] = {f"work-{name}": DataNode(f"work-{name}", work)}
    for i, block in enumerate(blocks):
        readers = []
        for number, source in enumerate(sources):
            index = reduced(block.window, source.step)
            axis = volume.given.channel_axis if number == 0 else None
            index = with_channels(index, axis)
            index = (*[slice(None)] * (source.array.ndim - len(index)), *index)
            readers.append(_reader(source.array, index, layer, f"{number}-{name}", i))
        layer[name, i] = Task((name, i), _run, TaskRef(f"work-{name}"), block, List(*readers))
    held = [source.array for source in sources if is_dask(source.array)]
    return name, HighLevelGraph.from_collections(name, layer, held)


def reduced(box: Box, step: Sequence[int]) -> Box:
    """The elements that hold `box`, on a grid with one for each `step` voxels."""
    return tuple(slice(p.start // s, -(-p.stop // s)) for p, s in zip(box, step, strict=True))


def _reader(array: Any, index: Box, layer: dict[Any, Any], name: str, number: int) -> Any:
    """A task that gives the pieces of `array[index]` as a `_Window`. It adds others to `layer`."""
    from dask.task_spec import DataNode, List, Task, TaskRef

    if not is_dask(array):
        key = f"source-{name}"
        layer.setdefault(key, DataNode(key, array))
        return Task(None, _Window, TaskRef(key), index)
    overlaps = [_overlaps(part, chunks) for part, chunks in zip(index, array.chunks, strict=True)]
    pieces = []
    for j, overlap in enumerate(itertools.product(*overlaps)):
        place, within = zip(*overlap, strict=True)
        piece = (f"piece-{name}", number, j)
        layer[piece] = Task(piece, _copy_of, TaskRef((array.name, *place)), within)
        pieces.append(TaskRef(piece))
    return Task(None, _Pieces, List(*pieces), tuple(map(len, overlaps)))


def _overlaps(part: slice, chunks: Sequence[int]) -> list[tuple[int, slice]]:
    """The chunks along one axis that hold some of `part`, and which of their elements."""
    edges = np.cumsum([0, *chunks]).tolist()
    start, stop, _ = part.indices(edges[-1])
    return [
        (i, slice(max(start, a) - a, min(stop, b) - a))
        for i, (a, b) in enumerate(itertools.pairwise(edges))
        if max(start, a) < min(stop, b)
    ]


def _copy_of(array: Array, index: Box) -> Array:
    """A part that does not keep the rest in memory."""
    part = array[index]
    return part if part.shape == array.shape else namespace(part).asarray(part, copy=True)


@dataclass(frozen=True)
class _Window:
    array: Any
    index: Box

    def read(self) -> Array:
        return self.array[self.index]


@dataclass(frozen=True)
class _Pieces:
    pieces: list[Array]
    counts: tuple[int, ...]

    def read(self) -> Array:
        parts = self.pieces
        join = np.ma.concatenate if np.ma.isMaskedArray(parts[0]) else namespace(parts[0]).concat
        for axis, n in reversed(list(enumerate(self.counts))):
            if n > 1:
                parts = [join(parts[i : i + n], axis=axis) for i in range(0, len(parts), n)]
        return parts[0]


@dataclass(frozen=True)
class _Work:
    function: Function
    volume: Volume
    """Without its arrays."""
    own: int
    """How many of a task's windows are the volume's."""
    slots: int
    threads: int


@cache
def _gate(slots: int) -> Semaphore:
    return Semaphore(slots)


def _run(work: _Work, block: Block, windows: list[_Window | _Pieces]) -> Any:
    with _gate(work.slots), _threads.in_task(work.threads), _progress.progress(None):
        arrays = [window.read() for window in windows]
        scan = work.volume.scan(*arrays[: work.own])
        return work.function(scan, block, *map(as_array, arrays[work.own :]))


@dataclass(frozen=True)
class _Maps:
    """A function of `lazily`, with what it gives cut to the block's core."""

    function: Function
    outputs: tuple[Output, ...]
    axes: tuple[int | None, ...]
    step: tuple[int, ...]
    to_host: bool

    def __call__(self, scan: Any, block: Block, *beside: Array) -> list[Array]:
        inner, cores = reduced(block.inner, self.step), []
        maps = self.function(scan, block, *beside)
        for axis, values in zip(self.axes, maps or (), strict=maps is not None):
            core = _copy_of(values, with_channels(inner, axis))
            cores.append(to_host(core) if self.to_host else core)
            del values  # before the next is made
        for output, axis in zip(self.outputs, self.axes, strict=True) if maps is None else ():
            shape = [part.stop - part.start for part in inner]
            if axis is not None:
                shape.insert(axis, scan.data.shape[0])
            xp = np if self.to_host else namespace(scan.data)
            where = {} if xp is np else {"device": scan.data.device}
            cores.append(xp.zeros(shape, dtype=getattr(xp, np.dtype(output.dtype).name), **where))
        return cores


def _meta(volume: Volume, output: Output, ndim: int) -> Array:
    """An empty array of the kind that a map's chunks are."""
    data = volume.given.data
    like = data._meta if is_dask(data) and not is_lazy(data._meta) else None
    plain = like is None or isinstance(like, np.ndarray)
    return (np if plain else namespace(like)).empty((0,) * ndim, dtype=output.dtype)
