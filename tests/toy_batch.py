"""A command over many inputs that notes who has each, and misbehaves as their names say.

From the third input on, the first process holds back until a worker has one.
"""

import multiprocessing
import os
import time
from pathlib import Path

import typer

from unweave import cli
from unweave._core import threadpool
from unweave.cli import loop
from unweave.cli.inputs import Reading
from unweave.cli.options import Inputs, blockwise
from unweave.cli.output import Destination
from unweave.errors import InputError

app = typer.Typer(pretty_exceptions_enable=False)


def wait_for(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def workers():
    return [int(path.suffix[1:]) for path in Path().glob("worker.*")]


def one(path, folder):
    folder.path("name.txt").write_text(path.name)
    if multiprocessing.parent_process():
        Path(f"worker.{os.getpid()}").touch()
        if path.stem.startswith("dies"):
            os._exit(9)
        if path.stem.startswith("full"):
            raise OSError(28, "No space left on device", str(folder.path("name.txt")))
        wait_for(lambda: not Path("hold").exists())
    elif multiprocessing.active_children():
        wait_for(workers)
    if path.stem.startswith("bad"):
        raise InputError(f"{path.name} is bad")
    folder.summary({"process": os.getpid(), "threads": threadpool.count()})
    return path.name


@app.command()
@blockwise
def toy(inputs: Inputs, output: Destination, reading: Reading) -> None:
    with output.open(inputs, writes=["name.txt"]) as results:
        results.batch.check(reading)
        done = loop.each(results, one)
    print(*(name for _, name in done))
    results.batch.finish()


if __name__ == "__main__":
    cli.app, loop._START = app, 1e-9
    cli.main()
