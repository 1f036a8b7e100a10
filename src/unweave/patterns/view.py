"""A decomposition as a table, a picture and a page."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from .._core.arrays import Array
from .._core.boxes import around, shrunk
from .._core.volume import Volume
from ..report import page, plots, wording
from ..report.colours import GREY, colour
from ..report.gallery import Gallery, Panel
from ..report.layers import INPUT_UNITS
from .hierarchy import tree
from .maps import MapRequest
from .result import Analysis, Pattern
from .source import PatternInput, centre_of

SHOWN = 14
"""So many patterns have pictures."""
_VOXELS = 1 << 21  # of a larger scan, a block's bands are plotted
_BANDS = 500
_FAINT = 0.01  # a pattern with a smaller share is pointed out
_ELONGATED = 0.15  # the anisotropy from which the longest axis of grains is worth giving


class PatternView:
    """Gathers pictures of the `patterns`, from one map at a time."""

    def __init__(self, analysis: Analysis, patterns: Sequence[Pattern]) -> None:
        self._analysis, self._patterns, model = analysis, patterns, analysis.model
        self._unit = wording.unit_name(model.calibrated, model.unit, len(model.spacing))
        rows = [
            [
                str(n),
                p.kind,
                wording.length(p.wavelength, self._unit),
                wording.direction(p.direction) or _spread(p),
                wording.percent(p.share),
            ]
            for n, p in enumerate(patterns, start=1)
        ]
        title = wording.counted(len(rows), "pattern", "patterns")
        title += " stands out from noise and smooth shading" * (not rows)
        heading = wording.direction_heading(len(model.spacing))
        columns = ["pattern", "kind", "wavelength", heading, "share"]
        degrees = {"in degrees": [wording.in_degrees(p.kind, p.direction) for p in patterns]}
        legend = "A share is of the input's variance. "
        legend += wording.direction_legend(len(model.spacing))
        title += analysis.source.screen.remarks()
        self.table = page.Table(title, columns, rows, degrees, legend)

    @cached_property
    def gallery(self) -> Gallery:
        volume = self._analysis.source.volume
        each = 4 if volume.channels == 3 else 2  # an energy, and a layer in the input's colours
        gallery = Gallery.of(volume, maps=each * len(self._patterns[:SHOWN]))
        gallery.panels += [
            Panel(f"Pattern {number}", f"{kind}, {length}, {share}", {}, colour(i))
            for i, (number, kind, length, _, share) in enumerate(self.table.rows[:SHOWN])
        ]
        return gallery

    def add(self, values: Array, kind: str, *patterns: Pattern) -> None:
        """Keep pictures of the map `values`, if it is a pattern's that is shown."""
        if kind != "without" and patterns[0] in self._patterns[:SHOWN]:
            views = self.gallery.panels[1 + self._patterns.index(patterns[0])].views
            if kind == "energy":
                views["where it is"] = self.gallery.heat(values, unit=INPUT_UNITS)
            else:
                layer = self.gallery.signed(values, INPUT_UNITS, ramp=GREY)
                rough = kind == "preview" and self._has_streaks(patterns[0])
                views["what it looks like"] = replace(layer, remark="preview") if rough else layer
            self.gallery.crop()

    def page(self, name: str, command: str, remarks: Sequence[str] = ()) -> str:
        """The report, once every pattern's maps are added."""
        count, notes, drawn = len(self._patterns), [*remarks, *advice(self._patterns)], []
        if count:
            self.gallery.legend = (
                "Where a pattern is shows its energy, each in its own range. "
                "What it looks like shows its layer."
            )
        if count > SHOWN:
            notes.append(f"The first {SHOWN} of {count} patterns are shown.")
        volume = self._analysis.source.volume
        if len(self._analysis.model.bank.bands(volume.shape, volume.spacing)) > _BANDS:
            notes.append(f"The bank has over {_BANDS} bands, too many to plot.")
        elif count:
            drawn = _plots(self._analysis, self._patterns, self._unit)
        return page.page(name, command, self.table, self.gallery, drawn, notes, self._findings())

    def _has_streaks(self, pattern: Pattern) -> bool:
        return bool(self._analysis.model.templates[self._patterns.index(pattern)].streaks)

    def _findings(self) -> list[str]:
        source, patterns = self._analysis.source, self._patterns
        said = ["No pattern stands out from noise and smooth shading."]
        if patterns:
            first = max(patterns, key=lambda pattern: pattern.share)
            said = [
                f"The scan has {wording.counted(len(patterns), 'pattern', 'patterns')}.",
                f"{'The strongest' if patterns[1:] else 'It'} is {first.kind} with a wavelength of "
                f"{wording.length(first.wavelength, self._unit)}, and has "
                f"{wording.percent(first.share)} of the variance.",
            ]
        said += wording.treatment(source.screen.remarks(), self.gallery.masked)
        if faint := [str(n) for n, p in enumerate(patterns[:SHOWN], 1) if p.share < _FAINT]:
            which = (
                f"Patterns {wording.listed(faint)} have" if faint[1:] else f"Pattern {faint[0]} has"
            )
            said.append(
                f"{which} under {_FAINT:.0%} of the variance, and should be checked by eye."
            )
        return said

    def cell(self) -> str:
        """What a notebook shows. A volume's picture has its planes in place of the layers."""
        for index, pattern in enumerate(self._patterns[:SHOWN]):
            self.add(pattern.energy(), "energy", pattern)
            if self._analysis.source.volume.ndim == 2:
                (layer,) = self._analysis.make([MapRequest("layer", (index,), rough=True)])
                self.add(layer, "preview", pattern)
        return page.cell(self.table, self.gallery)


