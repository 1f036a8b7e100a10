"""A spectrum times a band's gain, inside a box and folded onto a grid."""

import math

import numpy as np

from .._array import Array, is_numpy, namespace, to_device
from .._jit import kernel
from ._fastmath import F, acos, exp2, log2
from ._grid import along, blank, corner, cut
from .gains import Band
from .spectrum import Spectrum
from .support import Box


def product(spectrum: Spectrum, band: Band, box: Box, grid: tuple[int, ...], rows: slice) -> Array:
    """Some `rows` of the filtered spectrum, with the first corner of `box` moved to index 0.

    Indices are taken modulo `grid`, and the terms that meet are added: an inverse transform of
    that size then gives the response exactly, at that many evenly spaced points. Moving the box
    changes only the response's phase. The last axis comes at its full length, ready to transform.
    """
    half = spectrum.half
    if not is_numpy(half):
        return product_of_arrays(spectrum, band, box, grid, rows)
    middle = [min(len(run), n) for run, n in zip(box[1:-1], grid[1:-1], strict=True)]
    out = np.zeros((len(half), rows.stop - rows.start, *middle, grid[-1]), np.complex64)
    layout = np.array([(r.start, len(r), n) for r, n in zip(box, grid, strict=True)])
    axes = np.array([spectrum.resolution * band.wavelength, band.direction], np.float32)
    if len(box) == 2:  # an image is a volume that is one voxel thick along the middle axis
        layout, axes = np.insert(layout, 1, (0, 1, 1), axis=0), np.insert(axes, 1, 0, axis=1)
    _multiply(
        half.view(F).reshape(*half.shape[:2], -1, 2 * half.shape[-1]),
        layout,
        rows.start,
        axes,
        F(-math.log(2) / (8 * band.log_sigma**2)),
        F(-0.5 / math.log(2) / math.radians(band.angular_sigma) ** 2),
        out.view(F).reshape(*out.shape[:2], -1, 2 * grid[-1]),
    )
    return out


def product_of_arrays(
    spectrum: Spectrum, band: Band, box: Box, grid: tuple[int, ...], rows: slice
) -> Array:
    """`product` for arrays of any library."""
    half, ndim = spectrum.half, len(box)
    xp = namespace(half)

    def gather(*indices: np.ndarray) -> Array:
        block = half
        for axis, (index, n) in enumerate(zip(indices, spectrum.size, strict=True)):
            block = xp.take(block, to_device(index % n, half), axis=axis + 1)
        return block

    *outer, last = ks = [np.arange(run.start, run.stop) for run in box]
    mirrored = xp.conj(gather(*(-k for k in outer), -last[last < 0]))
    block = xp.concat([mirrored, gather(*outer, last[last >= 0])], axis=-1)
    block *= band.gain([along(k * spectrum.resolution[a], a, ndim, half) for a, k in enumerate(ks)])
    for axis, n in enumerate(grid, start=1):
        length = block.shape[axis]
        if length > n or axis == ndim:
            folded = blank(
                "zeros", (*block.shape[:axis], n, *block.shape[axis + 1 :]), "complex64", half
            )
            for start in range(0, length, n):
                piece = cut(block, axis, slice(start, min(start + n, length)))
                folded[corner(piece.shape)] += piece
            block = folded
    return block[:, rows, ...]


@kernel
def _multiply(
    half: np.ndarray,
    layout: np.ndarray,
    first_row: int,
    axes: np.ndarray,
    radial: np.float32,
    angular: np.float32,
    out: np.ndarray,
) -> None:
    """Complex arrays come as float pairs. Frequencies are in units of the band's own."""
    start, length, grid = layout[:, 0], layout[:, 1], layout[:, 2]
    step, direction = axes[0], axes[1]
    width = length[2]
    negative = min(max(-start[2], 0), width)
    squares, alongs, gain = np.empty(width, F), np.empty(width, F), np.empty(width, F)
    for x in range(width):
        f = F(start[2] + x) * step[2]
        squares[x], alongs[x] = f * f, f * direction[2]
    line = np.empty(2 * width, F)
    for row in range(out.shape[1]):
        for z in range(start[0] + first_row + row, start[0] + length[0], grid[0]):
            for j in range(length[1]):
                y = start[1] + j
                fz, fy = F(z) * step[0], F(y) * step[1]
                square = fz * fz + fy * fy + F(1e-30)
                aligned = fz * direction[0] + fy * direction[1]
                for x in range(width):
                    r2 = square + squares[x]
                    octave, alpha = log2(r2), acos((aligned + alongs[x]) / np.sqrt(r2))
                    gain[x] = exp2(max(radial * octave * octave + angular * alpha * alpha, F(-60)))
                for c in range(half.shape[0]):
                    mirror = half[c, -z % half.shape[1], -y % half.shape[2]]
                    _scale_mirrored(mirror, -start[2], gain, negative, line)
                    source = half[c, z % half.shape[1], y % half.shape[2], 2 * max(start[2], 0) :]
                    _scale(source, gain[negative:], line[2 * negative :])
                    target = out[c, row, j % grid[1]]
                    for offset in range(0, len(line), len(target)):
                        piece = line[offset : offset + len(target)]
                        for x in range(len(piece)):
                            target[x] += piece[x]


@kernel
def _scale(source: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    for x in range(len(gain)):
        out[2 * x], out[2 * x + 1] = source[2 * x] * gain[x], source[2 * x + 1] * gain[x]


@kernel
def _scale_mirrored(
    source: np.ndarray, top: int, gain: np.ndarray, count: int, out: np.ndarray
) -> None:
    """The negative frequencies: the conjugates of `source`, from index `top` down."""
    for x in range(count):
        at = np.uint64(2 * (top - x))
        out[2 * x], out[2 * x + 1] = source[at] * gain[x], -source[at + np.uint64(1)] * gain[x]
