"""The default grouping: candidates from the power spectrum, joined by where they lie."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from .. import distances
from .._core import memory
from .._core.progress import report
from .._core.scan import Scan
from .._core.threadpool import serial_blas
from ..blocks.sampling import Sample
from ..distances import Direction, Distance
from ..spectral import envelopes
from ..spectral.envelopes import Envelopes
from ..spectral.loggabor import Band
from ..spectral.logpolar import LogPolar
from ..stripes.destriper import Destriper
from . import describe, streaks
from .candidates import Candidate, candidates, divide, is_ridge, sharpened
from .describe import FittedPattern
from .joining import join
from .power import Power, mean_spectrum
from .source import STRETCHES, PatternInput


@dataclass(frozen=True, eq=False)
class Peaks:
    """The candidates of a sample, which can be grouped in several ways."""

    table: LogPolar
    power: Power
    tiles: list[np.ndarray]
    """The power of each tile of the sample."""
    candidates: list[Candidate]
    places: Envelopes | None
    bands: Sequence[Band]
    source: PatternInput | None
    """Where streaks get filters of their own, the input that they are fitted on."""
    _described: dict[tuple[Candidate, ...], FittedPattern] = field(default_factory=dict)

    @classmethod
    def find(
        cls, sample: Sample, bands: Sequence[Band], source: PatternInput | None = None
    ) -> Peaks:
        """Measure the spectrum, fit lobes to it, and map where each has its power."""
        periodograms, table, power, levels = mean_spectrum(sample)
        kept, places = float(power.shares.sum()), None
        found = candidates(table, kept) if kept and bands else []
        if found:
            report("Placing the candidates")
            places = envelopes.of_tiles(periodograms, levels, sharpened(found))
        tiles = [level * p.table.power for level, p in zip(levels, periodograms, strict=True)]
        return cls(table, power, tiles, found, places, bands, source)

    def group(self, distance: Distance, count: int | None, squared: bool) -> list[FittedPattern]:
        """Join the candidates into patterns, and describe each."""

        def matrix(
            maps: np.ndarray, directions: Sequence[Direction], mask: np.ndarray
        ) -> np.ndarray:
            return distances.matrix(maps**2 if squared else maps, distance, directions, mask)

        if self.places is None:
            return []
        patterns = join(self.table, self.candidates, self.places, matrix, count)
        while count and len(patterns) < count:
            patterns = divide(self.table, patterns)
        for key in map(tuple, patterns):
            if key not in self._described:
                self._described[key] = self._describe(key)
        return [self._described[key] for key in map(tuple, patterns)]

    def _describe(self, members: Sequence[Candidate]) -> FittedPattern:
        """Streaks take long to fit, so that waits where their ridge describes them well."""
        pattern = describe.from_candidates(self.table, members, self.bands)
        if not (self.source and pattern.direction and is_ridge(self.table, members)):
            return pattern
        source = self.source
        if not describe.stands_clear(self.table, pattern):
            found, stretch = self._streaks(source, pattern)
            kept = streaks.kept(stretch, found, pattern.weights)
            return describe.with_streaks(self.table, pattern, found, kept, self.bands)
        fitted = cache(lambda: self._streaks(source, pattern)[0])
        waiting = source.volume.held  # a scan that is not held may be gone later
        return replace(pattern, destriper=fitted if waiting else fitted())

    @serial_blas
    def _streaks(self, source: PatternInput, pattern: FittedPattern) -> tuple[Destriper, Scan]:
        """They are fitted where they are strongest, on a stretch that is long along them."""
        report("Fitting the streaks")
        direction = pattern.direction or ()
        along = np.square(direction)
        extents = np.sqrt(along if pattern.kind == "fibres" else 1 - along) + 0.15
        tile = int(np.argmax([(pattern.weights.table * power).sum() for power in self.tiles]))
        for voxels in STRETCHES:
            with memory.memory(source.limit or memory.default()):  # as it was, if this has waited
                stretch = source.stretch(tile, extents, voxels)
            found = streaks.aligned(stretch, pattern.weights, direction, pattern.kind == "fibres")
            spans = np.equal(stretch.shape, source.volume.shape)[extents > 0.3].all()
            if spans or not found.whole:
                break
        return found, stretch
