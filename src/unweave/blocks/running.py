"""Run the tasks of a graph on local threads or on the caller's cluster, and report progress."""

from collections.abc import Sequence
from typing import Any

from .. import _threads
from .._array import Array, namespace
from .._progress import report
from .graph import Function, tasks
from .layout import Block, Layout
from .resources import client
from .volume import Box, Volume


def gather(
    function: Function,
    volume: Volume,
    layout: Layout,
    step: str,
    beside: Sequence[Any] = (),
    blocks: Sequence[Block] | None = None,
) -> list[Any]:
    """What ``function(scan, block, *beside)`` gives for each block: something small.

    The `blocks` are those of the layout, unless they are given.
    """
    blocks = list(layout.blocks.values()) if blocks is None else blocks
    name, graph = tasks(function, volume, layout, blocks, beside)
    return run(graph, [(name, i) for i in range(len(blocks))], step, local=not volume.lazy)


def in_boxes(function: Function, volume: Volume, boxes: Sequence[Box], step: str) -> list[Any]:
    """The same for any small `boxes`, which have no halo."""
    layout = Layout.single(volume, _threads.count())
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
    from distributed import as_completed

    # A result that stayed on its worker would be worked out again if that worker were lost.
    waiting, values = as_completed(cluster.get(graph, list(keys), sync=False)), {}
    try:
        for future in waiting:
            values[future.key] = future.result()
            future.release()
            report(step, len(values), len(keys))
    finally:
        cluster.cancel(list(waiting.futures))
    return [values[key] for key in keys]


def _on_threads(graph: Any, keys: list[Any], step: str) -> list[Any]:
    from dask.threaded import get

    left = set(keys)

    def finished(key: Any, *_: Any) -> None:
        if key in left:
            left.remove(key)
            report(step, len(keys) - len(left), len(keys))

    callbacks = [(None, None, None, finished, None)]
    return list(get(graph, keys, num_workers=_threads.count(), callbacks=callbacks))
