"""Commands and files under Windows' rules."""

import gc
import json
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import toy_command
from stand_ins import windows
from weaves import halves

import unweave
from unweave import cli

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in reads /proc")

VOLUME = np.random.default_rng(0).integers(1, 999, (64, 64, 96)).astype(np.uint16)
SUFFIXES = [".tif", ".ome.tif", ".ome.zarr", ".nii", ".nii.gz", ".nrrd", ".npy", ".mrc", ".h5"]


@pytest.fixture(autouse=True)
def touched(monkeypatch, tmp_path):
    """The collector is off, so that it cannot happen to close a file in time."""
    monkeypatch.chdir(tmp_path)
    gc.disable()
    yield windows.enforce(monkeypatch)
    gc.enable()


def published():
    """What is in the output folder, and what should be."""
    listed = json.loads(Path("out/summary.json").read_text())["files"]
    return {path.name for path in Path("out").iterdir()}, {"summary.json", *listed}


def test_the_stand_in_refuses_what_windows_does():
    Path("folder").mkdir()
    np.save("folder/a.npy", VOLUME)
    mapped = np.load("folder/a.npy", mmap_mode="r")
    for forbidden in (Path("folder/a.npy").unlink, lambda: Path("folder").rename("other")):
        with pytest.raises(PermissionError):
            forbidden()
    del mapped
    Path("folder/a.npy").unlink()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_blocks_are_published_over_earlier_ones(suffix, monkeypatch, touched):
    monkeypatch.setattr(cli, "app", toy_command.app)
    unweave.write(f"a{suffix}", VOLUME)
    for gain in "23":
        with unweave.memory("1MB"):
            assert cli.run([f"a{suffix}", "-o", "out", "--force", "--gain", gain]) == 0
    found, expected = published()
    assert found == expected
    (name,) = Path("out").glob("scaled.*")
    assert np.array_equal(unweave.read(name), 3 * VOLUME)
    assert max(map(len, touched)) <= len(str(Path("out").absolute())) + (
        110 if "zarr" in suffix else 80
    )


@pytest.mark.parametrize(
    "command", ["decompose", "segment", "orient", "destripe", "soar learn", "soar motion a.tif"]
)
def test_a_command_leaves_only_its_results(command):
    unweave.write("a.tif", halves((96, 96)))
    for _ in range(2):
        assert cli.run([*command.split(), "a.tif", "-o", "out", "--force"]) == 0
    found, expected = published()
    assert found == expected


def test_a_result_that_is_open_elsewhere_stays(capsys):
    unweave.write("a.tif", halves((96, 96)))
    assert cli.run(["segment", "a.tif", "-o", "out"]) == 0
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    with Path("out/labels.tif").open("rb"):
        assert cli.run(["segment", "a.tif", "-o", "out", "--force"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "labels.tif" in line and "close it" in line
    assert {path: path.read_bytes() for path in Path("out").glob("[!.]*")} == before


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".sgy"])
def test_a_file_is_replaced_by_what_is_lazily_made_of_it(suffix):
    path = Path(f"a{suffix}")
    unweave.write(path, VOLUME.astype(np.float32)) if suffix != ".sgy" else write_segy(path)
    image = unweave.read(path, lazy=True)
    before = np.asarray(image.data)
    unweave.write(path, da.from_array(image.data, 32, name=False)[::-1], like=image)
    assert np.array_equal(unweave.read(path), before[::-1])
    assert list(Path().iterdir()) == [path]


def write_segy(path):
    pytest.importorskip("segyio").tools.from_array3D(str(path), VOLUME[:8, :8].astype(np.float32))
