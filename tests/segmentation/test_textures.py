"""Segmenting by texture."""

import numpy as np
import pytest
from generated import mosaics, solids
from generated.scoring import accuracy, errors
from scipy import ndimage

import unweave
from unweave import InputError
from unweave._core import store
from unweave.segmentation import features, merging
from unweave.segmentation.pairs import PairFeatures

WAVES = [(8, (0, 1)), (12, (0.8, 0.6))]


def weave(seed=0, step=1.0, side=256):
    """Two gratings and blobs, the first grating in two places. `step` is the pixel's size."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((round(side / step),) * 2) * step
    truth = np.array([1, 2, 3, 1])[
        np.clip((x + 10 * np.sin(y / 30 + seed)) * 4 // side, 0, 3).astype(int)
    ]
    layers = [1.4 * np.sin(2 * np.pi * (y * a + x * b) / length) for length, (a, b) in WAVES]
    layers.append(solids.blobs(y.shape, rng, 7 / step))
    return np.choose(truth - 1, layers) + rng.normal(0, 0.3, y.shape), truth


@pytest.fixture(scope="module")
def fitted():
    image, truth = weave()
    return unweave.segment(image, spacing=1), image, truth


def names(result, truth):
    """The result's number for each true class."""
    return np.array([0, *(np.bincount(result.labels[truth == k]).argmax() for k in (1, 2, 3))])


def test_a_texture_in_two_places_is_one_class(fitted):
    result, _, truth = fitted
    assert (result.by, result.n_classes) == ("texture", 3)
    assert accuracy(result.labels, truth) > 0.98


def test_errors_are_where_confidence_is_low(fitted):
    result, _, truth = fitted
    assert 0 <= result.confidence.min() < result.confidence.max() <= 1
    doubted = result.confidence <= np.quantile(result.confidence, 0.1)
    assert doubted[errors(result.labels, truth)].mean() > 0.8


def test_classes_are_measured(fitted):
    result, _, truth = fitted
    first, second, third = (result.classes[n - 1] for n in names(result, truth)[1:])
    for found, (length, direction) in zip((first, second), WAVES, strict=True):
        assert (found.kind, found.wavelength) == ("stripes", pytest.approx(length, rel=0.05))
        assert abs(np.dot(found.direction, direction)) > 0.995
    assert (third.kind, third.direction) == ("grains", None)
    assert sum(found.size for found in result.classes) == truth.size


def test_dtype_gain_offset_and_layout_change_nothing():
    image = np.round(weave()[0] * 20).astype(np.int16)
    image.flags.writeable = False
    other = np.asfortranarray(image * 1e-7 + 3, ">f8")
    assert np.array_equal(unweave.segment(image).labels, unweave.segment(other).labels)


def test_what_is_masked_has_no_say():
    image, truth = weave()
    mask = np.hypot(*(np.indices(image.shape) - 128)) < 135
    result = unweave.segment(np.where(mask, image, 1e9), mask=mask)
    assert np.array_equal(result.labels, unweave.segment(np.where(mask, image, np.nan)).labels)
    assert not result.labels[~mask].any()
    assert not result.confidence[~mask].any()
    assert accuracy(result.labels[mask], truth[mask]) > 0.97


def test_a_saved_model_gives_the_same_labels(fitted, tmp_path):
    result, image, _ = fitted
    result.model.save(tmp_path / "model")
    model = unweave.SegmentationModel.from_stored(store.load(tmp_path / "model"))
    assert np.array_equal(model.apply(image).labels, result.labels)


@pytest.mark.parametrize(("step", "gain"), [(1, 1), (1, 40), (0.5, 1), (1.5, 0.2)])
def test_a_model_keeps_its_numbers_at_another_gain_and_pixel_size(fitted, step, gain):
    result, _, truth = fitted
    image, other = weave(1, step)
    applied = result.model.apply(gain * image + 5 * (gain - 1), spacing=step)
    assert np.mean(applied.labels == names(result, truth)[other]) > 0.95


def test_a_class_may_be_absent(fitted):
    result, image, truth = fitted
    assert np.mean(result.model.apply(image[:, :50]).labels == names(result, truth)[1]) > 0.99


def test_seeds_name_the_classes():
    image, truth = weave()
    numbers, seeds = np.array([0, 700, 3, 3]), np.zeros(truth.shape, int)
    for column in (30, 96, 160):
        seeds[100:140, column] = numbers[truth[120, column]]
    result = unweave.segment(image, seeds=seeds)
    assert result.by == "texture"
    assert np.mean(result.labels == numbers[truth]) > 0.97


