"""SOAR's class maps and motion as pages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.volume import Volume
from ..report import page, wording
from ..report.coding import Spread
from ..report.colours import DIVERGING
from ..report.gallery import Gallery, Panel
from ..report.layers import Layer
from ._measures import SURE

_LEAST_STRAIN = 0.05  # percent, at the ends of a colour bar: no strain should look like none


def classes(
    image: Any,
    maps: Mapping[int, Array],
    shares: Sequence[np.ndarray],
    name: str,
    command: str,
    notes: Sequence[str],
) -> str:
    """The page on the input `name`, with its map and the classes' `shares` at each scale."""
    count, gallery = len(shares[0]), Gallery.of(Volume.of(image), len(maps))
    for scale, labels in maps.items():
        layer = gallery.labels(labels, range(1, count + 1))
        gallery.panels.append(Panel(f"Classes at scale {scale}", "", {"": layer}, overlay=True))
    rows = [[str(k + 1), *(wording.percent(row[k]) for row in shares)] for k in range(count)]
    columns = ["class", *(f"share at scale {scale}" for scale in maps)]
    title = f"{wording.counted(count, 'class', 'classes')} of tokens"
    findings = [
        f"Each voxel was put in one of {title}, by the order of the grey values around it.",
        f"At scale {next(iter(maps))}, this scan uses {np.count_nonzero(shares[0])} of them, and "
        f"class {shares[0].argmax() + 1} is the largest with {wording.percent(shares[0].max())}.",
        *wording.treatment("", gallery.masked),
    ]
    return page.page(name, command, page.Table(title, columns, rows), gallery, (), notes, findings)


def motion_table(
    moves: Mapping[str, Sequence[float]], sure: float, unit: str = "voxels"
) -> page.Table:
    """The 1st, 50th and 99th percentiles of the `moves` along each axis."""
    title = f"{sure:.0%} of the voxels are well determined (confidence {SURE} or more)"
    form = "z.2f" if unit in ("px", "voxels") else ".3g"
    rows = [[axis, *(f"{value:{form}}" for value in values)] for axis, values in moves.items()]
    legend = "A positive move is towards higher indices: in a y-x slice, down and to the right."
    columns = [f"move in {unit}", "1%", "median", "99%"]
    return page.Table(title, columns, rows, legend=legend, coloured=False)


def motion(
    image: Any,
    flow: Array,
    confidence: Array,
    moves: Mapping[str, Sequence[float]],
    sure: float,
    name: str,
    command: str,
    notes: Sequence[str],
    strain: Mapping[str, Array] | None = None,
) -> str:
    """The page on the motion of the input `name`. It gives moves in the unit of the spacing."""
    gallery = Gallery.of(Volume.of(image), len(flow) + 1 + len(strain or ()))
    gallery.panels += _motion_panels(gallery, flow, moves)
    gallery.panels.append(gallery.confidence(confidence))
    gallery.panels += _strain_panels(gallery, strain, confidence) if strain else []
    pairs = zip(moves.items(), gallery.spacing, strict=True)
    lengths = {axis: [step * move for move in own] for (axis, own), step in pairs}
    table = motion_table(lengths, sure, gallery.unit)
    medians = [f"{row[2]} {gallery.unit} along {row[0]}" for row in table.rows]
    findings = [
        f"The median move is {wording.listed(medians)}.",
        *wording.treatment("", gallery.masked),
        wording.sentence(table.title),
    ]
    if sure < 0.995:
        findings.append("Elsewhere the move is uncertain, and should not be relied on.")
    return page.page(name, command, table, gallery, (), notes, findings)


def strain_gallery(first: Volume, strain: Mapping[str, Array], confidence: Array) -> Gallery:
    """The input and its maps of `strain`."""
    gallery = Gallery.of(first, len(strain))
    gallery.panels += _strain_panels(gallery, strain, confidence)
    return gallery


def _strain_panels(gallery: Gallery, strain: Mapping[str, Array], confidence: Array) -> list[Panel]:
    """The named maps of `strain` in percent, masked where the motion is not well determined."""
    sure, panels = gallery.sampler.values(confidence), []
    for name, values in strain.items():
        percent = gallery.sampler.values(values).converted(
            lambda own, trust: np.where(trust >= SURE, 100 * own, np.nan), sure
        )
        layer = gallery.signed(percent, "%", max(Spread.of(percent.stacks).reach, _LEAST_STRAIN))
        panels.append(
            Panel(name.replace("-", " ").capitalize(), "where well determined", {"": layer})
        )
    return panels


def _motion_panels(
    gallery: Gallery, flow: Array, moves: Mapping[str, Sequence[float]]
) -> list[Panel]:
    """Arrows over the input, and the move along each axis, from a `flow` and `moves` in voxels."""
    steps, panels, about_zero = gallery.spacing, [], []
    ends = [
        (step * own[0], step * own[-1]) for step, own in zip(steps, moves.values(), strict=True)
    ]
    reach = max(float(np.abs(ends).max()), min(steps) / 2)
    for index, (axis, (low, high)) in enumerate(zip(moves, ends, strict=True)):
        margin = max(steps[index] - (high - low), 0) / 2  # an even motion should look even
        lengths = gallery.sampler.values(flow[index]).converted(partial(np.multiply, steps[index]))
        own = gallery.between(lengths, low - margin, high + margin, gallery.unit)
        about_zero.append(replace(own, low=-reach, high=reach, ramp=DIVERGING))
        views: dict[str, Layer] = {
            "one range about zero": about_zero[-1],
            "each in its own range": own,
        }
        panels.append(Panel(f"Move along {axis}", "", views))
    return [Panel("Motion", "within the slice", {"": gallery.input}, arrows=about_zero), *panels]
