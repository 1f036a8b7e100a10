"""The maps of some patterns in a scan that is in memory: all of an input, or a block of one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from .._core.arrays import Array, namespace
from .._core.boxes import Box
from .._core.scan import Scan
from ..screening.screen import Screen
from ..spectral.bandwidth import densities
from ..spectral.energies import summed_energy
from ..spectral.field import prepare
from ..spectral.loggabor import Band, reach
from ..spectral.spectrum import Spectrum, padded, restore, whole_periods
from .describe import FittedPattern

_PERIODS = 6  # a pattern's layer feels the image over this many of its wavelengths
_BAND = 1.25  # and a band over this many of its own
_MARGIN = 16  # voxels, at least
_PASS = 2.5  # the bands whose time it takes to filter a spectrum, and to transform it twice


@dataclass(frozen=True)
class MapRequest:
    """A map: one pattern's energy or layer, or the image without some. They count from 0."""

    kind: Literal["energy", "layer", "without"]
    patterns: tuple[int, ...]
    rough: bool = False
    """Whether it is only to be shown, so that streaks need not get their own filters."""


@dataclass(frozen=True, eq=False)
class Filters:
    """What the maps are made with."""

    templates: tuple[FittedPattern, ...]
    own: bool
    """Whether a pattern's energies are taken on its own layer, and not on the whole image."""
    screen: Screen
    """Which the scan has passed. The maps are in the units that it had before."""

    @property
    def reach(self) -> float:
        """How far a scan is padded."""
        if self.own:
            return _PERIODS * max(template.wavelength for template in self.templates)
        return reach([band for template in self.templates for band in template.bands])

    def size(self, shape: Sequence[int], spacing: Sequence[float]) -> tuple[int, ...]:
        """At which a scan of `shape` is transformed."""
        return padded(shape, spacing, self.reach)


@dataclass(frozen=True, eq=False)
class Maps:
    """Its patterns share one spectrum, which is computed when it is first needed."""

    filters: Filters
    scan: Scan
    size: tuple[int, ...] | None = None
    """For a part of a scan that has lost the whole's trend, the size of its transform."""
    origin: Sequence[int] | int = 0
    """And where it starts."""
    core: Box | None = None
    """The part of it that is mapped, if not all is."""
    coarse: bool = False
    """Whether it is a coarse copy, whose energies are sampled at every voxel."""

    @cached_property
    def spectrum(self) -> Spectrum:
        if self.size is not None:
            field = prepare(self.scan, degree=0, crop=False, origin=self.origin)
            spectrum = Spectrum.at(field, self.size)
            return spectrum if self.core is None else spectrum.focused(self.core)
        widest = reach([band for template in self.filters.templates for band in template.bands])
        field = prepare(self.scan, degree=1, margin=max(self.filters.reach, widest))
        return Spectrum.of(field, reach=self.filters.reach)

    def make(self, requests: Sequence[MapRequest], dtype: str) -> Iterator[Array]:
        """Those maps, ordered as the input is. `dtype` is for the image less some layers."""
        unscaled, scan = self.filters.screen.unscaled, self.scan
        for request in requests:
            layers = (unscaled(self.layer(index, request.rough)) for index in request.patterns)
            if request.kind == "energy":
                yield unscaled(self.energy(request.patterns[0]))
            elif request.kind == "layer":
                yield scan.like_input(next(layers))
            else:
                yield scan.like_input(less(scan.unscreened, layers, dtype))

    def energy(self, index: int, bands: Sequence[Band] | None = None) -> Array:
        """The sum of the energies of a pattern's bands, or of some of them."""
        template = self.filters.templates[index]
        bands = template.bands if bands is None else bands
        roomy = self.core is not None and not self._near_nyquist(template)
        short, size = self._tighter(template, bands) if roomy else ([], ())
        if not short:
            return self._summed(template, self._filtered(template), bands)
        energy = self._summed(template, self._filtered(template).tightened(size), short)
        if long := [band for band in bands if band not in short]:
            energy += self._summed(template, self._filtered(template), long)
        return energy

    def _tighter(
        self, template: FittedPattern, bands: Sequence[Band]
    ) -> tuple[list[Band], tuple[int, ...]]:
        """The bands that are quicker on a tighter cut of a block's layer, and the size of that.

        Short bands cost most, and need far less of a halo than the layer does.
        """
        spectrum, needs = self.spectrum, self._densities(template)
        fine = [b for b in bands if needs[b.wavelength].min() > 0.3]  # a coarser grid would ring

        def option(longest: float) -> tuple[float, list[Band], tuple[int, ...]]:
            """The time that it saves, in bands, first."""
            margins = np.maximum(_BAND * longest / np.array(self.scan.spacing), _MARGIN)
            sides = np.add(spectrum.field.shape, 2 * margins).astype(int).tolist()
            size = tuple(map(min, map(whole_periods, sides), spectrum.size, strict=True))
            short = [band for band in fine if band.wavelength <= longest]
            work = sum(needs[band.wavelength].prod() for band in short)
            spared = 1 - math.prod(size) / math.prod(spectrum.size)
            passes = 1 - spared if len(short) == len(bands) else 1.5
            return work * spared - _PASS * passes, short, size

        saved, short, size = max(map(option, needs), key=lambda found: found[0])
        return short if saved > 0 else [], size

    def layer(self, index: int, rough: bool = False) -> Array:
        """A pattern's signed part of the scan, with channels first."""
        template = self.filters.templates[index]
        if rough or not (streaks := template.streaks):
            spectrum = template.weights.times(self.spectrum)
            return restore(spectrum.inverse(), spectrum.field)
        return streaks.layer(self.scan)

    def _filtered(self, template: FittedPattern) -> Spectrum:
        """A copy of the spectrum that the pattern's bands filter."""
        if self.filters.own:
            return template.weights.times(self.spectrum)
        half = self.spectrum.half
        return replace(self.spectrum, half=namespace(half).asarray(half, copy=True))

    def _summed(self, template: FittedPattern, spectrum: Spectrum, bands: Sequence[Band]) -> Array:
        needs = self._densities(template)
        if self._near_nyquist(template):  # that frequency has both signs, but one bin
            mirrored = [replace(b, direction=tuple(-d for d in b.direction)) for b in bands]
            return summed_energy(spectrum, [*bands, *mirrored], needs) / 2
        spectrum.roll_off()
        return summed_energy(spectrum, bands, needs)

    def _densities(self, template: FittedPattern) -> dict[float, np.ndarray]:
        if self.coarse or self._near_nyquist(template):  # there a wave beats with its alias
            return {band.wavelength: np.ones(self.scan.ndim) for band in template.bands}
        return densities(template.bands, template.weights, self.scan.spacing, self.filters.own)

    def _near_nyquist(self, template: FittedPattern) -> bool:
        """Whether rolling the gain off would take the pattern too."""
        wave = np.multiply(template.direction or 0.0, self.scan.spacing) / template.wavelength
        return self.filters.own and template.kind != "fibres" and np.abs(wave).max() >= 0.4


def less(data: Array, layers: Iterable[Array], dtype: str) -> Array:
    """A copy of `data` in `dtype`, less each of `layers`."""
    xp = namespace(data)
    rest = xp.astype(data, getattr(xp, dtype))
    for layer in layers:
        rest -= layer
    return rest
