"""The fused kernels beside SciPy's transforms, on every job that uses them."""

import timeit
from functools import partial

import numpy as np
from skimage.data import gravel

import unweave
from unweave.spectral import pruned

JOBS = {
    "every band": lambda image: sum(1 for _ in unweave.FilterBank().energies(image)),
    "patterns' maps": lambda image: [p.energy() for p in unweave.decompose(image).patterns],
    "segment": lambda image: unweave.segment(image, by="texture"),
}

for image in (
    gravel()[:127, :131],
    gravel(),
    np.tile(gravel(), (4, 4)),
    unweave.datasets.composite(48).image,
    unweave.datasets.composite(160).image,
):
    for name, job in JOBS.items():
        times = []
        for pruned.fused in (True, False):
            times.append(min(timeit.repeat(partial(job, image), number=1, repeat=3)))
        print(f"{image.shape}, {name}: {times[0]:.3f} s, {times[1] / times[0]:.1f} times as fast")
