"""A colour picture that comes as a bare array looks like a volume three voxels wide."""

import warnings

import pytest
from skimage import data

import unweave

PICTURE = data.immunohistochemistry()[200:264, 200:264]


def test_it_is_warned_of():
    with pytest.warns(UserWarning, match="channel_axis=-1"):
        assert unweave.segment(PICTURE, 2, by="phase").labels.shape == PICTURE.shape


def test_either_way_out_is_silent():
    with warnings.catch_warnings(action="error"):
        flat = unweave.segment(PICTURE, 2, by="phase", channel_axis=-1)
        solid = unweave.segment(unweave.Image(PICTURE), 2, by="phase")
    assert repr(flat) == "<Segmentation of (64, 64): 2 classes by phase>"
    assert solid.labels.shape == PICTURE.shape
