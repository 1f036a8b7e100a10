"""The share of generated cases that each grouping solves, and what it makes of real scans."""

import argparse
from collections import Counter
from pathlib import Path

import skimage.data

import unweave
from unweave import datasets

METHODS = {"peaks": {}, "paper": {"grouping": "paper", "bank": unweave.FilterBank()}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder that holds the folder scans")
    parser.add_argument("--cases", type=int, default=400)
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
    for name in ("brick", "grass"):
        print(name, unweave.decompose(getattr(skimage.data, name)()))
    for path in sorted((options.data / "scans").glob("*.tif")) if options.data else ():
        print(path.name, unweave.decompose(unweave.read(path)))


if __name__ == "__main__":
    main()
