import struct

import numpy as np
import pytest
import tifffile

import unweave


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("slices", [3, 4])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"photometric": "minisblack", "metadata": None},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
    ],
)
def test_three_or_four_slices_are_not_colour(here, volume, slices, options):
    tifffile.imwrite(here / "a.tif", volume[:slices], **options)
    image = unweave.read(here / "a.tif")
    assert np.array_equal(image, volume[:slices])
    assert (image.channel_axis, image.mask) == (None, None)


def test_planar_colour_is_colour(here, volume):
    options = {"photometric": "rgb", "planarconfig": "separate", "metadata": None}
    tifffile.imwrite(here / "a.tif", volume[:3], **options)
    assert np.array_equal(unweave.read(here / "a.tif"), np.moveaxis(volume[:3], 0, -1))


@pytest.mark.parametrize(
    ("resolution", "unit", "spacing"),
    [
        (72, "INCH", None),
        (300, "INCH", None),
        (28.35, "CENTIMETER", None),
        (1e4, "CENTIMETER", 1e-4),
    ],
)
def test_dots_per_inch_are_no_voxel_size(here, volume, resolution, unit, spacing):
    tifffile.imwrite(here / "a.tif", volume[0], resolution=(resolution,) * 2, resolutionunit=unit)
    image = unweave.read(here / "a.tif")
    assert image.spacing == (spacing and pytest.approx((spacing, spacing)))
    unweave.write(here / "b.tif", image)
    with tifffile.TiffFile(here / "b.tif") as file:
        assert file.pages[0].resolution == pytest.approx((resolution, resolution))
        assert file.pages[0].resolutionunit.name == unit
    assert unweave.read(here / "b.tif").spacing == image.spacing


def test_inches_that_imagej_took_from_the_dpi_are_no_voxel_size(here, volume):
    metadata = {"axes": "ZYX", "unit": "inch"}
    tifffile.imwrite(here / "a.tif", volume, imagej=True, resolution=(72, 72), metadata=metadata)
    assert unweave.read(here / "a.tif").spacing is None


def test_units_that_differ_by_axis_become_one(here, volume):
    sizes = {"PhysicalSizeZ": 0.5, "PhysicalSizeY": 120, "PhysicalSizeX": 110}
    units = {"PhysicalSizeYUnit": "nm", "PhysicalSizeXUnit": "nm"}
    tifffile.imwrite(here / "a.ome.tif", volume, metadata={"axes": "ZYX", **sizes, **units})
    fiji = {"axes": "ZYX", "unit": "nm", "zunit": "\\u00B5m", "spacing": 0.5}
    tifffile.imwrite(
        here / "b.tif", volume, imagej=True, resolution=(1 / 110, 1 / 120), metadata=fiji
    )
    for name in ("a.ome.tif", "b.tif"):
        image = unweave.read(here / name)
        assert (image.spacing, image.unit) == (pytest.approx((500, 120, 110)), "nm")


@pytest.mark.parametrize("dtype", ["f4", "i4", "i8"])
def test_fiji_finds_the_calibration(here, volume, dtype):
    like = unweave.Image(volume, (2, 0.5, 0.25), "µm", origin=(1, 2, 4))
    unweave.write(here / "a.tif", volume.astype(dtype), like=like)
    with tifffile.TiffFile(here / "a.tif") as file:
        fields = file.imagej_metadata
        assert file.pages[0].resolution == (4, 2)
    assert [fields[key] for key in ("slices", "spacing", "unit")] == [5, 2, "um"]
    assert [fields[f"{axis}origin"] for axis in "xyz"] == [-4, -4, -2]


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"byteorder": ">"},
        {"bigtiff": True},
        {"compression": "lzw", "metadata": None},
        {"compression": "zstd", "tile": (16, 16)},
        {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}},
    ],
)
def test_layouts(here, volume, options, lazy):
    tifffile.imwrite(here / "a.tif", volume, **options)
    image = unweave.read(here / "a.tif", lazy=lazy)
    assert np.array_equal(image.data[1::2, 2:], volume[1::2, 2:])
    assert image.dtype == np.uint16


@pytest.mark.parametrize("lazy", [False, True])
def test_pages_saved_one_at_a_time_are_a_stack(here, volume, lazy):
    for plane in volume:
        tifffile.imwrite(here / "a.tif", plane, append=True)
    assert np.array_equal(unweave.read(here / "a.tif", lazy=lazy), volume)


def test_time_points(here, volume, refused):
    movie = np.stack([volume, volume + 1])[:, :, None].repeat(2, axis=2)
    tifffile.imwrite(here / "a.tif", movie, imagej=True, metadata={"axes": "TZCYX"})
    refused(here / "a.tif", "2 time points", "--time")
    refused(here / "a.tif", "0 to 1", time=2)
    assert np.array_equal(unweave.read(here / "a.tif", time=1), np.moveaxis(movie[1], 1, -1))


def test_frames_that_are_slices(here, volume, refused):
    metadata = {"axes": "TYX", "unit": "um", "spacing": 3}
    tifffile.imwrite(here / "a.tif", volume, imagej=True, resolution=(2, 2), metadata=metadata)
    refused(here / "a.tif", "--axes zyx")
    image = unweave.read(here / "a.tif", axes="zyx")
    assert np.array_equal(image, volume)
    assert image.spacing == (3, 0.5, 0.5)


