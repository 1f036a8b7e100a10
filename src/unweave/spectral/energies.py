"""Energy maps: the magnitude of each band's response, from pruned inverse transforms."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._core import threadpool
from .._core.arrays import Array, is_numpy, namespace, to_host
from .._core.progress import report
from .._ops.fourier import fast_length, fft
from .._ops.grid import blank
from .loggabor import Band
from .pruned import add_energy
from .spectrum import Spectrum, restore
from .support import Passband, Support

_SMALL = 1 << 20  # grids up to this many points go one band to a thread, larger ones in slabs


def each_energy(spectrum: Spectrum, bands: Sequence[Band], error: float) -> Iterator[Array]:
    """Each band's energy on the scan's grid, one map at a time, to about three times `error`."""
    field = spectrum.field
    boxes = Support(spectrum, bands).safe_boxes(error)
    whole = field.mask is None and field.shape == field.whole
    gain = field.scale if whole else 1.0
    for energy in energies_on(spectrum, bands, boxes, spectrum.size, field.shape, gain):
        yield energy if whole else restore(energy, field)


def sampled_energies(
    spectrum: Spectrum, bands: Sequence[Band], points: int
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """The bands' energies at about `points` evenly spread voxels inside the mask, on the host.

    Returns the stacked maps, the mask on their grid, and that grid's spacing.
    """
    field = spectrum.field
    filled = 1.0 if field.mask is None else float(to_host(field.mask).mean())
    grid = coarse_grid(spectrum.size, field.shape, points / max(filled, 0.25))
    steps = np.divide(spectrum.size, grid)
    positions = [np.arange(0, n - 0.5, step) for n, step in zip(field.shape, steps, strict=True)]
    shape = tuple(map(len, positions))
    maps = np.empty((len(bands), *shape), np.float32)
    boxes = Support(spectrum, bands).boxes(2e-2 if math.prod(spectrum.size) > 8 * _SMALL else 5e-3)
    for i, energy in enumerate(energies_on(spectrum, bands, boxes, grid, shape, 1.0)):
        maps[i] = to_host(energy)
        report("Filtering", i + 1, len(bands))
    voxels = np.ix_(*(np.rint(p).astype(int) for p in positions))
    mask = None if field.mask is None else to_host(field.mask)[voxels]
    return maps, mask, steps * field.spacing


def coarse_grid(size: Sequence[int], shape: Sequence[int], points: float) -> tuple[int, ...]:
    """A grid over `size`, quick to transform, with about `points` in its corner of `shape`."""
    step = 1.0
    while math.prod(max(n / step, min(n, 4)) for n in shape) > points:
        step *= 1.05
    return tuple(
        min(m, fast_length(math.ceil(m / min(step, max(n / 4, 1)))))
        for m, n in zip(size, shape, strict=True)
    )


def summed_energy(
    spectrum: Spectrum, bands: Sequence[Band], densities: Mapping[float, np.ndarray]
) -> Array:
    """The sum of the bands' energies on the scan's grid.

    An energy varies only as fast as its response's spectrum is wide. So the bands of one wavelength
    are summed on a grid of its `densities`, and those sums are interpolated together.
    """
    xp, size, field = namespace(spectrum.half), spectrum.size, spectrum.field
    boxes = Support(spectrum, bands).boxes(3e-3)
    groups: dict[tuple[int, ...], list[int]] = {}
    for i, band in enumerate(bands):
        density = densities[band.wavelength]
        grid = tuple(
            map(min, size, map(fast_length, np.ceil(density * size).astype(int)), strict=True)
        )
        groups.setdefault(size if density.prod() > 0.7 else grid, []).append(i)
    done = 0

    def total(grid: tuple[int, ...], shape: tuple[int, ...]) -> Array:
        nonlocal done
        out = blank("zeros", shape, "float32", spectrum.half)
        chosen = [bands[i] for i in groups[grid]], [boxes[i] for i in groups[grid]]
        for _ in energies_on(spectrum, *chosen, grid, shape, 1.0, out):
            done += 1
            report("Filtering", done, len(bands))
        return out

    coarse = [(total(grid, grid), grid) for grid in groups if grid != size]
    energy = total(size, field.shape) if size in groups else None
    if coarse:
        smooth = _interpolate(coarse, spectrum)
        energy = smooth if energy is None else xp.add(energy, smooth)
        del smooth
    return restore(energy, field, floor=0.0)


def _interpolate(maps: list[tuple[Array, tuple[int, ...]]], spectrum: Spectrum) -> Array:
    """The sum of periodic `maps` on the field's grid, by padding their spectra with zeros."""
    xp, size = namespace(spectrum.half), spectrum.size
    widest = max(grid[-1] for _, grid in maps) // 2 + 1
    half = blank("zeros", (1, *size[:-1], widest), "complex64", spectrum.half)
    for values, grid in maps:
        waves = fft("rfftn", values, axes=tuple(range(len(grid))), norm="forward")
        for signs in np.ndindex(*[2] * (len(grid) - 1)):
            index = tuple(
                slice(-(n // 2), None) if negative else slice(0, (n + 1) // 2)
                for n, negative in zip(grid, signs, strict=False)
            )
            if all(n > 1 or not negative for n, negative in zip(grid, signs, strict=False)):
                half[(0, *index, slice(0, waves.shape[-1]))] += waves[(*index, ...)]
    return xp.squeeze(replace(spectrum, half=half).inverse(), axis=0)


def energies_on(
    spectrum: Spectrum,
    bands: Sequence[Band],
    boxes: Sequence[Passband],
    grid: tuple[int, ...],
    shape: tuple[int, ...],
    gain: float,
    total: Array | None = None,
) -> Iterator[Array]:
    """Yield each energy times `gain`, in the corner `shape` of `grid`, or add it to `total`."""
    half = spectrum.half

    def alone(i: int) -> Array:
        out = blank("zeros", shape, "float32", half)
        return add_energy(spectrum, bands[i], boxes[i], grid, gain, out, [])

    if is_numpy(half) and math.prod(grid) <= _SMALL:
        for batch in threadpool.spans(len(bands), 6 * threadpool.count()):
            for energy in threadpool.parallel(alone, range(len(bands))[batch]):
                if total is not None:
                    total += energy
                yield energy
        return
    spare: list[np.ndarray] = []
    for band, box in zip(bands, boxes, strict=True):
        out = blank("zeros", shape, "float32", half) if total is None else total
        yield add_energy(spectrum, band, box, grid, gain, out, spare)
