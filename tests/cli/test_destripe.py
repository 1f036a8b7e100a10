"""``unweave destripe``."""

import json
from pathlib import Path

import numpy as np
import pytest
import skimage.data

import unweave
from unweave import cli

CLEAN = skimage.data.coins()
STRIPED = (CLEAN + np.random.default_rng(0).normal(0, 10, 384)).clip(0, 255).astype(np.uint8)


@pytest.fixture(autouse=True)
def scan(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    unweave.write("a.tif", unweave.Image(STRIPED, (0.5, 0.25), "um"))


def destripe(line):
    return cli.run(["destripe", *line.split()])


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


@pytest.mark.parametrize("suffix", ["tif", "png", "nrrd", "nii.gz"])
def test_the_result_can_take_the_inputs_place(suffix, capsys):
    unweave.write(f"b.{suffix}", unweave.read("a.tif"))
    assert not destripe(f"b.{suffix} -o out --removed")
    before, after = unweave.read(f"b.{suffix}"), unweave.read(f"out/destriped.{suffix}")
    assert (after.dtype, after.spacing, after.unit) == (np.uint8, before.spacing, before.unit)
    assert np.array_equal(after.data, unweave.destripe(before).image)
    removed = unweave.read(next(Path("out").glob("removed.*"))).data
    assert np.array_equal(after.data + removed, before.data)
    assert summary()["direction"] == [0, 1] and "lines were taken out" in capsys.readouterr().out
    assert all(word in Path("out/report.html").read_text() for word in ("Destriped", "Removed"))


def test_each_input_is_judged_alone_and_a_bad_one_is_left_out(capsys):
    unweave.write("clean.tif", CLEAN)
    Path("bad.tif").write_text("no image")
    assert destripe("a.tif clean.tif bad.tif -o out") == 2
    assert [summary(f"out/{name}")["kind"] for name in ("a", "clean")] == ["lines", None]
    assert np.array_equal(unweave.read("out/clean/destriped.tif").data, CLEAN)
    assert "clean.tif: no stripes were found" in capsys.readouterr().out


def test_flags_reach_the_library():
    assert not destripe("a.tif -o out --direction 0,1 --multiplicative --strength 0.5")
    options = {"direction": (0, 1), "multiplicative": True, "strength": 0.5}
    expected = unweave.destripe(STRIPED, **options).image
    assert np.array_equal(unweave.read("out/destriped.tif").data, expected)


@pytest.mark.parametrize("flags", ["--centre middle", "--direction 1", "--kind lines --centre 1,1"])
def test_a_bad_flag_leaves_nothing(flags):
    assert destripe(f"a.tif -o out {flags}") == 2 and not Path("out").exists()
