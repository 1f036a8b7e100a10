"""Shading and cupping: the smooth field whose removal makes most pairs of flat places agree.

A phase has one level everywhere, so two flat places either agree or differ by a step between
phases. A robust fit sees only those that agree. It starts from near pairs, and goes on to far ones.
"""

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from .._core.arrays import Array
from .._ops.grid import contract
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

    def corrected(self, weights: np.ndarray, slope: float) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's true difference, at the contrast that it is seen at, and its true mean."""
        field = self.terms @ weights
        gains = np.maximum(1 + slope * field, _DIMMEST)
        true = (self.values - field) / gains
        return (true[0] - true[1]) * 2 / (1 / gains).sum(axis=0), true.mean(axis=0)

    def agreement(self, weights: np.ndarray, slope: float, width: float) -> np.ndarray:
        return np.exp(-0.5 * (self.corrected(weights, slope)[0] / width) ** 2)


class _Places:
    """The flattest nodes of an overview."""

    def __init__(self, overview: Overview, inside: np.ndarray) -> None:
        spreads, grey = overview.spreads, overview.grey
        self.flat = inside & (spreads <= np.quantile(spreads[inside], t.FLAT))
        self.where, self.spacing = np.array(self.flat.nonzero()), overview.spacing
        self.level = float(np.median(grey[self.flat]))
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
        self.means = self._terms(self._some(_PAIRS)).mean(axis=0) if self.orders.size else None

    def pairs(self, share: float, count: int = _PAIRS) -> _Pairs:
        """Some that are about that `share` of the specimen's size apart."""
        one = self._some(4 * count)
        steps = (
            max(share * self.size, t.NEAREST)
            * self.rng.normal(size=one.shape)
            / self.spacing[:, None]
        )
        shape = np.array(self.flat.shape)[:, None]
        other = np.rint(one + steps).astype(int)
        other = np.where(steps.std(axis=1, keepdims=True) > shape, other % shape, other)
        kept = ((other >= 0) & (other < shape)).all(axis=0) & (one != other).any(axis=0)
        kept[kept] = self.flat[*other[:, kept]]
        nodes = np.stack([one, other], axis=1)[..., np.flatnonzero(kept)[:count]]
        return _Pairs(nodes, self.values[*nodes], self._terms(nodes) - self.means)

    def field(self, weights: np.ndarray) -> np.ndarray:
        table = np.zeros([basis.shape[1] for basis in self.bases], np.float32)
        table[*self.orders] = weights
        field = contract(table, self.bases) - self.means @ weights
        return field.clip(field[self.flat].min(), field[self.flat].max())

    def _some(self, count: int) -> np.ndarray:
        return self.where[:, self.rng.integers(self.where.shape[1], size=count)]

    def _terms(self, nodes: np.ndarray) -> np.ndarray:
        each = zip(self.bases, nodes, self.orders, strict=True)
        first, *others = (basis[:, orders][at] for basis, at, orders in each)
        for other in others:
            first *= other
        return first


def fit(overview: Overview) -> Shading | None:
    """None if no shading shows."""
    inside = np.isfinite(overview.grey)
    if inside.sum() < 1000 or (places := _Places(overview, inside)).means is None:
        return None
    nearest, near, far = map(places.pairs, (1 / 64, 1 / 16, 1 / 2))
    if min(pairs.values.shape[1] for pairs in (nearest, near, far)) < 200:
        return None
    depth = max(places.level - np.quantile(overview.grey[inside], 0.001), 1e-3)
    width = max(t.AGREEING * np.median(np.abs(np.diff(nearest.values, axis=0))), 0.005 * depth)
    weights, slope = np.zeros(len(places.means), np.float32), 0.0
    before = [pairs.agreement(weights, 0, width).mean() for pairs in (near, far)]
    if before[1] * t.SLIGHT_GAINS[1] > nearest.agreement(weights, 0, width).mean():
        return None

    stiffness = t.STIFF * np.maximum(places.orders.sum(axis=0) - 2, 0) ** 2
    for share in (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4):
        if (
            share == 1 / 8
            and near.agreement(weights, slope, width).mean() < t.SLIGHT_GAINS[0] * before[0]
        ):
            return None
        pairs = {1 / 64: nearest, 1 / 16: near}.get(share) or places.pairs(share)
        for _ in range(5):
            weights = weights + _step(pairs, weights, slope, width, stiffness)
        steepest = 1 / max(depth, -2 * (pairs.terms @ weights).min())
        slopes = np.linspace(0, steepest, 9).tolist()
        slope = max(slopes, key=lambda s: pairs.agreement(weights, s, width).sum())

    # A ramp that is laid over a real step makes far pairs agree, but spoils near ones.
    after = [pairs.agreement(weights, slope, width).mean() for pairs in (near, far)]
    slight = (far.terms @ weights).std() < t.SLIGHT * overview.grey[inside].std()
    slight &= inside.sum() > t.FEWEST_FOR_SLIGHT
    if np.any(np.divide(after, before) < (t.SLIGHT_GAINS if slight else t.GAINS)):
        return None
    pairs = places.pairs(1 / 4, 6 * _PAIRS)
    for _ in range(5):
        weights = weights + _step(pairs, weights, slope, width, stiffness)
    field = places.field(weights).clip(min=(_DIMMEST - 1) / max(slope, 1e-9))
    level = np.median(overview.means[:, places.flat], axis=1)
    found = Shading(field, level + places.level - level.mean(), np.ones(len(level)), slope)
    return _tinted(found, overview, far.nodes, far.agreement(weights, slope, width))


def _step(
    pairs: _Pairs, weights: np.ndarray, slope: float, width: float, stiffness: np.ndarray
) -> np.ndarray:
    """One of iteratively reweighted Gauss-Newton, under Welsch's loss."""
    misfit, mean = pairs.corrected(weights, slope)
    jacobian = (pairs.terms[0] - pairs.terms[1]) * np.clip(1 + slope * mean, 0, 3)[:, None]
    weighted = jacobian.T * np.exp(-0.5 * (misfit / width) ** 2)
    normal = (weighted @ jacobian).astype(float)
    ridge = (1e-4 + stiffness) * np.trace(normal) / len(normal) + 1e-12
    pull = weighted @ misfit - ridge * weights
    return np.linalg.solve(normal + np.diag(ridge), pull).astype(np.float32)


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
