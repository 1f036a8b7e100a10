"""What instruments and ImageJ say in a TIFF's own tags."""

import struct

import numpy as np
import pytest
import tifffile

import unweave

FEI = "[Scan]\r\nPixelWidth=3.5e-006\r\nPixelHeight=4e-006\r\n"
FEI += "[Image]\r\nResolutionX=128\r\nResolutionY=90\r\n"
ZEISS = "0\r\n0\r\n0\r\n5e-009\r\nAP_PIXEL_SIZE\r\nPixel Size = 5 nm\r\n"
PHENOM = (
    '<FeiImage><databarHeight>6</databarHeight><pixelWidth unit="um">0.25</pixelWidth></FeiImage>'
)
TESCAN = b"\xff\x00ImageStripSize=6\r\nPixelSizeX=20.0e-9\r\nPixelSizeY=20.0e-9\r\n"
JEOL = (
    "<TemReporter><Eos><EosMode>eosTEM</EosMode></Eos><ImageFormingSystem><ModeString>{}"
    "</ModeString><SelectorValue>4000</SelectorValue></ImageFormingSystem></TemReporter>"
)
CAMERA = {"resolution": (500, 500), "resolutionunit": "centimeter", "metadata": None}


def tags(values):
    kinds = {str: "s", bytes: "B", float: "d"}
    rows = [
        (tag, kinds[type(v)], len(v) if type(v) is bytes else 1, v) for tag, v in values.items()
    ]
    return {"extratags": rows}


@pytest.fixture
def picture():
    return np.random.default_rng(0).integers(10, 240, (96, 128)).astype(np.uint8)


def drawn_over(picture):
    """A framed white box with strokes in it, in rows 84 to 93."""
    picture = picture.copy()
    picture[84:94, 1:-1] = 0
    picture[85:93, 2:-2] = 243
    picture[87:91, 10:100:9] = 0
    return picture


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("options", "spacing", "unit", "rows"),
    [
        (tags({34682: FEI}), (4, 3.5), "um", 90),
        (tags({34683: PHENOM}), (250, 250), "nm", 90),
        (tags({50431: TESCAN}), (20, 20), "nm", 90),
        (tags({34118: ZEISS}), (40, 40), "nm", 96),
        (
            tags({34118: ZEISS + "AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 2.5 nm\r\n"}),
            (2.5, 2.5),
            "nm",
            96,
        ),
        (tags({65003: "nm", 65004: "nm", 65009: 0.25, 65010: 0.5}), (0.5, 0.25), "nm", 96),
        (tags({65003: 1.0, 65004: 2.0, 65009: 0.25, 65010: 0.5}), None, None, 96),
        (tags({271: "JEOL Ltd."}) | CAMERA | {"description": JEOL.format("MAG")}, (5, 5), "nm", 96),
        (tags({271: "JEOL Ltd."}) | CAMERA | {"description": JEOL.format("DIFF")}, None, None, 96),
    ],
)
def test_pixel_size_and_stated_bar(here, picture, options, spacing, unit, rows, lazy):
    tifffile.imwrite(here / "a.tif", picture, **options)
    image = unweave.read(here / "a.tif", lazy=lazy)
    assert np.array_equal(image, picture)
    assert (image.spacing, image.unit) == (spacing, unit)
    if rows == len(picture):
        assert (image.mask, image.source.notes) == (None, ())
    else:
        assert np.array_equal(image.mask, np.indices(picture.shape)[0] < rows)
        assert "last 6 rows" in image.source.notes[0]


def test_olympus(here, picture):
    tifffile.imwrite(here / "a.tif", picture)
    start = (here / "a.tif").stat().st_size + 1024
    tifffile.imwrite(here / "a.tif", picture, extratags=[(33560, "I", 1, start)])
    with (here / "a.tif").open("r+b") as file:
        file.seek(start)
        file.write(struct.pack("<4s54xHhhI", b"SIS0", 1, 1, 1, start + 68))
        file.write(struct.pack("<10xhdd84x", -9, 2.5, 2.0))
    image = unweave.read(here / "a.tif")
    assert (image.spacing, image.unit) == ((2, 2.5), "nm")


