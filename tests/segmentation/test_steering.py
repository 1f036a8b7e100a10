"""Thresholds, merged classes, the fractions' ranges and close calls."""

import dask.array as da
import numpy as np
import pytest
from generated.solids import porous
from scipy import ndimage
from weaves import blobs, halves

import unweave
from unweave import InputError


@pytest.fixture(scope="module")
def scan():
    image, truth = porous((200, 220), (0.2, 0.3, 0.5), size=30, noise=0.1)
    return 1000 + 100 * image, truth


def test_the_thresholds_are_in_the_values_of_the_scan_and_give_its_labels_again(scan):
    result = unweave.segment(scan[0])
    assert result.thresholds == pytest.approx((1050, 1150), abs=6)
    again = unweave.segment(scan[0], thresholds=result.thresholds)
    assert np.mean(again.labels == result.labels) > 0.9999
    doubled = result.model.apply(2 * scan[0])
    assert doubled.thresholds == pytest.approx(2 * np.array(result.thresholds), rel=0.002)
    assert unweave.segment(halves((128, 128))).thresholds is None


def test_given_thresholds_are_kept_even_where_they_leave_a_class_empty(scan, tmp_path):
    result = unweave.segment(scan[0], thresholds=[1150, 5000])
    assert [c.fraction for c in result.classes] == pytest.approx((0.5, 0.5, 0), abs=0.02)
    result.model.save(tmp_path / "model")
    applied = unweave.load(tmp_path / "model").apply(scan[0])
    assert applied.thresholds == pytest.approx((1150, 5000))
    assert np.array_equal(applied.labels, result.labels)
    grey = np.dstack([scan[0]] * 3)
    assert unweave.segment(grey, thresholds=1150, channel_axis=-1).thresholds == pytest.approx(
        [1150]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thresholds": []}, "give 1 to"),
        ({"thresholds": [2, 1]}, "above the one before"),
        ({"thresholds": [np.nan]}, "a threshold"),
        ({"thresholds": "high"}, "a threshold"),
        ({"thresholds": [1], "n_classes": 3}, "make 2 classes"),
        ({"thresholds": [1], "by": "texture"}, "leave them out"),
        ({"thresholds": [1], "channel_axis": 0}, "grey image"),
    ],
)
def test_bad_thresholds(options, message):
    with pytest.raises(InputError, match=message):
        unweave.segment(np.random.default_rng(0).random((3, 40, 40)), **options)


@pytest.mark.parametrize("lazy", [False, True])
def test_merged_classes_stay_merged_in_the_model(scan, lazy, tmp_path):
    result = unweave.segment(da.from_array(scan[0]) if lazy else scan[0])
    merged = result.merged({1: [1], 700: [2, 3]})
    assert np.array_equal(
        np.asarray(merged.labels), np.where(np.asarray(result.labels) > 1, 700, 1)
    )
    assert isinstance(merged.labels, type(result.labels))
    assert merged.thresholds == result.thresholds[:1]
    assert [c.fraction for c in merged.classes] == pytest.approx((0.2, 0.8), abs=0.01)
    merged.model.save(tmp_path / "model")
    applied = unweave.load(tmp_path / "model").apply(scan[0])
    assert np.array_equal(applied.labels, np.asarray(merged.labels))
    assert merged.merged({2: [1, 700]}).model.apply(scan[0]).classes[0].fraction == 1
    assert "Histogram" in merged._view().report("scan", "unweave", [])


def test_textures_merge_too():
    image = halves((128, 128))
    assert (unweave.segment(image).merged({1: [1, 2]}).model.apply(image).labels == 1).all()


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({1: [1, 9]}, "no class 9"),
        ({1: [1, 2], 2: [2, 3]}, "listed twice"),
        ({3: [1, 2]}, "label 3"),
        ({0: [1]}, "label"),
    ],
)
def test_bad_groups(scan, groups, message):
    with pytest.raises(InputError, match=message):
        unweave.segment(scan[0]).merged(groups)


def test_a_range_holds_the_truth_and_grows_with_the_blur():
    truth, widths = blobs((256, 256), 0.25, 4), []
    for blur in (0.5, 2):
        noise = np.random.default_rng(0).normal(0, 0.05, truth.shape)
        found = unweave.segment(ndimage.gaussian_filter(1.0 * truth, blur) + noise, 2).classes[1]
        low, high = found.fraction_range
        assert low <= min(found.fraction, 0.25) <= max(found.fraction, 0.25) <= high
        widths.append(high - low)
    assert 2 * widths[0] < widths[1] < 0.1


def test_a_close_call_is_named_and_a_clear_one_is_not():
    """As a third phase fades into the second, the count is a close call before it changes."""
    truth = porous((256, 256), (0.3, 0.3, 0.4), size=60)[1]
    noise = np.random.default_rng(0).normal(0, 0.1, truth.shape)
    results = [
        unweave.segment(np.choose(truth - 1, [0, 1, 1 + gap]) + noise, by="phase")
        for gap in [1, *np.geomspace(0.13, 0.09, 12), 0.03]
    ]
    counts = [result.n_classes for result in results]
    last = results[counts.index(2) - 1]
    assert (counts[0], counts[-1]) == (3, 2)
    assert not results[0].close_calls and not results[-1].close_calls
    assert ("n_classes", 2) in last.close_calls
    assert "2 classes would fit nearly as well" in last._view().table.title
    assert "This was a close call: " in last._view().report("scan", "unweave", [])
