"""`decompose` by blocks against `decompose` in memory, with one model.

Run as ``python benchmarks/decompose_seams.py``. Each image is cut into blocks along its first axis.
"""

import dask.array as da
import numpy as np
import skimage.data
from destriping import gain, spoil
from generated import solids

import unweave
from unweave.datasets import parts


def scenes(shape):
    rng, at = np.random.default_rng(5), np.indices(shape, sparse=True)
    side = np.broadcast_to(at[-1] + 0.3 * (at[0] - shape[0] / 2) > shape[-1] / 2, shape)

    def wave(length, *normal, square=False):
        normal = np.array(normal[: len(shape)]) / np.linalg.norm(normal[: len(shape)])
        return parts.grating(shape, normal, length, 0.3, square=square).signal

    def solid(make, size):
        return solids.standardised(make(shape, rng, size))

    clean = {
        "gratings": np.where(side, wave(6, 1, 2, 1), wave(11, 1, 0, 0)),
        "fibres and laminate": np.where(side, solid(solids.fibres, 9), solid(solids.laminate, 8)),
        "foam": solid(solids.foam, 16),
        "coarse grains": solid(solids.grains, 24) + 0.5 * wave(9, 1, 1, 1),
        "bedding": wave(64, 1, 0.3, 0.2, square=True) + side * wave(7, 0, 1, 0) + at[0] / 200,
    }
    for name, values in clean.items():
        yield name, (values + 0.25 * rng.normal(size=shape)).astype(np.float32)


def by_blocks(found, image, make, mask=None):
    """What `make` gives in little more memory than it needs, and in how many blocks."""

    def within(megabytes):
        with unweave.memory(megabytes * 1e6):
            return make(found.model.apply(da.from_array(image, 100), mask=mask))

    for megabytes in np.geomspace(8, 2000, 25):
        try:
            lazy = [within(megabytes), within(1.2 * megabytes)][1]
        except unweave.InputError:
            continue
        return lazy.compute(), lazy.npartitions
    raise MemoryError


def energies(shape):
    at = np.indices(shape, sparse=True)
    ellipse = sum((x / n - 0.47) ** 2 for x, n in zip(at[:2], shape, strict=False)) < 0.22
    for name, image in scenes(shape):
        for mask in (None, np.broadcast_to(ellipse, shape)):
            found, errors = unweave.decompose(image, mask=mask), []
            for i, pattern in enumerate(found.patterns[:2]):
                values, count = by_blocks(found, image, lambda f, i=i: f.patterns[i].energy(), mask)
                whole = pattern.energy()
                errors.append(f"{np.abs(values - whole).max() / whole.max():.2%} ({count} blocks)")
            print(shape, name, "" if mask is None else "masked", *errors, flush=True)


def streaks():
    rng, data = np.random.default_rng(5), skimage.data
    photo = np.block([[data.camera(), data.moon()], [data.grass(), data.gravel()]] * 2)
    solid = solids.grains((420, 80, 80), rng, 20)
    cases = [(photo, kind, None) for kind in ("whole", "fading", "decaying")]
    cases += [(photo, "whole", np.eye(2)[::-1]), (solid, "3D planes", None)]
    cases += [(solid, kind, np.eye(3)) for kind in ("3D lines", "3D fading lines")]
    for source, kind, frame in cases:
        clean, spoilt, (_, direction) = spoil(source, kind, rng, frame)
        found = unweave.decompose(spoilt)
        i = np.argmax(
            [abs(np.dot(p.direction or 0 * direction, direction)) for p in found.patterns]
        )
        values, count = by_blocks(found, spoilt, lambda f, i=i: f.without(f.patterns[i]))
        gains = (gain(clean, spoilt, v) for v in (found.without(found.patterns[i]), values))
        print(kind, "{:.2f} dB in memory, {:.2f} dB by".format(*gains), count, "blocks", flush=True)


if __name__ == "__main__":
    energies((2900, 601))
    energies((557, 80, 83))
    streaks()
