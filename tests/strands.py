"""Small images whose directions are known."""

import numpy as np
from scipy import ndimage


def unit(vector):
    return np.divide(vector, np.linalg.norm(vector))


def normal_at(angle):
    """Of 2D stripes that run at `angle` degrees, anticlockwise from x with y running down."""
    return np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])


def phase(shape, normal, spacing=1):
    return np.tensordot(unit(normal) * spacing, np.indices(shape), 1)


def noisy(image, noise=0.1, seed=0):
    return (image + np.random.default_rng(seed).normal(0, noise, image.shape)).astype(np.float32)


def waves(shape, normal, period=8, noise=0.1, spacing=1):
    return noisy(np.cos(2 * np.pi * phase(shape, normal, spacing) / period), noise)


def rods(shape, axis, count=12, radius=2.0, seed=0):
    """Parallel fibres of 1 in a void of 0."""
    rng, image = np.random.default_rng(seed), np.zeros(shape)
    for _ in range(count):
        offset = np.moveaxis(np.indices(shape), 0, -1) - rng.uniform(0, shape)
        distance = np.sqrt(np.abs((offset**2).sum(-1) - (offset @ unit(axis)) ** 2))
        image = np.maximum(image, (radius + 0.5 - distance).clip(0, 1))
    return ndimage.gaussian_filter(image, 0.5)


def degrees(vectors, truth):
    """The angle between each vector and one direction, or those of another map."""
    vectors = np.asarray(vectors, float)
    truth = np.asarray(truth) if np.ndim(truth) > 1 else unit(truth)
    truth = truth.reshape(truth.shape + (1,) * (vectors.ndim - truth.ndim))
    cosine = (vectors * truth).sum(0)
    return np.degrees(np.arctan2(np.linalg.norm(vectors - cosine * truth, axis=0), abs(cosine)))
