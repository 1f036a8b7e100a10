"""Textures whose regions are thin, many or turned, and the network that merges the others."""

import numpy as np
import pytest
import segment_train
from generated.scoring import mean_iou
from scipy import ndimage
from weaves import blobs, rock

import unweave
from unweave._core import store
from unweave.segmentation import merging

SHAPE = (400, 420)
Y, X = np.indices(SHAPE)


def noise(sigma, seed=0):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), sigma)
    return values / values.std()


def test_the_weights_were_fitted_on_these_features():
    """After a change to the features, `make model` fits them anew."""
    stored, now = store.load(merging.WEIGHTS), segment_train.reference()
    assert stored.fields["cues"] == now["cues"]
    moves = np.abs(np.subtract(stored.fields["means"], now["means"])) / stored.arrays["spread"]
    assert moves.max() < 0.3


def test_smooth_veins_in_a_speckled_ground_are_one_class():
    veins = np.abs(noise(60, 3)) < 0.45
    image = np.where(veins, 0, 0.3 * noise(1)) + 0.05 * noise(0.5, 1)
    result = unweave.segment(image)
    assert result.by == "texture"
    assert mean_iou(result.labels, 1 + veins) > 0.7


def test_grains_of_a_lattice_are_not_labelled_atom_by_atom():
    grain = np.hypot(Y - 200, X - 210) < 120
    angles = np.radians(np.arange(0, 180, 60))[:, None, None] + np.radians(20) * grain
    atoms = np.exp(0.7 * np.cos(0.7 * (Y * np.sin(angles) + X * np.cos(angles))).sum(axis=0))
    result = unweave.segment(atoms + 0.2 * noise(0.5))
    assert (result.by, result.n_classes) == ("texture", 2)
    assert mean_iou(result.labels, 1 + grain) > 0.93


def test_regions_a_few_pixels_wide_are_found_if_their_number_is_given(tmp_path):
    walls = np.abs(noise(5)) < 0.5
    image = walls + 0.3 * noise(0.6, 1)
    result = unweave.segment(image, 2, "texture")
    assert result.by == "texture"
    assert mean_iou(result.labels, 1 + walls) > 0.75
    result.model.save(tmp_path / "model")
    with unweave.memory("12MB"):
        labels = unweave.load(tmp_path / "model").apply(image).labels
    assert np.mean(labels == result.labels) > 0.999


@pytest.mark.parametrize("by", ["auto", "texture", "phase"])
@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_given_number_is_not_met_with_specks(by, count):
    image = noise(1.5) * np.where(X < 200, 1, 0.4) + 3 * blobs(SHAPE, 0.003, 5)
    fractions = [each.fraction for each in unweave.segment(image, count, by).classes]
    assert sorted(fractions)[by == "phase"] > 0.01


def test_a_dense_inclusion_in_a_rock_is_a_phase():
    image = rock(SHAPE)
    image[:130, :130] = 260 + 10 * noise(0.3)[:130, :130]
    result = unweave.segment(image)
    assert (result.by, result.n_classes) == ("phase", 3)
