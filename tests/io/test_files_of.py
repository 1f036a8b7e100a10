"""The files that an input is read from."""

import h5py
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow

import unweave
from unweave.io._files import files_of

CLUTTER = (".DS_Store", "Thumbs.db", "._s1.bmp", "run.log", "slurm-1.out", "notes.txt")


def names(path):
    folder = path if path.is_dir() else path.parent
    return sorted(file.relative_to(folder).as_posix() for file in files_of(path))


def clutter(folder, *more):
    for name in (*CLUTTER, *more):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("[Errors]\nnone")


@pytest.mark.parametrize("name", ["a.tif", "a.nii.gz", "a.nrrd", "a.h5", "a.mrc"])
def test_a_file_that_stands_alone_even_if_cut_off_or_missing(here, volume, name):
    clutter(here, "b.tif", "a.raw")
    assert names(here / name) == [name]
    unweave.write(here / name, volume)
    assert names(here / name) == [name]
    (here / name).write_bytes((here / name).read_bytes()[:20])
    assert names(here / name) == [name]


@pytest.mark.parametrize(
    ("name", "start"), [("a.nhdr", "NRRD0004\ndata file: "), ("a.mhd", "ElementDataFile = ")]
)
@pytest.mark.parametrize(
    ("value", "numbers"),
    [("é d/s2.raw", "2"), ("LIST\né d/s1.raw\né d/s3.raw", "13"), ("é d/s%d.raw 3 2 -1", "23")],
)
def test_detached_data(here, name, start, value, numbers):
    clutter(here, *(f"é d/s{n}.raw" for n in range(5)))
    (here / name).write_text(f"{start}{value}\n", "utf-8")
    assert names(here / name) == [name, *(f"é d/s{n}.raw" for n in numbers)]


def test_an_analyze_pair(here, volume):
    nibabel.Nifti1Pair(volume, np.eye(4)).to_filename(here / "a.img")
    assert names(here / "a.hdr") == names(here / "a.img") == ["a.hdr", "a.img"]


def test_hdf5_links_storage_and_sources(here, volume):
    clutter(here, "data/other.h5")
    with h5py.File(here / "a.nxs", "w") as file:
        file["entry/data"] = h5py.ExternalLink("data/virtual.h5", "all")
        file["entry/gone"] = h5py.ExternalLink("gone.h5", "all")
    with h5py.File(here / "data" / "virtual.h5", "w") as file:
        layout = h5py.VirtualLayout(volume.shape, volume.dtype)
        layout[:] = h5py.VirtualSource("part.h5", "part", volume.shape)
        file.create_virtual_dataset("all", layout)
        file["back"] = h5py.ExternalLink("../a.nxs", "entry")
    with h5py.File(here / "data" / "part.h5", "w") as file:
        file.create_dataset("part", volume.shape, volume.dtype, external="part.raw")
    parts = ["data/part.h5", "data/part.raw", "data/virtual.h5"]
    assert names(here / "a.nxs") == ["a.nxs", *parts, "gone.h5"]


def test_an_ome_set(here, volume):
    parts = "".join(f'<TiffData><UUID FileName="{n}.ome.tif"/></TiffData>' for n in "ab")
    for name in "abc":
        xml = f"<?xml version='1.0'?><OME>{parts}</OME>"
        tifffile.imwrite(here / f"{name}.ome.tif", volume[0], description=xml, ome=False)
    assert names(here / "a.ome.tif") == ["a.ome.tif", "b.ome.tif"]


def test_slices_and_their_log(here):
    clutter(here, "preview.bmp", "out/labels.tif")
    (here / "s.log").write_text("[Reconstruction]\nPixel Size (um)=2")
    for n in (1, 2):
        Pillow.new("L", (4, 4)).save(here / f"s{n}.bmp")
    assert names(here) == ["s.log", "s1.bmp", "s2.bmp"]


def test_a_zarr_store(here, volume):
    unweave.write(here / "a.zarr", volume)
    expected = [".zattrs", ".zgroup", "0/.zarray", "0/.zattrs", "0/0/0/0"]
    clutter(here / "a.zarr", "0/.DS_Store")
    assert names(here / "a.zarr") == expected
