"""Whether a segmentation model tells another gain from another mix of the same phases.

A model is fitted on each of several slices of a real scan, and applied to every slice, with and
without matching. Then its own slice, the whole scan and generated scans are given a true gain.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
from generated.solids import porous

import unweave

SCANS = {"cement_128x128x128": (None, 3), "NT_128x128x128": (None,), "100_fiberform": (None,)}
GAINS = (0.5, 0.7, 0.9, 0.97, 1.05, 1.2, 1.5, 2)


def fractions(model, image, **options):
    labels = model.apply(image, **options).labels
    return 100 * np.bincount(labels.ravel(), minlength=model.n_classes + 1)[1:] / labels.size


def gap(model, image, gain=1, offset=0):
    """In points, between the image as it is and the image changed and matched."""
    matched = fractions(model, np.float32(gain) * image + offset)
    return np.abs(matched - fractions(model, image, match_gain=False)).max()


def show(name, gaps):
    within = np.sum(np.array(gaps) <= 1)
    print(f"{name}: {within} of {len(gaps)} within a point, at most {max(gaps):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fits", type=int, nargs="+", default=[0, 33, 66, 99])
    parser.add_argument("--axis", type=int, default=0)
    parser.add_argument("--by", default="auto")
    options = parser.parse_args()
    for name, counts in SCANS.items():
        volume = np.moveaxis(unweave.read(options.data / f"scans/{name}.tif").data, options.axis, 0)
        fits = itertools.product(options.fits, counts)
        models = [(z, unweave.segment(volume[z], k, options.by).model) for z, k in fits]
        show(f"{name}, every slice", [gap(m, plane) for _, m in models for plane in volume])
        changes = [*itertools.product(GAINS, (0, 20))]
        show(
            "  its own slice, with a gain",
            [gap(m, volume[z], *c) for z, m in models for c in changes],
        )
        others = [gap(m, volume[50], gain) for _, m in models for gain in (0.5, 0.7, 1.5, 2)]
        show("  another slice, with a gain", others)
        print(f"  (median {np.median(others):.2f})")
    mixes = [(0.05, 0.3, 0.65), (0.4, 0.2, 0.4), (0.3, 0, 0.7), (0, 0.4, 0.6), (0.7, 0.25, 0.05)]
    for first, others in (((0.2, 0.3, 0.5), mixes), ((0.3, 0.7), [(0.03, 0.97), (0.8, 0.2)])):
        model = unweave.segment(porous((300, 300), first, size=30, noise=0.1, seed=0)[0]).model
        scans = [porous((300, 300), mix, size=30, noise=0.1, seed=1)[0] for mix in others]
        changes = [*itertools.product((1, *GAINS), (0, 0.4))]
        show(
            f"{len(first)} generated phases, other mixes",
            [gap(model, s, *c) for s in scans for c in changes],
        )


if __name__ == "__main__":
    main()
