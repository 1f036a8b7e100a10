"""A run's files: written in its stage, and moved in together once all are whole."""

import copy
import json
import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from .. import __version__
from .._core import threadpool
from .._core.atomic import remove
from ..errors import InputError
from ..io import formats
from .batch import Batch
from .records import as_json
from .stage import Stage
from .swap import rename_all

if TYPE_CHECKING:
    from ..image import Image

_SUMMARY = "summary.json"

command_line: ContextVar[Sequence[str]] = ContextVar("command_line", default=())
"""The arguments that the run was given."""


@dataclass(frozen=True)
class OutputFlags:
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Folder for the results.")
    ]
    format: Annotated[
        str | None,
        typer.Option(
            metavar="SUFFIX",
            help="The maps' format: tif, ome.tif, btf, nii.gz, nrrd, mrc, npy, h5, zarr, sgy.",
            show_default="the input's, if it can hold them",
        ),
    ] = None
    force: Annotated[bool, typer.Option("--force", help="Replace earlier results.")] = False
    settings: dict[str, Any] = field(default_factory=dict, init=False)
    """Every flag of the command. Each file that one names is an input, and is never touched."""


class Written(NamedTuple):
    """The files that are in the stage, in their order, and the summary of each folder."""

    files: dict[str, None]
    summaries: dict[str, dict[str, Any]]


class Folder:
    """The place for one input's results."""

    def __init__(self, results: Results, name: str = "") -> None:
        self._results, self.name = results, name

    @property
    def directory(self) -> Path:
        """Where its files will be once the run is over."""
        return self._results.options.output / self.name

    def path(self, name: str) -> Path:
        """Where to write the file `name` now."""
        return self._results.claim(Path(self.name, name))

    def suffix(self, like: Image) -> str:
        """The suffix of the maps of `like`. Refuses a ``--format`` that cannot hold them."""
        return formats.map_suffix(like, self._results.options.format)

    def write(self, stem: str, array: Any, like: Image) -> str:
        """Write a map with the geometry of `like`, and return its file's name."""
        self.write_all({stem: array}, like)
        return stem + self.suffix(like)

    def write_all(
        self, maps: Mapping[str, Any], like: Image, labels: Iterable[str] = ()
    ) -> dict[str, Any]:
        """Write maps, by their stems, and give them back in a form that is cheap to slice.

        Those among `labels` are marked as label maps, where the format can say so.
        Lazy ones are worked out together, block by block, going on from where a killed run was.
        What is given back for those reads the stage, and so lasts until the run ends.
        """
        from ..io._together import write_together

        stage = self._results.stage
        paths = {stem: self.path(stem + self.suffix(like)) for stem in maps}
        written = write_together(
            {paths[stem]: array for stem, array in maps.items()},
            like,
            lambda path: stage.blocks(path.relative_to(stage.files).as_posix()),
            [paths[stem] for stem in labels],
        )
        return dict(zip(maps, written, strict=True))

    def discard(self) -> None:
        """Drop what has been written for an input that proved bad."""
        self._results.drop(self.name)

    def report(self, source: Path, image: Image, page: Callable[..., str]) -> None:
        """Write ``page(name, command, notes)``, the report on `image`, which is from `source`.

        The notes say how the file was read, and go in the summary too.
        """
        notes = list(image.source.notes) if image.source else []
        self.summary({"notes": notes})
        command = shlex.join(["unweave", *command_line.get()])
        text = page(source.absolute().name, command, notes)
        self.path("report.html").write_text(text, encoding="utf-8", errors="backslashreplace")

    def summary(self, found: Mapping[str, Any], **settings: Any) -> None:
        """Add `found` to its ``summary.json``, and `settings` to the flags recorded there."""
        entry = self._results.written.summaries.setdefault(self.name, {"settings": {}})
        entry["settings"].update(settings)
        entry.update({key: value for key, value in found.items() if key != "settings"})
        entry["settings"].update(found.get("settings", {}))


