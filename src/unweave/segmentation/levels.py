"""The phases of an image: the levels at which its tones come to rest."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._ops.kmeans import closest
from .._ops.labels import group_sums
from .._ops.order import median, quantile
from .._ops.points import thinned
from . import thresholds as t
from .cuts import Cut, cuts
from .tone_sample import ToneSample, gaps


class Levels(NamedTuple):
    tones: np.ndarray
    """A row for each phase, darkest first."""
    peaked: np.ndarray
    """Which of them are where the histogram shows them to be."""
    rivals: tuple[int, ...]
    """Other numbers of phases, for which the evidence is nearly as good."""
    clarity: float
    """The proof of a valley between two common phases, or of sparse things on a plain ground."""


@dataclass(frozen=True, eq=False)
class ToneGroup:
    """Some voxels of a sample. How they divide is worked out once, when it is first asked."""

    sampled: ToneSample
    members: np.ndarray
    level: np.ndarray
    peaked: bool = False
    thin: bool = False

    @classmethod
    def of(cls, sampled: ToneSample) -> ToneGroup:
        everyone = np.arange(len(sampled.values))
        return cls(sampled, everyone, _level(sampled, everyone))

    @cached_property
    def cuts(self) -> list[Cut]:
        return [] if self.thin else cuts(self.sampled, self.members)

    @property
    def cut(self) -> Cut | None:
        """The largest that is proved."""
        return max((c for c in self.cuts if c.proof >= 1), key=lambda c: c.size, default=None)

    @cached_property
    def halves(self) -> list[ToneGroup]:
        """A thin phase is near its level only where it is thickest, and a mixture has no peaks."""
        halves, sampled, cut = [], self.sampled, self.cut
        assert cut
        for side in (cut.side, ~cut.side):
            members = self.members[side]
            values = sampled.values[members]
            if cut.kind == "tail" and side is cut.side:
                distances = np.linalg.norm(values - self.level, axis=1)
                level = np.median(values[distances >= np.quantile(distances, 0.7)], axis=0)
                halves.append(ToneGroup(sampled, members, level, thin=True))
            else:
                level = values.mean(axis=0) if cut.kind == "mixture" else _level(sampled, members)
                peaked = cut.kind == "valley" or (cut.kind == "tail" and self.peaked)
                halves.append(ToneGroup(sampled, members, level, peaked))
        return halves


def find(whole: ToneGroup, count: int | None = None) -> Levels:
    """`count` levels if there are so many values to be had, and by default those that show.

    The sample is cut wherever that is proved, again and again. Then come phases that lie between
    others with no peak. Any further level goes where it explains most.
    """
    sampled, groups = whole.sampled, [whole]
    count = count and min(count, len(np.unique(sampled.values.sum(axis=1))))
    most = count or t.MOST_PHASES
    tails = [cut.proof / t.SPARSE for cut in whole.cuts if cut.kind == "tail"]
    taken, clarity, common = [], max(tails, default=0.0), t.RARE * len(whole.members)
    while len(groups) < most and (proved := [(group.cut, group) for group in groups if group.cut]):
        cut, group = max(proved, key=lambda pair: pair[0].size)
        groups = [other for other in groups if other is not group] + group.halves
        taken.append(cut.proof)
        if cut.kind == "valley" and min(len(half.members) for half in groups[-2:]) > common:
            clarity = max(clarity, cut.proof)
    groups.sort(key=lambda group: group.level[0])
    levels, peaked = np.array([g.level for g in groups], float), [g.peaked for g in groups]
    left = [] if count else [cut.proof for group in groups for cut in group.cuts]

    for one, other in pairwise(list(levels)):
        if (proof := _plateau(sampled, one, other)) >= 1 and len(levels) < most:
            levels = np.vstack([levels, (one + other) / 2])
            peaked.append(True)
            taken.append(proof)
        else:
            left.append(proof)
    while len(levels) < (count or 0) and (more := _most_wanted(sampled, levels)) is not None:
        levels = np.vstack([levels, more])
        peaked.append(False)
    close = {-1: min(taken, default=math.inf) < t.CLOSE, 1: max(left, default=0) > 1 / t.CLOSE}
    rivals = tuple(len(levels) + step for step, near in close.items() if near and not count)
    order = np.argsort(levels[:, 0], kind="stable")
    return Levels(levels[order], np.array(peaked)[order], rivals, clarity)


def centred(sampled: ToneSample, found: Levels) -> Levels:
    """The levels, with each broad phase that has no peak moved to its middle by Lloyd's steps."""
    levels, columns = found.tones, np.ascontiguousarray(sampled.values.T)
    shares = np.bincount(closest(columns, levels), minlength=len(levels)) / len(sampled.values)
    fixed = found.peaked | (shares < t.RARE)
    for _ in range(0 if fixed.all() or are_distinct(sampled, levels) else 40):
        sums, counts = group_sums(sampled.values, closest(columns, levels), len(levels))
        moves = ~fixed & (counts > 0)
        levels = np.where(moves[:, None], sums / np.maximum(counts, 1)[:, None], levels)
    order = np.argsort(levels[:, 0], kind="stable")
    return found._replace(tones=levels[order], peaked=found.peaked[order])


