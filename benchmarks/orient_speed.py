"""The time of `orient` beside the structure-tensor package's, and its memory from disk to disk.

The inputs are crossed fibres in noise. Both sides give the directions at every voxel. On one core
the package runs its plain functions at σ = 1 and ρ = 4; on all, the quicker of those and its own
parallel driver. The large run needs 8 GB of disk in the working folder.
"""

import argparse
import os
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import structure_tensor as package
from large import command
from scipy import ndimage
from structure_tensor.multiprocessing import parallel_structure_tensor_analysis

import unweave


def fibres(shape):
    """Periodic tiles of noise that is drawn out along two ways, with fresh noise on top."""
    rng, ndim = np.random.default_rng(0), len(shape)
    tile = sum(
        ndimage.gaussian_filter(rng.standard_normal((128,) * ndim, "f4"), sigma, mode="wrap").clip(
            0
        )
        for sigma in (np.roll([8, 1, 1][:ndim], turn) for turn in (0, 1))
    )
    image = np.tile((60 + 25 * tile / tile.std()).clip(0, 200).astype("u1"), np.array(shape) // 128)
    return image + rng.integers(0, 40, shape, "u1")


def plain(image):
    if image.ndim == 2:
        return package.eig_special_2d(package.structure_tensor_2d(image, 1.0, 4.0))
    return package.eig_special_3d(package.structure_tensor_3d(image, 1.0, 4.0))


def in_parallel(image):
    devices = ["cpu"] * os.process_cpu_count()
    return parallel_structure_tensor_analysis(image, 1.0, 4.0, devices=devices)


def seconds(function, image):
    times = []
    for _ in range(3 if image.ndim == 2 else 1):
        start = time.perf_counter()
        function(image)
        times.append(time.perf_counter() - start)
    return min(times)


def compare(shape):
    image = fibres(shape).astype(np.float32)
    unweave.orient(image[(slice(0, 40),) * image.ndim])  # so that nothing is left to compile
    with unweave.threads(1):
        ours, theirs = seconds(unweave.orient, image), seconds(plain, image)
    rows = [(1, ours, theirs)]
    theirs = min(theirs, seconds(in_parallel, image)) if image.ndim == 3 else theirs
    rows.append((os.process_cpu_count(), seconds(unweave.orient, image), theirs))
    for cores, ours, theirs in rows:
        size = " x ".join(map(str, shape))
        print(
            f"| {size} | {cores} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f} |",
            flush=True,
        )


def from_disk(size, memory):
    with tempfile.TemporaryDirectory(dir=".") as name:
        np.save(scan := Path(name, "scan.npy"), fibres((size,) * 3))
        taken, peak, _ = command("orient", scan, "-o", Path(name, "out"), "--memory", memory)
    print(f"{size}³ under --memory {memory}, every map: {taken:.0f} s, peak {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["speed", "memory"])
    parser.add_argument("--size", type=int, default=512, help="of the large run: a multiple of 128")
    parser.add_argument("--memory", default="2GB")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # the package divides by 0 in flat places
    if arguments.only != "speed":  # first: a child's peak starts at the size of its parent
        from_disk(arguments.size, arguments.memory)
    if arguments.only != "memory":
        print("| Size | Cores | orient | structure-tensor | Ratio |\n" + "| --- " * 5 + "|")
        compare((2048, 2048))
        compare((256, 256, 256))
