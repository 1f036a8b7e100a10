"""Patterns too coarse for a sample's tiles, which an overview of the volume shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core.scan import Scan
from ..distances.names import Distance
from ..spectral._binning import STEPS
from ..spectral.transfer import TransferFunction
from .describe import FittedPattern
from .peaks import Peaks
from .power import Power

_FAINTEST = 0.01  # of the variance
_CYCLES = 5  # a tile tells a pattern that has this many across it
_SAME = 0.4  # the share of a fine pattern's power under a coarse one that makes it part of that


def _longest_told(tile: Scan) -> float:
    """The longest wavelength that is left to the tiles."""
    return float(np.multiply(tile.shape, tile.spacing).max()) / _CYCLES


def joined_power(fine: Power, coarse: Power, tile: Scan, overview: Scan) -> Power:
    """The tiles' rows for the waves that they tell, and the overview's for the longer ones."""
    split = 1 / _longest_told(tile)
    low, high = coarse.radii < split, fine.radii >= split
    cell = max(overview.spacing[axis] for axis in np.argsort(overview.shape)[-2:])
    droop = np.maximum(np.sinc(coarse.radii[low] * cell) ** 2, 0.5)  # of a mean over a cell
    longer = coarse.shares[low] * (coarse.variance / fine.variance / droop)[:, None]
    radii, shares = np.r_[coarse.radii[low], fine.radii[high]], np.r_[longer, fine.shares[high]]
    return Power(radii, shares / max(shares.sum(), 1), fine.variance)


def grouped(
    full: Peaks,
    reduced: Peaks,
    power: Power,
    tile: Scan,
    distance: Distance,
    count: int | None,
    squared: bool,
) -> list[FittedPattern]:
    """The patterns at `full` resolution, and the `reduced` one's that are too long for a `tile`."""

    def both(near: int | None, far: int | None) -> list[FittedPattern]:
        fine = full.group(distance, near, squared)
        long = [
            pattern
            for pattern in reduced.group(distance, far, squared)
            if pattern.wavelength > _longest_told(tile) and power.share(pattern) > _FAINTEST
        ]
        return power.strongest_first(
            _joined(fine, long, full.power, reduced.power) if long else fine
        )

    found = both(None, None)
    if count is None or len(found) == count:
        return found
    # Joining the two scales changes the number, so each is asked for numbers near it.
    asked = [n for n in (count, count - 1, count + 1) if n]
    for each in [*((n, None) for n in asked), *((None, n) for n in asked)]:
        if len(option := both(*each)) == count:
            return option
    return full.group(distance, count, squared)


def _joined(
    fine: Sequence[FittedPattern], long: Sequence[FittedPattern], tiles: Power, overview: Power
) -> list[FittedPattern]:
    """The `long` patterns, each with the `fine` ones that are its detail, and then the rest."""
    rows = round(STEPS * np.log2(tiles.radii[-1] / overview.radii[0])) + 1
    radii = tiles.radii[-1] * 2 ** (np.arange(1 - rows, 1) / STEPS)
    # The overview is trusted up to half an octave below its Nyquist frequency.
    trust = np.clip(2 * np.log2(overview.radii[-1] / 2 / radii) - 1, 0, 1)[:, None]
    tables = [trust * template.weights.at(radii) for template in long]
    taken = np.minimum(np.sum(tables, axis=0), 1)
    lows = [TransferFunction(table.copy(), float(radii[0])) for table in tables]
    others = []
    for template in fine:
        power, table = tiles.of_pattern(template), (1 - taken) * template.weights.at(radii)
        under = [(low.at(tiles.radii) * power).sum() / (power.sum() or 1) for low in lows]
        if sum(under) > _SAME:
            tables[int(np.argmax(under))] += table
        else:
            others.append((template, table))
    return [
        replace(
            template,
            weights=TransferFunction(np.clip(table, 0, 1).astype(np.float32), float(radii[0])),
        )
        for template, table in [*zip(long, tables, strict=True), *others]
    ]
