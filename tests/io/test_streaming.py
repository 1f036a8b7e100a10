"""Arrays that are read and written in parts."""

import gzip
import pickle
import tracemalloc
from dataclasses import replace

import dask.array as da
import h5py
import imagecodecs
import mrcfile
import ngff_zarr
import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import unweave
from unweave import Image, InputError
from unweave._core import proxy
from unweave._core.arrays import is_lazy
from unweave._core.placement import lay_on
from unweave.blocks import storing
from unweave.io import _flat, _pieces, _pyramid, _read, _unpacking
from unweave.io._pieces import Checkpoint

SUFFIXES = [".tif", ".btf", ".nii", ".nii.gz", ".nrrd", ".mrc", ".npy", ".h5", ".ome.zarr"]
VALUES = np.random.default_rng(0).integers(0, 4000, (9, 70, 50)).astype(np.uint16)
KEYS = [..., np.s_[2:7, 15:40, 31:34], np.s_[-1], np.s_[::4, 69:3:-17, 5::20], np.s_[3, 33, 49]]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """So that small arrays take the ways of large ones."""
    monkeypatch.setattr(proxy, "_PART", 3000)
    monkeypatch.setattr(_flat, "_MAPPED", 2000)


def _tiff(**options):
    return lambda path: tifffile.imwrite(path, VALUES, photometric="minisblack", **options)


def _slices(save):
    def make(path):
        path.mkdir()
        for z, plane in enumerate(VALUES):
            save(path / f"s{z}", plane)

    return make


def _hdf5(**options):
    def make(path):
        with h5py.File(path, "w", userblock_size=512) as file:
            file.create_dataset("scan", data=VALUES.astype(">u2"), **options)

    return make


