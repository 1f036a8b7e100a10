"""Time and memory of `decompose` and of the filter bank, beside a careful SciPy baseline.

The baseline is float32, makes one forward transform, computes each radial and angular term once,
and then takes ``abs(scipy.fft.ifftn(..., workers=-1))`` for every band of the paper's bank.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import scipy.fft
import skimage.data
from scipy import ndimage

import unweave
from unweave import datasets, distances


def baseline(image):
    bank = unweave.FilterBank()
    spectrum = scipy.fft.fftn(image, workers=-1)
    f = np.ix_(*(np.fft.fftfreq(n).astype(np.float32) for n in image.shape))
    radius = np.sqrt(sum(axis**2 for axis in f))
    radius.flat[0] = 1e-9
    s, sigma = np.log(2) / np.sqrt(2 * np.log(2)), np.radians(25)
    radials = [np.exp(np.log(radius * n) ** 2 * float(-0.5 / s**2)) for n in bank.wavelengths]
    for direction in bank.directions(image.ndim):
        cosine = sum(axis * d for axis, d in zip(f, direction, strict=True)) / radius
        turned = spectrum * np.exp(np.arccos(np.clip(cosine, -1, 1)) ** 2 * float(-0.5 / sigma**2))
        for radial in radials:
            np.abs(scipy.fft.ifftn(turned * radial, workers=-1, overwrite_x=True))


def scene(name, shape):
    rng = np.random.default_rng(1)
    if name == "grains":  # every band has power in it: the hardest case for skipping any
        return ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), 1.0)
    if len(shape) == 3:
        return datasets.composite(max(shape), 1).image[tuple(map(slice, shape))].copy()
    photos = [skimage.data.brick(), skimage.data.grass(), skimage.data.gravel()]
    tiles = [np.tile(photo, (shape[0] // 512 + 1, shape[1] // 1536 + 1)) for photo in photos]
    mosaic = np.hstack([tile[:, : shape[1] // 3 + 1] for tile in tiles])[: shape[0], : shape[1]]
    return mosaic + rng.standard_normal(shape, np.float32)


def with_maps(image, **options):
    for pattern in unweave.decompose(image, **options).patterns:
        pattern.energy()


def all_bands(image, **options):
    for _ in unweave.FilterBank().energies(image, **options):
        pass


JOBS = {
    "grouping": unweave.decompose,
    "paper's grouping": lambda image: unweave.decompose(image, grouping="paper"),
    "grouping and maps": with_maps,
    "paper's, and maps": lambda image: with_maps(image, grouping="paper"),
    "every band": all_bands,
    "every band, wrapped": lambda image: all_bands(image, boundary="wrap"),
}


def seconds(job, *arguments, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job(*arguments)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare(shape, scenes, jobs, repeats):
    reference = seconds(baseline, scene("grains", shape), repeats=repeats if len(shape) == 2 else 1)
    print(f"{shape}: baseline {reference:.2f} s")
    for name in scenes:
        image = scene(name, shape)
        for label in jobs:
            tracemalloc.start()
            JOBS[label](image)  # which also compiles
            copies = tracemalloc.get_traced_memory()[1] / image.nbytes
            tracemalloc.stop()
            spent = seconds(JOBS[label], image, repeats=repeats)
            print(
                f"  {name:10} {label:20} {spent:6.2f} s {reference / spent:5.1f}x "
                f"{1e9 * spent / image.size:5.0f} ns a voxel {copies:5.1f} copies"
            )


def histograms():
    maps = np.array([e for _, e in unweave.FilterBank().energies(datasets.case("textures").image)])
    low, span = maps.min((1, 2, 3), keepdims=True), np.ptp(maps, axis=(1, 2, 3), keepdims=True)
    bins = np.minimum((maps - low) / span * 16, 15).astype(np.intp).reshape(len(maps), -1)

    def loop():
        for i, row in enumerate(bins * 16):
            for other in bins[i + 1 :]:
                np.bincount(row + other, minlength=256)

    reference, ways = seconds(loop), [b.direction for b in unweave.FilterBank().bands((64,) * 3)]
    print(f"92 maps of 64³: bincount loop {reference:.2f} s")
    for name in ("mutual_information", "correlation_ratio", "toussaint", "lin"):
        spent = seconds(distances.matrix, maps, name, ways, None, repeats=3)
        print(f"  {name:31} {spent:6.2f} s {reference / spent:5.1f}x")
    for name in ("rgff", "correlation_roi", "mutual_information_roi"):
        line = f"  {name:23} a pair, ns a voxel:"
        for size in (32, 64, 128, 192):
            pair = [
                ndimage.gaussian_filter(np.abs(scene("grains", (size,) * 3)), s) for s in (1, 2)
            ]
            line += (
                f" {size}³ {1e9 * seconds(unweave.distance, *pair, name, repeats=3) / size**3:.0f}"
            )
        print(line)


def start_up():
    def run(*arguments):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "brick.png")
        unweave.write(path, skimage.data.brick())
        command = ["decompose", str(path), "-o", str(Path(folder, "out")), "--force", "--quiet"]
        whole = seconds(run, "-m", "unweave", *command, repeats=7)
        twice = "import sys; from unweave.cli import run; run(sys.argv[1:]); run(sys.argv[1:])"
        work = seconds(run, "-c", twice, *command, repeats=7) - whole
    peers = seconds(
        run, "-c", "from skimage.filters import gabor; import sklearn.cluster", repeats=7
    )
    print(f"unweave decompose at 512²: {whole:.2f} s, of which start-up {whole - work:.2f} s")
    print(f"importing scikit-image's filters and scikit-learn's clustering: {peers:.2f} s")


SHAPES = {
    "3d": (256, 256, 256),
    "prime": (251, 241, 239),
    "2d": (2048, 2048),
    "thin": (5, 1000, 1000),
}


def main():
    parts = [*SHAPES, "distances", "start"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for part in options.only:
        if part in SHAPES:
            scenes = ["grains"] if part == "thin" else ["mixed", "grains"]
            compare(SHAPES[part], scenes, options.jobs, options.repeats)
        else:
            {"distances": histograms, "start": start_up}[part]()


if __name__ == "__main__":
    main()
