"""What lies beyond the data: behind a mask, and between an image and its periodic copy."""

from collections.abc import Sequence

import numpy as np

from .._core.arrays import Array, namespace, to_device
from .fourier import fft
from .grid import along, blank, by_slabs, corner, cut, over_slabs
from .resample import halve, interpolate


def inpaint(values: Array, weight: Array, origin: Sequence[int] | int = 0) -> None:
    """Fill `values` in place where `weight` is below 1, by pull-push over a pyramid of means.

    `values` has channels first, and comes multiplied by `weight`. For a part of an image, `origin`
    is where it starts: the means are then over the same cells as the whole's.
    """
    xp = namespace(values)
    axes = [axis - weight.ndim for axis, n in enumerate(weight.shape) if n > 1]
    if not axes:
        values /= xp.clip(weight, min=1e-30)
        return
    starts = np.where(np.greater(weight.shape, 2), origin, 0)
    coarse, known = values, weight
    for axis in axes:
        if starts[axis] % 2:
            coarse, known = (
                xp.concat([cut(a, axis, slice(0, 1)), a], axis=axis) for a in (coarse, known)
            )
        coarse, known = halve(coarse, [axis]), halve(known, [axis])
    gain = 1 / xp.clip(known, min=0.5)  # a cell that is half known is trusted whole
    coarse *= gain
    inpaint(coarse, known * gain, (starts // 2).tolist())
    positions = [
        (np.arange(n) + a % 2) / 2 - 0.25 for n, a in zip(weight.shape, starts, strict=True)
    ]
    rest = interpolate(coarse, positions[1:])

    def blend(part: slice) -> None:
        if xp.any(weight[part, ...] < 1):
            at = positions[0][part].clip(0, rest.shape[1] - 1)
            near = slice(int(at[0]), min(int(at[-1]) + 2, rest.shape[1]))
            guess = interpolate(xp.moveaxis(rest[:, near, ...], 1, -1), [at - near.start])
            values[:, part, ...] += xp.moveaxis(guess, -1, 1) * (1 - weight[part, ...])

    over_slabs(blend, values)


def extend(values: Array, size: Sequence[int], spacing: Sequence[float]) -> Array:
    """Pad `values` (channels first) to `size` so that it is periodic, with no edge at the seam.

    Each gap solves Laplace's equation between the two faces that bound it: a wave on a face dies
    away within a fraction of its wavelength, and only the slow ones reach across.
    """
    padded = blank("empty", (values.shape[0], *size), "float32", values)
    shape = list(values.shape[1:])
    target = padded[corner(shape)]

    def copy(part: slice) -> None:
        target[:, part, ...] = values[:, part, ...]

    over_slabs(copy, values)
    for axis in reversed(range(len(shape))):
        known, shape[axis] = shape[axis], size[axis]
        if known < size[axis]:
            _bridge(padded[corner(shape)], axis, known, spacing)
    return padded


def _bridge(block: Array, axis: int, known: int, spacing: Sequence[float]) -> None:
    """Fill `block` from index `known` on, along spatial `axis`."""
    xp = namespace(block)
    block = xp.moveaxis(block, axis + 1, 1)
    gap, face = block.shape[1] - known, tuple(block.shape[2:])
    steps = [step / spacing[axis] for other, step in enumerate(spacing) if other != axis]
    axes = tuple(range(2, block.ndim))
    frequencies = [
        *map(np.fft.fftfreq, face[:-1], steps[:-1], strict=True),
        np.fft.rfftfreq(face[-1], steps[-1]),
    ]
    radius = np.sqrt(sum(f**2 for f in np.ix_(*frequencies)))
    decay = np.clip(2 * np.pi * radius, 0.03 / (gap + 1), None).astype(np.float32)
    far = to_device(np.exp(-np.minimum(decay * (gap + 1), 30)), block)
    rate = to_device(-decay, block)
    last, first = (fft("rfftn", cut(block, 1, slice(i, i + 1)), axes=axes) for i in (known - 1, 0))
    last, first = (last - far * first) / (1 - far * far), (first - far * last) / (1 - far * far)

    def reach(distance: np.ndarray) -> Array:
        steps = along(distance, 0, len(face) + 1, block)
        return xp.exp(xp.clip(rate * steps, min=-30.0))

    def solve(part: slice) -> None:
        distance = np.arange(part.start, part.stop) + 1
        waves = last * reach(distance) + first * reach(gap + 1 - distance)
        planes = slice(known + part.start, known + part.stop)
        block[:, planes, ...] = fft("irfftn", waves, s=face, axes=axes)

    by_slabs(solve, gap, int(np.prod(face)), block)
