"""A batch of small inputs, shared among processes."""

import json
import math
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
import toy_batch
from skimage import data

import unweave
from unweave import cli
from unweave.cli import batch, loop, resources


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    """Runs a command line for which workers always pay; gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(resources, "_share_heaps", lambda: None)
    monkeypatch.setattr(loop, "_START", 1e-9)
    return lambda line: (cli.run(line.split()), *capsys.readouterr())


@pytest.fixture
def toy(run, monkeypatch):
    monkeypatch.setattr(cli, "app", toy_batch.app)
    return lambda names, flags="--threads 2": run(f"{' '.join(saved(names))} -o out {flags}")


def saved(names):
    for name in names.split():
        np.save(name, np.ones((64 if name == "large" else 8, 8)))
    return [f"{name}.npy" for name in names.split()]


def tree():
    return {p.as_posix(): p.read_bytes() for p in Path("out").rglob("*") if p.is_file()}


def summary(folder=""):
    return json.loads(Path("out", folder, "summary.json").read_text())


@pytest.mark.parametrize("command", ["decompose", "segment", "orient", "destripe", "soar learn"])
def test_workers_change_nothing(run, monkeypatch, command):
    for n in range(8):
        crop = data.brick()[50 * n :, 30 * n :][:96, :96].astype(np.float32)
        unweave.write(f"{n}.tif", crop * (np.nan if n == 5 else 1))
    line = f"{command} {' '.join(f'{n}.tif' for n in range(8))} -o out --threads 2"
    pools, at_once = [], loop._at_once
    monkeypatch.setattr(loop, "_at_once", lambda *given: pools.append(given) or at_once(*given))
    together = run(line), tree()
    shutil.rmtree("out")
    monkeypatch.setattr(loop, "_START", math.inf)
    assert (run(line), tree()) == together
    assert len(pools) == 1 and list(summary()["failed"]) == ["5.tif"]


def test_inputs_are_shared_and_come_back_in_order(toy):
    status, out, errors = toy("a b c bad-2 d e bad-1 f g", "--threads 3")
    assert (status, out.replace(".npy", "").split()) == (2, list("abcdefg"))
    assert errors.splitlines()[:2] == ["unweave: bad-2.npy is bad", "unweave: bad-1.npy is bad"]
    assert summary()["files"][:7] == [f"{name}/name.txt" for name in "abcdefg"]
    assert not list(Path("out").glob("bad*"))
    assert {summary(name)["process"] for name in "cdefg"} - {os.getpid()}
    assert [summary(name)["threads"] for name in "abcdefg"] == [3, 3, 1, 1, 1, 1, 1]
    assert not any(map(psutil.pid_exists, toy_batch.workers()))


def test_a_large_input_has_the_first_process_and_all_threads(toy, monkeypatch):
    monkeypatch.setattr(batch, "_SMALL", 64)
    assert toy("a b c d e f large g")[0] == 0
    assert toy_batch.workers()
    assert summary("large").items() >= {"process": os.getpid(), "threads": 2}.items()


@pytest.mark.parametrize(
    ("flags", "start"),
    [("--threads 1", 1e-9), ("--threads 4 --memory 1GB", 1e-9), ("--threads 4", 1e3)],
)
def test_no_worker_starts_without_room_or_enough_to_do(toy, monkeypatch, flags, start):
    monkeypatch.setattr(loop, "_START", start)
    assert toy("a b c d e f", flags)[0] == 0
    assert {summary(name)["process"] for name in "abcdef"} == {os.getpid()}


@pytest.mark.parametrize(("name", "phrase"), [("dies", "was killed"), ("full", "No space left")])
def test_a_worker_that_fails_is_one_line_and_leaves_the_earlier_run(toy, name, phrase):
    toy("a b")
    earlier = tree()
    status, _, errors = toy(f"a b {name}-1 {name}-2 {name}-3 {name}-4", "--threads 2 --force")
    assert (status, errors.count("\n")) == (2, 1) and phrase in errors
    assert ".unweave" not in errors and tree() == earlier


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("ctrl_c", [True, False])
def test_workers_end_with_a_run_that_is_stopped(toy, ctrl_c):
    Path("hold").touch()
    line = [sys.executable, toy_batch.__file__, *saved("a b c d e f"), "-qo", "out", "--threads=2"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, process_group=0) as process:
        toy_batch.wait_for(toy_batch.workers)
        if ctrl_c:
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        _, errors = process.communicate(timeout=60)  # which lasts while any worker has the pipe
    if ctrl_c:
        assert (process.returncode, errors) == (130, b"") and not Path("out").exists()
    assert not list(Path("out").glob("[!.]*"))
    Path("hold").unlink()
    assert toy("a b c d e f", "--threads 1")[0] == 0
    assert not list(Path("out").glob(".*"))
