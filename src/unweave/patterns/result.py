"""A model's patterns in one scan, and what they share."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from .. import blocks
from .._core.arrays import Array
from .._core.threadpool import serial_blas
from ..blocks.sampling import Sample
from ..spectral.loggabor import Band
from .format import StoredPatterns
from .maps import Filters, MapRequest, Maps
from .measure import principal_axes
from .multiscale import joined_power
from .operator import PatternMaps
from .paper import ActiveBands
from .power import Power, mean_spectrum
from .source import PatternInput


class Pattern:
    """One pattern of a `Decomposition`.

    Attributes
    ----------
    kind
        ``"sheets"`` (in 2D ``"stripes"``), ``"fibres"``, or ``"grains"``, which have no one
        direction. Those may be fibres that spread widely: see `anisotropy`, and `unweave.orient`.
    direction
        A unit vector in physical space, in array-axis order and of either sign: the normal of
        sheets and stripes, or the axis of fibres. None for grains.
    wavelength
        The period that has most of its power, in the unit of the spacing.
    bands
        The filters that respond to it.

    Examples
    --------
    >>> round(unweave.decompose(data.brick()).patterns[0].wavelength)
    36
    """

    def __init__(self, analysis: Analysis, index: int) -> None:
        self._analysis, self._index = analysis, index
        template = analysis.model.templates[index]
        self.kind: str = template.kind
        self.direction: tuple[float, ...] | None = template.direction
        self.wavelength: float = template.wavelength
        self.bands: tuple[Band, ...] = template.bands

    @cached_property
    def share(self) -> float:
        """Of the image's variance, from 0 to 1."""
        return self._analysis.power().share(self._analysis.model.templates[self._index])

    @property
    def anisotropy(self) -> float:
        """From 0 if it looks the same every way, to 1 for parallel fibres or sheets."""
        return self._shape[0]

    @property
    def axes(self) -> tuple[tuple[float, ...], ...]:
        """Its main axes as unit vectors, from the one that it is longest along to the shortest."""
        return self._shape[1]

    @cached_property
    def _shape(self) -> tuple[float, tuple[tuple[float, ...], ...]]:
        power, template = self._analysis.power(), self._analysis.model.templates[self._index]
        spacing = self._analysis.source.volume.spacing
        return principal_axes(power.radii, power.of_pattern(template), spacing)

    def energy(self) -> Array:
        """Where it is: the sum of its bands' energies, in the image's units.

        They are taken on its own layer, or with ``grouping="paper"`` on the whole image.
        """
        return self._analysis.make([MapRequest("energy", (self._index,))])[0]

    def layer(self) -> Array:
        """What it looks like: its signed part of the image, with the image's channels."""
        return self._analysis.make([MapRequest("layer", (self._index,))])[0]

    def __repr__(self) -> str:
        parts = ", ".join(f"{part:.2f}" for part in self.direction or ())
        way = parts and f", direction=({parts})"
        return (
            f"<Pattern: {self.kind}{way}, wavelength={self.wavelength:.3g}, share={self.share:.1%}>"
        )


class Analysis:
    """One model in one scan. What the fit did not measure is measured when it is asked for."""

    def __init__(
        self,
        model: StoredPatterns,
        source: PatternInput,
        power: Power | None = None,
        active: ActiveBands | None = None,
    ) -> None:
        self.model, self.source, self._power, self._active = model, source, power, active
        self._filters = Filters(model.templates, model.grouping == "peaks", source.screen)
        self._kept = Maps(self._filters, held) if (held := source.volume.held) else None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.source)  # spectra are quicker made than sent

    def active(self) -> ActiveBands:
        if self._active is None:
            bands = self.model.bank.bands(self.source.volume.shape, self.source.volume.spacing)
            self._active = ActiveBands.find(self.source.sample, bands)
        return self._active

    def power(self) -> Power:
        if self._power is None and self.model.grouping == "paper":
            self._power = self.active().power
        if self._power is None:
            sample, overview = self.source.sample, self.source.overview()
            self._power = mean_spectrum(sample).power
            if overview is not None:
                reduced = mean_spectrum(Sample.of(overview)).power
                self._power = joined_power(self._power, reduced, sample.tiles[0], overview)
        return self._power

    @serial_blas
    def make(self, requests: Sequence[MapRequest]) -> list[Array]:
        with self.source.settings():
            operator = PatternMaps(self._filters, requests, self.source, self.power, self._kept)
            return blocks.apply(operator, self.source.volume)
