"""The limits that Linux's control groups set on a container or a batch job."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def free_bytes() -> Iterator[int]:
    """What each limit on memory leaves. Cached files are given back on demand."""
    for group, unified in _groups("memory"):
        limit, own = ("memory.max", "anon") if unified else ("memory.limit_in_bytes", "total_rss")
        with suppress(OSError, ValueError, KeyError):  # not mounted here, or "max"
            used = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
            yield int((group / limit).read_text()) - int(used[own])


def cores() -> Iterator[int]:
    """Each quota of processor time, rounded up to whole cores."""
    for group, unified in _groups("cpu"):
        files = ["cpu.max"] if unified else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        with suppress(OSError, ValueError):
            quota, period = (int(n) for file in files for n in (group / file).read_text().split())
            if quota > 0:
                yield -(-quota // period)


def _groups(controller: str) -> Iterator[tuple[Path, bool]]:
    """The folders of the process's groups and of those above, and whether each is of version 2."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, own = _ROOT / controller if controllers else _ROOT, Path(path.lstrip("/"))
            yield from ((root / part, not controllers) for part in (own, *own.parents))
