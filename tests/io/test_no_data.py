"""Values that a file marks as no data become its mask."""

import pickle

import h5py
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


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("fields", "hidden"),
    [
        ({"_FillValue": [-7]}, [-7]),
        ({"missing_value": [-7, 2]}, [-7, 2]),
        ({"valid_range": [-6, 1]}, [-7, 2, 3]),
        ({"valid_max": [2]}, [3]),
    ],
)
def test_netcdf(here, fields, hidden, lazy):
    stored = np.arange(-7, 4, dtype="i2")[None].repeat(3, axis=0)
    with h5py.File(here / "a.nc", "w") as file:
        file["sst"] = stored
        file["sst"].attrs.update({key: np.array(value, "i2") for key, value in fields.items()})
        file["sst"].attrs.update(scale_factor=[-0.1], add_offset=[273.15])
    image = pickle.loads(pickle.dumps(unweave.read(here / "a.nc", lazy=lazy)))
    assert np.allclose(image, 273.15 - 0.1 * stored)
    assert np.array_equal(image.mask, ~np.isin(stored, hidden))


def test_netcdf_bytes_without_a_sign_and_floats_never_written(here):
    with h5py.File(here / "a.nc", "w") as file:
        file["bytes"] = np.array([[1, -2], [-1, 3]], "i1")
        file["bytes"].attrs.update(_Unsigned=np.bytes_("true"), _FillValue=np.int8(-1))
        file.create_dataset("floats", (2, 2), "f4", chunks=(1, 2), fillvalue=9.969209968386869e36)
        file["floats"][0] = 5
    image = unweave.read(here / "a.nc", dataset="bytes")
    assert (image.data.tolist(), image.mask.tolist()) == ([[1, 254], [255, 3]], [[1, 1], [0, 1]])
    assert unweave.read(here / "a.nc", dataset="floats").mask.tolist() == [[1, 1], [0, 0]]
