"""Time and peak memory from disk to disk, on one machine and on a cluster of processes.

The volume has three regions: fibres, a laminate and a foam, the same at every size, and noise.
A size of 1024 needs about 25 GB of disk in the working folder.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

TILE = 128
IN_MEMORY = """
import sys, time, numpy, unweave
volume = numpy.load(sys.argv[2])
def run():
    if sys.argv[1] == "segment":
        return unweave.segment(volume)
    for pattern in unweave.decompose(volume).patterns:
        pattern.energy()
run()
start = time.perf_counter()
run()
print(time.perf_counter() - start)
"""


def generate(path, size):
    from generated import solids

    rng, shape = np.random.default_rng(7), (TILE,) * 3
    makers = (solids.fibres, 7), (solids.laminate, 9), (solids.foam, 14)
    tiles = [solids.standardised(make(shape, rng, length)) for make, length in makers]
    volume = np.lib.format.open_memmap(path, "w+", np.uint8, (size,) * 3)
    y, x = np.ogrid[:size, :size]
    for z in range(size):
        turn = np.arctan2(y - size / 2, x - size / 2 + 0.2 * (z - size / 2))
        planes = [tile[z % TILE][y % TILE, x % TILE] for tile in tiles]
        plane = np.choose(np.floor(turn * 1.5 / np.pi).astype(int) % 3, planes)
        volume[z] = (128 + 25 * plane + 6 * rng.standard_normal(plane.shape, "f4")).clip(0, 255)


def command(*arguments):
    """The seconds and the peak resident bytes of a run, and what it printed."""
    start = time.perf_counter()
    words = [sys.executable, "-m", "unweave", *map(str, arguments), "--quiet", "--force"]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(words)} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024, printed.splitlines()[0]


def volume_of(folder, size):
    """A child makes it: a process's peak size is handed down to those that it starts."""
    path = folder / f"volume-{size}.npy"
    if not path.exists():
        subprocess.run([sys.executable, __file__, "--generate", path, "--sizes", str(size)])
    return path


def one_machine(folder, job, sizes, memory, suffix):
    words = [sys.executable, "-c", IN_MEMORY, job, volume_of(folder, 256)]
    reference = float(subprocess.check_output(words)) / 256**3
    print(f"{job}: 256³ in memory, from Python, {1e9 * reference:.0f} ns a voxel", flush=True)
    for size in sizes:
        flags = "-o", folder / "out", "--memory", memory, "--format", suffix
        seconds, peak, title = command(job, volume_of(folder, size), *flags)
        shutil.rmtree(folder / "out")
        each = seconds / size**3
        print(
            f"  {size}³ {seconds:6.1f} s {1e9 * each:4.0f} ns a voxel {each / reference:4.2f}x "
            f"{peak / 1e9:5.2f} GB  {re.sub('^.*?: ', '', title)}",
            flush=True,
        )


def cluster(folder, job, size, memory):
    from distributed import LocalCluster

    import unweave

    first, alone = None, None
    for workers, killed in ((1, False), (2, False), (2, True)):
        options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
        with LocalCluster(n_workers=workers, threads_per_worker=1, **options) as local:
            flags = "--scheduler", local.scheduler_address, "--format", "ome.zarr"
            flags += "--memory", memory, "-o", folder / "out"
            command(job, volume_of(folder, 256), *flags)  # the workers load their kernels
            if killed:
                threading.Timer(alone / 3, os.kill, (local.workers[0].pid, 9)).start()
            seconds, peak, _ = command(job, volume_of(folder, size), *flags)
        name = "labels" if job == "segment" else "pattern-1"
        part = unweave.read(folder / "out" / f"{name}.ome.zarr", lazy=True).data[:, size // 3]
        first, alone = part if first is None else first, alone or seconds
        gap = np.abs(part.astype(float) - first)
        print(
            f"{job} {size}³, {workers} worker(s){', one killed' * killed}: {seconds:.1f} s, "
            f"{alone / seconds:.2f}x, client {peak / 1e9:.2f} GB, "
            + (f"{np.mean(gap == 0):.3%} equal" if job == "segment" else "")
            + (f"within {gap.max() / first.max():.2%}" if job == "decompose" else ""),
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", default=["decompose", "segment"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[256, 512, 1024])
    parser.add_argument("--memory", default="4GB")
    parser.add_argument("--format", default="ome.zarr")
    parser.add_argument("--cluster", action="store_true", help="one worker against two")
    parser.add_argument("--folder", type=Path, help="where the volumes are kept between runs")
    parser.add_argument("--generate", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.generate:
        return generate(options.generate, *options.sizes)
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        folder = (options.folder or Path(scratch)).absolute()
        for job in options.jobs:
            if options.cluster:
                cluster(folder, job, options.sizes[-1], options.memory)
            else:
                one_machine(folder, job, options.sizes, options.memory, options.format)
    return None


if __name__ == "__main__":
    main()
