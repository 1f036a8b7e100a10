"""What each voxel is like: its tones, blurred to several widths, with their slopes and ridges.

A stored model depends on the order and the meaning of these features.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Array, namespace
from ..._ops.flat import FlatLayout
from ..._ops.grid import blank, corner, mirror, mirrored
from ..._ops.morphology import over_box
from ..._ops.pointwise import Values, clip, components, formula, pointwise, real, sqrt
from ..._ops.smooth import masked_gaussian

SIGMAS = 1, 2, 4
"""Of the blurs, in the finest voxels of the fit."""
_TOGGLE = {2: (1.0, 2), 3: (0.7, 1)}  # by dimensions: the blur that is toggled, and its reach


def widths(tones: int) -> np.ndarray:
    """The blur of each feature, for an image with that many tones."""
    return np.concatenate([[0], np.repeat([0, *SIGMAS], tones), np.repeat(SIGMAS, 3)])


def sharp(tones: int) -> np.ndarray:
    """The features that give the voxel's own grey or colour."""
    return np.delete(np.arange(1 + 2 * tones), 1 + tones)


def blurred(tones: int, sigma: int) -> slice:
    """The features that are the tones with that blur, which may be 0."""
    first = 1 + tones * (0, *SIGMAS).index(sigma)
    return slice(first, first + tones)


def halo(stretch: np.ndarray) -> np.ndarray:
    """The voxels along each axis that bear on a voxel's features."""
    return np.ceil(3 * SIGMAS[-1] * stretch).astype(int) + 1


@dataclass(frozen=True, eq=False)
class VoxelFeatures:
    """Only the blurs are kept. The features are worked out from them where they are wanted."""

    tones: Array
    toggled: Array
    blurs: list[list[Array]]
    """For each of `SIGMAS`, a map for each tone."""
    stretch: np.ndarray
    """The voxels along each axis to one of the fit's finest."""

    @classmethod
    def of(cls, tones: Array, mask: Array | None, stretch: np.ndarray) -> VoxelFeatures:
        blurs = [
            [masked_gaussian(tones[c, ...], mask, sigma * stretch) for c in range(tones.shape[0])]
            for sigma in SIGMAS
        ]
        return cls(tones, _toggled(tones[0, ...], mask, stretch), blurs, stretch)

    def in_slab(self, rows: slice) -> Array:
        """A row for each feature, and a column for each voxel in `rows` of the first axis."""
        xp, shape = namespace(self.tones), self.tones.shape[1:]
        inner = rows.stop - rows.start, *shape[1:]
        layout = FlatLayout(inner)
        jumps = (_neighbours(len(shape)) + 1) @ layout.strides
        size = layout.size - 2 * int(jumps[0])

        def derivatives(values: Array, units: np.ndarray) -> Array:
            flat = xp.reshape(mirrored(values[None, ...], rows, [1] * len(shape)), (-1,))
            found = blank("empty", (3, layout.size), "float32", flat)
            _fill(found[:, :size], [flat[at : at + size] for at in jumps.tolist()], units)
            return xp.reshape(found, (3, *layout.shape))[corner(inner)]

        return self._through(lambda values: values[None, rows, ...], derivatives)

    def at(self, where: Sequence[np.ndarray]) -> np.ndarray:
        """The same with a column for each voxel at the coordinates `where`."""
        shape = self.tones.shape[1:]
        steps = _neighbours(len(shape)).T
        index = np.zeros((steps.shape[1], len(where[0])), np.intp)
        for at, n, step in zip(where, shape, steps, strict=True):
            index *= n
            index += mirror(np.arange(-1, n + 1), n).take(at + 1 + step[:, None])

        def derivatives(values: np.ndarray, units: np.ndarray) -> np.ndarray:
            return _fill(np.empty((3, len(where[0])), np.float32), list(values.take(index)), units)

        return self._through(lambda values: values.take(index[:1]), derivatives)

    def _through(
        self, read: Callable[[Array], Array], derivatives: Callable[[Array, np.ndarray], Array]
    ) -> Array:
        xp, tones = namespace(self.tones), components(self.tones)
        features = [read(each) for each in itertools.chain([self.toggled], tones, *self.blurs)]
        for sigma, (first, *_) in zip(SIGMAS, self.blurs, strict=True):
            features.append(derivatives(first, sigma * self.stretch))
        stacked = xp.concat(features)
        return xp.reshape(stacked, (stacked.shape[0], -1))


def _toggled(tone: Array, mask: Array | None, stretch: np.ndarray) -> Array:
    """The nearer of the least and the greatest value close by (Kramer and Bruckner, 1975).

    It takes the blur from an edge, which would otherwise pass for a class of the grey between.
    """
    xp, (sigma, reach) = namespace(tone), _TOGGLE[tone.ndim]
    tone, reaches = (
        masked_gaussian(tone, mask, sigma * stretch),
        np.rint(reach * stretch).astype(int).tolist(),
    )
    low, high = (over_box(tone, combine, reaches) for combine in (xp.minimum, xp.maximum))
    return xp.where(2 * tone > low + high, high, low)


def _neighbours(ndim: int) -> np.ndarray:
    """The steps to a voxel itself, to both sides on each axis, and to the corners in each plane."""
    axes = np.eye(ndim, dtype=int)
    sides = [step for a in axes for step in (a, -a)]
    planes = itertools.combinations(axes, 2)
    return np.array(
        [0 * axes[0], *sides, *(s for a, b in planes for s in (a + b, -a - b, a - b, b - a))]
    )


def _fill(out: Array, around: list[Array], units: np.ndarray) -> Array:
    """Put into `out` the `_derivatives` of the maps at the `_neighbours`."""
    twists = tuple(a * b * math.sqrt(2) / 4 for a, b in itertools.combinations(units.tolist(), 2))
    found = pointwise(_derivatives, 3, around, tuple(units.tolist()), twists, out=out)
    if found is not out:
        out[...] = found
    return out


@formula
def _derivatives(around: Values, units: Values, twists: Values) -> Values:
    """The slope, and how much of a valley and of a ridge the Hessian shows, per `units` voxels.

    In an image those are its greater eigenvalue if positive, and its lesser if negative.
    """
    ndim = len(units)
    slopes = mean = squares = real(0)
    for a in range(ndim):
        slope = (around[1 + 2 * a] - around[2 + 2 * a]) * (units[a] * real(0.5))
        slopes, mean = slopes + slope * slope, mean + _bend(around, units, a) / real(ndim)
    for a in range(ndim):
        excess = _bend(around, units, a) - mean
        squares = squares + excess * excess
    for plane in range(len(twists)):
        k = 1 + 2 * ndim + 4 * plane
        twist = (around[k] + around[k + 1] - around[k + 2] - around[k + 3]) * twists[plane]
        squares = squares + twist * twist
    spread = sqrt(squares * real((ndim - 1) / ndim))
    return sqrt(slopes), clip(spread + mean, 0, math.inf), clip(spread - mean, 0, math.inf)


@formula
def _bend(around: Values, units: Values, axis: int) -> Any:
    second = around[1 + 2 * axis] + around[2 + 2 * axis] - real(2) * around[0]
    return second * (units[axis] * units[axis])
