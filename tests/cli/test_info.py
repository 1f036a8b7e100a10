import subprocess
import sys

import numpy as np
import tifffile

import unweave
from unweave import cli


def test_info_shows_what_is_read(tmp_path, capsys):
    values = np.arange(120, dtype=np.float32).reshape(4, 5, 6)
    values[0, 0, 0] = np.nan
    path = tmp_path / "[bold red]é[link=x] :smile:.nrrd"
    unweave.write(path, unweave.Image(values, (2.5, 1, 0.5), "mm", origin=(1, 2, 3)))
    assert cli.run(["info", str(path)]) == 0
    shown = capsys.readouterr().out
    for fact in (str(path), "4 x 5 x 6", "2.5 x 1 x 0.5 mm", "1, 2, 3", "1 to 119", "1 are NaN"):
        assert fact in shown


def test_a_remark_on_the_reading_follows_a_good_run_only(tmp_path, capsys):
    options = {"resolution": (1e4, 1e4), "resolutionunit": "CENTIMETER"}
    tifffile.imwrite(tmp_path / "a.tif", np.ones((5, 5, 5), np.uint8), **options)
    for flags, expected in [([], 1), (["--spacing", "1"], 0), (["--mask", "absent"], 0)]:
        cli.run(["info", str(tmp_path / "a.tif"), *flags])
        assert capsys.readouterr().err.count("lengths are in voxels") == expected


def test_a_damaged_file_is_one_line_whatever_its_library_logs(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((9, 32, 32), np.uint8), imagej=True)
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:5000])
    command = [sys.executable, "-m", "unweave", "info", tmp_path / "a.tif"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)


def test_version(capsys):
    assert cli.run(["--version"]) == 0
    assert capsys.readouterr().out == f"unweave {unweave.__version__}\n"


def test_no_help_imports_numpy_or_numba():
    code = """
import sys, typer
from unweave import cli
def visit(command, words):
    assert cli.run([*words, "--help"]) == 0
    for name, child in getattr(command, "commands", {}).items():
        visit(child, [*words, name])
visit(typer.main.get_command(cli.app), [])
print({"numpy", "numba"} & set(sys.modules))
"""
    shown = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "unweave info" in shown
    assert shown.endswith("set()\n")


def test_masked_values_are_left_out_and_a_masks_remarks_are_shown(tmp_path, capsys):
    values = np.array([[-9999, 2], [3, 4]], np.float32)
    tifffile.imwrite(tmp_path / "a.tif", values, extratags=[(42113, "s", 0, "-9999")])
    tifffile.imwrite(tmp_path / "mask.tif", values < 4, photometric="miniswhite")
    assert cli.run(["info", str(tmp_path / "a.tif"), "--mask", str(tmp_path / "mask.tif")]) == 0
    shown = capsys.readouterr()
    assert "2 to 3, mean 2.5" in shown.out
    assert "a.tif: Values that it marks as no data" in shown.err
    assert "mask.tif: It is marked to show 0 as white" in shown.err
