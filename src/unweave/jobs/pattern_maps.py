"""The maps of some patterns in a scan that is in memory: all of an input, or a block of one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from .._array import Array, namespace
from .._input import Scan
from ..clustering.describe import Template
from ..filters.bandwidth import densities
from ..filters.field import prepare
from ..filters.gains import Band, reach
from ..filters.responses import summed_energy
from ..filters.spectrum import Spectrum, padded, restore

_PERIODS = 6  # a pattern's layer feels the image over this many of its wavelengths
_SHORT = 10  # voxels: a band up to this wavelength feels the image over `_MARGIN`
_MARGIN = 16
_CROPPING = 3  # the bands whose time it takes to crop a spectrum


@dataclass(frozen=True)
class Request:
    """A map: one pattern's energy or layer, or the image without some. They count from 0."""

    kind: Literal["energy", "layer", "without"]
    patterns: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Filters:
    """What the maps are made with."""

    templates: tuple[Template, ...]
    own: bool
    """Whether a pattern's energies are taken on its own layer, and not on the whole image."""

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
    """For a part of a scan that has been levelled with the whole, the size of its transform."""
    origin: Sequence[int] | int = 0
    """And where it starts."""
    coarse: bool = False
    """Whether it is a coarse copy, whose energies are sampled at every voxel."""

    @cached_property
    def spectrum(self) -> Spectrum:
        if self.size is not None:
            return Spectrum.at(
                prepare(self.scan, degree=0, crop=False, origin=self.origin), self.size
            )
        widest = reach([band for template in self.filters.templates for band in template.bands])
        field = prepare(self.scan, degree=1, margin=max(self.filters.reach, widest))
        return Spectrum.of(field, reach=self.filters.reach)

    def make(self, request: Request, dtype: str) -> Array:
        """The map that is asked for, ordered as the input is. `dtype` is for the image itself."""
        if request.kind == "energy":
            return self.energy(request.patterns[0])
        layers = map(self.layer, request.patterns)
        values = next(layers) if request.kind == "layer" else less(self.scan.data, layers, dtype)
        return self.scan.like_input(values)

    def energy(self, index: int, bands: Sequence[Band] | None = None) -> Array:
        """The sum of the energies of a pattern's bands, or of some of them."""
        template = self.filters.templates[index]
        return self._summed(template, self._filtered(template), bands or template.bands)

    def energy_within(self, index: int, box: tuple[slice, ...]) -> Array:
        """The same in `box` alone. Short bands cost most, and need least of the layer around it."""
        template, xp = self.filters.templates[index], namespace(self.scan.data)
        short = [b for b in template.bands if b.wavelength <= _SHORT * min(self.scan.spacing)]
        needs = self._densities(template)
        near = math.prod(
            min((p.stop - p.start + 2 * _MARGIN) / n, 1)
            for p, n in zip(box, self.spectrum.size, strict=True)
        )
        saved = (1 - near) * sum(needs[band.wavelength].prod() for band in short)
        if saved < _CROPPING or self._near_nyquist(template):
            return xp.asarray(self.energy(index)[box], copy=True)
        spectrum, inner = self._filtered(template).around(box, _MARGIN)
        energy = xp.asarray(self._summed(template, spectrum, short)[inner], copy=True)
        del spectrum
        if self.scan.inside is not None:
            energy *= xp.astype(self.scan.inside[box], xp.float32)
        if long := [band for band in template.bands if band not in short]:
            energy += self.energy(index, long)[box]
        return energy

    def layer(self, index: int) -> Array:
        """A pattern's signed part of the scan, with channels first."""
        template = self.filters.templates[index]
        if template.streaks is None:
            spectrum = template.weights.times(self.spectrum)
            return restore(spectrum.inverse(), spectrum.field)
        field = prepare(self.scan, degree=0)
        return restore(template.streaks().layer(field), field)

    def _filtered(self, template: Template) -> Spectrum:
        """A copy of the spectrum that the pattern's bands filter."""
        if self.filters.own:
            return template.weights.times(self.spectrum)
        half = self.spectrum.half
        return replace(self.spectrum, half=namespace(half).asarray(half, copy=True))

    def _summed(self, template: Template, spectrum: Spectrum, bands: Sequence[Band]) -> Array:
        if not self._near_nyquist(template):
            spectrum.roll_off()
        return summed_energy(spectrum, bands, self._densities(template))

    def _densities(self, template: Template) -> dict[float, np.ndarray]:
        if self.coarse:
            return {band.wavelength: np.ones(self.scan.ndim) for band in template.bands}
        return densities(template.bands, template.weights, self.scan.spacing, self.filters.own)

    def _near_nyquist(self, template: Template) -> bool:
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
