"""The power spectrum of a sample, from which a pattern's share of the variance is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._progress import report
from ..blocks import Sample
from ..clustering.describe import Template
from ..filters.field import Field, prepare
from ..filters.polar import Polar, Survey, survey

_SHADING = 3  # the degree of the polynomial that is no pattern
_ROUNDING = 1e-4  # a share of the variance: what rounding to 8 bits leaves of smooth shading


@dataclass(frozen=True, eq=False)
class Power:
    """The share of a scan's `variance` in each cell of a polar table."""

    radii: np.ndarray
    shares: np.ndarray
    variance: float

    @classmethod
    def of(cls, table: Polar, field: Field) -> Power:
        return cls(table.radii, field.kept * table.power, (field.scale * field.deviation) ** 2)

    def of_pattern(self, template: Template) -> np.ndarray:
        return template.weights.at(self.radii) * self.shares

    def share(self, template: Template) -> float:
        return float(self.of_pattern(template).sum())

    def strongest_first(self, templates: Sequence[Template]) -> list[Template]:
        found = sorted(templates, key=self.share, reverse=True)
        return found if found and self.share(found[0]) > _ROUNDING else []


class Tiles:
    """The spectra of a sample's tiles, and their mean.

    Attributes
    ----------
    table
        In which patterns are looked for. A rare tile counts for more in it than its share.
    kept
        The share of the variance that is not smooth shading.
    power
        Of the whole volume, as far as the tiles tell.
    levels
        The variance that each tile's table stands for, over that of the strongest.
    """

    def __init__(self, sample: Sample) -> None:
        report("Measuring the spectrum")
        self.surveys: list[Survey] = []
        powers = []
        for tile in sample.tiles:
            field = prepare(tile, degree=_SHADING, crop=len(sample.tiles) == 1)
            self.surveys.append(survey(field))
            powers.append(Power.of(self.surveys[-1].table, field))
        self.table, self.power, self.levels = self.surveys[0].table, powers[0], np.ones(1)
        if sample.variance is not None:
            self._average(sample, powers)
        self.kept = float(self.power.shares.sum())

    def _average(self, sample: Sample, powers: Sequence[Power]) -> None:
        shares, seen = sample.shares, [power.variance * power.shares.sum() for power in powers]
        variance = max(sample.variance or 0.0, float(shares @ seen)) or 1.0
        cells = np.array([power.shares * (power.variance / variance) for power in powers])
        self.power = Power(self.table.radii, np.tensordot(shares, cells, 1), variance)
        self.levels = cells.sum((1, 2)) / (cells.sum((1, 2)).max() or 1)
        weights = np.maximum(shares, 0.25 / len(shares)) * self.levels
        tables = [seen.table for seen in self.surveys]
        means = {
            name: np.tensordot(
                weights / (weights.sum() or 1), [getattr(t, name) for t in tables], 1
            )
            for name in ("power", "resolved", "moment")
        }
        self.table = replace(self.table, **means)
