"""Runs on several scans, and what a kill or a file in use leaves of an output folder."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import typer
from weaves import halves, rock

import unweave
from unweave import blocks, cli
from unweave._core.arrays import is_lazy
from unweave._core.volume import Volume
from unweave.cli import resources, stage
from unweave.cli.inputs import Reading
from unweave.cli.options import Inputs, blockwise
from unweave.cli.output import Destination

posix = pytest.mark.skipif(os.name != "posix", reason="forks and kills")


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    """Runs a command line beside four scans; gives its status and its error lines."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(resources, "_share_heaps", lambda: None)
    for seed, name in enumerate("abcd"):
        unweave.write(f"{name}.tif", rock((64, 64), seed=seed))
    return lambda line: (cli.run(line.split()), capsys.readouterr().err.splitlines())


def tree(folder="out"):
    """What a user sees in a folder."""
    files = (p.relative_to(folder) for p in Path(folder).rglob("*") if p.is_file())
    return {p.as_posix(): (folder / p).read_bytes() for p in files if p.parts[0][0] != "."}


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


def test_force_leaves_other_scans_alone(run):
    run("segment a.tif b.tif -o out")
    earlier = tree()
    assert run("segment c.tif d.tif -o out --model out/model.unweave --force") == (0, [])
    assert run("segment c.tif -o out --model out/model.unweave --force") == (0, [])
    assert run("segment c.tif d.tif -o out --model out/model.unweave --force --format npy")[0] == 0
    del earlier["summary.json"]
    assert tree().items() >= earlier.items()
    assert {"labels.tif", "c/labels.npy"} <= set(tree()) and "c/labels.tif" not in tree()


@pytest.mark.parametrize("command", ["segment", "decompose", "soar learn"])
@pytest.mark.parametrize("order", ["a.tif b.tif {}", "{} a.tif b.tif"])
@pytest.mark.parametrize("bad", ["cut.tif", "missing.tif", "nan.tif"])
def test_a_bad_input_is_named_and_the_good_are_written(run, command, order, bad):
    Path("cut.tif").write_bytes(Path("a.tif").read_bytes()[:5000])
    unweave.write("nan.tif", np.full((64, 64), np.nan, np.float32))
    status, lines = run(f"{command} {order.format(bad)} -o out -q")
    assert status == 2 and bad in lines[0]
    assert lines[1:] == [f"unweave: 2 of 3 inputs are done. Left out: {bad}"]
    assert {name.split("/")[0] for name in tree() if "/" in name} == {"a", "b"}
    assert list(summary()["failed"]) == [bad]
    assert set(summary()["files"]) == set(tree()) - {"summary.json"}


def test_a_cut_off_file_is_named_before_any_work(run, monkeypatch, capsys):
    Path("cut.tif").write_bytes(Path("a.tif").read_bytes()[:5000])
    monkeypatch.setattr("unweave.segmentation.api.segment", lambda *_, **__: sys.exit())
    with pytest.raises(SystemExit):
        run("segment a.tif b.tif cut.tif -o out")
    assert "cut.tif" in capsys.readouterr().err


def test_a_wrong_flag_is_one_line_for_all(run):
    status, lines = run("segment a.tif b.tif c.tif -o out --classes 99")
    assert (status, len(lines)) == (2, 1) and not Path("out").exists()


@pytest.mark.parametrize(
    "flags", ["--model c.tif --model d.tif", "--mask=c.tif --mask d.tif", "-ob"]
)
def test_a_flag_given_twice_is_refused(run, flags):
    status, (line,) = run(f"segment a.tif b.tif -o out {flags}")
    assert status == 2 and "is given 2 times" in line


def test_a_flag_that_takes_several_values_gets_each(run):
    unweave.write("woven.tif", halves((96, 96)))
    assert run("decompose woven.tif -o out --remove 1 --remove 2 -q -q") == (0, [])
    assert unweave.read("out/cleaned.tif").data.std() < 0.2


def test_a_mask_that_hides_nothing_is_remarked_on(run):
    unweave.write("mask.tif", np.eye(64, dtype="u1") + 1)
    status, (line,) = run("segment a.tif -o out --mask mask.tif")
    assert status == 0 and "mask.tif hides nothing" in line
    assert "hides nothing" in summary()["notes"][0]
    assert b"hides nothing" in tree()["report.html"]


@pytest.mark.parametrize("command", ["segment", "decompose"])
def test_too_little_memory_names_the_users_figure_and_one_that_does(run, command):
    np.save("large.npy", np.tile(rock((64, 64)), (24, 24)))
    status, (line,) = run(f"{command} large.npy -o out --memory 500MB")
    assert status == 2 and line.startswith("unweave: --memory 500MB is too little")
    assert run(f"{command} large.npy -o out --memory {line.split()[-1]}") == (0, [])


def stage_of(path):
    Path("out").mkdir(exist_ok=True)
    with stage.staged(Path("out"), {}, [Path(path).resolve()]) as found:
        return found.root


