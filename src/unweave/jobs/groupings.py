"""The two ways to find a scan's patterns. Each looks at the scan once, and then groups it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from .. import distances
from .._array import to_host
from .._input import Scan
from .._progress import report
from .._threads import serial_blas
from ..clustering import describe, ridges
from ..clustering.candidates import Candidate, candidates, divide, sharpened
from ..clustering.describe import Template
from ..clustering.hierarchy import complete_link
from ..clustering.joining import join
from ..distances import Direction, Distance
from ..filters.active import active_bands
from ..filters.envelopes import envelopes
from ..filters.field import prepare
from ..filters.gains import Band
from ..filters.polar import Survey, survey, tabulate
from ..filters.responses import sampled_energies
from ..filters.spectrum import Spectrum
from ..filters.streaks import Streaks

_SHADING = 3  # the degree of the polynomial that is no pattern
_ROUNDING = 1e-4  # a share of the variance: what rounding to 8 bits leaves of smooth shading
POINTS = 1 << 18  # at which two bands' energies are compared


class Grouping:
    """A scan's power spectrum, from which a pattern's share of its variance is read."""

    def __init__(self, scan: Scan) -> None:
        self._survey(scan)

    def _survey(self, scan: Scan) -> Survey:
        report("Measuring the spectrum")
        field = prepare(scan.on_host(), degree=_SHADING)
        seen = survey(field)
        self.table, self._kept = seen.table, field.kept
        return seen

    def share(self, template: Template) -> float:
        return self._kept * float((template.weights.at(self.table.radii) * self.table.power).sum())

    def strongest_first(self, templates: Sequence[Template]) -> list[Template]:
        found = sorted(templates, key=self.share, reverse=True)
        return found if found and self.share(found[0]) > _ROUNDING else []


class Peaks(Grouping):
    """The default: candidates from the power spectrum, joined by where in the image they lie."""

    def __init__(self, scan: Scan, bands: Sequence[Band]) -> None:
        self._scan, self._bands = scan, bands
        self._templates: dict[tuple[Candidate, ...], Template] = {}
        seen = self._survey(scan)
        self._candidates = candidates(self.table, self._kept) if self._kept and bands else []
        if self._candidates:
            report("Placing the candidates")
            self._maps = envelopes(seen, sharpened(self._candidates))

    def group(self, distance: Distance, count: int | None, squared: bool) -> list[Template]:
        def matrix(
            maps: np.ndarray, directions: Sequence[Direction], inside: np.ndarray
        ) -> np.ndarray:
            return distances.matrix(maps**2 if squared else maps, distance, directions, inside)

        if not self._candidates:
            return []
        patterns = join(self.table, self._candidates, self._maps, matrix, count)
        while count and len(patterns) < count:
            patterns = divide(self.table, patterns)
        for key in map(tuple, patterns):
            if key not in self._templates:
                self._templates[key] = self._template(key)
        return [self._templates[key] for key in map(tuple, patterns)]

    def _template(self, members: Sequence[Candidate]) -> Template:
        template = describe.from_candidates(self.table, members, self._bands)
        if template.direction is None or not ridges.is_streaks(self.table, members):
            return template
        others = [c for c in self._candidates if c not in members]
        fit = partial(_streaks, self._scan, template.weights, template.direction, members, others)
        return replace(template, streaks=cache(fit))


@serial_blas
def _streaks(scan: Scan, *pattern: Any) -> Streaks:
    report("Fitting the streaks")
    return ridges.fit(prepare(scan.on_host(), degree=0), *pattern)


class Paper(Grouping):
    """The paper's: the active bands, clustered by the distances between their energies."""

    def __init__(self, scan: Scan, bands: Sequence[Band], points: int = POINTS) -> None:
        report("Choosing the active bands")
        reach = max((band.wavelength for band in bands), default=0.0)
        spectrum = Spectrum.of(prepare(scan, degree=1), reach=reach)
        field, half = spectrum.field, to_host(spectrum.half)
        self.table, self._kept = (
            tabulate(half, spectrum.size, field, np.zeros(scan.ndim))[0],
            field.kept,
        )
        self.bands = active_bands(spectrum, bands)
        self._distances: dict[tuple[Distance, bool], np.ndarray] = {}
        spectrum.roll_off()
        self.spectrum = spectrum
        if self.bands:
            self.energies, self._inside, self._spacing = sampled_energies(
                spectrum, self.bands, points
            )

    def distances(self, distance: Distance, squared: bool) -> np.ndarray:
        if not self.bands:
            return np.zeros((0, 0))
        if (distance, squared) not in self._distances:
            report("Comparing the bands")
            directions = [tuple(np.divide(band.direction, self._spacing)) for band in self.bands]
            maps = self.energies**2 if squared else self.energies
            self._distances[distance, squared] = distances.matrix(
                maps, distance, directions, self._inside
            )
        return self._distances[distance, squared]

    def group(self, distance: Distance, count: int | None, squared: bool) -> list[Template]:
        if not self.bands:
            return []
        clusters = complete_link(self.distances(distance, squared), count)
        return describe.from_bands(self.table, [[self.bands[i] for i in c] for c in clusters])
