"""Run the tasks of a graph on local threads or on the caller's cluster, and report progress."""

import logging
import uuid
from collections.abc import Sequence
from queue import Empty, SimpleQueue
from typing import Any

from .._core import threadpool
from .._core.arrays import Array, namespace
from .._core.boxes import Box
from .._core.progress import report
from .._core.volume import Volume
from .graph import Function, tasks
from .layout import Block, Layout
from .resources import client, reachable

_PATIENCE = 5.0  # seconds without a result, after which a cluster is asked for its workers
_log = logging.getLogger("unweave")


def gather(
    function: Function,
    volume: Volume,
    layout: Layout,
    step: str,
    extra: Sequence[Any] = (),
    blocks: Sequence[Block] | None = None,
) -> list[Any]:
    """What ``function(scan, block, *beside)`` gives for each block: something small.

    The `blocks` are those of the layout, unless they are given.
    """
    blocks = list(layout.blocks.values()) if blocks is None else blocks
    name, graph = tasks(function, volume, layout, blocks, extra)
    return run(graph, [(name, i) for i in range(len(blocks))], step, local=not volume.lazy)


def in_boxes(function: Function, volume: Volume, boxes: Sequence[Box], step: str) -> list[Any]:
    """The same for any small `boxes`, which have no halo."""
    if not volume.lazy or not boxes:  # a graph would take longer than the work
        report(step)
        return threadpool.parallel(lambda box: function(volume.part(box), Block(box, box)), boxes)
    layout = Layout.single(volume, threadpool.count())
    return gather(function, volume, layout, step, blocks=[Block(box, box) for box in boxes])


def computed(arrays: Sequence[Any], step: str) -> list[Array]:
    """Dask `arrays` in memory, by this process's threads. The tasks that they share run once."""
    from dask.array.core import slices_from_chunks
    from dask.core import flatten
    from dask.highlevelgraph import HighLevelGraph

    keys = [key for array in arrays for key in flatten(array.__dask_keys__())]
    chunks = run(HighLevelGraph.merge(*(a.dask for a in arrays)), keys, step, local=True)[::-1]
    wholes = []
    for array in arrays:
        like = chunks[-1]
        wholes.append(namespace(like).empty(array.shape, dtype=like.dtype, device=like.device))
        for index in slices_from_chunks(array.chunks):
            wholes[-1][index] = chunks.pop()
    return wholes


def run(graph: Any, keys: Sequence[Any], step: str, *, local: bool = False) -> list[Any]:
    """The values of `keys` in a Dask graph. Each that is finished is reported as part of `step`."""
    report(step, 0, len(keys))
    graph = graph.cull(set(keys))
    cluster = None if local else client()
    if cluster is None:
        return _on_threads(graph, list(keys), step)
    with reachable(cluster):
        return _on_cluster(cluster, graph, keys, step)


def await_worker(volume: Volume) -> None:
    """Wait aloud until the caller's cluster has a worker. Only a task makes one scale up."""
    if volume.lazy and (cluster := client()) and not cluster.nthreads():
        with reachable(cluster):
            key = f"greeting-{uuid.uuid4().hex}"
            _on_cluster(cluster, {key: (int,)}, [key], "Waiting for a worker")


def _on_cluster(cluster: Any, graph: Any, keys: Sequence[Any], step: str) -> list[Any]:
    # A result that stayed on its worker would be worked out again if that worker were lost.
    futures = cluster.get(graph, list(keys), sync=False)
    values: dict[Any, Any] = {}
    done: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(done.put)
    alone = False
    try:
        while len(values) < len(keys):
            try:
                future = done.get(timeout=_PATIENCE)
            except Empty:
                before, alone = alone, not cluster.nthreads()
                if alone and not before:
                    _log.warning("Waiting for a worker to join %s", cluster.scheduler.address)
                continue
            values[future.key], alone = future.result(), False
            future.release()
            report(step, len(values), len(keys))
    finally:
        if cluster.status == "running":
            cluster.cancel([future for future in futures if future.key not in values])
    return [values[key] for key in keys]


def _on_threads(graph: Any, keys: list[Any], step: str) -> list[Any]:
    from dask.threaded import get

    left = set(keys)

    def finished(key: Any, *_: Any) -> None:
        if key in left:
            left.remove(key)
            report(step, len(keys) - len(left), len(keys))

    callbacks = [(None, None, None, finished, None)]
    return list(get(graph, keys, num_workers=threadpool.count(), callbacks=callbacks))
