"""The specimen is cut from what surrounds it, and evenly lit."""

import dask.array as da
import numpy as np
import pytest
from generated.solids import porous
from needs import need_module
from scipy import ndimage
from weaves import blobs, rock

import unweave
from unweave.segmentation import fit

PLANE = (300, 320)


def radius(shape, axis=None):
    """From the middle, or from a line along `axis`: 1 at the nearest side."""
    axes = [a for a in range(len(shape)) if a != axis]
    half = min(shape[a] for a in axes) / 2
    return np.linalg.norm([np.indices(shape)[a] - (shape[a] - 1) / 2 for a in axes], axis=0) / half


def scanned(ideal, noise=8):
    blurred = ndimage.gaussian_filter(ideal.astype(float), 0.8)
    return np.float32(blurred + np.random.default_rng(1).normal(0, noise, ideal.shape))


def core(shape=PLANE, axis=None, edge=0.7, tube=None):
    """The ideal values of a porous cylinder in air, and its labels."""
    r, pores = radius(shape, axis), blobs(shape, 0.2, 2.5)
    ideal = np.where(pores | (r > edge), 50, 150)
    if tube:
        ideal[(r > tube[0]) & (r < tube[1])] = tube[2]
    return ideal, np.where(r > edge, 0, 2 - pores)


def assert_specimen(result, truth, agreement=0.97):
    assert "outline" in result.corrections
    assert np.mean(result.labels == truth) > agreement
    assert result.specimen == pytest.approx(np.mean(truth > 0), rel=0.06)
    assert np.mean(result.labels[truth == 1] == 0) < 0.15  # the ball dips only into the widest


@pytest.mark.parametrize(
    ("shape", "axis"),
    [(PLANE, None), ((9, 150, 160), 0), ((90, 40, 96), 1), ((132, 134, 136), None)],
)
def test_air_is_masked_and_open_pores_stay(shape, axis):
    ideal, truth = core(shape, axis)
    assert_specimen(unweave.segment(scanned(ideal)), truth, 0.96)


@pytest.mark.parametrize("tube", [(0.8, 0.9, 90), (0.78, 0.95, 170), (0.7, 0.9, 140)])
def test_a_tube_is_masked_whether_or_not_it_touches(tube):
    ideal, truth = core(tube=tube)
    if tube[0] == 0.7:  # loose grains
        grains = blobs(PLANE, 0.45, 4, 3)
        ideal, truth = np.where(truth, 50 + 100 * grains, ideal), np.where(truth, 1 + grains, 0)
    assert_specimen(unweave.segment(scanned(ideal)), truth, 0.95)


def test_thick_slices_and_colour():
    ideal, truth = core((120, 50, 128), 1)
    image = np.stack([scanned(k * ideal)[::3] for k in (1, 0.8, 0.6)], axis=-1)
    result = unweave.segment(image, spacing=(3, 1, 1), channel_axis=-1)
    assert "outline" in result.corrections
    assert np.mean(result.labels == truth[::3]) > 0.94


def test_air_that_was_clipped_beside_an_uneven_specimen_is_masked():
    ideal, truth = core(edge=0.98)
    truth[np.indices(PLANE).sum(axis=0) > 480] = 0
    assert_specimen(unweave.segment(scanned(ideal) * (truth > 0)), truth)


def test_the_air_stays_if_it_is_asked_for_or_drawn_on():
    image = scanned(core()[0])
    seeds = np.zeros(PLANE, int)
    seeds[5, 5:30], seeds[150, 100:220] = 1, core()[1][150, 100:220]
    for result in (unweave.segment(image, keep_padding=True), unweave.segment(image, seeds=seeds)):
        assert result.specimen == 1
        assert result.model.apply(image).labels.all()


@pytest.mark.parametrize("scene", ["plain", "cells", "graded", "open"])
def test_what_is_no_specimen_in_air_is_left_whole(scene):
    r, relief = (
        radius(PLANE),
        ndimage.gaussian_filter(np.random.default_rng(0).normal(size=PLANE), 3),
    )
    solid = {
        "plain": r < 0.7,
        "cells": blobs(PLANE, 0.15, 8) & (r < 0.9),
        "graded": relief / relief.std() > 2 * r**2 - 1.8,
        "open": blobs(PLANE, 0.3, 5),
    }[scene]
    assert unweave.segment(scanned(50 + 100 * solid)).specimen == 1


@pytest.mark.parametrize("turns", range(4))
def test_an_info_bar_is_masked_on_any_side(turns):
    image = rock(PLANE).clip(0, 255).astype(np.uint8)
    image[-30:] = 255
    image[-20:-10, 40:200:5] = 0
    result = unweave.segment(np.rot90(image, turns))
    assert result.corrections == ("info bar",)
    assert np.array_equal(np.rot90(result.labels, -turns).any(axis=1), np.arange(300) < 270)
    assert result.n_classes == 2


def lit(shape, kind):
    truth = porous(shape, (0.2, 0.25, 0.55), size=30)[1]
    ideal, r, x = 60.0 * truth, radius(shape), np.linspace(-1, 1, shape[-1])
    light = {"cupping": ideal * (0.7 + 0.2 * r**2), "lamp": ideal * (1 + 0.35 * x)}
    return scanned(light.get(kind, ideal + 50 * x), 5), truth


