"""Whether another scan shows a model's classes at another gain and offset.

The peaks of a histogram move from slice to slice with the size and the mix of the phases, and two
peaks fit any gain. So the scan is taken to be unchanged unless that is far less likely.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._ops.kmeans import closest
from . import thresholds as t
from .tone_sample import ToneSample, gaps

Line = tuple[float, np.ndarray]
"""The gain and the offset that take one set of tones to another."""


@dataclass(frozen=True, eq=False)
class HistogramPeaks:
    """Those of a scan, in a model's tones."""

    levels: np.ndarray
    errors: np.ndarray
    shares: np.ndarray
    noise: float | None
    """The scan's over the model's, if both have any."""

    @classmethod
    def of(
        cls, sampled: ToneSample, levels: np.ndarray, line: Line, noise: float | None
    ) -> HistogramPeaks:
        """From `levels` in the tones of `sampled`, which `line` takes to the model's."""
        nearest = closest(sampled.values.T, levels)
        misses = np.linalg.norm(sampled.values - levels[nearest], axis=1)
        shares = np.bincount(nearest, minlength=len(levels)) / len(nearest)
        medians = [np.median(misses[nearest == k]) if s else 0 for k, s in enumerate(shares)]
        wander = t.WANDER * np.divide(medians, 0.6745)
        errors = np.hypot(wander, t.SHARPEST * gaps(levels).clip(max=10))
        return cls(line[0] * levels + line[1], line[0] * errors, shares, noise)

    def surprise(self, model: np.ndarray, line: Line) -> float:
        """Twice the negative log likelihood that these are a `model`'s peaks, moved by `line`."""
        moved = line[0] * model + line[1]
        misses = np.linalg.norm(self.levels[:, None] - moved, axis=-1).min(axis=1) / self.errors
        noise = math.log(self.noise / line[0]) / t.NOISE if self.noise else 0.0
        weights = np.append(np.minimum(self.shares / t.COMMON, 1), 1)
        return float(weights @ np.log1p(np.append(misses, noise) ** 2 / t.TAILS)) * (t.TAILS + 1)


def match(model: np.ndarray, found: HistogramPeaks, zero: np.ndarray, moments: Line) -> Line | None:
    """What takes a `model`'s peaks to those `found`, or None if there is no strong evidence.

    `zero` is the tone of the value 0, which a gain alone leaves in place. `moments` takes the mean
    and the deviation of the model's own scan to this one's.
    """
    if _is_repeat(model, found, moments):
        return moments
    if min(len(model), len(found.levels)) < 2:
        return None
    scored = [
        (found.surprise(model, line) + penalty + _oddness(line, zero, moments), line)
        for penalty, line in _candidates(model, found, zero)
        if line[0] > 0
    ]
    unchanged = 1.0, 0 * zero
    least, best = min(scored, key=lambda pair: pair[0], default=(math.inf, unchanged))
    before, after = (closest(found.levels.T, a * model + b) for a, b in (unchanged, best))
    second = np.sort(np.bincount(after, found.shares, len(model)))[-2]
    rash = second < t.SUPPORT and found.shares[before != after].sum() > t.COMMON
    # Where even the best gain leaves much unexplained, the scan has peaks that the model lacks.
    needed = max(t.PROOF, least * (t.RASH if rash else 1))
    return best if found.surprise(model, unchanged) - least > needed else None


def texture_line(
    seen: tuple[np.ndarray, np.ndarray], fitted: tuple[np.ndarray, np.ndarray], sizes: np.ndarray
) -> tuple[float, Line]:
    """What takes textures' energies and mean tones to those `fitted`, after how far they disagree.

    Each has a row for each class, and `sizes` are the classes' in the scan that is `seen`.
    """
    gain = math.exp(np.average(np.log(fitted[0].mean(1) / seen[0].mean(1)), weights=sizes**2))
    shifts = fitted[1] - gain * seen[1]
    shift = np.average(shifts, 0, sizes**2)
    squares = np.mean(np.log(fitted[0] / seen[0] / gain) ** 2, axis=1)
    squares += ((shifts - shift) ** 2).sum(axis=1)
    return math.sqrt(np.average(squares, weights=sizes)), (gain, shift)


def is_change(line: Line, unchanged: Line, misfit: float, closer: float) -> bool:
    """Whether `line` is proved against `unchanged`.

    The textures disagree on it by `misfit`, and it lowers the `unmixed` distance by `closer`.
    """
    change = max(abs(math.log(line[0] / unchanged[0])), np.abs(line[1] - unchanged[1]).max())
    return bool(closer > t.CLOSER or change > t.AGREED * misfit)


def unmixed(histogram: np.ndarray, classes: np.ndarray) -> float:
    """The squared Hellinger distance from `histogram` to the likeliest mixture of `classes`."""
    classes, weights = classes.clip(0) + 1e-3, np.full(len(classes), 1 / len(classes))
    for _ in range(50):
        weights *= classes @ (histogram / (weights @ classes))
    mixture = weights @ classes
    return 1 - float(np.sqrt(histogram * mixture / mixture.sum()).sum())


def _oddness(line: Line, zero: np.ndarray, moments: Line) -> float:
    """Of matchings that fit alike, the one with the least offset and change of contrast wins."""
    offset = float(np.linalg.norm(line[0] * zero + line[1] - zero)) / line[0]
    return abs(math.log(line[0] / moments[0])) + math.log1p(offset)


def _is_repeat(model: np.ndarray, found: HistogramPeaks, moments: Line) -> bool:
    """Whether the mix is the same too, which proves a gain however slight."""
    if len(model) != len(found.levels) or len(model) < 2:
        return False
    gain, offset = moments
    misfit = np.abs(gain * model + offset - found.levels).max() / gain
    misfit += abs(math.log(found.noise / gain)) / 2 if found.noise else 0
    moved = np.abs(found.levels - model).max() / gain
    return bool(moved > 1e-3 and misfit < t.REPEAT * min(moved, 1))


def _candidates(
    model: np.ndarray, found: HistogramPeaks, zero: np.ndarray
) -> Iterator[tuple[float, Line]]:
    """From each two peaks taken for two of the model's, the fit of all that then lie near."""
    ones = itertools.combinations(model[np.argsort(model[:, 0])], 2)
    for (a, b), (c, d) in itertools.product(ones, itertools.combinations(found.levels, 2)):
        gain = float((d - c) @ (b - a) / ((b - a) @ (b - a) or 1))
        misses = np.linalg.norm(found.levels[:, None] - (c + gain * (model - a)), axis=-1)
        variance = found.errors**2 + misses.min(axis=1) ** 2 / t.TAILS
        weights, x = np.minimum(found.shares / t.COMMON, 1) / variance, model[misses.argmin(axis=1)]
        means = np.average(x, 0, weights), np.average(found.levels, 0, weights)
        for penalty, (start, end) in ((0.0, (zero, zero)), (t.OFFSET, means)):
            across, up = x - start, found.levels - end
            gain = float(weights @ (across * up).sum(1) / (weights @ (across**2).sum(1) or 1))
            yield penalty, (gain, end - gain * start)
