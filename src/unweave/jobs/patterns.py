"""A model applied to a scan: its patterns, with their maps and layers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .. import blocks
from .._array import Array
from .._threads import serial_blas
from ..errors import InputError
from ..filters.gains import Band
from . import streak_blocks
from .groupings import Paper
from .pattern_blocks import lazy_maps
from .pattern_fit import Look
from .pattern_maps import Filters, Maps, Request
from .pattern_model import PatternModel
from .pattern_source import Source, whole_cost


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

    def __init__(self, shared: Shared, index: int) -> None:
        self._shared, self._index, self._template = shared, index, shared.model.templates[index]
        self.kind: str = self._template.kind
        self.direction: tuple[float, ...] | None = self._template.direction
        self.wavelength: float = self._template.wavelength
        self.bands: tuple[Band, ...] = self._template.bands

    @cached_property
    def share(self) -> float:
        """Of the image's variance, from 0 to 1."""
        return self._shared.look.power.share(self._template)

    def energy(self) -> Array:
        """Where it is: the sum of its bands' energies, in the image's units.

        They are taken on its own layer, or with ``grouping="paper"`` on the whole image.
        """
        return self._shared.make([Request("energy", (self._index,))])[0]

    def layer(self) -> Array:
        """What it looks like: its signed part of the image, with the image's channels."""
        return self._shared.make([Request("layer", (self._index,))])[0]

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

    def __init__(self, model: PatternModel, source: Source, look: Look | None = None) -> None:
        self.model = model
        self._shared = Shared(model, source, look)
        self.patterns = [Pattern(self._shared, i) for i in range(len(model.templates))]

    @property
    def padding(self) -> float:
        """The share of the voxels that were masked as padding."""
        return self._shared.source.screen.padding

    @property
    def outliers(self) -> float:
        """The share of the others that are hot or dead. They are in the residual alone."""
        return self._shared.source.screen.outliers

    @property
    def bands(self) -> list[Band]:
        """The paper's active bands: those of the bank that hold more than noise."""
        return list(self._shared.paper.bands)

    @property
    def distances(self) -> np.ndarray:
        """The matrix of distances between the energies of `bands`."""
        return self._shared.paper.distances(self.model.distance, self.model.squared).copy()

    def residual(self) -> Array:
        """The image less every layer: its mean, its shading, its noise, and what is too faint."""
        return self.without(*self.patterns)

    def without(self, *patterns: Pattern) -> Array:
        """The image less the layers of `patterns`. It is float32 unless that would round it."""
        if any(pattern not in self.patterns for pattern in patterns):
            raise InputError(
                "without() takes this result's own patterns, such as found.patterns[0]"
            )
        indices = tuple(dict.fromkeys(map(self.patterns.index, patterns)))
        return self._shared.make([Request("without", indices)])[0]

    def __repr__(self) -> str:
        lines = [f"\n  {i}. {pattern!r}" for i, pattern in enumerate(self.patterns, start=1)]
        shape = self._shared.source.volume.shape
        return f"<Decomposition of {shape}{''.join(lines) or ': no pattern'}>"

    def _repr_html_(self) -> str | None:
        from .pattern_view import cell

        return cell(self) if self._shared.source.scan else None  # pictures would need every block


class Shared:
    """What a result's patterns share, each computed when it is first needed."""

    def __init__(self, model: PatternModel, source: Source, look: Look | None) -> None:
        self.model, self.source = model, source
        self._filters = Filters(model.templates, model.grouping == "peaks", source.screen)
        self._maps = source.scan and Maps(self._filters, source.scan)
        self._bands = model.bank.bands(source.volume.shape, source.volume.given.spacing)
        if look is not None:
            self.look = look

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.source, None)  # spectra are quicker made than sent

    @cached_property
    def look(self) -> Look:
        """With no bands, the default grouping only measures the spectrum."""
        paper = self.model.grouping == "paper"
        return Look(self.source, self._bands if paper else [], self.model.grouping)

    @cached_property
    def paper(self) -> Paper:
        if self.model.grouping == "paper" and isinstance(self.look.near, Paper):
            return self.look.near
        return Paper(self.source, self._bands)

    @serial_blas
    def make(self, requests: Sequence[Request]) -> list[Array]:
        """Those maps: lazy if the input is, and else by blocks only if memory is short."""
        source = self.source
        with source.settings():
            if self._maps and self._has_room(requests):
                whole = any(request.kind == "without" for request in requests)
                return [self._maps.make(r, source.exact_type if whole else "") for r in requests]
            arrays = lazy_maps(self._filters, source, lambda: self.look.power, requests)
            return arrays if source.volume.lazy else blocks.computed(arrays, "Mapping")

    def _has_room(self, requests: Sequence[Request]) -> bool:
        """A source that is held has room for any map but the layer of streaks."""
        layers = (i for r in requests if r.kind != "energy" and not r.rough for i in r.patterns)
        volume, channels = self.source.volume, self.source.volume.given.channels
        streaks = any(self.model.templates[i].streaks for i in layers)
        return not streaks or blocks.fits(
            volume, whole_cost(channels) + streak_blocks.cost(channels)
        )
