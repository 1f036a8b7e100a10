"""NIfTI, NRRD, MRC, NPY and raw files, as their own libraries write them."""

import gzip
import struct

import mrcfile
import nibabel
import nrrd
import numpy as np
import pytest

import unweave

AFFINE = np.array([[-0.5, 0, 0, 10], [0, 0.75, 0, -20], [0, 0, 2.5, 5], [0, 0, 0, 1]])


def test_nifti_axes_are_z_y_x_and_maps_have_no_scaling(here, volume):
    file = nibabel.Nifti1Image(volume.T, AFFINE, nibabel.Nifti1Header(endianness=">"), dtype="u2")
    file.header.set_slope_inter(0.5, -3)
    file.set_sform(AFFINE, "mni")
    file.to_filename(here / "a.nii.gz")
    image = unweave.read(here / "a.nii.gz")
    assert np.array_equal(image, volume * 0.5 - 3)
    assert image.spacing == (2.5, 0.75, 0.5)

    energy = np.sqrt(volume, dtype=np.float32)
    unweave.write(here / "b.nii.gz", energy, like=image)
    result = nibabel.load(here / "b.nii.gz")
    assert np.array_equal(result.dataobj, energy.T)
    assert np.array_equal(result.affine, AFFINE)
    assert (result.get_data_dtype(), result.header["sform_code"]) == (np.float32, 4)


def test_nifti_time_points(here, volume, refused):
    both = np.stack([volume, volume + 1])
    nibabel.Nifti1Image(both.T, AFFINE).to_filename(here / "a.nii")
    refused(here / "a.nii", "2 time points", "--time")
    assert np.array_equal(unweave.read(here / "a.nii", time=1), both[1])
    assert np.array_equal(unweave.read(here / "a.nii", axes="czyx"), np.moveaxis(both, 0, -1))


def test_a_nifti_slice_is_2d_and_goes_back_as_it_came(here, volume):
    nibabel.Nifti1Image(volume[:1].T, AFFINE).to_filename(here / "a.nii")
    image = unweave.read(here / "a.nii")
    assert (image.shape, image.spacing) == ((6, 7), (0.75, 0.5))
    unweave.write(here / "b.nii", image)
    result = nibabel.load(here / "b.nii")
    assert result.shape == (7, 6, 1)
    assert np.array_equal(result.affine, AFFINE)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2"])
def test_nrrd_in_another_space(here, volume, name, encoding):
    header = {
        "space": "right-anterior-superior",
        "space directions": AFFINE[:3, :3].T,
        "space origin": AFFINE[:3, 3],
        "encoding": encoding,
    }
    nrrd.write(str(here / name), volume.astype(">u2"), header, index_order="C")
    for lazy in (False, True):
        image = unweave.read(here / name, lazy=lazy)
        assert np.array_equal(image, volume)
    unweave.write(here / "b.nii", image)
    assert np.array_equal(nibabel.load(here / "b.nii").affine, AFFINE)


def test_nrrd_with_plain_spacings(here, volume):
    header = {"spacings": [100, 100, 2], "units": ["nm", "nm", "um"]}
    nrrd.write(str(here / "a.nrrd"), volume, header, index_order="C")
    image = unweave.read(here / "a.nrrd")
    assert (image.spacing, image.unit) == ((2000, 100, 100), "nm")


def test_mrc_axis_order_is_followed_and_kept(here, volume):
    stored = np.ascontiguousarray(volume.transpose(1, 2, 0), ">i2")
    with mrcfile.new(here / "a.mrc", stored) as file:
        file.header.mapc, file.header.mapr, file.header.maps = 3, 1, 2
        file.header.mx, file.header.my, file.header.mz = 7, 6, 5
        file.header.nxstart = 4
        file.voxel_size = (1, 2, 3)
    image = unweave.read(here / "a.mrc")
    assert np.array_equal(image, volume)
    assert (image.spacing, image.unit, image.origin) == ((3, 2, 1), "angstrom", (0, 0, 12))
    unweave.write(here / "b.mrc", volume / 2, like=image)
    with mrcfile.open(here / "b.mrc") as file:
        assert np.array_equal(file.data, stored / 2)
        assert (file.header.mapc, file.header.nxstart, file.voxel_size.z) == (3, 4, 3)


