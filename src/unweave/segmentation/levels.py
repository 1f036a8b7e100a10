"""The phases of an image: the levels at which its tones come to rest."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .._ops.kmeans import closest, kmeans
from . import thresholds as t
from .tiles import Tiles
from .tones import places, rows_at

_SAMPLE = 60000
_BINS = 160


@dataclass(frozen=True, eq=False)
class ToneSample:
    """A sample of a denoised image."""

    values: np.ndarray
    """A row of tones for each voxel."""
    slopes: np.ndarray
    """The squared gradient. Where it is high, a voxel is a mixture of phases."""
    independent: float
    """About how many independent values the sample holds."""
    finest: float = 0.0
    """The least range of tones that is looked at closely: less is noise, or rounding."""

    @classmethod
    def of(
        cls, tones: np.ndarray, mask: np.ndarray | None, tiles: Tiles, finest: float
    ) -> ToneSample:
        where = places(tones.shape[1:], mask, _SAMPLE, tiles)
        values = rows_at(tones, where)
        slopes = np.zeros(len(values))
        independent = float(tones[0].size if mask is None else np.count_nonzero(mask))
        for axis in range(len(where)):
            squares = sum((neighbours(tones, mask, where, axis, s) - values) ** 2 for s in (-1, 1))
            slopes += np.sum(squares, axis=1)
            length = math.sqrt(
                2 * values.var(axis=0).sum() / (np.sum(squares, axis=1).mean() + 1e-12)
            )
            independent /= min(max(length, 1), tones.shape[axis + 1])
        return cls(values, slopes, min(independent, len(values)), finest)

    @cached_property
    def flatness(self) -> np.ndarray:
        """How much each voxel counts in a histogram."""
        flatness = 1 / (1 + self.slopes / (np.median(self.slopes) + 1e-6)) ** 1.5
        return flatness * ~(_piled_up(self.values[:, 0]) | _piled_up(-self.values[:, 0]))


def grey_step(values: np.ndarray) -> float:
    """The step between the commonest rows of a sample, which is 0 unless it is coarsely rounded."""
    rows, counts = np.unique(values, axis=0, return_counts=True)
    common = rows[counts > 0.01 * len(values)]
    return float(np.median(gaps(common))) if len(common) > 1 else 0.0


def neighbours(
    tones: np.ndarray,
    mask: np.ndarray | None,
    where: tuple[np.ndarray, ...],
    axis: int,
    step: int,
) -> np.ndarray:
    """The tones one `step` along `axis` from `where`, or those at `where` if that is outside."""
    there = list(where)
    there[axis] = np.clip(where[axis] + step, 0, tones.shape[axis + 1] - 1)
    if mask is not None:
        there[axis] = np.where(mask[tuple(there)], there[axis], where[axis])
    return rows_at(tones, there)


def is_noise(tones: np.ndarray, mask: np.ndarray | None) -> bool:
    """Whether a voxel says nothing about its neighbours."""
    where = places(tones.shape[1:], mask, _SAMPLE)
    values = rows_at(tones, where)
    mean, variance = values.mean(axis=0), values.var(axis=0) + 1e-12
    for axis in range(len(where)):
        real = where[axis] + 1 < tones.shape[axis + 1]
        if mask is not None:
            real[real] = mask[tuple(w[real] + (a == axis) for a, w in enumerate(where))]
        products = ((neighbours(tones, mask, where, axis, 1) - mean) * (values - mean))[real]
        if len(products) and np.any(
            np.abs(products.mean(axis=0)) / variance > 0.01 + 4 / math.sqrt(len(products))
        ):
            return False
    return True


def find(sampled: ToneSample, count: int | None = None) -> np.ndarray:
    """The phases' tones, darkest first: `count` of them if there are so many values to be had.

    The sample is cut at the clearest valley of its histogram, again and again. Flat voxels count
    most, which deepens the valleys. A phase that is too thin to make a peak shows as a long tail.
    """
    groups = [np.arange(len(sampled.values))]
    cuts = [_best_cut(sampled, groups[0])]
    while len(groups) < (count or t.MOST_PHASES) and max(cut[0] for cut in cuts) > 0:
        best = int(np.argmax([cut[0] for cut in cuts]))
        members, side = groups.pop(best), cuts.pop(best)[1]
        groups += [members[side], members[~side]]
        cuts += [_best_cut(sampled, group) for group in groups[-2:]]
    levels = np.array([_level(sampled, group) for group in groups])
    if len(levels) < (count or 1 + _is_mixture(sampled)):
        levels = kmeans(sampled.values, count or 2, 40)
    elif len(levels) > 1:
        levels = _settled(sampled, levels)
    return levels[np.argsort(levels[:, 0], kind="stable")].astype(float)


def are_distinct(sampled: ToneSample, levels: np.ndarray) -> bool:
    """Whether most voxels rest close to a level, and the phases do not shade into one another."""
    nearest = closest(sampled.values.T, levels)
    misses = np.linalg.norm(sampled.values - levels[nearest], axis=1)
    return bool(np.median(misses / gaps(levels)[nearest]) < t.DISTINCT)


def gaps(levels: np.ndarray) -> np.ndarray:
    """The distance from each level to the nearest other."""
    distances = np.linalg.norm(levels[:, None] - levels, axis=-1)
    return np.where(distances > 0, distances, np.inf).min(axis=1)


def _piled_up(line: np.ndarray) -> np.ndarray:
    """The voxels at the lowest value, if they are a tail that was clipped there and no phase."""
    depth = line - np.quantile(line, 0.0005)
    pile = depth < t.PILE
    return pile & (pile.sum() < np.count_nonzero(~pile & (depth < t.PILE_REACH)))


def _level(sampled: ToneSample, members: np.ndarray) -> np.ndarray:
    slopes = sampled.slopes[members]
    return np.median(sampled.values[members[slopes <= np.quantile(slopes, t.FLATTEST)]], axis=0)


def _settled(sampled: ToneSample, levels: np.ndarray) -> np.ndarray:
    """Each level moved to the flattest of the voxels that are nearest to it."""
    for _ in range(3):
        nearest = closest(sampled.values.T, levels)
        levels = np.array(
            [_level(sampled, np.flatnonzero(nearest == k)) for k in np.unique(nearest)]
        )
    return levels


def _is_mixture(sampled: ToneSample) -> bool:
    """Whether a single peak is too lopsided or too broad-shouldered for one phase."""
    first = sampled.values[:, 0].astype(float)
    if first.std() < 0.2:
        return False
    scores = np.clip((first - first.mean()) / first.std(), -3, 3)
    scores, error = (scores - scores.mean()) / scores.std(), 8 / math.sqrt(sampled.independent)
    skewed = abs(np.mean(scores**3)) > t.SKEWNESS + error
    return bool(skewed or np.mean(scores**4) < t.KURTOSIS - 2 * error)


def _best_cut(sampled: ToneSample, members: np.ndarray) -> tuple[float, np.ndarray]:
    """How clearly `members` fall into two, 0 for not at all, and which are on one side."""
    values = sampled.values[members]
    centred = values - values.mean(axis=0)
    directions = list(np.linalg.eigh(centred.T @ centred)[1].T[-3:])
    if values.shape[1] > 1:
        ends = itertools.combinations(kmeans(values[:: 1 + len(values) // 3000], 3, 5), 2)
        directions += [(a - b) / (np.linalg.norm(a - b) + 1e-12) for a, b in ends]
    cuts = [
        cut(sampled, values @ direction, members)
        for direction in directions
        for cut in (_valley, _tail, _narrow_valley, _far_off)
    ]
    return max(cuts, key=lambda cut: cut[0])


def _valley(sampled: ToneSample, line: np.ndarray, members: np.ndarray) -> tuple[float, np.ndarray]:
    weights = sampled.flatness[members]
    total, (low, high) = len(sampled.values), np.quantile(line, [0.0005, 0.9995])
    edges = np.linspace(low - 0.3, high + 0.3, _BINS + 1)
    width = max(t.LEAST_BLUR, t.BLUR_SHARE * (high - low)) / (edges[1] - edges[0])
    density = gaussian_filter1d(np.histogram(line, edges, weights=weights)[0], width)
    counts = np.histogram(line, edges)[0]
    peaks = [np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]]
    lower = np.minimum(peaks[0], peaks[1]) + 1e-9
    depth = 1 - density / lower
    share = np.minimum(counts.cumsum(), counts.sum() - counts.cumsum()) / total
    # The error of a density, from the independent values that lie under one kernel.
    seen = gaussian_filter1d(counts * 3.5 * width, width) * sampled.independent / total
    seen = np.maximum(seen, 0.3 * share * sampled.independent)
    significant = (depth > t.EMPTY) | (depth**2 * seen > t.SIGNIFICANT)
    clear = (depth > t.SHALLOWEST) & (share >= t.RAREST) & significant
    clear &= (lower > t.LOW_PEAK * density.max()) | (depth > t.LOW_PEAK_DEPTH)
    merit = np.where(clear & (lower > 1e-6), depth**2 * share**0.25, 0)
    at = int(merit.argmax())
    side = line >= edges[at + 1]
    return (float(merit[at]) if _both_rest(sampled, members, side) else 0.0), side


def _narrow_valley(
    sampled: ToneSample, line: np.ndarray, members: np.ndarray
) -> tuple[float, np.ndarray]:
    """A deep valley that is too narrow to show beside a phase far off, seen at its own scale."""
    low, high = np.quantile(line, [0.05, 0.95])
    near = np.abs(line - (low + high) / 2) <= 3 * (high - low)
    unit = max(line[near].std(), sampled.finest)
    if 0 < unit < t.CROWDED:
        closer = ToneSample(sampled.values / unit, sampled.slopes / unit**2, sampled.independent)
        merit, side = _valley(closer, line[near] / unit, members[near])
        if merit > t.DEEP:
            return merit, line >= line[near][side].min()
    return 0.0, near


def _far_off(
    sampled: ToneSample, line: np.ndarray, members: np.ndarray
) -> tuple[float, np.ndarray]:
    """A rare phase beyond all the others, by several times their range."""
    low, high = np.quantile(line, [2 * t.RAREST, 1 - 2 * t.RAREST])
    room = t.FAR_GAP * max(high - low, sampled.finest)
    beyond = max((line < low - room, line > high + room), key=np.count_nonzero)
    if beyond.sum() < t.FEWEST_FAR or not room:
        return 0.0, beyond
    rest = np.delete(sampled.values, members[beyond], axis=0)
    ends = np.quantile(rest, [t.RAREST, 1 - t.RAREST], axis=0)
    apart = np.linalg.norm(np.median(sampled.values[members[beyond]], axis=0) - ends.mean(axis=0))
    far = apart > t.FAR_OFF * np.linalg.norm(ends[1] - ends[0])
    return far * (beyond.sum() / len(sampled.values)) ** 0.25, beyond


def _tail(sampled: ToneSample, line: np.ndarray, members: np.ndarray) -> tuple[float, np.ndarray]:
    """Voxels far beyond the outermost phase, and on one side only."""
    low, middle, high = np.quantile(line, [0.16, 0.5, 0.84])
    best = 0.0, line > middle
    if len(members) < len(sampled.values) and sampled.values.shape[1] > 1:
        return best
    far = t.TAIL * max(min(high - middle, middle - low), t.LEAST_SPREAD)
    if len(members) < len(
        sampled.values
    ):  # a fringe around another phase is weaker than that phase
        others = np.delete(sampled.values, members, axis=0)
        far = max(far, t.FRINGE * np.ptp([np.median(others), np.median(sampled.values[members])]))
    for sign in (-1, 1):
        beyond = sign * (line - middle) > far
        outermost = len(members) == len(sampled.values) or (
            (sign * line).max() >= (sign * sampled.values).max()
        )
        share = beyond.sum() / len(sampled.values)
        if outermost and share >= 2 * t.RAREST and share > best[0]:
            best = 0.1 * share, beyond
    return best


def _both_rest(sampled: ToneSample, members: np.ndarray, side: np.ndarray) -> bool:
    """Whether neither side is only the blur between other phases, steep wherever it occurs."""
    if side.all() or not side.any():
        return False
    tones = sampled.values[:, 0]
    for part in (members[side], members[~side]):
        level = np.median(tones[part])
        reach = min(level - np.quantile(tones, 0.002), np.quantile(tones, 0.998) - level)
        if reach > t.BETWEEN and np.quantile(sampled.slopes[part], 0.1) > t.STEEP * reach**2:
            return False
    return True
