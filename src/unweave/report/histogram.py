"""A histogram with thresholds, as SVG."""

from collections.abc import Sequence

import numpy as np

from .colours import colour
from .templating import render


def histogram(
    edges: np.ndarray, counts: np.ndarray, thresholds: Sequence[float], colours: Sequence[int]
) -> str:
    """`colours` are the numbers of those below, between and above the `thresholds`."""
    low, span = edges[0], edges[-1] - edges[0] or 1.0
    classes = np.searchsorted(thresholds, (edges[:-1] + edges[1:]) / 2)
    heights = np.sqrt(counts / max(counts.max(), 1))
    digits = int(np.clip(np.log10(np.abs(edges).max() / span + 1) + 3, 3, 15))

    def marks(values: Sequence[float]) -> list[tuple[float, str]]:
        return [((value - low) / span, f"{value:.{digits}g}") for value in values]

    return render(
        "histogram.svg",
        bars=[(height, colour(colours[k])) for height, k in zip(heights, classes, strict=True)],
        ticks=marks(np.linspace(edges[0], edges[-1], 5).tolist()),
        thresholds=marks(thresholds),
    )
