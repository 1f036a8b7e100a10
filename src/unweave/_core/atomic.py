"""Files and folders that appear whole or not at all."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a free name to write a file or folder under. It becomes `path` if the block ends well.

    The name is hidden and ends in ``.partial``, so what a killed process leaves passes for nothing.
    """
    target = Path(os.path.realpath(path))  # through a link, as a plain write would go
    partial = _beside(target, "partial")
    try:
        yield partial
        if partial.is_file():
            with partial.open("rb+") as file:  # some file systems report a full disk only now
                os.fsync(file.fileno())
        move(partial, target)
    except OSError as error:
        # NumPy reports a short write without a number or a reason.
        reason = error.strerror or f"the write fell short ({error}): is the disk full?"
        raise OSError(error.errno or errno.EIO, reason, os.fspath(path)) from error
    finally:
        remove(partial)


def move(source: Path, target: Path) -> None:
    """Rename `source`, replacing a file by a file or a folder by a folder."""
    if not (source.is_dir() and target.is_dir()):
        source.replace(target)
        return
    earlier = _beside(target, "earlier")  # no system renames onto a folder that has files
    try:
        target.rename(earlier)
        source.rename(target)
    finally:
        if not target.exists():
            earlier.rename(target)
    remove(earlier)


def remove(path: Path) -> None:
    """Delete a file, a link or a folder, if it is there."""
    if os.path.lexists(path):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextmanager
def locked(path: Path, busy: Exception) -> Iterator[None]:
    """Hold the lock file `path`, or raise `busy`. The system lets go if the process is killed."""
    with ExitStack() as after, path.open("ab") as file:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError, PermissionError:
            raise busy from None
        except OSError:  # a file system without locks
            pass
        if not (path.exists() and os.path.samestat(path.stat(), os.fstat(file.fileno()))):
            raise busy  # its last holder deleted it just now, and a third may have a new one
        try:
            yield
        finally:
            if not _deleted(path):  # Windows deletes only a file that nobody has open
                after.callback(_deleted, path)


def _deleted(path: Path) -> bool:
    with suppress(OSError):
        path.unlink()
        return True
    return False


def _beside(target: Path, state: str) -> Path:
    """A short name: Windows refuses paths of over 260 characters."""
    return target.with_name(f".{secrets.token_hex(4)}.{state}")