class Results(Folder):
    """The output folder. `folders` has a place for each input: for a single one, itself."""

    stage: Stage

    def __init__(self, options: OutputFlags, inputs: Sequence[Path]) -> None:
        super().__init__(self)
        self.options = options
        self.folders = [Folder(self, n) for n in _names(inputs)] if len(inputs) > 1 else [self]
        self.batch = Batch(inputs, self.folders)
        self.written = Written({}, {"": {"settings": {}}})
        flags = [value for name, value in options.settings.items() if name != "output"]
        named = [v for value in flags for v in (value if isinstance(value, list) else [value])]
        self.inputs = [p.resolve() for p in (*inputs, *named) if isinstance(p, Path)]
        self._holding = {holder for path in self.inputs for holder in (path, *path.parents)}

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
        self.written.files[name.as_posix()] = None
        (self.stage.files / name).parent.mkdir(parents=True, exist_ok=True)
        return self.stage.files / name

    def drop(self, folder: str) -> None:
        """Forget what has been written in one input's folder."""
        for name in self._within(folder):
            del self.written.files[f"{folder}/{name}"]
        self.written.summaries.pop(folder, None)
        remove(self.stage.files / folder)

    def apart(self) -> Results:
        """The same stage with a blank record, for work whose `written` is adopted later."""
        other = copy.copy(self)
        other._results, other.written = other, Written({}, {})
        other.folders, other.batch = [], Batch(())
        return other

    def adopt(self, written: Written) -> None:
        self.written.files.update(written.files)
        self.written.summaries.update(written.summaries)

    def publish(self) -> None:
        """Move the earlier files out and the new ones in, a folder at a time, or else none."""
        files = self.written.files
        for name in [name for name in files if not (self.stage.files / name).exists()]:
            del files[name]
        if self.batch.failed:
            self.summary({"failed": self.batch.failed})
        folders = sorted(self.written.summaries, reverse=True)
        for folder in folders:
            self._write_summary(folder)
        for name in files:
            self._check_free(self.options.output / name)
        try:
            rename_all([pair for f in folders for pair in self._renames(f)], self.stage.root)
        except OSError as error:
            paths = [Path(name) for name in (error.filename, error.filename2) if name]
            theirs = [path for path in paths if not path.is_relative_to(self.stage.root)]
            if not theirs:
                raise
            raise OSError(
                error.errno,
                f"cannot be replaced ({error.strerror}), so all is as it was: close it and run "
                "again",
                self.options.output / theirs[0].relative_to(self.stage.root.parent),
            ) from error

    def _renames(self, folder: str) -> list[tuple[Path, Path]]:
        """Old and new never lie side by side, and a summary lies only beside all its files."""
        staged, place = self.stage.files / folder, self.stage.root.parent / folder
        if not os.path.lexists(place):
            return [(staged, place)]
        new = [name for name in self._within(folder) if "/" not in name]
        earlier = _listed(place)
        # What several scans share belongs to none, and nor do their own folders.
        of_one_scan = not any("/" in name for name in earlier)
        stale = earlier if of_one_scan and (folder or self.folders == [self]) else []
        old = [
            place / name
            for name in dict.fromkeys([_SUMMARY, *new, *stale])
            if os.path.lexists(place / name) and not self._holds_input(place / name)
        ]
        old = [path for path in old if not path.is_dir() or formats.is_zarr(path)]
        aside = self.stage.root / "earlier" / folder
        return [(p, aside / p.name) for p in old] + [(staged / n, place / n) for n in new]

    def _write_summary(self, folder: str) -> None:
        entry, top = (self.written.summaries[name] for name in (folder, ""))
        flags = self.options.settings | {"threads": threadpool.count()}
        summary = {
            "program": "unweave",
            "version": __version__,
            **entry,
            "settings": flags | top["settings"] | entry["settings"],
            "files": self._within(folder),
        }
        self.claim(Path(folder, _SUMMARY)).write_text(as_json(summary))

    def _within(self, folder: str) -> list[str]:
        """The files that have been written in or below `folder`, by their names from there."""
        start = folder and f"{folder}/"
        return [name.removeprefix(start) for name in self.written.files if name.startswith(start)]

    def _holds_input(self, path: Path) -> bool:
        return path.resolve() in self._holding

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
    taken, plain = {_SUMMARY}, {stem.casefold() for stem in stems}
    for stem in stems:
        if stem.casefold() in taken:
            barred = taken | plain
            stem = next(n for i in count(2) if (n := f"{stem}-{i}").casefold() not in barred)
        names.append(stem)
        taken.add(stem.casefold())
    return names


def _listed(folder: Path) -> list[str]:
    """The files that an earlier run says it wrote in `folder`. No other is ever deleted."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        summary, inside = json.loads((folder / _SUMMARY).read_bytes()), folder.resolve()
        if summary["program"] == "unweave":
            return [
                name for name in summary["files"] if inside in (folder / name).resolve().parents
            ]
    return []
