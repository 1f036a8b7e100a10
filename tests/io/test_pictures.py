import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image as Pillow
from PIL import ImageOps

import unweave


def test_16_bit_colour_keeps_16_bits(here, volume):
    unweave.write(here / "a.png", volume[..., :3])
    assert (here / "a.png").read_bytes()[24:26] == bytes([16, 2])
    image = unweave.read(here / "a.png")
    assert np.array_equal(image, volume[..., :3])
    assert (image.dtype, image.channel_axis) == (np.uint16, 2)


@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_is_a_mask(here, volume, channels):
    pixels = volume[..., :channels].copy()
    pixels[:, :2, -1] = 0
    (here / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    image = unweave.read(here / "a.png")
    assert np.array_equal(image, pixels[..., :-1].squeeze())
    assert np.array_equal(image.mask, pixels[..., -1] > 0)


@pytest.mark.parametrize("grey", [False, True])
def test_a_palette_is_expanded(here, volume, grey):
    indices = (volume[0] % 4).astype(np.uint8)
    colours = np.arange(12, dtype=np.uint8).reshape(4, 3)[:, [0, 0, 0] if grey else [0, 1, 2]]
    picture = Pillow.fromarray(indices)
    picture.putpalette(colours.tobytes())
    picture.save(here / "a.png", transparency=2, dpi=(72, 72))
    image = unweave.read(here / "a.png")
    assert np.array_equal(image, (colours[:, 0] if grey else colours)[indices])
    assert np.array_equal(image.mask, indices != 2)
    assert image.spacing is None


@pytest.mark.parametrize("orientation", range(1, 9))
def test_jpeg_follows_its_exif_rotation(here, volume, orientation):
    exif = Pillow.Exif()
    exif[0x0112] = orientation
    Pillow.fromarray((volume[..., :3] // 16).astype(np.uint8)).save(here / "a.jpg", exif=exif)
    with Pillow.open(here / "a.jpg") as picture:
        assert np.array_equal(unweave.read(here / "a.jpg"), ImageOps.exif_transpose(picture))


def test_content_counts_for_more_than_a_suffix(here, volume):
    (here / "a.jpg").write_bytes(imagecodecs.png_encode(volume[0]))
    assert np.array_equal(unweave.read(here / "a.jpg"), volume[0])


def test_an_animation_is_refused(here, volume, refused):
    first, *others = (Pillow.fromarray(plane.astype(np.uint8)) for plane in volume)
    first.save(here / "a.png", save_all=True, append_images=others)
    refused(here / "a.png", "animation")


def test_an_absurd_size_is_refused(here, volume, refused):
    stream = bytearray(imagecodecs.png_encode(volume[0]))
    struct.pack_into(">II", stream, 16, 900_000, 900_000)
    struct.pack_into(">I", stream, 29, zlib.crc32(stream[12:29]))
    (here / "a.png").write_bytes(stream)
    refused(here / "a.png", "900000")


def test_a_cut_off_jpeg_is_refused(here, refused):
    noise = np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)
    (here / "a.jpg").write_bytes(imagecodecs.jpeg_encode(noise)[:1500])
    refused(here / "a.jpg", "cut off")


@pytest.mark.parametrize(
    "palette", [None, [0, 0, 0, 255, 255, 255], [9, 9, 9, 70, 70, 70], [0, 0, 0, 255, 0, 0]]
)
@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_bmp(here, volume, mode, palette):
    picture = Pillow.fromarray((volume[0] % 2).astype(np.uint8))
    if palette:
        picture.putpalette(palette)
    picture = picture if mode == "L" else picture.convert(mode)
    picture.save(here / "a.bmp")
    values = np.atleast_3d(unweave.read(here / "a.bmp"))
    assert (values * (255 if values.dtype == bool else 1) == np.array(picture.convert("RGB"))).all()


def test_a_bmp_that_is_cut_off_or_claims_too_much(here, refused):
    Pillow.new("L", (64, 64)).save(here / "a.bmp")
    whole = (here / "a.bmp").read_bytes()
    for stream in (whole[:-900], whole[:18] + struct.pack("<ii", 60000, 60000) + whole[26:]):
        (here / "a.bmp").write_bytes(stream)
        refused(here / "a.bmp", "cut off")
