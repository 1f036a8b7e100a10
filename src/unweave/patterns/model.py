"""What `decompose` fits, and what that gives in a scan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.volume import Volume
from ..errors import InputError
from ..screening.screen import screened
from ..spectral.loggabor import Band
from .format import StoredPatterns
from .maps import MapRequest
from .result import Analysis, Pattern
from .source import PatternInput
from .view import PatternView


@dataclass(frozen=True, eq=False, repr=False)
class PatternModel(StoredPatterns):
    """One scan's patterns, as functions of physical frequency. `unweave.load` reads it back.

    Examples
    --------
    >>> found = unweave.decompose(data.brick()).model.apply(data.brick()[:200])
    """

    def apply(
        self,
        image: Any,
        *,
        spacing: Sequence[float] | None = None,
        mask: Any | None = None,
        channel_axis: int | None = None,
        keep_padding: bool = False,
    ) -> Decomposition:
        """The same patterns, in the same order, in another scan.

        A scan without a spacing is taken to have the model's, and a model fitted without one works
        in voxels. Lengths stay in the model's unit.
        """
        volume = Volume.of(image, spacing=spacing, mask=mask, channel_axis=channel_axis)
        if volume.ndim != len(self.spacing):
            raise InputError(
                f"the model is for {len(self.spacing)}D images, but this one has shape "
                f"{volume.shape}: fit one to it, or give channel_axis if it is in colour"
            )
        volume = volume.in_terms_of(self.spacing, self.calibrated, self.unit)
        return Decomposition(self, PatternInput.of(screened(volume, keep_padding)))


class Decomposition:
    """The patterns of a scan.

    Attributes
    ----------
    patterns
        Strongest first, in the scan that the model was fitted on.
    padding
        The share of the voxels that were masked as padding.
    outliers
        The share of the others that are hot or dead. They are in the residual alone.

    Examples
    --------
    >>> found = unweave.decompose(data.brick())
    >>> courses = found.without(found.patterns[0])
    """

    def __init__(self, model: PatternModel, source: PatternInput, *measured: Any) -> None:
        self._model, self._analysis = model, Analysis(model, source, *measured)
        self.patterns = [Pattern(self._analysis, i) for i in range(len(model.templates))]
        self.padding, self.outliers = source.screen.padding, source.screen.outliers

    @cached_property
    def model(self) -> PatternModel:
        """Finds the same patterns in other scans, and can be saved. It holds none of this scan."""
        fitted = tuple(replace(each, destriper=each.streaks) for each in self._model.templates)
        return replace(self._model, templates=fitted)

    @property
    def bands(self) -> list[Band]:
        """The paper's active bands: those of the bank that hold more than noise."""
        return list(self._analysis.active().bands)

    @property
    def distances(self) -> np.ndarray:
        """The matrix of distances between the energies of `bands`."""
        return self._analysis.active().distances(self._model.distance, self._model.squared).copy()

    def residual(self) -> Array:
        """The image less every layer: its mean, its shading, its noise, and what is too faint."""
        return self.without(*self.patterns)

    def without(self, *patterns: Pattern) -> Array:
        """The image less the layers of `patterns`. It is float32 unless that would round it."""
        return self.maps(("without", *patterns))[0]

    def maps(self, *wanted: tuple[Any, ...]) -> list[Array]:
        """Several maps in one pass. Lazy ones share their blocks if they are computed together.

        Parameters
        ----------
        *wanted
            Each is ``("energy", pattern)``, ``("layer", pattern)``, ``("without", *patterns)``, or
            ``("preview", pattern)``: a quick layer, in which streaks get no filters of their own.

        Returns
        -------
        maps : list of arrays
            One for each that is wanted.

        Examples
        --------
        >>> found = unweave.decompose(data.brick())
        >>> first, second = found.maps(*(("energy", pattern) for pattern in found.patterns))
        """
        return self._analysis.make([self._request(*w if type(w) is tuple else ()) for w in wanted])

    def _request(self, kind: Any = None, *patterns: Pattern) -> MapRequest:
        if any(pattern not in self.patterns for pattern in patterns):
            raise InputError("give this result's own patterns, such as found.patterns[0]")
        if kind != "without" and not (
            kind in ("energy", "layer", "preview") and len(patterns) == 1
        ):
            raise InputError(
                'ask for ("energy", pattern), ("layer", pattern) or ("without", *patterns)'
            )
        indices = tuple(dict.fromkeys(map(self.patterns.index, patterns)))
        return MapRequest("layer" if kind == "preview" else kind, indices, kind == "preview")

    def _view(self) -> PatternView:
        return PatternView(self._analysis, self.patterns)

    def __repr__(self) -> str:
        lines = [f"\n  {i}. {pattern!r}" for i, pattern in enumerate(self.patterns, start=1)]
        shape = self._analysis.source.volume.shape
        return f"<Decomposition of {shape}{''.join(lines) or ': no pattern'}>"

    def _repr_html_(self) -> str | None:
        # Pictures of a scan that is not held would need every block.
        return self._view().cell() if self._analysis.source.volume.held else None
