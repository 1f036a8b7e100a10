"""A weighted median that puts the jumps of a flow where they belong (Sun, Roth and Black).

A coarse level drags a strong object's motion over its neighbours, and a voxel that is covered up
has no match at all. Both take the flow of visible voxels nearby that look like them.
"""

import numpy as np

from ..._core.jit import kernel
from ..._core.threadpool import parallel, spans
from ..._ops.smooth import gaussian
from . import thresholds
from .pyramid import Frame


def weighted_median(a: Frame, flow: np.ndarray, mismatch: np.ndarray) -> np.ndarray:
    """`flow` with that median where it bends. `mismatch` is that of each voxel's signs."""
    ndim, shape = len(flow), np.array(a.shape)
    spread = sum(np.gradient(each, axis=axis) for axis, each in enumerate(flow))
    hidden = gaussian(mismatch, 0.7) / thresholds.HIDDEN
    hidden += (np.minimum(spread, 0) / thresholds.SQUEEZE) ** 2
    visible = np.exp(-np.minimum(hidden, 20))
    if a.mask is not None:
        visible *= a.mask
    bent = np.abs(flow - gaussian(flow, (0, *[2.0] * ndim))).sum(axis=0)
    places = np.argwhere(gaussian(bent, 1.5) > thresholds.BENT)
    reach = thresholds.MEDIAN_REACH[ndim]
    offsets = np.indices((2 * reach + 1,) * ndim).reshape(ndim, -1).T - reach
    offsets = thresholds.MEDIAN_STRIDE * offsets[(offsets**2).sum(axis=1) <= reach**2 + 1]
    out = np.array(flow, order="C")
    maps = (
        a.values.reshape(len(a.values), -1),
        visible.astype(np.float32).ravel(),
        flow.reshape(ndim, -1),
    )
    fixed = offsets, shape, thresholds.LIKENESS, *maps, out.reshape(ndim, -1)
    parallel(lambda run: _medians(places[run], *fixed), spans(len(places), 2**12))
    return out


@kernel
def _medians(
    places: np.ndarray,
    offsets: np.ndarray,
    shape: np.ndarray,
    likeness: float,
    image: np.ndarray,
    visible: np.ndarray,
    flow: np.ndarray,
    out: np.ndarray,
) -> None:
    count = len(offsets)
    index, weights, values = np.empty(count, np.uintp), np.empty(count, "f4"), np.empty(count, "f4")
    scale = np.float32(1 / (len(image) * likeness**2))
    for place in places:
        index[:], weights[:], here = 0, 0, 0
        for axis in range(len(shape)):
            here = here * shape[axis] + place[axis]
            for k in range(count):
                along = min(max(place[axis] + offsets[k, axis], 0), shape[axis] - 1)
                index[k] = np.int64(index[k]) * shape[axis] + along
        for channel in image:
            for k in range(count):
                weights[k] += (channel[index[k]] - channel[here]) ** 2
        half = np.float32(0)
        for k in range(count):
            weights[k] = visible[index[k]] / (np.float32(1) + scale * weights[k])
            half += np.float32(0.5) * weights[k]
        for axis in range(len(shape) if half > 0 else 0):
            for k in range(count):
                values[k] = flow[axis, index[k]]
            best = np.float32(np.inf)
            for k in range(count):
                if values[k] < best:
                    below = np.float32(0)
                    for j in range(count):
                        below += weights[j] * np.float32(values[j] <= values[k])
                    if below >= half:
                        best = values[k]
            out[axis, here] = best
