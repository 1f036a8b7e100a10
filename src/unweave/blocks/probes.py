"""A first look at a volume, through small boxes on a grid from corner to corner."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.boxes import Box, around, shrunk
from .._core.scan import Scan
from .._core.volume import Volume
from .graph import Function
from .layout import Block, Layout
from .running import gather, in_boxes

_COUNT = 512
_SIDE = {2: 96, 3: 32}
_STEPS = (1, 3, 8)  # voxels, over which the change of the values is measured


@dataclass(frozen=True, eq=False)
class Probes:
    """What is seen in each probe that lies well in the mask, a row a probe."""

    boxes: list[Box]
    filled: np.ndarray
    """Its share that is inside."""
    centres: np.ndarray
    """Of its voxels that are inside."""
    means: np.ndarray
    """Of each channel."""
    variances: np.ndarray
    changes: np.ndarray
    """How much the values change over each of several steps and directions."""
    moments: np.ndarray
    """Over all probes, the sums of 1 and each coordinate times those and each channel."""

    @classmethod
    def of(cls, volume: Volume) -> Probes:
        boxes, found = visit(_measure, volume)
        *rows, moments = map(np.array, zip(*found, strict=True))
        used = rows[0] >= 0.25 * rows[0].max()
        columns = [*(row[used] for row in rows), moments.sum(0)]
        return cls(list(itertools.compress(boxes, used)), *columns)

    def variance(self) -> float:
        """Of the volume, as a mean over its channels."""
        spread = (self.means - np.average(self.means, 0, self.filled)) ** 2
        return float(np.average(self.variances + spread, 0, self.filled).mean())

    def looks(self) -> np.ndarray:
        """A point for each, such that different textures or levels lie about 1 apart or more."""
        typical = float(np.average(self.changes.max(1), weights=self.filled)) or 1.0
        levels = (self.means - self.means.mean(0)) / (self.means.std(0) + 2 * typical)
        texture = np.log(self.changes / typical + 0.05) * 4 / math.sqrt(self.changes.shape[1])
        return np.hstack([levels, texture])

    def trend(self) -> np.ndarray:
        """The least-squares plane: a row for its value at voxel 0, and one for each slope."""
        ndim, means = self.centres.shape[1], self.moments[0, 1:] / self.moments[0, 0]
        covariance = self.moments[1:, 1:] / self.moments[0, 0] - np.outer(means[:ndim], means)
        long = np.diag(covariance) > 1.5  # an axis of under five voxels has no slope
        slopes = np.linalg.lstsq(covariance[:, :ndim] * long, covariance[:, ndim:], 1e-9)[0]
        return np.vstack([means[ndim:] - means[:ndim] @ slopes, slopes])


def visit(function: Function, volume: Volume) -> tuple[list[Box], list[Any]]:
    """The probes' boxes, and what `function` gives for each: first, the share that is inside."""
    side = _SIDE[volume.ndim]
    counts = shrunk([-(-n // side) for n in volume.shape], _COUNT)
    size = [min(-(-n // k), side) for n, k in zip(volume.shape, counts, strict=True)]
    marks = [
        np.linspace(m / 2, n - m / 2, k) if k > 1 else [n / 2]
        for n, m, k in zip(volume.shape, size, counts, strict=True)
    ]

    def look(centres: np.ndarray) -> tuple[list[Box], list[Any]]:
        boxes = [around(centre, size, volume.shape) for centre in centres]
        return boxes, in_boxes(function, volume, boxes, "Looking around")

    boxes, rows = look(np.array(list(itertools.product(*marks))))
    missed = sum(row[0] > 0 for row in rows) <= min(32, len(rows) // 8)
    return look(_spread_over_mask(volume)) if missed else (boxes, rows)


def _measure(scan: Scan, block: Block) -> tuple[object, ...]:
    """One row of `Probes`."""
    scan = scan.on_host()
    mask = np.ones(scan.shape, bool) if scan.mask is None else scan.mask
    known = scan.data[:, mask].astype(float) if mask.any() else np.zeros((len(scan.data), 1))
    grey = np.zeros(scan.shape, np.float32)
    grey[mask] = known.mean(0) - known.mean()
    ways = itertools.product((-1, 0, 1), repeat=scan.ndim)
    changes = []
    for way in (way for way in ways if way > (0,) * scan.ndim and np.abs(way).sum() <= 2):
        for length in _STEPS:
            step = [min(length, n // 2) * w for n, w in zip(scan.shape, way, strict=True)]
            here, there = (
                tuple(
                    slice(max(k * s, 0), n + min(k * s, 0), 2)
                    for s, n in zip(step, scan.shape, strict=True)
                )
                for k in (1, -1)
            )
            both = mask[here] & mask[there]
            changes.append(np.abs((grey[here] - grey[there]) * both).sum() / max(both.sum(), 1))
    places = [at + part.start for at, part in zip(np.nonzero(mask), block.window, strict=True)]
    terms = np.vstack([np.ones(len(places[0])), *places, known[:, : len(places[0])]])
    moments = terms[: 1 + scan.ndim] @ terms.T
    centre = moments[0, 1 : 1 + scan.ndim] / known.shape[1]
    return mask.mean(), centre, known.mean(1), known.var(1), changes, moments


def _spread_over_mask(volume: Volume) -> np.ndarray:
    """Voxels spread over a mask that the grid all but misses. This reads the whole volume."""
    layout = Layout.plan(volume, 0, 16 * volume.channels)
    found = gather(_some_inside, volume, layout, "Finding the mask")
    counts = np.array([count for count, _ in found])
    if not counts.any():
        raise volume.nothing_inside()
    takes = np.ceil(_COUNT * counts / counts.sum()).astype(int)
    return np.concatenate([points[:n] for (_, points), n in zip(found, takes, strict=True)])


def _some_inside(scan: Scan, block: Block) -> tuple[int, np.ndarray]:
    mask = scan.on_host().mask
    where = np.arange(math.prod(scan.shape)) if mask is None else np.flatnonzero(mask)
    some = np.random.default_rng(0).choice(where, min(len(where), _COUNT), replace=False)
    points = np.transpose(np.unravel_index(some, scan.shape))
    return len(where), points + [part.start for part in block.window]
