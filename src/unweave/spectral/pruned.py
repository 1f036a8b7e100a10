"""One band's energy, transformed back from only the box that holds its response."""

import logging
import os

import numpy as np
from numba.core.errors import NumbaError

from .._core.arrays import Array, is_numpy, namespace, to_device
from .._ops.fourier import fft
from .._ops.grid import along, blank, corner, cut
from .loggabor import Band
from .spectrum import Spectrum
from .support import Passband

fused = os.environ.get("UNWEAVE_FUSED") != "0"
"""Whether NumPy arrays go through the kernels of `_fused`, and not through SciPy's transforms."""


def add_energy(
    spectrum: Spectrum,
    band: Band,
    box: Passband,
    grid: tuple[int, ...],
    gain: float,
    out: Array,
    spare: list[np.ndarray],
) -> Array:
    """Add `gain` times the band's energy, on `grid` and cut to the shape of `out`, to `out`."""
    global fused
    if fused and is_numpy(out):
        try:
            from ._fused import energy

            energy.add_energy(spectrum, band, box, grid, gain, out, spare)
            return out
        except (ImportError, NumbaError, RuntimeError) as error:  # they have written nothing yet
            logging.getLogger("unweave").info("The fused kernels do not compile: %s", error)
            fused = False
    xp, block = namespace(out), _product(spectrum, band, box, grid)
    for axis, (n, kept) in enumerate(zip(grid, out.shape, strict=True), start=1):
        block = fft("ifft", block, n=n, axis=axis, norm="forward", spare=True)
        block = cut(block, axis, slice(0, kept))
    out += gain * xp.sqrt(xp.mean(xp.abs(block) ** 2, axis=0))
    return out


def _product(spectrum: Spectrum, band: Band, box: Passband, grid: tuple[int, ...]) -> Array:
    """The filtered spectrum, with the first corner of `box` moved to index 0.

    Indices are taken modulo `grid`, and the terms that meet are added: an inverse transform of
    that size then gives the response exactly, at that many evenly spaced points. Moving the box
    changes only the response's phase.
    """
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
        if length > n:
            folded = blank(
                "zeros", (*block.shape[:axis], n, *block.shape[axis + 1 :]), "complex64", half
            )
            for start in range(0, length, n):
                piece = cut(block, axis, slice(start, min(start + n, length)))
                folded[corner(piece.shape)] += piece
            block = folded
    return block
