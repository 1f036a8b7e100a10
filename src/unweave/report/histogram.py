"""A histogram with thresholds, as SVG."""

from collections.abc import Sequence

import numpy as np

from .colours import colour
from .templating import render
from .wording import numbers


def histogram(
    edges: np.ndarray, counts: np.ndarray, thresholds: Sequence[float], colours: Sequence[int]
) -> str:
    """`colours` are the numbers of those below, between and above the `thresholds`."""
    low, span = edges[0], edges[-1] - edges[0] or 1.0
    classes = np.searchsorted(thresholds, (edges[:-1] + edges[1:]) / 2)
    heights = np.sqrt(counts / max(counts.max(), 1))

    def marks(values: Sequence[float]) -> list[tuple[float, str]]:
        texts = numbers([*values, low, low + span])
        return [((value - low) / span, text) for value, text in zip(values, texts, strict=False)]

    return render(
        "histogram.svg",
        bars=[(height, colour(colours[k])) for height, k in zip(heights, classes, strict=True)],
        ticks=marks(np.linspace(edges[0], edges[-1], 4).tolist()),
        thresholds=marks(thresholds),
    )
