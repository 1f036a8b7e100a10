"""`decompose` with its maps on a GPU, beside the baseline on that GPU and unweave on two cores.

The baseline is that of decompose_speed.py, in the device's own library. The script also checks that
the device's maps match the CPU's. ``--device torch:cpu --size 64`` tries it without a GPU.
"""

import argparse
import math
import time

import numpy as np

import unweave
from unweave import datasets
from unweave._core import devices
from unweave._core.arrays import namespace, to_device, to_host


def baseline(image):
    xp, bank = namespace(image), unweave.FilterBank()
    spectrum = xp.fft.fftn(image)
    axes = np.ix_(*(np.fft.fftfreq(n).astype(np.float32) for n in image.shape))
    f = [to_device(axis, image) for axis in axes]
    radius = xp.clip(xp.sqrt(sum(axis**2 for axis in f)), min=1e-9)
    s, sigma = math.log(2) / math.sqrt(2 * math.log(2)), math.radians(25)
    radials = [xp.exp(xp.log(radius * n) ** 2 * (-0.5 / s**2)) for n in bank.wavelengths]
    for direction in bank.directions(image.ndim):
        cosine = sum(axis * d for axis, d in zip(f, direction, strict=True)) / radius
        turned = spectrum * xp.exp(xp.acos(xp.clip(cosine, -1.0, 1.0)) ** 2 * (-0.5 / sigma**2))
        for radial in radials:
            energy = xp.abs(xp.fft.ifftn(turned * radial))
    return [energy]


def with_maps(image):
    return [pattern.energy() for pattern in unweave.decompose(image).patterns]


def seconds(job, image):
    """Of a second run, until the device has finished."""
    for _ in range(2):
        start = time.perf_counter()
        float(job(image)[-1][0, 0, 0])
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--size", type=int, default=512)
    options = parser.parse_args()
    host = datasets.composite(options.size, 1).image
    image = devices.move(host, options.device)

    found = unweave.decompose(image)
    for ours, theirs in zip(found.patterns, found.model.apply(host).patterns, strict=True):
        expected = theirs.energy()
        gap = np.abs(to_host(ours.energy()) - expected).max() / expected.max()
        print(f"{ours.kind}: within {gap:.2%} of the CPU's peak")
    own, plain = seconds(with_maps, image), seconds(baseline, image)
    with unweave.threads(2):
        cores = seconds(with_maps, host)
    print(f"unweave on {options.device}: {own:.2f} s")
    print(f"baseline on {options.device}: {plain:.2f} s, {plain / own:.1f}x")
    print(f"unweave on two cores: {cores:.2f} s, {cores / own:.1f}x")


if __name__ == "__main__":
    main()
