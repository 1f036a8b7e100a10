import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from needs import need_module
from scipy import ndimage
from skimage import data

import unweave
from unweave import Image, cli, soar

GRASS = data.grass()[:64, :70]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    unweave.write("a.nrrd", Image(GRASS, (2, 0.5), "mm", origin=(1, 2, 0)))
    unweave.write("b.png", np.roll(GRASS, 2, axis=1))


def run(line):
    return cli.run(["soar", *line.split()])


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_learn_then_use_the_codebook(tmp_path):
    assert run("learn a.nrrd b.png -o out --codewords 6 --token tee --scales 1,2 --synthesis") == 0
    book = soar.Codebook.load("out/codebook.unweave")
    assert (book.token, book.n_codewords) == (soar.Token.tee(3), 6)
    classes = unweave.read("out/a/classes-scale-2.nrrd")
    assert classes.spacing == (2, 0.5)
    assert np.array_equal(classes.data, book.assign(GRASS)[1])
    assert len(rows(tmp_path / "out/b/histogram.csv")) == 7
    assert json.loads((tmp_path / "out/summary.json").read_text())["settings"]["rule"] == "unit"
    assert run("learn a.nrrd -o again --model out/codebook.unweave --level 1") == 0
    assert unweave.read("again/classes-scale-1.nrrd").data.max() == 2
    assert run("learn a.nrrd -o more --start out/codebook.unweave --codewords 9") == 0
    assert soar.Codebook.load("more/codebook.unweave").n_codewords == 9


@pytest.mark.parametrize(
    ("memory", "flags"),
    [
        ("2MB", "--scales 1,2 --max-tokens 4000"),
        (None, "--model whole/codebook.unweave --device torch:cpu"),
        ("2MB", "--model whole/codebook.unweave --device torch:cpu"),
    ],
)
def test_learn_by_blocks_or_on_a_device(memory, flags, tmp_path):
    if "torch" in flags:
        need_module("torch")
    image = data.grass()[:300, :400]
    unweave.write("large.tif", image)
    unweave.write("mask.tif", np.tri(300, 400, 150, np.uint8))
    line = "learn large.tif --mask mask.tif --synthesis"
    assert run(f"{line} -o whole --scales 1,2 --max-tokens 4000") == 0
    with unweave.memory(memory):
        assert run(f"{line} -o out {flags}") == 0
    for name in "classes-scale-1.tif", "classes-scale-2.tif", "synthesis.tif":
        found, wanted = (unweave.read(f"{folder}/{name}").data for folder in ("out", "whole"))
        assert found.dtype == wanted.dtype
        assert np.isclose(found, wanted, atol=0.05).mean() > 0.999
    assert "Classes at scale 2" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("flag", "rotation"), [("", "fixed"), ("--rotation any", "any")])
def test_classify_from_a_folder_for_each_class(tmp_path, flag, rotation):
    for name, texture in (("=brick", data.brick()), ("grass", data.grass())):
        (tmp_path / "train" / name).mkdir(parents=True)
        (tmp_path / "train" / name / "notes.txt").write_text("not an image")
        for i in (1, 2):
            unweave.write(f"train/{name}/{i}.png", texture[100 * i :][: 60 + i, :64])
    assert run(f"classify --train train -o fit --codewords 16 {flag}") == 0
    assert soar.Classifier.load("fit/classifier.unweave").rotation == rotation
    assert run("classify a.nrrd --model fit/classifier.unweave -o out --rotation any") == 2
    assert run("classify a.nrrd --model fit/classifier.unweave -o out") == 0
    name, best, _, second, _ = rows(tmp_path / "out/predictions.csv")[1]
    assert (name, best, second) == ("a.nrrd", "grass", "'=brick")


