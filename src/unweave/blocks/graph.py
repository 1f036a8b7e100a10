"""Dask graphs with a task for each block. A task reads its own window, so halos never travel."""

import itertools
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from threading import Semaphore
from typing import Any

import numpy as np

from .._core import devices, progress, threadpool
from .._core.arrays import Array, as_array, copied, is_dask, is_lazy, namespace, to_host
from .._core.boxes import Box, extent, reduced, with_channels
from .._core.exhaustion import watched
from .._core.volume import Volume
from .._ops.grid import blank
from .layout import Block, Layout

Function = Callable[..., Any]
"""Called as ``function(scan, block, *extra)``, with the scan of the block's window."""


@dataclass(frozen=True)
class Output:
    """What a map is made of. It may have channels or components, but not both."""

    dtype: Any
    channels: bool = False
    """Whether it has the input's channels, where the input has them."""
    components: int = 0
    """How many it has along a first axis, as a field of vectors does."""

    def extra_axis(self, volume: Volume) -> tuple[int | None, int]:
        """Where it has an axis that is not spatial, and how long that is."""
        if self.components:
            return 0, self.components
        return volume.channel_axis if self.channels else None, volume.channels


@dataclass(frozen=True)
class Reduced:
    """An extra input, with one element for each `step` voxels along each axis."""

    array: Any
    step: tuple[int, ...]


@dataclass(frozen=True)
class Displaced:
    """An extra input that is a second volume, of which a block is handed the scan of any `box`."""

    volume: Volume
    box: Callable[[Block], Box]


@dataclass(frozen=True)
class Pending:
    """A value that a graph will give."""

    graph: Any
    key: Any


