"""Layouts, graphs, samples and the settings, on toy work."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import dask.array as da
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from threadpoolctl import ThreadpoolController

import unweave
from unweave import blocks
from unweave._core import cgroups, memory, threadpool
from unweave._core.boxes import shrunk
from unweave._core.volume import Volume


def noise(shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(2, 3000), min_size=2, max_size=3),
    st.integers(0, 40),
    st.integers(100, 4000),
    st.integers(1, 8),
)
def test_cores_tile_the_volume_and_windows_fit_in_memory(shape, halo, megabytes, threads):
    volume = Volume.of(da.zeros(shape, dtype="u1", chunks=-1))
    with unweave.memory(megabytes * 1e6), unweave.threads(threads):
        layout = blocks.Layout.plan(volume, halo, 30)
    assert [sum(lengths) for lengths in layout.chunks] == shape
    assert all(cut % 32 == 0 for cuts in layout.cuts for cut in cuts[:-1])
    widest = [
        max(min(b + halo, cuts[-1]) - max(a - halo, 0) for a, b in pairwise(cuts))
        for cuts in layout.cuts
    ]
    assert 30 * np.prod(widest) * layout.slots <= megabytes * 1e6


def test_too_little_memory_says_how_much_would_do():
    volume = Volume.of(da.zeros((900,) * 3, dtype="u1"))
    with unweave.memory("50MB"), pytest.raises(unweave.InputError, match=r"^50MB") as refusal:
        blocks.Layout.plan(volume, 64, 30)
    with unweave.memory(str(refusal.value).split()[-1]):
        assert len(blocks.Layout.plan(volume, 64, 30).blocks) > 1


def smooth(scan, block, extra):
    yield ndimage.uniform_filter(scan.data[0], 5) + extra
    yield scan.like_input(2 * scan.data)


@pytest.mark.parametrize("kind", ["dask", "zarr"])
def test_blocks_give_what_the_whole_does(kind):
    values = noise((90, 2, 101, 70))
    chunks = (7, 1, 100, 33)
    lazy = da.from_array(values, chunks) if kind == "dask" else zarr.array(values, chunks=chunks)
    volume = Volume.of(lazy, channel_axis=1)
    with unweave.memory("8MB"):
        layout = blocks.Layout.plan(volume, 2, 40)
    outputs = [blocks.Output("float32"), blocks.Output("float32", channels=True)]
    first, second = blocks.map_blocks(smooth, volume, layout, outputs, [da.ones(volume.shape)])
    assert first.npartitions > 3
    np.testing.assert_allclose(first, ndimage.uniform_filter(values[:, 0], 5) + 1, atol=1e-5)
    np.testing.assert_array_equal(second, 2 * values)


def test_a_sample_of_a_vast_volume_is_bounded_and_has_its_odd_corner():
    class Vast:
        shape, dtype, ndim, read = (4096,) * 3, np.dtype("f4"), 3, 0

        def __getitem__(self, box):
            z, y, x = np.ix_(*(np.arange(part.start, part.stop) for part in box))
            corner = (z > 4000) & (y < 96) & (x > 4000)
            Vast.read += corner.size
            return noise(corner.shape, int(z.min() + x.min())) + corner * np.sin(x).astype("f4")

    found = blocks.sample(Volume.of(Vast()), 8 * 48**3, 8)
    assert Vast.read < 2e7
    corner = [box == (slice(4048, 4096), slice(0, 48), slice(4048, 4096)) for box in found.boxes]
    assert found.shares[corner] == pytest.approx([1 / 512])


def test_a_sample_finds_a_small_mask_between_the_probes():
    mask = np.zeros((4000, 4000), bool)
    mask[1210:1250, 2210:2250] = True
    volume = Volume.of(da.ones(mask.shape, dtype="u1"), mask=mask)
    assert all(tile.mask.sum() == 1600 for tile in blocks.sample(volume, 4 * 128**2, 4).tiles)
    with pytest.raises(unweave.InputError, match="mask is empty"):
        blocks.sample(Volume.of(da.ones(mask.shape), mask=mask & False), 4 * 128**2, 4)


def test_probes_give_the_trend_and_the_variance():
    y, x = np.indices((700, 900))
    values = 5 + 0.01 * y - 0.02 * x + noise(y.shape)
    probes = blocks.Probes.of(Volume.of(da.from_array(values)))
    np.testing.assert_allclose(probes.trend()[:, 0], [5.5, 0.01, -0.02], rtol=2e-3)
    assert probes.variance() == pytest.approx(values.var(), rel=0.05)


def test_a_box_gives_a_thin_axis_its_whole_length():
    assert shrunk((5, 2000, 2000), 5 * 100**2) == (5, 100, 100)
    assert shrunk((1000,) * 3, 1000 * 50**2, (100, 1, 1)) == (1000, 50, 50)


@pytest.mark.parametrize(("text", "size"), [("4GB", 4e9), (" 1.5 gib", 1.5 * 2**30), ("500M", 5e8)])
def test_sizes(text, size):
    assert memory.parse(text) == size


@pytest.mark.parametrize("text", ["4", "", "GB", "-1GB", "4 bananas", float("nan")])
def test_a_size_needs_its_unit(text):
    with pytest.raises(unweave.InputError, match="such as 4GB"):
        memory.parse(text)


@pytest.mark.parametrize(
    ("line", "folder", "limit", "used"),
    [
        ("0::/job/step", "job", "memory.max", "anon"),
        ("4:memory:/docker/unmounted", "memory", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_container_limits_the_budget(tmp_path, monkeypatch, line, folder, limit, used):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / limit).write_text("30000000\n")
    (tmp_path / folder / "memory.stat").write_text(f"file 9000000\n{used} 10000000\n")
    (tmp_path / "cgroup").write_text(line + "\n")
    monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "cgroup")
    assert memory.free() == 20_000_000 > memory.budget()


@pytest.mark.parametrize(
    ("line", "files", "threads"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "cpu.max": "max 100000"}, 3),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "9000000 100000"}, 64),
        ("3:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": "200", "cpu/cpu.cfs_period_us": "100"}, 2),
        ("3:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 64),
    ],
)
def test_a_container_limits_the_threads(tmp_path, monkeypatch, line, files, threads):
    for name, text in {"cgroup": line, **files}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(threadpool, "_quotas", threadpool._quotas.__wrapped__)
    monkeypatch.setattr("os.process_cpu_count", lambda: 64)
    assert threadpool.count() == threads


def test_an_unknown_device_is_refused():
    with pytest.raises(unweave.InputError, match="cuda:N"), unweave.device("gpu"):
        pass


def test_blas_is_held_to_one_thread_whichever_thread_works():
    def counts():
        return {library["num_threads"] for library in blas.info()}

    blas = ThreadpoolController().select(user_api="blas")
    with blas.limit(limits=2), ThreadPoolExecutor(1) as pool:
        before = counts()
        assert pool.submit(threadpool.serial_blas(counts)).result() <= {1}
        assert counts() == before
