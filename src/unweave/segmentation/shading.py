"""Shading and cupping: the smooth field whose removal makes most pairs of flat places agree.

A phase has one level everywhere, so two flat places either agree or differ by a step between
phases. A robust fit sees only those that agree. It starts from near pairs, and goes on to far ones.
"""

import itertools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from .._core.arrays import Array
from .._core.jit import kernel
from .._ops.grid import contract
from .._ops.order import median, quantile
from .._ops.pointwise import Values, clip, formula, pointwise, real
from . import thresholds as t
from .overview import Overview

_PAIRS = 8000
_DIMMEST = 0.2  # of the mean contrast


@dataclass(frozen=True, eq=False)
class Shading:
    """``seen = true + field · (loadings + slope · (true − level))``, in an overview's values.

    With a `slope` of 0 it adds, as scatter does. With more it also scales contrast, as a lamp does.
    """

    field: np.ndarray
    """At the overview's nodes."""
    level: np.ndarray
    loadings: np.ndarray
    """Of each channel."""
    slope: float

    def removed(self, seen: Array, field: Array, channel: int) -> Array:
        """The true values of one `channel`, where the field is `field`."""
        level, loading = float(self.level[channel]), float(self.loadings[channel])
        return level + (seen - level - loading * field) / (1 + self.slope * field)


class _Pairs(NamedTuple):
    """Both ends of some pairs: their grey values less the level, and their polynomial terms."""

    nodes: np.ndarray
    values: np.ndarray
    terms: np.ndarray
    """With the terms first."""

    def field(self, weights: np.ndarray) -> np.ndarray:
        return (weights @ self.terms.reshape(len(weights), -1)).reshape(2, -1)

    def corrected(self, field: np.ndarray, slope: float, width: float) -> np.ndarray:
        """The three values of `_corrected` for each pair."""
        return pointwise(_corrected, 3, self.values, field, slope, float(width))

    def agreement(self, field: np.ndarray, slope: float, width: float) -> np.ndarray:
        return np.exp(self.corrected(field, slope, width)[2])

    def agreeing(self, weights: np.ndarray, slope: float, width: float) -> float:
        """The mean `agreement`."""
        return self.agreement(self.field(weights), slope, width).mean()


@formula
def _corrected(values: Values, field: Values, slope: float, width: float) -> Values:
    """A pair's true difference at the contrast that it is seen at, and how the field bears on that.

    Last is the logarithm of how well it agrees, kept above where floats turn denormal and slow.
    """
    one = real(1) / clip(real(1) + slope * field[0], _DIMMEST, math.inf)
    other = real(1) / clip(real(1) + slope * field[1], _DIMMEST, math.inf)
    a, b = (values[0] - field[0]) * one, (values[1] - field[1]) * other
    misfit, lever = (a - b) * real(2) / (one + other), real(1) + slope * (a + b) * real(0.5)
    return misfit, clip(lever, 0, 3), clip(real(-0.5) * (misfit / width) ** 2, -40, 0)


