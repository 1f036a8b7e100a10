"""What hot and dead voxels change in `decompose` and `segment`, on real images and volumes.

Each image gets 0.3% of its voxels set to one value after another, singly or in clumps. The values
are given in ranges of the image beyond its own ends. As a control, as many voxels are moved by a
hundredth of that range: a result that changes even then is a close call in any case.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

import unweave

SHARE = 0.003
BEYOND = (0, 0.3, 1, 5, 1000)
SETS = {
    "scans": ["scans/*.tif", "scans/carbon.png", "scans/glass.png", "scans/bee_eye.png"],
    "phases": ["real/phases/*.png", "real/unlabelled/*.png"],
    "textures": ["real/textures/*.png"],
    "fibres": ["real/fibres/*.tif", "real/stripes/*"],
    "mosaics": ["prague/tm1_*.png", "outex/*00.png", "brodatz/B1*.png"],
}


def spoiled(image, clump, beyond, rng):
    """The image with faults, 70% hot and the rest dead, and where they are."""
    data, shape = np.asarray(image.data, np.float32).copy(), image.spatial_shape
    low, high = np.quantile(data, [0.001, 0.999])
    count = int(SHARE * np.prod(shape) / clump ** len(shape))
    bad = np.zeros(shape, bool)
    corners = [rng.integers(0, n - clump + 1, count) for n in shape]
    values = np.where(rng.random(count) < 0.7, high, low)
    values += np.where(values == high, 1, -1) * beyond * (high - low)
    for step in np.ndindex(*[clump] * len(shape)):
        at = tuple(corner + s for corner, s in zip(corners, step, strict=True))
        bad[at], data[at] = True, values.reshape(-1, *[1] * (data.ndim - len(shape)))
    return unweave.Image(data, image.spacing, channel_axis=image.channel_axis), bad


def nudged(image, rng):
    data, moved = np.asarray(image.data, np.float32).copy(), rng.random(image.spatial_shape) < SHARE
    data[moved] += 0.01 * np.ptp(np.quantile(data, [0.001, 0.999]))
    return unweave.Image(data, image.spacing, channel_axis=image.channel_axis), moved


def same_patterns(clean, found):
    """As many, and each has its like: one kind, within 5° and a tenth of the wavelength."""

    def alike(a, b):
        aligned = a.direction is None or abs(np.dot(a.direction, b.direction or 0).sum()) > 0.996
        return a.kind == b.kind and aligned and abs(np.log(a.wavelength / b.wavelength)) < 0.1

    return len(clean) == len(found) and all(any(alike(a, b) for b in found) for a in clean)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--clumps", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, cases = np.random.default_rng(options.seed), [*itertools.product(options.clumps, BEYOND)]
    rows = {"phase": [], "texture": [], "decompose": []}
    for pattern in (pattern for name in options.sets for pattern in SETS[name]):
        for path in sorted(options.data.glob(pattern)):
            if path.stem.endswith(("_labels", "_orientationj")):
                continue
            image = unweave.read(path)
            patterns, result = unweave.decompose(image).patterns, unweave.segment(image)
            kept, agreed = [], []
            for faulty, bad in [
                nudged(image, rng),
                *(spoiled(image, *case, rng) for case in cases),
            ]:
                kept.append(same_patterns(patterns, unweave.decompose(faulty).patterns))
                agreed.append(np.mean((unweave.segment(faulty).labels == result.labels)[~bad]))
            rows["decompose"].append(kept)
            rows[result.by].append(np.greater_equal(agreed, 0.99))
            marks = "".join(".x"[not same] for same in kept)
            shares = " ".join(f"{100 * share:5.1f}" for share in agreed)
            print(
                f"{path.name:26} {len(patterns)} {marks} {result.by:7} {result.n_classes} {shares}"
            )
    print("Unchanged, in the control and by (clump, beyond):", cases)
    for name, found in rows.items():
        print(f"{name}: of {len(found)} images, {np.sum(found, axis=0)}")


if __name__ == "__main__":
    main()
