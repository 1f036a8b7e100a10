"""Each fast routine against a plain one."""

import itertools

import array_api_strict as strict
import numpy as np
import pytest
from scipy import ndimage, stats

from unweave._ops.flat import FlatLayout
from unweave._ops.labels import label_sums
from unweave._ops.points import stratified
from unweave._ops.resample import enlarge
from unweave._ops.smooth import gaussian
from unweave._ops.warp import warp
from unweave.soar.flow.matching import linearise
from unweave.soar.flow.relax import median, relax
from unweave.soar.ordinal import nearest, quantise, rank_table, sample
from unweave.soar.ordinal.ranks import mid_ranks
from unweave.soar.ordinal.token import Token

SHAPES = [(23, 31), (2, 700), (5, 7, 11)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def plain_classes(data, inside, token, weights, scale, tolerance):
    reach, shape = scale * max(token.mask.shape), data.shape[1:]
    signs = []
    for channel in data:
        padded = np.pad(np.where(inside, channel.astype(float), np.nan), reach, "reflect")
        voxels = [
            padded[tuple(slice(o, o + n) for o, n in zip(reach + scale * at, shape, strict=True))]
            for at in token.offsets
        ]
        steps = np.array([voxels[i] - voxels[j] for i, j in token.pairs])
        signs.append(np.where(np.abs(steps) > tolerance, np.sign(steps), 0))
    return (np.tensordot(weights, np.concatenate(signs), 1).argmax(axis=0) + 1) * inside


@pytest.mark.parametrize("shape", [*SHAPES, (1, 9, 8)])
@pytest.mark.parametrize(
    ("make", "width", "channels", "scale", "tolerance", "largest", "masked"),
    [
        (Token.square, 3, 1, 1, 0, 3, False),
        (Token.square, 2, 2, 3, 0, 50, True),
        (Token.tee, 4, 1, 2, 1.5, 10**5, False),
        (Token.cross, 3, 3, 1, 0, 10**9, True),
    ],
)
def test_class_map(
    rng, monkeypatch, shape, make, width, channels, scale, tolerance, largest, masked
):
    monkeypatch.setattr(nearest, "_SLAB", 100)
    token, data = make(width, len(shape)), rng.integers(0, 6, (channels, *shape), np.uint8)
    inside = rng.random(shape) > 0.2 * masked
    weights = rng.integers(-largest, largest, (7, channels * len(token.pairs)))
    found = nearest.class_map(data, inside if masked else None, token, weights, scale, tolerance)
    assert np.array_equal(found, plain_classes(data, inside, token, weights, scale, tolerance))
    moved = strict.asarray(data), strict.asarray(inside) if masked else None
    assert np.array_equal(nearest.class_map(*moved, token, weights, scale, tolerance), found)


def test_a_sample_has_the_classes_of_the_map(rng):
    token, data = Token.square(4), rng.integers(0, 9, (1, 40, 50), np.uint8)
    inside, weights = rng.random((40, 50)) > 0.5, rng.integers(-9, 9, (5, 120))
    chosen = stratified(inside.sum(), 400, rng)
    values = sample.gather(data, inside, token.offsets, chosen)
    wanted = nearest.class_map(data, inside, token, weights)[inside][chosen]
    assert np.array_equal(nearest.nearest(values, token.pairs, weights)[0] + 1, wanted)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i8", "f2", "f8", "g"])
def test_mid_ranks(rng, dtype):
    values = rng.integers(-99 * (dtype[0] in "ifg"), 99, (30, 20)).astype(dtype)
    wanted = (stats.rankdata(values.astype(float)).reshape(values.shape) - 0.5) / values.size
    assert np.allclose(mid_ranks(values), wanted)


@pytest.mark.parametrize(("dtype", "error"), [("i1", 0), ("u2", 0), ("i8", 0.01), ("f4", 0.01)])
def test_a_rank_table_from_parts(rng, monkeypatch, dtype, error):
    monkeypatch.setattr(rank_table, "N_LEVELS", 200)
    values = np.sort(rng.exponential(300, 9000)).astype(int).astype(dtype)
    parts = np.split(values, [0, 100, 7000])
    levels = rank_table.every_level(values.dtype)
    if levels is None:
        levels = rank_table.merged([(len(p), rank_table.quantiles(p, 300)) for p in parts])
    table = rank_table.RankTable.of(levels, [rank_table.census(p, levels) for p in parts], 9000)
    assert np.abs(table.ranks(values) - mid_ranks(values)).max() <= error


def test_tallies(rng):
    labels, values = rng.integers(0, 5, (9, 8), np.uint8), rng.random((9, 8))
    assert np.array_equal(label_sums(labels, 7), np.bincount(labels.ravel(), minlength=7))
    assert np.allclose(label_sums(labels, 5, values), np.bincount(labels.ravel(), values.ravel()))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("sigma", "step"), [(0.7, 1), (2, 2), (4, 3)])
