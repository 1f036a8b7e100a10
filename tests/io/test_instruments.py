"""CZI, ND2, LIF, DigitalMicrograph, Imaris and MetaImage."""

import pickle
import struct
import sys
import tracemalloc
from functools import partial

import czifile
import liffile
import nd2
import numpy as np
import pytest
import SimpleITK as sitk
import vendor_files as files
from rsciio import digitalmicrograph

import unweave
from unweave.io import formats

MOVIES = [
    ("a.czi", files.czi),
    ("zstd.czi", partial(files.czi, compression="zstd0")),
    ("shuffled.czi", partial(files.czi, compression="zstd1")),
    ("jpegxr.czi", partial(files.czi, compression="jpegxr")),
    ("a.nd2", files.nd2),
    ("zlib.nd2", partial(files.nd2, compressed=True)),
    ("a.lif", files.lif),
    ("a.ims", files.imaris),
    ("a.mha", files.metaimage),
    ("zlib.mha", partial(files.metaimage, compressed=True)),
]
ALL = [*MOVIES, ("a.dm3", files.dm), ("a.dm4", files.dm)]


@pytest.fixture
def movie():
    return np.random.default_rng(0).integers(1, 4000, (2, 5, 6, 7, 3)).astype(np.uint16)


@pytest.fixture
def still(movie):
    return movie[:1, ..., :1]


@pytest.mark.parametrize(("name", "write"), MOVIES)
def test_time_and_channels(here, movie, refused, name, write):
    write(here / name, movie)
    refused(here / name, "2 time points")
    image = unweave.read(here / name, time=1)
    assert np.array_equal(image, movie[1])
    assert (image.channel_axis, image.mask) == (3, None)
    assert image.spacing == pytest.approx(files.STEPS)
    lazy = pickle.loads(pickle.dumps(unweave.read(here / name, time=1, lazy=True)))
    for key in (np.s_[1:4, 2:, ::3, 1:], np.s_[2, ::-2], np.s_[..., 1]):
        assert np.array_equal(lazy.data[key], movie[1][key])


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(("name", "write"), ALL)
def test_a_volume(here, still, name, write, lazy):
    write(here / name, still)
    image = unweave.read(here / name, lazy=lazy)
    assert isinstance(image.data, np.ndarray) != lazy
    assert np.array_equal(image, still.squeeze())
    assert image.spacing == pytest.approx(files.STEPS)
    metaimage = name.endswith("mha")
    assert image.unit == (None if metaimage else "um")
    assert formats.map_suffix(image) == (".nrrd" if metaimage else ".tif")


def test_the_libraries_read_the_same(here, still):
    readers = {
        "a.czi": (files.czi, czifile.imread),
        "a.nd2": (files.nd2, nd2.imread),
        "a.lif": (files.lif, liffile.imread),
        "a.dm4": (files.dm, lambda path: digitalmicrograph.file_reader(path)[0]["data"]),
    }
    for name, (write, read) in readers.items():
        write(here / name, still)
        assert np.array_equal(unweave.read(here / name), read(here / name))


@pytest.mark.parametrize("share", [0.01, 0.3, 0.6, 0.9])
@pytest.mark.parametrize(("name", "write"), ALL)
def test_a_cut_off_file_is_refused(here, still, refused, capfd, name, write, share):
    write(here / name, np.tile(still, (1, 1, 9, 9, 1)))
    whole = (here / name).read_bytes()
    (here / name).write_bytes(whole[: int(share * len(whole))])
    for lazy in (False, True):
        refused(here / name, "cut off", lazy=lazy)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(("name", "write"), ALL)
def test_a_huge_claim_is_refused(here, still, refused, name, write, lazy):
    write(here / name, still, claim=2_000_000_000)
    refused(here / name, "shape", lazy=lazy)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("name", "write", "listed"),
    [
        ("a.czi", partial(files.czi, scenes=3), "2: scene 2"),
        ("a.nd2", partial(files.nd2, positions=3), "2: position 2"),
        ("a.lif", partial(files.lif, images=3), "2: Series2"),
        ("a.lif", partial(files.lif, tiles=3), "2: Series0 M2"),
        ("a.dm3", partial(files.dm, images=3), "2: Map 2"),
    ],
)
def test_series(here, still, refused, name, write, listed, lazy):
    write(here / name, still)
    refused(here / name, "3 images", listed)
    assert np.array_equal(unweave.read(here / name, series=2, lazy=lazy), still.squeeze() + 2)


