"""Each fast routine against a slow one that is written from its equations."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

from unweave._core.boxes import whole_box
from unweave._ops.banded import Lattice, Separable, crop
from unweave._ops.pointwise import formula, pointwise
from unweave.orientation import averaging, periods
from unweave.orientation.scales import Ladder, Patch
from unweave.orientation.tensors import PAIRS, eigen2, eigen3

SHAPES = [(23, 37), (7, 13, 19)]


def packed(matrices):
    return np.array([matrices[..., i, j] for i, j in PAIRS[matrices.shape[-1]]], np.float32)


def tensors(shape, rng):
    factors = rng.normal(size=(*shape, len(shape), len(shape)))
    return factors @ factors.mT


def window(shape, centre, sigma):
    offsets = np.indices(shape).T - centre
    near = (np.abs(offsets) <= np.ceil(3.5 * np.array(sigma))).all(-1)
    return (near * np.exp(-0.5 * ((offsets / sigma) ** 2).sum(-1))).T


@pytest.mark.parametrize("seed", range(8))
def test_a_blur_is_a_weighted_mean_in_any_box_of_any_lattice(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(2, 70 if seed % 2 else 20, 3 - seed % 2).tolist())
    image, sigma = rng.normal(size=(2, *shape)).astype("f4"), rng.uniform(0.6, 4, len(shape))
    source = Lattice(shape, (1,) * len(shape))
    target = Lattice(shape, tuple((2 ** rng.integers(0, 3, len(shape))).tolist()))
    box = tuple(slice(int(rng.integers(n)), n) for n in target.shape)
    found = Separable.gaussian(source, target, box, sigma)(image, whole_box(shape))
    for node in np.ndindex(found.shape[1:]):
        at = np.add(node, [part.start for part in box]) * target.step
        weight = window(shape, np.minimum(at, np.subtract(shape, 1)), sigma)
        expected = [np.average(channel, weights=weight) for channel in image]
        np.testing.assert_allclose(found[:, *node], expected, atol=1e-5)


def test_enlarging_is_linear_interpolation():
    coarse, fine = Lattice((10, 75), (4, 2)), Lattice((10, 75), (1, 1))
    values = np.random.default_rng(0).normal(size=(1, *coarse.shape)).astype("f4")
    found = Separable.linear(coarse, fine, whole_box(fine.shape))(values)
    at = np.indices(fine.shape) / np.reshape(coarse.step, (2, 1, 1))
    np.testing.assert_allclose(found[0], ndimage.map_coordinates(values[0], at, order=1), atol=1e-5)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_gradient_is_the_slope_of_the_best_plane(shape, masked):
    rng, voxel = np.random.default_rng(1), (1.3, 1, 1.1)[: len(shape)]
    image, mask = rng.normal(size=shape), rng.random(shape) > 0.3 * masked
    ladder, box = Ladder(shape, voxel), whole_box(shape)
    certainty = mask[None].astype("f4") if masked else None
    patch = Patch((image * mask)[None].astype("f4"), ladder.voxels, box, certainty)
    (found,), _ = ladder.slopes(patch, 1.2, box)
    design = np.column_stack([np.argwhere(np.ones(shape)) * voxel, np.ones(image.size)])
    for node in [(0,) * len(shape), *rng.integers(0, shape, (20, len(shape)))]:
        root = np.sqrt(mask * window(shape, node, 1.2 / np.array(voxel))).ravel()
        plane = np.linalg.lstsq(design * root[:, None], image.ravel() * root)[0]
        np.testing.assert_allclose(found[:, *node], plane[:-1], atol=1e-3)


@formula
def flat_eigen2(tensor):
    values, first, last = eigen2(tensor)
    return values + first + last


@formula
def flat_eigen3(tensor):
    values, first, last = eigen3(tensor)
    return values + first + last


@pytest.mark.parametrize("n", [2, 3])
def test_eigenvectors_are_orthonormal_and_right_even_for_equal_eigenvalues(n):
    rng = np.random.default_rng(2)
    turns = np.linalg.qr(rng.normal(size=(3000, n, n)))[0]
    turns[:500] = np.eye(n)
    levels = np.where(
        rng.random((3000, 1, n)) < 0.7, rng.integers(0, 2, (3000, 1, n)), rng.random()
    )
    matrices = turns * levels @ turns.mT * 10 ** rng.uniform(-12, 6, (3000, 1, 1))
    found = pointwise(flat_eigen2 if n == 2 else flat_eigen3, 3 * n, packed(matrices))
    values, first, last = np.split(found.T, 3, axis=1)
    for a, b, product in (first, first, 1), (last, last, 1), (first, last, 0):
        np.testing.assert_allclose((a * b).sum(1), product, atol=1e-5)
    some = matrices.any((1, 2))
    units = matrices[some] / np.trace(matrices[some], axis1=1, axis2=2)[:, None, None]
    np.testing.assert_allclose(values[some], np.linalg.eigvalsh(units)[:, ::-1], atol=3e-5)
    for vector, value in (first[some], values[some, :1]), (last[some], values[some, -1:]):
        np.testing.assert_allclose(np.matvec(units, vector), value * vector, atol=3e-5)


def naive_average(matrices, offsets, tolerance, paired):
    shape, n = matrices.shape[:-2], matrices.shape[-1]
    traces = np.trace(matrices, axis1=-2, axis2=-1)
    values, vectors = np.linalg.eigh(matrices / traces[..., None, None])
    gains = (values + 1e-4) ** -8.0 if n == 3 else values == values[..., :1]
    projectors = vectors * (gains / gains.sum(-1, keepdims=True))[..., None, :] @ vectors.mT
    groups = [(o, -o) for o in offsets] if paired else [(s * o,) for o in offsets for s in (1, -1)]
    out = np.empty_like(matrices)
    for node in np.ndindex(shape):
        own, total, weights = matrices[node], matrices[node].copy(), 1
        least = (own * projectors[node]).sum() + 1e-4 * traces[node]
        for group in groups:
            others = [tuple(node + offset) for offset in group]
            if np.min(others) >= 0 and (np.max(others, 0) < shape).all():
                along = np.mean([(own * projectors[other]).sum() for other in others])
                weight = (1 + (max(along / least - 1, 0) / tolerance) ** 2) ** -2
                total += weight * sum(matrices[other] for other in others)
                weights += weight * len(others)
        out[node] = total / weights
    return out


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("shape", [(4, 531), (5, 7, 11)])
def test_averaging_weighs_neighbours_by_their_fit(shape, paired):
    rng = np.random.default_rng(3)
    matrices = tensors(shape, rng) + 0.1 * np.eye(len(shape))
    offsets, held = rng.integers(-3, 4, (4, len(shape))), whole_box(shape)
    box = (*held[:-2], slice(1, shape[-2]), slice(2, shape[-1] - 1))
    found = averaging.average(packed(matrices), held, box, offsets, 2.0, paired)
    expected = crop(packed(naive_average(matrices, offsets, 2.0, paired)), held, box)
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_autocorrelation_is_read_along_the_normal(shape):
    rng, held = np.random.default_rng(4), whole_box(shape)
    box = tuple(slice(1, n - 2) for n in shape)
    vectors, normal = rng.normal(size=(2, len(shape), *shape)).astype("f4")
    lags = rng.uniform(0, 5, (3, len(shape))).astype("f4")
    found = periods.lagged(vectors, held, box, crop(normal, held, box), lags)
    expected = np.zeros((len(lags), *shape))
    for (j, lag), sign in itertools.product(enumerate(lags), (1, -1)):
        at = np.indices(shape) + sign * (normal.T * lag).T
        there = [ndimage.map_coordinates(v, at, order=1, mode="grid-constant") for v in vectors]
        expected[j] += (vectors * normal).sum(0) * (there * normal).sum(0) / 2
    np.testing.assert_allclose(found, crop(expected, held, box), atol=2e-4)
