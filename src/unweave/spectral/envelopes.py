"""Where in the image a part of the spectrum has its power."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core import threadpool
from .._core.jit import kernel
from .._ops.fastmath import F
from .._ops.fourier import fft
from .._ops.smooth import gaussian
from .energies import coarse_grid
from .logpolar import Periodogram
from .spectrum import multiplicity, signed_indices

_POINTS = 1 << 15
_SMOOTHING = 1.0  # grid steps


@dataclass(frozen=True, eq=False)
class Envelopes:
    """Maps of local power on a coarse grid."""

    power: np.ndarray
    """One map a part."""
    mask: np.ndarray
    """Where the taper leaves enough to tell."""


def of_tiles(tiles: Sequence[Periodogram], levels: np.ndarray, weights: np.ndarray) -> Envelopes:
    """The `envelopes` of several fields whose powers are as `levels`, one under another."""
    if len(tiles) == 1:
        return envelopes(tiles[0], weights)
    maps = [envelopes(seen, weights, 2 * _POINTS // len(tiles)) for seen in tiles]
    totals = [float(np.vdot(seen.half, seen.half).real) or 1.0 for seen in tiles]
    powers = [m.power * F(gain) for m, gain in zip(maps, levels / totals, strict=True)]
    return Envelopes(np.concatenate(powers, 1), np.concatenate([m.mask for m in maps]))


def envelopes(seen: Periodogram, weights: np.ndarray, points: int = _POINTS) -> Envelopes:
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
        power, gains = np.zeros(grid, F), weight.astype(F).ravel()
        for half in seen.half:
            folded = np.zeros((*grid, 4), np.complex64)
            target = folded.reshape(grid[0], -1, grid[-1], 4)
            _fold(half.reshape(cells.shape), cells, gains, tuple(axes), tuple(folds), twice, target)
            waves = fft("ifftn", folded, axes=range(ndim), norm="forward", spare=True)
            power += waves[..., 0].real ** 2 + (waves[..., 1:].imag ** 2).sum(-1)
        return power[tuple(slice(len(p)) for p in positions)]

    power = np.stack(threadpool.parallel(envelope, weights))
    window = seen.taper.at(positions) ** 2
    sigmas = _SMOOTHING * min(steps * seen.spacing) / (steps * seen.spacing)
    mask = (window > 0.1 * window.max()) & seen.taper.deep(positions)
    inner = (slice(None), *[slice(3, -3)] * ndim)  # beyond the borders there is 0
    padded = np.pad([window, *power], [(0, 0), *[(3, 3)] * ndim])
    blurred = gaussian(padded, [0, *sigmas])[inner]
    power = blurred[1:] / np.maximum(blurred[0], 1e-7)
    return Envelopes(power, mask if mask.sum() > 16 else window > 0)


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
