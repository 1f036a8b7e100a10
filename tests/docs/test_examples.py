"""Run the manual's examples, each page in a folder of its own.

Blocks of Python share a page's variables. Blocks of commands are those marked sh or console, and
bare ones that start with ``unweave``. A block, or one command, is left out if it has a comment that
starts with "needs", such as ``# needs a GPU``. So are the programs in `ELSEWHERE`.
"""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from weaves import halves

import unweave
from unweave import cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
NEEDS = re.compile(r"# needs ", re.IGNORECASE)
ELSEWHERE = re.compile(r"(pip|apt-get|git|make|napari|xvfb-run|dask|sbatch|python benchmarks)\b")
"""Programs that install, serve, open a window, or run the tests and the benchmarks."""
INPUT = re.compile(
    r"(?<![\w/-])((?:scan|next|other|later|before|after)[\w-]*)"
    r"(\.tif|\.png|\.nii\.gz|\.nii|\.mrc|\.h5|\.npy|\.ome\.zarr|\.zarr)\b"
)
"""The names of the reader's own files, which get stand-ins."""


def write_stand_ins(text):
    for stem, suffix in set(INPUT.findall(text.replace("-*", "-1"))):
        shape = (96, 96) if suffix in (".tif", ".png") else (32, 48, 48)
        values = (128 + 80 * halves(shape, seed=len(stem))).clip(0, 255).astype(np.uint8)
        unweave.write(stem + suffix, values)
    for folder, turn in (("examples/brick", 0), ("examples/grass", 1), ("new", 0)):
        for seed in range(2 if "examples/" in text else 0):
            Path(folder).mkdir(parents=True, exist_ok=True)
            values = np.rot90(128 + 60 * halves((48, 48), seed=seed), turn)
            unweave.write(f"{folder}/{seed}.png", values.astype(np.uint8))


def variables():
    """What a fragment may take as given."""
    a, b = halves((48, 48)), halves((48, 48), seed=1)
    return {
        "unweave": unweave,
        "array": halves((32, 48, 48)),
        "a": a,
        "b": b,
        "images": [a, b, a.T, b.T],
        "labels": ["warp", "warp", "weft", "weft"],
        "others": [b.T],
    }


def commands(language, code):
    lines = [line.strip() for line in code.replace("\\\n", " ").splitlines()]
    if language == "console":
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    elif language not in ("sh", "bash") and (language or not code.startswith("unweave ")):
        return []
    if lines and NEEDS.match(lines[0]):
        return []
    return [line for line in lines if line and not (NEEDS.search(line) or ELSEWHERE.match(line))]


def run(command, earlier):
    """Run `unweave` in this process, which is quicker. It may reuse an `earlier` block's output."""
    words = shlex.split(command, comments=True)
    if words[:1] != ["unweave"]:
        subprocess.run(command, shell=True, check=True)
        return
    output = Path(words[words.index("-o") + 1]) if "-o" in words else None
    if output in earlier and output.is_dir() and "--force" not in words:
        shutil.rmtree(output)
    found = [sorted(map(str, Path().glob(word))) if "*" in word else [word] for word in words]
    assert cli.run([word for group in found[1:] for word in group]) == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), variables()
    blocks = list(BLOCK.finditer(text))
    assert 2 * len(blocks) == len(re.findall(r"^ *```", text, re.MULTILINE))
    write_stand_ins("".join(block[3] for block in blocks))
    for block in blocks:
        indent, language, code = block.groups()
        code = re.sub(f"^{indent}", "", code, flags=re.MULTILINE)
        if language == "python":
            above = "\n" * text.count("\n", 0, block.start(3))  # so that errors give the line
            program = compile(above + code, str(page), "exec")
            if not NEEDS.search(code):
                exec(program, names)
        earlier = set(Path().iterdir())
        for command in commands(language, code):
            run(command, earlier)


def test_which_commands_are_run():
    code = "pip install .\nunweave info \\\n a.tif\nunweave demo --device cuda  # needs a GPU\n"
    assert [shlex.split(c) for c in commands("sh", code)] == [["unweave", "info", "a.tif"]]
    assert commands("console", "$ unweave demo\nbrick.tif: 2 patterns\n") == ["unweave demo"]
    assert commands("sh", "# needs a cluster\nunweave demo\n") == []
    assert commands("", "brick.tif: 2 patterns\n") == []
