"""The passes over a volume that measure its stripes, once their geometry is known."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from .. import blocks
from .._core.boxes import Box, extent
from .._core.progress import report
from .._core.scan import Scan
from .._core.volume import Volume
from .._ops.warp import read_at
from ..blocks import Block, Stencil
from ..blocks.running import gather
from . import defects
from . import thresholds as t
from .defects import Defects
from .frames import Rings, Straight, StripeFrame, finer
from .light import Light
from .octaves import blurred, dct, frequencies, groups, idct
from .removal import Stripes
from .shrinkage import Prior, shrunk
from .sums import Sums, sum_into

LAYER_COST = (
    24  # bytes a voxel that a pattern's streaks take beyond its other maps, and its channels
)
_BATCH = 64  # blocks whose sums are held at once


def cost(frame: StripeFrame, volume: Volume) -> float:
    """The bytes a voxel that any pass takes."""
    stretch = math.prod(extent(frame.samples)) / volume.voxels
    return 24 + 8 * volume.channels + (28 if frame.upright else 40) * min(max(stretch, 1), 3)


def halo(frame: StripeFrame, volume: Volume, reach: Sequence[float]) -> list[float]:
    """Along the volume's axes, for a `reach` through the slices, along the stripes and across."""
    through, along, across = reach
    if isinstance(frame, Straight):
        reach = through + abs(frame.rise) * along, along, across + abs(frame.slope) * along
    else:
        reach = through, max(along, across), max(along, across)
    margin = defects.REACH * np.array([frame.rises, 1, 1])
    return (reach + margin)[np.argsort(frame.order)][-volume.ndim :].tolist()


def removal_halo(frame: StripeFrame, volume: Volume, fades: bool) -> list[float]:
    """For taking measured stripes out. Those that fade are found there and then."""
    return halo(frame, volume, t.FADING_HALO if fades else (0, 0, 0))


def find_defects(volume: Volume, channel: int, light: Light, stack: int) -> list[Defects]:
    """Among the rows and among the columns of each slice along the axis `stack`."""
    normals = np.delete(np.eye(3), stack, axis=0)[::-1, -volume.ndim :]
    frames = [Straight.with_normal(volume.shape, normal, stack) for normal in normals]
    work = partial(_line_sums, channel, replace(light, clipped=()), frames)
    boxes = [frame.samples[::2] for frame in frames]
    totals = _added(Stencil(work, 40, 2, step="Looking for dead lines"), volume, boxes)
    pairs = zip(frames, totals, strict=True)
    return [Defects.of(frame, sums) for frame, sums in pairs if sums is not None]


