"""The flow between two frames in memory, from whichever start leads to the best match."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._ops.resample import block_mean
from . import thresholds
from .affine import Affine, affine_part, steadied
from .cells import Cells
from .correlation import Correlation, sums
from .estimate import estimate
from .pyramid import Frame
from .search import Consensus, Search
from .thresholds import MotionPrior


@dataclass(frozen=True, eq=False)
class Attempt:
    """A `flow` from `a` to `b`, and how well it does."""

    a: Frame
    b: Frame
    flow: np.ndarray

    @cached_property
    def correlation(self) -> Correlation:
        """Under a blurred flow, as a rough one can match any noise."""
        return self._under(steadied(self.flow, thresholds.STEADY))

    @cached_property
    def exact(self) -> Correlation:
        """Under the flow as it is."""
        return self._under(self.flow)

    def _under(self, flow: np.ndarray) -> Correlation:
        cells, (moved, valid) = Cells.of(self.a.shape), self.b.moved(flow, self.a.mask)
        return Correlation(
            sums(self.a.values, moved, valid, cells.step), cells, block_mean(self.flow, cells.step)
        )

    @property
    def matched(self) -> float:
        """The voxels that match."""
        return float((self.correlation.match * self.correlation.overlap).sum())

    @property
    def share(self) -> float:
        """Their share of those that stay in the frame."""
        return self.matched / max(float(self.correlation.overlap.sum()), 1)


@dataclass(frozen=True)
class Follower:
    """How frames of ranks are followed. Lengths are in their voxels."""

    prior: MotionPrior
    smoothness: float
    radius: float | None
    """The longest move, if it is known."""
    spacing: tuple[float, ...]

    def best(self, a: Frame, b: Frame, guess: np.ndarray | None = None) -> Attempt:
        """Try the `guess`, then no motion, then a search, until most of the frame matches."""
        attempts = self._plain(a, b, guess)
        best = next(attempts)
        while best.share < thresholds.SETTLED and (other := next(attempts, None)):
            best = _better(best, other)
        if best.share >= thresholds.SETTLED:
            return best
        search = Search(a, b, np.array(self.spacing), self.radius)
        best = self._tried(best, found := search.straight())
        if best.share < thresholds.LOST and not (found and found.landslide):
            best = self._tried(best, search.turned())
        return best

    def near(self, a: Frame, b: Frame, start: np.ndarray, radius: float) -> np.ndarray:
        """The flow within about `radius` of `start`. The frames may differ in shape.

        `b` is first laid on `a` by the affine part of `start`, or by whole voxels if that will do.
        """
        places = np.indices(a.shape, np.float32)
        affine = affine_part(start, places, a.mask)
        change = affine.matrix - np.eye(len(places))
        if (np.abs(change) @ a.shape).max() <= radius:
            middle = np.divide(a.shape, 2)
            affine = Affine(np.eye(len(places)), np.rint(affine.offset + change @ middle))
        whole = affine.flow(places)
        rest = np.tensordot(np.linalg.pinv(affine.matrix).astype(np.float32), start - whole, 1)
        laid = b.at(places + whole).extended()
        rest = estimate(a, laid, radius, self.prior, self.smoothness, rest)
        return whole + np.tensordot(affine.matrix.astype(np.float32), rest, 1)

    def _tried(self, held: Attempt, found: Consensus | None) -> Attempt:
        """The better of what is `held` and what starts from the map that was `found`."""
        if found is None or found.agrees_with(held.flow):
            return held
        start = found.affine.flow(np.indices(held.a.shape, np.float32))
        return _better(
            held, replace(held, flow=self.near(held.a, held.b, start, self._reach(held.a)))
        )

    def _plain(self, a: Frame, b: Frame, guess: np.ndarray | None) -> Iterator[Attempt]:
        if guess is not None:
            yield Attempt(a, b, self.near(a, b, guess, 2))
        yield Attempt(a, b, estimate(a, b, self._reach(a), self.prior, self.smoothness))

    def _reach(self, frame: Frame) -> float:
        """How far the pyramid looks. Its top level must keep enough voxels to see by."""
        least, most = thresholds.RADIUS
        side = np.prod(frame.shape, dtype=float) ** (1 / len(frame.shape))
        reach = max(least, 2 ** np.floor(np.log2(side / thresholds.TOP_SIDE)))
        return float(min(reach, self.radius or most))


def _better(held: Attempt, other: Attempt) -> Attempt:
    """A larger move must earn its place: in a pattern that repeats, it matches just as well."""
    return other if other.matched > thresholds.BETTER * held.matched else held
