"""The destriper's fast routines, against their equations."""

import itertools

import numpy as np
import pytest

from unweave._core.boxes import extent, whole_box
from unweave._ops.warp import _read_with_arrays, read_at
from unweave.stripes import thresholds as t
from unweave.stripes.differences import Difference, cell_sums, with_arrays
from unweave.stripes.fading import CellEquations, on_samples
from unweave.stripes.frames import Rings, Straight, thinned
from unweave.stripes.octaves import groups, octaves
from unweave.stripes.operator import subtracted
from unweave.stripes.profile import Equations


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def keys(distance):
    d = abs(distance)
    return 1.5 * d**3 - 2.5 * d**2 + 1 if d < 1 else (d < 2) * (2 - 4 * d + 2.5 * d**2 - d**3 / 2)


@pytest.mark.parametrize("whole", [(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 0, 1)])
def test_reading_between_voxels_is_cubic_convolution(whole):
    volume = noise(5, 7, 11)
    places = [n / 2 * (1 + noise(2, 3, 4, seed=n)) for n in volume.shape]
    places = [np.round(at) if each else at for at, each in zip(places, whole, strict=True)]
    expected = np.zeros((2, 3, 4))
    for index in np.ndindex(expected.shape):
        at = np.clip([p[index] for p in places], 0, np.subtract(volume.shape, 1))
        for voxel in itertools.product(*(range(int(a) - 1, int(a) + 3) for a in at)):
            nearest = tuple(np.clip(voxel, 0, np.subtract(volume.shape, 1)))
            expected[index] += volume[nearest] * np.prod(list(map(keys, at - voxel)))
    np.testing.assert_allclose(read_at(volume, places), expected, atol=1e-5)
    np.testing.assert_allclose(_read_with_arrays(volume, places), expected, atol=1e-5)


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("difference", [Difference(1, 1), Difference(1, 4), Difference(2, 2)])
def test_differences_are_weighted_by_their_local_variance(difference, blind):
    values, own, edges = noise(2, 19, 17), noise(2, 19, 17, seed=1) > -1, np.array([0, 7, 8, 19])
    values[noise(2, 19, 17, seed=2) > 1.8] = np.nan
    found = difference.of(values)
    squares = found**2
    if blind:
        squares = np.full_like(found, np.nan)
        squares[:, 2:] = (found[:, 2:] - found[:, :-2]) ** 2 / 2
    padded = np.pad(squares, [(0, 0), (t.ALONG, t.ALONG), (1, 1)], constant_values=np.nan)
    expected = np.zeros((2, 2, 3, found.shape[2]))
    for z, u, x in np.ndindex(found.shape):
        window = padded[z, u : u + 2 * t.ALONG + 1, x : x + 3]
        if own[z, u, x] and not np.isnan(found[z, u, x]) and not np.isnan(window).all():
            weight = 1 / (np.nanmean(window) + t.FLOOR * 5)
            cell = np.searchsorted(edges, u, "right") - 1
            expected[:, z, cell, x] += weight, weight * found[z, u, x]
    quick = cell_sums(values, own, difference, edges, 5, blind=blind)
    np.testing.assert_allclose(quick, expected, atol=1e-4)
    anywhere = with_arrays(values, own, difference, edges, t.FLOOR * 5, blind)
    np.testing.assert_allclose(anywhere, expected, atol=1e-4)


def test_the_offsets_are_the_weighted_least_squares_solution():
    values, frame = noise(1, 40, 23) + 3 * noise(23), Straight.with_normal((40, 23), (0, 1))
    equations = Equations(frame, 1.0)
    kept = np.zeros((1, 23), np.float32)
    sums = equations.sums(values, None, frame.samples, np.arange(40), kept, blind=True)
    found = equations.solve(sums.maps)[0][0, 0]
    rows, sides = [], []
    for each in equations.families[0]:
        weights, sums = cell_sums(values, None, each, np.array([0, 40]), 1.0, blind=True)[:, 0, 0]
        rows.append(each.of(np.eye(23)).T * np.sqrt(weights)[:, None])
        sides.append(sums / np.sqrt(weights))
    expected = np.linalg.lstsq(np.vstack(rows), np.concatenate(sides))[0]
    np.testing.assert_allclose(found - found.mean(), expected, atol=1e-3)


