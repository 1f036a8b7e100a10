"""The fast routines of motion, each against a few lines that follow its equations."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

from unweave._ops import spline
from unweave.soar.flow import correlation, thresholds
from unweave.soar.flow.affine import Affine
from unweave.soar.flow.cells import Cells
from unweave.soar.flow.occlusion import weighted_median
from unweave.soar.flow.pyramid import Frame
from unweave.soar.flow.regression import local_linear, regress
from unweave.soar.flow.search import consensus
from unweave.soar.flow.tensors import principal

SHAPES = pytest.mark.parametrize("shape", [(13, 22), (7, 10, 11)])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def precisions(rng, shape):
    roots = rng.normal(size=(len(shape), len(shape) + 2, *shape))
    return np.einsum("ik...,jk...->ij...", roots, roots).astype(np.float32)


@SHAPES
@pytest.mark.parametrize("scatter", [0.01, 3])
def test_the_spline_is_scipys(shape, scatter, rng):
    image, last = rng.random(shape), np.subtract(shape, 1)
    places = np.indices(shape) + 0.4 + rng.normal(0, scatter, (len(shape), *shape))
    wanted = ndimage.map_coordinates(image, places.T.clip(0, last).T, order=5, mode="mirror")
    assert np.allclose(spline.evaluate(spline.coefficients(image), places), wanted, atol=1e-5)


@SHAPES
def test_the_sums_of_cells(shape, rng):
    frames, valid, n = rng.random((2, 2, *shape), np.float32), rng.random(shape) > 0.2, len(shape)

    def mean(values, sigma):
        blur = {"sigma": sigma, "mode": "mirror", "radius": int(np.ceil(3 * sigma))}
        return ndimage.gaussian_filter(values * valid, **blur) / ndimage.gaussian_filter(
            1.0 * valid, **blur
        )

    def slopes(values):
        taps = np.array([1, -8, 0, 8, -1]) / 12
        return [ndimage.correlate1d(values, taps, axis, mode="nearest") for axis in range(n)]

    total, upper = 0, list(itertools.combinations_with_replacement(range(n), 2))
    for channel in frames.swapaxes(0, 1):
        fine = [mean(each, thresholds.DENOISE[0]) for each in channel]
        a, b = (each - mean(each, thresholds.LIGHTING) for each in fine)
        both, half = slopes((a + b) / 2), slopes((a - b) / 2)
        rows = [np.full(shape, 0.5), a * a, b * b, a * b, *(f * g for f in (a, b) for g in both)]
        total += valid * np.array(rows + [g[i] * g[j] for g in (both, half) for i, j in upper])
    for axis, length in enumerate(shape, 1):
        total = np.add.reduceat(total, range(0, length, 4), axis)
    assert np.allclose(correlation.sums(*frames, valid, (4,) * n), total, atol=1e-5)


@SHAPES
def test_a_local_fit_is_weighted_least_squares(shape, rng, monkeypatch):
    monkeypatch.setattr(thresholds, "RIDGE", 0)
    n, sigma = len(shape), 2.0
    precision, pull = precisions(rng, shape), rng.normal(size=(n, *shape)).astype(np.float32)
    moves, scores, _ = local_linear(precision[np.triu_indices(n)], pull, sigma, 0)
    for node in (0,) * n, (2,) * n:
        centre = np.divide(node, np.subtract(scores.shape, 1)) * np.subtract(shape, 1)
        left = right = 0
        for place in np.ndindex(shape):
            offset = (place - centre) / sigma
            weight = np.exp(-offset @ offset / 2) * (abs(offset).max() < 3.5)
            terms = np.append(1, offset)
            left += weight * np.kron(np.outer(terms, terms), precision[..., *place])
            right += weight * np.kron(terms, pull[:, *place])
        fit = np.linalg.solve(left, right)
        assert np.allclose(moves[:, *node], fit[:n], atol=1e-5)
        assert scores[node] == pytest.approx(fit @ right * 2 ** (n / 2) / (n + n * n / 2), rel=1e-3)


def test_regression_averages_where_the_flow_is_even_and_follows_where_it_is_not(rng):
    y, x = np.indices((80, 64), np.float32)
    truth = np.stack([0.1 * y + np.exp(-((y - 12) ** 2 + (x - 30) ** 2) / 18), -0.03 * x])
    precision = np.multiply.outer(np.eye(2, dtype=np.float32), np.full(y.shape, 2500, np.float32))
    pull = 2500 * rng.normal(0, 0.02, truth.shape).astype(np.float32)
    wrong = np.abs(regress(truth, precision, pull) - truth)
    assert wrong[:, 50:].mean() < 0.003
    assert wrong.max() < 0.06


@SHAPES
def test_the_weighted_median(shape, rng):
    n, image = len(shape), rng.random((2, *shape), np.float32)
    flow, mismatch = rng.normal(size=(n, *shape)).astype("f4"), np.full(shape, 0.1, np.float32)
    spread = sum(np.gradient(flow[axis], axis=axis) for axis in range(n))
    hidden = mismatch / thresholds.HIDDEN + (spread.clip(max=0) / thresholds.SQUEEZE) ** 2
    found, reach = weighted_median(Frame(image, None), flow, mismatch), thresholds.MEDIAN_REACH[n]
    steps = np.array(list(itertools.product(range(-reach, reach + 1), repeat=n)))
    steps = thresholds.MEDIAN_STRIDE * steps[(steps**2).sum(axis=1) <= reach**2 + 1]
    for place in rng.integers(shape, size=(20, n)):
        near = (place + steps).clip(0, np.subtract(shape, 1)).T
        unlike = np.mean((image[:, *near].T - image[:, *place]) ** 2, axis=1)
        weights = np.exp(-hidden[*near].clip(max=20)) / (1 + unlike / thresholds.LIKENESS**2)
        wanted = np.quantile(flow[:, *near], 0.5, axis=1, weights=weights, method="inverted_cdf")
        assert np.array_equal(found[:, *place], wanted)


@SHAPES
def test_principal_values_are_eigenvalues(shape, rng):
    tensors = precisions(rng, shape) - 2
    tensors[..., 0] = 0
    assert np.allclose(principal(tensors).T, np.linalg.eigvalsh(tensors.T)[..., ::-1], atol=1e-4)


def test_cells_give_a_cubic_back_at_every_voxel():
    cells, cubic = Cells((30, 41), (4, 8)), lambda y, x: (y / 9) ** 3 - x * y / 50
    found = cells.at_voxels(cubic(*cells.centres())[None], (slice(3, 30), slice(0, 41)))
    assert np.allclose(found[0], cubic(*np.indices((30, 41)))[3:], atol=1e-4)


def test_a_third_of_the_matches_is_a_consensus(rng):
    sources, truth = (
        rng.uniform(0, 100, (2, 90)),
        Affine(np.array([[1.1, 0.1], [0, 0.9]]), np.ones(2)),
    )
    targets = np.where(np.arange(90) < 30, truth(sources), rng.uniform(0, 100, (2, 90)))
    found, agreed = consensus(sources, targets, np.eye(2))
    assert agreed[:30].all()
    assert np.allclose(found.matrix, truth.matrix, atol=0.01)
