import dask.array as da
import numpy as np
import pytest
from scipy.stats import special_ortho_group

import unweave
from unweave import InputError, soar


def affine_flow(matrix, shape, spacing):
    """In voxels, for a map that is `matrix` in space."""
    change = matrix * np.outer(1 / spacing, spacing) - np.eye(len(shape))
    return np.tensordot(change, np.indices(shape), 1) + 0.3


@pytest.mark.parametrize("shape", [(31, 17), (2, 2), (7, 11, 13), (2, 19, 5)])
@pytest.mark.parametrize("window", [None, 0, 4])
def test_a_uniform_strain_in_space_whatever_the_turn(shape, window):
    rng, n = np.random.default_rng(len(shape)), len(shape)
    stretch, spacing = np.eye(n) + rng.normal(0, 0.1, (n, n)), rng.uniform(0.5, 3, n)
    flow = affine_flow(special_ortho_group.rvs(n, random_state=rng) @ stretch, shape, spacing)
    strain = soar.strain(flow, window, spacing=spacing)
    assert (strain.shape, strain.dtype) == ((n, n, *shape), np.float32)
    assert np.allclose(strain.T, (stretch.T @ stretch - np.eye(n)) / 2, atol=2e-5)


def test_without_a_window_it_is_that_of_central_differences():
    flow = np.random.default_rng(0).normal(0, 0.1, (2, 9, 12))
    gradient = np.array([np.gradient(each) for each in flow]) + np.eye(2)[..., None, None]
    wanted = (np.einsum("ki...,kj...->ij...", gradient, gradient).T - np.eye(2)).T / 2
    assert np.allclose(soar.strain(flow, 0), wanted, atol=1e-6)


@pytest.mark.parametrize("window", [None, 6])
def test_nothing_crosses_the_edge_of_a_mask(window):
    y, x = np.indices((60, 50))
    inside = (abs(y - 30) > 1) & (x > 9)
    flow = np.stack([0.01 * y + 5 * (y > 30) + 1, 0 * x + 2])
    given = soar.strain(np.where(inside, flow, 99), window, mask=inside)
    assert np.array_equal(np.isfinite(given[0, 0]), inside)
    for strain in given, soar.strain(flow * inside, window):
        assert np.allclose(strain[0, 0][inside], 0.01005, atol=1e-6)


@pytest.mark.parametrize("noise", [0, 0.003, 0.05])
def test_the_window_is_nearly_the_best_for_the_noise(noise):
    y, x = np.indices((150, 130))
    flow = np.stack([np.sin(y / 20), 0.01 * x + 1])
    noisy, truth = (
        flow + np.random.default_rng(0).normal(0, noise, flow.shape),
        soar.strain(flow, 0),
    )
    own, *others = (np.std(soar.strain(noisy, w) - truth) for w in (None, 1, 2, 3, 5, 8, 12))
    assert own < 1.3 * min(others)


def test_by_blocks_it_is_the_same():
    rng = np.random.default_rng(0)
    flow, inside = rng.normal(0, 0.1, (2, 300, 200)), rng.random((300, 200)) > 0.002
    flow[:, 100:170, 50:] = 0
    with unweave.memory("2MB"):
        lazy = soar.strain(da.from_array(flow, 64), 3, spacing=(1, 2), mask=inside)
    assert lazy.npartitions >= 4
    whole = soar.strain(flow, 3, spacing=(1, 2), mask=inside)
    assert np.allclose(lazy.compute(), whole, atol=1e-6, equal_nan=True)


def test_no_motion_and_one_slice():
    assert not soar.strain(np.zeros((2, 8, 9))).any()
    flow = affine_flow(np.diag([1, 1.1, 1]), (1, 8, 9), np.ones(3))
    assert np.allclose(soar.strain(flow).T, np.diag([0, 0.105, 0]), atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"flow": np.ones((3, 8, 9))},
        {"flow": "flow.tif"},
        {"flow": np.full((2, 8, 9), np.inf)},
        {"window": -1},
        {"spacing": (1, 2, 3)},
        {"mask": np.ones((9, 8))},
    ],
)
def test_bad_input(options):
    with pytest.raises(InputError):
        soar.strain(**{"flow": np.ones((2, 8, 9)), **options})
