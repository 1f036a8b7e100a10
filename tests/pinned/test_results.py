"""Whole results, so that a change which is meant to move none can be seen to move none.

A change that is meant to move them records them anew:

    PYTHONPATH=tests python tests/pinned/test_results.py
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from skimage import data
from weaves import blobs, halves, rock

import unweave
from unweave import datasets, soar

PINS = Path(__file__).with_name("results.npz")


def streaked(fading):
    lines = np.random.default_rng(0).normal(0, 20, 512)
    return data.gravel() + lines * (np.linspace(2, 0, 512)[:, None] if fading else 1)


def mosaic():
    image = np.where(blobs((512, 512), 0.3, 60), data.grass(), data.brick())
    return np.vstack([image[:380], data.gravel()[380:]])


def flawed():
    image = rock((300, 300))
    image[::37, ::41] = 60000
    image[np.hypot(*np.indices(image.shape) - 149.5) > 149] = 0
    return image


def strokes(labels):
    return labels * (np.indices(labels.shape).sum(0) % 97 == 0)


def maps_of(found):
    rows = [(p.wavelength, p.share, len(p.bands), *(p.direction or ())) for p in found.patterns]
    maps = {f"row {i}": row for i, row in enumerate(rows)} | {"residual": found.residual()}
    for i, pattern in enumerate(found.patterns[:3]):
        maps |= {f"energy {i}": pattern.energy(), f"layer {i}": pattern.layer()}
    return maps


def labels_of(result):
    rows = {f"row {c.label}": (c.fraction, *c.mean) for c in result.classes}
    return rows | {"labels": result.labels, "confidence": result.confidence, "gain": result.gain}


def decomposed(make, memory=None, **options):
    found = unweave.decompose(image := make(), **options)
    if not memory:
        return maps_of(found)
    with unweave.memory(memory), unweave.threads(2):
        tall = [np.concatenate([a] * 6) for a in (image, *options.values())]
        found = found.model.apply(da.from_array(tall[0]), mask=tall[1] if options else None)
        assert found.residual().npartitions > 1
        return maps_of(found)


def segmented(make, memory=None, gain=1, **options):
    result = unweave.segment(image := make(), **options)
    if memory or gain != 1:
        with unweave.memory(memory), unweave.threads(2):
            image = da.from_array(image) if memory else gain * image
            return labels_of(result.model.apply(image, mask=options.get("mask")))
    return labels_of(result)


def seeded(make):
    return segmented(make, seeds=strokes(unweave.segment(make()).labels))


def large(job):
    """It is fitted on a sample. Its slow wave is too long for a tile."""
    image = np.tile(halves((480, 480)), (9, 10)) + np.sin(np.arange(4800, dtype="f4") / 70)
    if job is unweave.segment:
        return {"labels": job(image).labels}
    found = job(image)
    return {
        "waves": [p.wavelength for p in found.patterns],
        "shares": [p.share for p in found.patterns],
    }


def coded(memory=None):
    image = data.coins()
    book = replace(soar.learn(image), scales=(1, 2))  # learning on blurred ranks feels rounding
    with unweave.memory(memory), unweave.threads(2):
        image = da.from_array(image) if memory else image
        found = book.assign(image), book.histogram(image), book.synthesize(image)
        return dict(zip(("labels", "shares", "painted"), map(np.asarray, found), strict=True))


def moved():
    image = data.gravel()[:200, :210]
    flow, sure = soar.motion(image[:, 3:], image[:, :-3], return_confidence=True)
    restored = soar.decompress(soar.compress(image))
    return {"flow": flow, "confidence": sure, "restored": restored}


HOLES = {"mask": blobs((512, 512), 0.8, 30)}
COLOUR = {"channel_axis": -1}
CASES = {
    "bricks": partial(decomposed, data.brick),
    "bricks, the paper's way": partial(decomposed, data.brick, grouping="paper"),
    "bricks, masked, by blocks": partial(decomposed, data.brick, "40MB", **HOLES),
    "grass in three": partial(decomposed, data.grass, n_patterns=3),
    "tissue": partial(decomposed, data.immunohistochemistry, **COLOUR),
    "streaks": partial(decomposed, partial(streaked, False)),
    "streaks by blocks": partial(decomposed, partial(streaked, False), "100MB"),
    "fading streaks": partial(decomposed, partial(streaked, True)),
    "fading streaks by blocks": partial(decomposed, partial(streaked, True), "100MB"),
    "composite": partial(decomposed, lambda: datasets.composite(64).image),
    "felt": partial(decomposed, lambda: datasets.felt(64).image, spacing=(1.2, 1, 1)),
    "a volume by blocks": partial(decomposed, partial(halves, (100, 40, 48)), "40MB"),
    "large patterns": partial(large, unweave.decompose),
    "mosaic": partial(segmented, mosaic),
    "mosaic, masked, by blocks": partial(segmented, mosaic, "4MB", n_classes=3, **HOLES),
    "mosaic with a gain": partial(segmented, mosaic, gain=1.5),
    "mosaic with seeds": partial(seeded, mosaic),
    "tissue's phases": partial(segmented, data.immunohistochemistry, by="phase", **COLOUR),
    "a flawed rock": partial(segmented, flawed),
    "a rock by blocks": partial(segmented, partial(rock, (64, 70, 80)), "8MB"),
    "a rock with a gain": partial(segmented, partial(rock, (200, 200)), gain=0.6),
    "a rock with seeds": partial(seeded, partial(rock, (200, 200))),
    "solid textures": partial(segmented, partial(halves, (40, 64, 96)), spacing=(2, 1, 1)),
    "large textures": partial(large, unweave.segment),
    "codebook": coded,
    "codebook by blocks": partial(coded, "2MB"),
    "motion and compression": moved,
}


def thumbnails(case):
    """Up to 200 values of each result, from all over it."""
    for name, values in CASES[case]().items():
        flat = np.asarray(values, np.float32).ravel()
        places = (np.arange(200) * 0.618034 % 1 * flat.size).astype(int)
        yield f"{case}: {name}", flat[places] if flat.size > 200 else flat


@pytest.mark.parametrize("case", CASES)
def test_the_results_are_as_recorded(case):
    found, pins = dict(thumbnails(case)), np.load(PINS)
    assert set(found) == {name for name in pins if name.startswith(f"{case}: ")}
    for name, values in found.items():
        # Other processors round otherwise, which can tip a voxel on a boundary.
        gaps = np.abs(values - pins[name]) / (np.abs(pins[name]).max() or 1)
        if name.endswith("confidence"):
            assert gaps.mean() < 0.1, name
        else:
            assert np.mean(gaps <= 0.005) >= 0.97, name


if __name__ == "__main__":
    np.savez_compressed(PINS, **dict(pair for case in CASES for pair in thumbnails(case)))
