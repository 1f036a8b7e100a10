"""The classes of a segmentation, measured in one scan."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import blocks
from .._core.arrays import Array, namespace, to_device, to_host
from .._core.scan import Scan
from .._ops.grid import over_slabs
from ..blocks.layout import Block
from ..blocks.operator import Stencil
from ..screening.screen import Screened
from . import fabric
from .format import StoredClasses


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
    """

    label: int
    voxels: int
    fraction: float
    size: float
    mean: tuple[float, ...] | None = None
    kind: str | None = None
    wavelength: float | None = None
    direction: tuple[float, ...] | None = None


def measure_classes(
    model: StoredClasses, volume: Screened, labels: Array
) -> tuple[SegmentClass, ...]:
    numbers, screen = model.numbers.tolist(), volume.screen
    axis = model.tones.axes[0] * screen.scale if model.by == "texture" else None
    tally = Stencil(
        partial(_tallies, numbers, axis), 4 + volume.reading_cost, step="Measuring the classes"
    )
    found = blocks.reduce(tally, volume, labels)
    total, size = sum(part.voxels for block in found for part in block), math.prod(volume.spacing)

    def measured(label: int, parts: tuple[_Tally, ...]) -> SegmentClass:
        voxels = sum(part.voxels for part in parts)
        amounts = label, voxels, voxels / max(total, 1), voxels * size
        if not voxels:
            return SegmentClass(*amounts)
        mean = np.sum([part.sums for part in parts], axis=0) / voxels
        mean = mean * screen.scale + screen.offset
        best = max(parts, key=lambda part: part.measured)
        return SegmentClass(*amounts, tuple(mean.tolist()), *best.fabric)

    return tuple(map(measured, numbers, zip(*found, strict=True), strict=True))


class _Tally(NamedTuple):
    """One class in one block."""

    voxels: int
    sums: np.ndarray
    fabric: fabric.Fabric
    measured: int
    """How many voxels the fabric was measured on."""


def _tallies(
    numbers: list[int], axis: np.ndarray | None, scan: Scan, _: Block, labels: Array
) -> list[_Tally]:
    """A texture's fabric is that of its tones along `axis`, and a phase's is that of its shapes."""
    xp, labels = namespace(scan.data), to_device(labels, scan.data)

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
        return _Tally(voxels, np.sum(over_slabs(add, scan.data), axis=0), found, int(here.sum()))

    return list(map(tally, numbers))