def test_aperio(here, picture):
    slide = np.stack([picture] * 3, axis=-1)
    about = {"description": "Aperio Image Library v12\r\n128x96|AppMag = 20|MPP = 0.4990"}
    with tifffile.TiffWriter(here / "a.svs") as file:
        file.write(slide, tile=(32, 32), metadata=None, **about)
        file.write(slide[::8, ::8], metadata=None, **about)
    image = unweave.read(here / "a.svs", lazy=True)
    assert np.array_equal(image, slide)
    assert (image.spacing, image.unit) == ((0.499, 0.499), "um")


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("kind", ["palette", "grey", "rgb"])
def test_a_bar_drawn_over_the_picture(here, picture, kind, lazy):
    picture = drawn_over(np.where(picture == 18, 19, picture))
    inside, options = np.indices(picture.shape)[0] < 84, tags({34118: ZEISS})
    if kind == "palette":  # with a green ruler on the specimen
        picture[20, 30:60], inside[20, 30:60] = 18, False
        options["colormap"] = np.tile(np.arange(256, dtype="u2") * 257, (3, 1))
        options["colormap"][:, 18], options["colormap"][:, 243] = (0, 65535, 0), 65535
    elif kind == "rgb":
        picture = np.stack([picture] * 3, axis=-1)
    tifffile.imwrite(here / "a.tif", picture, **options)
    image = unweave.read(here / "a.tif", lazy=lazy)
    assert np.array_equal(image, picture)
    assert np.array_equal(image.mask, inside)


def test_a_black_ground_is_no_bar(here, picture):
    y, x = np.indices(picture.shape)
    for specimen in (y < 80, np.hypot(y - 40, x - 64) < 45):
        tifffile.imwrite(here / "a.tif", picture * specimen, **tags({34118: ZEISS}))
        assert unweave.read(here / "a.tif").mask is None


def test_the_bar_of_each_slice_of_a_folder(here, picture):
    for z in range(3):
        tifffile.imwrite(here / f"{z}.tif", picture, **tags({34682: FEI}))
    image = unweave.read(here)
    assert np.array_equal(image.mask, np.indices(image.shape)[1] < 90)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("fields", "function", "dtype"),
    [
        ({"cf": 0, "c0": -32768.0, "c1": 1.0}, lambda x: x - 32768, "i2"),
        ({"cf": 0, "c0": -33792.0, "c1": 1.0}, lambda x: x - 33792, "f4"),
        ({"cf": 1, "c0": 1.0, "c1": 2.0, "c2": 0.5}, lambda x: 1 + 2 * x + x * x / 2, "f4"),
        ({"cf": 5, "c0": 3.0, "c1": 0.5}, lambda x: 3 * np.sqrt(x), "f4"),
    ],
)
def test_imagej_calibration(here, volume, fields, function, dtype, lazy):
    stored = volume + 30000
    (here / "slices").mkdir()
    tifffile.imwrite(here / "a.tif", stored, imagej=True, metadata={"axes": "ZYX", **fields})
    for z, plane in enumerate(stored):
        tifffile.imwrite(here / "slices" / f"{z}.tif", plane, imagej=True, metadata=fields)
    for name in ("a.tif", "slices"):
        image = unweave.read(here / name, lazy=lazy)
        assert image.dtype == dtype
        assert np.allclose(image, function(stored.astype(float)))


def test_white_for_zero_is_remarked_on(here, picture):
    tifffile.imwrite(here / "a.tif", picture, photometric="miniswhite")
    image = unweave.read(here / "a.tif")
    assert np.array_equal(image, picture)
    assert "0 as white" in image.source.notes[0]
