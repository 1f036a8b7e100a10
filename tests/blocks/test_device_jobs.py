"""Every job, dtype and way in, on another library's arrays."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from weaves import halves

import unweave
from unweave import cli, soar
from unweave._core import devices
from unweave._core.arrays import to_host

DTYPES = ["uint8", "int16", "uint16", "uint32", "float32", "float64"]


def woven(shape=(128, 128), dtype="float32"):
    return (120 + 60 * halves(shape)).astype(dtype)


def rock(shape=(96, 96), dtype="float32"):
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.normal(size=shape), 3)
    levels = np.array([50.0, 120, 200])[np.digitize(field, np.quantile(field, [0.3, 0.8]))]
    return (ndimage.gaussian_filter(levels, 0.6) + rng.normal(0, 6, shape)).astype(dtype)


def fetched(values, like):
    assert type(values) is type(like) and values.device == like.device
    return to_host(values)


def corner_off(shape):
    return np.indices(shape).sum(0) > 20


@pytest.mark.parametrize("dtype", DTYPES)
def test_decompose_takes_every_dtype(device, dtype):
    image, mask = woven(dtype=dtype), corner_off((128, 128))
    there = devices.move(image, device)
    host, found = (unweave.decompose(values, mask=mask) for values in (image, there))
    np.testing.assert_allclose(fetched(found.residual(), there), host.residual(), atol=0.2)
    assert [p.share for p in found.patterns] == pytest.approx([p.share for p in host.patterns])


def test_the_papers_grouping_and_the_bank(device):
    image = woven()
    there = devices.move(image, device)
    host, found = (unweave.decompose(values, grouping="paper") for values in (image, there))
    energy = fetched(found.patterns[0].energy(), there)
    np.testing.assert_allclose(energy, host.patterns[0].energy(), atol=0.005 * energy.max())
    assert found.bands == host.bands


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
@pytest.mark.parametrize(
    ("make", "shape", "by"),
    [
        (woven, (128, 128), "texture"),
        (woven, (24, 64, 96), "texture"),
        (rock, (96, 96), "phase"),
        (rock, (24, 40, 40), "phase"),
    ],
)
def test_segment_gives_the_hosts_labels(device, make, shape, by, dtype):
    image, mask = make(shape, dtype), corner_off(shape)
    there = devices.move(image, device)
    host = unweave.segment(image, by=by, mask=mask)
    found = unweave.segment(there, by=by, mask=devices.move(mask, device))
    assert np.mean(fetched(found.labels, there) == host.labels) > 0.995
    assert np.abs(fetched(found.confidence, there) - host.confidence).mean() < 0.01
    assert found.classes[0].mean == pytest.approx(host.classes[0].mean, rel=0.01)
    assert "img" in found._repr_html_()


def test_seeds_and_padding(device):
    image = rock((128, 128), "uint16")
    image[np.hypot(*np.indices(image.shape) - 63.5) > 63] = 0
    seeds = unweave.segment(image).labels.astype(np.uint16) * 300
    seeds[np.arange(128) % 30 != 20] = 0
    there = devices.move(image, device)
    host = unweave.segment(image, seeds=seeds)
    found = unweave.segment(there, seeds=devices.move(seeds, device))
    assert found.padding == host.padding > 0.2
    assert np.mean(fetched(found.labels, there) == host.labels) > 0.995


def test_a_cpu_tensor_masks_an_image_on_any_device(device):
    torch = pytest.importorskip("torch")
    image, mask = rock(), corner_off((96, 96))
    found = unweave.segment(devices.move(image, device), by="phase", mask=torch.asarray(mask))
    np.testing.assert_array_equal(to_host(found.labels) > 0, mask)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_codebooks(device, dtype):
    image, mask = rock(dtype=dtype), corner_off((96, 96))
    book, there = soar.learn(image, scales=(1, 2)), devices.move(image, device)
    for job in book.assign, book.histogram, book.synthesize:
        found = fetched(job(there, mask=mask), there)
        assert np.isclose(found, job(image, mask=mask), rtol=0.002, atol=1e-3).mean() > 0.998
    again = soar.learn(there, scales=(1, 2))
    assert again.history[-1].similarity == pytest.approx(book.history[-1].similarity, rel=0.01)


def test_motion(device):
    image = rock((64, 70))
    flow = soar.motion(*(devices.move(image[:, a : a + 64].copy(), device) for a in (2, 0)))
    assert np.median(to_host(flow)[1]) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(("make", "by"), [(woven, "texture"), (rock, "phase")])
def test_segment_by_blocks(device, make, by):
    image = make((600, 640), "uint16")
    host = unweave.segment(image, by=by)
    with unweave.device(device), unweave.memory("12MB"):
        labels = host.model.apply(da.from_array(image), match_gain=False).labels
    assert labels.npartitions > 1
    assert np.mean(labels.compute() == host.labels) > 0.995


@pytest.mark.parametrize(
    ("command", "name"),
    [("decompose", "pattern-1"), ("segment", "labels"), ("soar learn", "classes")],
)
def test_commands(device, command, name, tmp_path):
    np.save(path := tmp_path / "scan.npy", woven(dtype="uint16"))
    maps = []
    for place in ("cpu", device):
        out = tmp_path / f"out-{len(maps)}"
        assert cli.run([*command.split(), str(path), "-o", str(out), "--device", place]) == 0
        maps.append(np.load(out / f"{name}.npy"))
    assert np.isclose(*maps, atol=0.005 * maps[0].max()).mean() > 0.99


@pytest.mark.parametrize(("shape", "dtype"), [((96, 96), "uint16"), ((24, 40, 48), "float32")])
def test_orient(device, shape, dtype):
    image, mask = woven(shape, dtype), corner_off(shape)
    there = devices.move(image, device)
    host, found = (unweave.orient(values, mask=mask) for values in (image, there))
    assert np.mean(np.abs((fetched(found.normal, there) * host.normal).sum(0))[mask] > 0.999) > 0.99
    assert np.abs(fetched(found.coherence, there) - host.coherence).mean() < 0.002
    np.testing.assert_allclose(found.tensor(of="normal"), host.tensor(of="normal"), atol=0.005)
    assert "img" in found._repr_html_()


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
@pytest.mark.parametrize("kind", ["lines", "rings"])
def test_destripe(device, kind, dtype):
    y, x = np.indices((160, 160))
    place = x if kind == "lines" else np.hypot(y - 79.5, x - 79.5).round().astype(int)
    offsets = np.random.default_rng(1).normal(0, 15, 160)
    image = (rock((160, 160)) + 100 + offsets[place]).astype(dtype)
    there = devices.move(image, device)
    host, found = (unweave.destripe(values) for values in (image, there))
    assert found.kind == host.kind == kind
    assert np.std(fetched(found.image, there) * 1.0 - host.image) < 0.3
    assert np.std(fetched(found.removed(), there) - host.removed()) < 0.3


def test_strain_and_warp(device):
    image = rock((48, 48))
    flow = (0.02 * np.indices(image.shape)).astype(np.float32)
    there = devices.move(flow, device)
    np.testing.assert_allclose(fetched(soar.strain(there), there), soar.strain(flow), atol=1e-5)
    warped = soar.warp(devices.move(image, device), there)
    np.testing.assert_allclose(fetched(warped, there), soar.warp(image, flow), atol=0.05)
