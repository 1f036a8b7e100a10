"""The maps of some patterns, made block by block as they would be of the whole.

Three things make the blocks agree with the whole. Each loses the whole's trend. One at a
face of the volume is padded as the whole would be, against the opposite face. And waves too long
for any halo are put right from a coarse copy: a block adds what the whole of that copy gives, less
what its own part of it gives.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import blocks
from .._core.arrays import Array, namespace, to_device
from .._core.scan import Scan
from .._core.volume import Volume
from .._ops.grid import PERIOD
from .._ops.resample import downsampled, upsample
from .._ops.trend import detrended
from ..blocks import Block, Layout, Output, Reduced
from ..spectral.loggabor import Band
from ..spectral.spectrum import LONG, whole_periods
from ..stripes import fit
from ..stripes.format1 import blockwise as stored
from ..stripes.format1.filters import StreakFilters
from ..stripes.operator import Removal
from .describe import FittedPattern
from .halo import halo_of, shortest
from .maps import Filters, MapRequest, Maps, less
from .power import Power
from .source import PatternInput, cost, positions

_COARSE = 1 << 25  # cells: beyond this many, they are twice as large
_ALL = 2  # what the coarse copy takes with its padding and its maps, over the cost of one


def lazy_maps(
    filters: Filters,
    source: PatternInput,
    power: Callable[[], Power],
    requests: Sequence[MapRequest],
) -> list[Any]:
    """A Dask array for each request. They share one task a block."""
    volume, spacing = source.volume, source.volume.spacing
    parts = list(dict.fromkeys(part for request in requests for part in _parts(request)))
    templates = {part: filters.templates[part.patterns[0]] for part in parts}
    streaks = {p: t.streaks for p, t in templates.items() if p.kind == "layer" and t.streaks}
    outputs = [_output(request, source) for request in requests]
    steps = _steps(source)
    cell = _cell(spacing, steps)
    needs = {
        p: halo_of(t, p.kind, filters.own, power(), spacing, cell) for p, t in templates.items()
    }
    size = filters.size(volume.shape, spacing) if parts else volume.shape
    gaps = tuple(np.subtract(size, volume.shape).tolist())
    halos = [halo for halo, _ in needs.values()]
    linear = {p: each for p, each in streaks.items() if isinstance(each, StreakFilters)}
    halos += [each.halo(volume) for p, each in streaks.items() if p not in linear]
    layout = _layout(volume, halos, gaps, outputs, bool(streaks))
    if len(layout.blocks) == 1:
        alone = partial(_alone, filters, requests, source.exact_type)
        return blocks.map_blocks(alone, volume, layout, outputs)

    far = [
        p for p in parts if needs[p][1] and (p.kind == "layer" or _long_bands(templates[p], cell))
    ]
    whole = [part for part in linear if linear[part].whole]
    removals = {p: each.removal(volume) for p, each in streaks.items() if p not in linear}
    trend = source.probes.trend()
    geometry = volume.shape, gaps, trend, steps
    work = _BlockMaps(filters, requests, outputs, *geometry, far, whole, removals)
    overviews = work.overviews(source.coarse(steps)) if far else []
    extra: list[Any] = [Reduced(values, steps) for values in overviews]
    extra += [stored.profile(linear[p], volume, source.probes, layout, steps) for p in whole]
    layout = replace(layout, wrap=partial(_wrap, gaps, layout.halo))
    return blocks.map_blocks(work, volume, layout, outputs, extra)


def _layout(
    volume: Volume,
    halos: Sequence[np.ndarray],
    gaps: Sequence[int],
    outputs: Sequence[Output],
    streaks: bool,
) -> Layout:
    channels, long = volume.channels, np.greater_equal(volume.shape, LONG)
    held = sum(np.dtype(o.dtype).itemsize * channels**o.channels for o in outputs)
    working = cost(channels) + (fit.LAYER_COST + 16 * channels) * streaks
    each = working + 0.6 * held + volume.reading_cost / 2
    halo = np.max([np.zeros(volume.ndim), *halos], axis=0)
    padding = np.maximum(gaps, halo * long).astype(int).tolist()
    return Layout.plan(volume, np.where(long, halo, volume.shape).tolist(), each, PERIOD, padding)


def _parts(request: MapRequest) -> list[MapRequest]:
    """The energies and layers that it is made of."""
    if request.kind == "without":
        return [MapRequest("layer", (index,)) for index in request.patterns]
    return [request]


def _output(request: MapRequest, source: PatternInput) -> Output:
    dtype = source.exact_type if request.kind == "without" else source.screen.map_type
    return Output(np.dtype(dtype), channels=request.kind != "energy")


def _steps(source: PatternInput) -> tuple[int, ...]:
    """The voxels to a cell of the coarse copy, all of which one task holds."""
    volume, steps = source.volume, source.steps(4)
    voxels = math.prod(steps)
    small = volume.voxels <= _COARSE * voxels
    roomy = blocks.fits(volume, _ALL * cost(volume.channels) / voxels)
    return steps if small and roomy else source.steps(8)


def _cell(spacing: Sequence[float], steps: Sequence[int]) -> float:
    """The size of the coarse copy's cells, along the axes that it shortens most."""
    return min(d * step for d, step in zip(spacing, steps, strict=True) if step == max(steps))


