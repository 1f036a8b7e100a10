"""Lazy arrays, blocks, samples and devices give what NumPy gives in memory."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
import zarr
from generated import mosaics, solids
from needs import need_module

import unweave
from unweave.screening import padding, screen
from unweave.segmentation import calibration, fit, overview


def ball(shape, radius):
    places = np.ogrid[tuple(map(slice, shape))]
    return sum(((i + 0.5) / n - 0.5) ** 2 for i, n in zip(places, shape, strict=True)) < radius**2


def case(name):
    """An image, the options that go with it, and the memory that cuts it into blocks."""
    if name == "texture, masked":
        return solids.solid_mosaic((300, 330), 3)[0], {"mask": ball((300, 330), 0.45)}, "2MB"
    if name == "texture, colour":
        image = mosaics.mosaic((256, 256), 3, colour=True, equalised=False, seed=3)[0]
        return image, {"channel_axis": -1}, "4MB"
    if name == "texture, thick slices":
        return solids.solid_mosaic((400, 36, 40), 2, seed=4)[0][::4], {"spacing": (4, 1, 1)}, "15MB"
    if name == "phase, colour":
        truth = solids.porous((200, 220), (0.2, 0.3, 0.5))[1]
        noise = np.random.default_rng(0).normal(0, 0.2, (3, *truth.shape))
        return np.equal.outer([1, 2, 3], truth) + noise, {"channel_axis": 0}, "1.5MB"
    image = solids.porous((20, 128, 128), (0.2, 0.3, 0.5), noise=0.1)[0]
    return np.uint16(1000 + 300 * image) * ball((128, 128), 0.5), {}, "8MB"


@pytest.fixture(
    scope="module",
    params=[
        "texture, masked",
        "texture, colour",
        "texture, thick slices",
        "phase, colour",
        "phase, padded",
    ],
)
def whole(request):
    image, options, memory = case(request.param)
    result = unweave.segment(image, **options)
    assert request.param.startswith(result.by)
    assert (result.padding > 0) == request.param.endswith("padded")
    return result, image, options, memory


def assert_same(labels, confidence, result):
    assert labels.dtype == result.labels.dtype
    assert np.mean(labels == result.labels) > 0.9997
    assert np.array_equal(labels == 0, result.labels == 0)
    assert np.abs(confidence - result.confidence).mean() < 1e-3


def test_blocks_leave_no_seams(whole):
    result, image, options, memory = whole
    options = {key: zarr.array(v) if key == "mask" else v for key, v in options.items()}
    with unweave.memory(memory):
        lazy = result.model.apply(da.from_array(image, chunks=47), **options)
    assert lazy.labels.npartitions > 1
    assert_same(*da.compute(lazy.labels, lazy.confidence), result)
    assert lazy.padding == result.padding


def test_an_array_that_is_too_large_goes_by_blocks_and_is_measured_so(whole):
    result, image, options, memory = whole
    with unweave.memory(memory):
        found = result.model.apply(image, **options)
        classes = found.classes
    assert isinstance(found.labels, np.ndarray)
    assert_same(found.labels, found.confidence, result)
    for own, other in zip(classes, result.classes, strict=True):
        assert own.voxels == np.count_nonzero(found.labels == own.label)
        assert own.mean == pytest.approx(other.mean, rel=0.01, abs=0.01)


def test_tensors_stay_on_their_device(whole, monkeypatch):
    need_module("torch")
    import torch

    result, image, options, _ = whole
    fetched, fetch = [0], torch.Tensor.numpy
    monkeypatch.setattr(torch.Tensor, "numpy", lambda t: fetched.append(t.numel()) or fetch(t))
    monkeypatch.setattr(torch.Tensor, "__array__", None)
    monkeypatch.setattr(calibration, "_SAMPLE", (result.labels.size // 3,) * 2)
    monkeypatch.setattr(padding, "_VOXELS", result.labels.size // 3)
    monkeypatch.setattr(overview, "_NODES", (result.labels.size // 3,) * 2)
    monkeypatch.setattr(overview, "_IN_SLICE", 400)
    monkeypatch.setattr(screen, "_WHOLE", result.labels.size // 3)
    found = result.model.apply(torch.asarray(image.copy()), **options, match_gain=False)
    assert max(fetched) < image.size / 2
    result = result.model.apply(image, **options, match_gain=False)  # on the same sample
    monkeypatch.undo()
    assert isinstance(found.labels, torch.Tensor)
    assert_same(found.labels.numpy(), found.confidence.numpy(), result)
    assert found.classes[0].mean == pytest.approx(result.classes[0].mean, rel=0.01, abs=0.01)


@pytest.mark.parametrize(("name", "lazy"), [("texture, masked", True), ("phase, colour", False)])
def test_a_device_fits_and_labels_blocks_with_seeds(name, lazy, monkeypatch):
    need_module("torch")
    import torch

    image, options, memory = case(name)
    seeds = unweave.segment(image, **options).labels.astype(np.uint16) * 300
    seeds[np.arange(len(seeds)) % 60 != 40] = 0
    result = unweave.segment(image, seeds=seeds, **options)
    monkeypatch.setattr(
        "unweave._core.memory.require", lambda *_: None
    )  # small blocks, the same fit
    with unweave.memory(2 * unweave._core.memory.parse(memory)), unweave.device("torch:cpu"):
        if lazy:
            found = unweave.segment(zarr.array(image), seeds=zarr.array(seeds), **options)
        else:
            found = unweave.segment(torch.asarray(image), seeds=torch.asarray(seeds), **options)
        assert isinstance(found.labels, da.Array if lazy else torch.Tensor)
        assert_same(np.asarray(found.labels), np.asarray(found.confidence), result)


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(fit, "_SAMPLE", 2**17)
    monkeypatch.setattr(calibration, "_SAMPLE", (2**17, 2**17))


def corner():
    """Two gratings, and a third in a corner that is a 50th of the image."""
    y, x = np.indices((900, 900))
    truth = np.where((y > 772) & (x > 772), 3, np.where(x + 30 * np.sin(y / 90) < 600, 1, 2))
    image = np.sin(np.choose(truth - 1, [0.8 * x, 0.6 * y, 0.7 * (x + y)]))
    return image + np.random.default_rng(0).normal(0, 0.3, x.shape), truth


@pytest.mark.usefixtures("small_samples")
def test_a_sample_finds_a_texture_in_a_corner_and_orders_the_classes():
    image, truth = corner()
    result = unweave.segment(zarr.array(image))
    labels = result.labels.compute()
    assert result.n_classes == 3
    assert all(np.mean(labels[truth == k] == k) > 0.96 for k in (1, 2, 3))


@pytest.mark.parametrize("turned", [False, True])
def test_a_thin_stack_is_sampled_whichever_axis_is_thin(turned, monkeypatch):
    monkeypatch.setattr(fit, "_SAMPLE", 2**18)
    _, y, x = np.indices((5, 500, 500))
    truth = x + 6 * np.sin(y / 20) > 300
    image = np.sin(0.8 * np.where(truth, y, x)) + np.random.default_rng(0).normal(0, 0.3, x.shape)
    result = unweave.segment(da.from_array(image.T if turned else image, 100))
    assert (result.by, result.n_classes) == ("texture", 2)


@pytest.mark.usefixtures("small_samples")
def test_a_sample_holds_the_seeds():
    image, truth = corner()
    numbers, seeds = np.array([0, 5, 2, 5]), np.zeros(truth.shape, np.uint8)
    seeds[100, 90:120], seeds[400:430, 800], seeds[850, 830:860] = numbers[1:]
    labels = unweave.segment(zarr.array(image), seeds=da.from_array(seeds, 200)).labels.compute()
    assert all(np.mean(labels[truth == k] == numbers[k]) > 0.9 for k in (1, 2, 3))


@pytest.mark.usefixtures("small_samples")
def test_a_sample_finds_the_phases_and_another_gain():
    image, truth = solids.porous((700, 700), (0.3, 0.7), noise=0.1)
    image[:90, :90] += 3 - truth[:90, :90]
    truth[:90, :90] = 3
    result = unweave.segment(zarr.array(image))
    assert np.mean(result.labels.compute() == truth) > 0.98
    other = result.model.apply(zarr.array(3 * image + 5))
    assert other.gain == pytest.approx(3, rel=0.03)
    assert [c.fraction for c in other.classes] == pytest.approx(
        np.bincount(truth.ravel())[1:] / truth.size, abs=0.005
    )


def test_showing_a_lazy_result_reads_nothing():
    reads = []
    image = da.from_array(case("phase, padded")[0]).map_blocks(lambda a: reads.append(1) or a)
    result = unweave.segment(image)
    reads.clear()
    assert "3 classes by phase" in result._repr_html_()
    assert "Segmentation" in repr(result)
    assert not reads


def test_the_padding_of_a_wide_image_is_found_in_a_subsample(monkeypatch):
    monkeypatch.setattr(padding, "_VOXELS", 2**15)
    inside = ball((500, 500), 0.5)
    image = (solids.porous((500, 500))[0] + 2) * inside
    labels = unweave.segment(image, by="phase").labels
    assert labels[inside].all()
    assert np.mean(labels[~inside] > 0) < 0.003


@pytest.mark.parametrize("by", ["phase", "texture"])
def test_blocks_stay_within_their_memory(by):
    image, options, _ = case("texture, colour")
    model = unweave.segment(image, 3, by, 24 if by == "texture" else None, **options).model
    large = da.from_array(np.tile(image, (5, 5, 1)), chunks=300)
    with unweave.memory(budget := 40e6):
        labels = model.apply(large, **options, match_gain=False).labels
    assert labels.npartitions > 2
    tracemalloc.start()
    labels.max().compute()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < budget


@pytest.mark.parametrize("by", ["phase", "texture"])
def test_an_empty_lazy_mask_is_refused(by):
    with pytest.raises(unweave.InputError, match="mask is empty"):
        unweave.segment(da.ones((50, 60)), by=by, mask=da.zeros((50, 60)))
