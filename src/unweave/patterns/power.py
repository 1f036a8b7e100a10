"""The power spectrum of a sample, from which a pattern's share of the variance is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._core.progress import report
from ..blocks import Sample
from ..spectral.field import Field, prepare
from ..spectral.logpolar import LogPolar, Periodogram, periodogram
from .describe import FittedPattern

_SHADING = 3  # the degree of the polynomial that is no pattern
_ROUNDING = 1e-4  # a share of the variance: what rounding to 8 bits leaves of smooth shading


@dataclass(frozen=True, eq=False)
class Power:
    """The share of a scan's `variance` in each cell of a polar table."""

    radii: np.ndarray
    shares: np.ndarray
    variance: float

    @classmethod
    def of(cls, table: LogPolar, field: Field) -> Power:
        return cls(table.radii, field.kept * table.power, (field.scale * field.deviation) ** 2)

    def of_pattern(self, template: FittedPattern) -> np.ndarray:
        return template.weights.at(self.radii) * self.shares

    def share(self, template: FittedPattern) -> float:
        return float(self.of_pattern(template).sum())

    def strongest_first(self, templates: Sequence[FittedPattern]) -> list[FittedPattern]:
        found = sorted(templates, key=self.share, reverse=True)
        return found if found and self.share(found[0]) > _ROUNDING else []


class MeanSpectrum(NamedTuple):
    """The spectra of a sample's tiles, and their mean."""

    periodograms: list[Periodogram]
    table: LogPolar
    """In which patterns are looked for. A rare tile counts for more in it than its share."""
    power: Power
    """Of the whole volume, as far as the tiles tell, and less its smooth shading."""
    levels: np.ndarray
    """The variance that each tile's table stands for, over that of the strongest."""


def mean_spectrum(sample: Sample) -> MeanSpectrum:
    """Welch's estimate, with a weight for each tile."""
    report("Measuring the spectrum")
    seen, powers, shares = [], [], sample.shares
    for tile in sample.tiles:
        field = prepare(tile, degree=_SHADING, crop=len(sample.tiles) == 1)
        seen.append(periodogram(field))
        powers.append(Power.of(seen[-1].table, field))
    if sample.variance is None:
        return MeanSpectrum(seen, seen[0].table, powers[0], np.ones(1))
    kept = [power.variance * power.shares.sum() for power in powers]
    variance = max(sample.variance, float(shares @ kept)) or 1.0
    cells = np.array([power.shares * (power.variance / variance) for power in powers])
    levels = cells.sum((1, 2)) / (cells.sum((1, 2)).max() or 1)
    weights = np.maximum(shares, 0.25 / len(shares)) * levels
    means = {
        name: np.tensordot(
            weights / (weights.sum() or 1), [getattr(s.table, name) for s in seen], 1
        )
        for name in ("power", "resolved", "moment")
    }
    table = replace(seen[0].table, **means)
    return MeanSpectrum(
        seen, table, Power(table.radii, np.tensordot(shares, cells, 1), variance), levels
    )
