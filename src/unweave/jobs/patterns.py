"""A model applied to a scan: its patterns, with their maps and layers."""

from functools import cached_property

import numpy as np

from .._array import Array, fits_float32, namespace, to_device
from .._input import Scan
from .._threads import serial_blas
from ..errors import InputError
from ..filters.field import prepare
from ..filters.gains import Band
from ..filters.responses import summed_energy
from ..filters.spectrum import Spectrum, restore
from .groupings import Grouping, Paper
from .pattern_model import PatternModel


class Pattern:
    """One pattern of a `Decomposition`.

    Attributes
    ----------
    kind
        ``"sheets"`` (in 2D ``"stripes"``), ``"fibres"``, or ``"grains"``, which have no direction.
    direction
        A unit vector in physical space, in array-axis order and of either sign: the normal of
        sheets and stripes, or the axis of fibres. None for grains.
    wavelength
        The period that has most of its power, in the unit of the spacing.
    bands
        The filters that respond to it.
    """

    def __init__(self, maps: "_Maps", index: int) -> None:
        self._maps, self._template = maps, maps.model.templates[index]
        self.kind: str = self._template.kind
        self.direction: tuple[float, ...] | None = self._template.direction
        self.wavelength: float = self._template.wavelength
        self.bands: tuple[Band, ...] = self._template.bands

    @cached_property
    def share(self) -> float:
        """Of the image's variance, from 0 to 1."""
        return self._maps.seen.share(self._template)

    @serial_blas
    def energy(self) -> Array:
        """Where it is: the sum of its bands' energies, in the image's units.

        They are taken on its own layer, or with ``grouping="paper"`` on the whole image.
        """
        if self._maps.model.grouping == "paper":
            return summed_energy(self._maps.banded, self.bands)
        spectrum = self._template.weights.times(self._maps.spectrum)
        wave = np.multiply(self.direction or 0.0, self._maps.scan.spacing) / self.wavelength
        if self.kind == "fibres" or np.abs(wave).max() < 0.4:  # or it would take the pattern too
            spectrum.roll_off()
        return summed_energy(spectrum, self.bands)

    @serial_blas
    def layer(self) -> Array:
        """What it looks like: its signed part of the image, with the image's channels."""
        scan, weights, streaks = self._maps.scan, self._template.weights, self._template.streaks
        if streaks is None:
            spectrum = weights.times(self._maps.spectrum)
            return scan.like_input(restore(spectrum.inverse(), spectrum.field))
        field = prepare(scan.on_host(), degree=0)
        return scan.like_input(to_device(restore(streaks().layer(field), field), scan.data))

    def __repr__(self) -> str:
        way = (
            ""
            if self.direction is None
            else f", direction=({', '.join(f'{d:.2f}' for d in self.direction)})"
        )
        return (
            f"<Pattern: {self.kind}{way}, wavelength={self.wavelength:.3g}, share={self.share:.1%}>"
        )


class Decomposition:
    """The patterns of a scan.

    Attributes
    ----------
    patterns
        Strongest first, in the scan that the model was fitted on.
    model
        Finds the same patterns in other scans, and can be saved.
    """

    def __init__(self, model: PatternModel, scan: Scan, seen: Grouping | None = None) -> None:
        self.model = model
        self._maps = _Maps(model, scan, seen)
        self.patterns = [Pattern(self._maps, i) for i in range(len(model.templates))]

    @property
    def bands(self) -> list[Band]:
        """The paper's active bands: those of the bank that hold more than noise."""
        return list(self._maps.paper.bands)

    @property
    def distances(self) -> np.ndarray:
        """The matrix of distances between the energies of `bands`."""
        return self._maps.paper.distances(self.model.distance, self.model.squared).copy()

    def residual(self) -> Array:
        """The image less every layer: its mean, its shading, its noise, and what is too faint."""
        return self.without(*self.patterns)

    def without(self, *patterns: Pattern) -> Array:
        """The image less the layers of `patterns`. It is float32 unless that would round it."""
        if any(pattern not in self.patterns for pattern in patterns):
            raise InputError(
                "without() takes this result's own patterns, such as found.patterns[0]"
            )
        scan = self._maps.scan
        xp = namespace(scan.data)
        narrow = fits_float32(scan.data)
        if narrow:  # but far from 0, float32 has too few digits left for the differences
            known = scan.data if scan.inside is None else xp.moveaxis(scan.data, 0, -1)[scan.inside]
            low, high = (
                float(f(xp.astype(known, xp.float32, copy=False))) for f in (xp.min, xp.max)
            )
            narrow = max(-low, high) <= 200 * (high - low) or low == high
        rest = xp.astype(scan.like_input(scan.data), xp.float32 if narrow else xp.float64)
        for pattern in dict.fromkeys(patterns):
            rest -= pattern.layer()
        return rest

    def __repr__(self) -> str:
        lines = [f"\n  {i}. {pattern!r}" for i, pattern in enumerate(self.patterns, start=1)]
        return f"<Decomposition of {self._maps.scan.shape}{''.join(lines) or ': no pattern'}>"

    def _repr_html_(self) -> str:
        from .pattern_view import cell

        return cell(self, self._maps.scan)


class _Maps:
    """What a result's patterns share, each computed when it is first needed."""

    def __init__(self, model: PatternModel, scan: Scan, seen: Grouping | None) -> None:
        self.model, self.scan = model, scan
        if seen is not None:
            self.seen = seen
        if isinstance(seen, Paper):
            self.paper, self.banded = seen, seen.spectrum

    @cached_property
    def seen(self) -> Grouping:
        return self.paper if self.model.grouping == "paper" else Grouping(self.scan)

    @cached_property
    def paper(self) -> Paper:
        return Paper(self.scan, self.model.bank.bands(self.scan.shape, self.scan.spacing))

    @cached_property
    def banded(self) -> Spectrum:
        """The spectrum that the bank itself would filter."""
        return Spectrum.for_bands(
            self.scan, [band for t in self.model.templates for band in t.bands]
        )

    @cached_property
    def spectrum(self) -> Spectrum:
        reach = 6 * max(template.wavelength for template in self.model.templates)
        return Spectrum.of(prepare(self.scan, degree=1), reach=reach)
