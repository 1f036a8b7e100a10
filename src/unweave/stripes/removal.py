"""The stripes of one channel, as far as they are known, and their layer in any block."""

import math
from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array, fits_float32, is_numpy, namespace, to_device
from .._core.boxes import Box, extent
from .._core.scan import Scan
from .._ops.labels import label_sums
from .._ops.smooth import gaussian
from .._ops.warp import read_at
from ..blocks import Block
from . import fading
from . import thresholds as t
from .defects import Defects
from .frames import Rings, StripeFrame, finer, grid, thinned, within
from .light import Light
from .profile import Equations
from .sums import Sums


@dataclass(frozen=True, eq=False)
class Stripes:
    """Plain data, so that it can be sent to a cluster."""

    channel: int
    frame: StripeFrame
    light: Light
    defects: tuple[Defects, ...] = ()
    offsets: np.ndarray | None = None
    """Of the stripes that run the whole length, by slice and across."""
    phases: tuple[int, int] = 1, 1
    """How many of those there are to a slice, and to a sample across."""
    kept: np.ndarray | None = None
    """What the last round saw beside them, and left in the image."""
    walls: np.ndarray | None = None
    """Which lines a container's wall or an interface takes up."""
    drifts: bool = False
    """Whether the offsets wander and jump, as the heights of a scan's rows do."""
    fades: bool = True
    kind: t.Fading = t.CURTAINS
    """Of those that fade, unless they are arcs."""
    strength: float = 1.0

    @property
    def equations(self) -> Equations:
        return Equations(self.frame, self.light.noise)

    def sums(self, scan: Scan, block: Block, stride: int = 1) -> Sums | None:
        """What a block adds to the `equations` of the offsets that are still to be found.

        Only one stretch in each `stride` along the stripes counts.
        """
        frame, window = self.frame, self.frame.box(block.window)
        samples = frame.cover(window)
        if not (rows := thinned(samples[1], stride)).size:
            return None
        picked = samples[0], rows, samples[2]
        rest = self._rest(self._mended(scan, block), scan.mask, window)
        straight, own = frame.straighten(rest, window, picked), None
        if block.core != block.window:
            own = within(frame.voxels(picked, rest), frame.box(block.core))
            own = namespace(own).broadcast_to(own, straight.shape)
        kept = np.zeros(extent(samples[::2]), np.float32)
        kept = kept if self.kept is None else self.kept[self._among_all(samples)]
        return self.equations.sums(straight, own, samples, rows, kept, blind=self.offsets is None)

    def fine_sums(self, scan: Scan, block: Block) -> Sums:
        """In bins finer than a voxel: the weights, the short waves that remain, and a null."""
        frame, window = self.frame, self.frame.box(block.window)
        rest = self._rest(self._mended(scan, block), scan.mask, window)
        xp, inner, core = namespace(rest), frame.box(block.inner), frame.box(block.core)
        sigmas = int(frame.rises), 1, 1
        short = rest - gaussian(rest, sigmas, tight=True)
        known = ~xp.isnan(short)
        short = xp.where(known, short, 0.0)
        variance = gaussian(short**2, sigmas, tight=True) + t.FINE_FLOOR * self.light.noise
        weights = (xp.astype(known, xp.float32) / variance)[inner]
        z, _, across = frame.cover(core)
        box = finer((z, across), self.phases)
        depth, width = extent(box)
        slices, _, places = frame.locate(core, (z, slice(0, 1), across), rest)
        bins = xp.astype(places * self.phases[1] + 0.5, xp.int64)
        bins = bins + xp.astype(slices * self.phases[0] + 0.5, xp.int64) * width
        bins = xp.broadcast_to(bins, weights.shape)
        signs = 1 - 2 * (xp.floor(grid(core, rest)[1] / 16) % 2)
        values = weights * short[inner]
        maps = [label_sums(bins, depth * width, v) for v in (weights, values, values * signs)]
        return Sums(box, np.array(maps, np.float32).reshape(3, depth, width))

    def layer(self, scan: Scan, block: Block) -> Array:
        """All that is to be taken out of the block's window. It is 0 outside the mask."""
        frame, window = self.frame, self.frame.box(block.window)
        values = self._mended(scan, block)
        xp, stripes = namespace(values), self._spread(window, values)
        if self.fades:
            rest = self._linear(values, scan.mask) - stripes
            stripes = stripes + self._fading(rest, window)
        stripes = xp.broadcast_to(stripes * min(self.strength, 1.0), extent(window))
        layer = self.light.layer(values, frame.restored(stripes, scan.ndim))
        if (measured := self.light.measured(values, scan.mask)) is not None:
            layer = xp.where(measured, layer, 0.0)
        if self.defects:
            filling = xp.astype(scan.data[self.channel, ...], values.dtype) - values
            layer = layer + xp.where(xp.isnan(filling), 0.0, filling)
        return layer

    def _mended(self, scan: Scan, block: Block) -> Array:
        values = scan.data[self.channel, ...]
        if not self.defects:
            return values
        xp, values = namespace(values), floating(values)
        if scan.mask is not None:
            values = xp.where(scan.mask, values, math.nan)
        for defects in self.defects:
            values = defects.filled(values, block.window)
        return values

    def _linear(self, values: Array, mask: Array | None) -> Array:
        linear = self.frame.ordered(self.light.linear(values, mask))
        return np.ascontiguousarray(linear) if is_numpy(linear) else linear

    def _rest(self, values: Array, mask: Array | None, window: Box) -> Array:
        rest = self._linear(values, mask)
        rest -= self._spread(window, rest)
        return rest

    def _among_all(self, samples: Box) -> Box:
        pairs = zip(samples[::2], self.frame.samples[::2], strict=True)
        return tuple(slice(p.start - whole.start, p.stop - whole.start) for p, whole in pairs)

    def _spread(self, window: Box, like: Array) -> Array:
        """The offsets at the voxels of a window, in a shape that broadcasts to it."""
        if self.offsets is None:
            return to_device(np.zeros((1, 1, 1), np.float32), like)
        table = self.offsets[:, None]
        if self.frame.upright:
            return to_device(table[window[0], :, window[2]], like)
        slices, _, across = self.frame.samples
        z, u, x = self.frame.locate(window, (slices, slice(0, 1), across), like)
        return read_at(to_device(table, like), (z * self.phases[0], u * 0, x * self.phases[1]))

    def _fading(self, rest: Array, window: Box) -> Array | float:
        frame = self.frame
        slices, along, across = frame.cover(window)
        length = frame.samples[1].stop
        if isinstance(frame, Rings):  # an arc has no end where the angle starts again
            along = slice(along.start - length // 16, along.stop + length // 16)
        samples, cell = (slices, along, across), t.FADING_CELL * (2 if length > t.LONG else 1)

        strength = max(self.strength, 1.0) ** 2
        assert self.walls is not None
        free = ~self.walls[self._among_all(samples)[1]]
        steps, kind = frame.steps(across), t.ARCS if isinstance(frame, Rings) else self.kind
        straight = frame.straighten(rest, window, samples)

        def spread(field: Array) -> Array:
            return field if frame.upright else read_at(field, frame.locate(window, samples, rest))

        def less(field: Array) -> Array:
            """By way of the voxels, to make up for interpolation, which radii do not need."""
            if isinstance(frame, Rings):
                return straight - field
            return frame.straighten(rest - spread(field), window, samples)

        found = fading.field(straight, less, cell, steps, free, self.light.noise, strength, kind)
        return 0.0 if found is None else spread(found)


def floating(values: Array) -> Array:
    """A copy in the smallest floating-point type that holds the values."""
    xp = namespace(values)
    return xp.astype(values, xp.float32 if fits_float32(values) else xp.float64)
