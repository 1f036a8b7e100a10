"""Where in the image a part of the spectrum has its power."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core import threadpool
from .._core.jit import kernel, leaf
from .._ops.fastmath import F, U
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
    folds = [k % n for k, n in zip(indices[:-1], grid, strict=False)]
    twice = multiplicity(seen.size[-1])
    if ndim == 2:
        axes.insert(1, np.zeros(1, F))
        folds.insert(1, np.zeros(1, int))
    cells = seen.cells.reshape(len(seen.cells), -1, seen.cells.shape[-1])

    def envelope(weight: np.ndarray) -> np.ndarray:
        power, gains = np.zeros(grid, F), weight.astype(F).ravel()
        for half in seen.half:
            folded = np.zeros((1 + ndim, *grid), np.complex64)
            source = half.reshape(cells.shape).view(F)
            target = folded.reshape(1 + ndim, grid[0], -1, grid[-1]).view(F)
            _fold(source, cells, gains, tuple(axes), tuple(folds), twice, target)
            waves = fft("ifftn", folded, axes=range(1, 1 + ndim), norm="forward", spare=True)
            power += waves[0].real ** 2 + (waves[1:].imag ** 2).sum(0)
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
    """Add each weighted bin, alone and times each component of its direction, onto the grid.

    `half` and `out` hold pairs of floats.
    """
    (fz, fy, fx), (gz, gy), width = axes, folds, half.shape[2]
    gain, unit, across = np.empty(width, F), np.empty(width, F), np.repeat(fx, 2)
    values = np.empty(width, F)
    for i in range(len(fz)):
        for j in range(len(fy)):
            z, y, heard = fz[i], fy[j], False
            for k in range(len(fx)):
                gain[2 * k] = gain[2 * k + 1] = own = weight[np.uint32(cells[i, j, k])] * twice[k]
                heard |= own > 0
            if not heard:
                continue
            for x in range(width):
                values[x] = half[i, j, x] * gain[x]
            for x in range(width):
                unit[x] = values[x] / np.sqrt(z * z + y * y + across[x] * across[x] + F(1e-30))
            _add_folded(values, F(1), out[0, gz[i], gy[j]])
            _add_folded(unit, z, out[1, gz[i], gy[j]])
            if len(out) == 4:
                _add_folded(unit, y, out[2, gz[i], gy[j]])
            for x in range(width):
                unit[x] *= across[x]
            _add_folded(unit, F(1), out[-1, gz[i], gy[j]])


@leaf
def _add_folded(line: np.ndarray, factor: np.float32, out: np.ndarray) -> None:
    for done in range(0, len(line), len(out)):
        for x in range(min(len(out), len(line) - done)):
            out[x] += factor * line[U(done + x)]
