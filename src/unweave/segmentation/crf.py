"""A linear discriminant on cells, and the mean field that makes regions of its scores."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg

from .._core.arrays import Array, to_device
from .._ops.labels import group_sums, highest
from .._ops.points import thinned
from . import thresholds as t
from .cells import Grid, renumbered, spread_out
from .features import FeatureMaps
from .logits import evidence, softmax

PIN = 12.0
"""The logit that a seed adds to its class."""

_ROWS = 6000  # enough for a covariance


class Linear(NamedTuple):
    """A row of weights for each score, less an offset."""

    weights: np.ndarray
    offsets: np.ndarray

    def __call__(self, columns: Array) -> Array:
        return to_device(self.weights, columns) @ columns - to_device(self.offsets, columns)


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Gaussians with one covariance."""

    means: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(
        cls,
        rows: np.ndarray,
        labels: np.ndarray,
        spread: np.ndarray,
        ridge: np.ndarray | float | None = None,
    ) -> Discriminant:
        """From the `rows` that have a label. `spread` is each feature's variance in the image.

        The share `ridge` of that is added to the covariance. By default it suits blurred cells.
        """
        labels = labels.ravel()
        sums, counts = group_sums(rows, labels, labels.max() + 1)
        means = sums / np.maximum(counts, 1)[:, None]
        chosen = thinned(np.flatnonzero(labels >= 0), _ROWS)
        rest = rows.take(chosen, axis=0)
        rest -= means.astype(np.float32).take(labels[chosen], axis=0)
        ridge = t.RIDGE + len(spread) / len(chosen) / 4 if ridge is None else ridge
        return cls(means, rest.T @ rest / len(rest) + np.diag(ridge * spread))

    def only(self, features: np.ndarray, drifting: np.ndarray) -> Discriminant:
        """The same on fewer features, less sure of them, and blind to a shift of all `drifting`."""
        loose = 0.2 * np.diag(np.diag(self.covariance)) + np.outer(drifting, drifting)
        kept = np.outer(features, features) | np.eye(len(features), dtype=bool)
        return Discriminant(self.means * features, (self.covariance + loose) * kept)

    def scores(self, rows: Array) -> Array:
        """The log likelihood of each row, a column here, in each Gaussian, but for a constant."""
        return self.linear()(rows.T)

    def linear(self) -> Linear:
        """What gives the `scores`."""
        centre = self.means.mean(axis=0)
        factor = scipy.linalg.cho_factor(self.covariance)
        weights = scipy.linalg.cho_solve(factor, (self.means - centre).T).T
        offsets = (weights * (self.means + centre)).sum(axis=1, keepdims=True) / 2
        return Linear(weights.astype(np.float32), offsets.astype(np.float32))


def mean_field(
    unary: Array, grid: Grid, rounds: int, start: Array | None = None, reach: float = 2
) -> Array:
    """Logits in which each cell also leans to the classes within `reach` cells of it."""
    logits = grid.blur(unary, reach) * 2 if start is None else start
    for _ in range(rounds):
        logits = grid.blur(softmax(logits), reach)
        logits *= t.PULL
        logits += unary
    return logits


def relabel(
    described: FeatureMaps, labels: np.ndarray, rounds: int = 3, pinned: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Fit the classes and label every cell anew, but for those that are `pinned`.

    Gives the labels, and the scores of the classes that survive.
    """
    scores = Discriminant.fit(described.smooth, labels, described.spread).scores(described.smooth)
    unary = evidence(scores).reshape(-1, *labels.shape)
    own = np.equal.outer(np.arange(len(unary)), spread_out(labels, labels >= 0))
    if pinned is not None:
        unary += np.float32(PIN) * (own & pinned)
    best = highest(mean_field(unary, described.grid, rounds, np.float32(4) * own))
    labels = np.where(
        described.known, best if pinned is None else np.where(pinned, labels, best), -1
    )
    return renumbered(labels), scores[np.bincount(labels.ravel() + 1, None, len(unary) + 1)[1:] > 0]
