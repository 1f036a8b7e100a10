"""Check that public files are read as their formats' own libraries read them.

    python benchmarks/formats.py DATA           # values, shape, spacing, geometry of outputs
    python benchmarks/formats.py DATA --time    # reading time beside each library's

DATA holds `formats/` with its `expected.json`, and `scans/`. The exit status is 1 on any miss.
"""

import argparse
import json
import logging
import runpy
import shutil
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import czifile
import h5py
import hdf5plugin
import imagecodecs
import liffile
import mrcfile
import nd2
import nibabel
import nrrd
import numpy as np
import pydicom
import segyio
import SimpleITK as sitk
import tifffile
import zarr
from PIL import Image as Pillow
from PIL import ImageOps
from rsciio import digitalmicrograph
from scipy import ndimage

import unweave
from unweave._core import units
from unweave.io import formats

TARGET = 1.2


def as_stored(path: Path, expected: dict[str, Any]) -> list[unweave.Image]:
    """Every time point of a file, with the options that it has to be refused without."""
    options: dict[str, Any] = {"series": 0} if "two images" in expected.get("note", "") else {}
    if options or expected["timepoints"] > 1:
        refused(path)
    return [unweave.read(path, time=t, **options) for t in range(expected["timepoints"])]


def refused(path: Path) -> str:
    try:
        unweave.read(path)
    except unweave.InputError as error:
        assert "--" in str(error), "the refusal names no option"
        return "refused"
    raise AssertionError("was not refused")


def check_values(path: Path, expected: dict[str, Any]) -> str:
    if "should be refused" in expected.get("note", ""):
        return refused(path)
    moments = as_stored(path, expected)
    image, values = moments[0], np.stack([moment.data for moment in moments]).astype(float)
    letters = expected["spatial_axes"]
    order = sorted(range(len(letters)), key=lambda i: letters[i], reverse=True)
    if not set(letters) <= set("XYZ"):
        order = list(range(len(letters)))
    assert image.spatial_shape == tuple(expected["spatial_shape"][i] for i in order), "shape"

    steps, names = expected["spacing"], expected["unit"] or [None] * 3
    if steps is None or None in steps:
        assert image.spacing is None, "spacing"
    else:
        wanted = [steps[i] * units.factor(names[i], image.unit) for i in order]
        assert np.allclose(image.spacing, wanted, rtol=1e-6, atol=0), "spacing"

    if "rgb_mean_16bit" in expected:
        scale = 257 if image.dtype == np.uint8 else 1
        assert np.isclose(values.mean() * scale, expected["rgb_mean_16bit"], rtol=4e-3), "palette"
        return "palette expanded"
    if expected.get("alpha"):  # the expected figures count alpha as a channel
        stored = imagecodecs.imread(path)
        assert np.isclose(stored.mean(), expected["mean"]), "reference"
        assert np.array_equal(image.data, stored[..., :-1].squeeze()), "colours"
        assert np.array_equal(image.mask, stored[..., -1] > 0), "mask"
        return "alpha as mask"
    assert values.size == np.prod(expected["array_shape"]), "size"
    figures = np.nanmin(values), np.nanmax(values), np.nanmean(values), np.isnan(values).sum()
    assert np.allclose(figures, [expected[k] for k in ("min", "max", "mean", "nan_count")]), (
        "values"
    )
    if "slice_means" in expected:
        assert np.allclose(values[0].mean(axis=(1, 2)), expected["slice_means"]), "slice order"
    if "top_left_100px_mean" in expected:
        assert np.isclose(values[0, :100, :100].mean(), expected["top_left_100px_mean"]), "turn"
    if len(moments) == 1:
        lazy = unweave.read(path, series=0, lazy=True)
        assert np.array_equal(lazy.data[...], image.data, equal_nan=True), "lazy values"
    return "values"


def itk_image(path: Path) -> Any:
    if path.is_dir():
        return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)))
    reader = {"mrc": "MRCImageIO"}.get(formats.identify(path), "")
    return sitk.ReadImage(str(path), imageIO=reader)


