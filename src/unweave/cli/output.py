"""The flags that say where results go, and the opening of that place."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..io import formats
from .records import write_csv as write_csv
from .results import Results
from .stage import recover, staged


@dataclass(frozen=True)
class Destination:
    """Where results go."""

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

    @contextmanager
    def open(self, inputs: Sequence[Path] = (), *, writes: Iterable[str] = ()) -> Iterator[Results]:
        """Check the folder, yield a place for results, and move them in if the block ends well.

        `writes` has glob patterns for the run's files, so that one in the way is found before the
        work rather than after it.
        """
        results = Results(self, inputs)
        recover(self.output)
        results.check(writes)
        created = [folder for folder in (self.output, *self.output.parents) if not folder.exists()]
        try:
            with ExitStack() as stack:
                try:
                    self.output.mkdir(parents=True, exist_ok=True)
                    stage = stack.enter_context(staged(self.output, self.settings, results.inputs))
                except OSError as error:
                    raise InputError(
                        f"cannot write to {self.output} ({error.strerror}): choose another folder "
                        "with -o"
                    ) from error
                results.stage = stage
                try:
                    yield results
                    results.publish()
                except OSError as error:
                    if error.filename and Path(error.filename).is_relative_to(stage.files):
                        name = Path(error.filename).relative_to(stage.files)
                        error.filename = str(self.output / name)
                    raise
        finally:
            with suppress(OSError):  # only empty ones go
                for folder in created:
                    folder.rmdir()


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
