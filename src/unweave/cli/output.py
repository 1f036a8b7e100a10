"""The output folder. A run's files gather out of sight, and move in together once all are whole."""

import csv
import json
import math
import os
import shlex
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import __version__, _threads
from .._atomic import atomic, move, remove
from .._progress import report
from ..errors import InputError
from ..io import formats
from .terminal import printable

if TYPE_CHECKING:
    from ..image import Image

_SUMMARY = "summary.json"
_STAGE = ".unweave-partial-"
_JOURNAL = ".unweave-files.json"  # stands in for the summary's list of files while they move

command_line: ContextVar[Sequence[str]] = ContextVar("command_line", default=())
"""The arguments that the run was given."""


@dataclass(frozen=True)
class Output:
    """Where results go."""

    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Folder for the results.")
    ]
    format: Annotated[
        str | None,
        typer.Option(
            metavar="SUFFIX",
            help="Format of the maps: tif, ome.tif, nii.gz, nrrd, mrc, npy, h5, ome.zarr, sgy.",
            show_default="the input's, if it can hold them",
        ),
    ] = None
    force: Annotated[bool, typer.Option("--force", help="Replace earlier results.")] = False
    settings: dict[str, Any] = field(default_factory=dict, init=False)
    """Every flag of the command. Each file that one names is an input, and is never touched."""

    @contextmanager
    def open(
        self, inputs: Sequence[Path] = (), *, writes: Iterable[str] = ()
    ) -> Iterator["Results"]:
        """Check the folder, yield a place for results, and move them in if the block ends well.

        `writes` has glob patterns for the run's files, so that one in the way is found before the
        work rather than after it.
        """
        results = Results(self, inputs)
        results.check(writes)
        created = [folder for folder in (self.output, *self.output.parents) if not folder.exists()]
        try:
            self.output.mkdir(parents=True, exist_ok=True)
            results.stage = Path(tempfile.mkdtemp(prefix=_STAGE, dir=self.output))
        except OSError as error:
            raise InputError(
                f"cannot write to {self.output} ({error.strerror}): choose another folder with -o"
            ) from error
        try:
            yield results
            results.publish()
        except OSError as error:
            if error.filename and Path(error.filename).is_relative_to(results.stage):
                error.filename = str(self.output / Path(error.filename).relative_to(results.stage))
            raise
        finally:
            remove(results.stage)
            with suppress(OSError):  # only empty ones go
                for folder in created:
                    folder.rmdir()


class Folder:
    """The place for one input's results."""

    def __init__(self, results: "Results", name: str = "") -> None:
        self._results, self.name = results, name

    @property
    def directory(self) -> Path:
        """Where its files will be once the run is over."""
        return self._results.options.output / self.name

    def path(self, name: str) -> Path:
        """Where to write the file `name` now."""
        return self._results.claim(Path(self.name, name))

    def suffix(self, like: "Image") -> str:
        """The suffix of the maps of `like`. Refuses a ``--format`` that cannot hold them."""
        return formats.map_suffix(like, self._results.options.format)

    def write(self, stem: str, array: Any, like: "Image") -> str:
        """Write a map with the geometry of `like`, and return its file's name."""
        from ..io import write

        name = stem + self.suffix(like)
        report(f"Writing {name}")
        write(self.path(name), array, like=like)
        return name

    def report(self, source: Path, page: Callable[[str, str], str]) -> None:
        """Write ``page(name, command)``, the report on the input `source`."""
        command = shlex.join(["unweave", *command_line.get()])
        text = page(source.absolute().name, command)
        self.path("report.html").write_text(text, encoding="utf-8", errors="backslashreplace")

    def summary(self, found: Mapping[str, Any], **settings: Any) -> None:
        """Add `found` to its ``summary.json``, and `settings` to the flags recorded there."""
        entry = self._results.summaries.setdefault(self.name, {"settings": {}})
        entry["settings"].update(settings)
        entry.update({key: value for key, value in found.items() if key != "settings"})
        entry["settings"].update(found.get("settings", {}))


