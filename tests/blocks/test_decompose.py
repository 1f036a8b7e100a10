"""`decompose` by blocks, on a cluster and on a device, against `decompose` in memory."""

import gc
import weakref
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import skimage.data
import zarr
from distributed import Client
from scipy import ndimage
from weaves import halves

import unweave
from unweave._ops.inpaint import inpaint
from unweave.spectral import halo
from unweave.spectral.sphere import sphere
from unweave.spectral.transfer import TransferFunction


def waves(shape, length, *direction):
    phase = np.tensordot(direction / np.linalg.norm(direction), np.indices(shape), 1)
    return np.sin(2 * np.pi * phase / length).astype(np.float32)


def noise(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def by_blocks(model, image, memory, chunks=97, **options):
    with unweave.memory(memory):
        return model.apply(da.from_array(image, chunks), **options)


def error(lazy, whole):
    assert isinstance(lazy, da.Array) and lazy.npartitions > 1 and lazy.dtype == whole.dtype
    return np.abs(lazy.compute() - whole).max() / np.abs(whole).max()


@pytest.mark.parametrize(
    ("shape", "spacing", "memory"),
    [((3411, 150), None, "17MB"), ((40, 47, 523), (1.5, 1, 1), "55MB")],
)
@pytest.mark.parametrize("masked", [False, True])
def test_no_seams(shape, spacing, memory, masked):
    rows = np.indices(shape)[int(np.argmax(shape))]
    image = 100 + 20 * halves(shape, spacing) + rows / 30 + 4 * noise(shape)
    mask = (rows + 3 * np.indices(shape)[1]) % 250 > 50 if masked else None
    found = unweave.decompose(image.astype(np.uint8), spacing=spacing, mask=mask)
    lazy = by_blocks(found.model, image.astype(np.uint8), memory, mask=mask)
    assert len(found.patterns) >= 2
    for whole, part in zip(found.patterns[:2], lazy.patterns, strict=False):
        assert error(part.energy(), whole.energy()) < 0.01
    assert error(lazy.without(lazy.patterns[0]), found.without(found.patterns[0])) < 0.01


@pytest.mark.parametrize("grouping", ["peaks", "paper"])
def test_colour_and_a_block_that_is_all_nan(grouping):
    image = np.stack([halves((4500, 100), seed=seed) * gain for seed, gain in enumerate((1, -2))])
    image[:, 500:4000] = np.nan
    found = unweave.decompose(image, channel_axis=0, grouping=grouping)
    lazy = by_blocks(found.model, image, "30MB", channel_axis=0)
    assert error(lazy.patterns[0].energy(), found.patterns[0].energy()) < 0.01
    assert error(lazy.patterns[0].layer(), found.patterns[0].layer()) < 0.05
    assert np.array_equal(np.isnan(lazy.residual().compute()), np.isnan(image))


def test_waves_longer_than_the_halo():
    shape = (6000, 64)
    image = waves(shape, 420, 1, 0) * np.linspace(0.3, 1, 6000)[:, None] + 0.3 * noise(shape)
    found = unweave.decompose(image)
    lazy = by_blocks(found.model, image, "14MB")
    assert error(lazy.patterns[0].energy(), found.patterns[0].energy()) < 0.01


@pytest.mark.parametrize("slope", [0, 0.3])
def test_streaks_that_run_the_whole_length(slope):
    clean = np.hstack([skimage.data.camera(), skimage.data.moon()])[:400] / 255
    y, x = np.indices(clean.shape)
    image = clean + 0.14 * np.interp(x + slope * y, np.arange(1200), noise(1200))
    found = unweave.decompose(image)
    lazy = by_blocks(found.model, image, "16MB")
    index = np.argmax([abs((p.direction or (0, 0))[1]) for p in found.patterns])
    cleaned = lazy.without(lazy.patterns[index])
    assert min(cleaned.numblocks) > 1 or cleaned.npartitions > 3
    whole, parts = (
        np.std(c - clean) for c in (found.without(found.patterns[index]), cleaned.compute())
    )
    assert whole < 0.04 and abs(20 * np.log10(parts / whole)) < 0.2


def test_a_model_lets_go_of_the_scan_whose_streaks_were_waiting():
    found = unweave.decompose(0.1 * noise((200, 300)) + noise(300))
    assert callable(found._model.templates[0].destriper)
    with unweave.memory("2MB"):  # too little for the fit, but set after it was asked for
        model, source = found.model, weakref.ref(found._analysis.source)
    del found
    gc.collect()
    assert source() is None and model.templates[0].streaks


def test_a_sample_finds_a_corner_and_waves_longer_than_its_tiles(monkeypatch):
    shape = (1500, 1400)
    image = waves(shape, 9, 1, 1) + 0.8 * waves(shape, 130, 1, -0.2) + 0.3 * noise(shape)
    image[-200:, :200] += 3 * waves((200, 200), 6, 0, 1)
    whole = unweave.decompose(image)
    monkeypatch.setattr("unweave.patterns.source._SAMPLE", {2: 333_000})
    sampled = unweave.decompose(zarr.array(image))
    assert [round(p.wavelength) for p in whole.patterns] == [9, 130, 6]
    for one, other in zip(whole.patterns, sampled.patterns, strict=True):
        assert other.wavelength == pytest.approx(one.wavelength, rel=0.02)
        assert abs(np.dot(one.direction, other.direction)) > 0.999
        assert other.share == pytest.approx(one.share, abs=0.06)


def test_an_array_too_large_to_work_on_whole_still_gives_arrays():
    image = halves((2811, 150))
    model = unweave.decompose(image).model
    with unweave.memory("11MB"):
        energy = model.apply(image).patterns[0].energy()
    whole = model.apply(image).patterns[0].energy()
    assert isinstance(energy, np.ndarray) and 0 < np.abs(energy - whole).max() < 0.01 * whole.max()


def test_nothing_is_computed_for_a_repr_and_noise_has_a_residual():
    image = noise((200, 300))
    found = unweave.decompose(da.from_array(image, 64))
    assert found.patterns == [] and found._repr_html_() is None
    np.testing.assert_array_equal(found.residual().compute(), image)


def test_a_cluster_gives_the_same(tmp_path):
    image = halves((1811, 150))
    stored = zarr.create_array(tmp_path / "scan.zarr", data=image, chunks=(256, 150))
    whole = unweave.decompose(image).patterns[0].energy()
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(host="127.0.0.1", **options), unweave.memory("11MB"):
        assert error(unweave.decompose(stored).patterns[0].energy(), whole) < 0.01


def test_the_halo_is_where_a_cut_stops_showing():
    radii, nodes = 2 ** (np.arange(-28, 1) / 4), sphere(2).nodes
    table = np.exp(-0.5 * (np.log2(radii * 8)[:, None] / 0.15) ** 2) * np.ones(len(nodes))
    weights, power = TransferFunction(table.astype(np.float32), radii[0]), np.zeros_like(table)
    power[16, np.abs(nodes[:, 0]).argmax()] = 1  # waves of 8 along the first axis
    x, gain = np.arange(2048), weights.gain([np.fft.fftfreq(2048).astype("f4"), np.zeros(1, "f4")])
    waves = np.exp(2j * np.pi * x / 8 * 2 ** np.linspace(-1 / 8, 1 / 8, 50)[:, None])  # its cell
    cut = np.fft.ifft(np.fft.fft(waves * (x >= 1024) * np.minimum((2048 - x) / 400, 1)) * gain)
    naive = (np.abs(cut[:, 1023:600:-1]) ** 2).mean(0)
    predicted = halo.tails(weights, radii, power, (1, 1), 0).sum(0)[0]
    for tolerance in (0.1, 0.02):
        last = np.flatnonzero(naive > tolerance**2).max()
        assert halo.distance(predicted, tolerance) == pytest.approx(last, rel=0.15)


def test_short_bands_on_a_crop_give_what_they_do_on_the_whole():
    image = ndimage.gaussian_filter(noise((120, 90, 56)), 1)
    maps = unweave.decompose(image, mask=np.indices(image.shape).sum(0) > 30)._analysis._kept
    maps, box = replace(maps, size=(200, 160, 72)), np.s_[0:40, 48:90, 0:56]
    whole, part = maps.energy(0), replace(maps, core=box)
    assert part._tighter(maps.filters.templates[0], maps.filters.templates[0].bands)[0]
    assert np.abs(part.energy(0) - whole[box]).max() < 0.004 * whole.max()


def test_a_part_is_filled_as_the_whole_is():
    weight = (noise((64, 400)) > 0) * (np.arange(400) % 50 > 20).astype(np.float32)
    whole = noise((1, 64, 400), 1) * weight
    part = whole[..., 37:].copy()
    inpaint(whole, weight)
    inpaint(part, weight[:, 37:], (0, 37))
    np.testing.assert_allclose(part[..., 150:], whole[..., 187:], atol=1e-3)
