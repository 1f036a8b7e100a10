"""Slices, pictures and pages, from plain arrays and from results."""

import base64
import io
import json
import re
import shutil
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from PIL import Image, ImageColor
from reports import labelled
from weaves import halves

import unweave
from unweave._core import proxy
from unweave.orientation import statistics
from unweave.patterns import view
from unweave.report import gallery as gallery_module
from unweave.report import page, wording
from unweave.report import planes as planes_module
from unweave.report.cells import cell_means, cell_modes
from unweave.report.coding import Coding, Spread
from unweave.report.colours import HEAT, colour
from unweave.report.gallery import Gallery, Panel
from unweave.report.picture import picture
from unweave.report.planes import planes


@pytest.mark.parametrize("shape", [(4000, 4000, 4000), (3, 90000, 70000), (10**5, 10**5), (2, 9)])
@pytest.mark.parametrize("maps", [1, 29])
def test_what_is_kept_of_any_shape_is_bounded(shape, maps):
    views = planes(shape, [1] * len(shape), maps)
    assert 0 < maps * sum(len(p.slices) * p.cells[0] * p.cells[1] for p in views) <= 16e6
    for plane in views:
        assert all(
            len(plane.grid[a]) > (n - 1) * k
            for a, n, k in zip(plane.axes, plane.cells, plane.samples, strict=True)
        )
        if plane.axis is not None:
            middle = plane.slices[len(plane.slices) // 2]
            assert abs(middle - shape[plane.axis] // 2) <= plane.grid[plane.axis].step


def test_cells_have_the_mean_and_the_mode_of_their_own_voxels():
    random = np.random.default_rng(0)
    values, labels = random.normal(size=(11, 14, 1)), random.integers(0, 3, (11, 14, 1))
    values[0, 0] = values[3:6, 4:7] = np.nan
    means, modes = cell_means(values, (3, 4)), cell_modes(labels, (3, 4))
    for i, j in np.ndindex(4, 4):
        cell = np.s_[3 * i : 3 * i + 3, 4 * j : 4 * j + 4]
        expected = np.nan if (i, j) == (1, 1) else np.nanmean(values[cell])
        assert means[i, j, 0] == pytest.approx(expected, nan_ok=True)
        assert (labels[cell] == modes[i, j]).sum() == np.bincount(labels[cell].ravel()).max()


@pytest.mark.parametrize("gain, offset", [(1, 0), (1e-30, 0), (1e200, -3e200), (1, 1e12), (0, 7)])
def test_codes_are_within_half_a_step_or_marked_as_beyond(gain, offset):
    values = offset + gain * np.random.default_rng(0).normal(size=(1, 100, 100))
    values[0, 0, :2] = np.nan, offset + 1e6 * gain
    spread = Spread.of([values])
    coding = Coding.of(spread, spread.high - spread.low, 160)
    codes = coding.codes(values).ravel()
    assert codes[0] == 0 and (codes[1] == 65535) == bool(gain)
    assert np.abs(coding.values(codes) - values.ravel())[2:].max() <= 0.51 * coding.step
    assert coding.step <= 0.05 * (gain or offset)


def test_a_large_binary_image_has_grey_means_and_true_crops(monkeypatch):
    monkeypatch.setattr(planes_module, "_MOST", 100)
    bits = np.random.default_rng(0).random((200, 200)) > 0.5
    gallery = Gallery(bits[None], None, (1, 1), "px", maps=0)
    box, raster = gallery.crop()[0].box, gallery.input.raster
    means = bits.reshape(100, 2, 100, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(gallery.input.values(raster.stacks[0])[0, ..., 0], means, atol=0.005)
    np.testing.assert_allclose(gallery.input.values(raster.crops[0])[..., 0], bits[box])
    assert raster.coding.exact


def test_a_colour_bar_marks_zero_and_ends_that_values_pass():
    values = np.linspace(-1, 3, 400).reshape(20, 20)
    gallery = Gallery(values[None], None, (1, 1), "px", maps=2)
    key = gallery.signed(values, "%", reach=2).key
    assert (list(key.ticks), key.caption) == ([(0, "-2"), (0.5, "0"), (1, "≥ +2")], "%")
    assert gallery.between(values, -1, 3, "").key.ticks[1] == (0.25, "0")


def test_crops_are_typical_or_doubtful_and_lie_in_the_specimen():
    labels = np.zeros((1536, 1536), np.uint8)
    labels[:, :1024], labels[:256, :1024], labels[256::2, :512] = 1, 2, 2
    confidence = np.where(labels > 0, 0.9, 0)
    confidence[1024:1280, 512:768] = 0.4
    gallery = Gallery(labels[None], None, (1, 1), "px", maps=2)
    gallery.panels += [
        Panel("", "", {"": gallery.labels(labels, [1, 2])}),
        gallery.confidence(confidence),
    ]
    boxes = {crop.name: crop.box for crop in gallery.crop()}
    assert confidence[boxes["Least confident 1"]].max() == 0.4
    assert labels[boxes["Typical 1"]].mean() == 1.5
    assert len(boxes) == 5 and all(labels[box].all() for box in boxes.values())


def test_a_volume_that_does_not_fit_loses_slices_but_not_its_middle(monkeypatch):
    monkeypatch.setattr(page, "_BYTES", 200_000)
    scan = np.random.default_rng(0).integers(0, 256, (60, 70, 80), np.uint8)
    html = labelled(scan, 1 + (scan > 127))
    boxes = json.loads(re.search('id="boxes".*?>(.*)</script>', html)[1])
    assert 150_000 < len(html.encode()) < 200_000
    for axis, n in enumerate(scan.shape):
        slices = [box["start"][axis] for box in boxes if box["across"] == [axis]]
        assert 3 <= len(slices) < n / 2 and n // 2 in slices


def test_small_shares_keep_their_digits_and_angles_are_those_of_orient():
    shares = 0, 0.00038, 0.0099, 0.3, 0.99962, 1
    assert [*map(wording.percent, shares)] == [
        "0.0%",
        "0.038%",
        "0.99%",
        "30.0%",
        "99.962%",
        "100.0%",
    ]
    for vector in np.random.default_rng(0).normal(size=(20, 3)).tolist():
        angles = (
            round(f(np.array(vector), -0.5)) for f in (statistics.azimuth, statistics.elevation)
        )
        assert wording.in_degrees("fibres", vector) == "axis at {}°, elevation {}°".format(*angles)


def test_a_page_opens_with_what_was_found_and_done(reports):
    def findings(html):
        return re.search('id="findings">(.*)</p>', html)[1]

    found = {job: findings(path.read_text("utf-8")) for job, path in reports.items()}
    assert found["decompose"].startswith("The scan has 2 patterns. The strongest is sheets")
    assert "2 classes by phase. Class 2 takes 7" in found["segment"]
    assert "Nothing was masked or corrected." in found["segment"]
    assert found["destripe"].startswith("Lines were taken out.")
    assert "and 1.5 um along x." in found["soar motion"]
    image = halves((96, 128))
    image[:9, :9] = np.nan
    assert "as NaN, was left out" in findings(unweave.decompose(image)._view().page("a", "unweave"))


@pytest.mark.parametrize("shape", [(3, 160, 160, 160), (3, 1100, 1100)])
def test_a_page_of_noise_and_of_many_maps_stays_under_10_mb(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    gallery = Gallery(noise, None, [1] * (len(shape) - 1), "px", maps=8)
    for seed in range(4):
        values = np.random.default_rng(seed).random(shape, np.float32)
        views = {"a": gallery.heat(values[0]), "b": gallery.signed(values - 0.5)}
        gallery.panels.append(Panel("noise", "", views))
    table = page.Table("many", ["n", "text"], [["1", "words " * 10]] * 100_000)
    assert 2e6 < len(page.page("noise", "unweave", table, gallery).encode()) < 10e6


def test_a_cube_in_anisotropic_voxels_is_drawn_square():
    values = np.zeros((16, 64, 64))
    values[4:12, 16:48, 16:48] = 1
    gallery = Gallery(values[None], None, (4, 1, 1), "um", maps=1)
    gallery.panels.append(Panel("", "", {"": gallery.labels(values * 300, [300])}, overlay=True))
    pixels = np.asarray(picture(gallery)).astype(int)
    painted = np.abs(pixels - np.add(ImageColor.getrgb(colour(0)), 255) / 2).max(-1) < 12
    width, heights = painted.any(0).sum(), painted.any(1).sum()
    assert width == pytest.approx(140, abs=10) and heights == pytest.approx(3 * 140, abs=40)


def painted(gallery):
    return gallery.input.painted(gallery.input.raster.stacks[0][0]).astype(int)


def test_offset_gain_and_what_the_mask_hides_change_no_picture():
    values = np.random.default_rng(0).normal(size=(1, 30, 3000))
    inside = np.broadcast_to(np.arange(3000) > 500, (30, 3000))
    plain, other = (
        painted(Gallery(v, inside, (1, 1), "", 0))
        for v in (values, np.where(inside, 1e9 + 3 * values, np.inf))
    )
    assert plain.std() > 30 and np.abs(plain - other).max() <= 2


@pytest.mark.parametrize("kind", ["dask", ".tif", ".ome.zarr"])
@pytest.mark.parametrize("shape", [(40, 50, 300), (90, 300)])
def test_lazy_arrays_give_the_pictures_of_their_values(tmp_path, monkeypatch, kind, shape):
    monkeypatch.setattr(proxy, "_PART", 40_000)
    monkeypatch.setattr(gallery_module, "_effort", lambda _: {"density": 2, "most": 5})
    for name in ("_UNREDUCED", "_REDUCED"):
        monkeypatch.setattr(planes_module, name, {2: 40_000, 3: 40_000})
    monkeypatch.setattr(planes_module, "_VALUES", 1_000_000)
    colours = np.random.default_rng(0).integers(0, 4, (*shape, 3), np.uint8)

    def lazy(values, name):
        if kind == "dask":
            return da.from_array(values, (*[37] * len(shape), 2)[: values.ndim])
        unweave.write(tmp_path / f"{name}{kind}", values, like=colours[..., 0])
        return replace(unweave.read(tmp_path / f"{name}{kind}", lazy=True).data, levels=())

    def frames(data, mask, labels):
        gallery = Gallery(data, mask, [1] * len(shape), "", 2, channel_axis=len(shape))
        views = {"a": gallery.heat(labels), "b": gallery.labels(labels, [1, 2, 3])}
        gallery.panels.append(Panel("", "", views))
        assert gallery.crop() and gallery.planes[0].grid[-1].step > 1
        rasters = [layer.raster for layer in gallery.layers]
        return [codes.tobytes() for each in rasters for codes in (*each.stacks, *each.crops)]

    arrays = colours, colours[..., 0] > 0, colours[..., 1]
    assert frames(*map(lazy, arrays, "abc", strict=True)) == frames(*arrays)


def test_a_pyramid_spares_reading_the_finest_level(tmp_path, monkeypatch):
    monkeypatch.setattr(planes_module, "_MOST", 300)
    ramp = np.add.outer(np.arange(1200, dtype="f4"), np.arange(1200, dtype="f4"))
    unweave.write(tmp_path / "a.ome.zarr", ramp)
    shutil.rmtree(tmp_path / "a.ome.zarr/0/0")
    lazy = unweave.read(tmp_path / "a.ome.zarr", lazy=True).data
    a, b = (painted(Gallery(v, None, (1, 1), "", 0, None)) for v in (lazy, ramp))
    assert np.abs(a - b).max() <= 2


def test_colours_differ_and_the_ramp_grows_lighter():
    assert len({colour(i) for i in range(64)}) == 64
    assert (np.diff((HEAT @ [0.2126, 0.7152, 0.0722])[::4]) > 0).all()


@pytest.mark.parametrize("job", ["decompose", "segment"])
def test_a_notebook_shows_a_picture_and_a_table(job):
    image = unweave.Image(halves((128, 192)), (1, 1), "<b>")
    html = getattr(unweave, job)(image, 2)._repr_html_()
    drawn = Image.open(io.BytesIO(base64.b64decode(re.search('base64,([^"]+)', html)[1])))
    assert drawn.width > 3 * 400
    assert (html.count("<tr>"), html.count(">stripes<")) == (3, 2)
    assert "&lt;b&gt;" in html and "<b>" not in html


def test_a_large_scan_has_the_bands_of_a_block_in_its_mask(monkeypatch):
    monkeypatch.setattr(view, "_VOXELS", 64 * 64)
    image = unweave.Image(halves((96, 400)), mask=np.tile(np.arange(400) < 90, (96, 1)))
    found = unweave.decompose(image)
    html = found._view().page("a", "unweave")
    height, width = map(int, re.search(r"in a block of (\d+) x (\d+)", html).groups())
    assert 48 * 48 < height * width <= 64 * 64
    assert html.count('class="leaf"') > 1
