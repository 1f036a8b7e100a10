"""Tasks that write: each puts its own part somewhere, and sends nothing back."""

import itertools
import os
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from .._core import memory, progress, threadpool
from .._core.boxes import Box
from .resources import client
from .running import run


class Sink(Protocol):
    """Takes the boxes of one array, in any process. A box may come twice."""

    def holds(self, box: Box) -> bool: ...

    def put(self, box: Box, values: Any) -> None: ...


def shared(folder: Path) -> bool:
    """Whether tasks can write in `folder`: a cluster's workers may have other disks."""
    cluster = client()
    return cluster is None or all(cluster.run(os.path.isdir, os.fspath(folder)).values())


def store(pairs: Sequence[tuple[Any, Sink]], step: str) -> None:
    """Give each sink the chunks of its Dask array that it lacks. Shared tasks are run once."""
    if not pairs:
        return
    from dask.highlevelgraph import HighLevelGraph
    from dask.task_spec import DataNode, Task, TaskRef

    name = f"store-{uuid.uuid4().hex}"
    layer: dict[Any, Any] = {}
    keys = []
    for number, (array, sink) in enumerate(pairs):
        put = f"sink-{number}-{name}"
        layer[put] = DataNode(put, sink.put)
        edges = [np.cumsum([0, *chunks]).tolist() for chunks in array.chunks]
        runs = [itertools.starmap(slice, itertools.pairwise(marks)) for marks in edges]
        for place, box in zip(np.ndindex(array.numblocks), itertools.product(*runs), strict=True):
            if not sink.holds(box):
                keys.append(key := (name, number, *place))
                layer[key] = Task(key, _call, TaskRef(put), box, TaskRef((array.name, *place)))
    if keys:
        run(HighLevelGraph.from_collections(name, layer, [array for array, _ in pairs]), keys, step)


def each(
    function: Callable[[Any], None], items: Sequence[Any], step: str, held: int, folder: Path
) -> None:
    """Call `function` on each item. A call holds that many bytes, and writes in `folder`."""
    from dask.highlevelgraph import HighLevelGraph
    from dask.task_spec import DataNode, Task, TaskRef

    name = f"each-{uuid.uuid4().hex}"
    common = f"function-{name}"
    keys = [(name, i) for i in range(len(items))]
    layer: dict[Any, Any] = {common: DataNode(common, function)}
    for key, item in zip(keys, items, strict=True):
        layer[key] = Task(key, _call, TaskRef(common), item)
    with threadpool.threads(min(threadpool.count(), max(1, memory.budget() // held))):
        run(HighLevelGraph.from_collections(name, layer), keys, step, local=not shared(folder))


def _call(function: Callable[..., None], *arguments: Any) -> None:
    with threadpool.in_task(1), progress.progress(None):
        function(*arguments)
