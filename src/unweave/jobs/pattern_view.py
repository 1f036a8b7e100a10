"""A decomposition as a table, a picture and a page."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._array import Array
from .._input import Scan
from ..blocks.boxes import around, shrunk
from ..clustering.hierarchy import tree
from ..image import Image
from ..report import page, plots
from ..report.colours import colour
from ..report.gallery import Gallery, Panel
from . import wording
from .pattern_maps import Request
from .pattern_source import Source, centre_of

if TYPE_CHECKING:
    from .patterns import Decomposition

SHOWN = 14
"""So many patterns have pictures."""
_VOXELS = 1 << 21  # of a larger scan, a block's bands are plotted
_BANDS = 500


def table(found: Decomposition) -> page.Table:
    """The patterns' measurements."""
    heading = wording.direction_heading(len(found.model.spacing))
    rows = [
        [
            str(number),
            pattern.kind,
            wording.length(pattern.wavelength, _unit(found)),
            wording.direction(pattern.direction),
            f"{pattern.share:.1%}",
        ]
        for number, pattern in enumerate(found.patterns, start=1)
    ]
    title = wording.counted(len(rows), "pattern", "patterns")
    if not rows:
        title += " stands out from noise and smooth shading"
    title += found._shared.source.screen.remarks()
    return page.Table(title, ["pattern", "kind", "wavelength", heading, "share"], rows)


class PatternView:
    """Gathers pictures of the patterns `found`, from one map at a time."""

    def __init__(self, found: Decomposition) -> None:
        self._found, self._source = found, found._shared.source
        self.table, given = table(found), self._source.volume.given
        unit = wording.unit_name(given.calibrated, given.unit, len(given.shape))
        self.gallery = Gallery.of(given, unit, maps=2 * len(found.patterns[:SHOWN]))
        self.gallery.panels += [
            Panel(f"Pattern {number}: {kind}", f"wavelength {length}, share {share}", {}, colour(i))
            for i, (number, kind, length, _, share) in enumerate(self.table.rows[:SHOWN])
        ]

    def add(self, request: Request, values: Array) -> None:
        """Keep pictures of the map `values`, if it is a pattern's that is shown."""
        if request.kind == "without" or request.patterns[0] >= SHOWN:
            return
        views = self.gallery.panels[1 + request.patterns[0]].views
        if request.kind == "energy":
            views["where it is"] = self.gallery.heat(values)
        else:
            views["what it looks like"] = self.gallery.signed(values)

    def page(self, name: str, command: str, remarks: Sequence[str] = ()) -> str:
        """The report, once every pattern's maps are added."""
        count, notes, drawn = len(self._found.patterns), list(remarks), []
        if count:
            notes.append(
                "Where a pattern is: its energy, from dark at 0 to light at its own peak. "
                "What it looks like: its layer, grey at 0."
            )
        if count > SHOWN:
            notes.append(f"The first {SHOWN} of {count} patterns are shown.")
        given = self._source.volume.given
        if len(self._found.model.bank.bands(given.shape, given.spacing)) > _BANDS:
            notes.append(f"The bank has over {_BANDS} bands, too many to plot.")
        elif count:
            drawn = _plots(self._found, self._source)
        return page.page(name, command, self.table, self.gallery, drawn, notes)


def cell(found: Decomposition) -> str:
    """What a notebook shows."""
    view = PatternView(found)
    for index, pattern in enumerate(found.patterns[:SHOWN]):
        view.add(Request("energy", (index,)), pattern.energy())
        if (
            len(found.model.spacing) == 2
        ):  # a volume's picture has its planes in place of the layers
            request = Request("layer", (index,), rough=True)
            view.add(request, *found._shared.make([request]))
    return page.cell(view.table, view.gallery)


def _unit(found: Decomposition) -> str:
    return wording.unit_name(found.model.calibrated, found.model.unit, len(found.model.spacing))


def _plots(found: Decomposition, source: Source) -> list[page.Plot]:
    seen, where = found, ""
    if source.volume.voxels > _VOXELS and found.model.grouping != "paper":
        block = _block(source.sample.tiles[source.sample.shares.argmax()])
        seen = found.model.apply(block, keep_padding=True)
        where = f" in a block of {' x '.join(map(str, block.spatial_shape))}"

    def wave(name: str, length: float, way: tuple[float, ...], index: int | None) -> plots.Wave:
        text = f"{name}: {wording.length(length, _unit(found))}, {wording.direction(way)}"
        return plots.Wave(length, way, index, text)

    bands = []
    for band in seen.bands:
        owners = [i for i, pattern in enumerate(found.patterns) if band in pattern.bands]
        name = f"Band of pattern {', '.join(str(i + 1) for i in owners[:SHOWN])}"
        first = min(owners, default=None)
        bands.append(wave(name if owners else "Band", band.wavelength, band.direction, first))
    patterns = [
        wave(f"Pattern {i + 1}, {pattern.kind}", pattern.wavelength, pattern.direction, i)
        for i, pattern in enumerate(found.patterns[:SHOWN])
        if pattern.direction
    ]
    drawn = []
    if len(bands) > 1:
        measure = (
            "distance" if callable(found.model.distance) else f"{found.model.distance} distance"
        )
        caption = (
            f"The {len(bands)} filters that hold more than noise{where}, joined by complete link. "
            "Those that join low lie in the same places. Each has the colour of the strongest "
            "pattern that it responds to, or grey."
        )
        svg = plots.dendrogram(bands, tree(seen.distances, "complete"), measure)
        drawn.append(page.Plot("Bands", svg, caption))
    if bands or patterns:
        caption = (
            "The spectrum, with rings at the bands' wavelengths. Circles are bands, and squares "
            "the normals of stripes."
            if source.volume.ndim == 2
            else "A hemisphere seen along z, at equal area. Circles are bands, larger for longer "
            "waves. Squares are the normals of sheets and the axes of fibres."
        )
        drawn.append(page.Plot("Directions", plots.directions(bands, patterns), caption))
    return drawn


def _block(scan: Scan) -> Image:
    """A bounded block at the middle of the scan, or of its mask."""
    size = shrunk(scan.shape, _VOXELS, 1 / np.array(scan.spacing))
    part = scan.part(around(centre_of(scan), size, scan.shape))
    return Image(part.data, scan.spacing if scan.calibrated else None, scan.unit, 0, part.inside)
