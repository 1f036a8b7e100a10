"""Stripes that run the whole length: one offset for each, by weighted least squares.

With the offsets come *nulls*: the same solution, with the sums taken under a wave along the
stripes. A stripe cancels in those, and so they show how much of the offsets is the image's own.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from .._core.arrays import Array, namespace
from .._core.boxes import Box, extent
from .._core.threadpool import spans
from . import thresholds as t
from .differences import Difference, cell_sums, differences
from .frames import StripeFrame
from .sums import Sums


@dataclass(frozen=True, eq=False)
class Equations:
    """The normal equations of a frame's offsets, for differences within slices and between them."""

    frame: StripeFrame
    noise: float

    @property
    def families(self) -> list[list[Difference]]:
        depth, _, width = extent(self.frame.samples)
        within = differences(width, t.FIRST_LAGS, t.SECOND_LAGS)
        return (
            [within, differences(depth, t.SLICE_LAGS)]
            if depth > 3 and not self.frame.planar
            else [within]
        )

    @property
    def nulls(self) -> range:
        return t.NULLS[:: 2 if extent(self.frame.samples)[0] > 3 else 1]

    def sums(
        self,
        values: Array,
        own: Array | None,
        samples: Box,
        rows: np.ndarray,
        kept: np.ndarray,
        *,
        blind: bool,
    ) -> Sums:
        """What some straightened `values` add: for each family its weights, and then its sides.

        They are those `rows` of the `samples`, and have lost the stripes that are known. `kept` is
        what the last round saw there but did not take, which would leak into the nulls.
        """
        edges, waves = self._cells(rows)
        maps = []
        for number, family in enumerate(self.families):
            if number:
                values, own = swapped(values), None if own is None else swapped(own)
                kept = kept.T
            depth, _, width = values.shape
            weights = np.zeros((len(family), depth, width), np.float32)
            sides = np.zeros((len(waves), depth, width), np.float32)
            for weight, difference in zip(weights, family, strict=True):
                cells = cell_sums(values, own, difference, edges, self.noise, blind=blind)
                counts, totals = (waves @ cells).swapaxes(1, 2)
                totals[1:] -= counts[1:] * difference.of(kept)
                weight[:, : counts.shape[2]] = counts[0]
                difference.add_transposed(totals, sides)
            maps += [each.swapaxes(1, 2) if number else each for each in (weights, sides)]
        return Sums(samples[::2], np.concatenate(maps))

    def solve(self, maps: np.ndarray) -> list[np.ndarray]:
        """For each family, from the whole's sums: the offsets that are left, and then the nulls."""
        found = []
        for number, family in enumerate(self.families):
            weights, sides, maps = np.split(maps, np.cumsum([len(family), 1 + len(self.nulls)]))
            if number:
                found.append(least_squares(family, weights.mT, sides.mT).mT)
            else:
                found.append(least_squares(family, weights, sides))
        return found

    def _cells(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the whole's cells meet among `rows`, and 1 and each null's wave at those cells."""
        length = self.frame.samples[1].stop
        numbers = rows * min(t.CELLS, length) // length
        edges = np.flatnonzero(np.diff(numbers, prepend=numbers[0] - 1, append=numbers[-1] + 1))
        places = (numbers[edges[:-1]] / min(t.CELLS, length)) % 1 + 0.5 / min(t.CELLS, length)
        waves = 2**0.5 * np.cos(np.pi * np.outer(self.nulls, places))
        return edges, np.vstack([np.ones(len(places)), waves]).astype(np.float32)


def swapped(values: Array) -> Array:
    """With the slices across, and laid out so."""
    xp = namespace(values)
    turned = xp.permute_dims(values, (2, 1, 0))
    return np.ascontiguousarray(turned) if xp is np else turned


def least_squares(
    family: list[Difference], weights: np.ndarray, sides: np.ndarray, ridge: float = 0.0
) -> np.ndarray:
    """Offsets of mean 0 from weighted differences. Each row is a banded system of its own."""
    _, rows, width = sides.shape
    found = np.zeros(sides.shape, np.float32)
    for run in spans(rows, 2**16 // width) if family else ():
        bands = np.zeros((max(each.reach for each in family) + 1, run.stop - run.start, width))
        for difference, weight in zip(family, weights[:, run], strict=True):
            used = width - difference.reach
            for first, a in difference.taps:
                for second, b in difference.taps:
                    if second >= first:
                        bands[second - first, :, first : first + used] += a * b * weight[:, :used]
        bands[0] += 1e-6 * (bands[0] + bands[0].mean()) + ridge + 1e-20  # none sees the mean
        right = sides[:, run].reshape(len(sides), -1).T
        solved = solveh_banded(bands.reshape(len(bands), -1), right, lower=True, check_finite=False)
        solved = solved.T.reshape(len(sides), -1, width)
        found[:, run] = solved - solved.mean(2, keepdims=True)  # the mean is rounding alone
    return found
