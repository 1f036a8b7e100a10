"""The mean energy of log-Gabor bands in each cell."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core.arrays import Array, namespace
from .._core.progress import report
from .._core.scan import Scan
from .._ops.fourier import fast_length
from .._ops.grid import blank
from .._ops.line_filter import LineFilter
from ..spectral.energies import energies_on
from ..spectral.field import prepare
from ..spectral.loggabor import Band
from ..spectral.spectrum import Spectrum
from ..spectral.support import Support
from .cells import Grid

_SAMPLES = {2: 4, 3: 2}  # along each side of a cell
_LARGE = 2**23  # voxels, from which more of each band's skirt is skipped


def band_energies(
    tones: Array,
    mask: Array | None,
    spacing: tuple[float, ...],
    grid: Grid,
    bands: Sequence[Band],
) -> Array:
    """Each band's mean energy in each cell, from a few exact samples a cell.

    The transform is a whole number of cells long. So the samples lie at the same places in every
    cell, and a block has the same ones as the whole image.
    """
    out = blank("zeros", (len(bands), *grid.shape), "float32", tones)
    if not bands or (mask is not None and not namespace(mask).any(mask)):
        return out
    voxels, cell = np.array(grid.voxels), np.where(np.equal(grid.voxels, 1), 1, grid.cell)
    gap = np.minimum(max(b.wavelength for b in bands) / np.array(spacing), voxels - 1)
    cells = np.array([fast_length(math.ceil(n)) for n in (voxels + gap) / cell])
    samples = np.minimum(cell, _SAMPLES[len(cell)])

    field = prepare(Scan(tones, mask, spacing, True, None, 0), degree=0, crop=False)
    spectrum = Spectrum.at(replace(field, mask=None), tuple((cells * cell).tolist()))
    del field
    spectrum.roll_off()

    apart = cell / samples
    shape = tuple(np.ceil((voxels - 0.5) / apart).astype(int).tolist())
    boxes = Support(spectrum, bands).boxes(2e-2 if voxels.prod() > _LARGE else 5e-3)
    size, gain = tuple((cells * samples).tolist()), spectrum.field.scale
    pools = list(map(_pool, shape, apart, cell, grid.shape, strict=True))
    for i, energy in enumerate(energies_on(spectrum, bands, boxes, size, shape, gain)):
        for axis, pool in enumerate(pools):
            energy = pool.along(energy, axis)
        out[i, ...] = energy
        report("Filtering", i + 1, len(bands))
    return out


def _pool(length: int, apart: float, cell: int, count: int) -> LineFilter:
    """Means over `count` cells along an axis, of `length` samples that are `apart` voxels apart."""
    centre, half = (cell - 1) / 2 / apart, cell / apart / 2
    step = round(2 * half)
    overlap = np.trim_zeros(np.clip(half + 0.5 - np.abs(np.arange(step + 1) - centre), 0, 1), "b")
    source = np.minimum(np.arange((count - 1) * step + len(overlap)), length - 1)
    return LineFilter((overlap / overlap.sum()).astype(np.float32), source, 0, step)
