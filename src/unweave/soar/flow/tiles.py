"""Passes over two frames of any size, a tile at a time.

The tiles follow from the frames' shape alone, so a result is the same in memory, from files and on
a cluster. Axes of one voxel are dropped on the way in, and put back on the way out.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..._core.boxes import Box, extent, shrunk, with_channels
from ..._core.progress import track
from ..._core.scan import Scan
from ..._core.volume import Volume
from ...blocks import Block, Layout, Output, map_blocks
from ...blocks.graph import Displaced
from ...blocks.resources import resources
from ...blocks.running import gather
from . import thresholds

_ALIGN = 32  # so that files can be written in whole chunks


class Visitor(ABC):
    """Work on a tile of the first frame, and on the box of the second that it goes to."""

    halo: int
    bytes_per_voxel: float
    """The most that it takes for each channel of a window."""

    @abstractmethod
    def box(self, block: Block) -> Box:
        """What it reads of the second frame."""

    @abstractmethod
    def __call__(self, a: Scan, block: Block, b: Scan) -> Any:
        """What it finds for the block's core. Maps have any components first."""


@dataclass(frozen=True, eq=False)
class Tiling:
    """Those of a `volume`. Their corners and halos are multiples of `align`."""

    volume: Volume
    align: int

    def each(
        self, function: Callable[[Scan], Any], cost: float, step: str
    ) -> list[tuple[Box, Any]]:
        """Each tile's box, and what `function` gives for its scan."""
        layout = self._layout(0, cost)
        return self._gather(partial(_alone, function, self._axes), layout, step, None)

    def visit(self, visitor: Visitor, second: Volume, step: str) -> list[tuple[Box, Any]]:
        """Each tile's box, and what `visitor` gives for it: something small."""
        work = _Squeezed(visitor, self._axes)
        layout = self._layout(visitor.halo, visitor.bytes_per_voxel)
        return self._gather(work, layout, step, Displaced(second, work.box))

    def maps(self, visitor: Visitor, second: Volume, outputs: Sequence[Output]) -> list[Any]:
        """The maps that `visitor` makes: Dask arrays if a frame is lazy, and else NumPy's."""
        volume, layout = self.volume, self._layout(visitor.halo, visitor.bytes_per_voxel)
        axes = [output.extra_axis(volume) for output in outputs]
        work = _Squeezed(visitor, self._axes, tuple(zip(outputs, axes, strict=True)))
        if volume.lazy or second.lazy:
            return map_blocks(work, volume, layout, outputs, [Displaced(second, work.box)])
        shapes = [volume.shape if a is None else np.insert(volume.shape, a, n) for a, n in axes]
        wholes = [np.empty(shape, np.float32) for shape in shapes]
        for block in track(list(layout.blocks.values()), "Mapping the motion"):
            parts = work(volume.part(block.window), block, second.part(work.box(block)))
            for whole, part, (axis, _) in zip(wholes, parts, axes, strict=True):
                whole[with_channels(block.core, axis)] = part
        return wholes

    @property
    def _axes(self) -> tuple[bool, ...]:
        return tuple(length > 1 for length in self.volume.shape)

    def _layout(self, halo: int, cost: float) -> Layout:
        shape, unit = self.volume.shape, max(self.align, _ALIGN)
        halo, cuts = -(-halo // self.align) * self.align, []
        sides = shrunk(shape, thresholds.TILE)
        for length, side in zip(shape, sides, strict=True):
            marks = np.linspace(0, length, max(1, round(length / side)) + 1)[1:-1]
            inner = {round(mark / unit) * unit for mark in marks}
            cuts.append((0, *sorted(mark for mark in inner if 0 < mark < length), length))
        layout = Layout(tuple(cuts), (halo,) * len(shape), 1, 1)
        voxels = max(math.prod(extent(block.window)) for block in layout.blocks.values())
        needed, room = voxels * cost * (1 + self.volume.channels) / 2, resources(self.volume)
        if needed > room.memory:
            raise room.refusal(needed, "for one tile with its halo")
        slots = min(room.threads, int(room.memory // needed), len(layout.blocks))
        return replace(layout, slots=slots, threads=1 if slots == room.threads else room.threads)

    def _gather(
        self, work: Callable[..., Any], layout: Layout, step: str, second: Displaced | None
    ) -> list[tuple[Box, Any]]:
        blocks, others = list(layout.blocks.values()), [second] if second else []
        if self.volume.lazy or (second and second.volume.lazy):
            found = gather(work, self.volume, layout, step, others)
        else:
            found = [
                work(self.volume.part(b.window), b, *(o.volume.part(o.box(b)) for o in others))
                for b in track(blocks, step)
            ]
        return [(_kept(b.core, self._axes), each) for b, each in zip(blocks, found, strict=True)]


@dataclass(frozen=True, eq=False)
class _Squeezed:
    """A visitor for frames that have further axes of one voxel, where `axes` is false."""

    visitor: Visitor
    axes: tuple[bool, ...]
    outputs: tuple[tuple[Output, tuple[int | None, int]], ...] = ()

    def box(self, block: Block) -> Box:
        parts = iter(self.visitor.box(self._block(block)))
        return tuple(next(parts) if kept else slice(0, 1) for kept in self.axes)

    def __call__(self, a: Scan, block: Block, b: Scan) -> Any:
        found = self.visitor(_squeezed(a, self.axes), self._block(block), _squeezed(b, self.axes))
        if not self.outputs:
            return found
        maps = []
        for (output, (axis, length)), values in zip(self.outputs, found, strict=False):
            values = values.reshape(-1, *extent(block.core))
            if output.components:
                vectors, values = values, np.zeros((length, *values.shape[1:]), np.float32)
                values[list(self.axes)] = vectors
            maps.append(values[0] if axis is None else np.moveaxis(values, 0, axis))
        return maps

    def _block(self, block: Block) -> Block:
        return Block(_kept(block.core, self.axes), _kept(block.window, self.axes))


def _alone(function: Callable[[Scan], Any], axes: tuple[bool, ...], scan: Scan, _: Block) -> Any:
    return function(_squeezed(scan, axes))


def _kept[T](values: Sequence[T], axes: tuple[bool, ...]) -> tuple[T, ...]:
    return tuple(value for value, kept in zip(values, axes, strict=True) if kept)


def _squeezed(scan: Scan, axes: tuple[bool, ...]) -> Scan:
    scan, shape = scan.on_host(), _kept(scan.shape, axes)
    mask = None if scan.mask is None else scan.mask.reshape(shape)
    data = scan.data.reshape(-1, *shape)
    return replace(scan, data=data, mask=mask, spacing=_kept(scan.spacing, axes))
