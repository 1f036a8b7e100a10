"""Patterns too coarse for a sample's tiles, which an overview of the volume shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._input import Scan
from ..clustering.describe import Template
from ..filters.polar import STEPS
from ..filters.weights import Weights
from .pattern_power import Power

_CYCLES = 5  # a tile tells a pattern that has this many across it
_SAME = 0.4  # the share of a fine pattern's power under a coarse one that makes it part of that


def longest_told(tile: Scan) -> float:
    """The longest wavelength that is left to the tiles."""
    return float(np.multiply(tile.shape, tile.spacing).max()) / _CYCLES


def joined_power(fine: Power, coarse: Power, tile: Scan, overview: Scan) -> Power:
    """The tiles' rows for the waves that they tell, and the overview's for the longer ones."""
    split = 1 / longest_told(tile)
    low, high = coarse.radii < split, fine.radii >= split
    cell = max(overview.spacing[axis] for axis in np.argsort(overview.shape)[-2:])
    droop = np.maximum(np.sinc(coarse.radii[low] * cell) ** 2, 0.5)  # of a mean over a cell
    longer = coarse.shares[low] * (coarse.variance / fine.variance / droop)[:, None]
    radii, shares = np.r_[coarse.radii[low], fine.radii[high]], np.r_[longer, fine.shares[high]]
    return Power(radii, shares / max(shares.sum(), 1), fine.variance)


def joined(
    fine: Sequence[Template], long: Sequence[Template], tiles: Power, overview: Power
) -> list[Template]:
    """The `long` patterns, each with the `fine` ones that are its detail, and then the rest."""
    rows = round(STEPS * np.log2(tiles.radii[-1] / overview.radii[0])) + 1
    radii = tiles.radii[-1] * 2 ** (np.arange(1 - rows, 1) / STEPS)
    # The overview is trusted up to half an octave below its Nyquist frequency.
    trust = np.clip(2 * np.log2(overview.radii[-1] / 2 / radii) - 1, 0, 1)[:, None]
    tables = [trust * template.weights.at(radii) for template in long]
    taken = np.minimum(np.sum(tables, axis=0), 1)
    lows = [Weights(table.copy(), float(radii[0])) for table in tables]
    others = []
    for template in fine:
        power, table = tiles.of_pattern(template), (1 - taken) * template.weights.at(radii)
        under = [(low.at(tiles.radii) * power).sum() / (power.sum() or 1) for low in lows]
        if sum(under) > _SAME:
            tables[int(np.argmax(under))] += table
        else:
            others.append((template, table))
    return [
        replace(template, weights=Weights(np.clip(table, 0, 1).astype(np.float32), float(radii[0])))
        for template, table in [*zip(long, tables, strict=True), *others]
    ]