def test_blur(rng, shape, sigma, step):
    image = rng.random(shape)
    wanted = ndimage.gaussian_filter(image, sigma, mode="mirror", radius=int(np.ceil(3 * sigma)))
    assert np.allclose(
        gaussian(image, sigma, step), wanted[(slice(None, None, step),) * len(shape)]
    )
    assert np.allclose(gaussian(strict.asarray(image), sigma, step), gaussian(image, sigma, step))


@pytest.mark.parametrize("shape", SHAPES)
def test_warp_is_cubic_convolution(rng, shape):
    image, flow = rng.random(shape), rng.uniform(-2, 2, (len(shape), *shape))
    last = np.reshape(shape, (-1,) + (1,) * len(shape)) - 1
    place = np.indices(shape) + flow
    clipped, wanted = place.clip(0, last), 0
    for tap in itertools.product(range(-1, 3), repeat=len(shape)):
        node = np.floor(clipped).astype(int) + np.reshape(tap, last.shape)
        t = np.abs(clipped - node)
        keys = np.where(t < 1, 1.5 * t**3 - 2.5 * t**2 + 1, -0.5 * t**3 + 2.5 * t**2 - 4 * t + 2)
        wanted = wanted + keys.prod(axis=0) * image[tuple(node.clip(0, last))]
    found, within = warp(image, flow)
    assert np.allclose(found, wanted, atol=1e-4)
    assert np.array_equal(within, (np.abs(place - clipped) <= 0.5).all(axis=0))


def test_enlarge_restores_a_ramp():
    ramp = np.indices((7, 9)).sum(axis=0).astype(np.float32)
    assert np.array_equal(enlarge(ramp[::2, ::2], ramp.shape), ramp)


@pytest.mark.parametrize("shape", SHAPES)
def test_median(rng, shape):
    flow = wanted = rng.random((len(shape), *shape), np.float32)
    for axis in range(len(shape)):
        wanted = ndimage.median_filter(wanted, 5, mode="nearest", axes=(axis + 1,))
    assert np.array_equal(median(flow), wanted)


@pytest.mark.parametrize("shape", [(23, 31), (6, 7, 11)])
def test_linearise(rng, shape):
    ndim, (a, b) = len(shape), rng.random((2, *shape), np.float32)
    tokens = [o for o in itertools.product((-1, 0, 1), repeat=ndim) if any(o)]

    def steps(image):
        return np.array([np.roll(image, np.negative(o), range(ndim)) - image for o in tokens])

    def soft(image):
        d = steps(image)
        s2 = 2 * (d**2).mean(axis=0) + 1e-5
        return d / np.sqrt(d**2 + s2), s2 / (d**2 + s2) ** 1.5

    (sign_a, slope_a), (sign_b, slope_b) = soft(a), soft(b)
    columns = [(slope_a + slope_b) / 2 * steps(g) for g in np.gradient((a + b) / 2)]
    products = itertools.combinations_with_replacement([*columns, sign_b - sign_a], 2)
    wanted = np.mean([*(p * q for p, q in products), sign_a**2 + sign_b**2], axis=1)
    halo, core = FlatLayout(shape), (..., *[slice(2, -2)] * ndim)
    found = halo.core(linearise(a[None], b[None], np.ones(shape, bool), halo, 2.0))
    assert np.allclose(found[core], wanted[core], atol=1e-4)


@pytest.mark.parametrize("shape", [(20, 30), (4, 5, 6)])
def test_relax_reaches_the_minimum(rng, shape):
    ndim, halo = len(shape), FlatLayout(shape)
    m = rng.standard_normal((6, ndim + 1, *shape))
    normal = np.einsum("ki...,kj...->ij...", m, m)
    start, trust = rng.random((ndim, *shape)), rng.uniform(0.5, 1, shape)
    links = rng.random((ndim, *shape))
    for axis in range(ndim):
        np.moveaxis(links[axis], axis, 0)[-1] = 0
    terms = halo.flat(normal[np.triu_indices(ndim + 1)])
    flow = relax(start, terms, halo.flat(trust), halo.flat(links), halo, 200)
    slope = trust * ((normal[:ndim, :ndim] * (flow - start)).sum(axis=1) + normal[:ndim, ndim])
    for axis in range(ndim):
        pull = links[axis] * (np.roll(flow, -1, axis + 1) - flow)
        slope += np.roll(pull, 1, axis + 1) - pull
    assert np.abs(slope).max() < 1e-3


@pytest.mark.parametrize("shape", [*SHAPES, (1, 5, 3), (2, 2)])
def test_blocks_join_up_again(rng, shape):
    image, block = rng.random(shape), quantise.block_shape(shape)
    assert np.array_equal(quantise.join(quantise.cut(image, block), shape, block), image)
