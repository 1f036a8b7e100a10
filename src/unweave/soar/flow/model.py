"""A motion that has been found, and the maps that it gives for any tile."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._core.boxes import Box, reduced
from ..._core.scan import Scan
from ..._ops import spline
from ...blocks import Block
from . import thresholds
from .affine import Affine
from .bodies import SmoothFlow
from .cells import Cells, column
from .coarse import Follower
from .pyramid import Frame, ranked
from .refine import destination, places_in
from .tiles import Visitor


@dataclass(frozen=True, eq=False)
class Piecewise:
    """A flow that may jump, as it was found between the frames' overviews."""

    bins: Cells
    flow: np.ndarray
    """On the bins, in voxels of the whole frames."""
    share: np.ndarray
    """How much of it the result takes in each cell."""
    follower: Follower

    @property
    def binned(self) -> bool:
        return max(self.bins.step) > 1

    def within(self, a: Scan, window: Box, b: Scan, box: Box) -> np.ndarray:
        """The flow in a `window` of the first frame, given the `box` of the second."""
        if not self.binned:
            return self.flow[:, *window]
        start = self.bins.at_voxels(self.flow, window, order=1)
        if a.empty or b.empty:
            return start
        shift = column([w.start - p.start for w, p in zip(window, box, strict=True)])
        frames = ranked(a.data, a.mask), ranked(b.data, b.mask)
        return self.follower.near(*frames, start + shift, max(self.bins.step)) - shift


@dataclass(frozen=True, eq=False)
class Motion(Visitor):
    """It gives a tile's flow, its confidence and the second frame laid on it, in that order."""

    smooth: SmoothFlow
    confidence: np.ndarray
    """On the cells of the smooth flow."""
    piecewise: Piecewise | None
    undo: Affine | None = None
    """A map that the flow is followed by."""

    @property
    def cells(self) -> Cells:
        return self.smooth.cells

    @cached_property
    def flow(self) -> np.ndarray:
        """The smooth flow on its cells."""
        return self.smooth.at_cells()

    def without_rigid(self, spacing: np.ndarray) -> Motion:
        """Less the turn and the shift that fit its confident part best, in space."""
        places, weight = self.cells.centres(), self.confidence + 1e-9
        back = Affine.rigid(
            (places + self.flow) * column(spacing), places * column(spacing), weight
        )
        return replace(self, undo=back.scaled(1 / spacing))

    @property
    def halo(self) -> int:  # type: ignore[override]
        anew = self.piecewise and self.piecewise.binned
        return thresholds.PIECEWISE_HALO[len(self.flow)] if anew else 0

    @property
    def bytes_per_voxel(self) -> float:  # type: ignore[override]
        return 280 if self.halo else 100

    def box(self, block: Block) -> Box:
        one = destination(self.cells, self.flow, block.window, spline.SUPPORT)
        if self.piecewise is None:
            return one
        other = destination(self.piecewise.bins, self.piecewise.flow, block.window, spline.SUPPORT)
        pairs = zip(one, other, strict=True)
        return tuple(slice(min(p.start, q.start), max(p.stop, q.stop)) for p, q in pairs)

    def __call__(self, a: Scan, block: Block, b: Scan) -> Iterator[np.ndarray]:
        box, core = self.box(block), block.core
        flow = self.smooth.at_voxels(core)
        if self.piecewise and self.piecewise.share[reduced(core, self.cells.step)].any():
            share = self.cells.at_voxels(self.piecewise.share[None], core, order=1).clip(0, 1)
            flow += share * (self.piecewise.within(a, block.window, b, box)[:, *block.inner] - flow)
        places = places_in(box, core, flow)
        if self.undo:
            flow += self.undo.flow(places + column([part.start for part in box]))
        inside = True if a.mask is None else a.mask[block.inner]
        yield np.where(inside, flow, 0)
        known = b.data if b.mask is None else np.where(b.mask, b.data, 0)
        second = Frame(known.astype(np.float32), b.mask)
        seen = second.covers(places)
        yield self.cells.at_voxels(self.confidence[None], core, 1).clip(0, 1) * (seen & inside)
        yield np.where(seen, second.extended().at(places).values, np.nan)
