"""The paper's learning algorithm: split each codeword by complementary masks, then iterate.

Everything that decides a class is an integer, so a codebook does not depend on threads or BLAS.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..._core.jit import kernel
from ..._core.progress import report
from ..._core.threadpool import spans
from .nearest import nearest
from .signs import signs

MAX_CODEWORDS = 4096
RULES = ("unit", "paper")
_MAX_ITERATIONS = 100


@dataclass(frozen=True, eq=False)
class Level:
    """The codebook after one round of splits."""

    weights: np.ndarray
    """A row of integers for each class. A token goes to the row with the largest product."""
    parents: np.ndarray
    """For each class, the row of the level before that it was split from."""


class Step(NamedTuple):
    """One point of the learning curve."""

    n_codewords: int
    similarity: float
    """The mean of E between each token and its codeword."""


class TokenSample:
    """Tokens to learn from, in groups: a column of values for each token, and their tolerance."""

    def __init__(self, groups: Sequence[tuple[np.ndarray, float]], pairs: np.ndarray) -> None:
        alike = groupby(groups, lambda group: (group[0].dtype, group[1]))
        self.pairs = pairs
        self.groups = [(np.hstack([v for v, _ in run]), tolerance) for (_, tolerance), run in alike]
        self.signs = np.vstack(
            [
                signs(values[:, run], pairs, tolerance).T.copy()
                for values, tolerance in self.groups
                for run in spans(values.shape[1], 2048)
            ]
        )

    def classify(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Step 3: each token's class and score."""
        parts = [nearest(v, self.pairs, weights, tolerance) for v, tolerance in self.groups]
        labels, scores = zip(*parts, strict=True)
        return np.concatenate(labels), np.concatenate(scores)


def unit_length(n_pairs: int) -> int:
    """The integer that stands for length 1. Up to 512 pairs, scores then fit in 16 bits."""
    return int((2**15 - 1 - n_pairs / 2) / math.sqrt(n_pairs)) if n_pairs <= 512 else 2**16


def as_weights(associations: np.ndarray, rule: str) -> np.ndarray:
    """Codewords from ensemble associations: as they are, or scaled to unit length and rounded."""
    if rule == "paper":
        return np.rint(associations).astype(np.int64)
    lengths = np.maximum(np.linalg.norm(associations, axis=1, keepdims=True), 1e-300)
    return np.rint(associations / lengths * unit_length(associations.shape[1])).astype(np.int64)


def learn(
    sample: TokenSample, n_codewords: int, rule: str, delta: float, start: Sequence[Level] = ()
) -> tuple[list[Level], list[Step]]:
    """Steps 1 to 6. With `start`, its last level is refitted, and splitting goes on from there."""
    whole = as_weights(sample.signs.sum(axis=0)[None], rule)
    *levels, level = start or [Level(whole, np.zeros(1, np.int64))]
    history: list[Step] = []
    while True:
        weights, labels, curve = _iterate(sample, level.weights, rule, delta)
        levels.append(Level(weights, level.parents))
        history += [Step(len(weights), value) for value in curve]
        report("Learning codewords", len(weights), n_codewords)
        if len(weights) >= n_codewords:
            return levels, history
        level = _split(sample.signs, labels, weights, n_codewords - len(weights), rule)


def _iterate(
    sample: TokenSample, weights: np.ndarray, rule: str, delta: float
) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Steps 3 to 5: the codewords, the tokens' classes, and the mean similarity at each pass."""
    count, n_pairs = sample.signs.shape
    unit = 1 if rule == "paper" else unit_length(n_pairs)
    labels, scores = sample.classify(weights)
    curve: list[float] = []
    while len(curve) < _MAX_ITERATIONS:
        sums = _class_sums(sample.signs, labels, np.ones(count, np.int8), len(weights))
        fitted = as_weights(sums, rule)
        if rule == "unit":
            keep = (fitted * sums).sum(axis=1) <= (weights * sums).sum(axis=1)
            fitted[keep] = weights[keep]  # rounding must not undo the last gains
            _revive(fitted, sample.signs, labels, scores)
        weights = fitted
        labels, scores = sample.classify(weights)
        curve.append(2 * int(scores.sum(dtype=np.int64)) / (count * unit))
        wanted = delta if rule == "paper" or np.bincount(labels, None, len(weights)).all() else 0
        if len(curve) > 1 and abs(curve[-1] - curve[-2]) <= wanted * abs(curve[-2]):
            break
    return weights, labels, curve


