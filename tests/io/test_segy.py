from itertools import product

import numpy as np
import pytest
import segyio

import unweave

BY_INLINE = list(product(range(5), range(6)))


def write_survey(path, cube, places, endian="big", sample_format=3, dead=(), offsets=1):
    spec = segyio.spec()
    spec.samples, spec.format, spec.endian = range(cube.shape[-1]), sample_format, endian
    spec.tracecount = len(places) * offsets
    with segyio.create(str(path), spec) as file:
        file.text[0] = b"C 1 our survey".ljust(3200)
        for n, ((i, j), offset) in enumerate(product(places, range(offsets))):
            kind = 2 if (i, j) in dead else 1
            file.header[n] = {189: 100 + 2 * i, 193: 7 + j, 181: 5000 + n, 29: kind, 37: offset}
            file.trace[n] = cube[i, j].astype(file.dtype) + offset


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(("endian", "sample_format"), [("big", 1), ("little", 3)])
@pytest.mark.parametrize(
    "places", [BY_INLINE, sorted(BY_INLINE, key=lambda p: p[1]), BY_INLINE[2:12] + BY_INLINE[18:]]
)
def test_a_cube_goes_back_under_its_headers(here, volume, places, endian, sample_format, lazy):
    volume[4, 4] = 0
    write_survey(here / "a.sgy", volume, places, endian, sample_format, dead=[(1, 1)])
    image = unweave.read(here / "a.sgy", lazy=lazy)
    present = np.zeros(volume.shape, bool)
    present[tuple(np.transpose(places))] = True
    assert np.array_equal(image, volume * present)
    present[1, 1] = present[4, 4] = False
    assert np.array_equal(image.mask, present)
    assert image.spacing is None
    assert "in samples" in image.source.notes[0]

    cleaned = np.sqrt(volume, dtype=np.float32)
    unweave.write(here / "b.sgy", cleaned, like=image)
    with (
        segyio.open(str(here / "a.sgy"), ignore_geometry=True, endian=endian) as before,
        segyio.open(str(here / "b.sgy"), ignore_geometry=True, endian=endian) as after,
    ):
        assert np.array_equal(after.trace.raw[:], [cleaned[place] for place in places])
        assert after.text[0] == before.text[0]
        assert dict(after.bin) == dict(before.bin) | {segyio.BinField.Format: 5}
        assert list(map(dict, after.header)) == list(map(dict, before.header))


@pytest.mark.parametrize("places", [BY_INLINE[:6], [(n, n) for n in range(5)]])
def test_a_line_is_2d(here, volume, places):
    write_survey(here / "a.sgy", volume, places)
    assert np.array_equal(unweave.read(here / "a.sgy"), [volume[place] for place in places])


def test_gathers_need_an_offset(here, volume, refused):
    write_survey(here / "a.sgy", volume, BY_INLINE, offsets=2)
    refused(here / "a.sgy", "2 offsets", "--series")
    assert np.array_equal(unweave.read(here / "a.sgy", series=1), volume + 1)


def test_a_cut_off_survey_is_refused(here, volume, refused):
    write_survey(here / "a.sgy", volume, BY_INLINE)
    (here / "a.sgy").write_bytes((here / "a.sgy").read_bytes()[:-9])
    refused(here / "a.sgy", "cut off")


def write_numbered(path, cube, inline, crossline, offsets=False):
    """A survey whose line numbers are at those bytes."""
    write_survey(path, cube, BY_INLINE)
    traces = np.memmap(path, np.uint8, "r+", 3600).reshape(len(BY_INLINE), -1)
    numbers = traces[:, 188:196].copy()
    traces[:, 180:196] = 0
    traces[:, inline - 1 : inline + 3], traces[:, crossline - 1 : crossline + 3] = np.hsplit(
        numbers, 2
    )
    traces[:, 39] = np.arange(len(traces)) % 6 * offsets
    traces.flush()


@pytest.mark.parametrize("pair", [(9, 21), (5, 21), (221, 21), (17, 13), (181, 185)])
def test_line_numbers_at_the_other_usual_bytes(here, volume, pair):
    write_numbered(here / "a.sgy", volume, *pair)
    image = unweave.read(here / "a.sgy")
    assert np.array_equal(image, volume)
    assert f"inline (byte {pair[0]})" in image.source.notes[0]


def test_line_numbers_at_any_bytes(here, volume, refused):
    write_numbered(here / "a.sgy", volume, 73, 202)
    assert "--inline-byte" in unweave.read(here / "a.sgy").source.notes[0]
    assert np.array_equal(unweave.read(here / "a.sgy", inline_byte=73, crossline_byte=202), volume)
    refused(here / "a.sgy", "73 and 193 give no grid", inline_byte=73)
    refused(here / "a.sgy", "1 to 237", inline_byte=239)


def test_shots_and_midpoints_are_no_cube(here, volume):
    write_numbered(here / "a.sgy", volume, 9, 21, offsets=True)
    assert unweave.read(here / "a.sgy").shape == (30, 7)


@pytest.mark.parametrize("code", [0, 4, 7, 15])
def test_a_sample_format_that_segyio_would_guess_is_refused(here, volume, refused, code):
    write_survey(here / "a.sgy", volume, BY_INLINE)
    np.memmap(here / "a.sgy", ">i2", "r+", 3224, 1)[0] = code
    refused(here / "a.sgy", f"sample format is {code}")
