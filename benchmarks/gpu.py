"""Every job on a GPU, beside the same job on the CPU.

For each it gives how far the maps agree, the times of second runs, and the share of the GPU's time
that is spent outside the passes over all voxels, which is mostly the fit on the host. Memory is in
bytes a voxel, for each pass. The planned bytes are the host's, of which a GPU is allowed four times
as many. They are 0 for the maps of `decompose`, whose room is planned when it takes its input.
``--device torch:cpu --size 64`` tries the script without a GPU.
"""

import argparse
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

import numpy as np
from scipy import ndimage

import unweave
from unweave import datasets, soar
from unweave._core import devices
from unweave._core.arrays import namespace, to_device, to_host
from unweave.blocks import operator


def tiled(tile, size):
    return np.pad(tile, [(0, size - n) for n in tile.shape], "symmetric")


def plies(size):
    return tiled(datasets.composite(min(size, 256), 1).image, size)


def rock(size):
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.normal(size=(min(size, 128),) * 3), 3)
    levels = tiled(np.float32([8000, 20000, 32000])[np.digitize(field, [-0.02, 0.03])], size)
    return (levels + 1500 * rng.standard_normal(levels.shape, np.float32)).astype(np.uint16)


def striped(size):
    lines = np.random.default_rng(1).normal(0, 1500, (size, 1, size))
    return rock(size) + lines.astype(np.float32)


def decompose(image):
    return [pattern.energy() for pattern in unweave.decompose(image).patterns]


def segment(image):
    return [unweave.segment(image).labels]


def with_seeds(image):
    seeds, size = np.zeros(image.shape, np.uint8), min(image.shape[0], 256)
    for label, row in enumerate((0.08, 0.5, 0.92), start=1):
        seeds[size // 2, int(row * size), size // 4 : 3 * size // 4] = label
    return [unweave.segment(image, seeds=seeds).labels]


def orient(image):
    field = unweave.orient(image)
    return [abs(field.axis), field.coherence]


def destripe(image):
    return [unweave.destripe(image).image]


def assign(image):
    return [soar.learn(image, scales=(1, 2)).assign(image)]


def motion(image):
    return [soar.motion(image[:, :, 2:], image[:, :, :-2])]


def baseline(image):
    """That of decompose_speed.py, in the array's own library."""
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


JOBS = {
    "decompose": (decompose, plies),
    "textures": (segment, plies),
    "phases": (segment, rock),
    "seeds": (with_seeds, plies),
    "orient": (orient, plies),
    "destripe": (destripe, striped),
    "assign": (assign, rock),
    "motion": (motion, rock),
    "baseline": (baseline, plies),
}


def now(device):
    """The time once the device has finished."""
    to_host(devices.move(np.zeros(1), device))
    return time.perf_counter()


@contextmanager
def peak(device):
    """Yield a list that gets the most bytes that the library asks of the GPU meanwhile."""
    found = []
    if "cuda" not in device:
        yield found
        found.append(0)
    elif device.startswith("torch:"):
        from torch import cuda

        cuda.reset_peak_memory_stats()
        before = cuda.memory_allocated()
        yield found
        found.append(cuda.max_memory_allocated() - before)
    else:
        import cupy

        pool, hook = cupy.get_default_memory_pool(), cupy.cuda.MemoryHook()
        used = [pool.used_bytes()]

        class Hook(type(hook)):
            def malloc_postprocess(self, **_):
                used.append(pool.used_bytes())

        with Hook():
            yield found
        found.append(max(used) - used[0])


@contextmanager
def metered(device):
    """Yield a list that gets the name, the seconds and the bytes, taken and planned, of passes."""
    passes, whole = [], operator._on_whole

    def measured(work, volume, extra):
        start = now(device)
        with peak(device) as taken:
            found = whole(work, volume, extra)
            found = list(found) if isinstance(found, Iterator) else found
        planned = work.bytes_per_voxel(volume)
        passes.append((work.step, now(device) - start, taken[0] / volume.voxels, planned))
        return found

    with mock.patch.object(operator, "_on_whole", measured):
        yield passes


def timed(job, image, device="cpu"):
    start = now(device)
    return job(image), now(device) - start


def agreement(found, expected):
    """The least share of a map that has the CPU's label, or is within 1% of its range."""
    return min(
        np.mean(np.abs(to_host(ours) - theirs.astype(np.float32)) <= 0.01 * np.ptp(theirs))
        for ours, theirs in zip(found, expected, strict=True)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", nargs="+", default=["cuda"], help="cuda is CuPy's")
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--threads", type=int, help="of the host")
    options = parser.parse_args()
    with unweave.threads(options.threads):
        for name in options.jobs:
            job, scene = JOBS[name]
            host = scene(options.size)
            if job is not baseline:
                job(scene(64))  # compiles the kernels
                expected, seconds = timed(job, host)
                print(f"{name} on the CPU: {seconds:.2f} s")
            for device in options.device:
                image = devices.move(host, device)
                job(image)
                with metered(device) as passes:
                    found, seconds = timed(job, image, device)
                print(f"{name} on {device}: {seconds:.2f} s", end="")
                if job is not baseline:
                    outside = 1 - sum(each[1] for each in passes) / seconds
                    print(f", {outside:.0%} outside the passes", end="")
                    print(f", {agreement(found, expected):.3%} agree", end="")
                print()
                for step, spent, taken, planned in passes:
                    print(f"  {step}: {spent:.2f} s, {taken:.0f} bytes for {planned:.0f} planned")


if __name__ == "__main__":
    main()