@pytest.mark.parametrize(
    ("suffix", "library"),
    [
        ("nd2", "nd2"),
        ("dm3", "rsciio.digitalmicrograph._api"),
        ("mha", "SimpleITK"),
    ],
)
def test_a_missing_library_is_named(here, refused, monkeypatch, suffix, library):
    name = formats.READ[f".{suffix}"]
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"unweave.io.{name}", raising=False)
    (here / f"a.{suffix}").write_bytes(b"any")
    refused(here / f"a.{suffix}", f"pip install 'unweave[{name}]'")


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("compression", [None, "zstd0", "zstd1", "jpegxr"])
def test_a_czi_mosaic_in_colour_is_masked_where_it_has_no_tile(here, movie, compression, lazy):
    tile, whole, tiles = movie[0, 0], np.zeros((12, 14, 3), np.uint16), []
    for m, (y, x) in enumerate(((0, 0), (0, 7), (6, 7))):
        tiles.append((tile, {"X": x - 20, "Y": y + 5, "M": m}))
        whole[y : y + 6, x : x + 7] = tile
    files.czi_tiles(here / "a.czi", tiles, compression=compression)
    image = unweave.read(here / "a.czi", lazy=lazy)
    assert image.spacing is None
    for key in (np.s_[:, :], np.s_[7:, :5], np.s_[1::4, ::-3]):
        assert np.array_equal(image.data[key], whole[key])
        assert np.array_equal(image.mask[key], whole.any(axis=-1)[key])
    assert np.array_equal(image.data[..., 2], whole[..., 2])


def test_the_later_of_two_czi_tiles_lies_on_top(here, volume):
    places = [{"X": 0, "M": 1}, {"X": 4, "M": 0}, {"X": 8, "M": 2}]
    files.czi_tiles(here / "a.czi", list(zip(volume, places, strict=False)))
    whole = np.hstack([volume[0], volume[1, :, 3:4], volume[2]])
    image = unweave.read(here / "a.czi")
    assert np.array_equal(image, whole)
    assert image.mask is None
    assert np.array_equal(unweave.read(here / "a.czi", lazy=True).data[1:, 5:9], whole[1:, 5:9])


def test_czi_slices_with_their_own_tiles_and_numbers(here, volume):
    whole, tiles = np.zeros((5, 6, 107), np.uint16), []
    for k, (z, x) in enumerate([(3, 0), (4, 100), (5, 0), (9, 0), (10, 100)]):
        tiles.append((volume[k], {"X": x, "Z": z}))
        whole[k, :, x : x + 7] = volume[k]
    files.czi_tiles(here / "a.czi", tiles[::-1])
    image = unweave.read(here / "a.czi", lazy=True)
    for key in (np.s_[...], np.s_[..., :9], np.s_[1:, :, 50:], np.s_[::2]):
        assert np.array_equal(image.data[key], whole[key])
        assert np.array_equal(image.mask[key], whole[key] > 0)


def test_a_czi_pyramid_is_read_at_full_resolution(here, volume, refused):
    coarse = (volume[1, ::2, ::2], {"zoom": 2})
    files.czi_tiles(here / "a.czi", [(volume[0], {}), coarse])
    assert np.array_equal(unweave.read(here / "a.czi"), volume[0])
    files.czi_tiles(here / "a.czi", [coarse])
    refused(here / "a.czi", "full resolution")


def test_what_is_a_series_in_a_czi(here, movie, refused):
    grey, colour = movie[0, 0, ..., 0], movie[0, 1]
    for axis, name, first, second in [
        ("V", "view", grey, grey + 1),
        ("I", "illumination", grey, grey + 1),
        ("H", "phase", grey, grey + 1),
        ("C", "channel", colour, colour + 1),
        ("C", "channel", grey, grey.astype(np.float32) / 3),
    ]:
        files.czi_tiles(here / "a.czi", [(first, {axis: 0}), (second, {axis: 1})])
        refused(here / "a.czi", "2 images", f"1: {name} 1")
        image = unweave.read(here / "a.czi", series=1)
        assert image.dtype == second.dtype
        assert np.array_equal(image, second)


def test_a_czi_that_was_stopped(here, volume, refused):
    tiles = [(volume[z], {"Z": z, "T": t}) for t, z in np.ndindex(2, 5)]
    files.czi_tiles(here / "a.czi", tiles[:7])
    assert np.array_equal(unweave.read(here / "a.czi", time=0), volume)
    refused(here / "a.czi", "never acquired", time=1)


def test_a_czi_window_reads_only_its_tiles(here, volume, refused):
    files.czi_tiles(here / "a.czi", [(volume[m], {"X": 7 * m, "M": m}) for m in range(3)])
    stream = (here / "a.czi").read_bytes()
    (here / "a.czi").write_bytes(stream.replace(b"ZISRAWSUBBLOCK", b"DELETED".ljust(14, b"\0"), 1))
    data = unweave.read(here / "a.czi", lazy=True).data
    assert data.chunks == (6, 7)
    assert np.array_equal(data[:, 7:14], volume[1])
    refused(here / "a.czi", "damaged")


@pytest.mark.parametrize("compression", [None, "zstd0"])
def test_a_cut_off_czi_that_still_has_its_directory(here, volume, refused, compression):
    tiles = [(plane, {"Z": z}) for z, plane in enumerate(volume)]
    files.czi_tiles(here / "a.czi", tiles, compression=compression, directory_first=True)
    assert np.array_equal(unweave.read(here / "a.czi"), volume)
    stream = (here / "a.czi").read_bytes()
    for lost in (1, 500):
        (here / "a.czi").write_bytes(stream[:-lost])
        refused(here / "a.czi", "cut off", lazy=True)


