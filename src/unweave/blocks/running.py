"""Run the tasks of a graph on local threads or on the caller's cluster, and report progress."""

from collections.abc import Sequence
from typing import Any

from .. import _threads
from .._progress import report
from .graph import Function, tasks
from .layout import Block, Layout
from .resources import client
from .volume import Volume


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


def run(graph: Any, keys: Sequence[Any], step: str, *, local: bool = False) -> list[Any]:
    """The values of `keys` in a Dask graph. Each that is finished is reported as part of `step`."""
    report(step, 0, len(keys))
    graph = graph.cull(set(keys))
    cluster = None if local else client()
    if cluster is None:
        return _on_threads(graph, list(keys), step)
    from distributed import as_completed

    futures = cluster.get(graph, list(keys), sync=False)
    try:
        for done, future in enumerate(as_completed(futures), start=1):
            if future.status == "error":
                future.result()
            report(step, done, len(keys))
        return cluster.gather(futures)
    finally:
        cluster.cancel(futures)


def _on_threads(graph: Any, keys: list[Any], step: str) -> list[Any]:
    from dask.threaded import get

    left = set(keys)

    def finished(key: Any, *_: Any) -> None:
        if key in left:
            left.remove(key)
            report(step, len(keys) - len(left), len(keys))

    callbacks = [(None, None, None, finished, None)]
    return list(get(graph, keys, num_workers=_threads.count(), callbacks=callbacks))