@pytest.mark.parametrize("header", ["scan.nhdr", "scan.nxs"])
def test_a_killed_run_starts_afresh_if_data_in_a_subfolder_has_changed(run, header):
    Path("data").mkdir()
    Path("scan.nhdr").write_text(
        "NRRD0004\ntype: uint8\ndimension: 2\nsizes: 8 8\nencoding: raw\ndata file: data/a.raw\n"
    )
    with h5py.File("scan.nxs", "w") as file:
        file["entry/data/data"] = h5py.ExternalLink("data/a.h5", "data")
    names = []
    for time in (1, 2):
        np.full((8, 8), time, "u1").tofile("data/a.raw")
        unweave.write("data/a.h5", np.full((8, 8), time, "u1"))
        for name in ("data/a.raw", "data/a.h5"):
            os.utime(name, (time, time))
        names += [stage_of(header), stage_of(header)]
    assert names[0] == names[1] != names[2]


def test_a_killed_run_goes_on_past_files_that_are_not_read(run):
    Path("slices").mkdir()
    for number in range(3):
        shutil.copy("a.tif", f"slices/{number}.tif")
    before = stage_of("slices")
    for name in (".DS_Store", "Thumbs.db", "notes.txt"):
        Path("slices", name).write_text("new")
    assert stage_of("slices") == before


@posix
def test_a_scheduler_that_dies_is_one_line(run):
    code = """
import sys
from distributed import LocalCluster
from unweave import cli
from unweave.blocks import running

if __name__ == "__main__":
    cluster = LocalCluster(n_workers=0, dashboard_address=None, host="127.0.0.1", silence_logs=60)
    running._PATIENCE = 0.1
    running._log.warning = lambda *_: cluster.sync(cluster.scheduler.close)
    sys.exit(cli.run(["segment", "a.tif", "-qo", "out", "--scheduler", cluster.scheduler_address]))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "scheduler has stopped answering" in done.stderr


@blockwise
def scale(
    inputs: Inputs, output: Destination, reading: Reading, maps: int = 1, by: int = 1
) -> None:
    with output.open(inputs, writes=["map-*"]) as results:
        for path, folder in results.batch:
            image = reading.open(path, cost=100)
            values = image.data
            if is_lazy(values):
                layout = blocks.Layout(((0, 64, 128), (0, 128)), (0, 0), 1, 1)
                volume, kinds = Volume.of(image), [blocks.Output("f4")]
                (values,) = blocks.map_blocks(lambda scan, _: [scan.data[0]], volume, layout, kinds)
            folder.write_all({f"map-{n}": by * values for n in range(maps)}, image)
            folder.summary({})


@pytest.fixture(params=itertools.product(["a.npy", "a.npy b.npy"], [None, "1MB"]), ids=str)
def rerun(request, run, monkeypatch):
    """A run that replaces some of the folder, with all that the folder holds before and after."""
    app = typer.Typer(pretty_exceptions_enable=False)
    app.command()(scale)
    monkeypatch.setattr(cli, "app", app)
    inputs, memory = request.param
    for name in "abcd":
        np.save(name, np.full((128, 128), ord(name), "f4"))

    def again():
        with unweave.memory(memory):
            return run(f"{inputs} -o out --maps 2 --by 2 --force --threads 1")

    def reset():
        shutil.rmtree("out")
        shutil.copytree("old", "out")

    run("c.npy d.npy -o out")
    run(f"{inputs} -o out --maps 3 --force")
    Path("out/mine.txt").write_text("mine")
    shutil.copytree("out", "old")
    assert again() == (0, [])
    old, new = tree("old"), tree()
    assert all(new[name] == old[name] for name in old if name[:2] in ("c/", "d/", "mi"))
    reset()
    return again, reset, old, new


def of_scan(files, folder):
    own = {Path(name): data for name, data in files.items() if name != "mine.txt"}
    return {name: data for name, data in own.items() if name.parent == Path(folder)}


@posix
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_kill_at_any_moment_mixes_nothing(rerun):
    """The process dies just before its nth step on the disk, for random n and each late one."""
    again, reset, old, new = rerun

    def dies_at(moment):
        if not (child := os.fork()):
            steps = itertools.count()

            def step(event, _):
                changes = event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")
                if changes and next(steps) == moment:
                    os._exit(9)

            sys.addaudithook(step)
            threads = sys.modules.get("dask.threaded")
            if threads:  # its threads did not survive the fork
                threads.pools.clear()
            os._exit(again()[0])
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9

    rng, moment, seen = np.random.default_rng(0), 0, set()
    while dies_at(moment):
        left = tree()
        for folder in ("", "a", "b", "c", "d"):
            now, before, after = (of_scan(files, folder) for files in (left, old, new))
            assert now.items() <= before.items() or now.items() <= after.items()
            if Path(folder, "summary.json") in now or folder in ("c", "d"):
                assert now in (before, after)
        stage.recover(Path("out"))
        assert tree() in (old, new)
        seen.add((left == old, tree() == old))
        assert again()[0] == 0 and tree() == new and not list(Path("out").glob(".*"))
        reset()
        moment += int(rng.integers(1, 5)) if left == old else 1
    assert seen == {(True, True), (False, True), (False, False)}


def test_a_file_that_cannot_be_replaced_leaves_all_as_it_was(rerun, monkeypatch):
    again, _, old, new = rerun
    rename = Path.rename
    for name in (name for name in old if new.get(name) != old[name]):
        held = Path("out", name).absolute()

        def unless_open(source, target, held=held):
            if held in (source, target):
                raise PermissionError(13, "In use", str(source), None, str(target))
            return rename(source, target)

        monkeypatch.setattr(Path, "rename", unless_open)
        status, (line,) = again()
        assert status == 2 and f"{Path('out', name)}: cannot be replaced" in line
        assert tree() == old