def _long_bands(template: FittedPattern, cell: float) -> list[Band]:
    """The bands that the coarse copy can feed."""
    return [band for band in template.bands if band.wavelength >= 0.99 * shortest(cell)]


def _wrap(gaps: Sequence[int], halos: Sequence[int], axis: int, length: int) -> int:
    """How much of the opposite end lies within the halo, rounded up to a quick transform."""
    padded = length + gaps[axis]
    return whole_periods(padded + max(halos[axis] - gaps[axis], PERIOD)) - padded


def _alone(
    filters: Filters, requests: Sequence[MapRequest], dtype: str, scan: Scan, _: Block
) -> Iterator[Array]:
    """The maps of a volume that is one block."""
    return Maps(filters, scan).make(requests, dtype)


@dataclass(frozen=True, eq=False)
class _BlockMaps:
    """The maps of one block among several."""

    filters: Filters
    requests: Sequence[MapRequest]
    outputs: Sequence[Output]
    shape: tuple[int, ...]
    gaps: tuple[int, ...]
    """By which the whole would be padded."""
    trend: np.ndarray
    steps: tuple[int, ...]
    far: list[MapRequest]
    """The parts that the coarse copy puts right."""
    whole: list[MapRequest]
    """A format-1 model's layers of streaks that run the whole length, which come as profiles."""
    removals: dict[MapRequest, Removal]
    """The other models' streaks, as they have been measured in the whole."""

    def overviews(self, coarse: Volume) -> list[Any]:
        """The `far` parts of the whole coarse copy, lazily and with channels first."""
        outputs = [Output(np.float32, part.kind == "layer") for part in self.far]
        layout = Layout.plan(coarse, coarse.shape, _ALL * cost(coarse.channels))
        arrays = blocks.map_blocks(self._overviews, coarse, layout, outputs)
        return list(map(coarse.channels_first, arrays))

    def _overviews(self, scan: Scan, _: Block) -> Iterator[Array]:
        maps = self._coarse_maps(scan, self.gaps)
        for part in self.far:
            values = self._coarse_part(maps, part)
            yield scan.like_input(values) if part.kind == "layer" else values

    def _coarse_maps(self, scan: Scan, gaps: Sequence[int], origin: Any = 0) -> Maps:
        size = np.add(scan.shape, np.rint(np.divide(gaps, self.steps))).astype(int).tolist()
        start = np.floor_divide(origin, self.steps).tolist()
        return Maps(self.filters, scan, tuple(size), start, coarse=True)

    def _maps(self, scan: Scan, block: Block) -> tuple[Maps, Maps | None]:
        """Of the block's core, and of its own part of the coarse copy if that is needed."""
        axes = zip(scan.shape, self.shape, self.gaps, block.wrap, strict=True)
        gaps = [
            gap if wrap or n == end else whole_periods(n + PERIOD) - n for n, end, gap, wrap in axes
        ]
        level = detrended(scan, self.trend, positions(block, self.shape))
        origin = [a.start - b.start for a, b in zip(block.core, block.inner, strict=True)]
        size = tuple(np.add(scan.shape, gaps).tolist())
        coarse = (
            self._coarse_maps(downsampled(level, self.steps), gaps, origin) if self.far else None
        )
        return Maps(self.filters, level, size, origin, block.inner), coarse

    def _coarse_part(self, maps: Maps, part: MapRequest) -> Array:
        if part.kind == "layer":
            return maps.layer(part.patterns[0])
        (index,), spacing = part.patterns, np.divide(maps.scan.spacing, self.steps).tolist()
        bands = _long_bands(self.filters.templates[index], _cell(spacing, self.steps))
        return maps.energy(index, bands)

    def __call__(self, scan: Scan, block: Block, *extra: Any) -> Iterator[Array]:
        xp, core = namespace(scan.data), (..., *block.inner)
        given = dict(zip(self.far + self.whole, extra, strict=True))
        fine, coarse = self._maps(scan, block)

        def part_of(part: MapRequest) -> Array:
            (index,) = part.patterns
            if scan.empty:
                like = fine.scan.data[core]
                return xp.zeros_like(like if part.kind == "layer" else like[0, ...])
            if part in self.removals:
                near = scan.part(block.within(block.window))
                return self.removals[part].layer(near, Block(block.core, block.window))
            streaks = self.filters.templates[index].streaks if part.kind == "layer" else None
            if isinstance(streaks, StreakFilters):
                return stored.layer(streaks, scan, block, self.shape, given.get(part))
            values = fine.layer(index) if part.kind == "layer" else fine.energy(index)
            if coarse is None or part not in self.far:
                return values
            missed = to_device(given[part], values) - self._coarse_part(coarse, part)
            values += upsample(missed, self.steps, block.inner)
            if scan.mask is not None:
                values *= xp.astype(scan.mask[core], xp.float32)
            return values if part.kind == "layer" else xp.clip(values, min=0.0)

        for request, output in zip(self.requests, self.outputs, strict=True):
            parts = map(self.filters.screen.unscaled, map(part_of, _parts(request)))
            if request.kind == "without":
                yield scan.like_input(less(scan.unscreened[core], parts, output.dtype.name))
            else:
                yield scan.like_input(next(parts)) if output.channels else next(parts)
