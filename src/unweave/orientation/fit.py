"""The few numbers that `orient` takes from a sample of a scan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._core.arrays import namespace
from .._core.boxes import Box, around, middle, shrunk, whole_box
from .._core.scan import Scan
from .._core.volume import Volume
from .._ops.banded import Lattice
from .._ops.pointwise import Values, formula, pointwise, real
from ..blocks import Block, Sample, probes
from ..blocks.sampling import read
from . import ridges
from . import thresholds as t
from .scales import Ladder, Patch, products, squared_length
from .tensors import eigen2, eigen3, trace


@dataclass(frozen=True)
class Gauge:
    """How the voxels of one scan, or of any part of it, are put on a `Ladder`."""

    axes: tuple[int, ...]
    """Those longer than one voxel. A single slice is worked on as an image."""
    spacing: tuple[float, ...]
    limits: tuple[float, float]
    """The values that become −½ and ½."""
    scale: float
    """Of the finest gradient, in the unit of the spacing."""
    zoom: float = 1.0
    """By how much the image's blur has widened that."""
    edge: float | None = None
    """The gradient, for one unit of the spacing, from which it is hidden from coarser scales."""
    sigmas: tuple[float, ...] = t.SIGMAS

    def own[T](self, each: Sequence[T]) -> tuple[T, ...]:
        """Of something for each axis, that for the `axes`."""
        return tuple(each[axis] for axis in self.axes)

    def ladder(self, shape: Sequence[int]) -> Ladder:
        voxel = tuple(step / self.unit for step in self.own(self.spacing))
        return Ladder(self.own(shape), voxel, self.edge and self.edge * self.unit, self.sigmas)

    @property
    def unit(self) -> float:
        """The ladder's unit of length, in that of the spacing."""
        return self.scale / t.SIGMAS[0]

    @property
    def far_from_zero(self) -> bool:
        """Whether float32 would round the differences of the values."""
        low, high = self.limits
        return abs(low + high) > 32 * (high - low)

    def for_measures(self) -> Gauge:
        """A volume's have three scales and no zoom, as their wide windows swell each block."""
        if len(self.axes) == 2:
            return self
        return replace(self, scale=self.scale / self.zoom, zoom=1, sigmas=t.SIGMAS[:3])

    def patch(self, scan: Scan, lattice: Lattice, window: Box) -> Patch:
        """The voxels `window` of the scan, which `scan` holds."""
        xp, (low, high) = namespace(scan.data), self.limits
        shape, centre = (-1, *self.own(scan.shape)), (low + high) / 2
        exact = xp.float64 if self.far_from_zero else xp.float32
        with np.errstate(over="ignore"):  # of what the mask hides
            values = xp.astype(scan.data, exact, copy=True)
        values -= centre
        values *= 1 / (high - low or 1)
        if scan.mask is not None:
            values = xp.where(scan.mask, values, 0.0)
        values = xp.reshape(xp.astype(values, xp.float32, copy=False), shape)
        mask = None if scan.mask is None else xp.reshape(xp.astype(scan.mask, xp.float32), shape)
        return Patch(values, lattice, self.own(window), mask)


class _Level(NamedTuple):
    """The means over a sample at one scale."""

    energy: float
    disorder: float
    """The share of that energy which has no direction."""


