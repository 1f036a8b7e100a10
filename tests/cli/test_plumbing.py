"""What every command shares, tried on a small command that doubles its inputs."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import typer

import unweave
from unweave import cli
from unweave._core import progress, threadpool
from unweave.cli import terminal
from unweave.cli.inputs import Reading
from unweave.cli.options import Inputs, command
from unweave.cli.output import Destination, check_file

VOLUME = np.random.default_rng(0).integers(1, 999, (4, 5, 6)).astype(np.uint16)


@pytest.fixture
def double(monkeypatch, tmp_path, capsys):
    """Runs the command in a folder that holds `a.tif`; gives its status and its error lines."""

    @command
    def _double(inputs: Inputs, output: Destination, reading: Reading, maps: int = 1) -> None:
        with output.open(inputs, writes=["map-*"]) as results:
            for path, folder in results.batch:
                image = reading.open(path)
                run.opened.append(image)
                for n in range(maps):
                    folder.write(f"map-{n}", np.float32(2) * image.data, like=image)
                    progress.report("Doubling [bold]", n, maps)
                    run.after_map()
                folder.summary({"peak": image.data.max(), "none": np.nan}, used=threadpool.count())

    def run(*arguments):
        run.opened = []
        return cli.run(list(arguments)), capsys.readouterr().err.splitlines()

    run.after_map = lambda: None
    app = typer.Typer(pretty_exceptions_enable=False)
    app.command()(_double)
    monkeypatch.setattr(cli, "app", app)
    monkeypatch.chdir(tmp_path)
    unweave.write("a.tif", unweave.Image(VOLUME, (2, 1, 1), "um"))
    return run


def tree(folder="out"):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes()
        for p in Path(folder).rglob("*")
        if p.is_file()
    }


def assert_one_line(result, phrase):
    status, lines = result
    assert (status, len(lines)) == (2, 1)
    assert phrase in lines[0]


def test_a_run_writes_maps_and_a_summary(double):
    assert double("a.tif", "-o", "out", "--threads", "1") == (0, [])
    summary = json.loads(tree()["summary.json"])
    assert set(tree()) == {"map-0.tif", "summary.json"}
    assert (summary["version"], summary["files"]) == (unweave.__version__, ["map-0.tif"])
    assert (summary["peak"], summary["none"]) == (VOLUME.max(), None)
    assert summary["settings"].items() >= {"maps": 1, "used": 1, "mask": None}.items()
    result = unweave.read("out/map-0.tif")
    assert np.array_equal(result, VOLUME * 2)
    assert (result.spacing, result.unit) == ((2, 1, 1), "um")


@pytest.mark.parametrize(
    ("name", "flags", "suffix"),
    [
        ("b.png", [], ".tif"),
        ("b.nii.gz", [], ".nii.gz"),
        ("b.OME.TIF", [], ".ome.tif"),
        ("b.zarr", [], ".ome.zarr"),
        ("b.npy", ["--format", "nifti"], ".nii.gz"),
        ("b.mrc", ["--format", ".h5"], ".h5"),
    ],
)
def test_the_format_of_maps(double, name, flags, suffix):
    unweave.write(name, VOLUME[0])
    assert double(name, "-o", "out", *flags)[0] == 0
    assert np.array_equal(unweave.read(f"out/map-0{suffix}"), VOLUME[0] * 2)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--format", "png"], "round"),
        (["--format", "gif"], "--format takes"),
        (["--format", "sgy"], "SEG-Y input"),
        (["--spacing", "1,2"], "1 or 3 positive"),
        (["--spacing", "1,0,nan"], "positive"),
        (["--spacing", "wide"], "numbers"),
        (["--unit", "ms"], "cannot convert"),
        (["--threads", "0"], "--threads"),
        (["--time", "3"], "--time"),
        (["--series", "3"], "--series"),
        (["--mask", "no\nsuch [red].tif"], "[red].tif"),
        (["--colour"], "--colour"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(double, flags, phrase):
    assert_one_line(double("a.tif", "-o", "new/out", *flags), phrase)
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("flags", "spacing", "unit"),
    [
        (["--spacing", "3,2,1", "--unit", "micron"], (3, 2, 1), "um"),
        (["--spacing", "0.5"], (0.5, 0.5, 0.5), "um"),
        (["--unit", "nm"], (2000, 1000, 1000), "nm"),
    ],
)
def test_spacing_and_unit(double, flags, spacing, unit):
    unweave.write("mask.tif", VOLUME > 500, like=unweave.read("a.tif"))
    double("a.tif", "-o", "out", "--mask", "mask.tif", *flags)
    assert (double.opened[0].spacing, double.opened[0].unit) == (spacing, unit)
    assert np.array_equal(double.opened[0].mask, VOLUME > 500)


def test_a_mask_of_the_inputs_kind_is_laid_out_as_the_input(double):
    VOLUME.tofile("a.raw")
    (VOLUME > 500).tofile("mask.raw")
    flags = ["--shape", "4,5,6", "--dtype", "uint16", "--axes", "xyz", "--mask", "mask.raw"]
    assert double("a.raw", "-o", "out", *flags) == (0, [])
    assert np.array_equal(double.opened[0].mask, double.opened[0].data > 500)


def test_nothing_is_overwritten_without_force(double):
    double("a.tif", "-o", "out")
    earlier = tree()
    assert_one_line(double("a.tif", "-o", "out"), "--force")
    Path("out/summary.json").unlink()
    assert_one_line(double("a.tif", "-o", "out"), "map-0.tif exists")
    assert not double.opened
    assert tree()["map-0.tif"] == earlier["map-0.tif"]


def test_force_clears_the_same_scans_files_and_nothing_else(double):
    double("a.tif", "a.tif", "-o", "out", "--format", "zarr")
    double("a.tif", "-o", "out", "--maps", "3", "--force")
    Path("out/map-7.tif").write_text("mine")
    assert double("out/map-2.tif", "-o", "out", "--force") == (0, [])
    assert {p.name for p in Path("out").iterdir()} == {
        "a",
        "a-2",
        "map-0.tif",
        "map-2.tif",
        "map-7.tif",
        "summary.json",
    }


def test_an_input_is_never_replaced(double):
    double("a.tif", "-o", "out")
    earlier = tree()
    assert_one_line(double("out/map-0.tif", "-o", "out", "--force"), "is an input")
    assert_one_line(double("a.tif", "--mask", "out/map-0.tif", "-o", "out", "--force"), "an input")
    assert tree() == earlier


def test_a_summary_cannot_point_outside_its_folder(double):
    Path("out/notes").mkdir(parents=True)
    for name in ("keep.txt", "out/notes/keep.txt"):
        Path(name).write_text("mine")
    files = ["../keep.txt", str(Path("keep.txt").absolute()), ".", "notes"]
    Path("out/summary.json").write_text(json.dumps({"program": "unweave", "files": files}))
    assert double("a.tif", "-o", "out", "--force") == (0, [])
    assert Path("keep.txt").read_text() == Path("out/notes/keep.txt").read_text() == "mine"


def test_several_inputs_get_a_folder_each(double):
    names = ["a.tif", "A.npy", "a-2.nii.gz"]
    for n, name in enumerate(names):
        unweave.write(name, VOLUME + n)
    assert double(*names, "-o", "out") == (0, [])
    for n, name in enumerate(["a/map-0.tif", "A-3/map-0.npy", "a-2/map-0.nii.gz"]):
        assert np.array_equal(unweave.read(f"out/{name}"), (VOLUME + n) * 2)
    assert json.loads(tree()["A-3/summary.json"])["files"] == ["map-0.npy"]
    assert set(json.loads(tree()["summary.json"])["files"]) == set(tree()) - {"summary.json"}


@pytest.mark.parametrize("folder", ["a.tif", "a.tif/out"])
def test_an_unwritable_folder_is_found_before_the_work(double, folder):
    assert_one_line(double("a.tif", "-o", folder), "-o")
    assert not double.opened


@pytest.mark.parametrize(
    ("stop", "status"), [(KeyboardInterrupt(), 130), (OSError(28, "No space left on device"), 2)]
)
def test_a_stopped_run_leaves_the_earlier_one_whole(double, stop, status):
    double("a.tif", "-o", "out", "--maps", "2")
    earlier = tree()

    def fail():
        raise stop

    double.after_map = fail
    assert double("a.tif", "-o", "out", "--force", "--spacing", "7")[0] == status
    assert tree() == earlier


@pytest.mark.skipif(os.name != "posix", reason="uses SIGKILL")
def test_a_killed_run_shows_no_file_and_is_swept_up(double):
    code = """
