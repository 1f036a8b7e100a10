"""The share of generated cases that each grouping solves, and what it makes of real scans."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import skimage.data
from scipy import ndimage
from skimage.filters import threshold_otsu

import unweave
from unweave import datasets

METHODS = {"peaks": {}, "paper": {"grouping": "paper", "bank": unweave.FilterBank()}}


def degrees(axes, axis):
    return np.degrees(np.arccos(np.minimum(np.abs(np.dot(axes, axis)), 1)))


def felts(count, seed):
    """How many felts give just their families, each within 15°, and the families' errors."""
    right, errors = 0, []
    for i in range(count):
        size, radius = [(64, 2), (64, 4), (96, 3), (96, 6)][i % 4]
        felt = datasets.felt(size, seed + i, families=1 + i % 5, radius=radius)
        found = unweave.decompose(felt.image).patterns
        axes = np.reshape([p.direction for p in found if p.kind == "fibres"], (-1, 3))
        nearest = [degrees(axes, part.direction).min(initial=90) for part in felt.parts]
        right += len(found) == len(nearest) and max(nearest) < 15
        errors += nearest
    print(f"felts: {right} of {count} right, median error {np.median(errors):.1f}°")


def against_structure_tensor(volume):
    """Compare each fibre pattern with the local axes of the solid voxels that are nearest to it."""
    slopes = [ndimage.gaussian_filter(volume.astype(float), 1.5, o) for o in np.eye(3, dtype=int)]
    solid = volume > threshold_otsu(volume)
    tensors = np.array([[ndimage.gaussian_filter(a * b, 5)[solid] for a in slopes] for b in slopes])
    local = np.linalg.eigh(tensors.T)[1][..., 0]
    axes = [p.direction for p in unweave.decompose(volume).patterns if p.kind == "fibres"]
    off = np.array([degrees(local, axis) for axis in axes])
    for i, axis in enumerate(axes):
        own = local[(off.argmin(0) == i) & (off[i] < 20)]
        mean = np.linalg.eigh(own.T @ own)[1][:, -1]
        share, error = len(own) / len(local), degrees(mean, axis)
        print(
            f"  {np.round(axis, 2)}: {share:.0%} of the solid within 20°, its mean {error:.0f}° off"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder that holds the folder scans")
    parser.add_argument("--cases", type=int, default=400)
    parser.add_argument("--felts", type=int, default=40)
    parser.add_argument("--seed", type=int, default=300_000)
    options = parser.parse_args()
    tried, right = Counter(), {name: Counter() for name in METHODS}
    for case in datasets.cases(options.cases, options.seed):
        tried[case.family] += 1
        for name, settings in METHODS.items():
            found = unweave.decompose(case.image, **settings).patterns
            maps = [p.energy for p in found], [p.layer for p in found]
            right[name][case.family] += datasets.solved(case.parts, *maps)
    for family, count in tried.items():
        print(
            f"{family:16} of {count:3}:", *(f"{name} {right[name][family]:3}" for name in METHODS)
        )
    print(
        f"{'all':16} of {tried.total():3}:",
        *(f"{name} {right[name].total():3}" for name in METHODS),
    )
    felts(options.felts, options.seed)
    for name in ("brick", "grass"):
        print(name, unweave.decompose(getattr(skimage.data, name)()))
    for path in sorted((options.data / "scans").glob("*.tif")) if options.data else ():
        print(path.name, unweave.decompose(unweave.read(path)))
        if "fiberform" in path.name:
            against_structure_tensor(unweave.read(path).data)


if __name__ == "__main__":
    main()
