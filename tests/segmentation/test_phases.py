"""Segmenting into phases."""

import numpy as np
import pytest
from generated.scoring import accuracy
from generated.solids import porous
from scipy import ndimage
from weaves import blobs

import unweave
from unweave._core import store


def scan(fractions, seed=0, shape=(300, 300), size=30):
    return porous(shape, fractions, size=size, noise=0.1, seed=seed)


@pytest.mark.parametrize("shape", [(200, 210), (50, 53, 60)])
@pytest.mark.parametrize("fractions", [(0.03, 0.97), (0.6, 0.4), (0.2, 0.3, 0.5)])
def test_phases_are_found_and_numbered_from_dark_to_bright(shape, fractions):
    image, truth = scan(fractions, shape=shape)
    result = unweave.segment(image)
    assert (result.by, result.n_classes) == ("phase", len(fractions))
    assert np.mean(result.labels == truth) > 0.97


@pytest.mark.parametrize("noise", [0, 0.1])
def test_large_flat_regions_and_a_crack_one_pixel_wide_are_phases(noise):
    truth = np.ones((200, 200), int)
    truth[:, 110:] = truth[60] = 2
    result = unweave.segment(truth + np.random.default_rng(0).normal(0, noise, truth.shape))
    assert result.by == "phase"
    assert np.mean(result.labels == truth) > 0.9995


def test_phases_that_differ_only_in_colour():
    _, truth = scan((0.2, 0.3, 0.5))
    image = np.eye(3)[truth - 1] + np.random.default_rng(0).normal(0, 0.2, (*truth.shape, 3))
    assert accuracy(unweave.segment(image, channel_axis=-1).labels, truth) > 0.99


@pytest.mark.parametrize(
    ("fractions", "gain"),
    [
        ((0.05, 0.3, 0.65), 1),
        ((0.4, 0.2, 0.4), 257),
        ((0.3, 0, 0.7), 1),
        ((0, 0.4, 0.6), 1),
        ((0, 0, 1), 1),
    ],
)
def test_one_model_measures_other_scans(fractions, gain, tmp_path):
    unweave.segment(scan((0.2, 0.3, 0.5))[0]).model.save(tmp_path / "model")
    model = unweave.SegmentationModel.from_stored(store.load(tmp_path / "model"))
    result = model.apply(scan(fractions, 1)[0] * gain + gain - 1)
    assert [found.fraction for found in result.classes] == pytest.approx(fractions, abs=0.01)
    assert result.gain == pytest.approx(gain, rel=0.1)


@pytest.mark.parametrize("gain", [0.5, 0.9, 1.1, 2])
@pytest.mark.parametrize("offset", [0, 0.3])
def test_a_true_gain_is_matched_in_another_mix(gain, offset):
    model, other = unweave.segment(scan((0.2, 0.3, 0.5))[0]).model, scan((0.6, 0.3, 0.1), 1)[0]
    result = model.apply(gain * other + offset)
    assert [found.fraction for found in result.classes] == pytest.approx((0.6, 0.3, 0.1), abs=0.01)
    assert result.gain == pytest.approx(gain, rel=0.03)


@pytest.mark.parametrize("by", ["phase", "texture"])
def test_slices_of_one_scan_are_left_alone(by):
    """Cut through their caps, balls are grey; some slices also meet a bright inclusion."""
    rng, points = np.random.default_rng(0), np.moveaxis(np.indices((48, 128, 128)), 0, -1)
    volume = np.full(points.shape[:-1], 100.0)
    balls = [*((rng.uniform(1.5, 7), 25) for _ in range(200)), (9, 145), (8, 145)]
    for radius, level in balls:
        volume[np.linalg.norm(points - rng.random(3) * volume.shape, axis=-1) < radius] = level
    volume = ndimage.gaussian_filter(volume, 1.2) + rng.normal(0, 2.5, volume.shape)
    model = unweave.segment(volume[0], 3, by).model
    assert [model.apply(plane).gain for plane in volume[::2]] == [1] * 24
    for gain in (0.5, 1.04, 1.3):
        assert np.mean(model.apply(gain * volume[0]).labels == model.apply(volume[0]).labels) > 0.97