def map_blocks(
    function: Function,
    volume: Volume,
    layout: Layout,
    outputs: Sequence[Output],
    extra: Sequence[Any] = (),
    step: Sequence[int] | None = None,
) -> list[Any]:
    """Dask arrays of the maps that `function` makes, one for each of the `outputs`.

    It returns or yields them for the window or for its core, or gives None if all are 0. Each
    array of `extra` has any channels first, and is handed to it cut to the window; a `Pending`
    value is handed to it whole. With a `step`, the maps have one element for that many voxels
    along each axis.
    """
    import dask.array as da
    from dask.task_spec import Task, TaskRef

    steps = tuple(step or [1] * volume.ndim)
    axes = [output.extra_axis(volume) for output in outputs]
    maps = _Maps(function, tuple(outputs), tuple(axes), steps, volume.device != "cpu")
    blocks = layout.blocks
    name, graph = tasks(maps, volume, layout, list(blocks.values()), extra)
    arrays = []
    for number, (output, (axis, length)) in enumerate(zip(outputs, axes, strict=True)):
        own = f"map-{uuid.uuid4().hex}"
        chunks = [tuple(-(-n // s) for n in c) for c, s in zip(layout.chunks, steps, strict=True)]
        if axis is not None:
            chunks.insert(axis, (length,))
        layer = {}
        for i, place in enumerate(blocks):
            key = (own, *(place if axis is None else (*place[:axis], 0, *place[axis:])))
            layer[key] = Task(key, list.__getitem__, TaskRef((name, i)), number)
        whole = _topped(graph, name, own, layer)
        arrays.append(da.Array(whole, own, tuple(chunks), meta=_meta(volume, output, len(chunks))))
    return arrays


def tasks(
    function: Function,
    volume: Volume,
    layout: Layout,
    blocks: Sequence[Block],
    extra: Sequence[Any] = (),
) -> tuple[str, Any]:
    """A name, and a graph in which ``(name, i)`` is what `function` gives for block i."""
    from dask.delayed import Delayed
    from dask.highlevelgraph import HighLevelGraph
    from dask.task_spec import DataNode, List, Task, TaskRef

    name = f"block-{uuid.uuid4().hex}"
    ones = (1,) * volume.ndim
    sources = [
        a if isinstance(a, Reduced | Pending | Displaced) else Reduced(a, ones)
        for a in (*volume.arrays, *extra)
    ]
    work = _Work(function, _bare(volume), len(volume.arrays), layout.slots, layout.threads)
    layer: dict[Any, Any] = {f"work-{name}": DataNode(f"work-{name}", work)}
    for i, block in enumerate(blocks):
        readers = []
        for number, source in enumerate(sources):
            if isinstance(source, Pending):
                readers.append(TaskRef(source.key))
                continue
            if isinstance(source, Displaced):
                readers.append(_displaced_reader(source, block, layer, f"{number}-{name}", i))
                continue
            runs = [
                list(reduced(tuple(parts), [step] * len(parts)))
                for parts, step in zip(block.runs(volume.shape), source.step, strict=True)
            ]
            if source.array.ndim > volume.ndim:
                runs.insert(0 if number else volume.channel_axis or 0, [slice(None)])
            readers.append(_reader(source.array, runs, layer, f"{number}-{name}", i))
        layer[name, i] = Task((name, i), _run, TaskRef(f"work-{name}"), block, List(*readers))
    held = [s.array for s in sources if isinstance(s, Reduced) and is_dask(s.array)]
    held += [a for s in sources if isinstance(s, Displaced) for a in s.volume.arrays if is_dask(a)]
    held += [Delayed(s.key, s.graph, layer=s.key[0]) for s in sources if isinstance(s, Pending)]
    return name, HighLevelGraph.from_collections(name, layer, held)


def reduce_blocks(
    function: Function,
    volume: Volume,
    layout: Layout,
    merge: Callable[[list[Any]], Any],
    finish: Callable[[Any], Any],
    extra: Sequence[Any] = (),
    blocks: Sequence[Block] | None = None,
) -> Pending:
    """What `function` gives for each block, put together by `merge` a few at a time."""
    from dask.task_spec import List, Task, TaskRef

    blocks = list(layout.blocks.values()) if blocks is None else blocks
    name, graph = tasks(function, volume, layout, blocks, extra)
    own, keys = f"reduced-{uuid.uuid4().hex}", [(name, i) for i in range(len(blocks))]
    layer: dict[Any, Any] = {}
    while len(keys) > 1:
        groups = [keys[i : i + 4] for i in range(0, len(keys), 4)]
        keys = [(own, len(layer) + i) for i in range(len(groups))]
        layer |= {
            k: Task(k, merge, List(*map(TaskRef, g))) for k, g in zip(keys, groups, strict=True)
        }
    last = own, len(layer)
    layer[last] = Task(last, finish, TaskRef(keys[0]))
    return Pending(_topped(graph, name, own, layer), last)


def stacked(arrays: Sequence[Any]) -> Any:
    """Arrays of one shape along a new first axis: as a Dask array if they are lazy."""
    if not is_lazy(arrays[0]):
        return namespace(arrays[0]).stack(list(arrays))
    import dask.array as da

    meta = np.empty((0,) * arrays[0].ndim, arrays[0].dtype)
    return da.stack([a if is_dask(a) else da.from_array(a, name=False, meta=meta) for a in arrays])


def _bare(volume: Volume) -> Volume:
    return replace(volume, data=None, masks=(), held=None)


def _displaced_reader(
    source: Displaced, block: Block, layer: dict[Any, Any], name: str, number: int
) -> Any:
    from dask.task_spec import List, Task

    volume, box, readers = source.volume, source.box(block), []
    for k, array in enumerate(volume.arrays):
        index = box if k else with_channels(box, volume.channel_axis)
        readers.append(_reader(array, [[part] for part in index], layer, f"{k}-{name}", number))
    return Task(None, _Windows, _bare(volume), List(*readers))


def _topped(graph: Any, under: str, name: str, layer: dict[Any, Any]) -> Any:
    return type(graph)(graph.layers | {name: layer}, graph.dependencies | {name: {under}})


def _reader(
    array: Any, runs: list[list[slice]], layer: dict[Any, Any], name: str, number: int
) -> Any:
    """A task that gives those `runs` of `array` as a `_Window`. It adds others to `layer`."""
    from dask.task_spec import DataNode, List, Task, TaskRef

    if not is_dask(array):
        key = f"source-{name}"
        layer.setdefault(key, DataNode(key, array))
        pieces = [
            Task(None, tuple, List(TaskRef(key), index)) for index in itertools.product(*runs)
        ]
        return Task(None, _Window, List(*pieces), tuple(map(len, runs)))
    overlaps = [
        [overlap for part in parts for overlap in _overlaps(part, chunks)]
        for parts, chunks in zip(runs, array.chunks, strict=True)
    ]
    pieces = []
    for j, overlap in enumerate(itertools.product(*overlaps)):
        place, within = zip(*overlap, strict=True)
        piece = (f"piece-{name}", number, j)
        layer[piece] = Task(piece, _copy_of, TaskRef((array.name, *place)), within)
        pieces.append(Task(None, tuple, List(TaskRef(piece), ...)))
    return Task(None, _Window, List(*pieces), tuple(map(len, overlaps)))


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
    return part if part.shape == array.shape else copied(part)


@dataclass(frozen=True)
class _Window:
    """A grid of pieces, each an array with an index. They wait until there is room to read them."""

    pieces: list[tuple[Any, Any]]
    counts: tuple[int, ...]

    def read(self) -> Array:
        parts = [array[index] for array, index in self.pieces]
        masked = any(map(np.ma.isMaskedArray, parts))
        join = np.ma.concatenate if masked else namespace(parts[0]).concat
        for axis, n in reversed(list(enumerate(self.counts))):
            if n > 1:
                parts = [join(parts[i : i + n], axis=axis) for i in range(0, len(parts), n)]
        return parts[0]


@dataclass(frozen=True)
class _Windows:
    """A window of each array of a volume, which is without its arrays."""

    volume: Volume
    windows: list[_Window]

    def read(self) -> Any:
        return self.volume.scan(*(window.read() for window in self.windows))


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


def _run(work: _Work, block: Block, windows: list[Any]) -> Any:
    with (
        _gate(work.slots),
        threadpool.in_task(work.threads),
        progress.progress(None),
        devices.entered(work.volume.device),  # Dask's threads also run the caller's own tasks
    ):
        return watched(_read_and_work, work, block, windows)


def _read_and_work(work: _Work, block: Block, windows: list[Any]) -> Any:
    values = [w.read() if isinstance(w, _Window | _Windows) else w for w in windows]
    scan, extra = work.volume.scan(*values[: work.own]), values[work.own :]
    del values
    return work.function(scan, block, *extra)


@dataclass(frozen=True)
class _Maps:
    """A function of `map_blocks`, with what it gives cut to the block's core."""

    function: Function
    outputs: tuple[Output, ...]
    axes: tuple[tuple[int | None, int], ...]
    step: tuple[int, ...]
    to_host: bool

    def __call__(self, scan: Any, block: Block, *extra: Array) -> list[Array]:
        inner, cores = reduced(block.inner, self.step), []
        maps = self.function(scan, block, *extra)
        if maps is None:
            like = np.empty(0) if self.to_host else scan.data
            pairs = zip(self.outputs, self.axes, strict=True)
            return [_zeros(output, *axis, inner, like) for output, axis in pairs]
        for (axis, _), values in zip(self.axes, maps, strict=True):
            spatial = tuple(n for a, n in enumerate(values.shape) if a != axis)
            if spatial != extent(inner):
                values = _copy_of(values, with_channels(inner, axis))
            cores.append(to_host(values) if self.to_host else values)
            del values  # before the next is made
        return cores


def _zeros(output: Output, axis: int | None, length: int, box: Box, like: Array) -> Array:
    shape = extent(box) if axis is None else np.insert(extent(box), axis, length).tolist()
    return blank("zeros", shape, np.dtype(output.dtype).name, like)


def _meta(volume: Volume, output: Output, ndim: int) -> Array:
    """An empty array of the kind that a map's chunks are."""
    data = volume.data
    like = as_array(data._meta) if is_dask(data) and not is_lazy(data._meta) else None
    plain = like is None or isinstance(like, np.ndarray)
    return (np if plain else namespace(like)).empty((0,) * ndim, dtype=output.dtype)
