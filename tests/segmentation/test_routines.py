"""Each fast routine against one written from its equation."""

import itertools

import numpy as np
import pytest
from generated import scoring
from scipy import ndimage, special, stats

import unweave
from unweave._core.threadpool import both
from unweave._core.threadpool import count as thread_count
from unweave._core.volume import Volume
from unweave._ops import kmeans, morphology, tv
from unweave._ops.grid import as_rows
from unweave._ops.labels import group_sums, highest, top_two
from unweave._ops.order import quantile
from unweave._ops.smooth import gaussian
from unweave.screening.screen import screened
from unweave.segmentation.cells import Grid, interior
from unweave.segmentation.crf import Discriminant
from unweave.segmentation.energies import band_energies
from unweave.segmentation.logits import evidence, softmax
from unweave.segmentation.noise import noise_level
from unweave.segmentation.overview import Overview

SHAPES = [(23, 31), (9, 11, 14)]


@pytest.mark.parametrize("shape", SHAPES)
def test_cells_count_and_sum_their_voxels(shape):
    codes = np.random.default_rng(0).integers(0, 5, shape).astype(np.uint8)
    grid = Grid.over(shape, (2.0, *[1.0] * (len(shape) - 1)), 4)
    counts, sums = grid.counts(codes, 4), grid.sums(codes)
    for cell in np.ndindex(grid.shape):
        block = codes[tuple(slice(i * c, i * c + c) for i, c in zip(cell, grid.cell, strict=True))]
        assert counts[(..., *cell)].tolist() == np.bincount(block.ravel(), minlength=5)[1:].tolist()
        assert sums[cell] == block.sum()


@pytest.mark.parametrize("shape", [*SHAPES, (2, 7, 3)])
def test_change_is_the_squared_gradient(shape):
    maps = np.random.default_rng(0).normal(size=(3, *shape))
    slopes = np.gradient(maps, axis=range(1, maps.ndim))
    found = Grid.over(shape, [1] * len(shape), 1).change(maps)
    assert np.allclose(found, np.square(slopes).sum(axis=(0, 1)), rtol=1e-4)


def test_interior_is_an_erosion():
    labels = (ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(40, 40)), 3) > 0) * 1
    cross = np.add.outer(*[np.arange(5) == 2] * 2)
    eroded = [ndimage.binary_erosion(labels == k, cross, border_value=1) for k in (0, 1)]
    assert np.array_equal(interior(labels, 2), eroded[0] | eroded[1])


def test_nearest_centres_and_group_sums():
    rng = np.random.default_rng(0)
    points, centres = rng.normal(size=(1300, 3)), rng.normal(size=(7, 3))
    nearest = ((points[:, None] - centres) ** 2).sum(axis=-1).argmin(axis=1)
    assert np.array_equal(kmeans.closest(points.T, centres), nearest)
    sums, counts = group_sums(points, nearest - 1, 6)
    assert np.allclose(sums, [points[nearest == k].sum(axis=0) for k in range(1, 7)], atol=1e-4)
    assert np.array_equal(counts, np.bincount(nearest)[1:])


def test_top_two_is_a_sort():
    scores = np.random.default_rng(0).normal(size=(5, 40)).astype(np.float32)
    winner, margin = top_two(scores)
    assert np.array_equal(winner, scores.argmax(axis=0))
    assert np.allclose(margin, np.diff(np.sort(scores, axis=0), axis=0)[-1])