def test_seeds_name_phases():
    image, truth = scan((0.3, 0.7))
    numbers, seeds = np.array([0, 9, 4]), np.zeros_like(truth)
    seeds[100, 50:150] = numbers[truth[100, 50:150]]
    result = unweave.segment(image, seeds=seeds)
    assert result.by == "phase"
    assert np.mean(result.labels == numbers[truth]) > 0.98


@pytest.mark.parametrize("sigma", [1, 4])
def test_smooth_noise_is_one_phase(sigma):
    image = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(256, 256)), sigma)
    assert unweave.segment(image).n_classes == 1


@pytest.mark.parametrize(
    ("shape", "axis"), [((160, 160), None), ((12, 96, 96), 0), ((96, 12, 96), 1)]
)
def test_padding_is_masked_but_pores_of_its_value_are_not(shape, axis):
    image, truth = scan((0.3, 0.7), shape=shape, size=20)
    across = [
        i - (n - 1) / 2
        for a, (i, n) in enumerate(zip(np.indices(shape), shape, strict=True))
        if a != axis
    ]
    outside = np.hypot(*across) > max(shape) / 2
    image = np.where(outside, 0, np.clip(image - 0.2, 0, None))
    result = unweave.segment(image)
    assert np.mean((result.labels == 0) == outside) > 0.997
    assert result.padding == pytest.approx(outside.mean(), abs=0.003)
    assert np.mean(result.labels[~outside] == truth[~outside]) > 0.95
    assert unweave.segment(image, keep_padding=True).labels.all()


def test_clipped_pores_in_the_corners_are_no_padding():
    image = np.clip(scan((0.6, 0.4))[0] - 0.3, 0, None)
    image[:5, :5] = image[-5:, :5] = image[:5, -5:] = image[-5:, -5:] = 0
    assert unweave.segment(image).padding == 0


def test_a_slice_with_almost_none_of_one_phase_keeps_its_classes():
    """Its dark fringe and its void are two peaks, which a gain would take for void and fibre."""

    def felt(share, fringe, noise, seed):
        fibres = blobs((160, 160), share, 6, seed)
        dark = ndimage.binary_dilation(fibres, iterations=fringe)
        levels = ndimage.gaussian_filter(np.where(fibres, 170.0, np.where(dark, 0, 55)), 1)
        return levels + np.random.default_rng(seed).normal(0, noise, levels.shape)

    model = unweave.segment(felt(0.2, 3, 3, 0), 2).model
    for seed in range(1, 4):
        image = felt(0.005, 6, 1.5, seed)
        assert np.mean(model.apply(image).labels == 2) < 0.02


@pytest.mark.parametrize("shape", [(300, 300), (60, 64, 66)])
def test_fringes_and_rims_are_no_phases(shape):
    truth = porous(shape, (0.2, 0.25, 0.55), size=40)[1]
    image = ndimage.gaussian_filter(1.0 * truth, 1)
    image += 2 * (image - ndimage.gaussian_filter(image, 2))
    result = unweave.segment(image + np.random.default_rng(0).normal(0, 0.1, shape))
    assert result.n_classes == 3
    assert np.mean(result.labels == truth) > 0.96


def test_a_rare_phase_comes_before_the_halves_of_a_large_one():
    grains = blobs((400, 400), 0.002, 12, 5)
    image = np.where(grains, 2.5, scan((0.3, 0.7), shape=(400, 400))[0])
    image = ndimage.gaussian_filter(image, 0.7)
    for count in (None, 3):
        assert np.mean((unweave.segment(image, count).labels == 3) == grains) > 0.9995


def test_rare_pores_are_not_taken_for_the_fringe_of_their_own_fringe():
    pores = blobs((256, 256), 0.02, 3)
    image = ndimage.gaussian_filter(1.0 * ~pores, 0.9)
    image += 10 * (image - ndimage.gaussian_filter(image, 2))
    result = unweave.segment(image + np.random.default_rng(0).normal(0, 0.05, image.shape))
    assert np.mean(result.labels == 2 - pores) > 0.99