@pytest.mark.parametrize("count", [1, 2, 5, 30])
def test_the_number_of_classes_can_be_fixed(count):
    assert unweave.segment(weave()[0], count, by="texture").n_classes == count


@pytest.mark.parametrize("shape", [(256, 256), (64, 70), (28, 256), (5, 128, 128)])
@pytest.mark.parametrize("difference", ["direction", "contrast"])
def test_textures_that_differ_in_one_respect(shape, difference):
    *_, y, x = np.indices(shape)
    truth = x + 6 * np.sin(y / 20) > shape[-1] / 2
    noise = np.random.default_rng(0).normal(size=shape)
    waves = np.sin(0.8 * np.where(truth, y, x)) + 0.3 * noise
    image = waves if difference == "direction" else noise * (1 + 2 * truth)
    image.flat[7] = 1e12  # a hot pixel
    assert accuracy(unweave.segment(image).labels, truth) > 0.94


def test_regions_that_are_kept_apart_do_not_join_through_a_third():
    image = np.random.default_rng(0).normal(size=(1, 64, 192)).astype(np.float32)
    _, described = features.learn(image, None, (1.0, 1.0), 16, 2.8)
    strips = np.indices(described.known.shape)[1] // 12

    def classifier(labels, pairs, cues):
        ends = (np.sort(pairs) == sorted([labels[0, 0], labels[0, -1]])).all(axis=1)
        middle = np.isin(pairs, [labels[0, 0], labels[0, -1]]).sum(axis=1) == 0
        return np.where(ends, merging.NEVER, np.where(middle, 5.0, 9.0))

    strips = np.where((strips == 3) & (np.indices(strips.shape)[1] < 42), 4, strips)
    found = merging.merge(PairFeatures(described), strips, 2, classifier, strips >= 0).labels
    assert found[0, 0] != found[0, -1]


def test_colour():
    image, truth = mosaics.mosaic((256, 256), 3, colour=True, equalised=False, seed=3)
    assert accuracy(unweave.segment(image, 3, channel_axis=-1).labels, truth) > 0.97


@pytest.mark.parametrize("thick", [1, 3])
def test_a_volume(thick):
    image, truth = solids.solid_mosaic((72, 67, 71), 2, seed=4)
    result = unweave.segment(image[::thick], spacing=(thick, 1, 1))
    assert accuracy(result.labels, truth[::thick]) > 0.96


def test_an_oversampled_image_gets_a_larger_scale():
    image, truth = weave()
    result = unweave.segment(ndimage.zoom(image, 3))
    assert result.model.scale > 24
    assert accuracy(result.labels[1::3, 1::3], truth) > 0.96


@pytest.mark.parametrize("by", ["auto", "texture", "phase"])
@pytest.mark.parametrize(
    "shape",
    [(2, 2), (3, 211), (211, 5), (131, 127), (1, 67, 71), (3, 67, 71), (67, 71, 2), (37, 41, 43)],
)
def test_noise_and_constants_are_one_class(shape, by):
    for image in (np.random.default_rng(0).normal(size=shape), np.full(shape, 7, np.uint8)):
        result = unweave.segment(image, by=by)
        assert np.array_equal(result.labels, np.ones(shape))
        assert result.classes[0].fraction == 1
        assert np.isfinite(result.confidence).all()
        assert np.array_equal(result.model.apply(image).labels, result.labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_classes": 0}, "n_classes"),
        ({"by": "colour"}, "by must"),
        ({"scale": 1}, "scale must"),
        ({"scale": float("nan")}, "scale must"),
        ({"seeds": np.zeros((40, 40))}, "name 0 classes"),
        ({"seeds": np.zeros((4, 4))}, "shape"),
        ({"seeds": np.eye(40) / 2}, "whole numbers"),
        ({"seeds": np.eye(40) + 1, "n_classes": 3}, "name 2 classes"),
        ({"seeds": np.eye(40) + 1, "mask": np.eye(40)}, "masked"),
        ({"n_classes": 3, "by": "phase", "mask": np.arange(1600).reshape(40, 40) < 2}, "fewer"),
        ({"mask": np.random.default_rng(0).random((40, 40)) < 0.01}, "scattered"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        unweave.segment(np.random.default_rng(0).random((40, 40)), **options)


def test_a_model_refuses_what_it_cannot_describe(fitted):
    with pytest.raises(InputError, match="2D"):
        fitted[0].model.apply(np.zeros((9, 9, 9)))
    with pytest.raises(InputError, match="spacing"):
        fitted[0].model.apply(fitted[1], spacing=1000)
