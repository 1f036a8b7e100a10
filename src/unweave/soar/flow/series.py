"""The steps from frames to motions: overviews, a flow between those, and its refinement."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..._core import memory
from ..._core.volume import Volume
from . import thresholds
from .bodies import Bodies, SmoothFlow
from .cells import Cells, binning, column
from .coarse import Attempt, Follower
from .jumps import is_scene, where_better
from .model import Motion, Piecewise
from .overview import ReducedFrame
from .refine import Start, refine

_BYTES = {2: 190, 3: 260}  # for a voxel of an overview of one channel
_BYTES_A_CHANNEL = 50
_BYTES_A_CELL = {2: 300, 3: 800}


@dataclass(frozen=True)
class Settings:
    radius: float | None
    field: str | None
    """None for a smooth flow, but where it is seen to jump."""
    smoothness: float


def motions(volumes: Sequence[Volume], settings: Settings) -> Iterator[Motion]:
    """The motion from the first of `volumes` to each of the others.

    Each is started from the one before it, carried on by the motion between the two latest frames.
    It is then measured against the first frame, so that errors do not add up.
    """
    axes = np.greater(volumes[0].shape, 1)
    shape = tuple(np.compress(axes, volumes[0].shape).tolist())
    bins = _bins(shape, settings.field)
    _require_room(volumes[0], bins)
    follower = Follower(
        thresholds.PRIORS[settings.field or "piecewise"],
        settings.smoothness,
        settings.radius and max(settings.radius / min(bins.step), 1),
        tuple(np.compress(axes, volumes[0].spacing) * bins.step),
    )
    first = last = ReducedFrame.of(volumes[0], bins)
    flow = trust = None
    for volume in volumes[1:]:
        this = ReducedFrame.of(volume, bins)
        if flow is None or trust is None:
            found, chain = follower.best(first.ranks, this.ranks), np.zeros(bins.shape, np.float32)
            flow, trust = found.flow, _matches(found)
        else:
            guess, chain = _carried_on(flow, trust, follower.best(last.ranks, this.ranks))
            found = follower.best(first.ranks, this.ranks, guess)
            trust = _matches(found)
            flow = np.where(chain > 2 * trust, guess, found.flow)
            trust = np.maximum(trust, chain)
        yield _finished(first, this, found, flow * column(bins.step), chain, settings, follower)
        last = this


def _bins(shape: tuple[int, ...], field: str | None) -> Cells:
    """Those of the overviews. A smooth flow needs only a start, for which half the size will do."""
    most = thresholds.OVERVIEW[len(shape)]
    if field == "smooth":
        most = min(most, max(math.prod(shape) // 2, thresholds.SMALL_OVERVIEW))
    return Cells(shape, binning(shape, most))


def _require_room(volume: Volume, bins: Cells) -> None:
    ndim = len(bins.step)
    needed = math.prod(bins.shape) * (_BYTES[ndim] + _BYTES_A_CHANNEL * (volume.channels - 1))
    needed = max(needed, math.prod(Cells.of(bins.voxels).shape) * _BYTES_A_CELL[ndim])
    memory.require(needed, "to follow motion in these frames")


def _matches(found: Attempt) -> np.ndarray:
    """How well each voxel of the overview matches."""
    return found.correlation.cells.at_voxels(found.correlation.match[None], order=1)[0].clip(0, 1)


def _carried_on(
    flow: np.ndarray, trust: np.ndarray, step: Attempt
) -> tuple[np.ndarray, np.ndarray]:
    """A `flow` followed by one more `step`, and how far each voxel has matched all along."""
    places = np.indices(flow.shape[1:], np.float32) + flow
    moves = [ndimage.map_coordinates(each, places, order=1, mode="nearest") for each in step.flow]
    return flow + moves, np.minimum(trust, ndimage.map_coordinates(_matches(step), places, order=1))


def _finished(
    first: ReducedFrame,
    second: ReducedFrame,
    found: Attempt,
    flow: np.ndarray,
    chain: np.ndarray,
    settings: Settings,
    follower: Follower,
) -> Motion:
    """The motion at full size, from a `flow` on the bins and the trust in its `chain` of steps."""
    bins, cells, judged = first.bins, Cells.of(first.bins.voxels), found.correlation
    coarse = Cells(bins.voxels, tuple(np.multiply(judged.cells.step, bins.step).tolist()))

    def on_cells(values: np.ndarray) -> np.ndarray:
        return coarse.at_cells(values[None], cells)[0].clip(0, 1)

    start, sure = bins.at_cells(flow, cells), judged.confidence()
    piecewise = Piecewise(bins, flow, np.ones(cells.shape, np.float32), follower)
    scene = settings.field is None and is_scene(judged.flow, judged.determined > 0.5)
    if scene or settings.field == "piecewise":
        return Motion(SmoothFlow(cells, Bodies(bins), [start]), on_cells(sure), piecewise)
    carried = bins.at_cells(chain[None], cells)[0].clip(0, 1)
    variance = (thresholds.START_ERROR * max(bins.step)) ** 2
    begun = Start(start, variance, carried, on_cells(sure))
    smooth, refined = refine(first, second, begun, settings.smoothness)
    if settings.field is None:
        rival = replace(found, flow=smooth.at_cells(bins) / column(bins.step))
        if (share := on_cells(where_better(found, rival))).any():
            confidence = share * on_cells(sure) + (1 - share) * refined
            return Motion(smooth, confidence, replace(piecewise, share=share))
    return Motion(smooth, refined, None)
