"""What each voxel is like: its tones, blurred to several widths, with their slopes and ridges.

A stored model depends on the order and the meaning of these features.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Array, namespace, to_device
from ..._ops.grid import cut, mirror
from ..._ops.morphology import over_box
from ..._ops.smooth import masked_gaussian

SIGMAS = 1, 2, 4
"""Of the blurs, in the finest voxels of the fit."""
_TOGGLE = {2: (1.0, 2), 3: (0.7, 1)}  # by dimensions: the blur that is toggled, and its reach

type Window = Callable[[Array, int], Array]
"""From a map and a margin, to the voxels that are wanted with that margin on the first axes."""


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
        runs = [rows, *(slice(0, n) for n in shape[1:])]

        def window(values: Array, margin: int) -> Array:
            for axis, run in enumerate(runs if margin else ()):
                at = mirror(np.arange(run.start - margin, run.stop + margin), shape[axis])
                values = xp.take(values, to_device(at, values), axis=axis)
            return values if margin else values[rows, ...]

        return self._through(window)

    def at(self, where: Sequence[np.ndarray]) -> np.ndarray:
        """The same with a column for each voxel at the coordinates `where`."""
        shape = self.tones.shape[1:]

        def places(margin: int) -> np.ndarray:
            steps = np.ix_(*[np.arange(-margin, margin + 1)] * len(shape))
            along = map(
                mirror,
                (a + step[..., None] for a, step in zip(where, steps, strict=True)),
                shape,
                strict=True,
            )
            return np.ravel_multi_index(tuple(along), shape)

        index = places(0), places(1)
        return self._through(lambda values, margin: values.take(index[margin]))

    def _through(self, window: Window) -> Array:
        xp, tones = namespace(self.tones), [self.tones[c, ...] for c in range(len(self.blurs[0]))]
        around = [window(each[0], 1) for each in self.blurs]
        features = [
            window(self.toggled, 0),
            *(window(tone, 0) for tone in itertools.chain(tones, *self.blurs)),
        ]
        for sigma, values in zip(SIGMAS, around, strict=True):
            features += _derivatives(values, (sigma * self.stretch).tolist())
        return xp.reshape(xp.stack(features), (len(features), -1))


def _shifted(around: Array, ndim: int, steps: dict[int, int]) -> Array:
    """`around` without its margin of one voxel, moved by `steps` along some axes."""
    for axis in range(ndim):
        step = steps.get(axis, 0)
        around = cut(around, axis, slice(1 + step, around.shape[axis] - 1 + step))
    return around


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


def _derivatives(around: Array, units: list[float]) -> Iterator[Array]:
    """The slope, and how much of a valley and of a ridge the Hessian shows, per `units` voxels.

    In an image those are its greater eigenvalue if positive, and its lesser if negative.
    """
    xp, ndim = namespace(around), len(units)

    def at(steps: dict[int, int]) -> Array:
        return _shifted(around, ndim, steps)

    twice = 2 * at({})
    slopes = [(at({a: 1}) - at({a: -1})) * (unit / 2) for a, unit in enumerate(units)]
    bends = [(at({a: 1}) + at({a: -1}) - twice) * unit**2 for a, unit in enumerate(units)]
    mean = sum(bends[1:], bends[0]) / ndim
    squares = [(bend - mean) ** 2 for bend in bends]
    for a, b in itertools.combinations(range(ndim), 2):
        twist = at({a: 1, b: 1}) + at({a: -1, b: -1}) - at({a: 1, b: -1}) - at({a: -1, b: 1})
        squares.append((twist * (units[a] * units[b] * math.sqrt(2) / 4)) ** 2)
    spread = xp.sqrt(sum(squares[1:], squares[0]) * ((ndim - 1) / ndim))
    yield xp.sqrt(sum((slope**2 for slope in slopes[1:]), slopes[0] ** 2))
    yield from ((xp.abs(value) + value) / 2 for value in (spread + mean, spread - mean))