def measured(stripes: Stripes, volume: Volume, *, periodic: bool, drifts: bool = True) -> Stripes:
    """With the offsets of the stripes that run the whole length.

    All rounds but the last only settle the weights, and so they see long stripes thinned.
    Stripes that also fade get one such round. If they have offsets already, it leaves what is in
    doubt to the fading field.
    """
    frame = stripes.frame
    equations, box = stripes.equations, frame.samples[::2]
    widest = [max((each.reach for each in family), default=0) for family in equations.families]
    reach = halo(frame, volume, (widest[-1] * (len(widest) > 1), 0, widest[0]))
    rows = drifts and frame.order[1] == 2 and not _oblique(frame)
    offsets, rings = np.zeros(extent(box)), isinstance(frame, Rings)

    def solved(known: Stripes, number: int, stride: int) -> tuple[list[np.ndarray], np.ndarray]:
        step = f"Measuring the stripes, pass {number}"
        add = partial(_listed, partial(known.sums, stride=stride))
        (sums,) = _added(Stencil(add, cost(frame, volume), reach, step=step), volume, [box])
        sums = _pooled(sums, frame)
        damping = _damping(sums[0]) if frame.rises else 1
        return [each * damping for each in equations.solve(sums)], sums[0].any(0)

    stride = max(frame.samples[1].stop // t.THINNED, 1)
    if stripes.offsets is None:  # the first pass only tells the next what to keep out of its nulls
        stripes, first = replace(stripes, kept=solved(stripes, 1, stride)[0][0][0]), 0
    else:
        offsets, first = stripes.offsets[:: stripes.phases[0], :: stripes.phases[1]], len(t.DRIFT)
        stripes = replace(stripes, offsets=offsets, phases=(1, 1))
    rounds = 1 if stripes.fades else t.ROW_ROUNDS if rows else t.ROUNDS
    strength = max(stripes.strength, 1.0) * (t.BEFORE_FADING if first else 1)
    settled = t.ROWS_SETTLED if rows else t.RINGS_SETTLED if rings else t.SETTLED
    for done in range(first, first + rounds):
        stride = stride if stripes.fades or done < rounds - 1 else 1
        estimates, covered = solved(stripes, done + 2, stride)
        for each in estimates:
            each[0] += offsets
        seen = estimates[0][0].copy()
        lengths = frame.steps(box[1]) * frame.samples[1].stop * covered
        # The weights are poor until a drift is out, so at first it needs little evidence.
        drift = t.DRIFT[min(done, 2)] if rows else math.inf
        known = stripes.walls if done > 1 else None  # or a doubtful wall comes and goes by turns
        prior = Prior(lengths, rings, drift, periodic, strength, known)
        (offsets, walls, drifted), last = shrunk(estimates, prior, stripes.light.spread), offsets
        if lengths.any():  # so that the image keeps its mean
            offsets -= np.average(offsets.mean(0), weights=frame.shares * (lengths > 0))
        kept = (seen - offsets).astype(np.float32)
        stripes = replace(
            stripes, offsets=offsets.astype(np.float32), kept=kept, walls=walls, drifts=drifted
        )
        if done >= 2 * rows and np.var(offsets - last) <= settled * np.var(offsets):
            if stride == 1:
                break
            stride = 1
    return _refined(stripes, volume) if _oblique(frame) else stripes


def _pooled(sums: np.ndarray | None, frame: StripeFrame) -> np.ndarray:
    """Each slice meets only some of the planes that lean, and so it gets the sums of all."""
    assert sums is not None
    return sums.mean(1, keepdims=True).repeat(sums.shape[1], 1) if frame.planar else sums


def _damping(weights: np.ndarray) -> np.ndarray:
    """For the lines that only cut a volume's corner, whose errors would swamp those of the rest."""
    local = scipy.ndimage.gaussian_filter(weights, 2).astype(float) + 1e-30
    return np.sqrt(np.minimum(local / np.average(local, weights=local), 1))


def _oblique(frame: StripeFrame) -> bool:
    """Whether the stripes cross the voxels at every phase, and often."""
    if not isinstance(frame, Straight):
        return True
    return abs(frame.slope) * frame.shape[1] + abs(frame.shift) * frame.shape[0] > 3


def _refined(stripes: Stripes, volume: Volume) -> Stripes:
    """With offsets finer than a voxel, which hold what interpolation loses."""
    frame, offsets = stripes.frame, stripes.offsets
    assert offsets is not None and stripes.walls is not None
    free = ~stripes.walls.repeat(t.PHASES)
    phases = t.PHASES if frame.rises else 1, t.PHASES
    box = finer(frame.samples[::2], phases)
    depth, width = extent(box)
    places = np.ix_(np.arange(depth) / phases[0], [0], np.arange(width) / phases[1])
    offsets = read_at(offsets[:, None], [at.astype(np.float32) for at in places])[:, 0]
    stripes = replace(stripes, offsets=offsets, phases=phases)
    reach, step = halo(frame, volume, (0, 0, 0)), "Measuring the finest stripes"
    work = Stencil(partial(_listed, stripes.fine_sums), cost(frame, volume), reach, step=step)
    (sums,) = _added(work, volume, [box])
    sums = _pooled(sums, frame)
    weights = scipy.ndimage.uniform_filter(sums[0], [2 * k + 1 if k > 1 else 1 for k in phases])
    weights = np.maximum(sums[0], weights) + 0.02 * weights.mean() + 1e-30
    sums[1:] *= free
    terms = dct(dct(sums[1:] / weights), 1)
    # The powers are weighed as the bins are, so that short stripes do not swamp the rest.
    power = dct(dct(sums[1:] / np.sqrt(weights)), 1) ** 2
    through = frequencies(depth)[:, None] * phases[0] * frame.rises
    short = np.hypot(through, frequencies(width) * t.PHASES) > t.FINEST
    for run in groups(len(offsets)):
        seen, null = blurred(power[:, run].mean(1), width / 40)
        terms[0, run] *= short[run] * np.maximum(1 - t.MARGIN * null / (seen + 1e-30), 0)
    return replace(stripes, offsets=offsets + idct(idct(terms[0], 0)) * free)


def _line_sums(
    channel: int, light: Light, frames: Sequence[StripeFrame], scan: Scan, block: Block
) -> list[Sums | None]:
    values = light.linear(scan.data[channel, ...], scan.mask)
    return [
        defects.line_sums(f, f.ordered(values), f.box(block.window), f.box(block.core))
        for f in frames
    ]


def _listed(
    work: Callable[[Scan, Block], Sums | None], scan: Scan, block: Block
) -> list[Sums | None]:
    return [work(scan, block)]


def _added(work: Stencil, volume: Volume, boxes: Sequence[Box]) -> list[np.ndarray | None]:
    """Over all blocks, each of the sums that `work` lists, within its own of the `boxes`."""
    layout = blocks.Layout.single(volume, 1) if volume.held else blocks.plan(work, volume)
    every = list(layout.blocks.values())
    totals: list[np.ndarray | None] = [None] * len(boxes)
    for start in range(0, len(every), _BATCH):
        if len(every) == 1:
            report(work.step)
            found = blocks.reduce(work, volume, layout=layout)
        else:
            found = gather(work, volume, layout, work.step, blocks=every[start : start + _BATCH])
        for number, box in enumerate(boxes):
            parts = [each[number] for each in found if each[number] is not None]
            if (total := totals[number]) is not None:
                parts.append(Sums(box, total))
            if parts:
                totals[number] = sum_into(box, parts)
    return totals
