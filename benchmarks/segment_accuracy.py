"""The accuracy of `unweave.segment` on public and generated data, with its defaults throughout.

    python benchmarks/segment_accuracy.py DATA [SET ...] [--limit N]

DATA holds the folders prague, outex, brodatz and scans.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
from generated import solids
from generated.scoring import accuracy, correct_regions, errors

import unweave


def read(path):
    return np.asarray(unweave.read(path))


def prague_cases(data):
    paths = sorted((data / "prague").glob("tm*.png"), key=lambda path: path.stem[::-1])
    for path in paths:
        yield unweave.read(path), read(path.with_name(f"gt{path.stem[2:].rsplit('_', 1)[0]}.png"))


def outex_cases(data):
    for path in sorted((data / "outex").glob("[0-9]*.png")):
        yield read(path), read(data / "outex" / "gt.png")


def brodatz_cases(data):
    """Mosaics of 2 to 6 equalised textures, with curved boundaries and up to 2 repeats."""
    textures = [read(path) for path in sorted((data / "brodatz").glob("*.png"))]
    for seed in range(40):
        rng = np.random.default_rng(seed)
        truth = solids.layout((512, 512), rng, 2 + seed % 5, seed % 3)
        chosen = [textures[i] for i in rng.permutation(len(textures))]

        def crop(k, shape, chosen=chosen):
            return solids.standardised(chosen[k][: shape[0], : shape[1]])

        yield solids.assemble(truth, crop), truth


def solid_cases(data):
    for seed in range(20):
        yield solids.solid_mosaic(n_classes=2 + seed % 4, seed=seed)


def score(name, cases, given=False):
    rows, caught = [], np.zeros(2)
    for image, truth in cases:
        count = len(np.unique(truth))
        result = unweave.segment(image, count if given else None)
        found, wrong = result.labels, errors(result.labels, truth).ravel()
        rows.append(
            [accuracy(found, truth), correct_regions(found, truth), result.n_classes == count]
        )
        doubted = np.argsort(result.confidence.ravel(), kind="stable")[: wrong.size // 10]
        caught += wrong[doubted].sum(), wrong.sum()
        rows[-1].append(wrong[doubted].sum() / max(wrong.sum(), 1))
    mean = 100 * np.mean(rows, axis=0)
    print(
        f"{name}, K {'given' if given else 'found'}, {len(rows)} cases: accuracy {mean[0]:.2f}, "
        f"correct regions {mean[1]:.1f}, K exact {mean[2]:.0f}, errors in the least confident "
        f"tenth {mean[3]:.0f} (pooled {100 * caught[0] / caught[1]:.0f})",
        flush=True,
    )


def singles(data, first):
    paths = first(sorted((data / "brodatz").glob("*.png")))
    counts = [unweave.segment(read(path), by="texture").n_classes for path in paths]
    print(f"single Brodatz textures: {counts.count(1)} of {len(counts)} are one class")
    rng = np.random.default_rng(0)
    draws = (rng.normal, rng.uniform, lambda size: rng.poisson(3, size))
    noises = [draw(size=shape) for draw in draws for shape in ((128, 128), (512, 512), (64,) * 3)]
    counts = [
        unweave.segment(noise, by=by).n_classes for noise in noises for by in ("auto", "texture")
    ]
    print(f"noise: {counts.count(1)} of {len(counts)} are one class")


def brain(data, first):
    t1, grey, white = (read(data / "scans" / f"icbm152_{n}.nii.gz") for n in ("t1", "gm", "wm"))
    mask = t1 > 0
    truth = np.argmax([255.0 - grey - white, grey, white], axis=0)[mask]
    noise = np.random.default_rng(0).normal(0, 0.1 * np.percentile(t1[mask], 99), t1.shape)
    for name, image in (("clean", t1), ("10% noise", t1 + noise)):
        result = unweave.segment(image, 3, mask=mask)
        found = result.labels[mask]
        doubted = result.confidence[mask] <= np.quantile(result.confidence[mask], 0.1)
        print(
            f"brain, {name}: by {result.by}, accuracy {100 * accuracy(found, truth):.1f}, "
            f"errors in the least confident tenth {100 * doubted[errors(found, truth)].mean():.0f}"
        )


def scans(data, first):
    for path in sorted((data / "scans").glob("*.tif")):
        result = unweave.segment(unweave.read(path))
        print(f"{path.name}: by {result.by},", *(f"{c.fraction:.1%}" for c in result.classes))


def transfer(data, first):
    """The worst error in a phase fraction, when one scan's model is applied to others."""
    families = (
        [(0.2, 0.8), (0.05, 0.95), (0.4, 0.6), (0, 1)],
        [(0.2, 0.3, 0.5), (0.05, 0.3, 0.65), (0.4, 0.2, 0.4), (0.3, 0, 0.7), (0, 0.4, 0.6)],
    )
    for family in families:
        model = unweave.segment(solids.porous(fractions=family[0], size=30, noise=0.1)[0]).model
        for name, gain, offset in (("the same gain", 1, 0), ("another gain", 1.7, 40)):
            misses = []
            for seed, fractions in enumerate(family[1:], start=1):
                if gain == 1 or all(fractions):
                    image, _ = solids.porous(fractions=fractions, size=30, noise=0.1, seed=seed)
                    found = [c.fraction for c in model.apply(gain * image + offset).classes]
                    misses.append(100 * np.abs(np.subtract(found, fractions)).max())
            print(f"{len(family[0])} phases, {name}: points off", *(f"{m:.2f}" for m in misses))


def seams(data, first):
    """The share of labels that are the same by blocks as in memory."""
    volume = solids.solid_mosaic((150, 160, 170), 5, seed=2)[0]
    holes = solids.blobs((512, 512), np.random.default_rng(0), 80) > -0.5
    cases = [(image, {}, "8MB") for image, _ in islice(prague_cases(data), 0, None, 10)]
    cases += [
        (next(outex_cases(data))[0], {"mask": holes}, "4MB"),
        (volume, {}, "80MB"),
        (volume[::3], {"spacing": (3, 1, 1)}, "40MB"),
        (read(data / "scans" / "cement_128x128x128.tif"), {}, "20MB"),
    ]
    for image, options, memory in first(cases):
        whole = unweave.segment(image, **options)
        with unweave.memory(memory):
            labels = whole.model.apply(image, **options).labels
        same = 100 * np.mean(labels == whole.labels)
        print(f"{labels.shape} by {whole.by} in {memory}: {same:.3f} the same", flush=True)


SETS = {
    "prague": lambda data, first: score("Prague", first(prague_cases(data))),
    "prague-given": lambda data, first: score("Prague", first(prague_cases(data)), given=True),
    "outex": lambda data, first: score("Outex", first(outex_cases(data))),
    "outex-given": lambda data, first: score("Outex", first(outex_cases(data)), given=True),
    "brodatz": lambda data, first: score("Brodatz mosaics", first(brodatz_cases(data))),
    "solids": lambda data, first: score("Solid textures", first(solid_cases(data))),
    **{run.__name__: run for run in (singles, brain, scans, transfer, seams)},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(SETS))
    parser.add_argument("--limit", type=int, help="cases from each set")
    options = parser.parse_args()
    for name in options.sets or SETS:
        SETS[name](options.data, lambda cases: islice(cases, options.limit))


if __name__ == "__main__":
    main()
