"""Runs that go block by block, tried on a small command: their flags, kills and clusters."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
import toy_command
from needs import need_module

import unweave
from unweave import cli
from unweave._core import memory
from unweave._core.arrays import is_lazy
from unweave.cli import resources, terminal
from unweave.cli.output import Destination

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses signals")

VOLUME = np.random.default_rng(0).integers(1, 999, (64, 64, 96)).astype(np.uint16)
BLOCKS = 12


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    """Runs the toy in a folder that holds `a.tif`; gives its status and its error lines."""
    monkeypatch.setattr(cli, "app", toy_command.app)
    monkeypatch.chdir(tmp_path)
    unweave.write("a.tif", unweave.Image(VOLUME, (2, 1, 1), "um"))

    def run(*arguments, memory="1MB"):
        Path("blocks.txt").write_text("")
        toy_command.opened.clear()
        with unweave.memory(memory):
            status = cli.run([*arguments, "-o", "out", "--threads", "1"])
        return status, capsys.readouterr().err.splitlines()

    return run


def worked():
    return len(Path("blocks.txt").read_text().splitlines())


def killed(*arguments, by=signal.SIGKILL):
    """Run the toy in another process, which gets a signal in its sixth block."""
    environment = os.environ | {"TOY_SIGNAL": str(int(by))}
    command = [sys.executable, toy_command.__file__, *arguments, "-o", "out", "--threads", "1"]
    status = subprocess.run(command, env=environment, timeout=120).returncode
    assert not list(Path("out").glob("[!.]*"))
    return status


def assert_whole(suffix=".tif", values=VOLUME, gain=2):
    names = {"summary.json", f"scaled{suffix}", f"odd{suffix}"}
    assert {path.name for path in Path("out").iterdir()} == names
    assert np.array_equal(unweave.read(f"out/scaled{suffix}"), gain * values)
    assert np.array_equal(unweave.read(f"out/odd{suffix}"), values % 2)
    assert json.loads(Path("out/summary.json").read_text())["corner"] == gain * values[-1, -1, -1]


@pytest.mark.parametrize("suffix", [".tif", ".ome.zarr", ".nii.gz", ".npy", ".mrc", ".h5"])
def test_maps_share_their_blocks(run, suffix):
    assert run("a.tif", "--format", suffix) == (0, [])
    assert is_lazy(toy_command.opened[0].data) and worked() == BLOCKS
    assert_whole(suffix)


def test_what_fits_is_read_and_goes_to_the_device(run):
    need_module("torch")
    assert run("a.tif", "--device", "torch:cpu", memory=None) == (0, [])
    assert type(toy_command.opened[0].data).__module__ == "torch"
    assert_whole()


def test_whole_planes_are_unpacked_once_and_a_mask_stays_lazy(run):
    tifffile.imwrite("packed.tif", VOLUME, compression="zlib")
    unweave.write("mask.nii.gz", VOLUME > 500)
    assert run("packed.tif", "--mask", "mask.nii.gz") == (0, [])
    image = toy_command.opened[0]
    assert is_lazy(image.mask) and image.data.chunks is image.mask.chunks is None
    assert np.array_equal(unweave.read("out/scaled.tif"), 2 * VOLUME * (VOLUME > 500))


@pytest.mark.parametrize(("by", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_goes_on(run, by, status):
    assert killed("a.tif", "--format", "zarr", by=by) == status
    assert run("a.tif", "--format", "zarr", "--quiet") == (0, [])
    assert 0 < worked() <= BLOCKS - 5
    assert_whole(".ome.zarr")
    assert json.loads(Path("out/summary.json").read_text())["fitted_before"]


def test_a_stopped_run_goes_on_with_other_blocks(run, monkeypatch):
    killed("a.tif")
    monkeypatch.setattr(toy_command, "CUTS", ((0, 32, 64), (0, 64), (0, 64, 96)))
    assert run("a.tif") == (0, [])
    assert worked() == 3
    assert_whole()


@pytest.mark.parametrize("change", ["input", "flag"])
def test_other_inputs_or_flags_start_afresh(run, change):
    killed("a.tif")
    values, gain = (VOLUME[::-1], 2) if change == "input" else (VOLUME, 3)
    if change == "input":
        unweave.write("a.tif", unweave.Image(values, (2, 1, 1), "um"))
    assert run("a.tif", "--gain", str(gain)) == (0, [])
    assert worked() == BLOCKS
    assert_whole(values=values, gain=gain)
    assert not json.loads(Path("out/summary.json").read_text())["fitted_before"]


def test_a_mistyped_command_costs_no_blocks_and_finished_maps_are_kept(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(toy_command, "corner", lambda _: signal.raise_signal(signal.SIGINT))
        assert run("a.tif")[0] == 130
    assert run("a.tif", "--spacing", "1,2")[0] == 2
    assert (run("a.tif"), worked()) == ((0, []), 0)
    assert_whole()


def test_one_run_has_the_folder(run):
    with Destination(Path("out")).open() as results:
        status, lines = run("a.tif")
        assert (status, len(lines)) == (2, 1) and "another run" in lines[0]
        results.path("mine.txt").write_text("whole")
    assert Path("out/mine.txt").read_text() == "whole"


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--memory", "100MB"], "too little"),
        (["--memory", "4"], "with its unit"),
        (["--device", "tpu"], "device must be"),
        (["--device", "cuda:99"], "cpu"),
    ],
)
def test_what_cannot_be_had_is_refused_before_the_work(run, flags, phrase):
    status, lines = run("a.tif", *flags)
    assert (status, len(lines)) == (2, 1) and phrase in lines[0]
    assert not Path("out").exists()


def test_a_bad_address_is_refused(tmp_path):
    """In a process of its own, as a client that fails to connect stays Dask's default."""
    flags = ["segment", "a.tif", "-o", "out", "--scheduler", "nonsense://"]
    command = [sys.executable, "-m", "unweave", *flags]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "no Dask scheduler" in done.stderr


def test_the_process_takes_its_own_share_of_the_memory(monkeypatch):
    monkeypatch.setattr(resources, "_share_heaps", lambda: None)
    with resources.Limits("4GB").in_force():
        assert 3e9 < memory.budget() < 3.6e9


def test_a_log_shows_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_LOG_EVERY", 5)
    times = iter([0, 0, 60])
    monkeypatch.setattr(terminal, "monotonic", lambda: next(times))
    display = terminal._Display()
    display("Mapping", 0, 8)
    display("Mapping", 2, 8)
    assert capsys.readouterr().err == "Mapping: 2/8, 0:03:00 left\n"


def test_a_cluster_gives_the_same_though_a_worker_is_killed(run, monkeypatch, tmp_path):
    from distributed import LocalCluster

    tifffile.imwrite("packed.tif", VOLUME, compression="zlib")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "silence_logs": 60}
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    with LocalCluster(dashboard_address=None, env={"TOY_SIGNAL": "9"}, **options) as cluster:
        monkeypatch.chdir(tmp_path)
        flags = ["--scheduler", cluster.scheduler_address, "--format", "zarr", "--quiet"]
        assert run("packed.tif", *flags, memory=None)[0] == 0
    processes = set(Path("blocks.txt").read_text().split())
    assert Path("signalled").exists() and str(os.getpid()) not in processes
    assert_whole(".ome.zarr")
    assert not list(Path("out").rglob("*.partial"))
