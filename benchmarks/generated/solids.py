"""Generated materials, in 2D or 3D: solid textures, and phases with known fractions."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.fft
from scipy import ndimage

Shape = tuple[int, ...]
Generator = np.random.Generator


def standardised(values: np.ndarray) -> np.ndarray:
    """`values` with mean 0 and variance 1."""
    return ((values - values.mean()) / (values.std() or 1)).astype(np.float32)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def turned(axes: Sequence[np.ndarray], rng: Generator) -> list[np.ndarray]:
    """The coordinates `axes` in a frame that is turned at random."""
    frame = np.linalg.qr(rng.normal(size=(len(axes), len(axes))))[0].astype(np.float32)
    grids = np.ix_(*(axis.astype(np.float32) for axis in axes))
    return [np.asarray(sum(w * g for w, g in zip(row, grids, strict=True))) for row in frame]


def filtered_noise(
    shape: Shape,
    rng: Generator,
    gain: Callable[[np.ndarray], np.ndarray],
    stretch: Sequence[float] = (1, 1, 1),
) -> np.ndarray:
    """White noise times `gain` of the frequency, drawn out by `stretch` along random axes."""
    size = [scipy.fft.next_fast_len(n, real=True) for n in shape]
    axes = turned([*map(np.fft.fftfreq, size[:-1]), np.fft.rfftfreq(size[-1])], rng)
    radius = np.sqrt(sum((f * s) ** 2 for f, s in zip(axes, stretch, strict=False)) + 1e-12)
    waves = rng.standard_normal((*radius.shape, 2), np.float32).view(np.complex64)[..., 0]
    field = scipy.fft.irfftn(waves * np.maximum(gain(radius), 1e-12), size)
    return standardised(field[tuple(map(slice, shape))])


def blobs(
    shape: Shape, rng: Generator, size: float, stretch: Sequence[float] = (1, 1, 1)
) -> np.ndarray:
    """A random field whose main wavelength is `size`."""
    return filtered_noise(shape, rng, lambda f: np.exp(-4 * np.log(f * size) ** 2), stretch)


def swell(shape: Shape, rng: Generator, size: float) -> np.ndarray:
    """A smooth random field of variance about 1, with hills some `size` apart."""
    field = rng.standard_normal([int(2 * n / size) + 4 for n in shape], np.float32)
    for n in shape:
        knots = np.arange(len(field))[:, None] - 1.5 - 2 * np.arange(n) / size
        weights = np.exp(-np.minimum(knots**2, 20))
        weights /= np.linalg.norm(weights, axis=0)
        field = np.tensordot(field, weights.astype(np.float32), (0, 0))
    return field


def tiles(shape: Shape, rng: Generator, size: float) -> tuple[np.ndarray, np.ndarray]:
    """For random points `size` apart: the number of each voxel's nearest, and its distance."""
    count = max(2, round(np.prod(shape) / size ** len(shape)))
    points = np.zeros(shape, np.int32)
    points[tuple(rng.integers(0, shape, (count, len(shape))).T)] = np.arange(1, count + 1)
    distance, nearest = ndimage.distance_transform_edt(points == 0, return_indices=True)
    return points[tuple(nearest)], distance.astype(np.float32)


def fibres(shape: Shape, rng: Generator, size: float) -> np.ndarray:
    """Parallel rods."""
    return np.tanh(2 * (blobs(shape, rng, size, (rng.uniform(6, 20), 1, 1)) - rng.uniform(0, 0.8)))


def laminate(shape: Shape, rng: Generator, size: float) -> np.ndarray:
    """Parallel sheets, a little wavy."""
    depth = turned([np.arange(n) for n in shape], rng)[0] / size
    depth += rng.uniform(0, 0.2) * swell(shape, rng, 6 * size)
    return np.tanh(rng.uniform(0.5, 3) * np.sin(2 * np.pi * depth))


def foam(shape: Shape, rng: Generator, size: float) -> np.ndarray:
    """Thin walls around cells."""
    cell = tiles(shape, rng, 1.3 * size)[0]
    walls = sum(np.diff(cell, axis=a, prepend=cell.take([0], a)) != 0 for a in range(len(shape)))
    return ndimage.gaussian_filter(np.float32(np.asarray(walls) > 0), 0.6)


