"""``unweave orient``, and how ``decompose`` points to it."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from strands import degrees, noisy, normal_at, rods, waves

import unweave
from unweave import cli
from unweave.report import angles


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


def rows(name):
    return list(csv.DictReader(Path("out", name).read_text().splitlines()))


def test_an_image_gets_maps_tables_and_a_report(capsys):
    unweave.write("a.tif", unweave.Image(waves((80, 100), normal_at(60)), (0.5, 0.5), "um"))
    assert cli.run(["orient", "a.tif", "-o", "out", "--profile", "x", "--bins", "18"]) == 0
    assert "60.0°" in capsys.readouterr().out
    angle = unweave.read("out/angle.tif")
    assert angle.spacing == (0.5, 0.5) and np.median(angle.data) == pytest.approx(60, abs=0.2)
    assert summary()["wavelength"] == pytest.approx(4, rel=0.02)
    assert float(rows("tensor.csv")[0]["A_yy"]) == pytest.approx(0.75, abs=0.005)
    assert max(rows("histogram.csv"), key=lambda row: float(row["share"]))["angle"] == "60"
    assert [row["position"] for row in rows("profile.csv")][::99] == ["0", "49.5"]
    page = Path("out/report.html").read_text()
    assert all(f"<h2>{title}</h2>" in page for title in ("Key", "Rose", "Profile"))
    pixels = np.asarray(Image.open("out/directions.png"), float)[100:300, 450:750]
    assert pixels.mean((0, 1)).argmax() == 1  # green at 60°


@pytest.mark.parametrize("memory", [None, "45MB"])
def test_a_volume_is_counted_in_one_class_whole_or_by_blocks(memory):
    fibres = np.concatenate([rods((24, 32, 300), axis, 30) for axis in ((1, 0, 0), (0, 1, 0))], 2)
    unweave.write("a.nrrd", noisy(fibres))
    labels = (fibres > 0.5) * (1 + (np.arange(600) >= 300))
    unweave.write("labels.nrrd", labels.astype(np.uint8))
    where = ["--where", "labels.nrrd", "--label", "2"]
    with unweave.memory(memory):
        assert cli.run(["orient", "a.nrrd", "-o", "out", *where, "--threads", "1"]) == 0
    field = unweave.orient(noisy(fibres))
    np.testing.assert_allclose(summary()["tensor"], field.tensor(labels == 2), atol=1e-4)
    axis = np.array([unweave.read(f"out/axis-{letter}.nrrd").data for letter in "zyx"])
    assert degrees(axis, field.axis)[fibres > 0.5].max() < 0.1
    assert summary()["angle"] == pytest.approx(90, abs=1)
    assert "Pole figure" in Path("out/report.html").read_text()


def test_a_batch_with_crossings_a_flat_image_and_a_bad_one(capsys):
    unweave.write("two.tif", sum(waves((90, 90), normal_at(angle)) for angle in (10, 70)))
    unweave.write("flat.tif", np.zeros((20, 20), np.uint8))
    unweave.write("volume.tif", waves((9, 20, 20), (1, 1, 1)))
    assert cli.run(["orient", "two.tif", "flat.tif", "volume.tif", "-o", "out", "--crossings"])
    assert "2D only" in capsys.readouterr().err
    assert np.isfinite(unweave.read("out/two/second-x.tif").data).mean() > 0.95
    assert summary("out/flat")["order"] is None and not Path("out/volume").exists()


def test_sheets_are_pointed_to_their_normals_and_a_unit_stays_text(capsys):
    unweave.write("a.tif", waves((30, 30, 30), (1, 0, 0)))
    assert cli.run(["orient", "a.tif", "-o", "hint"]) == 0
    assert "mostly sheets" in capsys.readouterr().out
    flags = ["--of", "normal", "--spacing", "2", "--unit", "=<b>"]
    assert cli.run(["orient", "a.tif", "-o", "out", *flags]) == 0
    assert abs(summary()["elevation"]) > 89 and rows("tensor.csv")[0]["length_unit"] == "'=<b>"
    assert "<b>" not in Path("out/report.html").read_text()


@pytest.mark.parametrize("flags", [["--label", "1"], ["--profile", "z"], ["--bins", "1"]])
def test_wrong_flags_write_nothing(flags, capsys):
    unweave.write("a.tif", waves((30, 30), (1, 0)))
    assert cli.run(["orient", "a.tif", "-o", "out", *flags])
    assert flags[0][2:] in capsys.readouterr().err and not Path("out").exists()


@pytest.mark.parametrize("bins", [5, 36])
def test_a_uniform_spread_has_a_pole_figure_of_density_one(bins):
    field = unweave.orient(noisy(np.zeros((64, 64, 64))))
    field.axis[...] = noisy(np.zeros(field.axis.shape), 1)
    field.axis[...] /= np.linalg.norm(field.axis, axis=0)
    svg, peak = angles.pole_figure(field.histogram(np.ones((64,) * 3), bins=bins).joint)
    assert 1 <= peak < 1.1 + bins / 36 and ElementTree.fromstring(svg).tag == "svg"


@pytest.mark.parametrize("sigma", [(2, 2), (2, 3), (3, 2, 2)])
def test_grains_have_an_anisotropy_and_point_to_orient(sigma, capsys):
    shape = (256, 256) if len(sigma) == 2 else (64, 64, 64)
    unweave.write("a.tif", ndimage.gaussian_filter(noisy(np.zeros(shape), 1), sigma))
    assert cli.run(["decompose", "a.tif", "-o", "out"]) == 0
    printed, (pattern,) = capsys.readouterr(), summary()["patterns"]
    assert pattern["kind"] == "grains" and "unweave orient" in printed.out
    if max(sigma) == min(sigma):
        assert pattern["anisotropy"] < 0.05 and "longest" not in printed.out
    else:
        assert 0.15 < pattern["anisotropy"] < 0.4 and "longest along" in printed.out
        assert pattern["axes"][0][np.argmax(sigma)] > 0.99