def advice(patterns: Sequence[Pattern]) -> list[str]:
    """What to try next."""
    return any(pattern.kind == "grains" for pattern in patterns) * [
        "Grains have no one direction, but may be fibres that bend or spread: "
        "unweave orient maps the direction at each place."
    ]


def _spread(grains: Pattern) -> str:
    longest = f", longest along {wording.direction(grains.axes[0])}"
    return f"anisotropy {grains.anisotropy:.2f}" + longest * (grains.anisotropy >= _ELONGATED)


def _plots(analysis: Analysis, patterns: Sequence[Pattern], unit: str) -> list[page.Plot]:
    model, source, where = analysis.model, analysis.source, ""
    if source.volume.voxels > _VOXELS and model.grouping != "paper":
        tile = source.sample.tiles[source.sample.shares.argmax()]
        size = shrunk(tile.shape, _VOXELS, 1 / np.array(tile.spacing))
        block = tile.part(around(centre_of(tile), size, tile.shape))
        analysis = Analysis(model, PatternInput(Volume.holding(block)))
        where = f" in a block of {' x '.join(map(str, size))}"
    active = analysis.active()

    def wave(name: str, length: float, way: tuple[float, ...], index: int | None) -> plots.Wave:
        text = f"{name}: {wording.length(length, unit)}, {wording.direction(way)}"
        return plots.Wave(length, way, index, text)

    bands = []
    for band in active.bands:
        owners = [i for i, pattern in enumerate(patterns) if band in pattern.bands]
        name = f"Band of pattern {', '.join(str(i + 1) for i in owners[:SHOWN])}"
        first = min(owners, default=None)
        bands.append(wave(name if owners else "Band", band.wavelength, band.direction, first))
    waves = [
        wave(f"Pattern {i + 1}, {pattern.kind}", pattern.wavelength, pattern.direction, i)
        for i, pattern in enumerate(patterns[:SHOWN])
        if pattern.direction
    ]
    drawn = []
    if len(bands) > 1:
        measure = "distance" if callable(model.distance) else f"{model.distance} distance"
        caption = (
            f"The {len(bands)} filters that hold more than noise{where}, joined by complete link. "
            "Those that join early lie in the same places. Each has the colour of the strongest "
            "pattern that it responds to, or grey."
        )
        svg = plots.dendrogram(
            bands, tree(active.distances(model.distance, model.squared), "complete"), measure
        )
        drawn.append(page.Plot("Bands", svg, caption))
    if bands or waves:
        caption = (
            "The spectrum, with rings at the bands' wavelengths. Circles are bands, and squares "
            "the normals of stripes."
            if len(model.spacing) == 2
            else "A hemisphere seen along z, at equal area. Circles are bands, larger for longer "
            "waves. Squares are the normals of sheets and the axes of fibres."
        )
        drawn.append(page.Plot("Directions", plots.directions(bands, waves), caption))
    return drawn
