"""Slices, pictures and pages, from plain arrays and from results."""

import base64
import io
import re
import shutil
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from PIL import Image, ImageColor
from weaves import halves

import unweave
from unweave._core import proxy
from unweave.patterns import view
from unweave.report import gallery as gallery_module
from unweave.report import page
from unweave.report import planes as planes_module
from unweave.report.colours import HEAT, colour
from unweave.report.gallery import Gallery, Panel
from unweave.report.picture import picture
from unweave.report.planes import planes


@pytest.mark.parametrize("shape", [(4000, 4000, 4000), (3, 90000, 70000), (10**5, 10**5), (2, 9)])
@pytest.mark.parametrize("maps", [1, 29])
def test_what_is_kept_of_any_shape_is_bounded(shape, maps):
    views = planes(shape, [1] * len(shape), maps)
    assert 0 < maps * sum(len(p.slices) * p.pixels[0] * p.pixels[1] for p in views) <= 16e6
    for plane in views:
        middle = 0 if plane.axis is None else shape[plane.axis] // 2
        assert plane.slices[len(plane.slices) // 2] == middle


@pytest.mark.parametrize("shape", [(3, 160, 160, 160), (3, 1100, 1100)])
def test_a_page_of_noise_and_of_many_maps_stays_under_10_mb(shape):
    noise = np.random.default_rng(0).integers(0, 2, shape, np.uint8)
    gallery = Gallery(noise, None, [1] * (len(shape) - 1), "px", maps=28)
    views = {"a": gallery.heat(noise[0]), "b": gallery.signed(noise - np.float32(0.5))}
    gallery.panels += [Panel("noise", "", views)] * 14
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
    assert (gallery.bar_text, gallery.bar) == ("20 um", 20 / 64)


def test_offset_gain_and_what_the_mask_hides_change_no_picture():
    values = np.random.default_rng(0).normal(size=(1, 30, 3000))
    inside = np.broadcast_to(np.arange(3000) > 500, (30, 3000))
    plain, other = (
        np.asarray(Gallery(v, inside, (1, 1), "", 0).panels[0].views[""][0][0], int)
        for v in (values, np.where(inside, 1e9 + 3 * values, np.inf))
    )
    assert plain.std() > 30 and np.abs(plain - other).max() <= 1


@pytest.mark.parametrize("kind", ["dask", ".tif", ".ome.zarr"])
@pytest.mark.parametrize("shape", [(40, 50, 300), (90, 300)])
def test_lazy_arrays_give_the_pictures_of_their_values(tmp_path, monkeypatch, kind, shape):
    monkeypatch.setattr(proxy, "_PART", 40_000)
    monkeypatch.setattr(gallery_module, "_effort", lambda _: {"density": 2, "most": 5})
    monkeypatch.setattr(planes_module, "_SIDE", {2: 80, 3: 80})
    colours = np.random.default_rng(0).integers(0, 4, (*shape, 3), np.uint8)

    def lazy(values, name):
        if kind == "dask":
            return da.from_array(values, (*[37] * len(shape), 2)[: values.ndim])
        unweave.write(tmp_path / f"{name}{kind}", values, like=colours[..., 0])
        return replace(unweave.read(tmp_path / f"{name}{kind}", lazy=True).data, levels=())

    def frames(data, mask, labels):
        gallery = Gallery(data, mask, [1] * len(shape), "", 2, channel_axis=len(shape))
        views = gallery.panels[0].views[""], gallery.heat(labels), gallery.labels(labels, [1, 2, 3])
        return [frame.tobytes() for view in views for plane in view for frame in plane]

    arrays = colours, colours[..., 0] > 0, colours[..., 1]
    assert frames(*map(lazy, arrays, "abc", strict=True)) == frames(*arrays)


def test_a_pyramid_spares_reading_the_finest_level(tmp_path, monkeypatch):
    monkeypatch.setattr(planes_module, "_SIDE", {2: 300})
    ramp = np.add.outer(np.arange(1200, dtype="f4"), np.arange(1200, dtype="f4"))
    unweave.write(tmp_path / "a.ome.zarr", ramp)
    shutil.rmtree(tmp_path / "a.ome.zarr/0/0")
    lazy = unweave.read(tmp_path / "a.ome.zarr", lazy=True).data
    a, b = (Gallery(v, None, (1, 1), "", 0, None).panels[0].views[""][0][0] for v in (lazy, ramp))
    assert np.abs(np.asarray(a, int) - np.asarray(b)).max() <= 1


def test_colours_differ_and_the_ramp_grows_lighter():
    assert len({colour(i) for i in range(64)}) == 64
    assert (np.diff((HEAT @ [0.2126, 0.7152, 0.0722])[::4]) > 0).all()


@pytest.mark.parametrize("job", ["decompose", "segment"])
def test_a_notebook_shows_a_picture_and_a_table(job):
    image = unweave.Image(halves((128, 192)), (1, 1), "<b>")
    html = getattr(unweave, job)(image, 2)._repr_html_()
    drawn = Image.open(io.BytesIO(base64.b64decode(re.search('base64,([^"]+)', html)[1])))
    assert drawn.width > 3 * 400
    assert (html.count("<tr>"), html.count("stripes")) == (3, 2)
    assert "&lt;b&gt;" in html and "<b>" not in html


def test_a_large_scan_has_the_bands_of_a_block_in_its_mask(monkeypatch):
    monkeypatch.setattr(view, "_VOXELS", 64 * 64)
    image = unweave.Image(halves((96, 400)), mask=np.tile(np.arange(400) < 90, (96, 1)))
    found = unweave.decompose(image)
    html = found._view().page("a", "unweave")
    height, width = map(int, re.search(r"in a block of (\d+) x (\d+)", html).groups())
    assert 48 * 48 < height * width <= 64 * 64
    assert html.count('class="leaf"') > 1
