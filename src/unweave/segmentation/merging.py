"""Merge superpixels into classes, by a small network that was fitted on generated scenes."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._core import store
from .._core.progress import report
from .._core.threadpool import both
from . import thresholds as t
from .cells import interior, renumbered
from .crf import relabel
from .features import FeatureMaps
from .pairs import Cues, PairFeatures, table
from .superpixels import oversegment

WEIGHTS = Path(__file__).with_name("merging.model")
NEVER = -300.0
"""The log odds that keep two regions apart, even where a third would join both."""


MergeClassifier = Callable[[np.ndarray, np.ndarray, Cues], np.ndarray]
"""From the labels, pairs of them and the pairs' cues, to the log odds that each is one texture."""


@cache
def _network() -> dict[str, np.ndarray]:
    return store.load(WEIGHTS).arrays


def network(labels: np.ndarray, pairs: np.ndarray, cues: Cues) -> np.ndarray:
    """The shipped `MergeClassifier`: the mean of a few networks with one hidden layer."""
    net = _network()
    inputs = np.clip((table(cues) - net["centre"]) / net["spread"], -4, 4)
    return np.maximum(inputs @ net["hidden"] + net["bias"], 0) @ net["output"] + net["offset"]


class Oversegmented(NamedTuple):
    """What `merge` starts from."""

    maps: PairFeatures
    superpixels: np.ndarray

    @classmethod
    def of(cls, described: FeatureMaps, at_least: int = 1) -> Oversegmented:
        _ = described.spread  # both steps need it
        steps = partial(PairFeatures, described), partial(oversegment, described, at_least)
        return cls(*both(*steps, described.known.size))


class Merged(NamedTuple):
    labels: np.ndarray
    distinct: float
    """The log odds of the clearest pair being two textures, once every pair is likely to be."""
    risk: np.ndarray
    """For each cell, the chance of error in the closest call that had it on the smaller side."""
    rivals: tuple[int, ...]
    """Other numbers of classes, one close call away."""


def merge(
    maps: PairFeatures,
    labels: np.ndarray,
    n_classes: int | None = None,
    classifier: MergeClassifier = network,
    pinned: np.ndarray | None = None,
) -> Merged:
    """Merge the likeliest pairs and redraw the boundaries, round after round.

    It ends at `n_classes`, or else when no pair is more likely one texture than two.
    """
    described, superpixels, fewest = maps.described, int(labels.max()) + 1, n_classes or 1
    distinct, risk, doubtful = -np.inf, np.zeros(labels.shape), False
    rivals: list[int] = []
    while labels.max() > 0:
        report("Merging regions", superpixels - int(labels.max()), superpixels)
        redrawn, scores = relabel(described, labels, 2, pinned)
        if len(scores) < fewest:  # too many regions died out: each keeps its inner cells
            redrawn, scores = relabel(described, labels, 2, interior(labels, 2) | _first(labels))
        labels, count = redrawn, len(scores)
        if count == 1:
            break
        pairs, cues = maps.pairs(labels, scores)
        odds, touching = classifier(labels, pairs, cues), cues["touching"]
        shares = np.bincount(labels[labels >= 0]) / np.count_nonzero(labels >= 0)
        if settled := odds.max() < 0:  # the smaller a region, the more it takes to be sure of it
            distinct = max(
                distinct,
                np.max(-odds - np.minimum(t.SMALL_REGION / shares[pairs[:, 0]], t.MOST_RISK)),
            )
        if count <= fewest or (n_classes is None and settled):
            risk = np.maximum(risk, _largest(pairs[:, 0], expit(odds), count)[labels])
            rivals = [count - 1] * bool(odds.max() > -t.CLOSE_ODDS)
            break
        specks = shares < (t.SPECK / n_classes if n_classes and settled and pinned is None else 0)
        most = count - fewest - int(specks.sum())
        if most <= 0:  # specks must not use up the classes that are asked for
            heard, most = specks[pairs[:, 0]], count - fewest
        else:  # a boundary says more, so neighbours go first
            heard = touching | (odds <= NEVER) | ~(odds[touching] > 0).any()
        pairs, odds = pairs[heard], odds[heard]
        owner, made = _joined(pairs, odds, count, most)
        risk = np.maximum(risk, _largest(pairs[made, 0], expit(-odds[made]), count)[labels])
        doubtful = bool(odds[made].min() < t.CLOSE_ODDS)
        labels = renumbered(owner[labels])
    rivals += [int(labels.max()) + 2] * doubtful
    return Merged(labels, distinct if labels.max() > 0 else -np.inf, risk, tuple(rivals))


def _first(labels: np.ndarray) -> np.ndarray:
    """One cell of each label."""
    chosen = np.zeros(labels.shape, bool)
    chosen.flat[np.unique(labels, return_index=True)[1]] = True
    return chosen


def _largest(regions: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    largest = np.zeros(count + 1)
    np.maximum.at(largest, regions, values)
    return largest


def _joined(
    pairs: np.ndarray, odds: np.ndarray, count: int, most: int
) -> tuple[np.ndarray, list[int]]:
    """Each region's new number (and last −1) after at most `most` merges, and the pairs merged."""
    made: list[int] = []
    owner, busy = np.append(np.arange(count), -1), np.zeros(count, bool)
    between = np.full((count, count), np.inf)
    between[*pairs.T] = between[*pairs.T[::-1]] = odds
    best = odds.max()
    least = min(best, max(min(best, t.SURE_MERGE + 1) - t.BATCH, 0.5))
    for i in np.argsort(-odds, kind="stable"):
        if odds[i] < least or len(made) == most:
            break
        one, other = (owner[:-1] == owner[region] for region in pairs[i])
        if (one & other).any():
            continue
        if busy[pairs[i]].any() and (odds[i] < t.SURE_MERGE or between[one][:, other].min() < 1):
            continue
        owner[:-1][one] = owner[pairs[i, 1]]
        busy[pairs[i]] = True
        made.append(int(i))
    return owner, made
