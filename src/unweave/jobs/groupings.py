"""The two ways to find a scan's patterns. Each looks at the scan once, and then groups it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import distances
from .._array import to_host
from .._input import Scan
from .._progress import report
from ..clustering import describe, ridges
from ..clustering.candidates import Candidate, candidates, divide, sharpened
from ..clustering.describe import Template
from ..clustering.hierarchy import complete_link
from ..clustering.joining import join
from ..distances import Direction, Distance
from ..filters import envelopes
from ..filters.active import active_bands
from ..filters.field import prepare
from ..filters.gains import Band, reach
from ..filters.polar import tabulate
from ..filters.responses import sampled_energies
from ..filters.spectrum import Spectrum
from ..filters.streaks import Curve, Streaks
from .pattern_power import Power, Tiles
from .pattern_source import STRETCHES, Source

POINTS = 1 << 18  # at which two bands' energies are compared


class Peaks:
    """The default: candidates from the power spectrum, joined by where in the image they lie."""

    def __init__(self, source: Source, bands: Sequence[Band], streaks: bool = True) -> None:
        self._source, self._bands, self._fit_streaks = source, bands, streaks
        self._templates: dict[tuple[Candidate, ...], Template] = {}
        tiles = Tiles(source.sample)
        self.table, self.power = tiles.table, tiles.power
        self._tiles = [
            level * s.table.power for level, s in zip(tiles.levels, tiles.surveys, strict=True)
        ]
        self._candidates = candidates(self.table, tiles.kept) if tiles.kept and bands else []
        if self._candidates:
            report("Placing the candidates")
            self._maps = envelopes.of_tiles(
                tiles.surveys, tiles.levels, sharpened(self._candidates)
            )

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
        if (
            not self._fit_streaks
            or not template.direction
            or not ridges.is_streaks(self.table, members)
        ):
            return template
        streaks, kept = self._streaks(template, members)
        return describe.with_streaks(self.table, template, streaks, kept, self._bands)

    def _streaks(self, template: Template, members: Sequence[Candidate]) -> tuple[Streaks, Curve]:
        """They are fitted where they are strongest, on a stretch that is long along them."""
        report("Fitting the streaks")
        assert template.direction is not None
        along = np.square(template.direction)
        extents = np.sqrt(along if template.kind == "fibres" else 1 - along) + 0.15
        tile = np.argmax([(template.weights.table * power).sum() for power in self._tiles])
        others = [c for c in self._candidates if c not in members]
        for voxels in STRETCHES:
            stretch = self._source.stretch(int(tile), extents, voxels)
            field = prepare(stretch, degree=0)
            found = ridges.fit(field, template.weights, template.direction, members, others)
            spans = np.equal(stretch.shape, self._source.volume.shape)
            if not found[0].whole or spans[extents > 0.3].all():
                break
        return found


class Paper:
    """The paper's: the active bands, clustered by the distances between their energies."""

    def __init__(self, source: Source, bands: Sequence[Band], points: int = POINTS) -> None:
        report("Choosing the active bands")
        scan = _side_by_side(source.sample.tiles)
        spectrum = Spectrum.of(prepare(scan, degree=1), reach=reach(bands))
        field, half = spectrum.field, to_host(spectrum.half)
        self.table = tabulate(half, spectrum.size, field, np.zeros(scan.ndim))[0]
        self.power = Power.of(self.table, field)
        self.bands = active_bands(spectrum, bands)
        self._distances: dict[tuple[Distance, bool], np.ndarray] = {}
        if self.bands:
            spectrum.roll_off()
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


def _side_by_side(tiles: Sequence[Scan]) -> Scan:
    """One scan of the `tiles`. Where two meet it is masked, so that it has no edge there."""
    if len(tiles) == 1:
        return tiles[0]
    axis = int(np.argmax(tiles[0].shape))
    masks = [np.ones(t.shape, bool) if t.inside is None else t.inside.copy() for t in tiles]
    for mask in masks:
        np.moveaxis(mask, axis, 0)[np.r_[:4, -4:0]] = False
    data = np.concatenate([tile.data for tile in tiles], axis + 1)
    return replace(tiles[0], data=data, inside=np.concatenate(masks, axis))
