"""The layer of streaks, block by block.

Those that fade are local. Those that run the whole length have a profile, to which every block adds
its voxels: once for each round in which the image's edges are taken out. A block knows its own
edges but for a smooth part, which comes from the curvature of all blocks' edges on a coarse grid.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ... import blocks
from ..._core.arrays import Array, namespace, to_device, to_host
from ..._core.scan import Scan
from ..._core.volume import Volume
from ..._ops.fourier import cosine_transform, laplacian, solve_poisson
from ..._ops.inpaint import inpaint
from ..._ops.resample import block_mean, upsample
from ..._ops.trend import detrended
from ...blocks import Block, Layout, Output, Pending, Reduced
from ...blocks.probes import Probes
from ...spectral.transfer import RadialGain
from ..lines import Lines
from ..sums import Sums
from .edges import edges, steepness
from .filters import ROUNDS, StreakFilters, edge_part, shared


def profile(
    streaks: StreakFilters, volume: Volume, probes: Probes, layout: Layout, steps: tuple[int, ...]
) -> Pending:
    """The profile of the layer of `streaks` that run the whole length."""
    lines = Lines(volume.shape, volume.spacing, streaks.direction, streaks.fibres)
    level = np.zeros((1 + volume.ndim, volume.channels))
    level[0] = np.average(probes.means, 0, probes.filled)
    work, small = _Rounds(streaks, lines, level, steps), [Block(box, box) for box in probes.boxes]
    output = [Output(np.float32, channels=True)]
    found = blocks.reduce_blocks(work.add, volume, layout, Sums.of, work.finish)
    for _ in range(ROUNDS):
        typical = blocks.reduce_blocks(
            work.steepness, volume, layout, np.concatenate, np.median, [found], small
        )
        (curvature,) = blocks.map_blocks(
            work.curvature, volume, layout, output, [found, typical], steps
        )
        coarse = volume.reduced(curvature, steps)
        whole = Layout.plan(coarse, coarse.shape, 24 * volume.channels)
        (smooth,) = blocks.map_blocks(work.smooth, coarse, whole, output)
        extra = [found, typical, Reduced(coarse.channels_first(smooth), steps)]
        found = blocks.reduce_blocks(work.add, volume, layout, Sums.of, work.finish, extra)
    return found


def layer(
    streaks: StreakFilters,
    scan: Scan,
    block: Block,
    shape: tuple[int, ...],
    profile: np.ndarray | None,
) -> Array:
    """The layer in the core of a block, from its `profile` if it has one."""
    xp = namespace(scan.data)
    if profile is not None:
        lines = Lines(shape, scan.spacing, streaks.direction, streaks.fibres)
        values = lines.spread(profile, block.core, lines.index(block.core, scan.data))
        mask = scan.mask
        return values if mask is None else values * xp.astype(mask[block.inner], xp.float32)
    near = scan.part(block.within(block.window))
    core = (..., *replace(block, wrap=(0,) * scan.ndim).inner)
    if near.empty:
        return xp.zeros_like(near.data[core], dtype=xp.float32)
    return xp.asarray(streaks.layer(near)[core], copy=True)


@dataclass(frozen=True, eq=False)
class _Rounds:
    """The steps of a round, each on one block. `last` is the profile from the round before."""

    streaks: StreakFilters
    lines: Lines
    level: np.ndarray
    """About the volume's mean, as a trend."""
    steps: tuple[int, ...]

    def steepness(self, scan: Scan, block: Block, last: np.ndarray) -> np.ndarray:
        """Some values from which the volume's typical steepness is taken."""
        energy = steepness(self._detrended(scan).data - self._spread(last, scan, block))
        inner = tuple(slice(3 * (n > 12), n - 4 * (n > 12), 2) for n in scan.shape)
        values = to_host(energy[(0, *inner)])
        return values.ravel() if scan.mask is None else values[to_host(scan.mask[inner])]

    def curvature(self, scan: Scan, block: Block, *known: Any) -> list[Array] | None:
        """Of the edges, on the coarse grid."""
        if scan.empty:
            return None
        outlines = self._edges(scan, block, *known)[1]
        coarse = block_mean(cosine_transform(outlines, inverse=True), self.steps)
        terms = cosine_transform(coarse) * laplacian(coarse, self.steps)
        return [scan.like_input(cosine_transform(terms, inverse=True))]

    def smooth(self, curvature: Scan, _: Block) -> list[Array]:
        """What is taken out of the whole volume, on the coarse grid."""
        outlines = solve_poisson(curvature.data, self.steps)
        return [curvature.like_input(edge_part(outlines, curvature.spacing, self.streaks.unedge))]

    def add(self, scan: Scan, block: Block, *known: Any) -> Sums | None:
        """What the block adds to the profile: in the first round all, and later less its edges."""
        if scan.empty:
            return None
        xp, core = namespace(scan.data), (..., *block.inner)
        if known:
            rest, outlines = self._edges(scan, block, *known[:2])
            own = edge_part(outlines, scan.spacing, self.streaks.unedge)
            missed = to_device(known[2], own) - block_mean(own, self.steps)
            rest -= own + upsample(missed, self.steps, [slice(0, n) for n in scan.shape])
        else:
            rest = self._filled(scan)
        maps = [xp.ones_like(rest[0, ...][core]), *(part[core] for part in self.lines.parted(rest))]
        if scan.mask is not None:
            maps = [values * xp.astype(scan.mask[core], xp.float32) for values in maps]
        return self.lines.sums(maps, self.lines.index(block.core, rest))

    def finish(self, sums: Sums) -> np.ndarray:
        assert isinstance(self.streaks.share, RadialGain)
        count, *totals = sums.maps.sum(tuple(range(1, sums.maps.ndim)), float)
        halves = np.split(np.array(totals, np.float32), 2)
        mean = np.add(*halves) / np.float32(count)  # what `level` left
        return shared((self.lines.profile(sums).T - mean).T, self.lines, self.streaks.share)

    def _detrended(self, scan: Scan) -> Scan:
        return detrended(scan, self.level, list(map(np.zeros, scan.shape)))

    def _spread(self, profile: np.ndarray, scan: Scan, block: Block) -> Array:
        return self.lines.spread(profile, block.window, self.lines.index(block.window, scan.data))

    def _filled(self, scan: Scan) -> Array:
        values = self._detrended(scan).data
        if scan.mask is not None:
            xp = namespace(values)
            inpaint(values, xp.astype(scan.mask, xp.float32))
        return values

    def _edges(
        self, scan: Scan, block: Block, last: np.ndarray, typical: float
    ) -> tuple[Array, Array]:
        """The block's values, and the `edges` that they have under the `last` layer."""
        values = self._filled(scan)
        return values, edges(values - self._spread(last, scan, block), None, float(typical))
