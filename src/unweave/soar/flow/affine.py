"""Affine maps between frames, and their fit to matched places."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._ops.smooth import gaussian


@dataclass(frozen=True, eq=False)
class Affine:
    """The map from p to ``matrix @ p + offset``. Places have their axis first."""

    matrix: np.ndarray
    offset: np.ndarray

    @classmethod
    def through(
        cls,
        sources: np.ndarray,
        targets: np.ndarray,
        weight: np.ndarray,
        guess: np.ndarray | None = None,
    ) -> Affine:
        """The least-squares map. Along a direction that the `sources` do not span it is `guess`."""
        start, end, spread, cross = _moments(sources, targets, weight)
        guess = np.eye(len(start)) if guess is None else guess
        matrix = guess + (cross - guess @ spread) @ np.linalg.inv(
            spread + 1e-3 * np.eye(len(start))
        )
        return cls(matrix, end - matrix @ start)

    @classmethod
    def rigid(cls, sources: np.ndarray, targets: np.ndarray, weight: np.ndarray) -> Affine:
        """The least-squares turn and shift, by Kabsch's method."""
        start, end, _, cross = _moments(sources, targets, weight)
        left, _, right = np.linalg.svd(cross + 1e-9 * np.abs(cross).max() * np.eye(len(start)))
        left[:, -1] *= np.sign(np.linalg.det(left @ right))
        return cls(left @ right, end - left @ right @ start)

    def __call__(self, places: np.ndarray) -> np.ndarray:
        return places + self.flow(places)

    def flow(self, places: np.ndarray) -> np.ndarray:
        """How far it moves the `places`, in float32."""
        change = (self.matrix - np.eye(len(places))).astype(np.float32)
        moves = change @ places.reshape(len(places), -1).astype(np.float32, copy=False)
        return (moves + self.offset.astype(np.float32)[:, None]).reshape(places.shape)

    def scaled(self, step: np.ndarray, origin: np.ndarray | float = 0.0) -> Affine:
        """The same map in the coordinates ``origin + step * p``."""
        matrix, start = self.matrix * np.outer(step, 1 / step), origin + 0 * step
        return Affine(matrix, step * self.offset + start - matrix @ start)


def _moments(
    sources: np.ndarray, targets: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The two means, the sources' covariance, and that of the targets with the sources."""
    share = weight.ravel() / weight.sum(dtype=float)
    p, q = (each.reshape(len(each), -1).astype(float) for each in (sources, targets))
    start, end = p @ share, q @ share
    p -= start[:, None]
    return start, end, (p * share) @ p.T, (q * share) @ p.T


def affine_part(flow: np.ndarray, places: np.ndarray, mask: np.ndarray | None) -> Affine:
    some: tuple[Any, ...] = (..., *(slice(None, None, 1 + n // 32) for n in flow.shape[1:]))
    weight = np.ones(flow[0][some].shape) if mask is None else mask[some] + 1e-6
    return Affine.through(places[some], places[some] + flow[some], weight)


def steadied(flow: np.ndarray, sigma: float) -> np.ndarray:
    """A blur of `flow` that leaves its affine part as it is, up to the border."""
    places = np.indices(flow.shape[1:], np.float32)
    whole = affine_part(flow, places, None).flow(places)
    return whole + gaussian(flow - whole, (0, *[sigma] * len(flow)))
