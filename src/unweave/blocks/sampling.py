"""A bounded sample of a volume, in which each kind of place that it has is seen."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from .. import _threads
from .._input import Scan
from .layout import Block, Layout
from .running import gather
from .volume import Box, Volume

_PROBES = 512
_PROBE = {2: 96, 3: 32}  # voxels along a probe's side
_SPREAD = 0.15  # what crossing the volume counts for, beside a difference in texture of 1


@dataclass(frozen=True, eq=False)
class Sample:
    """Boxes of one shape, read onto the host."""

    tiles: list[Scan]
    boxes: list[Box]
    shares: np.ndarray
    """How much of the volume looks most like each tile. They add up to 1."""


def sample(volume: Volume, voxels: int, count: int) -> Sample:
    """At most `count` tiles with about that many `voxels` in all, or the whole if it has no more.

    Small probes on a grid from corner to corner are grouped by their look, and each group gives a
    tile. So a texture that fills one probe has a tile of its own, however rare it is.
    """
    if volume.voxels <= voxels:
        return Sample(read(volume, [volume.box]), [volume.box], np.ones(1))
    size = shrunk(volume.shape, voxels // count)
    centres, looks, filled = _scout(volume)
    places = centres / volume.shape * _SPREAD
    chosen, shares = _representatives(np.hstack([looks, places]), filled, count)
    boxes = [around(centre, size, volume.shape) for centre in centres[chosen]]
    return Sample(read(volume, boxes), boxes, shares)


def read(volume: Volume, boxes: list[Box]) -> list[Scan]:
    """Those parts of `volume`, on the host."""
    blocks = [Block(box, box) for box in boxes]
    tiles = gather(_on_host, volume, _light(volume), "Reading a sample", blocks=blocks)
    if all(tile.empty for tile in tiles):
        raise volume.given.nothing_inside()
    return tiles


def shrunk(shape: tuple[int, ...], voxels: float) -> tuple[int, ...]:
    """The squarest box of that many `voxels` that fits in `shape`."""
    sides = list(shape)
    for done, axis in enumerate(np.argsort(shape)):
        sides[axis] = min(shape[axis], max(round(voxels ** (1 / (len(shape) - done))), 1))
        voxels /= sides[axis]
    return tuple(sides)


def around(centre: np.ndarray, size: tuple[int, ...], shape: tuple[int, ...]) -> Box:
    """The box of `size` within `shape` that is nearest to having that `centre`."""
    starts = np.clip(np.rint(centre - np.divide(size, 2)), 0, np.subtract(shape, size))
    return tuple(slice(int(a), int(a) + n) for a, n in zip(starts, size, strict=True))


def _light(volume: Volume) -> Layout:
    """For tasks that need no halo and little memory."""
    return Layout(tuple((0, n) for n in volume.shape), (0,) * volume.ndim, _threads.count(), 1)


def _on_host(scan: Scan, _: Block) -> Scan:
    return scan.on_host().copy()


def _scout(volume: Volume) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, the standardised look, and the share inside the mask, of each probe with any."""
    size = tuple(min(n, _PROBE[volume.ndim]) for n in volume.shape)
    counts = shrunk(tuple(n // m for n, m in zip(volume.shape, size, strict=True)), _PROBES)
    marks = [
        np.linspace(m / 2, n - m / 2, k) if k > 1 else [n / 2]
        for n, m, k in zip(volume.shape, size, counts, strict=True)
    ]
    centres = np.array(list(itertools.product(*marks)))
    boxes = [around(centre, size, volume.shape) for centre in centres]
    blocks = [Block(box, box) for box in boxes]
    looks = np.array(gather(_look, volume, _light(volume), "Looking around", blocks=blocks))
    if (looks[:, 0] > 0.5).sum() < min(32, len(looks) // 8) or not looks[:, 0].any():
        centres = _inside_mask(volume)
        blocks = [Block(*[around(centre, size, volume.shape)] * 2) for centre in centres]
        looks = np.array(gather(_look, volume, _light(volume), "Looking around", blocks=blocks))
    used = looks[:, 0] >= 0.5 * looks[:, 0].max()
    filled, mean, changes = looks[used, 0], looks[used, 1], looks[used, 2:]
    typical = float(np.average(changes.max(1), weights=filled)) or 1.0
    level = (mean - mean.mean()) / (mean.std() + 2 * typical)
    texture = np.log(changes / typical + 0.05) * 4 / math.sqrt(changes.shape[1])
    return centres[used], np.column_stack([level, texture]), filled


def _look(scan: Scan, _: Block) -> np.ndarray:
    """The share inside, the mean, and how much the values change over steps in each direction."""
    scan = scan.on_host()
    inside = np.ones(scan.shape, bool) if scan.inside is None else scan.inside
    values = np.where(inside, scan.data, 0).mean(0, dtype=float)
    mean = values.sum() / max(inside.sum(), 1)
    values = np.where(inside, values - mean, 0)
    ways = [
        way for way in itertools.product((-1, 0, 1), repeat=scan.ndim) if way > (0,) * scan.ndim
    ]
    changes = []
    for way, length in itertools.product((w for w in ways if np.abs(w).sum() <= 2), (1, 3, 8)):
        step = np.minimum(length, np.array(scan.shape) // 2) * way
        here, there = (
            tuple(
                slice(max(s, 0), n + min(s, 0), 2) for s, n in zip(shift, scan.shape, strict=True)
            )
            for shift in (step, -step)
        )
        both = inside[here] & inside[there]
        changes.append(np.abs((values[here] - values[there]) * both).sum() / max(both.sum(), 1))
    return np.array([inside.mean(), mean, *changes])


def _inside_mask(volume: Volume) -> np.ndarray:
    """Voxels spread over a mask that the probes all but miss. This reads the whole volume."""
    layout = Layout.plan(volume, 0, 16 * volume.given.channels)
    found = gather(_some_inside, volume, layout, "Finding the mask")
    counts = np.array([count for count, _ in found])
    if not counts.any():
        raise volume.given.nothing_inside()
    takes = np.ceil(_PROBES * counts / counts.sum()).astype(int)
    return np.concatenate([points[:n] for (_, points), n in zip(found, takes, strict=True)])


def _some_inside(scan: Scan, block: Block) -> tuple[int, np.ndarray]:
    inside = scan.on_host().inside
    where = np.arange(math.prod(scan.shape)) if inside is None else np.flatnonzero(inside)
    some = np.random.default_rng(0).choice(where, min(len(where), _PROBES), replace=False)
    points = np.transpose(np.unravel_index(some, scan.shape))
    return len(where), points + [part.start for part in block.window]


def _representatives(
    points: np.ndarray, weights: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The medoids of up to `count` groups, begun farthest first, and each group's share."""
    gaps = np.linalg.norm(points[:, None] - points, axis=-1)
    chosen = [int((gaps @ weights).argmin())]
    while len(chosen) < min(-(-count // 2), len(points)):
        chosen.append(int(gaps[chosen].min(0).argmax()))
    while len(chosen) < min(count, len(points)):  # the rest go where they stand for most
        costs = np.minimum(gaps, gaps[chosen].min(0)) @ weights
        chosen.append(int(costs.argmin()))
    chosen = list(dict.fromkeys(chosen))
    for _ in range(4):
        groups = gaps[chosen].argmin(0)
        members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
        chosen = [int(m[(gaps[np.ix_(m, m)] @ weights[m]).argmin()]) for m in members]
    return np.array(chosen), np.array([weights[m].sum() for m in members]) / weights.sum()