import os, pathlib
from unweave.cli.output import Destination
with Destination(pathlib.Path("out")).open() as results:
    results.path("map-0.tif").write_text("half")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert not list(Path("out").glob("[!.]*"))
    assert double("a.tif", "-o", "out") == (0, [])
    assert set(tree()) == {"map-0.tif", "summary.json"}


def test_progress_goes_to_standard_error_unless_quiet(double, monkeypatch):
    monkeypatch.setattr(terminal, "_LOG_EVERY", -1)
    assert "Doubling [bold]: 0/1" in double("a.tif", "-o", "log")[1]
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    assert "Doubling [bold]" in "".join(double("a.tif", "-o", "terminal")[1])
    assert double("a.tif", "-o", "quiet", "--quiet") == (0, [])


def test_check_file(tmp_path):
    (tmp_path / "a").write_text("mine")
    check_file(tmp_path / "a", force=True)
    for path, force, phrase in [("a", False, "--force"), ("a/b", True, "cannot write")]:
        with pytest.raises(unweave.InputError, match=phrase):
            check_file(tmp_path / path, force=force)
    with pytest.raises(unweave.InputError, match="is an input"):
        check_file(tmp_path / "a", force=True, inputs=[tmp_path / "a"])


def test_a_failed_task_is_raised_only_when_no_other_is_running():
    begun, ended = threading.Event(), []

    def task(number):
        if number:
            begun.set()
            time.sleep(0.05)
            ended.append(number)
        else:
            begun.wait(5)
            raise KeyError

    with unweave.threads(2), pytest.raises(KeyError):
        threadpool.parallel(task, range(2))
    assert ended == [1]
