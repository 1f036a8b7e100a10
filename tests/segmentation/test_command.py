"""``unweave segment``."""

import csv
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from generated.solids import porous
from PIL import Image as Picture

import unweave
from unweave.cli import run
from unweave.cli.results import Folder
from unweave.segmentation import api as job


@pytest.fixture
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    unweave.write("plain.tif", porous((120, 130), (0, 1))[0])
    image, truth = porous((120, 130), (0.3, 0.7), size=30)
    unweave.write("scan.tif", image)
    return truth


def test_a_run_writes_maps_a_table_and_a_model(truth, tmp_path, capsys):
    assert run(["segment", "scan.tif", "-o", "out", "--spacing", "2", "--unit", "=um"]) == 0
    assert "2 classes by phase" in capsys.readouterr().out
    labels = unweave.read("out/labels.tif")
    assert np.mean(labels.data == truth) > 0.97
    with (tmp_path / "out/classes.csv").open() as file:
        first, _ = csv.DictReader(file)
    assert float(first["area"]) == 4 * np.sum(labels.data == 1)
    assert first["length_unit"] == "'=um"
    assert json.loads((tmp_path / "out/summary.json").read_text())["by"] == "phase"
    assert run(["segment", "scan.tif", "-o", "again", "--model", "out/model.unweave"]) == 0
    assert np.array_equal(unweave.read("again/labels.tif").data, labels.data)


def test_inputs_share_the_model_of_the_one_with_most_classes(truth):
    assert run(["segment", "plain.tif", "scan.tif", "-o", "out"]) == 0
    assert np.mean(unweave.read("out/plain/labels.tif").data == 2) > 0.999
    assert np.mean(unweave.read("out/scan/labels.tif").data == truth) > 0.97


def test_a_run_that_was_stopped_keeps_its_model(truth, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    command = ["segment", "plain.tif", "scan.tif", "-o", "out"]
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Folder, "report", stop)
        run(command)
    assert not Path("out/summary.json").exists()
    monkeypatch.delattr(job, "segment")
    assert run(command) == 0
    assert np.mean(unweave.read("out/scan/labels.tif").data == truth) > 0.97


@pytest.mark.parametrize(
    "kind", ["palette.png", "palette.tif", "colour.png", "layer.png", "over.png"]
)
def test_seeds_may_be_painted(truth, kind):
    seeds = np.zeros_like(truth)
    seeds[60] = truth[60]
    colours = np.array([[128, 128, 128], [0, 255, 255], [255, 0, 255]], np.uint8)
    ramp = np.broadcast_to(np.arange(130, dtype=np.uint8)[:, None], (120, 130, 3))
    picture = Picture.fromarray(
        {
            "colour.png": colours[seeds],
            "layer.png": np.dstack([colours[seeds], np.uint8(255) * (seeds > 0)]),
            "over.png": np.where(seeds[..., None], colours[seeds], ramp),
        }.get(kind, seeds * 3)
    )
    if kind.startswith("palette"):
        picture.putpalette(np.repeat(colours, 3, axis=0).tobytes())
    picture.save(kind)
    assert run(["segment", "scan.tif", "-o", "out", "--seeds", kind]) == 0
    expected = truth * (3 if kind.startswith("palette") else 1)
    assert np.mean(unweave.read("out/labels.tif").data == expected) > 0.96


