"""The maps of some patterns, made block by block as they would be of the whole.

Three things make the blocks agree with the whole. Each is levelled by the whole's trend. One at a
face of the volume is padded as the whole would be, against the opposite face. And waves too long
for any halo are put right from a coarse copy: a block adds what the whole of that copy gives, less
what its own part of it gives.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import blocks
from .._array import Array, namespace, to_device
from .._input import Scan
from ..blocks import Block, Layout, Output, Reduced, Volume
from ..clustering.describe import Template
from ..filters.gains import Band, reach
from ..filters.overview import coarser, finer, levelled
from ..filters.spectrum import LONG, PERIOD, whole_periods
from . import streak_blocks
from .pattern_maps import Filters, Maps, Request, less
from .pattern_source import Source, cost, positions

_PERIODS = 4.5  # of a pattern: from so far off, a cut changes its energy by under 0.5% of the peak
_BANDS = 1.5  # and of its longest band
_HALO = {2: (64, 256), 3: (32, 64)}  # the least and the most, in the finest voxels
_COARSE = 1 << 25  # cells: beyond this many, they are twice as large
_ALIGN = 16


def lazy_maps(filters: Filters, source: Source, requests: Sequence[Request]) -> list[Any]:
    """A Dask array for each request. They share one task a block."""
    volume, given = source.volume, source.volume.given
    parts = list(dict.fromkeys(part for request in requests for part in _parts(request)))
    filters = _fitted(filters, [part.patterns[0] for part in parts if part.kind == "layer"])
    streaked = [p for p in parts if p.kind == "layer" and filters.templates[p.patterns[0]].streaks]
    outputs = [_output(request, source) for request in requests]
    steps = source.steps(4 if volume.voxels <= _COARSE * 4**volume.ndim else 8)
    needs = {part: _reach(filters.templates[part.patterns[0]], part.kind) for part in parts}
    least, most = np.multiply(_HALO[volume.ndim], min(given.spacing))
    most *= max(steps) / 4 if max(steps) > 4 else 1
    halo = np.clip(max(needs.values(), default=0), least, most)
    size = filters.size(volume.shape, given.spacing) if parts else volume.shape
    gaps = tuple(np.subtract(size, volume.shape).tolist())
    each = cost(given.channels) + streak_blocks.cost(given.channels) * bool(streaked)
    each += sum(np.dtype(o.dtype).itemsize * given.channels**o.channels for o in outputs) * 0.6
    halos = np.where(np.less(volume.shape, LONG), volume.shape, halo / np.array(given.spacing))
    layout = Layout.plan(
        volume, halos, each, _ALIGN, np.maximum(gaps, halos * (halos < volume.shape)).astype(int)
    )
    if len(layout.blocks) == 1:
        return blocks.lazily(partial(_alone, filters, requests, outputs), volume, layout, outputs)

    far = [part for part in parts if needs[part] > halo and part not in streaked]
    far = [p for p in far if p.kind == "layer" or _long_bands(filters, p, given.spacing, steps)]
    whole = [p for p in streaked if filters.templates[p.patterns[0]].streaks().whole]
    work = _Work(
        filters, requests, outputs, volume.shape, gaps, source.probes.trend(), steps, far, whole
    )
    beside = (
        [Reduced(values, steps) for values in work.overviews(source.coarse(steps))] if far else []
    )
    beside += [
        streak_blocks.profile(filters.templates[p.patterns[0]].streaks(), source, layout)
        for p in whole
    ]
    layout = replace(layout, wrap=partial(_wrap, gaps, layout.halo))
    return blocks.lazily(work, volume, layout, outputs, beside)


def _parts(request: Request) -> list[Request]:
    """The energies and layers that it is made of."""
    kind = "energy" if request.kind == "energy" else "layer"
    return [Request(kind, (index,)) for index in request.patterns]


def _output(request: Request, source: Source) -> Output:
    dtype = source.exact_type if request.kind == "without" else "float32"
    return Output(np.dtype(dtype), channels=request.kind != "energy")


def _fitted(filters: Filters, layers: Sequence[int]) -> Filters:
    """`filters` with the streaks of those `layers` fitted now, and no other left to be."""
    templates = [
        replace(t, streaks=partial(replace, t.streaks()) if t.streaks and i in layers else None)
        for i, t in enumerate(filters.templates)
    ]
    return replace(filters, templates=tuple(templates))


def _reach(template: Template, kind: str) -> float:
    """How far off the image still counts for a map."""
    if kind == "layer" and (template.kind == "grains" or template.streaks):
        return math.inf
    return max(_PERIODS * template.wavelength, _BANDS * reach(template.bands))


def _long_bands(
    filters: Filters, part: Request, spacing: Sequence[float], steps: Sequence[int]
) -> list[Band]:
    """The bands that a coarse copy can feed."""
    shortest = 4 * min(np.multiply(spacing, steps)[np.array(steps) == max(steps)])
    return [b for b in filters.templates[part.patterns[0]].bands if b.wavelength >= 0.99 * shortest]


def _wrap(gaps: Sequence[int], halos: Sequence[int], axis: int, length: int) -> int:
    """How much of the opposite end lies within the halo, rounded up to a quick transform."""
    padded = length + gaps[axis]
    return whole_periods(padded + max(halos[axis] - gaps[axis], PERIOD)) - padded


def _alone(
    filters: Filters, requests: Sequence[Request], outputs: Sequence[Output], scan: Scan, _: Block
) -> Iterator[Array]:
    """The maps of a volume that is one block."""
    maps = Maps(filters, scan)
    for request, output in zip(requests, outputs, strict=True):
        yield maps.make(request, output.dtype.name)


@dataclass(frozen=True, eq=False)
class _Work:
    """The maps of one block among several."""

    filters: Filters
    requests: Sequence[Request]
    outputs: Sequence[Output]
    shape: tuple[int, ...]
    gaps: tuple[int, ...]
    """By which the whole would be padded."""
    trend: np.ndarray
    steps: tuple[int, ...]
    far: list[Request]
    """The parts that the coarse copy puts right."""
    whole: list[Request]
    """The layers of streaks that run the whole length, which come as profiles."""

    def overviews(self, coarse: Volume) -> list[Any]:
        """The `far` parts of the whole coarse copy, lazily and with channels first."""
        outputs = [Output(np.float32, part.kind == "layer") for part in self.far]
        layout = Layout.plan(coarse, coarse.shape, 2 * cost(coarse.given.channels))
        arrays = blocks.lazily(self._overviews, coarse, layout, outputs)
        axis = coarse.given.channel_axis
        return [np.moveaxis(a, axis, 0) if a.ndim > coarse.ndim else a for a in arrays]

    def _overviews(self, scan: Scan, _: Block) -> Iterator[Array]:
        maps = self._coarse_maps(scan, self.gaps)
        for part in self.far:
            values = self._coarse_part(maps, part)
            yield scan.like_input(values) if part.kind == "layer" else values

    def _coarse_maps(self, scan: Scan, gaps: Sequence[int]) -> Maps:
        size = np.add(scan.shape, np.rint(np.divide(gaps, self.steps))).astype(int)
        return Maps(self.filters, scan, tuple(size.tolist()))

    def _coarse_part(self, maps: Maps, part: Request) -> Array:
        if part.kind == "layer":
            return maps.layer(*part.patterns)
        spacing = np.divide(maps.scan.spacing, self.steps).tolist()
        return maps.energy(*part.patterns, _long_bands(self.filters, part, spacing, self.steps))

    def __call__(self, scan: Scan, block: Block, *beside: Any) -> Iterator[Array]:
        xp, core = namespace(scan.data), (..., *block.inner)
        given = dict(zip(self.far + self.whole, beside, strict=True))
        gaps = [
            gap if wrap or n == length else whole_periods(n + PERIOD) - n
            for n, length, gap, wrap in zip(
                scan.shape, self.shape, self.gaps, block.wrap, strict=True
            )
        ]
        level = levelled(scan, self.trend, positions(block, self.shape))
        fine = Maps(self.filters, level, tuple(np.add(scan.shape, gaps).tolist()))
        coarse = self._coarse_maps(coarser(level, self.steps), gaps) if self.far else None

        def part_of(part: Request) -> Array:
            (index,), streaks = part.patterns, self.filters.templates[part.patterns[0]].streaks
            if scan.empty:
                like = level.data[core]
                return xp.zeros_like(like if part.kind == "layer" else like[0, ...])
            if part.kind == "layer" and streaks:
                return streak_blocks.layer(streaks(), scan, block, self.shape, given.get(part))
            values = (fine.layer(index) if part.kind == "layer" else fine.energy(index))[core]
            if coarse is None or part not in self.far:
                return xp.asarray(values, copy=True)
            missed = to_device(given[part], values) - self._coarse_part(coarse, part)
            values = values + finer(missed, self.steps, block.inner)
            if scan.inside is not None:
                values *= xp.astype(scan.inside[core], xp.float32)
            return values if part.kind == "layer" else xp.clip(values, min=0.0)

        for request, output in zip(self.requests, self.outputs, strict=True):
            parts = map(part_of, _parts(request))
            if request.kind == "without":
                yield scan.like_input(less(scan.data[core], parts, output.dtype.name))
            else:
                yield scan.like_input(next(parts)) if output.channels else next(parts)
