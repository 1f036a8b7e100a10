"""Time each command on a batch of small real images, beside the same calls from Python.

The images are crops of 256² from scikit-image's brick, grass and gravel. A command runs as a user
starts it, on one thread and on all. The loop in Python reads each file and makes the same maps on
one thread, but writes nothing and draws no report. The calls' first run, which compiles, is not
timed.

    python benchmarks/batch.py [COMMAND...] [--images 200]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from skimage import data

import unweave
from unweave import soar

SIDE = 256


def decompose(images):
    model = unweave.decompose(images[0]).model
    for image in images:
        for pattern in model.apply(image).patterns:
            pattern.energy()


def segment(images):
    model = unweave.SegmentationModel.fit(images)
    for image in images:
        model.apply(image).classes  # noqa: B018 (it is worked out when asked for)


def orient(images):
    for image in images:
        unweave.orient(image).tensor()


def destripe(images):
    for image in images:
        unweave.destripe(image)


def learn(images):
    book = soar.learn(images)
    for image in images:
        book.assign(image)


LOOPS = {
    "decompose": decompose,
    "segment": segment,
    "orient": orient,
    "destripe": destripe,
    "soar learn": learn,
}


def crops(folder, count):
    rng, sources = np.random.default_rng(0), (data.brick(), data.grass(), data.gravel())
    paths = [folder / f"{number:04}.png" for number in range(count)]
    for number, path in enumerate(paths):
        y, x = rng.integers(0, 512 - SIDE, 2)
        unweave.write(path, sources[number % 3][y : y + SIDE, x : x + SIDE])
    return paths


def in_python(name, paths):
    start = time.perf_counter()
    with unweave.threads(1):
        LOOPS[name]([unweave.read(path) for path in paths])
    return time.perf_counter() - start


def as_command(name, paths, threads):
    with tempfile.TemporaryDirectory() as output:
        line = [sys.executable, "-m", "unweave", *name.split(), *paths, "-qo", output]
        start = time.perf_counter()
        subprocess.run([*line, f"--threads={threads}"], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", choices=LOOPS)
    parser.add_argument("--images", type=int, default=200)
    arguments, cores = parser.parse_args(), os.process_cpu_count()
    print(f"| Command | One image | {arguments.images}, in Python | One thread | {cores} | Gain |")
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        paths = crops(Path(folder), arguments.images)
        for name in arguments.commands or LOOPS:
            in_python(name, paths[:3])
            as_command(name, paths[:3], 1)
            times = [as_command(name, paths[:1], cores), in_python(name, paths)]
            times += [as_command(name, paths, threads) for threads in (1, cores)]
            cells = " | ".join(f"{seconds:.1f} s" for seconds in times)
            print(f"| `{name}` | {cells} | {times[2] / times[3]:.2f} |", flush=True)
