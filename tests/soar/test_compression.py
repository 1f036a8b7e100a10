import tracemalloc

import numpy as np
import pytest
from skimage import data

from unweave import Image, InputError, soar
from unweave.soar import _container

CAMERA = data.camera()[100:231, 200:327]


def rms(a, b):
    return np.sqrt(np.mean((a.astype(float) - b) ** 2))


@pytest.mark.parametrize("shape", [(64, 64), (131, 127), (5, 1001), (17, 19, 23), (1, 70, 70)])
def test_even_noise_is_under_half_its_size(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    packed = soar.compress(noise)
    assert len(packed) < noise.size / 2
    assert rms(soar.decompress(packed), noise) < 0.8 * noise.std()


def test_more_stages_are_larger_and_truer():
    packed = [soar.compress(CAMERA, stages=stages) for stages in (1, 2, 4)]
    errors = [rms(soar.decompress(each), CAMERA) for each in packed]
    assert len(packed[0]) < len(packed[1]) < len(packed[2])
    assert 12 > errors[0] > errors[1] > errors[2]


@pytest.mark.parametrize(
    "image",
    [
        CAMERA > 100,
        (CAMERA.astype(int) * 200 - 30000).astype(">i2"),
        CAMERA.astype(np.uint64) << np.uint64(56) | np.uint64(2**56 - 1),
        CAMERA.astype(np.float16),
        CAMERA * 1e-30,
        1e9 + CAMERA * 1e-3,
    ],
)
def test_any_dtype_comes_back(image):
    kept = soar.decompress(soar.compress(image))
    assert kept.dtype == image.dtype.newbyteorder("=")
    assert rms(kept, image) < 0.2 * image.astype(float).std()


@pytest.mark.parametrize("value", [np.uint8(255), np.uint8(0), np.float32(-2.5), True])
def test_a_flat_image_is_exact(value):
    flat = np.full((3, 2), value)
    assert np.array_equal(soar.decompress(soar.compress(flat)), flat)


def test_geometry_channels_and_mask_are_kept():
    colour = np.moveaxis(data.astronaut()[::8, ::8], 2, 0).astype(np.float32)
    colour[:, :9] = np.nan
    image = Image(colour, (2.0, 0.5), "µm", 0, None, (1, 2, 3), ((0, -1, 0), (1, 0, 0)))
    kept = soar.decompress_image(soar.compress(image, block=(2, 3)))
    for name in ("shape", "spacing", "unit", "channel_axis", "origin", "orientation"):
        assert getattr(kept, name) == getattr(image, name)
    assert np.array_equal(np.isnan(kept.data), np.isnan(colour))
    assert rms(kept.data[:, 9:], colour[:, 9:]) < 8


def test_what_is_outside_is_not_stored():
    inside = CAMERA > 50
    assert soar.compress(CAMERA, mask=inside) == soar.compress(CAMERA * inside, mask=inside)


def test_every_cut_and_changed_byte_is_refused():
    packed = soar.compress(CAMERA[:32, :32])
    for at in range(len(packed)):
        flipped = packed[:at] + bytes([packed[at] ^ 1 << at % 8]) + packed[at + 1 :]
        for damaged in (packed[:at], flipped, packed[:at] + b"\0" + packed[at:]):
            with pytest.raises(InputError):
                soar.decompress(damaged)


@pytest.mark.parametrize(
    "change",
    [
        {"shape": [1, 10**6, 10**6]},
        {"shape": [1, 8, 8]},
        {"shape": [2**40] * 4, "block": [2, 2, 4]},
        {"shape": [1, -32, 32]},
        {"shape": None},
        {"block": [0, 4]},
        {"block": [10**5, 10**5]},
        {"codewords": [10**9, 256]},
        {"dtype": "object"},
        {"range": [0, float("inf")]},
        {"step": float("nan")},
        {"masked": True},
        {"channel_axis": 7},
        {"spacing": "wide"},
    ],
)
def test_a_false_header_under_a_true_checksum_is_refused_in_little_memory(change):
    source = _container.Unpacker(soar.compress(CAMERA[:32, :32]))
    planes = source.plane(2 * 4 * 16 + 2 * 64 + 3 * 4 * 64)
    assert soar.decompress(_container.pack(source.header, [planes])).shape == (32, 32)
    tracemalloc.start()
    with pytest.raises(InputError):
        soar.decompress(_container.pack(source.header | change, [planes]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22


def test_a_later_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_container, "VERSION", 2)
        packed = soar.compress(np.eye(8))
    with pytest.raises(InputError, match="upgrade"):
        soar.decompress(packed)


@pytest.mark.parametrize(
    "options",
    [{"n_codewords": 257}, {"stages": 0}, {"block": 1}, {"block": (2, 2, 2)}, {"block": 9}],
)
def test_bad_options(options):
    with pytest.raises(InputError):
        soar.compress(CAMERA, **options)
