"""`unweave.segment` on real micrographs and scans, beside a blur and multi-Otsu thresholds.

    python benchmarks/segment_real.py REAL [CHECK ...] [--cases FILE] [--seeds N ...] [--each]

REAL holds the folders phases, textures and unlabelled. NAME_labels.png is the reference for
NAME.png, and its 0 is not scored. FILE is a module whose ``cases(seed)`` yields the name, the image
and the truth of generated scans.
"""

import argparse
import runpy
from collections import defaultdict
from pathlib import Path

import numpy as np
from generated.scoring import mean_iou
from scipy import ndimage
from skimage.filters import threshold_multiotsu

import unweave


def labelled(folder):
    for path in sorted(folder.glob("*_labels.png")):
        name = path.name.removesuffix("_labels.png")
        yield name, *(np.asarray(unweave.read(p)) for p in (folder / f"{name}.png", path))


def count_of(truth):
    return len(np.unique(truth[truth > 0]))


def thresholded(image, count):
    blurred = ndimage.gaussian_filter(image.astype(float), 1)
    return 1 + np.digitize(blurred, threshold_multiotsu(blurred, count, nbins=128))


METHODS = {
    "nothing given": lambda image, count: unweave.segment(image).labels,
    "K given": lambda image, count: unweave.segment(image, count).labels,
    "by texture, K given": lambda image, count: unweave.segment(image, count, "texture").labels,
    "multi-Otsu, K given": thresholded,
}


def table(folder, methods, each):
    """Mean IoU: the mean over the images of a set, and then over the sets."""
    for method in methods:
        sets = defaultdict(list)
        for name, image, truth in labelled(folder):
            labels = METHODS[method](image, count_of(truth))
            sets[name.split("-")[0]].append(score := 100 * mean_iou(labels, truth))
            if each:
                print(f"  {name}: {score:.1f} with {labels.max()} classes")
        means = {name: np.mean(scores) for name, scores in sets.items()}
        cells = ", ".join(f"{name} {score:.1f}" for name, score in means.items())
        print(f"{folder.name}, {method}: {np.mean(list(means.values())):.1f} ({cells})", flush=True)


def phases(options):
    table(options.real / "phases", [m for m in METHODS if "texture" not in m], options.each)


def textures(options):
    table(options.real / "textures", METHODS, options.each)


def porosity(options):
    for name, image, truth in labelled(options.real / "phases"):
        if name.startswith("sandstone"):
            pores = unweave.segment(image).classes[0]
            low, high = pores.fraction_range
            print(
                f"{name}: porosity {pores.fraction:.1%} ({low:.1%} to {high:.1%}), "
                f"reference {np.mean(truth[truth > 0] == 1):.1%}"
            )


def generated(options):
    rows = []
    for seed in options.seeds if options.cases else ():
        for name, image, truth in runpy.run_path(options.cases)["cases"](seed):
            result = unweave.segment(image)
            right = result.n_classes == count_of(truth)
            rows.append((100 * mean_iou(result.labels, truth), right, f"{name} of seed {seed}"))
            if options.each or not right or rows[-1][0] < 80:
                print(f"  {rows[-1][2]}: {rows[-1][0]:.1f}, {result.n_classes} by {result.by}")
    if rows:
        scores, right, _ = zip(*rows, strict=True)
        print(
            f"generated, {len(rows)} cases: mean IoU {np.mean(scores):.1f}, least "
            f"{min(rows)[0]:.1f} ({min(rows)[2]}), K right on {np.mean(right):.1%}"
        )


def changes(image):
    noise = np.random.default_rng(0).normal(0, 0.05 * image.std(), image.shape)
    crop = tuple(slice(n // 200 + 1, -(n // 200) - 1) for n in image.shape)
    return {"flip": image[::-1], "transpose": image.T, "crop": image[crop], "noise": image + noise}


def stability(options):
    """Whether a change that means nothing keeps `by`, K, and every fraction to within a point."""
    scans = [p for f in ("phases", "unlabelled") for p in sorted((options.real / f).glob("*.png"))]
    scans += sorted((options.real.parent / "scans").glob("*.tif"))
    groups = {"scans": scans, "textures": sorted((options.real / "textures").glob("*.png"))}
    for group, paths in groups.items():
        kept = []
        for path in (path for path in paths if "_labels" not in path.name):
            image = np.asarray(unweave.read(path))
            first = unweave.segment(image)
            for change, other in changes(image).items():
                second = unweave.segment(other)
                same = (first.by, first.n_classes) == (second.by, second.n_classes)
                pairs = zip(first.classes, second.classes, strict=False)
                moved = max(abs(a.fraction - b.fraction) for a, b in pairs)
                kept.append((same, same and moved <= 0.01, bool(first.close_calls)))
                if not kept[-1][1]:
                    print(
                        f"  {path.stem}, {change}: {first.n_classes} by {first.by} to "
                        f"{second.n_classes} by {second.by}, fractions by {100 * moved:.1f}"
                    )
        same, still, close = np.transpose(kept)
        print(
            f"stability of {group}, {len(kept)} changes: the same by and K in {same.sum()}, and "
            f"fractions too in {still.sum()}. {close[~same].sum()} of the {(~same).sum()} that "
            "flipped were called close.",
            flush=True,
        )


CHECKS = {check.__name__: check for check in (phases, porosity, generated, textures, stability)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(CHECKS))
    parser.add_argument("--cases", metavar="FILE")
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12])
    parser.add_argument("--each", action="store_true", help="print every image's figure")
    options = parser.parse_args()
    for name in options.checks or CHECKS:
        CHECKS[name](options)


if __name__ == "__main__":
    main()
