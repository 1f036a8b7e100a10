"""Fit the network that says whether two regions hold the same texture, on generated scenes only.

    make model

It takes about 20 minutes on one core, and overwrites ``src/unweave/segmentation/merging.model``.
"""

import argparse
import warnings

import numpy as np
from generated import micrographs, mosaics, solids
from scipy import ndimage
from sklearn.neural_network import MLPClassifier

from unweave._core import store
from unweave.segmentation import crf, features, merging, pairs, scale, superpixels, tones

_NATURAL, _PLAIN, _CLOSE, _MICROGRAPHS = 1000, 600, 150, 400  # scenes of each sort
_MICROGRAPH = 0.3  # the weight of such a scene: clustering takes the regions that it is unsure of
_GREY = 2.6  # that of joining in a grey image: photographs vary more than generated textures


def material(shape, rng):
    """Phases with large parts: one texture, however much it varies from place to place."""
    size = solids.log_uniform(rng, 10, 70)
    stretch = [rng.choice([1, 3, 10]), rng.choice([1, 1, 3]), 1]
    image = np.zeros(shape, np.float32)
    for _ in range(rng.integers(1, 4)):
        field = solids.blobs(shape, rng, size * rng.uniform(0.6, 1.4), stretch)
        level = rng.uniform(0.3, 1.8)
        part = field > level if rng.random() < 0.6 else np.abs(field - level + 0.5) < 0.35
        image[part] = rng.uniform(0.4, 1)
    image = ndimage.gaussian_filter(image, solids.log_uniform(rng, 0.5, 2.5))
    image += rng.uniform(0, 0.06) * solids.blobs(shape, rng, size / 2, stretch)
    noise = ndimage.gaussian_filter(rng.normal(size=shape), rng.uniform(0, 1.2))
    return image + solids.log_uniform(rng, 0.005, 0.15) * solids.standardised(noise)


def plain(seed):
    """Even textures, in small images, strips, slabs and volumes."""
    rng = np.random.default_rng([seed, 2])
    side, thin = int(solids.log_uniform(rng, 56, 340)), int(rng.integers(20, 64))
    cube, slab = (int(rng.integers(36, 72)),) * 3, (int(rng.integers(2, 16)), 128, 128)
    shape = [*[(side, side)] * 6, (thin, 300), slab, cube, cube][seed % 10]
    count = int(rng.integers(1, 4 if max(shape) < 128 else 6))
    return mosaics.plain_mosaic(shape, count, repeats=int(rng.random() < 0.3), seed=seed + 10**6)


def close_up(seed):
    """A few large things in a volume, with the fringes of phase contrast."""
    rng = np.random.default_rng([seed, 3])
    image = ndimage.zoom(material((int(rng.integers(22, 30)),) * 3, rng), 3, order=1)
    image = ndimage.gaussian_filter(image, 1)
    image -= rng.uniform(0, 0.9) * ndimage.gaussian_filter(image, rng.uniform(3, 7))
    return np.clip(image, *np.quantile(image, [rng.uniform(0, 0.1), 0.995])), np.ones(
        image.shape, np.uint8
    )