def check_geometry(path: Path, scratch: Path) -> str:
    """SimpleITK must find a map where it finds the input."""
    try:
        image, before = unweave.read(path, time=0), itk_image(path)
    except unweave.InputError, RuntimeError:
        return "-"
    if before.GetDimension() == 4:
        before = before[:, :, :, 0]
    if image.source.format in ("png", "jpeg") or "eCT" in path.name or not before.GetWidth():
        return "-" if "eCT" not in path.name else check_frames(image, before, scratch)
    if image.source.format == "dicom" and image.spacing is None:
        return "-"
    suffixes = [formats.map_suffix(image)]
    if image.source.format in ("nifti", "nrrd", "dicom"):
        suffixes = [".nii.gz", ".nrrd"]
    for suffix in suffixes:
        output = scratch / f"map{suffix}"
        unweave.write(output, np.zeros(image.spatial_shape, np.float32), like=image)
        after = itk_image(output)
        for name in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection"):
            a, b = getattr(before, name)(), getattr(after, name)()
            assert len(a) == len(b) and np.allclose(a, b, atol=1e-4), f"{suffix} {name} {a} {b}"
    return "geometry"


def check_frames(image: unweave.Image, before: Any, scratch: Path) -> str:
    """For frames that ITK may order the other way: the same value at each physical point."""
    unweave.write(scratch / "frames.nii", image)
    after = sitk.Resample(itk_image(scratch / "frames.nii"), before, interpolator=1)
    assert np.array_equal(sitk.GetArrayFromImage(after), sitk.GetArrayFromImage(before)), "frames"
    return "geometry"


def check(data: Path, scratch: Path) -> bool:
    expected = json.loads((data / "formats" / "expected.json").read_text())
    cases = {data / "formats" / name: e for name, e in expected.items() if name != "_about"}
    cases |= dict.fromkeys(sorted((data / "scans").iterdir()))
    misses = 0
    for path, figures in cases.items():
        try:
            read = check_values(path, figures) if figures else str(unweave.read(path).shape)
            result = f"ok    {read}, {check_geometry(path, scratch)}"
        except (AssertionError, unweave.InputError) as error:
            result, misses = f"MISS  {error}", misses + 1
        print(f"{path.relative_to(data)!s:48} {result}")
    print(f"{len(cases) - misses} of {len(cases)} as expected")
    return not misses


def dicom_series(folder: Path) -> np.ndarray:
    files = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda f: f.ImagePositionPatient[2])
    return np.stack([pydicom.pixels.apply_rescale(f.pixel_array, f) for f in files])


def timed_files(data: Path, scratch: Path, size: int) -> Iterator[tuple[Path, Callable[..., Any]]]:
    """A real scan enlarged to `size`, in each format, with the library's own way to read it."""
    scan = unweave.read(data / "scans" / "cement_128x128x128.tif").data
    volume = ndimage.zoom(scan.astype(np.int16) * 16, size / len(scan), order=1)
    readers: dict[str, Callable[..., Any]] = {
        "a.tif": tifffile.imread,
        "a.ome.tif": tifffile.imread,
        "a.nii": lambda p: np.asarray(nibabel.load(p, mmap=False).dataobj),
        "a.nii.gz": lambda p: np.asarray(nibabel.load(p).dataobj),
        "a.nrrd": lambda p: nrrd.read(str(p)),
        "a.mrc": mrcfile.read,
        "a.npy": np.load,
        "a.h5": lambda p: h5py.File(p)["data"][...],
        "a.ome.zarr": lambda p: zarr.open(p, mode="r")["0"][...],
    }
    for name, reader in readers.items():
        unweave.write(scratch / name, unweave.Image(volume, (2.0, 1.0, 1.0), "um"))
        yield scratch / name, reader
    tifffile.imwrite(scratch / "zlib.tif", volume, compression="zlib")
    yield scratch / "zlib.tif", tifffile.imread
    segyio.tools.from_array(str(scratch / "a.sgy"), volume.astype(np.float32))
    yield scratch / "a.sgy", lambda p: segyio.tools.cube(str(p))

    slices, series = scratch / "slices", scratch / "dicom"
    slices.mkdir()
    series.mkdir()
    file = pydicom.dcmread(data / "formats" / "dicom" / "CT_small.dcm")
    for z, plane in enumerate(volume):
        tifffile.imwrite(slices / f"s{z:04}.tif", plane)
        file.set_pixel_data(plane, "MONOCHROME2", 16)
        file.ImagePositionPatient = [0, 0, z]
        file.save_as(series / f"{z}.dcm")
    yield slices, lambda p: tifffile.imread(sorted(p.iterdir()))
    yield series, dicom_series
    unweave.write(scratch / "a.png", volume.reshape(-1, size * 8).astype(np.uint16))
    yield scratch / "a.png", lambda p: imagecodecs.png_decode(p.read_bytes())
    photo = data / "formats" / "jpeg" / "Landscape_6.jpg"
    yield photo, lambda p: np.array(ImageOps.exif_transpose(Pillow.open(p)))
    yield from instrument_files(volume.astype(np.uint16), scratch)


