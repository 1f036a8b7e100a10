"""HDF5 and Zarr."""

import json
import pickle
import shutil
from pathlib import Path

import h5py
import hdf5plugin
import ngff_zarr
import numpy as np
import pytest
import zarr

import unweave
from unweave._core.placement import lay_on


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


def write_nexus(folder, volume, **marks):
    """A detector's frames in a file of their own, and beside the link to them its corrections."""
    (folder / "frames").mkdir(exist_ok=True)
    with h5py.File(folder / "frames" / "1.h5", "w") as file:
        file.create_dataset("entry/data/data", data=volume, **hdf5plugin.Bitshuffle())
    with h5py.File(folder / "a.nxs", "w") as file:
        file["entry/detector/pixel_mask"] = volume[0]
        file["entry/data/frames"] = h5py.ExternalLink("frames/1.h5", "/entry/data/data")
        file["entry/data"].attrs.update(marks)
        if marks:
            file["entry/detector/dark"] = volume[1]


@pytest.mark.parametrize("marks", [{}, {"signal": "frames"}, {"NX_class": np.bytes_("NXdata")}])
def test_nexus_links_are_followed(here, volume, refused, marks):
    write_nexus(here, volume, **marks)
    assert np.array_equal(
        pickle.loads(pickle.dumps(unweave.read(here / "a.nxs", lazy=True))), volume
    )
    (here / "frames" / "1.h5").unlink()
    refused(here / "a.nxs", "frames/1.h5", "missing")
    assert unweave.read(here / "a.nxs", dataset="entry/detector/pixel_mask").shape == (6, 7)


def test_the_default_of_nexus_chooses_among_signals(here, volume, refused):
    with h5py.File(here / "b.h5", "w") as file:
        file.create_dataset("result/counts", data=volume + 1, chunks=True)
        file["result"].attrs["signal"] = "counts"
    with h5py.File(here / "a.nxs", "w") as file:
        file["entry/raw/counts"], file["entry/raw/errors"] = volume, volume / 9
        file["entry/raw"].attrs["NX_class"] = "NXdata"
        file["entry/raw/counts"].attrs["signal"] = 1
        file["entry/fitted"] = h5py.ExternalLink("b.h5", "result")
    refused(here / "a.nxs", "2 arrays", "entry/raw/counts", "entry/fitted/counts")
    with h5py.File(here / "a.nxs", "a") as file:
        file.attrs["default"], file["entry"].attrs["default"] = "entry", "fitted"
    assert np.array_equal(unweave.read(here / "a.nxs"), volume + 1)


def test_a_virtual_dataset_needs_all_its_sources(here, volume, refused):
    layout = h5py.VirtualLayout((2, *volume.shape[1:]), volume.dtype)
    for z in range(2):
        unweave.write(here / f"{z}.h5", volume[z])
        layout[z] = h5py.VirtualSource(f"{z}.h5", "data", volume.shape[1:])
    with h5py.File(here / "a.h5", "w") as file:
        file.create_virtual_dataset("all", layout)
    assert np.array_equal(unweave.read(here / "a.h5"), volume[:2])
    h5py.File(here / "1.h5", "w").close()
    refused(here / "a.h5", "data in 1.h5", lazy=True)
    (here / "1.h5").unlink()
    refused(here / "a.h5", "data in 1.h5", lazy=True)


def test_external_storage_lies_beside_its_file(here, volume, refused):
    with h5py.File(here / "a.h5", "w") as file:
        file.create_dataset("data", volume.shape, volume.dtype, external="a.raw")
    volume.tofile(here / "a.raw")
    assert np.array_equal(unweave.read(here / "a.h5"), volume)
    volume[:3].tofile(here / "a.raw")
    refused(here / "a.h5", "cut off")


def test_a_filter_that_is_missing_is_named(here, refused):
    with h5py.File(here / "a.h5", "w") as file:
        file.create_dataset("data", (4, 4), "u1", compression=511, allow_unknown_filter=True)
    refused(here / "a.h5", "filter 511", "hdf5plugin")


@pytest.mark.parametrize("within", [".", "a.ome.zarr"])
def test_a_zipped_store(here, oblique, refused, within):
    unweave.write(here / "a.ome.zarr", oblique)
    root = here / "a.ome.zarr" if within == "." else here
    path = Path(shutil.make_archive(here / "b.zarr", "zip", root, within))
    image = pickle.loads(pickle.dumps(unweave.read(path, lazy=True)))
    assert np.array_equal(image, oblique)
    assert image.spacing == oblique.spacing
    path.write_bytes(path.read_bytes()[:-200])
    refused(path, "cut off")


def test_a_zip_of_other_files(here, volume, refused):
    unweave.write(here / "a.tif", volume)
    refused(Path(shutil.make_archive(here / "b", "zip", here, "a.tif")), "no Zarr", "unzip")


@pytest.mark.parametrize("separator", "/.")
def test_chunks_that_are_not_where_the_metadata_says(here, volume, refused, separator):
    keys = {"name": "v2", "separator": separator}
    zarr.create_array(here / "a.zarr", data=volume, zarr_format=2, chunk_key_encoding=keys)
    fields = json.loads((here / "a.zarr" / ".zarray").read_text())
    del fields["dimension_separator"]
    fields |= {"dimension_separator": "/"} if separator == "." else {}
    (here / "a.zarr" / ".zarray").write_text(json.dumps(fields))
    refused(here / "a.zarr", f'"dimension_separator": "{separator}"')


@pytest.mark.parametrize("stated", [True, False])
def test_an_ome_zarr_mask_at_0_is_not_on_an_image_elsewhere(here, volume, stated):
    for name, origin in (("a", (40, 0, 0)), ("mask", (0, 0, 0))):
        unweave.write(here / f"{name}.zarr", unweave.Image(volume, (2, 1, 1), "um", origin=origin))
    (multiscale,) = zarr.open(here / "mask.zarr").attrs["multiscales"]
    del multiscale["datasets"][0]["coordinateTransformations"][1 + stated :]
    zarr.open(here / "mask.zarr").attrs.put({"multiscales": [multiscale]})
    mask = unweave.read(here / "mask.zarr")
    assert mask.origin == ((0, 0, 0) if stated else None)
    with pytest.raises(unweave.InputError, match="shifted by 40"):
        lay_on(mask, unweave.read(here / "a.zarr"))


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_labels_are_marked_for_viewers(here, volume, version):
    ngff_zarr.to_ngff_zarr(here / "a.zarr", ngff_zarr.to_multiscales(volume, []), version=version)
    like = unweave.read(here / "a.zarr")
    for labels in (False, True):
        unweave.write(here / "b.zarr", volume % 3, like, labels=labels)
        fields = dict(zarr.open(here / "b.zarr").attrs)
        assert ("image-label" in fields.get("ome", fields)) == labels
    for model in ("image", "label"):
        ngff_zarr.validate(fields, version, model)
    with pytest.raises(unweave.InputError, match="integers"):
        unweave.write(here / "b.zarr", volume / 3, labels=True)
