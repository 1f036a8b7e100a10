"""Time and memory of `unweave.segment`, beside scikit-image's features with scikit-learn's k-means.

    python benchmarks/segment_speed.py [--sizes 512x512 2048x2048 256x256x256] [--repeats 3]

Each method runs in a process of its own on the same generated mosaic, after a small run that
loads its code. Time is the best of the repeats. Memory is the peak resident size above what the
process held before the first.
"""

import argparse
import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil
from generated import solids
from generated.scoring import accuracy

import unweave

CLASSES = 4


def peer(image):
    from skimage.feature import multiscale_basic_features
    from sklearn.cluster import KMeans

    features = multiscale_basic_features(image)
    rows = features.reshape(-1, features.shape[-1])
    return KMeans(CLASSES, random_state=0).fit_predict(rows).reshape(image.shape)


def given(image):
    return unweave.segment(image, CLASSES).labels


def found(image):
    return unweave.segment(image).labels


def measure(method, image, repeats):
    """Seconds, peak bytes and labels."""
    method(solids.solid_mosaic((192, 192) if image.ndim == 2 else (48, 48, 48), 2)[0])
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
            labels = method(image)
            times.append(time.perf_counter() - start)
    finally:
        done.set()
        watcher.join()
    return min(times), max(max(sizes) - sizes[0], 1), labels


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=["512x512", "2048x2048", "256x256x256"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for size in options.sizes:
        image, truth = solids.solid_mosaic(tuple(map(int, size.split("x"))), CLASSES)
        seconds, memory = {}, {}
        for method in (peer, given, found):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                run = pool.submit(measure, method, image, options.repeats)
                seconds[method], memory[method], labels = run.result()
            print(
                f"{size} {method.__name__}: {seconds[method]:.2f} s, "
                f"{memory[method] / 1e6:.0f} MB, "
                f"accuracy {100 * accuracy(np.ravel(labels)[::7], truth.ravel()[::7]):.1f}",
                flush=True,
            )
        print(
            f"{size}: with K given {seconds[peer] / seconds[given]:.1f} times as fast as the peer, "
            f"in {memory[given] / memory[peer]:.2f} of its memory; finding K takes "
            f"{seconds[found] / seconds[given]:.1f} times as long"
        )


if __name__ == "__main__":
    main()
