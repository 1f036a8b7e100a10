"""HDF5 and Zarr."""

import json

import h5py
import ngff_zarr
import numpy as np
import pytest
import zarr

import unweave


def test_hdf5_datasets(here, volume, refused):
    with h5py.File(here / "a.h5", "w") as file:
        file["entry/angles"] = np.arange(9.0)
        file["entry/data"] = volume.astype(">u2")
        file["entry/data"].attrs["element_size_um"] = [2, 0.5, 0.25]
    image = unweave.read(here / "a.h5")
    assert np.array_equal(image, volume)
    assert (image.spacing, image.unit) == ((2, 0.5, 0.25), "um")
    with h5py.File(here / "a.h5", "a") as file:
        file["entry/dark"] = volume[0]
    refused(here / "a.h5", "--dataset", "entry/dark", "entry/data")
    refused(here / "a.h5", "no dataset entry", dataset="entry")
    assert np.array_equal(unweave.read(here / "a.h5", dataset="/entry/dark"), volume[0])


def test_hdf5_of_ilastik(here, volume):
    with h5py.File(here / "a.h5", "w") as file:
        file["exported_data"] = volume.T[..., None]
        tags = {"axes": [{"key": key} for key in "xyzc"]}
        file["exported_data"].attrs["axistags"] = json.dumps(tags)
    image = unweave.read(here / "a.h5")
    assert np.array_equal(image, volume)
    unweave.write(here / "b.h5", image)
    with h5py.File(here / "b.h5") as file:
        assert np.array_equal(file["data"], volume.T)
    assert np.array_equal(unweave.read(here / "b.h5"), volume)


def test_an_array_beyond_memory_opens_only_lazily(here, refused):
    with h5py.File(here / "a.h5", "w") as file:
        file.create_dataset("large", (40_000,) * 3, "u2", chunks=(8, 8, 8), fillvalue=3)
        file.create_dataset("absurd", (10**6,) * 3, "u2", chunks=(8, 8, 8))
    refused(here / "a.h5", "memory", "lazy=True", dataset="large")
    refused(here / "a.h5", "limit", dataset="absurd", lazy=True)
    assert unweave.read(here / "a.h5", dataset="large", lazy=True).data[7, 7, 7] == 3


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarr_both_ways(here, volume, refused, version):
    movie = np.stack([volume, volume + 1])[:, None].repeat(2, axis=1)
    scale, shift = {"z": 2.0, "y": 500.0, "x": 250.0}, {"z": 1.0, "y": 20.0, "x": 30.0}
    units = {"z": "micrometer", "y": "nanometer", "x": "nanometer"}
    given = ngff_zarr.to_ngff_image(movie, list("tczyx"), scale, shift, axes_units=units)
    ngff_zarr.to_ngff_zarr(here / "a.zarr", ngff_zarr.to_multiscales(given, []), version=version)
    refused(here / "a.zarr", "--time")
    image = unweave.read(here / "a.zarr", time=1)
    assert np.array_equal(image, np.moveaxis(movie[1], 0, -1))
    assert (image.spacing, image.unit, image.origin) == ((2000, 500, 250), "nm", (30, 20, 1000))

    unweave.write(here / "b.ome.zarr", volume / 2, like=image)
    result = ngff_zarr.from_ngff_zarr(here / "b.ome.zarr", version=version).images[0]
    assert np.array_equal(result.data, volume / 2)
    assert (result.scale, result.translation) == (scale | {"z": 2000}, shift | {"z": 1000})
    assert set(result.axes_units.values()) == {"nanometer"}


def test_a_collection_of_ome_zarr_images(here, volume, refused):
    zarr.create_group(here / "a.zarr", zarr_format=2)
    for n in range(2):
        unweave.write(here / "a.zarr" / f"{n}.zarr", volume + n)
    refused(here / "a.zarr", "2 images", "--series")
    assert np.array_equal(unweave.read(here / "a.zarr", series=1), volume + 1)


def test_plain_zarr(here, volume, refused):
    group = zarr.create_group(here / "store")
    group.create_array("raw", data=volume.T.copy(), dimension_names=["x", "y", "z"])
    assert np.array_equal(unweave.read(here / "store"), volume)
    group.create_array("other", data=volume)
    refused(here / "store", "--dataset")
    assert np.array_equal(unweave.read(here / "store", dataset="raw"), volume)
    assert np.array_equal(unweave.read(here / "store" / "other"), volume)


def test_a_zarr_is_replaced_whole_and_another_folder_never(here, volume):
    unweave.write(here / "a.zarr", np.ones((200, 6, 7), np.uint8))
    unweave.write(here / "a.zarr", volume)
    assert np.array_equal(unweave.read(here / "a.zarr"), volume)
    assert [p.name for p in here.iterdir()] == ["a.zarr"]
    (here / "b.zarr").mkdir()
    (here / "b.zarr" / "thesis.tex").write_text("mine")
    with pytest.raises(unweave.InputError, match="other files"):
        unweave.write(here / "b.zarr", volume)
