"""Values that a file marks as no data become its mask."""

import pickle

import numpy as np
import pytest
import tifffile

import unweave


def geotiff(path, values, text, **options):
    tifffile.imwrite(path, values, extratags=[(42113, "s", 0, text, True)], **options)
    return path


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("f4", -9999, "-9999"),
        ("f4", -99.9, "-99.900000000000006"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f8", np.nan, "nan"),
        ("u2", 0, "0"),
    ],
)
def test_gdal(here, volume, dtype, value, text, lazy):
    values = volume[0].astype(dtype)
    values[:, :3] = value
    image = pickle.loads(
        pickle.dumps(unweave.read(geotiff(here / "a.tif", values, text), lazy=lazy))
    )
    assert np.array_equal(image.mask, np.tile(np.arange(7) >= 3, (6, 1)))
    assert "no data" in image.source.notes[0]


def test_a_value_that_does_not_occur_masks_nothing(here, volume):
    image = unweave.read(geotiff(here / "a.tif", volume[0], "-9999"))
    assert (image.mask, image.source.notes) == (None, ())


@pytest.mark.parametrize(("dtype", "kept"), [("u1", [0, 1, 1]), ("f4", [0, 0, 1])])
def test_one_band_without_data_masks_a_pixel_unless_it_is_a_colour(here, dtype, kept):
    values = np.array([[[0, 0, 0], [9, 0, 0], [1, 2, 3]]] * 2, dtype)
    image = unweave.read(geotiff(here / "a.tif", values, "0", photometric="rgb"))
    assert np.array_equal(image.mask, [kept] * 2)


def test_a_place_in_a_palette(here):
    numbers, colours = np.eye(4, dtype="u1"), np.arange(768, dtype="u2").reshape(3, 256) * 80
    image = unweave.read(geotiff(here / "a.tif", numbers, "0", colormap=colours))
    assert np.array_equal(image.mask, numbers)