def test_scores_are_gaussian_log_likelihoods():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(200, 4)).astype(np.float32), np.arange(200) % 3
    fitted = Discriminant.fit(rows, labels, np.ones(4))
    exact = np.array(
        [stats.multivariate_normal(m, fitted.covariance).logpdf(rows) for m in fitted.means]
    )
    assert np.allclose(np.diff(fitted.scores(rows), axis=0), np.diff(exact, axis=0), atol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_denoising_nears_the_minimiser(shape):
    rng = np.random.default_rng(0)
    image, inside = rng.normal(size=shape).astype(np.float32), rng.random(shape) > 0.1
    spacing, weight = (2.0, *[1.0] * (len(shape) - 1)), 0.3
    links = [
        inside & np.roll(inside, -1, a) & (i < shape[a] - 1)
        for a, i in enumerate(np.indices(shape))
    ]
    flux = np.zeros((len(shape), *shape))
    for _ in range(400):  # projected gradient on the dual
        u = image + sum((p - np.roll(p, 1, a)) / spacing[a] for a, p in enumerate(flux))
        flux += [link * (np.roll(u, -1, a) - u) / spacing[a] / 12 for a, link in enumerate(links)]
        flux /= np.maximum(np.linalg.norm(flux, axis=0) / weight, 1)
    assert np.abs(tv.denoised(image, inside, spacing, weight) - u).mean() < 0.02


def test_denoising_reaches_no_farther_than_its_halo():
    image = np.random.default_rng(0).normal(size=(90, 30)).astype(np.float32)
    whole, part = (tv.denoised(a, None, (1.0, 1.0), 1.0) for a in (image, image[:50]))
    assert np.allclose(whole[: 50 - tv.ROUNDS], part[: -tv.ROUNDS], atol=1e-6)


@pytest.mark.parametrize("shape", [(200, 200), (30, 40, 40)])
def test_the_noise_level_ignores_shading(shape):
    image = np.random.default_rng(0).normal(0, 2, shape) + np.arange(shape[-1]) ** 1.5
    assert noise_level(image, None) == pytest.approx(2, rel=0.05)


def test_cell_energies_are_means_of_the_full_maps():
    rng = np.random.default_rng(0)
    image = (rng.normal(size=(96, 120)) * np.linspace(0.2, 2, 120)).astype(np.float32)
    grid, bank = Grid.over(image.shape, (1, 1), 4), unweave.FilterBank([6, 12])
    bands, maps = zip(*bank.energies(image), strict=True)
    exact = grid.sums(np.array(maps)) / 16
    found = band_energies(image[None], None, (1.0, 1.0), grid, bands)
    assert np.abs(found - exact).mean() < 0.06 * exact.mean()


def test_the_measures():
    found, truth = np.random.default_rng(0).integers(0, 4, (2, 50))
    best = max(np.mean(np.array(p)[found] == truth) for p in itertools.permutations(range(4)))
    assert scoring.accuracy(found, truth) == pytest.approx(best)
    assert scoring.errors(found, truth).mean() == pytest.approx(1 - best)
    assert scoring.correct_regions(
        np.array([1, 1, 1, 1, 2, 3]), np.array([5] * 4 + [6] * 2)
    ) == pytest.approx(4 / 6)


@pytest.mark.parametrize("shape", [*SHAPES, (1, 2, 30)])
def test_dilations_by_shifts(shape):
    values = np.random.default_rng(0).integers(0, 200, shape)
    reaches = [2, 0, 5][: len(shape)]
    box = ndimage.maximum_filter(values, 2 * np.array(reaches) + 1, mode="nearest")
    assert np.array_equal(morphology.over_box(values, np.maximum, reaches), box)
    cross = ndimage.generate_binary_structure(len(shape), 1)
    least = ndimage.minimum_filter(values, footprint=cross, mode="nearest")
    assert np.array_equal(morphology.over_cross(values, np.minimum), least)


@pytest.mark.parametrize("shape", SHAPES)
def test_an_overview_has_the_moments_of_its_windows(shape):
    values = np.random.default_rng(0).normal(size=shape)
    seen = Overview.of(screened(Volume.of(values)))
    width = 5 if len(shape) == 2 else 3
    means, squares = (ndimage.uniform_filter(v, width, mode="nearest") for v in (values, values**2))
    np.testing.assert_allclose(seen.grey * seen.unit + seen.origin, means, atol=1e-5)
    np.testing.assert_allclose(seen.spreads * seen.unit, np.sqrt(squares - means**2), atol=1e-4)


@pytest.mark.parametrize("shape", [(7,), (3, 15), (18, 40), (5, 130), (9, 70, 3), (2, 20, 67)])
@pytest.mark.parametrize("step", [1, 3])
def test_the_blur_is_scipys(shape, step):
    image = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    before, sigmas = image.copy(), [2, 1, 4][: len(shape)]
    exact = ndimage.gaussian_filter(image, sigmas, mode="mirror", truncate=3)
    kept = exact[*[slice(None, None, step)] * len(shape)]
    np.testing.assert_allclose(gaussian(image, sigmas, step), kept, atol=1e-6)
    np.testing.assert_array_equal(image, before)


def test_maps_become_rows():
    one, other = np.split(np.random.default_rng(0).random((7, 19, 23), np.float32), [2])
    assert np.array_equal(as_rows(one, other[:0], other), np.vstack([one, other]).reshape(7, -1).T)


@pytest.mark.parametrize("count", [1, 5])
def test_logits_follow_their_equations(count):
    scores = np.random.default_rng(0).normal(0, 20, (count, 31, 40)).round().astype(np.float32)
    assert np.array_equal(highest(scores), scores.argmax(axis=0))
    np.testing.assert_allclose(softmax(scores), special.softmax(scores, axis=0), atol=1e-5)
    tail = -2 * np.log1p((scores.max(axis=0) - scores) / 10)
    np.testing.assert_allclose(evidence(scores), tail, atol=1e-4)


@pytest.mark.parametrize("size", [1, 2, 1001])
@pytest.mark.parametrize("shares", [0.5, [0, 0.16, 0.999, 1]])
def test_quantiles_are_numpys(size, shares):
    values = np.random.default_rng(0).normal(size=size)
    np.testing.assert_allclose(quantile(values, shares), np.quantile(values, shares))


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_two_steps_share_the_threads(threads):
    with unweave.threads(threads):
        assert sum(both(thread_count, thread_count, 100)) == max(threads, 2)
        assert both(thread_count, thread_count, 10**9) == (threads, threads)
        with pytest.raises(ZeroDivisionError):
            both(thread_count, lambda: 1 / 0, 100)