@pytest.mark.parametrize(
    "flags",
    [
        ["--model", "scan.tif"],
        ["--model", "m", "--classes", "2"],
        ["--classes", "0"],
        ["--by", "x"],
    ],
)
def test_bad_flags_give_one_line_and_no_files(truth, flags, tmp_path, capsys):
    assert run(["segment", "scan.tif", "-o", "out", *flags]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_thresholds_and_merges_reach_the_files_and_the_model(truth):
    flags = ["--thresholds", "0.5,0.9", "--merge", "5=2,3"]
    assert run(["segment", "scan.tif", "plain.tif", "-o", "out", *flags]) == 0
    summary = json.loads(Path("out/scan/summary.json").read_text())
    assert summary["thresholds"] == pytest.approx([0.5])
    assert (summary["specimen"], summary["corrections"], summary["close_calls"]) == (1, [], [])
    assert np.mean(unweave.read("out/scan/labels.tif").data == np.where(truth > 1, 5, 1)) > 0.97
    with Path("out/scan/classes.csv").open() as file:
        first, _ = csv.DictReader(file)
    assert float(first["fraction_low"]) < float(first["fraction"]) < float(first["fraction_high"])
    flags = ["--model", "out/model.unweave", "--merge", "1=1,5"]
    assert run(["segment", "scan.tif", "-o", "again", *flags]) == 0
    assert unweave.load("again/model.unweave").n_classes == 1


@pytest.mark.parametrize("flags", [["--merge", "1,2"], ["--merge", "1=7"], ["--thresholds", "a"]])
def test_bad_thresholds_and_merges_leave_nothing(truth, flags, capsys):
    assert run(["segment", "scan.tif", "-o", "out", *flags]) == 2
    assert capsys.readouterr().err.count("\n") == 1
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "flags", ["--seeds a.tif --seeds b=1.tif", "--seeds two.tif=b=1.tif --seeds ./scan.tif=a.tif"]
)
def test_several_inputs_have_their_own_seeds(truth, flags):
    image, other = porous((120, 130), (0.5, 0.5), size=30, seed=1)
    unweave.write("two.tif", image)
    unweave.write("deep.tif", porous((20, 40, 40))[0])
    seeds = np.zeros((2, *truth.shape), np.uint8)
    seeds[0, 60], seeds[1, 30] = 5 * (truth[60] == 1), 8 * (other[30] == 2)
    seeds[1, 0, np.argmin(other[0])] = 8  # a slip of the hand, which keeps its label all the same
    unweave.write("a.tif", seeds[0])
    unweave.write("b=1.tif", seeds[1])
    inputs = ["scan.tif", "two.tif", "plain.tif", "deep.tif"]
    assert run(["segment", *inputs, "-o", "out", *flags.split()]) == 2
    labels = [unweave.read(f"out/{name}/labels.tif").data for name in ("scan", "two", "plain")]
    for found, wanted in zip(labels, (truth, other, 2), strict=True):
        assert np.mean(found == 2 + 3 * wanted) > 0.95
    assert (labels[1][seeds[1] > 0] == 8).all() and not Path("out/deep").exists()
    assert unweave.load("out/model.unweave").numbers.tolist() == [5, 8]


def test_a_colour_is_one_class_in_all_seed_files(truth):
    for name, row, green in (("a.png", 60, 255), ("b.png", 30, 0)):
        colours = np.uint8([[0, 0, 0], [0, green, 0], [255, 0, 0]])
        Picture.fromarray(colours[truth * (np.arange(120) == row)[:, None]]).save(name)
    unweave.write("two.tif", image := unweave.read("scan.tif"))
    flags = ["--seeds", "a.png", "--seeds", "b.png"]
    assert run(["segment", "scan.tif", "two.tif", "-o", "out", *flags]) == 0
    labels = unweave.read("out/two/labels.tif").data
    assert np.mean(labels == truth) > 0.97 and (labels[30][truth[30] == 2] == 2).all()
    seeds = [unweave.read(name) for name in ("a.png", "b.png")]
    model = unweave.SegmentationModel.fit([image, image], seeds)
    assert np.array_equal(model.apply(image).labels[:30], labels[:30])


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--seeds a --seeds b --seeds c", "3 --seeds for 2"),
        ("--seeds plain.tif=a --seeds b", "plain.tif has two --seeds"),
        ("--seeds other.tif=a", "names no input"),
        ("--seeds a --seeds b --by phase", "leave out --by"),
    ],
)
def test_seeds_that_fit_no_input_are_refused(truth, flags, message, capsys):
    assert run(["segment", "scan.tif", "plain.tif", "-o", "out", *flags.split()]) == 2
    assert message in " ".join(capsys.readouterr().err.split())
