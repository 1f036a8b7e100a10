"""Lazy arrays, and arrays of other libraries, against the same values in NumPy."""

import dask.array as da
import numpy as np
import pytest
import zarr
from needs import need_module
from scipy import ndimage
from skimage import data

import unweave
from unweave import InputError, soar
from unweave.soar.ordinal import rank_table

NOISE = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((70, 67, 75)), 1)
VOLUME = (128 + NOISE / NOISE.std() * 30).clip(0, 255).astype(np.uint8)
IMAGE = data.camera()[:300, :333]
CROSS = soar.Token.cross(3, 3)


def corner_off(shape):
    """A mask that leaves some blocks whole and some empty."""
    return np.indices(shape).sum(axis=0) > 0.45 * sum(shape)


def in_blocks(labels):
    assert isinstance(labels, da.Array)
    assert labels.npartitions > 1
    return labels.compute()


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(
    ("values", "token", "scales", "memory"),
    [
        (VOLUME, CROSS, 1, "4MB"),
        (VOLUME.astype(">i2") * 100 - 9000, CROSS, (1, 3), "12MB"),
        (IMAGE, soar.Token.square(4), (2, 1, 5), "1MB"),
        (IMAGE > 100, None, 2, "1MB"),
        (IMAGE.astype(np.int64) + 2**62, None, (1, 2), "1MB"),
    ],
)
def test_blocks_give_what_memory_does(values, token, scales, memory, masked):
    mask = corner_off(values.shape) if masked else None
    options = {"token": token, "scales": scales, "max_tokens": 3000, "mask": mask}
    book, lazy = soar.learn(values, 6, **options), da.from_array(values, chunks=41)
    with unweave.memory(memory):
        assert np.array_equal(soar.learn(lazy, 6, **options).codewords, book.codewords)
        labels = book.assign(lazy, mask=mask)
        histogram = book.histogram(lazy, mask=mask, level=1)
        painted = book.synthesize(lazy, mask=mask)
    wanted = book.assign(values, mask=mask)
    assert labels.dtype == wanted.dtype
    assert np.array_equal(in_blocks(labels), wanted)
    assert np.array_equal(histogram, book.histogram(values, mask=mask, level=1))
    assert np.allclose(in_blocks(painted), book.synthesize(values, mask=mask))


def test_floats_with_more_values_than_the_table_has_levels():
    values = np.where(corner_off(NOISE.shape), np.exp(20 * NOISE), np.nan)
    values[50:, 50:] = 1  # and a plateau
    book = soar.learn(values, 8, CROSS, scales=(1, 2, 4), max_tokens=3000)
    with unweave.memory("20MB"):
        same = in_blocks(book.assign(da.from_array(values, chunks=30))) == book.assign(values)
    assert np.isfinite(values).sum() > 3 * rank_table.N_LEVELS
    assert same[0].all()
    assert same[1:].mean() > 0.999


def test_colour_from_zarr_and_from_a_file(tmp_path):
    colour = data.astronaut()[:200, :210]
    book = soar.learn(colour, 300, scales=(1, 2), max_tokens=2000, channel_axis=2)
    np.save(tmp_path / "a.npy", colour)
    for lazy in zarr.array(colour), unweave.read(tmp_path / "a.npy", axes="yxc", lazy=True):
        with unweave.memory("2MB"):
            labels = book.assign(lazy, channel_axis=2)
            shares = book.shares(labels[1])
            painted = book.synthesize(lazy, channel_axis=2, classes=list(labels))
        assert np.array_equal(in_blocks(labels), book.assign(colour, channel_axis=2))
        assert np.array_equal(shares, book.histogram(colour, channel_axis=2)[1])
        assert np.allclose(painted, book.synthesize(colour, channel_axis=2))


def test_an_array_too_large_to_work_on_at_once_comes_back_in_memory():
    book = soar.learn(IMAGE, scales=(1, 4))
    with unweave.memory("1MB"):
        labels = book.assign(IMAGE)
    assert isinstance(labels, np.ndarray)
    assert np.array_equal(labels, book.assign(IMAGE))


def test_nothing_is_read_at_scale_1_until_it_is_asked_for():
    def refuse(block):
        raise OSError("read")

    lazy = da.zeros((2000,) * 3, dtype="u1").map_blocks(refuse, meta=np.empty((0,) * 3, "u1"))
    assert soar.learn(VOLUME, 2, CROSS).assign(lazy).shape == lazy.shape


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize("scales", [1, 2])
def test_an_empty_mask_is_refused(dtype, scales):
    lazy, mask = da.from_array(IMAGE.astype(dtype)), da.zeros(IMAGE.shape)
    book = soar.learn(IMAGE, 2, scales=scales)
    for job in soar.learn, book.histogram:
        with unweave.memory("1MB"), pytest.raises(InputError, match="mask is empty"):
            job(lazy, mask=mask)


@pytest.fixture(params=["torch", "array_api_strict"])
def move(request):
    """To another library, on a device that NumPy cannot read where the library has one."""
    need_module(request.param)
    library = __import__(request.param)
    if request.param == "torch":
        return lambda values: library.asarray(values.copy()), np.asarray
    there, here = library.Device("device1"), library.Device("CPU_DEVICE")
    return (
        lambda values: library.asarray(values, device=there),
        lambda array: np.asarray(array.to_device(here)),
    )


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (IMAGE[:60, :70], {"n_codewords": 300}),
        (IMAGE[:60, :70].astype("u2") * 257, {"scales": (1, 3), "tolerance": 600}),
        (IMAGE[:60, :70].astype("u8") + np.uint64(2**63 - 200), {"rule": "paper"}),
        (NOISE[:20, :21, :22].astype("f4"), {"scales": (1, 2)}),
    ],
)
@pytest.mark.parametrize("masked", [False, True])
def test_other_libraries_stay_on_their_device(move, values, options, masked):
    (there, back), mask = move, corner_off(values.shape) if masked else None
    book, moved = soar.learn(values, mask=mask, **options), there(values)
    for job in book.assign, book.histogram, book.synthesize:
        found, wanted = job(moved, mask=mask, level=3), job(values, mask=mask, level=3)
        assert (type(found), found.device) == (type(moved), moved.device)
        assert back(found).dtype == wanted.dtype
        assert np.isclose(back(found), wanted, rtol=0.002, atol=1e-3).mean() > 0.998
    again = soar.learn(moved, mask=mask, **options)
    assert again.history[-1].similarity == pytest.approx(book.history[-1].similarity, rel=0.01)


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_blocks_on_a_device(dtype, monkeypatch):
    need_module("torch")
    values, mask = IMAGE.astype(dtype), corner_off(IMAGE.shape)
    book, lazy = soar.learn(values, scales=(1, 2)), da.from_array(values)
    wanted, painted = book.assign(values, mask=mask), book.synthesize(values, mask=mask)
    monkeypatch.delattr("unweave.soar.ordinal.nearest._search")
    with unweave.memory("1MB"), unweave.device("torch:cpu"):
        assert (in_blocks(book.assign(lazy, mask=mask)) == wanted).mean() > 0.999
        assert np.allclose(book.synthesize(lazy, mask=mask), painted, atol=0.5, rtol=0.5)


def test_an_image_that_threads_could_share_is_still_learned_as_one_block():
    image = np.random.default_rng(0).integers(0, 255, (1500, 1500), np.uint8)
    books = []
    for count in (1, 4):
        with unweave.threads(count):
            books.append(soar.learn(image, 4, max_tokens=500))
    np.testing.assert_array_equal(books[0].assign(image[:99]), books[1].assign(image[:99]))