class Results(Folder):
    """The output folder. `folders` has a place for each input: for a single one, itself."""

    stage: Path

    def __init__(self, options: Output, inputs: Sequence[Path]) -> None:
        super().__init__(self)
        self.options = options
        self.folders = [Folder(self, n) for n in _names(inputs)] if len(inputs) > 1 else [self]
        self.summaries: dict[str, dict[str, Any]] = {"": {"settings": {}}}
        flags = [value for name, value in options.settings.items() if name != "output"]
        named = [v for value in flags for v in (value if isinstance(value, list) else [value])]
        self._inputs = [p.resolve() for p in (*inputs, *named) if isinstance(p, Path)]
        self._earlier = _listed(options.output)
        self._files: list[str] = []

    def check(self, writes: Iterable[str]) -> None:
        """Refuse now what would be refused after the work."""
        if self.options.format is not None:
            formats.suffix_named(self.options.format)
        root, patterns = self.options.output, [_SUMMARY, *writes]
        if root.resolve() in self._inputs:
            raise InputError(f"{root} is an input: choose another folder with -o")
        for folder in (self, *self.folders):
            if folder.directory.exists() and not folder.directory.is_dir():
                raise InputError(f"{folder.directory} is a file: choose another folder with -o")
            if folder.directory.exists() and not os.access(folder.directory, os.W_OK | os.X_OK):
                raise InputError(f"cannot write to {folder.directory}: choose another with -o")
            for path in (match for p in patterns for match in folder.directory.glob(p)):
                if not self._holds_input(path):  # refused only if the run does claim its name
                    self._check_free(path)

    def claim(self, name: Path) -> Path:
        self._check_free(self.options.output / name)
        if name.as_posix() not in self._files:
            self._files.append(name.as_posix())
        (self.stage / name).parent.mkdir(parents=True, exist_ok=True)
        return self.stage / name

    def publish(self) -> None:
        """Move the files in, and the earlier run's out. The summary, a mark of success, is last."""
        root = self.options.output
        self._files = [name for name in self._files if (self.stage / name).exists()]
        for name in sorted(self.summaries, reverse=True):
            self._write_summary(name)
        for name in self._files:
            self._check_free(root / name)
        both = self._earlier + self._files
        with atomic(root / _JOURNAL) as journal:
            journal.write_text(json.dumps({"program": "unweave", "files": both}))
        remove(root / _SUMMARY)
        for name in self._earlier:
            if name not in self._files and not self._holds_input(root / name):
                if not (root / name).is_dir() or formats.is_zarr(root / name):
                    remove(root / name)
                if (root / name).parent != root:
                    with suppress(OSError):
                        (root / name).parent.rmdir()
        for name in self._files:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            move(self.stage / name, root / name)
        for leftover in (root / _JOURNAL, *root.glob(f"{_STAGE}*")):
            remove(leftover)

    def _write_summary(self, folder: str) -> None:
        entry = self.summaries[folder]
        flags = self.options.settings | {"threads": _threads.count()}
        summary = {
            "program": "unweave",
            "version": __version__,
            **entry,
            "settings": flags | self.summaries[""]["settings"] | entry["settings"],
            "files": [
                Path(name).relative_to(folder).as_posix()
                for name in self._files
                if Path(name).is_relative_to(folder)
            ],
        }
        text = json.dumps(_plain(summary), indent=2, allow_nan=False)
        self.claim(Path(folder, _SUMMARY)).write_text(text + "\n")

    def _holds_input(self, path: Path) -> bool:
        return any(given.is_relative_to(path.resolve()) for given in self._inputs)

    def _check_free(self, path: Path) -> None:
        if not os.path.lexists(path):
            return
        if self._holds_input(path):
            raise InputError(f"{path} is an input of this run: choose another folder with -o")
        if path.is_dir() and not formats.is_zarr(path):
            raise InputError(f"the folder {path} is in the way: move it, or change -o")
        if not self.options.force:
            raise InputError(f"{path} exists: pass --force to replace it, or change -o")


def check_file(path: Path, *, force: bool, inputs: Iterable[Path | None] = ()) -> None:
    """Before the work, for a command that writes one file: may it, and can it?"""
    if path.exists():
        if any(given and given.exists() and path.samefile(given) for given in inputs):
            raise InputError(f"{path} is an input of this run: choose another name with -o")
        if path.is_dir() and not formats.is_zarr(path):
            raise InputError(f"{path} is a folder: give -o the name of a file")
        if not force:
            raise InputError(f"{path} exists: pass --force to replace it, or change -o")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"cannot write to {path.parent} ({error.strerror}): change -o") from error


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table for a spreadsheet."""
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *([_cell(value) for value in row] for row in rows)])


def _cell(value: object) -> object:
    """A name as text that no spreadsheet takes for a formula. Numbers stay numbers."""
    if not isinstance(value, str | Path):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _names(inputs: Sequence[Path]) -> list[str]:
    """A folder name for each input: its stem, numbered if taken. Some disks ignore case."""
    stems = [formats.stem(Path(os.path.abspath(path))) for path in inputs]  # noqa: PTH100
    names: list[str] = []
    for stem in stems:
        taken = {name.casefold() for name in (*names, _SUMMARY)}
        if stem.casefold() in taken:
            taken |= {other.casefold() for other in stems}
            stem = next(n for i in count(2) if (n := f"{stem}-{i}").casefold() not in taken)
        names.append(stem)
    return names


def _listed(root: Path) -> list[str]:
    """The files that an earlier run says it wrote under `root`. No other is ever deleted."""
    names: list[str] = []
    for record in (root / _SUMMARY, root / _JOURNAL):
        with suppress(OSError, ValueError, TypeError, KeyError):
            summary = json.loads(record.read_bytes())
            if summary["program"] == "unweave":
                inside = root.resolve()
                names += [n for n in summary["files"] if inside in (root / n).resolve().parents]
    return names


def _plain(value: Any) -> Any:
    """`value` in JSON's own types. JSON has no NaN or infinity: they become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
