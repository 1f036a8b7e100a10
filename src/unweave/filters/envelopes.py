"""Where in the image a part of the spectrum has its power."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import _threads
from .._jit import kernel
from ._fastmath import F
from ._grid import cut, fft
from .polar import Survey
from .responses import coarse_grid
from .spectrum import multiplicity, signed_indices

_POINTS = 1 << 15
_SMOOTHING = 1.0  # grid steps


@dataclass(frozen=True, eq=False)
class Envelopes:
    """Maps of local power on a coarse grid."""

    power: np.ndarray
    """One map a part."""
    inside: np.ndarray
    """Where the taper leaves enough to tell."""


def of_tiles(tiles: Sequence[Survey], levels: np.ndarray, weights: np.ndarray) -> Envelopes:
    """The `envelopes` of several fields whose powers are as `levels`, one under another."""
    if len(tiles) == 1:
        return envelopes(tiles[0], weights)
    maps = [envelopes(seen, weights, 2 * _POINTS // len(tiles)) for seen in tiles]
    totals = [float(np.vdot(seen.half, seen.half).real) or 1.0 for seen in tiles]
    powers = [m.power * F(gain) for m, gain in zip(maps, levels / totals, strict=True)]
    return Envelopes(np.concatenate(powers, 1), np.concatenate([m.inside for m in maps]))


def envelopes(seen: Survey, weights: np.ndarray, points: int = _POINTS) -> Envelopes:
    """The squared monogenic amplitude of the field under each table of `weights`.

    That is the square of the filtered field plus that of its Riesz transform: it has no direction
    of its own, and is level on a plane wave.
    """
    shape, ndim = seen.taper.shape, len(seen.size)
    grid = coarse_grid(seen.size, shape, points)
    steps = np.divide(seen.size, grid)
    positions = [np.arange(0, n - 0.5, step) for n, step in zip(shape, steps, strict=True)]
    indices = signed_indices(seen.size)
    unit = min(seen.spacing) / np.multiply(seen.size, seen.spacing)
    axes = [(k * step).astype(F) for k, step in zip(indices, unit, strict=True)]
    folds = [k % n for k, n in zip(indices, grid, strict=True)]
    twice = multiplicity(seen.size[-1])
    if ndim == 2:
        axes.insert(1, np.zeros(1, F))
        folds.insert(1, np.zeros(1, int))
    cells = seen.cells.reshape(len(seen.cells), -1, seen.cells.shape[-1])

    def envelope(weight: np.ndarray) -> np.ndarray:
        power = np.zeros(grid, F)
        for half in seen.half:
            folded = np.zeros((*grid, 4), np.complex64)
            target = folded.reshape(grid[0], -1, grid[-1], 4)
            _fold(
                half.reshape(cells.shape),
                cells,
                weight.astype(F).ravel(),
                tuple(axes),
                tuple(folds),
                twice,
                target,
            )
            waves = fft("ifftn", folded, axes=range(ndim), norm="forward", spare=True)
            power += waves[..., 0].real ** 2 + (waves[..., 1:].imag ** 2).sum(-1)
        return power[tuple(slice(len(p)) for p in positions)]

    power = np.stack(_threads.parallel(envelope, weights))
    window = seen.taper.at(positions) ** 2
    sigmas = _SMOOTHING * min(steps * seen.spacing) / (steps * seen.spacing)
    inside = (window > 0.1 * window.max()) & seen.taper.deep(positions)
    power = _blur(power, sigmas) / np.maximum(_blur(window, sigmas), 1e-6)
    return Envelopes(power, inside if inside.sum() > 16 else window > 0)


def _blur(maps: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Along the last axes, by a Gaussian that is 1 at its peak. Beyond the borders there is 0."""
    for axis, sigma in enumerate(sigmas.tolist(), -len(sigmas)):
        total = maps.copy()
        for step in range(1, min(math.ceil(4 * sigma), maps.shape[axis])):
            tap, ends = math.exp(-0.5 * (step / sigma) ** 2), (slice(step, None), slice(-step))
            for to, start in (ends, ends[::-1]):
                cut(total, axis, to)[...] += tap * cut(maps, axis, start)
        maps = total
    return maps


@kernel
def _fold(
    half: np.ndarray,
    cells: np.ndarray,
    weight: np.ndarray,
    axes: tuple[np.ndarray, ...],
    folds: tuple[np.ndarray, ...],
    twice: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each weighted bin, alone and times each component of its direction, onto the grid."""
    fz, fy, fx = axes
    gz, gy, gx = folds
    for i in range(len(fz)):
        for j in range(len(fy)):
            line, target = cells[i, j], out[gz[i], gy[j]]
            z, y = fz[i], fy[j]
            for k in range(len(fx)):
                gain = weight[np.uint32(line[k])]
                if gain > 0:
                    x, at = fx[k], np.uint32(gx[k])
                    value = half[i, j, k] * (gain * twice[k])
                    unit = F(1) / np.sqrt(z * z + y * y + x * x + F(1e-30))
                    target[at, 0] += value
                    target[at, 1] += value * (z * unit)
                    target[at, 2] += value * (y * unit)
                    target[at, 3] += value * (x * unit)