def test_motion(tmp_path):
    assert run("motion a.nrrd b.png -o out") == 0
    moves = [np.median(unweave.read(f"out/flow-{axis}.nrrd").data) for axis in "yx"]
    assert np.allclose(moves, [0, 2], atol=0.05)
    assert np.median(unweave.read("out/confidence.nrrd").data) > 0.8
    assert "Move along x" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_series_with_strain(tmp_path, capsys):
    ground, grid = data.gravel().astype(float), np.indices((90, 80))
    for name, stretch in ("0", 1), ("1", 1.02), ("2", 1.05):
        frame = ndimage.map_coordinates(ground, [grid[0] / stretch + 9, grid[1] + 9])
        unweave.write(f"{name}.nrrd", Image(frame, (2, 0.5), "mm"))
    unweave.write("mask.npy", grid[1] > 20)
    flags = "--strain --remove-rigid --mask mask.npy --mask-first"
    assert run(f"motion 0.nrrd 1.nrrd 2.nrrd -o out {flags}") == 0
    columns, *table = rows(tmp_path / "out/strain.csv")
    assert columns[2:] == ["strain-yy", "strain-yx", "strain-xx", "principal-1", "principal-2"]
    wanted = [[(s * s - 1) / 2, 0, 0, (s * s - 1) / 2, 0] for s in (1.02, 1.05)]
    assert np.allclose(np.array(table)[:, 2:].astype(float), wanted, atol=3e-4)
    greatest = unweave.read("out/2/principal-1.nrrd")
    assert greatest.spacing == (2, 0.5)
    assert np.array_equal(np.isfinite(greatest.data), grid[1] > 20)
    assert abs(unweave.read("out/2/flow-y.nrrd").data[:85, 21:].mean()) < 0.3
    assert "Mean strain" in capsys.readouterr().out


def test_motion_by_blocks_writes_the_same(monkeypatch):
    monkeypatch.setattr("unweave.soar.flow.thresholds.TILE", 32**2)
    assert run("motion a.nrrd b.png -o whole --strain") == 0
    monkeypatch.setattr("unweave.cli.loading.fits", lambda *_: False)
    assert run("motion a.nrrd b.png -o blocks --strain") == 0
    for name in "flow-x", "confidence", "aligned", "strain-yx", "principal-2":
        whole, blocks = (unweave.read(f"{out}/{name}.nrrd").data for out in ("whole", "blocks"))
        assert np.allclose(whole, blocks, atol=1e-6, equal_nan=True)


def test_compress_and_decompress():
    assert run("compress a.nrrd -o a.soar --stages 3") == 0
    assert run("compress a.nrrd -o a.soar") == 2
    assert run("decompress a.soar -o back.nrrd") == 0
    back = unweave.read("back.nrrd")
    assert (back.spacing, back.unit) == ((2, 0.5), "mm")
    assert np.array_equal(back.data, soar.decompress(soar.compress(GRASS, stages=3)))


@pytest.mark.parametrize(
    "line",
    [
        "learn a.nrrd -o out --token star",
        "learn a.nrrd -o out --scales 1,x",
        "learn a.nrrd -o out --model b.png",
        "learn a.nrrd -o out --model b.png --codewords 3",
        "classify a.nrrd -o out",
        "classify --train . -o out",
        "classify --train absent -o out",
        "motion a.nrrd b.png -o out --radius 0",
        "motion a.nrrd -o out",
        "motion a.nrrd b.png absent.png -o out",
        "motion a.nrrd b.png -o out --window 3",
        "motion a.nrrd b.png -o out --strain --window -1",
        "motion a.nrrd b.png -o out --mask-first",
        "compress a.nrrd -o a.nrrd --force",
        "decompress b.png -o out",
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(line, capsys, tmp_path):
    assert run(line) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_help_needs_no_numpy():
    code = "import sys; from unweave import cli; cli.run(['soar', 'learn', '--help'])"
    done = subprocess.run([sys.executable, "-c", f"{code}; exit('numpy' in sys.modules)"])
    assert done.returncode == 0