@pytest.mark.parametrize(
    ("offset", "number", "phrase"),
    [
        (2, 77, "cannot decode"),  # the pixel type
        (14, 1, "several files"),
        (18, 100, "cannot decode"),  # the compression
        (28, 5_000_000, "cut off"),  # how many axes there are
        (36, 5_000_000, "position"),  # where x starts
    ],
)
def test_a_false_entry_in_a_czi_directory(here, still, refused, offset, number, phrase):
    files.czi(here / "a.czi", still)
    unweave.read(here / "a.czi")  # so that no import is counted
    stream = bytearray((here / "a.czi").read_bytes())
    struct.pack_into("<i", stream, stream.rindex(b"DV") + offset, number)
    (here / "a.czi").write_bytes(stream)
    tracemalloc.start()
    try:
        refused(here / "a.czi", phrase)
        assert tracemalloc.get_traced_memory()[1] < 1 << 22
    finally:
        tracemalloc.stop()


def test_an_nd2_that_was_stopped(here, movie, refused):
    files.nd2(here / "a.nd2", movie, frames=7)
    image = unweave.read(here / "a.nd2")
    assert np.array_equal(image, movie[0])
    assert "7 of its 10 frames" in image.source.notes[0]
    files.nd2(here / "a.nd2", movie, frames=3)
    refused(here / "a.nd2", "3 of its 10 frames")


def test_an_nd2_whose_metadata_claims_too_much(here, still, refused):
    files.nd2(here / "a.nd2", still)
    stream = bytearray((here / "a.nd2").read_bytes())
    stream[stream.index(b"ImageAttributesLV!") - 1] = 0x7F  # the top byte of its length
    (here / "a.nd2").write_bytes(stream)
    refused(here / "a.nd2", "damaged")


def test_the_third_axis_of_a_dm_file_follows_its_unit(here, still, refused):
    files.dm(here / "a.dm4", still, units=("eV", "nm", "nm"))
    image = unweave.read(here / "a.dm4")
    assert np.array_equal(image, np.moveaxis(still.squeeze(), 0, -1))
    assert (image.spacing, image.unit) == ((0.5, 0.5), "nm")
    files.dm(here / "a.dm4", still, units=("s", "nm", "nm"))
    refused(here / "a.dm4", "5 time points")


def test_the_smaller_levels_of_imaris(here, still):
    files.imaris(here / "a.ims", still)
    (level,) = unweave.read(here / "a.ims", lazy=True).data.levels
    assert np.array_equal(level, still.squeeze()[:, ::2, ::2])


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("name", ["a.mha", "a.mhd"])
def test_itk_finds_a_map_on_its_metaimage(here, volume, name, ndim):
    before = sitk.GetImageFromArray(volume if ndim == 3 else volume[0])
    turn = np.array([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, -1]])[:ndim, :ndim]
    before.SetDirection(turn.ravel())
    before.SetSpacing((0.5, 0.75, 2)[:ndim])
    before.SetOrigin((4, -5, 6)[:ndim])
    sitk.WriteImage(before, here / name)
    unweave.write(here / "b.nrrd", unweave.read(here / name))
    after = sitk.ReadImage(here / "b.nrrd")
    assert np.array_equal(sitk.GetArrayFromImage(after), sitk.GetArrayFromImage(before))
    for fact in ("GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(after, fact)() == pytest.approx(getattr(before, fact)())


MHD = "NDims = 3\nDimSize = 7 6 5\nElementType = MET_USHORT\nElementByteOrderMSB = True\n"
NHDR = "NRRD0004\ntype: uint16\ndimension: 3\nsizes: 7 6 5\nendian: big\nencoding: raw\n"


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("value", ["é/s%02d.raw 0 4 1", "LIST" + "\né/s0{}.raw" * 5, "é/all.raw"])
@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.mhd", MHD + "HeaderSize = -1\nElementDataFile = "),
        ("a.nhdr", NHDR + "byte skip: 3\ndata file: "),
    ],
)
def test_values_in_other_files(here, volume, refused, name, start, value, lazy):
    (here / "é").mkdir()
    for stem, values in (("all", volume), *((f"s0{z}", volume[z]) for z in range(5))):
        (here / "é" / f"{stem}.raw").write_bytes(b"abc" + values.astype(">u2").tobytes())
    (here / name).write_text(start + value.format(*range(5)) + "\n", "utf-8")
    image = unweave.read(here / name, lazy=lazy)
    assert np.array_equal(image, volume)
    assert image.spacing is None
    for stem in ("all", "s03"):
        (here / "é" / f"{stem}.raw").write_bytes(b"abc")
    refused(here / name, "cut off", lazy=lazy)


def test_a_metaimage_as_text(here, volume):
    text = " ".join(map(str, volume.ravel()))
    (here / "a.mha").write_text(
        f"{MHD.replace('True', 'False')}BinaryData = False\nElementDataFile = LOCAL\n{text}\n"
    )
    assert np.array_equal(unweave.read(here / "a.mha"), volume)
