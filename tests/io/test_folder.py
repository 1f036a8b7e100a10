import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow

import unweave


def write_slices(folder, names):
    stack = np.arange(len(names) * 20, dtype=np.uint16).reshape(-1, 4, 5)
    for name, plane in zip(names, stack, strict=True):
        unweave.write(folder / name, plane)
    return stack


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("pattern", ["s{}.tif", "scan 2024_{:04}_ch1.png", "{0}_at_{0}{0}7.tif"])
def test_slices_sort_by_number_among_strays(here, pattern, lazy):
    names = [pattern.format(n) for n in range(1, 13)]
    names[4] = names[4].upper()
    stack = write_slices(here, names)
    for stray in ("Thumbs.db", "scan.log", f"._{names[0]}", ".DS_Store"):
        (here / stray).write_bytes(b"\0\5\26\7")
    unweave.write(here / "preview.tif", np.zeros((9, 9), np.uint8))
    (here / "results").mkdir()
    image = unweave.read(here, lazy=lazy)
    assert np.array_equal(image, stack)
    assert "preview.tif" in image.source.notes[0]


def test_a_gap_in_the_numbering(here, refused):
    stack = write_slices(here, [f"s{n}.tif" for n in (1, 2, 3, 5, 6)])
    refused(here, "gap", "s3.tif and s5.tif", "--series", "2: slices 5 to 6", "--ignore-gaps")
    assert np.array_equal(unweave.read(here, series=1), stack[:3])
    assert np.array_equal(unweave.read(here, series=2), stack[3:])
    assert np.array_equal(unweave.read(here, ignore_gaps=True), stack)


def test_every_tenth_slice_is_a_stack(here):
    stack = write_slices(here, [f"s{n}.tif" for n in (0, 10, 20, 30)])
    assert np.array_equal(unweave.read(here), stack)


@pytest.mark.parametrize("families", [("a{}.tif", "b{}.tif"), ("z{}_c1.tif", "z{}_c2.tif")])
def test_two_stacks_in_one_folder(here, refused, families):
    stack = write_slices(here, [family.format(n) for family in families for n in range(3)])
    refused(here, "2 series", "--series")
    assert np.array_equal(unweave.read(here, series=1), stack[3:])


def test_a_slice_that_differs_is_named(here, refused):
    write_slices(here, ["s1.tif", "s2.tif", "s3.tif"])
    unweave.write(here / "s2.tif", np.zeros((5, 4), np.uint16))
    refused(here, "s2.tif is (5, 4)")
    (here / "s2.tif").write_bytes(b"II*\0")
    refused(here, "s2.tif", "cut off")


def test_volumes_are_not_slices(here, volume, refused):
    for n in (1, 2):
        unweave.write(here / f"t{n}.tif", volume)
    refused(here, "is a volume")


@pytest.mark.parametrize(("step", "spacing"), [({}, None), ({"spacing": 3}, (3, 0.5, 0.5))])
def test_the_step_between_slices_is_never_guessed(here, volume, step, spacing):
    for z, plane in enumerate(volume):
        metadata = {"unit": "um", **step}
        tifffile.imwrite(
            here / f"{z}.tif", plane, imagej=True, resolution=(2, 2), metadata=metadata
        )
    image = unweave.read(here)
    assert image.spacing == spacing
    assert bool(image.source.notes) == (spacing is None)


def test_colour_slices(here, volume):
    stack = np.stack([volume] * 3, axis=-1) + np.arange(3, dtype=np.uint16)
    for z, plane in enumerate(stack):
        unweave.write(here / f"{z}.png", plane)
    image = unweave.read(here)
    assert np.array_equal(image, stack)
    assert image.channel_axis == 3


SCAN = "[System]\nScanner=SkyScan1272\n[Acquisition]\nImage Pixel Size (um)=4.45\n"


def write_skyscan(folder, volume, step=1, more=""):
    (folder / "core_rec.log").write_text(f"{SCAN}[Reconstruction]\nPixel Size (um)=8.9\n{more}")
    for z, plane in enumerate(volume.astype(np.uint8)):
        Pillow.fromarray(plane).save(folder / f"core_rec{100 + step * z:08}.bmp")
    Pillow.new("L", (9, 9)).save(folder / "core_rec_spr.bmp")


@pytest.mark.parametrize(
    ("step", "more", "between"), [(1, "", 8.9), (4, "", 35.6), (2, "Undersampling factor=2", 8.9)]
)
def test_a_scanners_reconstruction_among_its_projections(here, volume, step, more, between):
    write_skyscan(here, volume, step, more)
    (here / "core.log").write_text(SCAN)
    projections = write_slices(here, [f"core{n:08}.tif" for n in range(9)])
    image = unweave.read(here, lazy=True)
    assert np.array_equal(image, volume.astype(np.uint8))
    assert (image.spacing, image.unit) == (pytest.approx((between, 8.9, 8.9)), "um")
    other = unweave.read(here, series=0)
    assert np.array_equal(other, projections)
    assert other.spacing is None


def test_without_a_log_it_asks(here, volume, refused):
    write_skyscan(here, volume)
    (here / "core_rec.log").unlink()
    write_slices(here, [f"core{n:08}.tif" for n in range(9)])
    refused(here, "2 series", "core_rec00000100.bmp")


@pytest.mark.parametrize("record", ["core.log", "core.xtekct", "core.pca"])
def test_projections_alone_are_not_slices(here, refused, record):
    (here / record).write_text(SCAN)
    (here / "core_Rec").mkdir()
    projections = write_slices(here, [f"core_{n:04}.tif" for n in range(9)])
    refused(here, "projections", "core_Rec", "--series 0")
    assert np.array_equal(unweave.read(here, series=0), projections)
