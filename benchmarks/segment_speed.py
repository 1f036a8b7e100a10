"""Time and memory of `unweave.segment`, beside scikit-image's features with scikit-learn's k-means.

    python benchmarks/segment_speed.py DATA [--sizes 512x512 2048x2048 256x256x256] [--repeats 3]

Each method runs in a process of its own on the same real images, tiled to size, after a small run
that loads its code. Time is the best of the repeats. Memory is the peak resident size above what
the process held before the first.
"""

import argparse
import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
from generated import solids
from segment_accuracy import brodatz_cases, outex_cases, prague_cases
from segment_scribbles import tiled

import unweave


def cases(data, shape):
    """Each one's name, image and number of classes."""
    if len(shape) == 3:
        for name, count in (("cement_128x128x128", 3), ("100_fiberform", 2)):
            yield (
                name,
                tiled(np.asarray(unweave.read(data / "scans" / f"{name}.tif")), shape),
                count,
            )
        return
    mosaics = {
        "Brodatz": list(islice(brodatz_cases(data), 3))[-1],
        "Outex": next(outex_cases(data)),
        "Prague": next(prague_cases(data)),
    }
    for name, (image, truth) in mosaics.items():
        grey = np.atleast_3d(np.asarray(image)).mean(axis=-1, dtype=np.float32)
        yield name, tiled(grey, shape), len(np.unique(truth))
    for name, count in (("textures/steel-0007", 4), ("phases/sandstone-000", 2)):
        yield name, tiled(np.asarray(unweave.read(data / "real" / f"{name}.png")), shape), count


def peer(image, count):
    from skimage.feature import multiscale_basic_features
    from sklearn.cluster import KMeans

    features = multiscale_basic_features(image)
    rows = features.reshape(-1, features.shape[-1])
    return KMeans(count, random_state=0).fit_predict(rows).reshape(image.shape)


def given(image, count):
    return unweave.segment(image, count).labels


def found(image, count):
    return unweave.segment(image).labels


def measure(method, image, count, repeats):
    """Seconds and peak bytes."""
    method(solids.solid_mosaic((192, 192) if image.ndim == 2 else (48, 48, 48), 2)[0], 2)
    process, done, times = psutil.Process(), threading.Event(), []
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        for _ in range(repeats):
            start = time.perf_counter()
            method(image, count)
            times.append(time.perf_counter() - start)
    finally:
        done.set()
        watcher.join()
    return min(times), max(max(sizes) - sizes[0], 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", nargs="+", default=["512x512", "2048x2048", "256x256x256"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for size in options.sizes:
        for name, image, count in cases(options.data, tuple(map(int, size.split("x")))):
            seconds, memory = {}, {}
            for method in (peer, given, found):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    run = pool.submit(measure, method, image, count, options.repeats)
                    seconds[method], memory[method] = run.result()
            print(
                f"{size} {name}: with K given {seconds[given]:.2f} s, "
                f"{seconds[peer] / seconds[given]:.1f} times as fast as the peer, "
                f"in {memory[given] / memory[peer]:.2f} of its memory; finding K takes "
                f"{seconds[found] / seconds[given]:.1f} times as long",
                flush=True,
            )


if __name__ == "__main__":
    main()