@pytest.mark.parametrize("shape", [PLANE, (60, 64, 70)])
@pytest.mark.parametrize("kind", ["cupping", "lamp", "scatter"])
def test_shading_is_removed(shape, kind):
    image, truth = lit(shape, kind)
    result = unweave.segment(image)
    assert result.corrections == ("shading",)
    assert np.mean(result.labels == truth) > 0.94
    assert result.classes[0].mean[0] == pytest.approx(image[result.labels == 1].mean())
    assert np.mean(unweave.segment(image, 3, keep_shading=True).labels == truth) < 0.92


def test_shading_is_removed_from_each_colour_and_within_a_mask():
    image, truth = lit(PLANE, "lamp")
    image, mask = np.stack([image, 0.5 * image + 20 * (truth == 2)]), blobs(PLANE, 0.8, 20)
    result = unweave.segment(np.where(mask, image, np.nan), channel_axis=0)
    assert np.mean(result.labels == truth * mask) > 0.95


def test_layers_and_a_gradient_of_porosity_are_no_shading():
    x, relief = np.linspace(-1, 1, PLANE[1]), rock(PLANE)
    layers = np.where(relief < 100, 1, np.where(x < 0, 2, 3))
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=PLANE), 2.5)
    graded = np.where(field / field.std() < x - 0.3, 1, 3)
    for truth in (ndimage.median_filter(layers, 3), graded):
        result = unweave.segment(scanned(np.choose(truth - 1, [50, 130, 160])))
        assert not result.corrections
        assert np.mean(np.unique(truth)[result.labels - 1] == truth) > 0.96


@pytest.mark.parametrize("flicker", [0, 0.05])
def test_a_gain_that_jumps_between_slices_is_evened(flicker):
    truth = porous((48, 80, 80), (0.2, 0.25, 0.55), size=30)[1]
    gains = np.where(np.arange(48) < 20, 1, 0.7) + np.random.default_rng(0).normal(0, flicker, 48)
    result = unweave.segment(scanned(60.0 * truth, 5) * gains[:, None, None])
    assert "flicker" in result.corrections
    assert np.mean(result.labels == truth) > 0.94


@pytest.mark.parametrize("blur", [0, 1])
def test_a_layer_across_the_slices_is_no_flicker(blur):
    pores = blobs((48, 80, 80), 0.2, 4)
    truth = np.where(pores, 1, 2 + (np.arange(48) > 20)[:, None, None])
    ideal = ndimage.gaussian_filter(np.choose(truth - 1, [50.0, 130, 170]), blur)
    result = unweave.segment(ideal + np.random.default_rng(0).normal(0, 5, truth.shape), by="phase")
    assert not result.corrections
    assert np.mean(result.labels == truth) > 0.96


@pytest.fixture(scope="module")
def flawed():
    """A cupped core in air, whose slices flicker, and its result."""
    shape = (40, 128, 136)
    ideal = 50 + (core(shape, 0)[0] - 50) * (0.6 + 1.2 * radius(shape, 0) ** 2)
    image = scanned(ideal, 5) * np.random.default_rng(0).normal(1, 0.06, (40, 1, 1))
    result = unweave.segment(image)
    assert result.corrections == ("outline", "flicker", "shading")
    return image, result


def test_a_saved_model_does_the_same_by_blocks(flawed, tmp_path):
    image, result = flawed
    result.model.save(tmp_path / "model")
    with unweave.memory("14MB"):
        lazy = unweave.load(tmp_path / "model").apply(da.from_array(image, 50))
    assert lazy.labels.npartitions > 1
    assert np.mean(lazy.labels.compute() == result.labels) > 0.9997
    assert lazy.thresholds == pytest.approx(result.thresholds)


def test_a_device_does_the_same(flawed):
    need_module("torch")
    import torch

    image, result = flawed
    found = unweave.segment(torch.asarray(image))
    assert np.mean(found.labels.numpy() == result.labels) > 0.999
    assert found.classes[0].fraction_range == pytest.approx(result.classes[0].fraction_range, 0.01)


def test_the_page_shows_what_was_done(flawed):
    page = flawed[1]._view().report("scan", "unweave", [])
    assert all(title in page for title in ("Specimen", "Shading removed", "Histogram"))
    assert f">{flawed[1].thresholds[0]:.3g}<" in page


def test_a_phase_between_the_probes_of_a_large_scan_is_found(monkeypatch):
    monkeypatch.setattr(fit, "_SAMPLE", 2**17)
    monkeypatch.setattr("unweave.blocks.probes._COUNT", 16)
    image = rock((1000, 1000))
    image[170:200, 170:200] += 400
    result = unweave.segment(da.from_array(image, 300), by="phase")
    assert result.n_classes == 3
    assert result.classes[2].voxels == pytest.approx(900, rel=0.1)


def test_a_close_up_of_one_rough_fibre_is_no_specimen():
    y, x = np.indices((100, 100)) - 50
    fibre = (np.abs(y) < 16) & (np.abs(x) < 38)
    assert (
        unweave.segment(scanned(50 + fibre * (100 + 60 * blobs((100, 100), 0.3, 2)))).specimen == 1
    )
