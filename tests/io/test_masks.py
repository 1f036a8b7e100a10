from dataclasses import replace
from itertools import permutations

import nibabel
import numpy as np
import pytest

import unweave
from unweave import Image, InputError
from unweave._core.volume import Volume


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("flips", [(1, 1, 1), (-1, 1, -1)])
def test_a_mask_is_reoriented(here, oblique, order, flips):
    inside = oblique.data > 2000
    unweave.write(here / "mask.nii", inside, like=oblique)
    turned = nibabel.load(here / "mask.nii").as_reoriented(np.column_stack([order, flips]))
    turned.to_filename(here / "turned.nii")
    assert np.array_equal(
        Volume.of(oblique, mask=unweave.read(here / "turned.nii")).whole().mask, inside
    )


def test_a_mask_in_another_unit_lies_on_the_image(oblique):
    inside = oblique.data > 2000
    mask = replace(oblique, data=inside, spacing=(2500, 750, 500), unit="um")
    mask = replace(mask, origin=(-10_000, 20_000, 5000))
    assert np.array_equal(Volume.of(oblique, mask=mask).whole().mask, inside)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"origin": (-9, 20, 5)}, "shifted"),
        ({"spacing": (2.5, 0.75, 0.6)}, "another size"),
        ({"orientation": tuple(map(tuple, np.eye(3)))}, "does not lie"),
        ({"orientation": None, "spacing": (1, 1, 1)}, "its spacing"),
        ({"data": np.ones((5, 6, 8))}, "shape"),
    ],
)
def test_a_mask_that_lies_elsewhere_is_refused(oblique, change, why):
    with pytest.raises(InputError, match=why):
        Volume.of(oblique, mask=replace(oblique, **change)).whole()


def test_a_mask_without_geometry_is_taken_voxel_for_voxel(oblique):
    inside = oblique.data > 2000
    for mask in (Image(inside), Image(inside, spacing=(1, 1, 1))):
        assert np.array_equal(Volume.of(oblique, mask=mask).whole().mask, inside)


def test_a_painted_layer_is_a_mask_where_it_is_opaque_and_not_black(volume):
    paint = np.zeros((6, 7, 3), np.uint8)
    paint[:4, :, 1] = 255
    opaque = np.broadcast_to(np.arange(7) < 3, (6, 7))
    inside = Volume.of(volume[0], mask=Image(paint, channel_axis=2, mask=opaque)).whole().mask
    assert np.array_equal(inside, opaque & paint.any(axis=2))