class _Places:
    """The flattest nodes of an overview."""

    def __init__(self, overview: Overview, inside: np.ndarray) -> None:
        spreads, grey = overview.spreads, overview.grey
        self.flat = inside & (spreads <= quantile(spreads[inside], t.FLAT))
        self.where = np.array(np.unravel_index(np.flatnonzero(self.flat), grey.shape))
        self.spacing = overview.spacing
        self.level = float(median(grey[self.flat]))
        self.values = grey - np.float32(self.level)
        self.size = float((np.ptp(self.where, axis=1) * self.spacing).max())
        self.rng = np.random.default_rng(0)
        self.bases, degree = [], t.DEGREE
        for along, n, step in zip(self.where, grey.shape, self.spacing, strict=True):
            span = max(np.ptp(along), 1)
            x = np.clip(2 * (np.arange(n) - along.min()) / span - 1, -1, 1)
            order = min(degree, span // 6, int(3 * degree * span * step / self.size))
            self.bases.append(legvander(x, order).astype(np.float32))
        orders = itertools.product(*(range(basis.shape[1]) for basis in self.bases))
        self.orders = np.array([order for order in orders if 0 < sum(order) <= degree], int).T
        some = self.where[:, self.rng.integers(self.where.shape[1], size=_PAIRS)]
        self.means = self._terms(some).mean(axis=1) if self.orders.size else np.empty(0)

    def pairs(self, share: float, count: int = _PAIRS) -> _Pairs:
        """Some that are about that `share` of the specimen's size apart."""
        firsts = self.rng.integers(self.where.shape[1], size=4 * count)
        steps = self.rng.normal(size=(len(self.where), len(firsts)))
        reach = max(share * self.size, t.NEAREST) / self.spacing
        shape = np.array(self.flat.shape)
        nodes = _flat_pairs(self.where, firsts, steps, reach, shape, self.flat.ravel(), count)
        terms = self._terms(nodes)
        terms -= self.means[:, None, None]
        return _Pairs(nodes, self.values[*nodes], terms)

    def field(self, weights: np.ndarray) -> np.ndarray:
        table = np.zeros([basis.shape[1] for basis in self.bases], np.float32)
        table[*self.orders] = weights
        field = contract(table, self.bases) - self.means @ weights
        return field.clip(field[self.flat].min(), field[self.flat].max())

    def _terms(self, nodes: np.ndarray) -> np.ndarray:
        rows = [basis.T.take(at, axis=1) for basis, at in zip(self.bases, nodes, strict=True)]
        terms = rows[0].take(self.orders[0], axis=0)
        for term, orders in zip(terms, self.orders.T, strict=True):
            for own, order in zip(rows[1:], orders[1:], strict=True):
                term *= own[order]
        return terms


@kernel
def _flat_pairs(
    where: np.ndarray,
    firsts: np.ndarray,
    steps: np.ndarray,
    reach: np.ndarray,
    shape: np.ndarray,
    flat: np.ndarray,
    most: int,
) -> np.ndarray:
    """The nodes `firsts` of `where`, each with one `steps` times `reach` away that is `flat`.

    An axis that is shorter than its reach wraps around.
    """
    nodes, found = np.empty((len(shape), 2, most), np.intp), 0
    for i in range(len(firsts)):
        index, inside, moved = 0, True, False
        for axis, n in enumerate(shape):
            one = where[axis, firsts[i]]
            other = int(np.rint(one + reach[axis] * steps[axis, i]))
            other = other % n if reach[axis] > n else other
            nodes[axis, 0, found], nodes[axis, 1, found] = one, other
            index = index * n + other
            inside, moved = inside and 0 <= other < n, moved or one != other
        found += inside and moved and flat[index]
        if found == most:
            break
    return nodes[..., :found]


def fit(overview: Overview) -> Shading | None:
    """None if no shading shows."""
    inside = np.isfinite(overview.grey)
    if inside.sum() < 1000 or not (places := _Places(overview, inside)).means.size:
        return None
    nearest, near, far = map(places.pairs, (1 / 64, 1 / 16, 1 / 2))
    if min(pairs.values.shape[1] for pairs in (nearest, near, far)) < 200:
        return None
    depth = max(places.level - quantile(overview.grey[inside], 0.001), 1e-3)
    width = max(t.AGREEING * median(np.abs(np.diff(nearest.values, axis=0))), 0.005 * depth)
    weights, slope = np.zeros(len(places.means), np.float32), 0.0
    before = [pairs.agreeing(weights, slope, width) for pairs in (near, far)]
    if before[1] * t.SLIGHT_GAINS[1] > nearest.agreeing(weights, slope, width):
        return None

    stiffness = t.STIFF * np.maximum(places.orders.sum(axis=0) - 2, 0) ** 2
    for share in (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4):
        if share == 1 / 8 and near.agreeing(weights, slope, width) < t.SLIGHT_GAINS[0] * before[0]:
            return None
        pairs = {1 / 64: nearest, 1 / 16: near}.get(share) or places.pairs(share)
        weights = _refitted(pairs, weights, slope, width, stiffness)
        field = pairs.field(weights)
        slopes = np.linspace(0, 1 / max(depth, -2 * field.min()), 9).tolist()
        slope = max(slopes, key=lambda s: pairs.agreement(field, s, width).sum())

    # A ramp that is laid over a real step makes far pairs agree, but spoils near ones.
    after = [pairs.agreeing(weights, slope, width) for pairs in (near, far)]
    slight = far.field(weights).std() < t.SLIGHT * overview.grey[inside].std()
    slight &= inside.sum() > t.FEWEST_FOR_SLIGHT
    if np.any(np.divide(after, before) < (t.SLIGHT_GAINS if slight else t.GAINS)):
        return None
    weights = _refitted(places.pairs(1 / 4, 6 * _PAIRS), weights, slope, width, stiffness)
    field = places.field(weights).clip(min=(_DIMMEST - 1) / max(slope, 1e-9))
    level = np.median(overview.means[:, places.flat], axis=1)
    found = Shading(field, level + places.level - level.mean(), np.ones(len(level)), slope)
    return _tinted(found, overview, far.nodes, far.agreement(far.field(weights), slope, width))


def _refitted(
    pairs: _Pairs, weights: np.ndarray, slope: float, width: float, stiffness: np.ndarray
) -> np.ndarray:
    """Five steps of iteratively reweighted Gauss-Newton, under Welsch's loss."""
    apart = pairs.terms[:, 0] - pairs.terms[:, 1]
    for _ in range(5):
        misfit, lever, agreement = pairs.corrected(pairs.field(weights), slope, width)
        root = np.exp(agreement / 2)
        jacobian = apart * (lever * root)
        normal = (jacobian @ jacobian.T).astype(float)
        ridge = (1e-4 + stiffness) * np.trace(normal) / len(normal) + 1e-12
        pull = jacobian @ (misfit * root) - ridge * weights
        weights = weights + np.linalg.solve(normal + np.diag(ridge), pull).astype(np.float32)
    return weights


def _tinted(
    found: Shading, overview: Overview, nodes: np.ndarray, agreement: np.ndarray
) -> Shading:
    """With each channel's own loading, from the pairs of `nodes` that agree in grey."""
    if len(found.level) == 1:
        return found
    field = found.field[*nodes]
    lever = np.diff(field / (1 + found.slope * field), axis=0)[0]
    true = [found.removed(means[*nodes], field, c) for c, means in enumerate(overview.means)]
    misfits = np.diff(true, axis=1)[:, 0]
    extra = misfits @ (agreement * lever) / (agreement @ lever**2 + 1e-30)
    return replace(found, loadings=1 + extra - extra.mean())
