"""Dense motion. From coarse to fine: warp, compare the signs, and take a Gauss-Newton step."""

import numpy as np

from ..._core.progress import report
from ..._ops.flat import FlatLayout
from ..._ops.resample import enlarge
from ..._ops.smooth import gaussian
from . import thresholds
from .cells import column
from .matching import linearise
from .occlusion import weighted_median
from .pyramid import Frame, pyramid, scale_of
from .relax import median, relax
from .thresholds import MotionPrior


def estimate(
    a: Frame,
    b: Frame,
    radius: float,
    field: MotionPrior,
    smoothness: float,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """The flow, of shape ``(ndim, *shape)``, for which ``a[p]`` is ``b[p + flow[p]]``.

    It lies within about `radius` of `start`, which is by default no motion.
    """
    pyramids = (pyramid(frame.blurred(field.denoise), radius) for frame in (a, b))
    levels = list(zip(*pyramids, strict=True))
    flow = np.zeros((len(a.shape), *levels[-1][0].shape), np.float32)
    if start is not None:
        steps = scale_of([fixed for fixed, _ in levels])
        flow = gaussian(start, (0, *(steps - 1) / 2), (1, *steps)) / column(steps)
    work = [field.warps[depth > 0] * frames[0].values.size for depth, frames in enumerate(levels)]
    for depth, (fixed, moving) in reversed(list(enumerate(levels))):
        for component, coarse, fine in zip(flow, flow.shape[1:], fixed.shape, strict=True):
            component *= 1 + (coarse < fine)
        flow, halo = enlarge(flow, fixed.shape), FlatLayout(fixed.shape)
        links = _links(fixed, halo, field) * np.float32(smoothness * field.easing ** min(depth, 2))
        plain, warps = fixed, field.warps[depth > 0]
        if depth:
            fixed, moving = fixed.detail(field.lighting), moving.detail(field.lighting)
        for done in range(warps):
            report("Following motion", sum(work[depth + 1 :]) + done * fixed.values.size, sum(work))
            moved, valid = moving.moved(flow, fixed.mask)
            terms = linearise(fixed.values, moved, valid, halo, field.softness)
            flow = (_stepped if field.steps else _smooth)(flow, terms, links, halo, field)
            if field.steps and (warps - done) % thresholds.MEDIAN_EVERY == 1:
                flow = weighted_median(plain, flow, halo.core(terms[-2]))
            del terms  # the largest array: do not hold two
    report("Following motion", sum(work), sum(work))
    return flow


def _links(frame: Frame, halo: FlatLayout, field: MotionPrior) -> np.ndarray:
    """How strongly each voxel is tied to the next on each axis: less across the frame's edges."""
    links = np.zeros((len(frame.shape), halo.size), np.float32)
    for axis, link in enumerate(halo.core(links)):
        link, values = np.moveaxis(link, axis, 0), np.moveaxis(frame.values, axis + 1, 1)
        link[:-1] = field.stiffness
        if field.steps:
            link[:-1] /= 1 + np.mean((np.diff(values, axis=1) / thresholds.EDGE) ** 2, axis=0)
    return links


def _stepped(
    flow: np.ndarray, terms: np.ndarray, links: np.ndarray, halo: FlatLayout, field: MotionPrior
) -> np.ndarray:
    """A step under total variation: links give way where the flow already jumps."""
    padded, jumps = halo.flat(flow, "edge"), np.zeros(halo.size, np.float32)
    for stride in halo.strides:
        change = padded[:, stride:] - padded[:, :-stride]
        jumps[:-stride] += np.einsum("ij,ij->j", change, change)
    jumps = gaussian(jumps.reshape(halo.shape), 0.7).ravel()
    links = links / np.sqrt(1 + jumps * thresholds.LINEAR_FROM**-2)
    trust = field.mismatch / (field.mismatch + terms[-2])
    flow = median(relax(flow, terms, trust, links, halo, field.sweeps))
    return _blurred(flow, 0.5)


def _smooth(
    flow: np.ndarray, terms: np.ndarray, links: np.ndarray, halo: FlatLayout, field: MotionPrior
) -> np.ndarray:
    """A step that leaves gentle strain unpenalised, and ignores voxels whose signs are noise."""
    error, power = (gaussian(row.reshape(halo.shape), 1).ravel() for row in terms[-2:])
    agreement = np.maximum(1 - error / (power + 1e-6), 0.1)
    trust = agreement * field.mismatch / (field.mismatch + error)
    trend = np.stack([_trend(component) for component in flow])
    return _blurred(relax(flow - trend, terms, trust, links, halo, field.sweeps), 0.7) + trend


def _trend(component: np.ndarray) -> np.ndarray:
    """A wide blur that keeps slopes right up to the faces and, by Tukey's twicing, curvature."""
    reach = int(2 * thresholds.TREND) + 1
    extended = np.pad(component, reach, "reflect", reflect_type="odd")
    once = gaussian(extended, thresholds.TREND, 2)
    twice = 2 * once - gaussian(once, thresholds.TREND / 2)
    return enlarge(twice, extended.shape)[(slice(reach, -reach),) * component.ndim]


def _blurred(flow: np.ndarray, sigma: float) -> np.ndarray:
    return gaussian(flow, (0, *(sigma,) * len(flow)))
