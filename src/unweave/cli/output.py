"""The opening of the place where results go."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import InputError
from ..io import formats
from .results import OutputFlags, Results
from .stage import recover, staged


class Destination(OutputFlags):
    """Where results go."""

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
