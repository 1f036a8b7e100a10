"""The histogram that a scan's phases were cut from, in the scan's own values."""

from typing import NamedTuple

import numpy as np

from ..screening.screen import Screen
from .tone_sample import ToneSample
from .tones import PrincipalChannels

_BINS = 160


class Histogram(NamedTuple):
    edges: np.ndarray
    counts: np.ndarray
    """Of a sample, after denoising and with any shading removed."""
    thresholds: tuple[float, ...]

    @classmethod
    def of(
        cls, sampled: ToneSample, tones: PrincipalChannels, cuts: np.ndarray, screen: Screen
    ) -> Histogram:
        """`tones` maps the values that the `screen` gives to those of `sampled` and `cuts`."""
        ends = np.append(np.quantile(sampled.values[:, 0], [1e-4, 1 - 1e-4]), cuts)
        margin = 0.03 * np.ptp(ends) + 1e-3
        span = ends.min() - margin, ends.max() + margin
        counts, edges = np.histogram(sampled.values[:, 0].astype(float), _BINS, span)
        edges, cuts = (tones.grey_of(a) * screen.scale + screen.offset for a in (edges, cuts))
        return cls(edges, counts, tuple(cuts.tolist()))
