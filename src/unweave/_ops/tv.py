"""Total-variation denoising, which keeps thin phases and their edges."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from .._core.arrays import Array, is_numpy, namespace
from .._core.jit import kernel
from .._core.threadpool import parallel, spans
from .grid import as_volume, cut

ROUNDS = 16
"""Each round reaches one voxel farther, so this is also the halo of a block."""


def denoised(image: Array, mask: Array | None, spacing: tuple[float, ...], weight: float) -> Array:
    """Nearly the u that minimises Σ (u − image)² / 2 + weight |∇u|, by Chambolle and Pock's steps.

    Differences count by the finest spacing, and none is taken across the edge of the mask.
    """
    if weight <= 1e-4:
        return image
    slopes = np.where(np.array(image.shape) > 1, min(spacing) / np.array(spacing), 0)
    if not is_numpy(image):
        return _on_device(image, mask, slopes, weight)
    slopes = np.insert(slopes, 1, [0] * (3 - image.ndim)).astype(np.float32)
    given = as_volume(image)
    known = as_volume(np.ones(image.shape, bool) if mask is None else mask).view(np.uint8)
    known = np.ascontiguousarray(known)
    now, ahead, flux = given.copy(), given.copy(), np.zeros((3, *given.shape), np.float32)
    slabs = spans(len(given), 2**17 // given[0].size)

    def sweep(step: partial[None]) -> None:
        parallel(lambda slab: step(slab.start, slab.stop), slabs)

    for sigma, tau, theta in _steps(slopes):
        sweep(partial(_ascend, ahead, known, np.float32(sigma) * slopes, np.float32(weight), flux))
        sweep(
            partial(_descend, given, flux, slopes, np.float32(tau), np.float32(theta), now, ahead)
        )
    return now.reshape(image.shape)


def _steps(slopes: np.ndarray) -> Iterator[tuple[float, float, float]]:
    """Each round's σ, τ and θ."""
    tau = 1.0
    for _ in range(ROUNDS):
        theta = 1 / math.sqrt(1 + tau)
        yield 1 / (4 * (float(slopes @ slopes) or 1) * tau), tau, theta
        tau *= theta


def _on_device(image: Array, mask: Array | None, slopes: np.ndarray, weight: float) -> Array:
    """What the kernels do, in array code."""
    xp, low, high = namespace(image), slice(0, -1), slice(1, None)
    now = ahead = image
    flux = [xp.zeros_like(image) for _ in slopes]
    for sigma, tau, theta in _steps(slopes):
        for axis, slope in enumerate(slopes.tolist()):
            rise = cut(ahead, axis, high) - cut(ahead, axis, low)
            if mask is not None:
                rise *= cut(mask, axis, high) & cut(mask, axis, low)
            cut(flux[axis], axis, low)[...] += sigma * slope * rise
        shrink = weight / xp.clip(xp.sqrt(sum(part * part for part in flux)), min=weight)
        move = image - now
        for axis, slope in enumerate(slopes.tolist()):
            flux[axis] *= shrink
            move += slope * flux[axis]
            cut(move, axis, high)[...] -= slope * cut(flux[axis], axis, low)
        move *= tau / (1 + tau)
        now = now + move
        ahead = now + theta * move
    return now


@kernel
def _ascend(
    u: np.ndarray,
    known: np.ndarray,
    steps: np.ndarray,
    weight: np.float32,
    flux: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Move the flux along the gradient, and cut it to length `weight`."""
    depth, height, width = u.shape
    sz, sy, sx = steps[0], steps[1], steps[2]
    for z in range(start, stop):
        for y in range(height):
            z1, y1 = min(z + 1, depth - 1), min(y + 1, height - 1)
            here, below, beside = u[z, y], u[z1, y], u[z, y1]
            ok, ok_below, ok_beside = known[z, y], known[z1, y], known[z, y1]
            pz, py, px = flux[0, z, y], flux[1, z, y], flux[2, z, y]
            for x in range(width - 1):
                px[x] += sx * (here[x + 1] - here[x]) * np.float32(ok[x] & ok[x + 1])
            for x in range(width):
                pz[x] += sz * (below[x] - here[x]) * np.float32(ok[x] & ok_below[x])
            for x in range(width):
                py[x] += sy * (beside[x] - here[x]) * np.float32(ok[x] & ok_beside[x])
            for x in range(width):
                length = np.sqrt(pz[x] * pz[x] + py[x] * py[x] + px[x] * px[x])
                cut = weight / max(length, weight)
                pz[x], py[x], px[x] = pz[x] * cut, py[x] * cut, px[x] * cut


@kernel
def _descend(
    given: np.ndarray,
    flux: np.ndarray,
    slopes: np.ndarray,
    tau: np.float32,
    theta: np.float32,
    now: np.ndarray,
    ahead: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Move the image along the flux's divergence, and extrapolate that move by `theta`."""
    width = given.shape[2]
    none, total = np.zeros(width, np.float32), np.empty(width, np.float32)
    sz, sy, sx = slopes[0], slopes[1], slopes[2]
    for z in range(start, stop):
        for y in range(given.shape[1]):
            pz, py, px = flux[0, z, y], flux[1, z, y], flux[2, z, y]
            above = flux[0, z - 1, y] if z else none
            beside = flux[1, z, y - 1] if y else none
            f, u, v = given[z, y], now[z, y], ahead[z, y]
            for x in range(width):
                total[x] = f[x] + sz * (pz[x] - above[x]) + sy * (py[x] - beside[x]) + sx * px[x]
            for x in range(width - 1):
                total[x + 1] -= sx * px[x]
            for x in range(width):
                move = (total[x] - u[x]) * (tau / (np.float32(1) + tau))
                u[x] += move
                v[x] = u[x] + theta * move