def instrument_files(
    volume: np.ndarray, scratch: Path
) -> Iterator[tuple[Path, Callable[..., Any]]]:
    """The same for instruments' formats, which the tests' own writers make."""
    writers = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "io" / "vendor_files.py"))
    finest = "DataSet/ResolutionLevel 0/TimePoint 0/Channel 0/Data"
    cases: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
        "a.czi": (writers["czi"], czifile.imread),
        "zstd.czi": (partial(writers["czi"], compression="zstd1"), czifile.imread),
        "a.nd2": (writers["nd2"], nd2.imread),
        "a.lif": (writers["lif"], liffile.imread),
        "a.dm4": (writers["dm"], lambda p: digitalmicrograph.file_reader(p)[0]["data"]),
        "a.ims": (partial(writers["imaris"], chunk=64), lambda p: h5py.File(p)[finest][...]),
        "a.mha": (writers["metaimage"], sitk.ReadImage),
        "zlib.mha": (partial(writers["metaimage"], compressed=True), sitk.ReadImage),
    }
    for name, (writer, reader) in cases.items():
        writer(scratch / name, volume[None, ..., None])
        yield scratch / name, reader
    with h5py.File(scratch / "bitshuffle.h5", "w") as file:
        chunks = (1, *volume.shape[1:])
        file.create_dataset("data", data=volume, chunks=chunks, **hdf5plugin.Bitshuffle())
    yield scratch / "bitshuffle.h5", lambda p: h5py.File(p)["data"][...]
    packed = shutil.make_archive(str(scratch / "a.zarr"), "zip", scratch / "a.ome.zarr")
    yield Path(packed), lambda p: zarr.open(zarr.storage.ZipStore(p), mode="r")["0"][...]
    (scratch / "bmp").mkdir()
    for z, plane in enumerate(volume):
        Pillow.fromarray((plane >> 4).astype(np.uint8)).save(scratch / "bmp" / f"s{z:04}.bmp")
    yield scratch / "bmp", lambda p: np.stack([Pillow.open(f) for f in sorted(p.iterdir())])


def time_reading(data: Path, scratch: Path, size: int, repeat: int) -> bool:
    print(f"{'file':18}{'library ms':>12}{'unweave ms':>12}{'ratio':>8}   target {TARGET}")
    worst = 0.0
    for path, reader in timed_files(data, scratch, size):
        calls = partial(reader, path), partial(unweave.read, path)
        rounds = [[timeit.timeit(call, number=1) for call in calls] for _ in range(repeat + 1)]
        theirs, ours = np.min(rounds[1:], axis=0)
        worst = max(worst, ours / theirs)
        print(f"{path.name:18}{theirs * 1e3:12.1f}{ours * 1e3:12.1f}{ours / theirs:8.2f}")
    return worst <= TARGET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with formats/ and scans/")
    parser.add_argument("--time", action="store_true", help="time reading instead")
    parser.add_argument("--size", type=int, default=384, help="edge of the timed volume")
    parser.add_argument("--repeat", type=int, default=5, help="the best of this many reads counts")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.time:
            passed = time_reading(arguments.data, Path(scratch), arguments.size, arguments.repeat)
        else:
            passed = check(arguments.data, Path(scratch))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
