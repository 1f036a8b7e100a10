"""The layer of streaks, block by block.

Those that fade are local. Those that run the whole length have a profile, to which every block adds
its voxels: once for each round in which the image's edges are taken out.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from .. import blocks
from .._array import Array, namespace
from .._input import Scan
from ..blocks import Block, Layout, Pending
from ..filters._grid import along
from ..filters.field import prepare
from ..filters.lines import Lines, Sums
from ..filters.overview import levelled
from ..filters.spectrum import restore
from ..filters.streaks import ROUNDS, Curve, Streaks, shared
from .pattern_source import Source


def cost(channels: int) -> float:
    """The bytes a voxel that such a layer takes beyond what any map does."""
    return 16 + 16 * channels


def profile(streaks: Streaks, source: Source, layout: Layout) -> Pending:
    """The profile of the layer of `streaks` that run the whole length."""
    volume, probes = source.volume, source.probes
    assert isinstance(streaks.share, Curve)
    lines = Lines(volume.shape, volume.given.spacing, streaks.direction, streaks.fibres)
    level = np.vstack(
        [np.average(probes.means, 0, probes.filled), np.zeros((volume.ndim, volume.given.channels))]
    )
    add, finish = partial(_add, streaks, lines, level), partial(_finish, lines, streaks.share)
    found = blocks.merged(add, volume, layout, Sums.of, finish)
    for _ in range(ROUNDS):
        found = blocks.merged(add, volume, layout, Sums.of, finish, [found])
    return found


def layer(
    streaks: Streaks, scan: Scan, block: Block, shape: tuple[int, ...], profile: np.ndarray | None
) -> Array:
    """The layer in the core of a block, from its `profile` if it has one."""
    xp = namespace(scan.data)
    if profile is not None:
        lines = Lines(shape, scan.spacing, streaks.direction, streaks.fibres)
        values = lines.spread(profile, block.core, lines.index(block.core, scan.data))
        inside = scan.inside
        return values if inside is None else values * xp.astype(inside[block.inner], xp.float32)
    near = scan.part(block.within(block.window))
    core = (..., *replace(block, wrap=(0,) * scan.ndim).inner)
    if near.empty:
        return xp.zeros_like(near.data[core], dtype=xp.float32)
    field = prepare(near, degree=0)
    return xp.asarray(restore(streaks.layer(field), field)[core], copy=True)


def _add(
    streaks: Streaks,
    lines: Lines,
    level: np.ndarray,
    scan: Scan,
    block: Block,
    last: np.ndarray | None = None,
) -> Sums | None:
    """What a block adds to the profile, less the edges that it has under the `last` round's."""
    if scan.empty:
        return None
    xp, where = namespace(scan.data), lines.index(block.window, scan.data)
    scan = levelled(scan, level, list(map(np.zeros, scan.shape)))
    field = prepare(scan, degree=0, crop=False)
    rest = field.values
    if last is not None:
        rest = streaks.unedged(field, lines.spread(last, block.window, where) / field.scale)
    weight = _blend(block, lines.shape, rest)
    inside = xp.ones_like(weight) if scan.inside is None else xp.astype(scan.inside, xp.float32)
    axes = tuple(range(1, rest.ndim))
    rest = rest * field.scale + xp.sum(scan.data, axis=axes, keepdims=True) / xp.sum(inside)
    weight = weight * inside
    return lines.sums([weight, *(part * weight for part in lines.parted(rest))], where)


def _blend(block: Block, shape: tuple[int, ...], like: Array) -> Array:
    """Weights that add up to 1 over the blocks, and fall smoothly to 0 across the halo.

    Each block's edges leave it a smooth part of its own. A cut between two would be a streak.
    """
    ramps = []
    for axis, (core, window, n) in enumerate(zip(block.core, block.window, shape, strict=True)):
        at, halo = (
            np.arange(window.start, window.stop) + 0.5,
            max(core.start - window.start, window.stop - core.stop, 1),
        )
        rise, fall = (
            np.sin(np.pi / 2 * np.clip((at - cut) / (2 * halo) + 0.5, 0, 1)) ** 2
            for cut in (core.start, core.stop)
        )
        ramps.append(
            along(
                (rise if core.start else 1 + 0 * at) - fall * (core.stop < n),
                axis,
                len(shape),
                like,
            )
        )
    return math.prod(ramps)


def _finish(lines: Lines, share: Curve, sums: Sums) -> np.ndarray:
    return shared(lines.profile(sums), lines, share)