@pytest.mark.filterwarnings("ignore:Map ID")
def test_mrc_of_imod_has_unsigned_bytes(here, volume):
    values = volume.astype(np.uint8)
    mrcfile.write(here / "a.rec", values.view(np.int8))
    stream = bytearray((here / "a.rec").read_bytes())
    struct.pack_into("<ii", stream, 152, 1146047817, 0)
    stream[208:212] = bytes(4)
    (here / "a.rec").write_bytes(stream)
    assert np.array_equal(unweave.read(here / "a.rec"), values)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("header", "values"),
    [
        ({"dmin": 0, "dmax": 255, "nversion": 0}, [128, 129, 0, 127]),
        ({"dmin": 0, "dmax": 0, "nversion": 0}, [128, 129, 0, 127]),
        ({"dmin": -128, "dmax": 127, "nversion": 0}, [-128, -127, 0, 127]),
        ({"dmin": 0, "dmax": -1}, [-128, -127, 0, 127]),
        ({"extra2": bytes(40) + struct.pack("<ii36x", 1146047817, 1)}, [0, 1, 128, 255]),
    ],
)
def test_the_sign_of_mrc_bytes(here, header, values, lazy):
    with mrcfile.new(here / "a.mrc", np.array([[-128, -127], [0, 127]], "i1")) as file:
        for key, value in header.items():
            file.header[key] = value
    assert np.ravel(unweave.read(here / "a.mrc", lazy=lazy)).tolist() == values


@pytest.mark.parametrize("packed", ["", ".gz"])
@pytest.mark.parametrize(("suffix", "layout", "at"), [(".nii", "<3h", 42), (".mrc", "<3i", 0)])
def test_a_header_that_claims_too_much(here, volume, refused, suffix, layout, at, packed):
    unweave.write(here / f"a{suffix}", volume)
    stream = bytearray((here / f"a{suffix}").read_bytes())
    struct.pack_into(layout, stream, at, 1500, 1500, 1500)
    (here / f"b{suffix}{packed}").write_bytes(gzip.compress(stream) if packed else stream)
    refused(here / f"b{suffix}{packed}", "1500", "more than the file holds")


def test_nrrd_and_npy_that_claim_too_much(here, volume, refused):
    for name, size in (("a.nrrd", b"7 6 5"), ("a.npy", b"5, 6, 7")):
        unweave.write(here / name, volume)
        stream = (here / name).read_bytes()
        larger = size.replace(b"6", b"6000000000")
        (here / name).write_bytes(stream.replace(size, larger).replace(b" " * 9, b"", 1))
        refused(here / name, "6000000000", "more than the file holds")


def test_npy_axes_are_the_callers_and_maps_go_back_in_them(here, volume, refused):
    np.save(here / "a.npy", np.asfortranarray(np.stack([volume, volume + 1]).astype(">f4")))
    refused(here / "a.npy", "--axes")
    refused(here / "a.npy", "a letter for each", axes="zyx")
    refused(here / "a.npy", "once", axes="zzyx")
    image = unweave.read(here / "a.npy", axes="CXYZ", lazy=True)
    assert np.array_equal(image.data[..., 1], volume.T + 1)
    unweave.write(here / "b.npy", image.data[..., 0], like=image)
    assert np.array_equal(np.load(here / "b.npy"), volume)


@pytest.mark.parametrize(
    ("values", "phrase"),
    [
        (np.ones(9), "fewer than 2"),
        (np.ones((0, 4)), "empty"),
        (np.ones((4, 4), complex), "complex"),
        (np.full((4, 4), "a"), "not numbers"),
        (np.full((4, 4), None), "objects"),
    ],
)
def test_npy_that_is_no_image(here, refused, values, phrase):
    np.save(here / "a.npy", values)
    refused(here / "a.npy", phrase)


@pytest.mark.parametrize("lazy", [False, True])
def test_raw(here, volume, refused, lazy):
    path = here / "a.raw"
    path.write_bytes(b"head" + volume.astype(">u2").tobytes())
    refused(path, "--shape", "--dtype")
    refused(path, "--offset 4", shape=volume.shape, dtype=">u2")
    refused(path, "no type", shape=volume.shape, dtype="word")
    image = unweave.read(path, shape=volume.shape, dtype=">u2", offset=4, lazy=lazy)
    assert np.array_equal(image, volume)