def grains(shape: Shape, rng: Generator, size: float) -> np.ndarray:
    """Packed grains, each of its own grey, or round ones in a matrix."""
    cell, distance = tiles(shape, rng, size)
    if rng.random() < 0.5:
        return np.tanh(2 * (0.45 * size - distance))
    return ndimage.gaussian_filter(rng.random(cell.max() + 1, np.float32)[cell], 0.5)


SOLIDS = (fibres, laminate, foam, grains)


def layout(
    shape: Shape, rng: Generator, n_classes: int, repeats: int = 0, *, ragged: bool = False
) -> np.ndarray:
    """Labels from 1 for curved regions: one for each class, and `repeats` more.

    `ragged` regions differ more in size and shape, and may have scalloped edges.
    """
    count, side = n_classes + repeats, float(np.prod(shape) ** (1 / len(shape)))
    tries = rng.uniform(0, shape, (int(rng.choice([2, 10, 30])), count, len(shape)))
    gaps = np.linalg.norm(tries[:, :, None] - tries[:, None], axis=-1) + np.eye(count) * side
    bend = side * rng.choice([0.003, 0.02, 0.04])
    wave = side * rng.uniform(0.25, 0.6)
    axes = [axis + bend * swell(shape, rng, wave) for axis in np.ix_(*map(np.arange, shape))]
    if ragged and rng.random() < 0.3:
        axes = [axis + rng.uniform(1, 4) * swell(shape, rng, 30) for axis in axes]

    def distance(centre: np.ndarray) -> np.ndarray:
        offsets = [np.float32(axis - at) for axis, at in zip(axes, centre, strict=True)]
        if not ragged:
            return np.sum(np.square(offsets), axis=0)
        metric = np.linalg.qr(rng.normal(size=(len(shape),) * 2))[0]
        metric *= rng.lognormal(0, 0.4, (len(shape), 1))
        return np.abs(np.tensordot(metric.astype(np.float32), offsets, 1)).sum(axis=0)

    nearest = np.argmin([distance(c) for c in tries[gaps.min(axis=(1, 2)).argmax()]], axis=0)
    return (np.arange(count) % n_classes + 1).astype(np.uint8)[nearest]


def assemble(labels: np.ndarray, texture: Callable[[int, Shape], np.ndarray]) -> np.ndarray:
    """Fill each class of `labels` with ``texture(class from 0, shape)``, channels last."""
    image = None
    for k, box in enumerate(ndimage.find_objects(labels)):
        if box is not None:
            own = labels[box] == k + 1
            values = texture(k, tuple(max(n, 8) for n in own.shape))[tuple(map(slice, own.shape))]
            if image is None:
                image = np.zeros(labels.shape + values.shape[labels.ndim :], np.float32)
            image[box][own] = values[own]
    return np.asarray(image)


def solid_mosaic(
    shape: Shape = (96, 96, 96), n_classes: int = 3, *, noise: float = 0.2, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Regions of fibres, laminate, foam and grains of equal mean and variance, and their labels.

    A kind that is used twice has another size the second time.
    """
    rng = np.random.default_rng(seed)
    labels, kinds = layout(shape, rng, n_classes), rng.permutation(len(SOLIDS))
    sizes = rng.uniform(4, 8, len(SOLIDS))

    def texture(k: int, box: Shape) -> np.ndarray:
        again, turn = divmod(k, len(SOLIDS))
        size = sizes[turn] * (1.7 if sizes[turn] < 6 else 0.6) ** again
        return standardised(SOLIDS[kinds[turn]](box, rng, size))

    return assemble(labels, texture) + noise * rng.standard_normal(shape, np.float32), labels


def porous(
    shape: Shape = (96, 96, 96),
    fractions: Sequence[float] = (0.3, 0.7),
    *,
    size: float = 20,
    blur: float = 0.7,
    noise: float = 0.15,
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """A scan of phases with grey levels 0, 1, 2... and these `fractions`, and its labels from 1."""
    rng = np.random.default_rng(seed)
    labels = np.full(shape, len(fractions), np.uint8)
    for k, fraction in enumerate(fractions[:-1]):
        field, free = blobs(shape, rng, size), labels == len(fractions)
        if fraction:
            share = min(fraction / free.mean(), 1)
            labels[free & (field <= np.quantile(field[free], share))] = k + 1
    image = ndimage.gaussian_filter(np.float32(labels) - 1, blur)
    return image + noise * rng.standard_normal(shape, np.float32), labels
