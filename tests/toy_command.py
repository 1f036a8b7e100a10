"""A command that scales its input by blocks, and notes each block's process in ``blocks.txt``.

With ``TOY_SIGNAL`` set, the process that has the sixth block gets that signal, once.
"""

import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import typer

import unweave
from unweave import blocks, cli
from unweave._core.arrays import is_lazy, to_host
from unweave._core.volume import Volume
from unweave.cli.inputs import Reading
from unweave.cli.options import Input, blockwise
from unweave.cli.output import Destination

CUTS = (0, 32, 64), (0, 32, 64), (0, 32, 64, 96)

app = typer.Typer(pretty_exceptions_enable=False)
opened = []


def scaled(folder, gain, scan, _):
    with (folder / "blocks.txt").open("a") as log:
        log.write(f"{os.getpid()}\n")
    late = len((folder / "blocks.txt").read_text().split()) >= 6
    if late and "TOY_SIGNAL" in os.environ and not (folder / "signalled").exists():
        (folder / "signalled").touch()
        os.kill(os.getpid(), int(os.environ["TOY_SIGNAL"]))
        time.sleep(0.2)
    values = scan.data[0] if scan.mask is None else scan.data[0] * scan.mask
    return np.float32(gain) * values, (values % 2).astype(np.uint8)


def corner(values):
    return values[-1, -1, -1]


@app.command()
@blockwise
def toy(path: Input, output: Destination, reading: Reading, gain: int = 2) -> None:
    with output.open([path], writes=["scaled.*", "odd.*"]) as results:
        opened.append(image := reading.open(path, cost=20))
        results.summary({"fitted_before": results.kept("fit").exists()})
        results.kept("fit").touch()
        work = partial(scaled, Path.cwd(), gain)
        if is_lazy(image.data):
            layout = blocks.Layout(CUTS, (0, 0, 0), 1, 1)
            kinds = [blocks.Output("f4"), blocks.Output("u1")]
            maps = blocks.map_blocks(work, Volume.of(image), layout, kinds)
        else:
            maps = work(Volume.of(to_host(image.data)).whole(), None)
        written = results.write_all(dict(zip(["scaled", "odd"], maps, strict=True)), image)
        results.summary({"corner": corner(written["scaled"])})


if __name__ == "__main__":
    cli.app = app
    with unweave.memory("1MB"):
        cli.main()
