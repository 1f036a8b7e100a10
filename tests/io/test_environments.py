"""Full disks, stopped processes, read-only installs and process pools."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import unweave
from unweave._core.atomic import atomic

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX limits, signals and fork")

SUFFIXES = [".tif", ".nii", ".nii.gz", ".nrrd", ".mrc", ".npy", ".h5", ".zarr", ".png"]


def python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def test_a_full_disk_leaves_earlier_files_whole(here, volume):
    paths = [here / f"a{suffix}" for suffix in SUFFIXES]
    for path in paths:
        unweave.write(path, volume[0])
    code = """
import resource, sys, numpy, unweave
noise = numpy.random.default_rng(0).integers(0, 60000, (400, 400), "u2")
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
for path in sys.argv[1:]:
    try:
        unweave.write(path, noise)
    except OSError as error:
        print(error.filename)
"""
    done = python(code, *paths)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == list(map(str, paths))
    assert sorted(here.iterdir()) == sorted(paths)
    for path in paths:
        assert np.array_equal(unweave.read(path), volume[0])


def test_ctrl_c_leaves_the_earlier_file_and_nothing_else(here):
    (here / "a.txt").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), atomic(here / "a.txt") as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in here.iterdir()] == [("a.txt", "earlier")]


def test_a_kill_leaves_the_earlier_file_and_none_like_it(here):
    (here / "a.txt").write_text("earlier")
    code = """
import os, sys
from unweave._core.atomic import atomic
with atomic(sys.argv[1]) as partial:
    partial.write_text("half")
    os.kill(os.getpid(), 9)
"""
    assert python(code, here / "a.txt").returncode == -signal.SIGKILL
    assert [p.read_text() for p in here.glob("*.txt")] == ["earlier"]


def test_kernels_run_where_no_cache_can_be_written(here):
    # A file where a folder would go stops every user, root included.
    (here / "__pycache__").touch()
    (here / "installed.py").write_text(
        "from unweave._core.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
    )
    nowhere = str(here / "__pycache__" / "home")
    environment = os.environ | {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, "NUMBA_CACHE_DIR": ""}
    done = python("import installed; print(installed.double(21))", cwd=here, env=environment)
    assert done.stdout == "42\n", done.stderr


def test_a_pool_forked_after_threads_have_run(here, volume):
    for z, plane in enumerate(volume):
        unweave.write(here / f"s{z}.tif", plane)
    code = """
import multiprocessing, sys, unweave
with unweave.threads(2):
    unweave.read(sys.argv[1])
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(*(image.data.sum() for image in pool.map(unweave.read, [sys.argv[1]] * 2)))
"""
    assert python(code, here).stdout.split() == [str(volume.sum())] * 2
