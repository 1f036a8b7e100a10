import shutil

import imagecodecs
import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import encapsulate

import unweave

COSINES = np.array([0.8, 0.6, 0, 0, 0, -1])
NORMAL = np.cross(COSINES[:3], COSINES[3:])


def dataset(**attributes):
    item = Dataset()
    item.update(attributes)
    return item


def position(height):
    return np.round(np.array([5, -7, 30]) + height * NORMAL, 6).tolist()


def scan(pixels, **attributes):
    file = dataset(SOPClassUID=uid.CTImageStorage, SeriesInstanceUID="1.2.3", Modality="CT")
    file.set_pixel_data(pixels, "MONOCHROME2", 16)
    file.update(attributes)
    return file


def save_slice(path, pixels, height, **attributes):
    placed = {
        "ImagePositionPatient": position(height),
        "ImageOrientationPatient": COSINES.tolist(),
        "PixelSpacing": [0.75, 0.5],
        "SliceThickness": 9,
    }
    scan(pixels, **placed | attributes).save_as(path, enforce_file_format=True)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("slope", [1, 0.1])
def test_slices_sort_by_position_with_their_own_rescale(here, volume, slope, lazy):
    volume = np.tile(volume, (1, 5, 5))
    (here / "study").mkdir()
    for name, z in enumerate([3, 0, 4, 1, 2]):
        rescale = {"RescaleSlope": round(slope * (z + 1), 3), "RescaleIntercept": -1024 + z}
        save_slice(here / "study" / f"IM{name}", volume[z], 2.5 * z, InstanceNumber=name, **rescale)
    shutil.copy(here / "study" / "IM1", here / "study" / "IM1 copy")
    (here / "study" / "Thumbs.db").write_bytes(b"junk")
    (here / "study" / "._IM1.dcm").write_bytes(b"junk")
    image = unweave.read(here, lazy=lazy)
    z = np.arange(5)[:, None, None]
    assert np.allclose(image, volume * slope * (z + 1) - 1024 + z, rtol=0, atol=1e-9)
    assert (image.spacing, image.unit) == (pytest.approx((2.5, 0.75, 0.5)), "mm")


def test_itk_finds_the_nifti_on_the_series(tmp_path, volume):
    paths = [tmp_path / f"{z}.dcm" for z in range(5)]
    for z, path in enumerate(paths):
        save_slice(path, volume[z], 2.5 * z)
    unweave.write(tmp_path / "out.nii.gz", unweave.read(tmp_path))
    before, after = sitk.ReadImage(paths), sitk.ReadImage(tmp_path / "out.nii.gz")
    assert np.array_equal(sitk.GetArrayFromImage(after), sitk.GetArrayFromImage(before))
    for name in ("GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(after, name)() == pytest.approx(getattr(before, name)(), abs=1e-5)


def test_uneven_gaps(here, volume, refused):
    for z, height in enumerate([0, 2, 4, 8, 10]):
        save_slice(here / f"{z}.dcm", volume[z], height)
    refused(here, "uneven", "from 2 to 4 mm", "--series", "--ignore-gaps")
    run = unweave.read(here, series=2)
    assert np.array_equal(run, volume[3:])
    assert run.origin == pytest.approx(position(8))
    forced = unweave.read(here, ignore_gaps=True)
    assert np.array_equal(forced, volume)
    assert forced.spacing[0] == pytest.approx(2)


def test_mixed_series(here, volume, refused):
    for z in range(5):
        series = {"SeriesInstanceUID": f"1.{z // 3}", "SeriesDescription": ["bone", "soft"][z // 3]}
        save_slice(here / f"{z}.dcm", volume[z], z, **series)
    refused(here, "2 series", "--series", "bone", "soft")
    assert np.array_equal(unweave.read(here, series=1), volume[3:])


def test_time_points(here, volume, refused):
    for n in range(10):
        save_slice(here / f"{9 - n}.dcm", volume[n % 5] + n // 5, n % 5, InstanceNumber=n)
    refused(here, "2 time points", "--time")
    assert np.array_equal(unweave.read(here, time=1), volume + 1)
    (here / "3.dcm").unlink()
    refused(here, "more images than others", time=1)


def test_a_tilted_gantry_keeps_each_slice_in_its_place(here, volume):
    for z in range(5):
        save_slice(here / f"{z}.dcm", volume[z], 0, ImagePositionPatient=[0, 2 * z, 0])
    image = unweave.read(here)
    assert np.multiply(image.orientation[0], image.spacing[0]) == pytest.approx([0, 2, 0])
    assert "tilted" in image.source.notes[0]


def test_an_enhanced_file(here, volume):
    shared = dataset(
        PixelMeasuresSequence=[dataset(PixelSpacing=[0.75, 0.5])],
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=COSINES.tolist())],
    )
    frames = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=position(-3 * z))],
            PixelValueTransformationSequence=[dataset(RescaleSlope=1, RescaleIntercept=-z)],
        )
        for z in range(5)
    ]
    file = scan(volume, SharedFunctionalGroupsSequence=[shared])
    file.PerFrameFunctionalGroupsSequence = frames
    file.save_as(here / "a.dcm", enforce_file_format=True)
    image = unweave.read(here / "a.dcm")
    assert np.array_equal(image, (volume - np.arange(5)[:, None, None])[::-1])
    assert image.spacing == pytest.approx((3, 0.75, 0.5))
    assert image.origin == pytest.approx(position(-12))


