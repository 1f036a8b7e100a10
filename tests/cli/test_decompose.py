"""``unweave decompose`` and ``unweave demo``."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from weaves import halves

import unweave
from unweave import cli

IMAGE = halves((96, 128))


@pytest.fixture(autouse=True)
def scan(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    unweave.write("a.tif", unweave.Image(IMAGE, (0.5, 0.5), "um"))


def decompose(line):
    return cli.run(["decompose", *line.split()])


def names(folder="out"):
    return {path.name for path in Path(folder).iterdir()}


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def test_a_run_writes_what_the_library_finds(capsys):
    assert decompose("a.tif -o out") == 0
    pictures = {"pattern-1.tif", "pattern-2.tif", "patterns.png", "report.html"}
    assert names() == {*pictures, "model.unweave", "summary.json"}
    found = unweave.decompose(unweave.read("a.tif"))
    for pattern, told in zip(found.patterns, summary()["patterns"], strict=True):
        written = unweave.read(f"out/pattern-{told['number']}.tif")
        assert (written.spacing, written.unit) == ((0.5, 0.5), "um")
        np.testing.assert_allclose(written.data, pattern.energy(), atol=1e-5)
        assert (told["kind"], told["unit"]) == ("stripes", "um")
        measured = [told["share"], told["wavelength"], *told["direction"]]
        assert measured == pytest.approx([pattern.share, pattern.wavelength, *pattern.direction])
    settings = summary()["settings"]
    assert (settings["distance"], settings["wavelengths"]) == ("correlation", [2, 4, 8, 16, 32])
    title, _, first, _ = capsys.readouterr().out.splitlines()
    assert title == "a.tif: 2 patterns"
    assert float(first.split()[2]) == pytest.approx(4, rel=0.05)


def test_every_flag_of_the_fit_reaches_the_model():
    method = "--patterns 3 --distance psnr --grouping paper --squared"
    bank = "--wavelengths 4,6 --orientations 4 --octaves 1.5 --angular-sigma 30"
    assert decompose(f"a.tif -o out {method} {bank}") == 0
    model = unweave.load("out/model.unweave")
    assert model.bank == unweave.FilterBank((4, 6), 4, 1.5, 30)
    assert (model.distance, model.grouping, model.squared) == ("psnr", "paper", True)
    assert len(summary()["patterns"]) == 3


@pytest.mark.parametrize("colour", [False, True])
def test_layers_add_up_and_can_be_removed(colour):
    values = np.stack([IMAGE, 2 * IMAGE, -IMAGE], -1) if colour else IMAGE
    unweave.write("b.tif", unweave.Image(values, channel_axis=-1 if colour else None))
    assert decompose("b.tif -o out --layers --remove 2 --remove 2") == 0
    first, second, residual, cleaned = (
        unweave.read(f"out/{name}.tif").data
        for name in ("layer-1", "layer-2", "residual", "cleaned")
    )
    np.testing.assert_allclose(first + second + residual, values, atol=1e-4)
    np.testing.assert_allclose(cleaned, values - second, atol=1e-4)


def test_several_inputs_and_a_saved_model_keep_the_patterns_numbers():
    unweave.write("b.npy", IMAGE * np.where(np.arange(128) < 64, 0.2, 1))
    assert decompose("a.tif b.npy -o out") == 0
    assert names() == {"a", "b", "model.unweave", "summary.json"}
    assert decompose("b.npy -o again --model out/model.unweave") == 0
    assert "model.unweave" not in names("again")
    a, b, again = (summary(folder)["patterns"] for folder in ("out/a", "out/b", "again"))
    assert [p["direction"] for p in a] == [p["direction"] for p in again]
    assert a[0]["share"] > a[1]["share"] and b[0]["share"] < b[1]["share"]
    np.testing.assert_allclose(np.load("again/pattern-2.npy"), np.load("out/b/pattern-2.npy"))


@pytest.mark.parametrize("noise", [0, 1])
def test_no_pattern_is_said_plainly(capsys, noise):
    unweave.write("b.npy", 5 + noise * np.random.default_rng(0).normal(size=(64, 64)))
    assert decompose("b.npy -o out --layers") == 0
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("b.npy: no pattern")
    assert summary()["patterns"] == []
    assert {"report.html", "patterns.png", "residual.npy"} < names()


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--model a.tif --patterns 0 --octaves 1", "leave out --patterns, --octaves"),
        ("--model a.tif", "model"),
        ("--remove 3", "a.tif has 2"),
        ("--remove 0", "--remove"),
        ("--patterns 0", "whole number"),
        ("--distance near", "rgff"),
        ("--wavelengths 4;8", "commas"),
        ("--octaves 0", "positive"),
    ],
)
def test_bad_input_gives_one_line_and_leaves_nothing(capsys, flags, phrase):
    assert decompose(f"a.tif -o out -q {flags}") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert phrase in line
    assert names(".") == {"a.tif"}


def test_a_forced_run_leaves_no_map_of_the_earlier_one():
    assert decompose("a.tif -o out --layers") == 0
    assert decompose("a.tif -o out --patterns 1") == 2
    assert decompose("a.tif -o out --patterns 1 --force") == 0
    assert {name for name in names() if name.endswith(".tif")} == {"pattern-1.tif"}


def test_the_demo_can_be_run_twice(capsys):
    assert cli.run(["demo"]) == 0
    assert cli.run(["demo", "--force"]) == 0
    assert str(Path("demo/brick/report.html")) in capsys.readouterr().out
    kinds = sorted(pattern["kind"] for pattern in summary("demo/composite")["patterns"])
    assert kinds == ["fibres", "fibres", "sheets"]
    assert unweave.read("demo/brick.tif").shape == (512, 512)
    with Image.open("demo/brick/patterns.png") as picture:
        assert picture.width > 1000


def test_a_run_imports_no_library_that_is_slow_to_start():
    code = """
import sys
from unweave import cli
status = cli.run(["decompose", "a.tif", "-o", "out"])
print(status, {"matplotlib", "skimage", "sklearn", "scipy.ndimage"} & set(sys.modules))
"""
    assert python(code) == "0 set()"


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_in_a_pool_forked_after_a_run():
    code = """
import multiprocessing
from unweave import cli
first, *rest = (["decompose", "a.tif", "-o", name, "--threads", "2"] for name in "xyz")
cli.run(first)
with multiprocessing.get_context("fork").Pool(2) as pool:
    statuses = pool.map(cli.run, rest)
    pool.close()
    pool.join()
print(statuses)
"""
    assert python(code, timeout=300) == "[0, 0]"
    assert summary("x")["patterns"] == summary("y")["patterns"] == summary("z")["patterns"]


def test_from_an_install_that_cannot_be_written_to(tmp_path):
    package = tmp_path / "site" / "unweave"
    shutil.copytree(unweave.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):  # a file in a cache's place stops even root
        module.with_name("__pycache__").touch()
    nowhere = str(package / "__pycache__" / "home")
    places = {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, "NUMBA_CACHE_DIR": ""}
    before = set(package.rglob("*"))
    code = "from unweave import cli; print(cli.run('decompose a.tif -o out'.split()), cli.__file__)"
    told = python(code, env=os.environ | places | {"PYTHONPATH": str(package.parent)})
    assert told == f"0 {package / 'cli' / '__init__.py'}"
    assert len(summary()["patterns"]) == 2
    assert set(package.rglob("*")) == before
