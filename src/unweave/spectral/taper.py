"""The window through which a field's power spectrum is measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._ops.grid import over_slabs
from .._ops.resample import halve, interpolate
from .field import Field

_RAMP = 12  # samples over which an axis is faded at each end, at least; on long axes, an eighth


@dataclass(frozen=True, eq=False)
class Taper:
    """A window that falls to 0 at the borders and beyond the edges of the mask. On the host."""

    shape: tuple[int, ...]
    coarse: np.ndarray | None
    """The mask's part, on a grid of at most 32 cells an axis."""

    @classmethod
    def of(cls, field: Field) -> Taper:
        if field.mask is None:
            return cls(field.shape, None)
        cover = field.mask.astype(np.float32)
        while axes := [axis for axis, n in enumerate(cover.shape) if n > 32]:
            cover = halve(cover, axes)
        blurred = interpolate(cover, [np.arange(n + 1) - 0.5 for n in cover.shape])
        blurred = interpolate(blurred, [np.arange(n) + 0.5 for n in cover.shape])
        level = (blurred * cover).sum() / cover.sum()
        return cls(field.shape, np.sin(np.pi / 2 * np.minimum(blurred / level, 1) ** 2) ** 2)

    def at(self, positions: Sequence[np.ndarray]) -> np.ndarray:
        """The window at voxel `positions`, one vector an axis."""
        fades = [_fade(p, n) for p, n in zip(positions, self.shape, strict=True)]
        first, *rest = np.ix_(*fades)
        window = first * math.prod(rest)
        return window if self.coarse is None else window * self._masked(positions)

    def blur(self, size: Sequence[int]) -> np.ndarray:
        """The mean square frequency of the fade along each axis, in a transform of `size`."""
        fades = (_fade(np.arange(n), n) for n in self.shape)
        powers = (np.abs(np.fft.fft(fade, m)) ** 2 for fade, m in zip(fades, size, strict=True))
        return np.array([np.average(np.fft.fftfreq(len(p)) ** 2, weights=p) for p in powers])

    def deep(self, positions: Sequence[np.ndarray]) -> np.ndarray:
        """Which of the `positions` lie well inside the mask."""
        return np.asarray(self.coarse is None or self._masked(positions) > 0.99)

    def _masked(self, positions: Sequence[np.ndarray]) -> np.ndarray:
        assert self.coarse is not None
        cells = 2 ** np.ceil(np.log2(np.divide(self.shape, self.coarse.shape)))
        at = [(p + 0.5) / cell - 0.5 for p, cell in zip(positions, cells, strict=True)]
        rows = interpolate(np.moveaxis(self.coarse, 0, -1), at[:1])
        return interpolate(np.moveaxis(rows, -1, 0), at[1:])

    def apply(self, field: Field, size: Sequence[int]) -> np.ndarray:
        """The windowed values, padded with zeros to `size`."""
        out = np.zeros((len(field.values), *size), np.float32)
        target = out[(slice(None), *map(slice, self.shape))]
        positions = [np.arange(n) for n in self.shape]
        trust = 1.0 if field.mask is None else _predictability(field)

        def multiply(part: slice) -> None:
            window = self.at([positions[0][part], *positions[1:]])
            if field.mask is not None:
                window *= trust + np.float32(1 - trust) * field.mask[part]
            np.multiply(field.values[:, part], window, out=target[:, part])

        over_slabs(multiply, field.values)
        return out


def _fade(positions: np.ndarray, n: int) -> np.ndarray:
    ramp = min(max(_RAMP, n / 8), n / 4 if n > 16 else n / 2)
    depth = np.minimum(positions + 0.5, n - 0.5 - positions) / ramp
    return (np.sin(np.pi / 2 * np.clip(depth, 0, 1)) ** 2).astype(np.float32)


def _predictability(field: Field) -> float:
    """The correlation of neighbours, which is how far a filled voxel can be believed.

    Filling the holes of white noise from their neighbours would make grains of it.
    """
    assert field.mask is not None
    axis = int(np.argmax(field.shape))
    values, mask = np.moveaxis(field.values, axis + 1, -1), np.moveaxis(field.mask, axis, -1)
    stride = max(1, mask.size >> 18)
    values, mask = values[:, ::stride], mask[::stride]
    pairs = mask[..., 1:] & mask[..., :-1]
    a, b = values[..., 1:][:, pairs], values[..., :-1][:, pairs]
    return float(np.clip(2 * np.vdot(a, b) / (np.vdot(a, a) + np.vdot(b, b) or 1), 0, 1))
