"""A first guess at a motion of any size: block matching, and the affine map that most agree on."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from ..._core.progress import track
from ..._ops.smooth import gaussian
from . import thresholds
from .affine import Affine
from .pyramid import Frame, pyramid, scale_of


@dataclass(frozen=True, eq=False)
class Consensus:
    """An affine map, and the matches that voted for it: in voxels, with the axis first."""

    affine: Affine
    sources: np.ndarray
    targets: np.ndarray
    slack: float
    """How far off a match may be."""
    landslide: bool
    """Whether so many of the patches agree that no other map need be tried."""

    @property
    def votes(self) -> int:
        return self.sources.shape[1]

    def agrees_with(self, flow: np.ndarray) -> bool:
        """Whether `flow` makes nearly all of the matches already."""
        reached = self.sources + flow[..., *self.sources.astype(int)]
        return bool(np.mean(np.linalg.norm(reached - self.targets, axis=0) < self.slack) > 0.9)


class Search:
    """Patches of `a`, each compared with every place in `b`, on copies of a bounded size."""

    def __init__(self, a: Frame, b: Frame, spacing: np.ndarray, radius: float | None) -> None:
        ndim = len(a.shape)
        inside = math.prod(a.shape) if a.mask is None else max(a.mask.sum(), a.mask.size / 4)
        firsts, seconds = [a], [b]
        while inside > thresholds.SEARCH_VOXELS[ndim] and len(pair := pyramid(firsts[-1], 2)) > 1:
            inside *= pair[1].values.size / pair[0].values.size
            firsts.append(pair[1])
            seconds.append(pyramid(seconds[-1], 2)[1])
        self._step, self._radius = scale_of(firsts), radius or math.inf
        self._spacing = spacing * self._step
        self._first, energy = _whitened(firsts[-1])
        second, _ = _whitened(seconds[-1])
        half = np.minimum(thresholds.PATCH[ndim] // 2, np.array(energy.shape) // 5)
        self._offsets = np.indices(2 * half + 1).reshape(ndim, -1) - half[:, None]
        self._centres = _spread(energy, half, thresholds.PATCHES[ndim])
        windows = np.moveaxis(sliding_window_view(second, (1, *(2 * half + 1))), 0, ndim)
        self._places = np.indices(windows.shape[:ndim]).reshape(ndim, -1) + half[:, None]
        self._windows = windows.reshape(self._places.shape[1], -1, copy=True)
        norms = np.sqrt(np.einsum("ij,ij->i", self._windows, self._windows))
        self._windows /= np.maximum(norms, 0.5 * norms.mean() + 1e-9)[:, None]

    def straight(self) -> Consensus | None:
        """What the patches vote for as they are, which follows turns of up to about 10°."""
        return self._vote(np.eye(len(self._step)))

    def turned(self) -> Consensus | None:
        """The best vote over turns of any size about one axis."""
        best = None
        for turn in track(list(_turns(len(self._step))), "Looking for a turn"):
            found = self._vote(turn * np.outer(1 / self._spacing, self._spacing))
            if found and (best is None or found.votes > best.votes):
                best = found
            elif best and best.landslide:
                break
        return best

    def _vote(self, matrix: np.ndarray) -> Consensus | None:
        at = self._centres[..., None] + np.linalg.solve(matrix, self._offsets)[:, None]
        patches = np.hstack([ndimage.map_coordinates(each, at, order=1) for each in self._first])
        scores, sources = patches @ self._windows.T, self._centres
        if self._radius < math.inf:
            for row, source in zip(scores, sources.T, strict=True):
                moves = (np.abs(self._places.T - source) - 1) * self._step
                row[moves.max(axis=1) > self._radius] = -np.inf
        targets = self._places[:, scores.argmax(axis=1)]
        affine, agreed = consensus(sources, targets, matrix)
        if agreed.sum() < thresholds.QUORUM or not 0.2 < np.linalg.det(affine.matrix) < 5:
            return None
        starts, ends = (each[:, agreed] * self._step[:, None] for each in (sources, targets))
        slack, landslide = thresholds.SLACK * self._step.max(), agreed.mean() > thresholds.LANDSLIDE
        return Consensus(affine.scaled(self._step), starts, ends, slack, landslide)


def consensus(
    sources: np.ndarray, targets: np.ndarray, matrix: np.ndarray
) -> tuple[Affine, np.ndarray]:
    """The affine map near `matrix` that most matches agree on, and which those are.

    It grows from the match that has most others where it expects them, given some stretch.
    """
    apart, reached = (each[:, :, None] - each[:, None] for each in (sources, targets))
    misses = np.linalg.norm(reached - np.tensordot(matrix, apart, 1), axis=0)
    allowed = thresholds.SLACK + thresholds.MOST_STRETCH * np.linalg.norm(apart, axis=0)
    best = (np.maximum(1 - misses / allowed, 0) / np.sqrt(allowed)).sum(axis=1).argmax()
    agreed = misses[best] < allowed[best]
    for _ in range(8):
        affine = Affine.through(sources, targets, agreed, matrix)
        misses = np.linalg.norm(affine(sources) - targets, axis=0)
        limit = max(thresholds.SLACK, 2 * np.median(misses[agreed]))
        agreed = misses <= limit
    return affine, misses < 2 * thresholds.SLACK


def _whitened(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Up to three channels of detail at an even contrast, and their local energy before that."""
    channels = frame.blurred(0.5).detail(2.0).values
    detail = np.stack([some.mean(0) for some in np.array_split(channels, min(len(channels), 3))])
    detail *= 1 if frame.mask is None else frame.mask
    energy = gaussian((detail**2).mean(axis=0), 3.0)
    return detail / np.sqrt(energy + 0.3 * energy.mean() + 1e-12), energy


def _spread(energy: np.ndarray, half: np.ndarray, most: int) -> np.ndarray:
    """The centres of patches on a grid: the `most` that have most `energy`."""
    axes = zip(energy.shape, half, strict=True)
    lines = [np.linspace(h, n - 1 - h, max(1, round(n / (1.7 * h + 1)))) for n, h in axes]
    centres = np.rint(np.meshgrid(*lines, indexing="ij")).astype(int).reshape(len(half), -1)
    return centres[:, np.argsort(-energy[*centres], stable=True)[:most]]


def _turns(ndim: int) -> Iterator[np.ndarray]:
    """Turns within each plane of two axes, the smallest first."""
    step = thresholds.TURN[ndim]
    for angle in np.radians(sorted(range(step - 180, 181, step), key=abs)[1:]):
        for plane in reversed(list(itertools.combinations(range(ndim), 2))):
            turn, cos, sin = np.eye(ndim), np.cos(angle), np.sin(angle)
            turn[np.ix_(plane, plane)] = [[cos, -sin], [sin, cos]]
            yield turn
