"""GPUs that have little memory, or no float64."""

import dask.array as da
import numpy as np
import pytest
from needs import need_module
from stand_ins import cupy_gpu
from weaves import halves, rock

import unweave
from unweave import blocks, cli, soar
from unweave._core import devices
from unweave._core.arrays import to_host
from unweave._core.volume import Volume
from unweave.blocks import resources
from unweave.errors import DeviceFull

LINES = np.random.default_rng(5).normal(0, 20, 4096).astype(np.float32)
JOBS = {
    "decompose": (halves, lambda image: unweave.decompose(image).patterns[0].energy()),
    "segment": (rock, lambda image: unweave.segment(image, by="phase").labels),
    "orient": (halves, lambda image: abs(unweave.orient(image).normal[0, ...])),
    "destripe": (lambda s: rock(s) + LINES[: s[1]], lambda image: unweave.destripe(image).image),
    "assign": (rock, lambda image: soar.learn(rock((64, 64))).assign(image)),
}


def assert_agree(found, expected):
    assert np.mean(np.abs(found - expected.astype(float)) <= 0.02 * np.ptp(expected)) > 0.99


@pytest.mark.parametrize("gpu", ["like-cupy"], indirect=True)
@pytest.mark.parametrize("name", JOBS)
def test_the_plan_covers_what_a_small_gpu_takes(gpu, name, monkeypatch):
    (device, card), (make, job) = gpu, JOBS[name]
    monkeypatch.setattr(resources, "_SET_ASIDE", 0)
    monkeypatch.setattr("unweave.soar.ordinal.nearest._DEVICE_RUN", 1 << 16)
    image = make((768, 768))
    card.capacity = 50e6 if name == "orient" else 30e6
    with unweave.device(device):
        lazy = job(da.from_array(image))
    assert lazy.npartitions > 1
    assert_agree(lazy.compute(), job(image))
    assert card.peak and not card.refusals


@pytest.mark.parametrize("name", ["decompose", "segment"])
def test_a_gpu_that_runs_out_gets_smaller_blocks(gpu, name, monkeypatch):
    (device, card), (make, job) = gpu, JOBS[name]
    monkeypatch.setattr(resources, "_SET_ASIDE", 0)
    monkeypatch.setattr(resources, "_ON_DEVICE", 3)  # a plan that is far too bold
    image = make((800, 800))
    there = devices.move(image, device)
    job(there)
    card.capacity = 0.8 * card.peak
    found = job(there)
    assert card.refusals and found.device == there.device
    assert_agree(to_host(found), job(image))


def test_a_gpu_that_fills_up_later_is_named_in_a_line(gpu):
    device, card = gpu
    with unweave.device(device):
        labels = unweave.segment(da.from_array(rock((96, 96)))).labels
    card.capacity = card.used + 50_000
    with pytest.raises(DeviceFull, match=r"^the GPU has run out of memory: .* cpu$"):
        labels.compute()


@pytest.mark.parametrize("claims", [None, 10**10])
def test_a_command_on_a_full_gpu_ends_with_one_line(gpu, claims, tmp_path, monkeypatch, capsys):
    device, card = gpu
    np.save(path := tmp_path / "a.npy", rock((96, 96)))
    card.capacity = 50_000
    if claims:
        monkeypatch.setattr(devices, "free", lambda _: claims)
    assert cli.run(["segment", str(path), "-o", str(tmp_path / "out"), "--device", device]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "GPU" in line and "device cpu" in line


@pytest.mark.parametrize("gpu", ["like-cupy"], indirect=True)
def test_chunks_on_a_gpu_are_cut_by_its_memory_and_stay_there(gpu):
    """They are on the first GPU, as Dask's own tasks know no other."""
    card, image = cupy_gpu.cards[0], rock((700, 700))
    there, card.capacity = devices.move(image, "cuda"), 100e6
    labels = unweave.segment(da.from_array(there, 256, asarray=False), by="phase").labels
    assert labels.npartitions > 1 and not card.refusals
    corner = labels.blocks[0, 0].compute()
    assert corner.device == there.device
    expected = unweave.segment(image, by="phase").labels
    assert_agree(to_host(corner), expected[: corner.shape[0], : corner.shape[1]])


@pytest.mark.parametrize("gpu", ["like-cupy"], indirect=True)
def test_blocks_leave_the_current_gpu_as_it_was(gpu):
    with unweave.device(gpu[0]):
        labels = unweave.segment(da.from_array(rock((96, 96)))).labels
    cupy_gpu.Device(0).use()
    assert labels.compute(scheduler="synchronous").max() == 2
    assert cupy_gpu.Device().id == 0 and not cupy_gpu.cards[0].peak


def test_workers_share_the_memory_of_their_gpu(gpu):
    from distributed import Client

    device, card = gpu
    card.capacity = 4e9
    with unweave.device(device):
        volume = Volume.of(da.zeros((2048,) * 3))
    options = {"dashboard_address": None, "memory_limit": "8GB", "threads_per_worker": 2}
    with Client(processes=False, n_workers=2, **options):
        layout = blocks.plan(blocks.Stencil(print, 40), volume)
    largest = np.prod([max(lengths) for lengths in layout.chunks])
    assert layout.slots == 1 and 1e8 < 40 * largest < card.capacity / 2 / 4


@pytest.mark.parametrize("name", JOBS)
def test_apples_gpu_is_left_for_the_host(name, monkeypatch):
    need_module("torch")
    import torch
    from stand_ins import torch_gpu

    torch_gpu.install(monkeypatch)
    make, job = JOBS[name]
    image = make((96, 96))
    np.testing.assert_array_equal(job(torch.asarray(image, device="mps")), job(image))


def test_the_standards_own_dtypes_have_a_size():
    xp = pytest.importorskip("array_api_strict")
    strict = Volume.of(xp.zeros((8, 8), dtype=xp.uint16))
    assert strict.reading_cost == Volume.of(np.zeros((8, 8), np.uint16)).reading_cost
