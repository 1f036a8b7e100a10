"""The bands' dendrogram and the plot of their directions, as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .colours import NEUTRAL, colour
from .templating import render


@dataclass(frozen=True)
class Wave:
    """A band or a pattern, with the index of the pattern that it is drawn as, if any."""

    wavelength: float
    direction: Sequence[float]
    pattern: int | None
    text: str

    @property
    def colour(self) -> str:
        return NEUTRAL if self.pattern is None else colour(self.pattern)


def dendrogram(bands: Sequence[Wave], joins: np.ndarray, measure: str) -> str:
    """The tree of two `bands` or more, from SciPy's linkage matrix."""
    leaves = [[i] for i in range(len(bands))]
    for a, b in joins[:, :2].astype(int):
        leaves.append(leaves[a] + leaves[b])
    low, high = min(0.0, joins[:, 2].min()), joins[:, 2].max()
    span = high - low or 1.0
    # Both coordinates run from 0 to 1: along the leaves, and away from them.
    nodes = {leaf: ((i + 0.5) / len(bands), 0.0) for i, leaf in enumerate(leaves[-1])}
    links = []
    for new, (a, b, height, _) in enumerate(joins, start=len(bands)):
        left, right = nodes[int(a)], nodes[int(b)]
        nodes[new] = (left[0] + right[0]) / 2, (height - low) / span
        colours = {bands[leaf].colour for leaf in leaves[new]}
        links.append((left, right, nodes[new][1], colours.pop() if len(colours) == 1 else NEUTRAL))
    return render(
        "dendrogram.svg",
        leaves=[(nodes[i][0], band) for i, band in enumerate(bands)],
        links=links,
        ticks=[(share, low + share * span) for share in (0, 0.25, 0.5, 0.75, 1)],
        measure=measure,
    )


def directions(bands: Sequence[Wave], patterns: Sequence[Wave]) -> str:
    """In 2D the spectrum, with wavelengths by octaves; in 3D the hemisphere, seen along z."""
    waves = [*bands, *patterns]
    longest, shortest = (f(wave.wavelength for wave in waves) for f in (max, min))

    def fineness(wavelength: float) -> float:
        return math.log(2 * longest / wavelength) / math.log(2 * longest / shortest)

    def places(wave: Wave) -> list[tuple[float, float]]:
        if len(wave.direction) == 2:
            y, x = np.multiply(wave.direction, fineness(wave.wavelength))
            return [(x, y), (-x, -y)]
        z, y, x = wave.direction
        scale = math.copysign(1 / math.sqrt(1 + abs(z)), z)  # Lambert's equal-area projection
        return [(sign * scale * x, sign * scale * y) for sign in (1, -1)[: 1 + (abs(z) < 1e-6)]]

    flat = len(waves[0].direction) == 2
    if flat:
        rings = [(fineness(n), f"{n:.3g}") for n in sorted({band.wavelength for band in bands})]
    else:
        rings = [(math.sqrt(1 - math.cos(math.radians(a))), f"{a}°") for a in (30, 60)]
        rings.append((1, ""))
    return render(
        "directions.svg",
        rings=rings,
        bands=[
            (*place, 5 if flat else 3 + 14 * (1 - fineness(band.wavelength)), band)
            for band in bands
            for place in places(band)
        ],
        patterns=[(*place, pattern) for pattern in patterns for place in places(pattern)],
        flat=flat,
    )
