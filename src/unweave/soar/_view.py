"""SOAR's class maps and motion as pages."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.volume import Volume
from ..report import page, wording
from ..report.colours import colour
from ..report.gallery import Gallery, Panel

_COLOURS = 255  # that a map can be drawn in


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
    step = -(-count // _COLOURS)
    note = "in the table's colours" if step == 1 else f"one colour for each {step} classes"
    for scale, labels in maps.items():
        frames = gallery.labels(labels, range(1, count + 1, step))
        gallery.panels.append(Panel(f"Classes at scale {scale}", note, {"": frames}, overlay=True))
    rows = [[str(k + 1), *(f"{row[k]:.2%}" for row in shares)] for k in range(count)]
    columns = ["class", *(f"share at scale {scale}" for scale in maps)]
    title = f"{wording.counted(count, 'class', 'classes')} of tokens"
    return page.page(name, command, page.Table(title, columns, rows), gallery, notes=notes)


def motion_table(moves: Mapping[str, Sequence[float]], sure: float) -> page.Table:
    """The 1st, 50th and 99th percentiles of the `moves` along each axis."""
    title = f"{sure:.0%} of the voxels are well determined (confidence 0.5 or more)"
    rows = [[axis, *(f"{value:.2f}" for value in values)] for axis, values in moves.items()]
    return page.Table(title, ["move in voxels", "1%", "median", "99%"], rows)


def motion(
    image: Any,
    flow: np.ndarray,
    confidence: np.ndarray,
    moves: Mapping[str, Sequence[float]],
    sure: float,
    name: str,
    command: str,
    notes: Sequence[str],
) -> str:
    """The page on the motion of the input `name`."""
    gallery = Gallery.of(Volume.of(image), len(flow) + 1)
    for index, (axis, (low, _, high)) in enumerate(moves.items()):
        margin = max(0.5 - (high - low) / 2, 0)  # an even motion should look even
        low, high = low - margin, high + margin
        frames = gallery.heat(flow[index] - low, high - low)
        note = f"dark at {low:+.2f}, light at {high:+.2f}"
        gallery.panels.append(Panel(f"Move along {axis}", note, {"": frames}, colour(index)))
    frames = gallery.heat(confidence, 1)
    gallery.panels.append(Panel("Confidence", "dark at 0, light at 1", {"": frames}))
    return page.page(name, command, motion_table(moves, sure), gallery, notes=notes)
