"""What holds for every format."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import unweave
from unweave import Image, InputError
from unweave._core import units

PLACED = [".tif", ".ome.tif", ".nii", ".nii.gz", ".nrrd", ".mrc", ".h5", ".ome.zarr"]
VOLUMES = [*PLACED, ".npy"]


def assert_lies_on(image, like):
    scale = units.factor(image.unit, like.unit)
    assert np.allclose(np.multiply(image.spacing, scale), like.spacing, rtol=1e-6)
    assert np.allclose(np.multiply(image.origin, scale), like.origin, rtol=1e-6)
    assert np.allclose(image.orientation, like.orientation, atol=1e-6)


@pytest.mark.parametrize("suffix", PLACED)
def test_geometry_survives(here, oblique, suffix):
    energy = np.random.default_rng(1).random(oblique.shape, np.float32)
    unweave.write(here / f"é map{suffix}", energy, like=oblique)
    first = unweave.read(here / f"é map{suffix}")
    unweave.write(here / f"again{suffix}", first)
    for image in (first, unweave.read(here / f"again{suffix}")):
        assert image.dtype == np.float32
        assert np.array_equal(image, energy)
        assert_lies_on(image, oblique)


@pytest.mark.parametrize("suffix", [*PLACED, ".png"])
def test_a_slice_keeps_its_place(here, oblique, suffix):
    plane = replace(
        oblique, data=oblique.data[0], spacing=(0.75, 0.5), orientation=oblique.orientation[1:]
    )
    unweave.write(here / f"a{suffix}", plane)
    image = unweave.read(here / f"a{suffix}")
    assert np.array_equal(image, plane)
    assert_lies_on(image, plane)


@pytest.mark.parametrize("suffix", VOLUMES)
@pytest.mark.parametrize("shape", [(3, 6, 7), (4, 6, 7), (6, 7, 3), (6, 7, 4), (6, 7)])
def test_a_thin_stack_is_not_colour_and_gains_no_spacing(here, suffix, shape):
    values = np.random.default_rng(2).integers(0, 255, shape).astype(np.uint8)
    unweave.write(here / f"a{suffix}", values)
    image = unweave.read(here / f"a{suffix}")
    assert np.array_equal(image, values)
    assert (image.channel_axis, image.mask, image.spacing) == (None, None, None)


@pytest.mark.parametrize("suffix", [s for s in PLACED if s != ".mrc"])
@pytest.mark.parametrize("shape", [(6, 7), (5, 6, 7)])
@pytest.mark.parametrize(("channels", "dtype"), [(3, "u1"), (3, "f4"), (4, "u1"), (2, "f8")])
def test_maps_of_a_colour_image(here, suffix, shape, channels, dtype):
    values = (np.random.default_rng(3).random((channels, *shape)) * 255).astype(dtype)
    like = Image(values, (3.0, 2.0, 0.5)[-len(shape) :], "um", channel_axis=0)
    unweave.write(here / f"layer{suffix}", values, like=like)
    unweave.write(here / f"energy{suffix}", values[0], like=like)
    layer, energy = (unweave.read(here / f"{name}{suffix}") for name in ("layer", "energy"))
    assert np.array_equal(layer, np.moveaxis(values, 0, -1))
    assert np.array_equal(energy, values[0])
    assert (layer.channel_axis, energy.channel_axis, layer.mask) == (len(shape), None, None)
    assert layer.spacing == energy.spacing == pytest.approx(like.spacing)
    assert layer.unit == energy.unit == "um"


@pytest.mark.parametrize("suffix", VOLUMES)
@pytest.mark.parametrize(
    ("dtype", "top"), [("?", 1), ("i1", -100), (">u2", 65535), ("i4", 70001), ("i8", 70001)]
)
def test_labels_stay_exact(here, oblique, suffix, dtype, top):
    labels = np.where(oblique.data > 2000, top, 0).astype(dtype)
    unweave.write(here / f"a{suffix}", labels, like=oblique)
    assert np.array_equal(unweave.read(here / f"a{suffix}"), labels)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.png", np.full((4, 4), 0.5)),
        ("a.png", np.full((4, 4), -1)),
        ("a.png", np.ones((5, 5, 5), np.uint8)),
        ("a.mrc", np.full((4, 4), 2**24 + 1)),
        ("a.tif", np.full((4, 4), 2**60 + 1)),
        ("a.tif", np.ones((4, 4), complex)),
        ("a.tif", np.ones(4)),
        ("a.sgy", np.ones((4, 4))),
        ("a.jpg", np.ones((4, 4), np.uint8)),
    ],
)
def test_what_a_format_cannot_hold_is_refused(here, name, values):
    with pytest.raises(InputError):
        unweave.write(here / name, values)
    assert not list(here.iterdir())


def test_an_array_of_another_shape_is_refused(here, oblique):
    with pytest.raises(InputError, match="does not lie on"):
        unweave.write(here / "a.tif", oblique.data.T, like=oblique)


@pytest.mark.parametrize("source", [".nii.gz", ".nrrd"])
@pytest.mark.parametrize("target", [".nii.gz", ".nrrd"])
def test_itk_finds_the_output_on_its_input(tmp_path, oblique, source, target):
    before = sitk.GetImageFromArray(oblique.data)
    before.SetSpacing(oblique.spacing[::-1])
    before.SetOrigin(oblique.origin)
    before.SetDirection(np.transpose(oblique.orientation[::-1]).ravel())
    sitk.WriteImage(before, tmp_path / f"in{source}")
    image = unweave.read(tmp_path / f"in{source}")
    assert_lies_on(image, oblique)
    unweave.write(tmp_path / f"out{target}", image.data / 3, like=image)
    after = sitk.ReadImage(tmp_path / f"out{target}")
    assert np.array_equal(sitk.GetArrayFromImage(after), oblique.data / 3)
    for name in ("GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(after, name)() == pytest.approx(getattr(before, name)(), abs=1e-5)


@pytest.mark.parametrize("suffix", [".nii", ".nrrd"])
def test_itk_finds_an_image_without_orientation_upright(tmp_path, volume, suffix):
    unweave.write(tmp_path / f"a{suffix}", Image(volume, (3, 2, 1), "mm"))
    found = sitk.ReadImage(tmp_path / f"a{suffix}")
    assert found.GetSpacing() == (1, 2, 3)
    assert found.GetDirection() == tuple(np.eye(3).flat)


@pytest.mark.parametrize("suffix", VOLUMES)
def test_lazy_data_slices_as_an_array_does(here, oblique, suffix):
    unweave.write(here / f"a{suffix}", oblique)
    pickled = pickle.dumps(unweave.read(here / f"a{suffix}", lazy=True))
    assert oblique.data.tobytes() not in pickled
    data = pickle.loads(pickled).data
    for key in [..., 2, np.s_[-1, 1:4], np.s_[::2, ..., ::-3], np.s_[3:1], np.s_[1, 2, 3]]:
        assert np.array_equal(data[key], oblique.data[key])
    assert np.array_equal(np.asarray(data), oblique.data)
    assert unweave.read(here / f"a{suffix}").data.flags.writeable


@pytest.mark.parametrize("suffix", [*VOLUMES, ".png"])
def test_upper_case_suffixes(here, volume, suffix):
    unweave.write(here / f"A{suffix.upper()}", volume[0])
    assert np.array_equal(unweave.read(here / f"A{suffix.upper()}"), volume[0])


@pytest.mark.parametrize("suffix", [s for s in [*VOLUMES, ".png"] if "zarr" not in s])
@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.9])
def test_a_cut_off_file_is_refused(here, refused, suffix, kept):
    values = np.random.default_rng(4).integers(0, 60000, (6, 48, 48)).astype(np.uint16)
    path = here / f"a{suffix}"
    unweave.write(path, values[0] if suffix == ".png" else values)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    refused(path)


def test_missing_and_unknown_files(here, refused):
    refused(here / "absent.tif", "No such file")
    (here / "notes.txt").write_text("hello")
    refused(here / "notes.txt", "--shape")
    refused(here, "no TIFF")


@pytest.mark.parametrize(
    ("suffix", "library", "extra"),
    [(".h5", "h5py", "hdf5"), (".sgy", "segyio", "segy")],
)
def test_a_missing_extra_is_named(here, refused, monkeypatch, suffix, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"unweave.io.{extra}", raising=False)
    (here / f"a{suffix}").write_bytes(b"data")
    refused(here / f"a{suffix}", f"unweave[{extra}]")


def test_reading_a_tiff_imports_no_other_format(here, volume):
    unweave.write(here / "a.tif", volume)
    others = {"nibabel", "pydicom", "nrrd", "mrcfile", "h5py", "zarr", "segyio", "PIL", "numba"}
    code = f"import sys, unweave; unweave.read(sys.argv[1]); print({others} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, here / "a.tif"]).strip() == b"set()"
