"""Steered tokens, against plain routines and under turns."""

import numpy as np
import pytest
from scipy import ndimage

from unweave.soar.flow.pyramid import Frame, ranked
from unweave.soar.ordinal import steered_signature, steering
from unweave.soar.ordinal.token import Token


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(23, 31), (1, 9), (5, 7, 11), (1, 4, 1)])
@pytest.mark.parametrize("turned", [False, True])
def test_reading_is_linear_interpolation(rng, shape, turned):
    ndim, images = len(shape), rng.random((2, *shape))
    places = rng.random((ndim, 300)) * np.array(shape)[:, None]
    offsets = rng.normal(size=(4, ndim))
    axes = rng.normal(size=(ndim, ndim, 300)).astype(np.float32) if turned else None
    moves = np.einsum("ka,aci->cki", offsets, axes) if turned else offsets.T[..., None]
    at = places[:, None] + moves
    plain = [ndimage.map_coordinates(each, at, order=1, mode="nearest") for each in images]
    assert np.allclose(steering.read(list(images), places, offsets, axes), plain, atol=1e-5)


@pytest.mark.parametrize("ndim", [2, 3])
def test_axes_are_those_of_a_qr_decomposition(rng, ndim):
    slopes = rng.normal(size=(ndim, ndim, 50)).astype(np.float32)
    q, r = np.linalg.qr(slopes.T)
    plain = q * np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None]
    assert np.allclose(steering.axes_along(slopes), plain.T, atol=1e-4)


@pytest.mark.parametrize("ndim", [2, 3])
def test_axes_are_at_right_angles_whatever_the_slopes(rng, ndim):
    slopes = rng.integers(-1, 2, (ndim, ndim, 2000)).astype(np.float32)  # many nil or parallel
    axes = steering.axes_along(slopes)
    assert np.allclose(np.einsum("aci,bci->iab", axes, axes), np.eye(ndim), atol=1e-5)


def test_a_steered_token_sees_a_slope_alike_at_every_angle():
    token, place = Token.square(3), np.full((2, 1), 20.3)
    for angle in np.arange(0, 6.3, 0.7):
        slope = np.tensordot([np.cos(angle), np.sin(angle)], np.indices((41, 41)) - 20.3, 1)
        found = steering.steered(Frame(slope[None].astype(np.float32), None), token, 2, place)
        assert np.allclose(found.ranks[:, 0], 2.8 * token.offsets[:, 0], atol=1e-3)


def test_places_are_inside_and_bounded(rng):
    mask = np.indices((900, 700))[1] < 350
    places = steering.lattice(ranked(rng.random((1, 900, 700)), mask), 1)
    assert 20_000 < places.shape[1] <= 30_000
    assert 345 < places[1].max() < 349.6


def test_a_value_is_shared_by_its_nearest_bins(rng):
    labels, values = rng.integers(0, 3, 99), rng.uniform(-1, 6, 99)
    tents = np.maximum(1 - np.abs(values.clip(0, 4)[:, None] - np.arange(5)), 0)
    plain = [tents[labels == label].sum(axis=0) for label in range(3)]
    assert np.allclose(steered_signature._shared(labels, 3, values, 5), np.ravel(plain))
