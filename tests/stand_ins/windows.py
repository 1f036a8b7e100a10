"""Windows' rules for files, on Linux: what is open or mapped can be neither deleted nor renamed."""

import errno
import os
from contextlib import suppress
from pathlib import Path

_OWN = Path("/proc/self")


def held():
    """The files that this process has open, or mapped into its memory."""
    names = {line.split(maxsplit=5)[-1] for line in (_OWN / "maps").read_text().splitlines()}
    for link in (_OWN / "fd").iterdir():
        with suppress(OSError):  # closed meanwhile
            if link.is_file():
                names.add(str(link.readlink()))
    return names


def enforce(monkeypatch):
    """Have `os` keep the rules. Gives a list that gets each path that is deleted or renamed."""
    touched = []

    def check(name, folder=None):
        start = Path() if folder is None else _OWN / "fd" / str(folder)
        path = str((start / name).parent.resolve() / Path(name).name)
        touched.append(path)
        if any(own == path or own.startswith(f"{path}/") for own in held()):
            raise PermissionError(errno.EACCES, "it is being used by another process", str(name))

    def deleting(delete):
        def strict(name, *, dir_fd=None):
            check(name, dir_fd)
            delete(name, dir_fd=dir_fd)

        return strict

    def renaming(rename, replaces):
        def strict(source, target):
            check(source), check(target)
            if os.path.lexists(target) and not (replaces and Path(target).is_file()):
                raise FileExistsError(errno.EEXIST, "it exists already", str(target))
            rename(source, target)

        return strict

    for name in ("unlink", "remove"):
        monkeypatch.setattr(os, name, deleting(getattr(os, name)))
    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, renaming(getattr(os, name), name == "replace"))
    return touched
