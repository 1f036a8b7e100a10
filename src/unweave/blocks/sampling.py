"""A bounded sample of a volume, in which each kind of place that it has is seen."""

from dataclasses import dataclass, replace

import numpy as np

from .._core.boxes import Box, around, shrunk, whole_box
from .._core.scan import Scan
from .._core.volume import Volume
from .layout import Block
from .probes import Probes
from .running import in_boxes

_SPREAD = 0.15  # what crossing the volume counts for, beside a difference in texture of 1


@dataclass(frozen=True, eq=False)
class Sample:
    """Boxes of one shape, read onto the host."""

    tiles: list[Scan]
    boxes: list[Box]
    shares: np.ndarray
    """How much of the volume looks most like each tile. They add up to 1."""
    variance: float | None = None
    """Of the volume, where the tiles are not all of it."""

    @classmethod
    def of(cls, scan: Scan) -> Sample:
        """All of a scan that is in memory."""
        return cls([scan.on_host()], [whole_box(scan.shape)], np.ones(1))


def sample(volume: Volume, voxels: int, count: int, probes: Probes | None = None) -> Sample:
    """At most `count` tiles with about that many `voxels` in all, or the whole if it has no more.

    The volume's `probes` are grouped by their look, and each group gives a tile. So a texture that
    fills one probe has a tile of its own, however rare it is.
    """
    if volume.voxels <= voxels:
        return Sample(read(volume, [volume.box]), [volume.box], np.ones(1))
    size, probes = shrunk(volume.shape, voxels // count), probes or Probes.of(volume)
    points = np.hstack([probes.looks(), probes.centres / volume.shape * _SPREAD])
    chosen, shares = _representatives(points, probes.filled, count)
    boxes = [around(centre, size, volume.shape) for centre in probes.centres[chosen]]
    return Sample(read(volume, boxes), boxes, shares, probes.variance())


def read(volume: Volume, boxes: list[Box]) -> list[Scan]:
    """Those parts of `volume`, on the host."""
    tiles = in_boxes(_on_host, volume, boxes, "Reading a sample")
    if all(tile.empty for tile in tiles):
        raise volume.nothing_inside()
    return tiles


def _on_host(scan: Scan, _: Block) -> Scan:
    scan = scan.on_host()
    return replace(
        scan, data=scan.data.copy(), mask=None if scan.mask is None else scan.mask.copy()
    )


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
