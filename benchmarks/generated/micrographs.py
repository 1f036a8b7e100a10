"""Generated micrographs: textures in veins, islands, layers and turned grains, with labels."""

import numpy as np
from scipy import ndimage

from .mosaics import texture
from .solids import Generator, Shape, blobs, layout, log_uniform, standardised, swell, tiles


def _veins(shape: Shape, rng: Generator, count: int) -> np.ndarray:
    """A network along the boundaries of large grains, each further class inside the last."""
    cell = tiles(shape, rng, rng.uniform(0.45, 0.8) * max(shape))[0]
    walls = ndimage.maximum_filter(cell, 3) != cell
    depth = ndimage.distance_transform_edt(~walls) * np.exp(0.3 * swell(shape, rng, 90))
    return 1 + sum(depth < rng.uniform(14, 30) * k for k in range(1, count))


def _islands(shape: Shape, rng: Generator, count: int) -> np.ndarray:
    labels = np.ones(shape, int)
    for k in range(2, count + 1):
        labels[blobs(shape, rng, rng.uniform(130, 260)) > rng.uniform(0.4, 1)] = k
    return labels


def _layers(shape: Shape, rng: Generator, count: int) -> np.ndarray:
    depth = np.indices(shape)[0] + rng.uniform(0, 8) * swell(shape, rng, rng.uniform(30, 300))
    cuts = np.cumsum(rng.uniform(1, 5, count + rng.integers(3)))
    return 1 + np.digitize(depth, shape[0] * cuts[:-1] / cuts[-1]) % count


def _lattice(shape: Shape, period: float, turn: float, fold: int, sharpness: float) -> np.ndarray:
    """Lamellae, or atoms in a square or a hexagonal lattice: `fold` waves, evenly turned."""
    y, x = np.indices(shape, np.float32) * 2 * np.pi / period
    angles = turn + np.pi * np.arange(fold) / fold
    return standardised(
        np.exp(sharpness * sum(np.cos(y * np.sin(a) + x * np.cos(a)) for a in angles))
    )


def _constituent(shape: Shape, rng: Generator) -> np.ndarray:
    """A smooth phase, a dispersion of particles, a lattice or any other texture."""
    match rng.integers(5):
        case 0:
            return log_uniform(rng, 0.03, 0.2) * blobs(shape, rng, log_uniform(rng, 4, 60))
        case 1:
            field = blobs(shape, rng, log_uniform(rng, 6, 30), (log_uniform(rng, 1, 4), 1))
            field += rng.uniform(0, 0.3) * swell(shape, rng, 150) - rng.uniform(0.5, 1.6)
            return rng.choice([-1, 1]) * standardised(np.tanh(3 * field))
        case 2:
            period, fold = log_uniform(rng, 5, 18), int(rng.integers(1, 4))
            return _lattice(shape, period, rng.uniform(0, np.pi), fold, rng.uniform(0.1, 0.8))
    coarsest, uneven = log_uniform(rng, 8, 30), rng.uniform(0, 0.5)
    return texture(shape, rng, colour=False, coarsest=coarsest, uneven=uneven)[..., 0]


def micrograph(shape: Shape = (448, 448), seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """A shaded, noisy image of a few constituents, and their labels from 1."""
    rng = np.random.default_rng(seed)
    count, kind = int(rng.choice([2, 2, 3, 3, 4])), rng.integers(4)
    if kind == 3:  # grains of one crystal
        labels, fold = layout(shape, rng, count), int(rng.integers(1, 4))
        turns = rng.uniform(0, np.pi) + np.cumsum(rng.uniform(0.6, 1, count)) * np.pi / fold / count
        period, sharpness = log_uniform(rng, 5, 16), rng.uniform(0.1, 0.8)
        parts = [_lattice(shape, period, turn, fold, sharpness) for turn in turns]
    else:
        labels = (_veins, _islands, _layers)[kind](shape, rng, min(count, 3) if kind < 2 else count)
        parts = [_constituent(shape, rng) + rng.normal(0, 1) for _ in range(count)]
    image = np.choose(labels - 1, parts)
    if kind < 2 and rng.random() < 0.4:  # edges glow under an electron beam
        image = image + rng.uniform(1, 3) * (ndimage.maximum_filter(labels, 3) != labels)
    image = ndimage.gaussian_filter(image, rng.uniform(0.4, 1.2))
    image += rng.uniform(0, 0.3) * swell(shape, rng, 400)
    noise = log_uniform(rng, 0.03, 0.6) * rng.standard_normal(shape, np.float32)
    return image + noise, np.unique(labels, return_inverse=True)[1].astype(np.uint8) + 1
