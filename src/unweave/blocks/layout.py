"""How a volume is cut into blocks that fit in memory, each with a halo around it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._core.boxes import Box
from .._core.volume import Volume
from .resources import Resources, resources

_AMPLE = 1 << 26  # voxels: a larger block saves little more halo, and shows no progress
_ALIGN = 32  # blocks start at multiples of this, so that files can be written in whole chunks


@dataclass(frozen=True)
class Block:
    """The voxels `core` that a task gives, and the `window` around them that it reads."""

    core: Box
    window: Box
    wrap: tuple[int, ...] = (0, 0, 0)
    """Where the window has one end of an axis, how many voxels it is read with from the other."""

    @property
    def inner(self) -> Box:
        """The core, within what is read."""
        return self.within(self.core)

    def within(self, box: Box) -> Box:
        """A part of the window, within what is read."""
        starts = [
            w.start - (n if w.start else 0) for w, n in zip(self.window, self.wrap, strict=False)
        ]
        return tuple(slice(p.start - a, p.stop - a) for p, a in zip(box, starts, strict=True))

    def runs(self, shape: Sequence[int]) -> list[list[slice]]:
        """Along each axis of a volume of `shape`, the runs of voxels that are read, in order."""
        return [
            [part] if not n else [slice(0, n), part] if part.start else [part, slice(end - n, end)]
            for part, n, end in zip(self.window, self.wrap, shape, strict=False)
        ]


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
    wrap: Callable[[int, int], int] | None = None
    """From an axis and the length of a window that has one end of it, the block's `wrap`."""

    @classmethod
    def plan(
        cls,
        volume: Volume,
        halo: Sequence[float] | float,
        cost: float,
        align: Sequence[int] | int = 1,
        padding: Sequence[int] | int = 0,
    ) -> Layout:
        """The quickest layout for work that takes `cost` bytes for each voxel of a window.

        `halo` is in voxels. Cores and windows start at multiples of `align`. The work adds
        `padding` to the length of a window that has an end of an axis.
        """
        aligns = np.broadcast_to(align, volume.ndim)
        halos = (np.ceil(np.divide(halo, aligns)) * aligns).astype(int).tolist()
        pads = np.broadcast_to(padding, volume.ndim).tolist()
        axes = [
            _cuttings(n, h, pad, math.lcm(int(a), _ALIGN))
            for n, h, pad, a in zip(volume.shape, halos, pads, aligns, strict=True)
        ]
        room = resources(volume)
        options = (_quickest(axes, room, cost, slots) for slots in range(room.threads, 0, -1))
        _, cuts, slots = min(options, key=lambda option: option[0])
        if cuts is None:
            least = cost * math.prod(min(w.max() for w in axis.values()) for axis in axes)
            raise room.refusal(1.3 * least, "for one block with its halo")
        return cls(cuts, tuple(halos), slots, 1 if slots == room.threads else room.threads)

    @classmethod
    def single(cls, volume: Volume, slots: int) -> Layout:
        """One block. Tasks on other boxes of it may run that many at a time."""
        return cls(tuple((0, n) for n in volume.shape), (0,) * volume.ndim, slots, 1)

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
        if self.wrap is None:
            return Block(core, window)
        wrap = [
            min(self.wrap(axis, part.stop - part.start), cuts[-1] - part.stop + part.start)
            if (part.start == 0) != (part.stop == cuts[-1])
            else 0
            for axis, (part, cuts) in enumerate(zip(window, self.cuts, strict=True))
        ]
        return Block(core, window, tuple(wrap))


Cuts = tuple[int, ...]


def _cuttings(length: int, halo: int, padding: int, step: int) -> dict[Cuts, np.ndarray]:
    """Ways to cut an axis at multiples of `step`, with the lengths of their windows."""
    found = {}
    for count in np.unique(np.geomspace(1, -(-length // step), 40).round().astype(int)):
        end = halo - padding  # how much longer the core can be at an end
        inner = np.linspace(end, length - end, count + 1 if length > 2 * halo else 2)[1:-1]
        marks = {round(mark / step) * step for mark in inner}
        cuts = (0, *sorted(mark for mark in marks if 0 < mark < length), length)
        starts = np.maximum(np.subtract(cuts[:-1], halo), 0)
        stops = np.minimum(np.add(cuts[1:], halo), length)
        found[cuts] = stops - starts + padding * ((starts == 0) | (stops == length))
    return found


def _quickest(
    axes: list[dict[Cuts, np.ndarray]], room: Resources, cost: float, slots: int
) -> tuple[float, tuple[Cuts, ...] | None, int]:
    """The time, in voxels a thread, and the cuts of the best layout for that many `slots`."""
    largest, total, count = (
        math.prod(np.ix_(*([float(measure(w)) for w in axis.values()] for axis in axes)))
        for measure in (np.max, np.sum, len)
    )
    lanes = slots * room.processes
    speed = (room.threads / slots) ** 0.8  # threads that share a block wait for each other
    time = np.ceil(count / lanes) * (total / count + 1e5) / speed
    time = time * np.maximum(largest / _AMPLE, 1) ** 0.25
    time = np.where(largest * cost * slots <= room.memory, time, np.inf)
    best = np.unravel_index(time.argmin(), time.shape)
    cuts = tuple(list(axis)[i] for axis, i in zip(axes, best, strict=True))
    return float(time[best]), cuts if np.isfinite(time[best]) else None, slots