def textured_sample(volume: Volume, voxels: int) -> Sample:
    """Tiles with that many `voxels` in all, drawn from places in proportion to their contrast.

    `blocks.sample` seeks out rare textures, which takes nearly as long as the directions do.
    """
    if volume.voxels <= voxels:
        return Sample(read(volume, [volume.box]), [volume.box], np.ones(1))
    boxes, rows = probes.visit(_contrast, volume)
    filled, contrast = np.transpose(rows)
    order = np.argsort(contrast, kind="stable")
    total = np.cumsum((filled * (contrast + 1e-30))[order])
    drawn = order[np.searchsorted(total, (np.arange(t.TILES) + 0.5) / t.TILES * total[-1])]
    size = shrunk(volume.shape, voxels // t.TILES)
    tiles = [around(middle(boxes[index]), size, volume.shape) for index in drawn]
    return Sample(read(volume, tiles), tiles, np.full(t.TILES, 1 / t.TILES))


def _contrast(scan: Scan, _: Block) -> tuple[float, float]:
    """A probe's share that is inside, and the deviation of some of its values."""
    scan = scan.on_host()
    inside = scan.data.reshape(len(scan.data), -1) if scan.mask is None else scan.data[:, scan.mask]
    deviation = inside[:, ::7].std(1, float).mean() if inside.size else 0.0
    return inside.shape[1] / math.prod(scan.shape), deviation


def with_scale(gauge: Gauge, sample: Sample) -> Gauge:
    """Set the scale by the image's blur, which is that of its noise too.

    It is held back where coarser scales lose the direction that the finest has, as in crowded
    fibres with little noise.
    """
    ndim = len(gauge.axes)
    fine, double, coarse = (_level(gauge, sample, sigma) for sigma in t.SIGMAS[:3])
    # Blurred by b, white noise has a gradient energy of (σ² + b²) to the power −(ndim + 2) / 2.
    ratio = max((fine.energy / double.energy) ** (2 / (ndim + 2)), 1.003)
    blur = t.SIGMAS[0] * math.sqrt(max(3 / (ratio - 1) - 1, 0))
    zoom = blur / t.SHARP[ndim] * min(fine.disorder / coarse.disorder, 1) ** t.CROWDING
    zoom = 1 if fine.energy < 10 * t.FLAT else min(max(zoom, 1), t.MOST_ZOOM[ndim])
    zoom = round(20 * zoom) / 20
    sigmas = t.SIGMAS[:3] if ndim == 3 and zoom >= t.THREE_SCALES else t.SIGMAS
    return replace(gauge, scale=gauge.scale * zoom, zoom=zoom, sigmas=sigmas)


def with_edge(gauge: Gauge, sample: Sample) -> Gauge:
    """Hide the steepest gradients if a clearer texture lies beside them, as at a specimen's rim."""
    lengths, sigma = [], t.SIGMAS[0]
    for ladder, patch in _tiles(gauge, sample):
        box = whole_box(ladder.lattice(sigma).shape)
        gradients, certainty = ladder.gradient(patch, sigma, box)
        squares = squared_length(gradients)
        lengths.append((squares if certainty is None else squares[certainty > 0.5]).ravel()[::3])
    squares = np.concatenate([*lengths, [0]])
    edge = t.EDGE * math.sqrt(np.quantile(squares, t.EDGE_QUANTILE))
    if not t.FLAT < edge**2 < squares.max() / 2:
        return gauge
    hiding = replace(gauge, edge=edge / gauge.unit)
    shown, hidden = (_level(each, sample, t.SIGMAS[2]) for each in (gauge, hiding))
    clearer = hidden.disorder < t.EDGE_DISORDER * shown.disorder
    return hiding if clearer and hidden.energy > t.EDGE_REST * shown.energy else gauge


def fibre_tone(gauge: Gauge, sample: Sample) -> tuple[float, ...]:
    """Whether fibres are bright, dark or coloured, and by how much: see `ridges.weight`."""
    found = []
    for ladder, patch in _tiles(gauge, sample):
        heights = ridges.heights(ladder, patch, patch.box)
        inside = heights if patch.certainty is None else heights * patch.certainty
        found.append(inside.reshape(len(heights), -1))
    return ridges.tone_of(np.hstack(found))


def _tiles(gauge: Gauge, sample: Sample) -> list[tuple[Ladder, Patch]]:
    ladder, box = gauge.ladder(sample.tiles[0].shape), whole_box(sample.tiles[0].shape)
    return [(ladder, gauge.patch(tile, ladder.voxels, box)) for tile in sample.tiles]


def _level(gauge: Gauge, sample: Sample, sigma: float) -> _Level:
    sums = np.zeros(3)
    for (ladder, patch), share in zip(_tiles(gauge, sample), sample.shares, strict=True):
        own, coarse = ladder.lattice(sigma), ladder.lattice(t.DISORDER_WINDOW * sigma)
        window = ladder.blur(own, coarse, whole_box(coarse.shape), t.DISORDER_WINDOW * sigma)
        gradients, certainty = ladder.gradient(patch, sigma, window.source)
        trust = ladder.trust(sigma, window.source, certainty, patch.values)
        tensor = window(products(gradients, gradients, trust))
        both = pointwise(_disorder2 if len(tensor) == 3 else _disorder3, 2, tensor)
        sums += share * np.array([both[0].mean(), both[1].mean(), trust.mean()])
    energy, disordered, trusted = (sums + 1e-20).tolist()
    return _Level(energy / trusted, max(disordered / energy, 1e-3))


@formula
def _disorder2(tensor: Values) -> Values:
    return trace(tensor), trace(tensor) * real(2) * eigen2(tensor)[0][1]


@formula
def _disorder3(tensor: Values) -> Values:
    first, _, last = eigen3(tensor)[0]
    return trace(tensor), trace(tensor) * real(2) * last / (first + last)
