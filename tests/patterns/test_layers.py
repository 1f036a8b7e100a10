import numpy as np
import pytest
import skimage.data
from naive import correlation, degrees_between, grating
from scipy import ndimage

import unweave
from unweave import InputError, datasets, decompose
from unweave.datasets import parts


@pytest.mark.parametrize("grouping", ["peaks", "paper"])
@pytest.mark.parametrize(
    "change",
    [lambda x: x, lambda x: x.astype(float) + 1e9, lambda x: (x + 60000).astype(np.uint16)],
)
def test_layers_and_residual_add_up(grouping, change):
    image = change(datasets.case("collages", 2).image)
    found = decompose(image, grouping=grouping)
    total = found.residual().astype(float) + sum(p.layer() for p in found.patterns)
    assert found.patterns
    assert np.abs(total - image).max() < 1e-4 * np.ptp(image)


@pytest.mark.parametrize("shape", [(120, 131), (40, 47, 44)])
def test_each_layer_of_superimposed_gratings_is_its_grating(shape):
    a, b = (
        grating(shape, (1, 0.3, 0.2)[: len(shape)], 7),
        0.6 * grating(shape, (0.2, 1, -1)[: len(shape)], 9),
    )
    found = decompose(a + b + 0.3 * np.random.default_rng(0).normal(size=shape))
    first, second = found.patterns
    assert correlation(first.layer(), a) > 0.97
    assert correlation(second.layer(), b) > 0.97
    assert np.array_equal(found.without(first, first), found.without(first))


def test_outside_the_mask_maps_are_zero_and_the_input_is_kept():
    wave = grating((80, 90), (1, 2), 6)
    image, mask = np.dstack([wave, 2 * wave]), np.add.outer(np.arange(80), np.arange(90)) < 120
    image[5:9, 5:9, 1] = np.nan
    found = decompose(image, mask=mask, channel_axis=-1)
    outside = ~mask | np.isnan(image[..., 1])
    (pattern,) = found.patterns
    assert pattern.layer().shape == image.shape
    assert not pattern.layer()[outside].any()
    assert not pattern.energy()[outside].any()
    assert np.array_equal(found.residual()[outside], image[outside], equal_nan=True)
    assert found.residual()[~outside].std() < 0.25


def test_another_results_pattern_is_refused():
    image = grating((64, 64), (1, 2), 6)
    with pytest.raises(InputError, match="own patterns"):
        decompose(image).without(decompose(image).patterns[0])


@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize("strength", [0.003, 0.02, 0.1])
def test_the_table_describes_the_layer_of_streaks(flip, strength):
    """A sinogram's specimen runs along its streaks, and its power is none of theirs."""
    y, x = np.indices((256, 200))
    path = np.sqrt(np.maximum(1 - ((x - 100) / (70 + 8 * np.sin(y / 40))) ** 2, 0))
    rng = np.random.default_rng(0)
    image = np.exp(-2 * path) + strength * rng.normal(size=200) + rng.normal(0, 0.002, x.shape)
    image = image[:, ::flip]
    pattern = decompose(image).patterns[0]
    layer = pattern.layer()
    assert 0.5 < layer.var() / image.var() / pattern.share < 2
    assert 0.5 < decompose(layer).patterns[0].wavelength / pattern.wavelength < 2


def test_a_ridge_that_is_the_images_own_keeps_its_layer():
    image = np.tile(skimage.data.moon(), (3, 3)).astype(float)
    for pattern in decompose(image).patterns:
        assert 0.25 < pattern.layer().var() / image.var() / pattern.share < 4


def test_clear_streaks_are_fitted_only_for_their_layer():
    steps = []
    with unweave.progress(lambda step, *_: steps.append(step)):
        image = skimage.data.grass() + np.random.default_rng(0).normal(0, 36, 512)
        (streaks,) = [p for p in decompose(image).patterns if p.kind == "stripes"]
        streaks.energy()
        assert "Fitting the streaks" not in steps
        streaks.layer(), streaks.layer()
    assert steps.count("Fitting the streaks") == 1


def gain(clean, streaks, direction, **options):
    streaks = (streaks - streaks.mean()) / streaks.std() * np.ptp(clean) * 10 ** (-17 / 20)
    found = decompose(clean + streaks, **options)
    pattern = next(
        p for p in found.patterns if p.direction and degrees_between(p.direction, direction) < 5
    )
    return 10 * np.log10(streaks.var() / np.mean((found.without(pattern) - clean) ** 2))


@pytest.mark.parametrize("degrees", [0, 0.1, 23, 45, 112])
def test_streaks_of_full_length_come_out(degrees):
    clean, rng = skimage.data.coins().astype(float), np.random.default_rng(1)
    normal = np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    assert gain(clean, parts.streaks(clean.shape, normal, 1.5, rng).signal, normal) > 15


def test_fading_streaks_come_out():
    clean = skimage.data.coins().astype(float)
    streaks = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=clean.shape), (40, 0.7))
    assert gain(clean, streaks, (0, 1)) > 10


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 0.7)])
def test_streaks_come_out_of_a_volume(spacing):
    rng, shape = np.random.default_rng(1), (56, 60, 64)
    field = ndimage.gaussian_filter(rng.normal(size=shape), np.divide(2, spacing))
    clean = np.tanh(3 * (field / field.std() - 1.5))  # a solid with 7% of pores
    normal = np.array([0.36, 0.48, 0.8])
    planes = parts.streaks(shape, normal, 1.5, rng).signal
    assert gain(clean, planes, normal / spacing, spacing=spacing) > 8
    lines = np.broadcast_to(ndimage.gaussian_filter(rng.normal(size=(56, 1, 64)), 0.7), shape)
    assert gain(clean, lines, (0, 1, 0), spacing=spacing) > 8


def test_several_maps_in_one_pass_are_those_made_one_by_one():
    found = decompose(datasets.composite(48).image)
    first, second, *_ = found.patterns
    maps = found.maps(("energy", first), ("layer", second), ("without", first, second))
    alone = first.energy(), second.layer(), found.without(first, second)
    assert all(map(np.array_equal, maps, alone, strict=True))
    for wrong in (("map", first), ("energy",), ("energy", 0), first):
        with pytest.raises(InputError):
            found.maps(wrong)
