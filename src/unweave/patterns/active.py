"""The paper's active bands: those that hold more than spectral noise."""

import math
from collections.abc import Sequence

import numpy as np

from .._core.arrays import to_host
from .._core.jit import kernel
from .._ops.grid import over_slabs
from ..spectral.loggabor import Band
from ..spectral.spectrum import Spectrum


def active_bands(spectrum: Spectrum, bands: Sequence[Band]) -> list[Band]:
    """The bands that comprise a frequency that is above the noise, after the radial median."""
    if not bands or not spectrum.field.kept:
        return []
    marks = radial_median(
        above_noise(spectrum, min(b.wavelength for b in bands)), spectrum.size[-1]
    )
    return comprising(marks, spectrum, bands)


def comprising(marks: np.ndarray, spectrum: Spectrum, bands: Sequence[Band]) -> list[Band]:
    """The bands with a gain over one half at some marked frequency."""
    axes = [k * step for k, step in zip(spectrum.indices(), spectrum.resolution, strict=True)]
    directions = np.array([band.direction for band in bands])
    if marks.ndim == 2:
        marks, directions = marks[:, None], np.insert(directions, 1, 0, axis=1)
        axes.insert(1, np.zeros(1))
    lengths, sigmas = np.array([band.wavelength for band in bands]), bands[0]
    widths = sigmas.log_sigma, math.radians(sigmas.angular_sigma)
    active = np.zeros(len(bands), bool)  # threads share it, and only ever set it

    def search(part: slice) -> None:
        for length in np.unique(lengths):
            which = np.flatnonzero((lengths == length) & ~active)
            fz, fy, fx = (axis * length for axis in axes)
            _search(marks[part], fz[part], fy, fx, directions, which, *widths, active)

    over_slabs(search, marks[None])
    return [band for band, on in zip(bands, active, strict=True) if on]


def above_noise(spectrum: Spectrum, shortest: float) -> np.ndarray:
    """Where log(|F| + 1) exceeds the noise by three deviations. Shaped as an ``rfftn``."""
    half, field = to_host(spectrum.half), spectrum.field
    gain = np.float32(math.prod(spectrum.size) / field.deviation / math.sqrt(len(half)))
    edge = min(2 / shortest, 0.5 / min(field.spacing))
    first, *rest = np.ix_(
        *(k * s for k, s in zip(spectrum.indices(), spectrum.resolution, strict=True))
    )
    across = sum(f**2 for f in rest)
    size = np.empty(half.shape[1:], np.float32)

    def measure(part: slice) -> tuple[int, float, float]:
        slab = half[:, part]
        size[part] = np.sqrt((slab.real**2 + slab.imag**2).sum(0)) * gain
        noise = np.log1p(size[part][across >= edge**2 - first[part] ** 2]).astype(float)
        return noise.size, noise.sum(), (noise * noise).sum()

    count, total, squares = np.sum(over_slabs(measure, half), axis=0)
    mean = total / max(count, 1)
    level = mean + 3 * math.sqrt(max(squares / max(count, 1) - mean**2, 0))
    return size > max(math.expm1(level), 1e-6 * float(size.max()))  # the rest is rounding


def radial_median(above: np.ndarray, width: int) -> np.ndarray:
    """Eq. 4, on half of a spectrum whose last axis has the full `width`."""
    volume = above.reshape(len(above), -1, above.shape[-1])
    marks = np.zeros_like(volume)
    over_slabs(
        lambda part: _radial_median(volume, width, part.start, part.stop, marks), above[None]
    )
    return marks.reshape(above.shape)


@kernel
def _radial_median(above: np.ndarray, width: int, start: int, stop: int, out: np.ndarray) -> None:
    """The majority of each frequency and its two neighbours along the radius (eq. 4)."""
    nz, ny, nx = above.shape
    for i in range(start, stop):
        z = (i + nz // 2) % nz - nz // 2
        for j in range(ny):
            y = (j + ny // 2) % ny - ny // 2
            for x in range(nx):
                square = z * z + y * y + x * x  # a component rounds to ±1 if over half the length
                dz = (1 if z > 0 else -1) if 4 * z * z > square else 0
                dy = (1 if y > 0 else -1) if 4 * y * y > square else 0
                dx = 1 if 4 * x * x > square else 0
                here, inner = above[i, j, x], above[z - dz, y - dy, x - dx]
                if here == inner:
                    out[i, j, x] = here
                elif x + dx < nx:
                    out[i, j, x] = above[(z + dz) % nz, (y + dy) % ny, x + dx]
                else:
                    out[i, j, x] = above[-(z + dz) % nz, -(y + dy) % ny, width - x - dx]


@kernel
def _search(
    marks: np.ndarray,
    fz: np.ndarray,
    fy: np.ndarray,
    fx: np.ndarray,
    directions: np.ndarray,
    which: np.ndarray,
    log_sigma: float,
    sigma: float,
    active: np.ndarray,
) -> None:
    """Set `active` for `which` of the bands. Frequencies are in units of theirs."""
    limit = 2 * math.log(2)  # the squared deviations at which a Gaussian is one half
    widest = math.exp(2 * log_sigma * math.sqrt(limit))
    cone = math.cos(min(sigma * math.sqrt(limit), math.pi / 2))
    left = len(which)
    for i in range(len(fz)):
        for j in range(len(fy)):
            for k in range(len(fx)):
                square = fz[i] ** 2 + fy[j] ** 2 + fx[k] ** 2
                if square > widest or not left:
                    break
                if marks[i, j, k] and square * widest > 1:
                    radius = math.sqrt(square)
                    for slot in range(left - 1, -1, -1):
                        d = directions[which[slot]]
                        along = abs(fz[i] * d[0] + fy[j] * d[1] + fx[k] * d[2])
                        if along > cone * radius:
                            alpha = math.acos(min(along / radius, 1.0))
                            if (math.log(radius) / log_sigma) ** 2 + (alpha / sigma) ** 2 < limit:
                                active[which[slot]] = True
                                left -= 1
                                which[slot] = which[left]
