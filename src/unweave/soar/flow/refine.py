"""A smooth flow to a few thousandths of a voxel, by Gauss-Newton steps on the grey values."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..._core.boxes import Box, extent, reduced
from ..._core.scan import Scan
from ..._ops import spline
from ...blocks import Block
from . import correlation, thresholds
from .affine import Affine, steadied
from .bodies import Bodies, SmoothFlow, chosen
from .cells import Cells, column
from .correlation import Correlation
from .grey import GreyRange, thinned
from .overview import ReducedFrame
from .regression import regress
from .tiles import Tiling, Visitor


@dataclass(frozen=True, eq=False)
class Start:
    """A `flow` on the cells. Where it has a `trust`, from 0 to 1, it stands in for a match."""

    flow: np.ndarray
    variance: float
    trust: np.ndarray
    binned: np.ndarray
    """Its confidence in the overviews, whose noise is less than that of the frames."""

    def of(self, body: np.ndarray | bool) -> Start:
        """That of one `body`. Beyond it the flow goes on as its affine part."""
        if np.all(body):
            return self
        places = np.indices(self.flow.shape[1:], np.float32)
        beyond = Affine.through(places, places + self.flow, np.add(body, 1e-9)).flow(places)
        flow = np.where(body, self.flow, beyond)
        return Start(flow, self.variance, self.trust * body, self.binned * body)


def refine(
    first: ReducedFrame, second: ReducedFrame, start: Start, smoothness: float
) -> tuple[SmoothFlow, np.ndarray]:
    """The flow that `start` leads to, and its confidence. Both are on the frame's `Cells`."""
    cells, bodies = Cells.of(first.bins.voxels), Bodies.of(first.ranks.mask, first.bins)
    owners, flows, confidences = bodies.at_cells(cells), [], []
    visit = partial(Tiling(first.volume, max(cells.step)).visit, second=second.volume)
    for body in range(bodies.count):
        own = start.of(owners == body)
        flow, gain = steadied(own.flow, thresholds.STIFF), np.ones(cells.shape, np.float32)
        measure = _Measure(cells, flow, gain, first.grey, second.grey, bodies, body)
        flow, found = _iterate(visit, measure, own, smoothness)
        flows.append(flow)
        confidences.append(found.confidence())
    return SmoothFlow(cells, bodies, flows), chosen(owners, confidences)


def _iterate(
    visit: Callable[..., list], measure: _Measure, start: Start, smoothness: float
) -> tuple[np.ndarray, Correlation]:
    """Measure and regress in turn. The first passes also fit the noise, the tone and the light."""
    cells, matched, before = measure.cells, 0.0, math.inf
    for done in range(thresholds.PASSES):
        parts = visit(measure, step=f"Refining, pass {done + 1}")
        rows = _joined([(box, rows) for box, (rows, _) in parts], cells)
        found = Correlation(rows, cells, measure.flow)
        if done == 0:
            samples = np.split(np.hstack([sample for _, (_, sample) in parts]), 2)
            if buried := found.match.sum() < thresholds.BURIED * start.binned.sum():
                start = replace(start, trust=np.maximum(start.trust, start.binned))
            toned = measure.second.toned(*samples)
            measure = replace(measure, second=toned, noisy=bool(buried or found.noisy))
        if done < 3 and (done or all(curve is None for curve in measure.second.curves)):
            measure = replace(measure, gain=measure.gain * found.gain)
        flow = _stepped(found, start, smoothness)
        weight = found.match * found.overlap
        change = (weight * np.linalg.norm(flow - found.flow, axis=0)).sum() / max(weight.sum(), 1)
        stalled = done > 2 and change > thresholds.STALLED * before
        growing = weight.sum() > thresholds.GROWTH * matched
        if (change < thresholds.TOLERANCE or stalled) and not growing:
            break
        measure, matched, before = replace(measure, flow=flow), weight.sum(), change
    return flow, found