def _revive(
    weights: np.ndarray, tokens: np.ndarray, labels: np.ndarray, scores: np.ndarray
) -> None:
    """Move unused codewords to the worst-served tokens, one from each of the other classes."""
    unused = np.flatnonzero(np.bincount(labels, minlength=len(weights)) == 0)
    if not len(unused):
        return
    # What a token would score against itself, less its score now. Rounding explains a little.
    loss = np.sqrt(np.count_nonzero(tokens, axis=1)) * unit_length(tokens.shape[1]) - scores
    order = np.argsort(-loss, kind="stable")
    order = order[loss[order] > tokens.shape[1]]
    worst = order[np.sort(np.unique(labels[order], return_index=True)[1])][: len(unused)]
    weights[unused[: len(worst)]] = as_weights(tokens[worst], "unit")


def _split(
    tokens: np.ndarray, labels: np.ndarray, weights: np.ndarray, most: int, rule: str
) -> Level:
    """Step 2, for the `most` classes that their codewords serve worst.

    M0 holds the pairs in which the codeword agrees in sign with the class's main axis of
    variation, and M1 the rest, so that the two halves divide the class along that axis.
    """
    n_classes = len(weights)
    counts = np.bincount(labels, minlength=n_classes)
    sums = _class_sums(tokens, labels, np.ones(len(tokens), np.int8), n_classes)
    lengths = np.bincount(labels, np.sqrt(np.count_nonzero(tokens, axis=1)), n_classes)
    chosen = np.argsort(np.linalg.norm(sums, axis=1) - lengths, kind="stable")[:most]
    copies = 1 + np.isin(np.arange(n_classes), chosen)
    masks = _main_axes(tokens, labels, sums, counts) * weights > 0
    halves = []
    for k, (codeword, mask) in enumerate(zip(weights, masks, strict=True)):
        if not codeword[mask].any() or not codeword[~mask].any():
            mask = np.cumsum(codeword != 0) % 2 == 0
        halves += [codeword * mask, codeword * ~mask] if copies[k] == 2 else [codeword]
    return Level(as_weights(np.array(halves), rule), np.repeat(np.arange(n_classes), copies))


def _main_axes(
    tokens: np.ndarray, labels: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Each class's direction of most spread, by a few rounds of L1 power iteration."""
    means = sums / np.maximum(counts, 1)[:, None]
    axes = np.broadcast_to(np.cos(np.arange(tokens.shape[1]) ** 2), sums.shape)
    for _ in range(3):
        axes = as_weights(axes, "unit")
        middles = (axes * sums).sum(axis=1) // np.maximum(counts, 1)
        sides = _beyond(tokens, labels, axes.astype(np.int32), middles)
        far = np.bincount(labels, sides, len(sums))
        axes = _class_sums(tokens, labels, sides, len(sums)) - far[:, None] * means
    return axes


@kernel
def _class_sums(
    tokens: np.ndarray, labels: np.ndarray, taken: np.ndarray, n_classes: int
) -> np.ndarray:
    """Eq. 8 for each class, over the tokens that are `taken`."""
    sums = np.zeros((n_classes, tokens.shape[1]), np.int32)
    for t in range(len(tokens)):
        if taken[t]:
            k = np.uintp(labels[t])
            for p in range(tokens.shape[1]):
                sums[k, p] += tokens[t, p]
    return sums


@kernel
def _beyond(
    tokens: np.ndarray, labels: np.ndarray, axes: np.ndarray, middles: np.ndarray
) -> np.ndarray:
    sides = np.empty(len(tokens), np.int8)
    for t in range(len(tokens)):
        k, along = np.uintp(labels[t]), np.int32(0)
        for p in range(tokens.shape[1]):
            along = np.int32(along + axes[k, p] * tokens[t, p])
        sides[t] = along > middles[k]
    return sides
