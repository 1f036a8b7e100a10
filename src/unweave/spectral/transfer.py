"""Filters given as tables over physical frequency, which suit any grid."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from .._core.arrays import Array, is_numpy, namespace, to_device
from .._core.jit import kernel
from .._core.threadpool import spans
from .._ops.fastmath import F, log2
from .._ops.grid import along, over_slabs
from .._ops.resample import interpolate
from ._binning import STEPS
from .loggabor import norm
from .spectrum import Spectrum
from .sphere import BEND, place, sphere


@dataclass(frozen=True, eq=False)
class TransferFunction:
    """A gain from 0 to 1 at each physical frequency, interpolated linearly in a `LogPolar` table.

    It falls to 0 a row below the first, and keeps the last row's value beyond it.
    """

    table: np.ndarray
    lowest: float
    """The radius of the first row."""

    @property
    def radii(self) -> np.ndarray:
        return self.lowest * 2 ** (np.arange(len(self.table)) / STEPS)

    def at(self, radii: np.ndarray) -> np.ndarray:
        """The table with its rows at other `radii`."""
        rows = STEPS * np.log2(radii / self.lowest) + 1
        return interpolate(np.pad(self.table.T, ((0, 0), (1, 0))), [rows]).T

    def times(self, spectrum: Spectrum) -> Spectrum:
        """A filtered copy of `spectrum`."""
        half, ndim = spectrum.half, len(spectrum.size)
        axes = [k * step for k, step in zip(spectrum.indices(), spectrum.resolution, strict=True)]
        if not is_numpy(half):
            first, *others = (along(f, axis, ndim, half) for axis, f in enumerate(axes))
            slabs = spans(len(axes[0]), len(axes[0]) // 8)  # each takes 400 bytes a frequency
            gains = [self.gain([first[slab, ...], *others]) for slab in slabs]
            return replace(spectrum, half=half * namespace(half).concat(gains))
        axes = [(f / self.lowest).astype(F) for f in axes]
        fz, fy, fx = axes if ndim == 3 else (axes[0], np.zeros(1, F), axes[1])
        out, table = np.empty_like(half), self._padded()
        source, target = (a.reshape(*a.shape[:2], -1, a.shape[-1]) for a in (half, out))
        over_slabs(lambda p: _multiply(source, table, fz, fy, fx, p.start, p.stop, target), half)
        return replace(spectrum, half=out)

    def _padded(self) -> np.ndarray:
        """By face, row, column and radius. Each axis has a spare end, and radius a first of 0."""
        grid = sphere(2 if self.table.shape[1] == len(sphere(2).nodes) else 3)
        faces = np.pad(self.table.T, ((0, 0), (1, 0))).reshape(
            grid.ndim, -1, grid.side, len(self.table) + 1
        )
        return np.pad(faces, ((0, 0), (0, 1), (0, 1), (0, 1)), mode="edge").astype(F)

    def gain(self, frequency: list[Array]) -> Array:
        """The gain at frequencies given as one array an axis, of any library."""
        xp, table = namespace(frequency[0]), self._padded()
        f = xp.broadcast_arrays(*(part / self.lowest for part in frequency))
        face = xp.argmax(xp.abs(xp.stack(f)), axis=0)
        lead = sum(xp.where(face == axis, part, 0.0) for axis, part in enumerate(f))
        lead = xp.where(lead == 0, 1.0, lead)
        slopes = [xp.where(face > a, f[a], f[a + 1]) / lead for a in range(len(f) - 1)]
        middle = table.shape[2] // 2 - 1
        at = [middle + middle * t * (1 + BEND * (1 - xp.abs(t))) for t in slopes]
        radius = STEPS * xp.log2(xp.clip(norm(f), min=1e-9)) + 1
        at.append(xp.clip(radius, min=0.0, max=float(len(self.table))))
        strides = np.array(table.strides) // table.itemsize
        corners = [(face * int(strides[0]), 1.0)]
        for position, stride in zip(at, strides[-len(at) :].tolist(), strict=True):
            whole = xp.astype(position, face.dtype)
            part = position - xp.astype(whole, xp.float32)
            ends = ((whole * stride, 1 - part), ((whole + 1) * stride, part))
            corners = [
                (index + step, share * more) for index, share in corners for step, more in ends
            ]
        flat = to_device(table.ravel(), face)
        return sum(xp.reshape(xp.take(flat, xp.reshape(i, (-1,))), i.shape) * w for i, w in corners)


@dataclass(frozen=True, eq=False)
class RadialGain:
    """A gain as a function of physical frequency, linear in its logarithm between `radii`."""

    radii: np.ndarray
    gains: np.ndarray

    def __call__(self, radius: Array) -> Array:
        xp, knots = namespace(radius), np.log(self.radii).tolist()
        at = xp.log(xp.clip(radius, min=float(self.radii[0])))
        if is_numpy(radius):
            return np.interp(at, knots, self.gains).astype(np.float32)
        rises = zip(pairwise(knots), np.diff(self.gains).tolist(), strict=True)
        start = xp.full_like(at, float(self.gains[0]))
        return sum((rise * xp.clip((at - a) / (b - a), 0.0, 1.0) for (a, b), rise in rises), start)


@kernel
def _multiply(
    half: np.ndarray,
    table: np.ndarray,
    fz: np.ndarray,
    fy: np.ndarray,
    fx: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    _, rows, columns, radii = table.shape
    flat, values, width = rows == 2, table.ravel(), len(fx)
    right, down = np.uint32(radii), np.uint32(radii * columns)
    index, parts, gain = np.empty(width, np.uint32), np.empty((3, width), F), np.empty(width, F)
    for i in range(start, stop):
        for j in range(len(fy)):
            z, y = fz[i], fy[j]
            for k in range(width):
                x = fx[k] + F(1e-15)
                face, row, column = place(z, y, x, flat)
                radius = F(STEPS / 2) * log2(z * z + y * y + x * x) + F(1)
                radius = min(max(radius, F(0)), F(radii - 2))
                a, b, c = np.int32(row), np.int32(column), np.int32(radius)
                index[k] = ((face * rows + a) * columns + b) * radii + c
                parts[0, k], parts[1, k], parts[2, k] = row - F(a), column - F(b), radius - F(c)
            for k in range(width):
                at, s, t, u = index[k], parts[0, k], parts[1, k], parts[2, k]
                gain[k] = _bilinear(values, at, right, t, u)
                if not flat:
                    gain[k] += s * (_bilinear(values, at + down, right, t, u) - gain[k])
            for channel in range(len(half)):
                source, target = half[channel, i, j], out[channel, i, j]
                for k in range(width):
                    target[k] = np.complex64(
                        complex(source[k].real * gain[k], source[k].imag * gain[k])
                    )


@kernel
def _bilinear(values: np.ndarray, at: Any, right: Any, t: np.float32, u: np.float32) -> np.float32:
    one = np.uint32(1)
    left = values[at] + u * (values[at + one] - values[at])
    return left + t * (
        values[at + right] + u * (values[at + right + one] - values[at + right]) - left
    )