def _stepped(found: Correlation, start: Start, smoothness: float) -> np.ndarray:
    """The flow that fits what has been `found`, and the `start` where nothing was."""
    precision, pull = _in_second_frame(*found.normal_equations(), found.cells.jacobian(found.flow))
    prior = start.trust * (1 - found.match) / start.variance
    precision += np.multiply.outer(np.eye(len(pull), dtype=np.float32), prior)
    return regress(found.flow, precision, pull + prior * (start.flow - found.flow), smoothness)


def destination(cells: Cells, flow: np.ndarray, window: Box, margin: float) -> Box:
    """The part of the frame within `margin` of where a flow on `cells` takes `window`."""
    part = reduced(window, cells.step)
    moves, corner = flow[:, *part], column([p.start + 0.5 for p in part])
    places = (np.indices(moves.shape[1:]) + corner) * column(cells.step) + moves
    places = places.reshape(len(part), -1)
    reach, last = margin + max(cells.step), np.array(cells.voxels)
    starts = np.clip(places.min(axis=1) - reach, 0, np.maximum(last - reach, 0)).astype(int)
    stops = np.clip(places.max(axis=1) + reach, np.minimum(reach, last), last).astype(int)
    return tuple(map(slice, starts.tolist(), stops.tolist(), strict=True))


def places_in(box: Box, window: Box, flow: np.ndarray) -> np.ndarray:
    """Where `flow` takes the voxels of `window`, counted from the start of `box`."""
    shift = column([w.start - b.start for w, b in zip(window, box, strict=True)])
    places, lines = flow + shift, np.indices(extent(window), np.float32, sparse=True)
    for along, line in zip(places, lines, strict=True):
        along += line
    return places


@dataclass(frozen=True, eq=False)
class _Measure(Visitor):
    """The sums of a `Correlation` under a `flow` on the cells, and a sample of matched values."""

    cells: Cells
    flow: np.ndarray
    gain: np.ndarray
    """What the second frame is divided by. Left in, a slope of the light would read as a move."""
    first: GreyRange
    second: GreyRange
    bodies: Bodies
    body: int
    noisy: bool = False
    halo = correlation.REACH
    bytes_per_voxel = 80

    def box(self, block: Block) -> Box:
        return destination(self.cells, self.flow, block.window, spline.SUPPORT)

    def __call__(self, a: Scan, block: Block, b: Scan) -> tuple[np.ndarray, np.ndarray]:
        flow = self.cells.at_voxels(self.flow, block.window)
        places = places_in(self.box(block), block.window, flow)
        moved = self.second.frame(b).extended().at(places, thresholds.BORDER)
        del flow, places
        evened = moved.values / self.cells.at_voxels(self.gain[None], block.window, 1).clip(1e-4)
        fixed = self.first.frame(a)
        valid = fixed.shared_with(moved) & (self.bodies.at_voxels(block.window) == self.body)
        rows = correlation.sums(fixed.values, evened, valid, self.cells.step, self.noisy)
        sample = np.vstack([thinned(each.values, valid) for each in (fixed, moved)])
        return rows[:, *reduced(block.inner, self.cells.step)].copy(), sample


def _joined(tiles: list[tuple[Box, np.ndarray]], cells: Cells) -> np.ndarray:
    rows = np.empty((len(tiles[0][1]), *cells.shape), np.float32)
    for box, part in tiles:
        rows[:, *reduced(box, cells.step)] = part
    return rows


def _in_second_frame(
    precision: np.ndarray, pull: np.ndarray, jacobian: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Normal equations for a move in the first frame, as ones for a change of the flow."""
    ndim = len(pull)
    if ndim == 2:
        cofactors = jacobian[::-1, ::-1] * np.array([[1, -1], [-1, 1]], "f4")[..., None, None]
    else:
        cofactors = np.cross(jacobian[[1, 2, 0]], jacobian[[2, 0, 1]], axis=1)
    volume = (cofactors[0] * jacobian[0]).sum(axis=0)
    inverse = cofactors * ((volume > 0.1) / np.maximum(volume, 0.1))  # transposed; 0 in a fold
    half = np.einsum("ik...,kl...->il...", inverse, precision)
    pull = np.einsum("ik...,k...->i...", inverse, pull)
    return np.einsum("il...,jl...->ij...", half, inverse), pull
