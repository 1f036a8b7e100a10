"""How a volume is cut into blocks that fit in memory, each with a halo around it."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import _memory
from ..errors import InputError
from .resources import Resources, resources
from .volume import Box as Box
from .volume import Volume

_AMPLE = 1 << 26  # voxels: a larger block saves little more halo, and shows no progress
_ALIGN = 32  # blocks start at multiples of this, so that files can be written in whole chunks


@dataclass(frozen=True)
class Block:
    """The voxels `core` that a task gives, and the `window` around them that it reads."""

    core: Box
    window: Box

    @property
    def inner(self) -> Box:
        """The core, within the window."""
        pairs = zip(self.core, self.window, strict=True)
        return tuple(slice(c.start - w.start, c.stop - w.start) for c, w in pairs)


@dataclass(frozen=True)
class Layout:
    """The blocks of a volume, and how they share a machine."""

    cuts: tuple[tuple[int, ...], ...]
    """Along each axis, where the cores meet, from 0 to its length."""
    halo: tuple[int, ...]
    slots: int
    """How many blocks one process may hold at once."""
    threads: int
    """How many threads each of them may use."""

    @classmethod
    def plan(
        cls,
        volume: Volume,
        halo: Sequence[float] | float,
        cost: float,
        align: Sequence[int] | int = 1,
    ) -> "Layout":
        """The quickest layout for work that takes `cost` bytes for each voxel of a window.

        `halo` is in voxels. Cores and windows start at multiples of `align`.
        """
        aligns = np.broadcast_to(align, volume.ndim)
        halos = (np.ceil(np.divide(halo, aligns)) * aligns).astype(int).tolist()
        axes = [
            _cuttings(n, h, math.lcm(int(a), _ALIGN))
            for n, h, a in zip(volume.shape, halos, aligns, strict=True)
        ]
        room = resources(volume)
        options = [
            _quickest(axes, halos, room, cost, slots) for slots in range(room.threads, 0, -1)
        ]
        _, cuts, slots = min(options, key=lambda option: option[0])
        if cuts is None:
            least = cost * math.prod(
                min(_widths(c, h).max() for c in axis) for axis, h in zip(axes, halos, strict=True)
            )
            raise InputError(
                f"{_memory.text(room.memory)} of memory is too little for one block with its halo: "
                f"allow {_memory.text(1.1 * least - room.memory)} more"
            )
        return cls(cuts, tuple(halos), slots, 1 if slots == room.threads else room.threads)

    @property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        """The lengths of the cores along each axis."""
        return tuple(tuple(np.diff(cuts).tolist()) for cuts in self.cuts)

    @property
    def blocks(self) -> dict[tuple[int, ...], Block]:
        """Every block, by its place along each axis."""
        places = np.ndindex(*map(len, self.chunks))
        return {place: self._block(place) for place in places}

    def _block(self, place: tuple[int, ...]) -> Block:
        core = tuple(slice(cuts[i], cuts[i + 1]) for cuts, i in zip(self.cuts, place, strict=True))
        window = tuple(
            slice(max(part.start - halo, 0), min(part.stop + halo, cuts[-1]))
            for part, halo, cuts in zip(core, self.halo, self.cuts, strict=True)
        )
        return Block(core, window)


def fits(volume: Volume, cost: float) -> bool:
    """Whether work that takes `cost` bytes a voxel can be done on all of `volume` at once."""
    needed = cost * volume.voxels
    return (needed < 1e8 and not _memory.setting()) or needed <= resources(volume).memory


Cuts = tuple[int, ...]


def _cuttings(length: int, halo: int, step: int) -> list[Cuts]:
    """Ways to cut an axis at multiples of `step`. An end has one halo, and so a longer core."""
    most = max(1, -(-length // step))
    found = {}
    for count in np.unique(np.geomspace(1, most, 40).round().astype(int)):
        inner = np.linspace(halo, length - halo, count + 1)[1:-1] if length > 2 * halo else []
        marks = {round(mark / step) * step for mark in inner}
        found[0, *sorted(mark for mark in marks if 0 < mark < length), length] = None
    return list(found)


def _widths(cuts: Cuts, halo: int) -> np.ndarray:
    return np.minimum(np.add(cuts[1:], halo), cuts[-1]) - np.maximum(np.add(cuts[:-1], -halo), 0)


def _quickest(
    axes: list[list[Cuts]], halos: list[int], room: Resources, cost: float, slots: int
) -> tuple[float, tuple[Cuts, ...] | None, int]:
    """The time, in voxels a thread, and the cuts of the best layout for that many `slots`."""
    widths = [[_widths(c, halo) for c in axis] for axis, halo in zip(axes, halos, strict=True)]
    largest, total, count = (
        math.prod(np.ix_(*([float(measure(w)) for w in axis] for axis in widths)))
        for measure in (np.max, np.sum, len)
    )
    lanes = slots * room.processes
    speed = (room.threads / slots) ** 0.8  # threads that share a block wait for each other
    time = np.ceil(count / lanes) * (total / count + 1e5) / speed
    time = time * np.maximum(largest / _AMPLE, 1) ** 0.25
    time = np.where(largest * cost * slots <= room.memory, time, np.inf)
    best = np.unravel_index(time.argmin(), time.shape)
    cuts = tuple(itertools.starmap(list.__getitem__, zip(axes, best, strict=True)))
    return float(time[best]), cuts if np.isfinite(time[best]) else None, slots