def test_several_images(here, volume, refused):
    with tifffile.TiffWriter(here / "a.ome.tif") as file:
        for n in (1, 2):
            sizes = {f"PhysicalSize{axis}": n for axis in "XYZ"}
            file.write(volume * n, metadata={"axes": "ZYX", **sizes})
    refused(here / "a.ome.tif", "2 images", "--series")
    image = unweave.read(here / "a.ome.tif", series=1)
    assert np.array_equal(image, volume * 2)
    assert image.spacing == (2, 2, 2)


def write_ome_set(folder, volume):
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="z{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(len(volume))
    )
    for z, plane in enumerate(volume):
        xml = (
            '<?xml version="1.0" encoding="UTF-8"?>'
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{z}">'
            '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" '
            'SizeX="7" SizeY="6" SizeZ="5" SizeC="1" SizeT="1" '
            'PhysicalSizeX="1" PhysicalSizeY="1" PhysicalSizeZ="4">'
            f'<Channel ID="Channel:0:0" SamplesPerPixel="1"/>{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(folder / f"z{z}.ome.tif", plane, description=xml, metadata=None)


@pytest.mark.parametrize("lost", [0, 2, 4])
@pytest.mark.parametrize("lazy", [False, True])
def test_an_ome_set_is_read_whole_or_refused(here, volume, refused, lost, lazy):
    write_ome_set(here, volume)
    for path in (here / "z1.ome.tif", here):
        image = unweave.read(path, lazy=lazy)
        assert np.array_equal(image, volume)
        assert image.spacing == (4, 1, 1)
    (here / f"z{lost}.ome.tif").unlink()
    for path in (here / "z1.ome.tif", here):
        refused(path, "OME set", "missing", lazy=lazy)


def test_a_palette_is_display_in_imagej_and_colour_elsewhere(here, volume):
    indices = (volume[0] % 256).astype(np.uint8)
    colours = np.random.default_rng(0).integers(0, 256, (3, 256)).astype(np.uint16)
    tifffile.imwrite(here / "fiji.tif", indices, imagej=True, colormap=colours * 256)
    tifffile.imwrite(here / "colour.tif", indices, colormap=colours * 257)
    tifffile.imwrite(here / "grey.tif", indices, colormap=colours[[0, 0, 0]] * 257)
    assert np.array_equal(unweave.read(here / "fiji.tif"), indices)
    assert np.array_equal(unweave.read(here / "colour.tif"), colours.T[indices])
    assert np.array_equal(unweave.read(here / "grey.tif"), colours[0][indices])


def test_alpha_is_a_mask(here, volume):
    pixels = volume[..., :4].copy()
    pixels[:2, :, 3] = 0
    tifffile.imwrite(here / "a.tif", pixels, photometric="rgb", extrasamples=["unassalpha"])
    image = unweave.read(here / "a.tif")
    assert np.array_equal(image, pixels[..., :3])
    assert np.array_equal(image.mask, pixels[..., 3] > 0)


@pytest.mark.parametrize("metadata", [None, {}])
def test_a_stack_cut_between_pages_is_refused(here, volume, refused, metadata):
    tifffile.imwrite(here / "a.tif", volume, compression="zlib", metadata=metadata)
    with tifffile.TiffFile(here / "a.tif") as file:
        end = file.pages[3].offset
    (here / "a.tif").write_bytes((here / "a.tif").read_bytes()[:end])
    refused(here / "a.tif", "cut off")


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_an_absurd_size_is_refused(here, volume, refused, compression):
    tifffile.imwrite(here / "a.tif", volume[0], compression=compression, metadata=None)
    stream = bytearray((here / "a.tif").read_bytes())
    with tifffile.TiffFile(here / "a.tif") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            struct.pack_into("<I", stream, file.pages[0].tags[tag].valueoffset, 5_000_000)
    (here / "a.tif").write_bytes(stream)
    refused(here / "a.tif", "5000000")


@pytest.mark.parametrize("mode", [{}, {"mode": "grayscale"}])
def test_a_bare_stack_that_tifffile_marks_as_channels(here, volume, refused, mode):
    metadata = {"unit": "um", "spacing": 3, **mode}
    tifffile.imwrite(here / "a.tif", volume[:3], imagej=True, resolution=(2, 2), metadata=metadata)
    tifffile.imwrite(here / "b.tif", volume, imagej=True)
    refused(here / "a.tif", "--axes")
    refused(here / "b.tif", "--axes")
    assert unweave.read(here / "a.tif", axes="zyx").spacing == (3, 0.5, 0.5)
    assert unweave.read(here / "b.tif", axes="cyx").shape == (6, 7, 5)


def test_written_channels_are_not_taken_for_a_bare_stack(here, volume):
    unweave.write(here / "a.tif", unweave.Image(volume, channel_axis=0))
    image = unweave.read(here / "a.tif")
    assert (image.shape, image.channel_axis, image.source.notes) == ((6, 7, 5), 2, ())


@pytest.mark.parametrize(
    "description",
    [
        '{"shape": [2000000000, 6, 7]}',
        "ImageJ=1.54f\nimages=2000000000\nslices=2000000000\n",
        '<?xml version="1.0"?><OME><Image><Pixels DimensionOrder="XYZCT" Type="uint16" SizeX="7" '
        'SizeY="6" SizeZ="2000000000" SizeC="1" SizeT="1"><TiffData/></Pixels></Image></OME>',
    ],
)
def test_an_absurd_number_of_planes_is_refused(here, volume, refused, description):
    tifffile.imwrite(here / "a.tif", volume[0], description=description, metadata=None)
    refused(here / "a.tif", "2000000000")