SOURCES = {
    "strips.tif": _tiff(compression="zlib", predictor=True, rowsperstrip=16, byteorder=">"),
    "tiles.tif": _tiff(compression="lzw", tile=(32, 16)),
    "plain tiles.tif": _tiff(tile=(16, 16)),
    "deep tiles.tif": _tiff(compression="zlib", tile=(4, 16, 32), volumetric=True),
    "pages.tif": lambda path: [tifffile.imwrite(path, plane, append=True) for plane in VALUES],
    "tiffs": _slices(lambda path, v: tifffile.imwrite(f"{path}.tif", v, byteorder=">")),
    "packed": _slices(lambda path, v: tifffile.imwrite(f"{path}.tif", v, compression="zstd")),
    "pngs": _slices(lambda path, v: imagecodecs.imwrite(f"{path}.png", v)),
    "run.h5": _hdf5(),
    "planes.h5": _hdf5(chunks=(1, 70, 50), compression="gzip"),
    "a.nii.gz": lambda path: nibabel.Nifti1Image(VALUES.T, np.eye(4)).to_filename(path),
    "a.nrrd": lambda path: nrrd.write(str(path), VALUES, index_order="C"),
    "a.nhdr": lambda path: nrrd.write(str(path), VALUES, index_order="C"),
    "a.mrc.gz": lambda path: mrcfile.new(path, VALUES, compression="gzip").close(),
    "a.npy": lambda path: np.save(path, np.asfortranarray(VALUES)),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_lazy_source_gives_any_window_in_any_process(here, name):
    SOURCES[name](here / name)
    pickled = pickle.dumps(unweave.read(here / name, lazy=True).data)
    assert len(pickled) < VALUES.nbytes / 4
    data = pickle.loads(pickled)
    for key in KEYS:
        assert np.array_equal(data[key], VALUES[key])
    unweave.write(here / "copy.npy", data)
    assert np.array_equal(np.load(here / "copy.npy"), VALUES)


@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_only_the_tiles_of_a_window_are_decoded(here, planar):
    colour = np.stack([VALUES, VALUES // 2, VALUES // 3], -1)
    stored = colour if planar == "contig" else np.moveaxis(colour, -1, 1)
    options = {"photometric": "rgb", "planarconfig": planar, "compression": "zlib"}
    tifffile.imwrite(here / "a.tif", stored, tile=(16, 16), **options)
    with tifffile.TiffFile(here / "a.tif") as file:
        spoilt = [page.dataoffsets[0] for page in file.pages]
    with (here / "a.tif").open("r+b") as file:
        for offset in spoilt:
            file.seek(offset)
            file.write(b"spoilt")
    data = unweave.read(here / "a.tif", lazy=True).data
    assert np.array_equal(data[2:, 20:60, 3:], colour[2:, 20:60, 3:])
    with pytest.raises(InputError, match="damaged"):
        data[0, 0, 0]


def test_a_wrong_checksum_is_found(here):
    unweave.write(here / "a.nii", VALUES)
    packed = bytearray(gzip.compress((here / "a.nii").read_bytes(), 0))
    packed[5000] ^= 1
    (here / "a.nii.gz").write_bytes(packed)
    with pytest.raises(InputError, match="damaged"):
        unweave.read(here / "a.nii.gz")


@pytest.mark.parametrize("name", ["pngs", "a.nii.gz"])
def test_planes_are_not_decoded_over_and_over(here, monkeypatch, name):
    monkeypatch.setattr(_unpacking, "_WORTH", 0)
    monkeypatch.setenv("TMPDIR", str(here))
    SOURCES[name](here / name)
    data = unweave.read(here / name, lazy=True).data
    for x in range(12):
        assert np.array_equal(data[:, 5:9, x], VALUES[:, 5:9, x])
    (here / name).rename(here / "gone")
    assert np.array_equal(data, VALUES)


def test_a_large_image_with_opacity_stays_in_its_file(here, monkeypatch):
    monkeypatch.setattr(_read, "_ALPHA_AT_ONCE", 0)
    stored = np.stack([VALUES, VALUES // 2, VALUES // 3, VALUES // 2000], -1)
    tifffile.imwrite(here / "a.tif", stored, photometric="rgb", extrasamples=["unassalpha"])
    image = unweave.read(here / "a.tif", lazy=True)
    assert is_lazy(image.data) and is_lazy(image.mask)
    assert np.array_equal(image, stored[..., :3]) and np.array_equal(image.mask, VALUES >= 2000)


@pytest.mark.parametrize("dask", [False, True])
def test_a_lazy_mask_is_turned_without_being_read(here, oblique, dask):
    unweave.write(here / "a.nii", oblique)
    turned = nibabel.load(here / "a.nii").as_reoriented([(2, -1), (0, 1), (1, -1)])
    turned.to_filename(here / "turned.nii")
    overlay = unweave.read(here / "turned.nii", lazy=True)
    if dask:
        overlay = replace(overlay, data=da.from_array(overlay.data, 3))
    laid = lay_on(replace(overlay, mask=np.asarray(overlay) > 2000), oblique)
    assert is_lazy(laid)
    expected = np.where(oblique.data > 2000, oblique.data, 0)
    assert np.array_equal(np.asarray(laid[1:, ::2, 5:0:-3]), expected[1:, ::2, 5:0:-3])


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kind", ["float", "labels", "colour"])
def test_a_dask_array_makes_the_file_that_its_values_do(here, oblique, suffix, kind):
    values = {"float": VALUES / np.float32(7), "labels": VALUES.astype("i8")}.get(kind)
    like = replace(oblique, data=VALUES)
    if values is None:
        values = np.stack([VALUES, VALUES // 2])
        like = replace(like, data=values, channel_axis=0)
    computed = []
    lazy = da.from_array(values, (*[1] * (values.ndim - 3), (2, 7), (32, 6, 32), 50))
    lazy = lazy.map_blocks(lambda block: computed.append(1) or block, meta=values)
    if (suffix, kind) == (".mrc", "colour"):
        with pytest.raises(InputError, match="no channels"):
            unweave.write(here / f"lazy{suffix}", lazy, like=like)
        assert not computed
        return
    unweave.write(here / f"lazy{suffix}", lazy, like=like)
    unweave.write(here / f"held{suffix}", values, like=like)
    assert (len(computed), len(list(here.iterdir()))) == (lazy.npartitions, 2)
    axes = "zyxc" if (suffix, kind) == (".npy", "colour") else None
    a, b = (unweave.read(here / f"{name}{suffix}", axes) for name in ("lazy", "held"))
    assert np.array_equal(a, values if values.ndim == 3 else np.moveaxis(values, 0, -1))
    assert (a.dtype, a.spacing, a.origin) == (b.dtype, b.spacing, b.origin)


def test_headers_that_speak_of_all_the_values(here):
    lazy = da.from_array(VALUES.astype("f4"), 20)
    unweave.write(here / "a.mrc", lazy)
    assert mrcfile.validate(str(here / "a.mrc"))
    unweave.write(here / "a.btf", Image(lazy, (3, 2, 1), "um"))
    with tifffile.TiffFile(here / "a.btf") as file:
        assert file.is_bigtiff and 'PhysicalSizeZ="3.0"' in file.ome_metadata
        assert np.array_equal(file.asarray(), VALUES)


@pytest.mark.parametrize("suffix", [".tif", ".nrrd", ".ome.zarr"])
def test_writing_holds_little_of_a_lazy_array(here, monkeypatch, suffix):
    monkeypatch.undo()
    lazy = da.arange(64, dtype="f4", chunks=1)[:, None, None] + da.zeros((512, 256), dtype="f4")
    unweave.write(here / f"warm{suffix}", lazy[:2, :8, :8])
    tracemalloc.start()
    with unweave.memory("16MB"), unweave.threads(2):
        unweave.write(here / f"a{suffix}", lazy)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < lazy.nbytes / 2
    assert unweave.read(here / f"a{suffix}", lazy=True).data[:, 500, 7].tolist() == [*range(64)]


def test_blocks_come_through_the_caller_where_workers_have_other_disks(here, monkeypatch):
    monkeypatch.setattr(storing, "shared", lambda _: False)
    unweave.write(here / "a.ome.zarr", da.from_array(VALUES, 30))
    assert np.array_equal(unweave.read(here / "a.ome.zarr"), VALUES)


def test_a_failed_block_leaves_nothing(here):
    lazy = da.from_array(VALUES, 5).map_blocks(lambda block: block[[7]], meta=VALUES)
    with pytest.raises(IndexError):
        unweave.write(here / "a.ome.zarr", lazy)
    with pytest.raises(InputError, match="of disk"):
        unweave.write(here / "a.tif", da.zeros((10**5,) * 3, chunks=10**4 * 5))
    assert not list(here.iterdir())


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("dtype", ["f4", "u2"])
def test_a_pyramid_lies_on_its_image(here, monkeypatch, version, dtype):
    monkeypatch.setattr(_pyramid, "_TOP", {3: 20})
    monkeypatch.setattr(_pyramid, "_CHUNK", {3: 16})
    spacing, origin = np.array([2.0, 1, 1]), np.array([30.0, 20, 10])
    ramp = np.tensordot(spacing, np.indices((34, 72, 53)), 1).astype(dtype)
    source = unweave.image.Source(here, "zarr", "zyx", ramp.shape, header={"zarr format": version})
    like = Image(ramp, tuple(spacing), "um", origin=tuple(origin[::-1]), source=source)
    unweave.write(here / "a.ome.zarr", da.from_array(ramp, 23), like=like)
    levels = ngff_zarr.from_ngff_zarr(here / "a.ome.zarr", validate=True).images
    assert [level.data.shape for level in levels] == [(34, 72, 53), (34, 36, 27), (17, 18, 14)]
    for level in levels:
        scale, shift = ([values[a] for a in "zyx"] for values in (level.scale, level.translation))
        expected = np.tensordot(scale, np.indices(level.data.shape), 1) + sum(shift - origin)
        assert np.array_equal(np.asarray(level.data)[..., :-1], expected[..., :-1])


_RUNS = st.lists(st.integers(0, 6), min_size=2, max_size=2, unique=True).map(sorted)
_BOXES = st.tuples(_RUNS, _RUNS).map(lambda runs: tuple(slice(*run) for run in runs))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(_BOXES, max_size=8), _BOXES)
def test_pieces_hold_the_boxes_that_they_cover(tmp_path_factory, boxes, wanted):
    values, covered = VALUES[0, :6, :6], np.zeros((6, 6), bool)
    pieces = Checkpoint.like(values, tmp_path_factory.mktemp("pieces"))
    for box in boxes:
        pieces.put(box, values[box])
        covered[box] = True
    assert pieces.holds(wanted) == covered[wanted].all()
    assert np.array_equal(pieces[wanted][covered[wanted]], values[wanted][covered[wanted]])


def test_a_piece_that_was_cut_short_is_made_again(here):
    lazy = da.from_array(VALUES, (3, 70, 50))
    _pieces.spool([lazy], [here], "")
    (here / "3-6_0-70_0-50").write_bytes(b"")
    assert np.array_equal(_pieces.spool([lazy], [here], "")[0], VALUES)