@pytest.mark.parametrize("syntax", [uid.JPEGLSLossless, uid.JPEGLosslessSV1])
def test_signed_values_in_lossless_jpeg(here, volume, syntax):
    signed = volume.astype(np.int16) - 2000
    stored = signed.view(np.uint16) & 0xFFF
    if syntax == uid.JPEGLSLossless:
        frames = [imagecodecs.jpegls_encode(plane) for plane in stored]
    else:
        frames = [imagecodecs.ljpeg_encode(plane, bitspersample=12) for plane in stored]
    file = scan(signed, BitsStored=12, HighBit=11, PixelData=encapsulate(list(map(bytes, frames))))
    file.file_meta.TransferSyntaxUID = syntax
    file.save_as(here / "a.dcm", enforce_file_format=True)
    assert np.array_equal(unweave.read(here / "a.dcm"), signed)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("lost", [10, 200])
def test_a_cut_off_slice_is_named(here, volume, refused, lost):
    for z in range(5):
        save_slice(here / f"{z}.dcm", volume[z], z)
    (here / "4.dcm").write_bytes((here / "4.dcm").read_bytes()[:-lost])
    refused(here, "4.dcm", "cut off")


def test_an_absurd_size_is_refused(here, volume, refused):
    scan(volume, NumberOfFrames=2_000_000_000).save_as(here / "a.dcm", enforce_file_format=True)
    refused(here / "a.dcm", "2000000000")


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("slopes", [[1] * 5, [0.1, 0.2, 0.3, 0.4, 0.5]])
@pytest.mark.parametrize(("kind", "value"), [("SS", -2000), ("US", 63536)])
def test_padding_is_masked(here, volume, kind, value, slopes, lazy):
    inside = np.broadcast_to(np.arange(7) > 1, volume.shape)
    stored = np.where(inside, volume.astype("i2"), -2000)
    for z, slope in enumerate(slopes):
        save_slice(here / f"{z}.dcm", stored[z], z, RescaleSlope=slope, RescaleIntercept=-1024)
        file = dcmread(here / f"{z}.dcm")
        file.add_new("PixelPaddingValue", kind, value)
        file.save_as(here / f"{z}.dcm")
    image = unweave.read(here, lazy=lazy)
    assert np.array_equal(image.mask, inside)
    assert np.allclose(image.data[..., 2:], stored[..., 2:] * np.reshape(slopes, (5, 1, 1)) - 1024)


def test_a_range_of_padding(here, volume):
    save_slice(here / "a.dcm", volume[0], 0, PixelPaddingValue=0, PixelPaddingRangeLimit=900)
    assert np.array_equal(unweave.read(here / "a.dcm").mask, volume[0] > 900)


@pytest.mark.parametrize(
    "attributes",
    [
        {"SpacingBetweenSlices": 2.5},
        *(
            {
                "SOPClassUID": uid.RTDoseStorage,
                "Modality": "RTDOSE",
                "FrameIncrementPointer": 0x3004000C,
                "GridFrameOffsetVector": [step * z for z in range(5)],
            }
            for step in (2.5, -2.5)
        ),
    ],
)
def test_frames_with_one_position_lie_where_itk_has_them(tmp_path, volume, attributes):
    save_slice(tmp_path / "a.dcm", volume, 0, **attributes)
    image = unweave.read(tmp_path / "a.dcm")
    assert image.spacing == pytest.approx((2.5, 0.75, 0.5))
    unweave.write(tmp_path / "a.nrrd", image)
    found = sitk.Resample(sitk.ReadImage(tmp_path / "a.nrrd"), sitk.ReadImage(tmp_path / "a.dcm"))
    assert np.abs(sitk.GetArrayFromImage(found) - volume.astype(int)).max() <= 1


def test_frames_with_one_position_and_a_frame_time_are_a_movie(here, volume, refused):
    save_slice(here / "a.dcm", volume, 0, FrameIncrementPointer=0x00181063, FrameTime=40)
    refused(here / "a.dcm", "5 time points")
