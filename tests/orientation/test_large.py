"""Blocks, lazy arrays, a cluster and a device all give what the whole gives in memory."""

import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
from needs import need_module
from scipy import ndimage
from strands import degrees, noisy, normal_at, waves

import unweave
from unweave._core.boxes import widened
from unweave.blocks import Block
from unweave.orientation.operators import DirectionMaps, MeasureMaps

MAPS = "coherence", "planarity", "wavelength", "weight"


def swirls(shape, seed=0):
    smooth = ndimage.gaussian_filter(noisy(np.zeros(shape), 1, seed), 6)
    return noisy(np.sin(6 * smooth / smooth.std()), 0.2)


def assert_alike(field, whole):
    names = "normal", *MAPS
    normal, *maps = map(np.asarray, dask.compute(*(getattr(field, name) for name in names)))
    assert np.quantile(degrees(normal, whole.normal), 0.999) < 0.05
    for name, values in zip(MAPS, maps, strict=True):
        assert np.isclose(values, getattr(whole, name), 1e-3, 1e-3).mean() > 0.999, name


@pytest.mark.parametrize("seed", range(12))
def test_the_halo_is_wide_enough_for_any_block(seed):
    rng, ndim = np.random.default_rng(seed), 2 + (seed % 3 == 0)
    shape = rng.permutation([1301, 21] if ndim == 2 else [523, 9, 11]).tolist()
    image, long = swirls(shape, seed), int(np.argmax(shape))
    spacing, scale = (
        np.where(np.arange(ndim) == long, rng.choice([1, 1.7]), 1),
        rng.uniform(0.5, 1.5),
    )
    field = unweave.orient(image, scale, spacing=spacing, mask=image < 1.3 + seed % 2)
    volume, gauge = field._volume, field._gauge
    gauge = type(gauge)(**vars(gauge) | {"edge": 0.2 if seed % 4 < 2 else None})
    start = shape[long] // 2 + int(rng.integers(-20, 20))
    core = tuple(slice(start, start + 13) if n == shape[long] else slice(0, n) for n in shape)
    passes = (
        DirectionMaps(gauge, volume.shape, ndim == 2),
        MeasureMaps(gauge.for_measures(), volume.shape, (2.0,)),
    )
    for operator in passes:
        window = widened(core, operator.halo(volume), 1, shape)
        assert window != volume.box
        parts = operator(volume.part(window), Block(core, window))
        wholes = operator(volume.whole(), Block(volume.box, volume.box))
        for part, whole in zip(parts, wholes, strict=True):
            assert np.isclose(abs(part), abs(whole[..., *core]), 1e-3, 1e-3, True).mean() > 0.995


@pytest.mark.parametrize(("shape", "size"), [((700, 900), "40MB"), ((24, 32, 700), "45MB")])
def test_blocks_have_no_seams(shape, size):
    image = swirls(shape)
    mask = np.indices(shape)[-1] > 30  # so that only some blocks have one
    whole = unweave.orient(image, mask=mask)
    with unweave.memory(size), unweave.threads(1):
        lazy = unweave.orient(da.from_array(image, 100), mask=mask)
        assert_alike(unweave.orient(image, mask=mask), whole)
    assert lazy.axis.npartitions > 1 < lazy.weight.npartitions
    assert_alike(lazy, whole)
    np.testing.assert_allclose(lazy.profile(-1).tensor, whole.profile(-1).tensor, atol=2e-3)
    np.testing.assert_allclose(lazy.histogram(mask).shares, whole.histogram(mask).shares, atol=1e-4)


@pytest.mark.parametrize(("channels", "scale"), [(1, 0.5), (1, 0.7), (3, 0.7)])
@pytest.mark.parametrize("shape", [(600, 600), (72, 72, 72)])
def test_a_pass_takes_no_more_memory_than_it_says(shape, channels, scale):
    image = noisy(np.zeros((channels, *shape)))
    field = unweave.orient(image, scale, channel_axis=0, mask=image[0] < 0.3)
    volume, gauge = field._volume, field._gauge
    passes = [DirectionMaps(gauge, shape, crossings) for crossings in {False, len(shape) == 2}]
    for operator in *passes, MeasureMaps(gauge, shape, (1.0,) * channels):
        arguments = volume.whole(), Block(volume.box, volume.box)
        with unweave.threads(1):
            operator(*arguments)  # compiling takes memory too
            tracemalloc.start()
            operator(*arguments)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak / volume.voxels < operator.bytes_per_voxel(volume)


def test_on_a_cluster():
    from distributed import Client

    image = swirls((500, 700))
    whole = unweave.orient(image)
    options = {"processes": False, "dashboard_address": None, "threads_per_worker": 1}
    with Client(n_workers=2, **options), unweave.memory("30MB"):
        lazy = unweave.orient(da.from_array(image, 250))
        assert lazy.axis.npartitions > 1
        assert_alike(lazy, whole)
        np.testing.assert_allclose(lazy.tensor(), whole.tensor(), atol=1e-4)


@pytest.mark.parametrize("shape", [(90, 150), (21, 23, 37)])
def test_tensors_stay_tensors_and_give_the_same(shape):
    need_module("torch")
    import torch

    image = swirls(shape)
    whole = unweave.orient(image, mask=image < 1.3)
    field = unweave.orient(torch.asarray(image), mask=torch.asarray(image < 1.3))
    assert all(isinstance(values, torch.Tensor) for values in field._maps().values())
    assert_alike(field, whole)
    np.testing.assert_allclose(field.tensor(), whole.tensor(), atol=1e-4)
    with unweave.device("torch:cpu"):
        assert_alike(unweave.orient(da.from_array(image), mask=image < 1.3), whole)


def test_only_the_array_standard_is_used():
    need_module("array_api_strict")
    import array_api_strict as xp

    image = waves((40, 50), normal_at(10)) + waves((40, 50), normal_at(80))
    field, whole = (unweave.orient(a, crossings=True) for a in (xp.asarray(image), image))
    assert degrees(np.from_dlpack(field.second), whole.second).max() < 0.1
    np.testing.assert_allclose(np.from_dlpack(field.wavelength), whole.wavelength, rtol=1e-2)
