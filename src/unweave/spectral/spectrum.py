"""The Fourier transform of a field, and the way back to the scan's own grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._core.arrays import Array, namespace, to_device
from .._core.boxes import Box, whole_box
from .._ops.fourier import fast_length, fft
from .._ops.grid import PERIOD, along, blank, corner, cut, over_slabs
from .._ops.inpaint import extend
from .field import Field
from .loggabor import roll_off

LONG = 160
"""An axis from this length on is transformed in whole periods, and so can be cut into blocks."""


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The ``rfftn`` of a field, channels first, scaled so that the inverse needs no factor."""

    half: Array
    size: tuple[int, ...]
    """The shape of the transform: the field's, with its padding."""
    field: Field
    """Its source, without the values."""

    @classmethod
    def of(cls, field: Field, *, reach: float | None) -> Spectrum:
        """Transform `field`, padded so that filters of that `reach` do not wrap. None wraps."""
        return cls.at(
            field, field.shape if reach is None else padded(field.shape, field.spacing, reach)
        )

    @classmethod
    def at(cls, field: Field, size: tuple[int, ...]) -> Spectrum:
        """Transform `field`, padded to `size`."""
        values = field.values if size == field.shape else extend(field.values, size, field.spacing)
        half = fft("rfftn", values, axes=tuple(range(1, values.ndim)), norm="forward")
        nothing = namespace(half).broadcast_to(
            blank("zeros", (), "float32", half), field.values.shape
        )
        return cls(half, size, replace(field, values=nothing))

    @property
    def resolution(self) -> np.ndarray:
        """The step from one frequency to the next along each axis."""
        return 1 / np.multiply(self.size, self.field.spacing)

    def indices(self) -> list[np.ndarray]:
        """The signed number of cycles at each index of `half`, one vector an axis."""
        return signed_indices(self.size)

    def roll_off(self) -> None:
        """Take the gain at the Nyquist frequency to zero, in place."""
        ndim = len(self.size)
        gains = enumerate(zip(self.indices(), self.size, strict=True))
        self._multiply([along(roll_off(k / n), axis, ndim, self.half) for axis, (k, n) in gains])

    def _multiply(self, factors: Sequence[Array]) -> None:
        """In place, by a factor along each axis."""
        first, *rest = factors
        plane = math.prod(rest)

        def multiply(part: slice) -> None:
            self.half[:, part, ...] *= first[part, ...] * plane

        over_slabs(multiply, self.half)

    def focused(self, box: Box) -> Spectrum:
        """The spectrum whose inverse is just `box`, by the shift theorem. This one is spoilt."""
        turns = zip(self.indices(), box, self.size, strict=True)
        phases = np.ix_(*(np.exp(2j * np.pi * k * part.start / n) for k, part, n in turns))
        self._multiply([to_device(phase.astype(np.complex64), self.half) for phase in phases])
        shape = tuple(part.stop - part.start for part in box)
        field = replace(
            self.field,
            values=self.field.values[(..., *box)],
            mask=None if self.field.mask is None else self.field.mask[box],
            box=whole_box(shape),
            whole=shape,
        )
        return replace(self, field=field)

    def tightened(self, size: tuple[int, ...]) -> Spectrum:
        """The spectrum at a smaller `size`, with the middle of the padding cut. This is spoilt."""
        xp, values = namespace(self.half), self.half
        for axis, (n, old, new) in enumerate(
            zip(self.field.shape, self.size, size, strict=True), 1
        ):
            name = "irfft" if axis == len(size) else "ifft"
            values = fft(name, values, n=old, axis=axis, norm="forward", spare=True)
            if new < old:
                ends = slice(0, (n + new) // 2), slice(old - new + (n + new) // 2, old)
                values = xp.concat([cut(values, axis, end) for end in ends], axis=axis)
        half = fft("rfftn", values, axes=tuple(range(1, values.ndim)), norm="forward")
        return replace(self, half=half, size=size)

    def inverse(self) -> Array:
        """The field that has this spectrum, which is used up."""
        axes = tuple(range(1, self.half.ndim))
        mixed = fft("ifftn", self.half, axes=axes[:-1], norm="forward", spare=True)
        mixed = mixed[corner((*self.field.shape[:-1], mixed.shape[-1]))]
        values = blank("empty", (mixed.shape[0], *self.field.shape), "float32", mixed)

        def lines(part: slice) -> None:
            slab = fft("irfft", mixed[:, part, ...], n=self.size[-1], axis=-1, norm="forward")
            values[:, part, ...] = slab[..., : values.shape[-1]]

        over_slabs(lines, values)
        return values


def signed_indices(size: Sequence[int]) -> list[np.ndarray]:
    """The signed number of cycles at each index of the ``rfftn`` of an array of `size`."""
    return [
        *((np.arange(n) + n // 2) % n - n // 2 for n in size[:-1]),
        np.arange(size[-1] // 2 + 1),
    ]


def multiplicity(width: int) -> np.ndarray:
    """How many frequencies each bin stands for, along the halved axis of an ``rfftn``."""
    return np.where(2 * np.arange(width // 2 + 1) % width, 2, 1).astype(np.float32)


def restore(values: Array, field: Field, floor: float | None = None) -> Array:
    """A map of `field` in the scan's units and on its grid, 0 outside the mask."""
    xp = namespace(values)
    lead = tuple(values.shape[: -len(field.shape)])
    whole = blank("zeros", (*lead, *field.whole), "float32", values)
    target = xp.reshape(whole, (-1, *field.whole))[(..., *field.box)]
    source = values if lead else values[None, ...]

    def place(part: slice) -> None:
        slab = source[:, part, ...] * field.scale
        if floor is not None:
            slab = xp.clip(slab, min=floor)
        if field.mask is not None:
            slab *= xp.astype(field.mask[part, ...], xp.float32)
        target[:, part, ...] = slab

    over_slabs(place, source)
    return whole


def padded(shape: Sequence[int], spacing: Sequence[float], reach: float) -> tuple[int, ...]:
    """The size to transform. A gap of an eighth will do: longer waves have no place to be."""

    def length(n: int, step: float) -> int:
        cheap = min(n, 64 if len(shape) == 2 else 16)
        least = n + math.ceil(min(reach / step, max(n / 8, cheap)))
        return n if n == 1 else fast_length(least) if n < LONG else whole_periods(least)

    return tuple(map(length, shape, spacing, strict=True))


def whole_periods(n: int) -> int:
    """The first quick length from `n` on that is a multiple of `PERIOD`."""
    return PERIOD * fast_length(-(-n // PERIOD))
