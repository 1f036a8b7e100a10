"""`decompose` on another library's arrays: CPU tensors always, and a GPU where there is one."""

import dask.array as da
import numpy as np
import pytest
from needs import need_module
from weaves import halves

import unweave
from unweave._core import devices
from unweave._core.arrays import to_host
from unweave.patterns import source
from unweave.screening import screen


def streaked(shape, fading):
    rng = np.random.default_rng(0)
    lines = rng.normal(size=shape[1:]) * np.ones(shape)
    if fading:
        lines[shape[0] // 2 :] = rng.normal(size=shape[1:])
    lines += rng.normal(0, 0.2, shape)  # without noise, rounding alone would set the weights
    return (halves(shape).swapaxes(-1, -2) + lines).astype(np.float32)


def close(values, expected, tolerance=2e-3):
    np.testing.assert_allclose(values, expected, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("shape", [(150, 150), (41, 48, 48)])
@pytest.mark.parametrize("fading", [False, True])
def test_maps_match_and_stay_on_the_device(device, shape, fading):
    image, mask = streaked(shape, fading), np.indices(shape).sum(0) > 20
    tensor = devices.move(image, device)
    host, found = (unweave.decompose(values, mask=mask) for values in (image, tensor))
    assert any(t.streaks and t.streaks.whole != fading for t in found.model.templates)
    for one, other in zip(host.patterns[:3], found.patterns[:3], strict=True):
        for name in ("energy", "layer"):
            values = getattr(other, name)()
            assert type(values) is type(tensor) and values.device == tensor.device
            close(to_host(values), getattr(one, name)())
    close(to_host(found.residual()), host.residual())


@pytest.mark.parametrize("fading", [False, True])
def test_no_step_mixes_the_host_with_the_device(fading):
    """Unlike CPU tensors, these arrays refuse to meet NumPy's, as a GPU's do."""
    xp = pytest.importorskip("array_api_strict")
    image, mask = streaked((150, 150), fading), np.indices((150, 150)).sum(0) > 20
    host = unweave.decompose(image, mask=mask)
    found = host.model.apply(xp.asarray(image, device=xp.Device("device1")), mask=mask)
    close(to_host(found.residual()), host.residual())


def test_a_large_tensor_is_never_on_the_host_whole(monkeypatch):
    need_module("torch")
    import torch

    fetched, fetch = [], torch.Tensor.numpy
    monkeypatch.setattr(source, "_SAMPLE", {2: 1 << 17})
    monkeypatch.setattr(screen, "_WHOLE", 1 << 17)
    monkeypatch.setattr(torch.Tensor, "numpy", lambda t: fetched.append(t.numel()) or fetch(t))
    monkeypatch.setattr(torch.Tensor, "__array__", None)
    image = halves((900, 1000)).astype(np.float32)
    found = unweave.decompose(torch.asarray(image))
    assert [round(p.wavelength) for p in found.patterns] == [8, 12]
    found.patterns[0].energy(), found.residual()
    assert max(fetched) < image.size / 5


def test_blocks_go_to_the_device_and_come_back(device):
    image = 1000 * streaked((120, 120), False)
    image = np.tile(image, (16, 1)) + 20000
    found = unweave.decompose(image.astype(np.uint16))
    with unweave.device(device), unweave.memory("17MB"):
        lazy = found.model.apply(da.from_array(image.astype(np.uint16)))
    energy, rest = lazy.patterns[0].energy(), lazy.without(lazy.patterns[0])
    assert rest.npartitions > 1
    close(energy.compute(), found.patterns[0].energy(), 0.01)
    close(rest.compute() - 20000, found.without(found.patterns[0]) - 20000, 0.02)
