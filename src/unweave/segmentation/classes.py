"""The classes of a segmentation, measured in one scan."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import blocks
from .._core.arrays import Array, indexable, namespace, to_device, to_host
from .._core.scan import Scan
from .._ops.grid import over_slabs
from .._ops.points import stratified
from ..blocks.layout import Block
from ..blocks.operator import Stencil
from ..screening.screen import Screened
from . import fabric
from . import thresholds as t
from .features import CELLS_PER_SCALE
from .format import StoredClasses

_SAMPLE = 2**18  # voxels of a block, among which doubtful ones are counted
_REACH = 2  # voxels: as far as a boundary between phases may move. One between textures, a cell


@dataclass(frozen=True)
class SegmentClass:
    """One class in one scan. What cannot be measured, as in a class that is absent, is None.

    Attributes
    ----------
    label, voxels
        Its number in the label map, and how many voxels have it.
    fraction
        Its share of the voxels inside the mask.
    size
        Its area or volume, in the unit of the spacing squared or cubed.
    mean
        Its mean intensity in each channel.
    kind, wavelength, direction
        Of a texture, or of the shapes that a phase makes: "stripes" or "sheets" with their normal,
        "fibres" with their axis, or "grains" with no direction.
    fraction_range
        The fraction if every doubtful voxel at its boundaries went the other way, and its way.
    """

    label: int
    voxels: int
    fraction: float
    size: float
    mean: tuple[float, ...] | None = None
    kind: str | None = None
    wavelength: float | None = None
    direction: tuple[float, ...] | None = None
    fraction_range: tuple[float, float] = (0.0, 0.0)


def measure_classes(
    model: StoredClasses, volume: Screened, labels: Array, confidence: Array
) -> tuple[SegmentClass, ...]:
    numbers, screen = model.numbers.tolist(), volume.screen
    axis = model.tones.axes[0] * screen.scale if model.by == "texture" else None
    width = 0 if model.by == "phase" else (model.scale or 0) / CELLS_PER_SCALE
    reach = np.maximum(np.rint(np.divide(width, model.spacing)), _REACH).astype(int).tolist()
    work = partial(_tallies, numbers, axis, reach)
    tally = Stencil(work, 8 + volume.reading_cost, step="Measuring the classes")
    found = blocks.reduce(tally, volume, labels, confidence)
    total, size = sum(part.voxels for block in found for part in block), math.prod(volume.spacing)

    def measured(label: int, parts: tuple[_Tally, ...]) -> SegmentClass:
        voxels = sum(part.voxels for part in parts)
        amounts = label, voxels, voxels / max(total, 1), voxels * size
        if not voxels:
            return SegmentClass(*amounts)
        mean = np.sum([part.sums for part in parts], axis=0) / voxels
        mean = mean * screen.scale + screen.offset
        best = max(parts, key=lambda part: part.measured)
        low, high = (voxels + np.sum([part.moves for part in parts], axis=0)) / total
        span = max(float(low), 0.0), min(float(high), 1.0)
        return SegmentClass(*amounts, tuple(mean.tolist()), *best.fabric, span)

    return tuple(map(measured, numbers, zip(*found, strict=True), strict=True))


class _Tally(NamedTuple):
    """One class in one block."""

    voxels: int
    sums: np.ndarray
    fabric: fabric.Fabric
    measured: int
    """How many voxels the fabric was measured on."""
    moves: tuple[float, float] = (0.0, 0.0)
    """The voxels that it may lose, as a negative number, and those that it may gain."""


def _tallies(
    numbers: list[int],
    axis: np.ndarray | None,
    reach: list[int],
    scan: Scan,
    _: Block,
    labels: Array,
    confidence: Array,
) -> list[_Tally]:
    """A texture's fabric is that of its tones along `axis`, and a phase's is that of its shapes."""
    xp, labels = namespace(scan.data), to_device(labels, scan.data)
    doubted, around, weight = _doubtful(labels, to_device(confidence, scan.data), reach)

    def tally(number: int) -> _Tally:
        own = labels == number
        voxels = int(xp.count_nonzero(own))
        if not voxels:
            return _Tally(0, np.zeros(len(scan.data)), fabric.Fabric(None, None, None), 0)

        def add(rows: slice) -> np.ndarray:
            values = xp.where(own[rows], xp.astype(scan.data[:, rows], xp.float64), 0.0)
            return to_host(xp.sum(values, axis=tuple(range(1, values.ndim))))

        box = fabric.densest(own)
        here = to_host(own[box])
        if axis is None:
            found = fabric.measure(here, to_host(labels[box]) > 0, scan.spacing)
        else:
            values = np.where(here, to_host(scan.data[:, *box]), 0)
            found = fabric.measure(np.tensordot(axis, values, 1), here, scan.spacing)
        lost = (doubted == number) & ((around != number) & (around > 0)).any(axis=0)
        gained = (doubted != number) & (around == number).any(axis=0)
        sums, moves = over_slabs(add, scan.data), (-weight * lost.sum(), weight * gained.sum())
        return _Tally(voxels, np.sum(sums, axis=0), found, int(here.sum()), moves)

    return list(map(tally, numbers))


def _doubtful(
    labels: Array, confidence: Array, reach: list[int]
) -> tuple[np.ndarray, np.ndarray, float]:
    """Of a sample's doubtful voxels: the labels, those around each, and for how many one stands."""
    shape, size = tuple(labels.shape), math.prod(labels.shape)
    chosen = stratified(size, _SAMPLE, np.random.default_rng(0))

    def read(values: Array, where: np.ndarray) -> np.ndarray:
        return to_host(values[*(to_device(at, values) for at in where)])

    labels = indexable(labels)
    where: np.ndarray = np.array(np.unravel_index(chosen, shape))
    where = where[:, (read(confidence, where) < t.DOUBT) & (read(labels, where) > 0)]
    steps = np.vstack([np.diag(k * np.array(reach) // 2) for k in (-2, -1, 1, 2)])[..., None]
    around = [read(labels, np.clip(where + s, 0, np.array(shape)[:, None] - 1)) for s in steps]
    return read(labels, where), np.array(around), size / len(chosen)