def scene(seed):
    """An image, with channels last if it has any, and its labels from 1."""
    if seed >= _NATURAL + _PLAIN + _CLOSE:
        return micrographs.micrograph(seed=seed + 10**6)
    if seed >= _NATURAL + _PLAIN:
        return close_up(seed)
    if seed >= _NATURAL:
        return plain(seed)
    rng, kind = np.random.default_rng([seed, 1]), seed % 20
    flat, deep = (int(rng.choice([256, 384, 448, 512])),) * 2, (int(rng.integers(60, 97)),) * 3
    seed += 10**6  # clear of the seeds that tests and benchmarks use
    if kind < 2:
        count, noise = int(rng.integers(1, 6)), solids.log_uniform(rng, 0.05, 0.8)
        return solids.solid_mosaic(deep, count, noise=noise, seed=seed)
    if kind < 4:
        shape = deep if kind == 2 else flat
        return material(shape, rng), np.ones(shape, np.uint8)
    wild = kind >= 11
    count = int(rng.integers(2, flat[0] // (40 if wild else 64) + 1))
    return mosaics.mosaic(
        flat,
        1 if kind in (4, 5, 11) else count,
        repeats=int(rng.integers(1, 4)) if kind in (6, 7, 8, 9, 12) else 0,
        colour=kind >= 13 or (wild and rng.random() < 0.5),
        equalised=rng.random() < (0.1 if wild else 0.8),
        coarsest=rng.uniform(25, 90) if wild else solids.log_uniform(rng, 8, 50),
        uneven=rng.uniform(0.2, 0.9) if wild else rng.uniform(0, 0.8),
        swatches=0 if wild else 0.6,
        seed=seed,
    )


def prepared(image, truth):
    """A scene's description, its patches, and each cell's true class from 0."""
    data = np.moveaxis(image, -1, 0) if image.ndim > truth.ndim else image[None]
    values, spacing = (
        tones.PrincipalChannels.fit(tones.sample(data, None, 20000)).of(data, None),
        (1.0,) * truth.ndim,
    )
    _, described = features.learn(
        values, None, spacing, *scale.choose(values[0], None, spacing, None)
    )
    classes = described.grid.counts(truth, int(truth.max())).argmax(axis=0)
    return described, superpixels.oversegment(described), classes


def lessons(described, labels, classes, rng, importance=1):
    """The cues, answers and weights of the pairs met while merging a scene by its truth."""
    met = []

    def classifier(labels, couples, cues):
        table = np.zeros((labels.max() + 1, classes.max() + 1))
        np.add.at(table, (labels, classes), 1)
        sizes, main = table.sum(axis=1), table.argmax(axis=1)
        same, touching = main[couples[:, 0]] == main[couples[:, 1]], cues["touching"]
        # What a wrong answer costs grows with the smaller region. Few scenes repeat a texture.
        weight = np.sqrt(sizes[couples[:, 0]] / sizes.sum()) * np.where(same & ~touching, 0.7, 1)
        weight *= importance * np.where(same & (cues["axes"] == 2) & ~cues["colour"], _GREY, 1)
        share = np.where(touching, min(1, 25 / max(touching.sum(), 1)), min(1, 12 / len(couples)))
        kept = rng.random(len(couples)) < share
        met.append((pairs.table(cues)[kept], same[kept], weight[kept]))
        likeness = cues["gap"].min() - cues["gap"] + rng.normal(0, 0.5, len(couples))
        return np.where(same, np.maximum(4.5 + 2.5 * likeness, 1), -5)

    merging.merge(pairs.PairFeatures(described), labels, classifier=classifier)
    return met


def fit(met, members=8, units=48):
    """Several networks, laid side by side as one."""
    cues, same, weight = map(np.concatenate, zip(*met, strict=True))
    centre, spread = cues.mean(axis=0), cues.std(axis=0) + 1e-3
    inputs = np.clip((cues - centre) / spread, -4, 4)
    with warnings.catch_warnings(action="ignore"):  # stopping early is meant
        nets = [
            MLPClassifier((units,), alpha=0.6, batch_size=512, max_iter=15, random_state=i).fit(
                inputs, same, sample_weight=weight / weight.mean()
            )
            for i in range(members)
        ]
    arrays = {
        "centre": centre,
        "spread": spread,
        "hidden": np.hstack([net.coefs_[0] for net in nets]),
        "bias": np.hstack([net.intercepts_[0] for net in nets]),
        "output": np.vstack([net.coefs_[1] for net in nets])[:, 0] / members,
        "offset": np.mean([net.intercepts_[1] for net in nets]),
    }
    # The penalty leaves the weights of idle units denormal, and products with those are slow.
    return {name: np.float32(np.where(abs(a) > 1e-12, a, 0)) for name, a in arrays.items()}


def reference():
    """The names of the cues, and their means in one scene. A test holds the weights to both."""
    described, _, classes = prepared(*mosaics.plain_mosaic((160, 160), 3, seed=0))
    cues = pairs.PairFeatures(described).pairs(*crf.relabel(described, classes))[1]
    return {"cues": pairs.column_names(cues), "means": pairs.table(cues).mean(axis=0).tolist()}


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    count, met = _NATURAL + _PLAIN + _CLOSE + _MICROGRAPHS, []
    for seed in range(count):
        importance = _MICROGRAPH if seed >= count - _MICROGRAPHS else 1
        met += lessons(*prepared(*scene(seed)), np.random.default_rng(seed), importance)
    store.save(merging.WEIGHTS, "merging network", 1, {"scenes": count} | reference(), fit(met))


if __name__ == "__main__":
    main()