def test_the_cells_matrix_is_the_sum_of_its_weighted_differences():
    equations = CellEquations.of(noise(5, 26, 21), None, 4, np.ones(21), 1.0)
    field = noise(*equations.side.shape, seed=1)
    expected = np.zeros_like(field)
    for axis, difference, weights in equations.terms:
        steps = difference.of(field.swapaxes(axis, 2))
        weighted = steps * weights.swapaxes(axis, 2)[..., : steps.shape[2]]
        difference.add_transposed(weighted, expected.swapaxes(axis, 2))
    np.testing.assert_allclose(equations.times(field), expected, atol=1e-3)


@pytest.mark.parametrize(
    "frame",
    [
        Straight.with_normal((5, 31, 37), (0.2, 0.9, -0.4)),
        Straight.with_axis((13, 31, 37), (0.3, -0.5, 1)),
        Rings((3, 31, 37), (0, 1, 2), (14.3, 20.1), (1.0, 1.5)),
        Rings((3, 31, 37), (0, 1, 2), (-30.0, 70.0)),
    ],
)
def test_a_frame_finds_each_voxel_among_the_samples_that_cover_it(frame):
    like = np.empty(0)
    for box in (whole_box(frame.shape), (slice(1, 3), slice(2, 9), slice(0, 11))):
        samples = frame.cover(box)
        places = frame.locate(box, samples, like)
        for at, length in zip(places, extent(samples), strict=True):
            assert at.min() > -1e-3 and at.max() < length + 1e-3
        for axis, at in enumerate(frame.voxels(samples, like)):
            back = read_at(np.broadcast_to(at, extent(samples)), places)
            error = np.abs(back - np.indices(extent(box))[axis] - box[axis].start)
            assert np.median(error) < 0.01


@pytest.mark.parametrize(("cell", "length"), [(4, 24), (4, 21), (8, 3)])
def test_cells_reach_the_samples_by_cubic_convolution(cell, length):
    cells = noise(2, 6, 9)
    expected = np.zeros((2, length, 7))
    for row in range(length):
        at = (row + 0.5) / cell - 0.5
        for near in range(-3, 9):
            expected[:, row] += keys(at - near) * cells[:, np.clip(near, 0, 5), :7]
    np.testing.assert_allclose(on_samples(cells, cell, noise(2, length, 7)), expected, atol=1e-5)


def test_blocks_thin_the_same_samples_as_the_whole():
    parts = [thinned(slice(a, b), 3) for a, b in itertools.pairwise([-20, 5, 21, 30, 364])]
    whole = thinned(slice(-20, 364), 3)
    assert np.array_equal(np.concatenate(parts), whole) and len(whole) == 384 // 3


def test_a_stripes_share_is_its_count_of_voxels():
    frame = Straight.with_normal((40, 50, 60), (0.53, -0.71, 1))
    places = frame.locate(whole_box(frame.shape), frame.samples, np.empty(0))[2]
    counts = np.bincount(np.rint(places).astype(int).ravel(), minlength=len(frame.shares))
    np.testing.assert_allclose(frame.shares / frame.shares.max(), counts / counts.max(), atol=0.05)


@pytest.mark.parametrize("length", [1, 2, 7, 64, 101])
def test_octaves_and_groups_hold_each_term_once(length):
    np.testing.assert_allclose(octaves(length).sum(0), 1)
    assert np.r_[tuple(groups(length))].tolist() == list(range(length))


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "u8"])
def test_integers_are_rounded_and_clipped(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = np.array([low + 1, high - 1, high - 9, low + 9], dtype)
    found = subtracted(values, np.float32([5, -5, 2.6, -2.4]))
    assert found.dtype == dtype and found.tolist() == [low, high, high - 12, low + 11]