def are_distinct(sampled: ToneSample, levels: np.ndarray) -> bool:
    """Whether most voxels rest close to a level, and the phases do not shade into one another."""
    nearest = closest(sampled.values.T, levels)
    misses = np.linalg.norm(sampled.values - levels[nearest], axis=1)
    return bool(median(misses / gaps(levels)[nearest]) < t.DISTINCT)


def thresholds(sampled: ToneSample, levels: Levels) -> np.ndarray:
    """Between grey `levels`: halfway between the facing quartiles of each two phases.

    That is the middle of an edge between sharp phases, and gives a broad phase more room.
    """
    order, centres = np.argsort(sampled.values[:, 0]), levels.tones[:, 0]
    values, weights = sampled.values[order, 0], np.cumsum(sampled.flatness[order])
    found = middles = (centres[:-1] + centres[1:]) / 2
    play = np.diff(centres) * np.where(levels.peaked[:-1] & levels.peaked[1:], t.PLAY, 1)
    for _ in range(4):
        ends = np.array([0, *np.searchsorted(values, found), len(values)])
        totals, rare = np.append(0, weights)[ends], np.diff(ends) < t.RARE * len(values)
        under, over = (
            np.where(rare, centres, np.interp(totals[:-1] + q * np.diff(totals), weights, values))
            for q in (0.25, 0.75)
        )
        room = t.ROOM * (over - under)  # no threshold moves into the peak of a phase
        lowest = np.clip((over + room)[:-1], middles - play, middles)
        highest = np.clip((under - room)[1:], middles, middles + play)
        found = np.sort(np.clip((over[:-1] + under[1:]) / 2, lowest, highest))
    return found


def between(sampled: ToneSample, thresholds: np.ndarray) -> np.ndarray:
    """The grey levels that `thresholds` part."""
    classes, ends = np.searchsorted(thresholds, sampled.values[:, 0]), thresholds.tolist() or [0.0]
    bounds, found = [ends[0] - 1, *thresholds, ends[-1] + 1], list[np.ndarray]()
    for k, (low, high) in enumerate(pairwise(bounds)):
        members = np.flatnonzero(classes == k)
        if not len(members):
            found.append(np.array([(low + high) / 2]))
        elif 0 < k < len(thresholds):  # its flattest voxels may be the tail of a larger neighbour
            found.append(np.median(sampled.values[members], axis=0))
        else:
            found.append(_level(sampled, members))
    return np.array(found, float)


def has_hollow_voids(sampled: ToneSample, levels: np.ndarray, thresholds: np.ndarray) -> bool:
    """Whether the darkest phase is rare, and mostly faces the bright fringe of phase contrast."""
    dark = sampled.values[:, 0] < thresholds[0] if len(levels) > 2 else np.zeros(1, bool)
    return bool(0 < dark.mean() < t.RARE and sampled.is_fringed(dark))


def _plateau(sampled: ToneSample, one: np.ndarray, other: np.ndarray) -> float:
    """The proof of a phase with no peak between two sharp ones, as clay is in a sandstone.

    Halfway between two phases, the voxels of their edges are all steep, and such a phase's are not.
    """
    gap, halfway = np.linalg.norm(other - one), (one + other) / 2
    middle, *ends = (
        np.linalg.norm(sampled.values - x, axis=1) / gap for x in (halfway, one, other)
    )
    members = np.flatnonzero(middle < 1 / 6)
    third_near = np.linalg.norm(sampled.around[:, members] - halfway, axis=-1).max(axis=0) > gap
    slopes = sampled.slopes[members[~third_near]]
    if len(slopes) < t.FEWEST_PEAK or max(end.min() for end in ends) >= 1 / 3:
        return 0.0
    flat = np.mean(slopes < 0.1 * np.quantile(slopes, 0.9))
    widths = (sampled.flat_quantile(end[end < 1 / 3], 0.68, end < 1 / 3) for end in ends)
    width = math.hypot(*widths) / math.sqrt(2)
    wide = gap / (t.WIDE * sampled.noise + 1e-9)
    share = len(slopes) / len(middle) * (flat - t.FLAT_EDGES)
    return float(min(share / t.PLATEAU, t.SHARP / max(width, 1e-6), wide))


def _level(sampled: ToneSample, members: np.ndarray) -> np.ndarray:
    slopes = sampled.slopes[members]
    return np.median(sampled.values[members[slopes <= quantile(slopes, t.FLATTEST)]], axis=0)


def _most_wanted(sampled: ToneSample, levels: np.ndarray) -> np.ndarray | None:
    """The further level that lowers the squared error most. Noise costs nothing, edges little."""
    some = thinned(np.arange(len(sampled.values)), 6000)
    values, weights = sampled.values[some], sampled.flatness[some] ** 0.3
    places = values[np.argsort(values[:, 0])[np.linspace(0, len(values) - 1, 150).astype(int)]]

    def errors(centres: np.ndarray) -> np.ndarray:
        distances = np.linalg.norm(values - centres[:, None], axis=-1)
        return np.maximum(distances - 0.75 * sampled.noise, 0.05 * distances) ** 2

    now = errors(levels).min(axis=0)
    gains = np.maximum(now - errors(places), 0) @ weights
    return places[gains.argmax()] if gains.max() > 0 else None
