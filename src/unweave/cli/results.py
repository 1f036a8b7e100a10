"""A run's files: written in its stage, and moved in together once all are whole."""

import json
import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import __version__, _threads
from .._atomic import atomic, move, remove
from ..errors import InputError
from ..io import formats
from .records import as_json
from .stage import Stage

if TYPE_CHECKING:
    from ..image import Image
    from .output import Output

_SUMMARY = "summary.json"
_JOURNAL = ".unweave-files.json"  # stands in for the summary's list of files while they move

command_line: ContextVar[Sequence[str]] = ContextVar("command_line", default=())
"""The arguments that the run was given."""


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
        self.write_all({stem: array}, like)
        return stem + self.suffix(like)

    def write_all(self, maps: Mapping[str, Any], like: "Image") -> dict[str, Any]:
        """Write maps, by their stems, and give them back in a form that is cheap to slice.

        Lazy ones are worked out together, block by block, going on from where a killed run was.
        What is given back for those reads the stage, and so lasts until the run ends.
        """
        from ..io._together import write_together

        stage = self._results.stage
        files = {self.path(stem + self.suffix(like)): array for stem, array in maps.items()}
        written = write_together(
            files, like, lambda path: stage.blocks(path.relative_to(stage.files).as_posix())
        )
        return dict(zip(maps, written, strict=True))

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

    stage: Stage

    def __init__(self, options: "Output", inputs: Sequence[Path]) -> None:
        super().__init__(self)
        self.options = options
        self.folders = [Folder(self, n) for n in _names(inputs)] if len(inputs) > 1 else [self]
        self.summaries: dict[str, dict[str, Any]] = {"": {"settings": {}}}
        flags = [value for name, value in options.settings.items() if name != "output"]
        named = [v for value in flags for v in (value if isinstance(value, list) else [value])]
        self.inputs = [p.resolve() for p in (*inputs, *named) if isinstance(p, Path)]
        self._files: list[str] = []

    def check(self, writes: Iterable[str]) -> None:
        """Refuse now what would be refused after the work."""
        if self.options.format is not None:
            formats.suffix_named(self.options.format)
        root, patterns = self.options.output, [_SUMMARY, *writes]
        if root.resolve() in self.inputs:
            raise InputError(f"{root} is an input: choose another folder with -o")
        for folder in (self, *self.folders):
            if folder.directory.exists() and not folder.directory.is_dir():
                raise InputError(f"{folder.directory} is a file: choose another folder with -o")
            if folder.directory.exists() and not os.access(folder.directory, os.W_OK | os.X_OK):
                raise InputError(f"cannot write to {folder.directory}: choose another with -o")
            for path in (match for p in patterns for match in folder.directory.glob(p)):
                if not self._holds_input(path):  # refused only if the run does claim its name
                    self._check_free(path)

    def kept(self, name: str) -> Path:
        """A place for a small file, which this command finds again if it is run after a kill."""
        return self.stage.kept(name)

    def claim(self, name: Path) -> Path:
        self._check_free(self.options.output / name)
        if name.as_posix() not in self._files:
            self._files.append(name.as_posix())
        (self.stage.files / name).parent.mkdir(parents=True, exist_ok=True)
        return self.stage.files / name

    def publish(self) -> None:
        """Move the files in, and the earlier run's out. The summary, a mark of success, is last."""
        root = self.options.output
        earlier = _listed(root)
        self._files = [name for name in self._files if (self.stage.files / name).exists()]
        for name in sorted(self.summaries, reverse=True):
            self._write_summary(name)
        for name in self._files:
            self._check_free(root / name)
        both = earlier + self._files
        with atomic(root / _JOURNAL) as journal:
            journal.write_text(json.dumps({"program": "unweave", "files": both}))
        remove(root / _SUMMARY)
        for name in earlier:
            if name not in self._files and not self._holds_input(root / name):
                if not (root / name).is_dir() or formats.is_zarr(root / name):
                    remove(root / name)
                if (root / name).parent != root:
                    with suppress(OSError):
                        (root / name).parent.rmdir()
        for name in self._files:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            move(self.stage.files / name, root / name)
        remove(root / _JOURNAL)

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
        self.claim(Path(folder, _SUMMARY)).write_text(as_json(summary))

    def _holds_input(self, path: Path) -> bool:
        return any(given.is_relative_to(path.resolve()) for given in self.inputs)

    def _check_free(self, path: Path) -> None:
        if not os.path.lexists(path):
            return
        if self._holds_input(path):
            raise InputError(f"{path} is an input of this run: choose another folder with -o")
        if path.is_dir() and not formats.is_zarr(path):
            raise InputError(f"the folder {path} is in the way: move it, or change -o")
        if not self.options.force:
            raise InputError(f"{path} exists: pass --force to replace it, or change -o")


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
