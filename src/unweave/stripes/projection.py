"""The profile of streaks that run a field's whole length: its mean along them."""

import itertools
from collections.abc import Sequence

import numpy as np

from .._core.arrays import Array, namespace
from ..spectral.field import Field
from .lines import Lines
from .sums import Sums


class Projection:
    """A field in memory, seen along its `Lines`."""

    def __init__(self, field: Field, direction: Sequence[float], fibres: bool) -> None:
        self.field, xp = field, namespace(field.values)
        self.lines = lines = Lines(field.shape, field.spacing, direction, fibres)
        self._where, self._centred = lines.index(lines.box, field.values), lines.centred(lines.box)
        self._weight = None if field.mask is None else xp.astype(field.mask, xp.float32)
        self.count = self._sums([xp.ones_like(field.values[0, ...])])[0]

    def _sums(self, maps: Sequence[Array]) -> np.ndarray:
        weighted = maps if self._weight is None else [values * self._weight for values in maps]
        return self.lines.sums(weighted, self._where).maps

    def mean(self, values: Array) -> np.ndarray:
        """The profile of `values`, which have channels first."""
        sums = np.concatenate([self.count[None], self._sums(self.lines.parted(values))])
        return self.lines.profile(Sums(self._where[0], sums))

    def coarse_mean(self, values: np.ndarray) -> np.ndarray:
        """The profile, blurred over a voxel."""
        return self.lines.mean(self.count, self._sums(list(values)), coarse=True)

    def change(self, values: np.ndarray) -> float:
        """The power of a slow wave along the streaks of `values`, over that of their profile."""

        def power(part: np.ndarray) -> float:
            return float((self.coarse_mean(part) ** 2 * self.count).sum())

        ripples = (np.broadcast_to(r, self.field.shape)[None] for r in self.ripples(1))
        waves = [power(values * (r - self.spread(self.coarse_mean(r)))) for r in ripples]
        return float(np.mean(waves)) / max(power(values), 1e-30)

    def spread(self, profile: np.ndarray) -> Array:
        """The image that has `profile` and is constant along the streaks."""
        return self.lines.spread(profile, self.lines.box, self._where)

    def ripples(self, *cycles: int) -> list[np.ndarray]:
        """Slow waves along the streaks. Times one of them, the image's profile has no streaks."""
        axis = max(self.lines.along, key=self.field.shape.__getitem__)
        turns = 2 * np.pi * self._centred[axis] / self.field.shape[axis]
        return [2**0.5 * wave(k * turns) for k in cycles for wave in (np.sin, np.cos)]

    def aligned(self, values: np.ndarray) -> tuple[float, ...]:
        """The direction after a Gauss-Newton step towards the streaks of `values`."""
        profile, lines = self.mean(values), self.lines
        rest = values - self.spread(profile)
        rest = rest if self.field.mask is None else rest * self.field.mask
        reach, columns = max(1, lines.bins // 4), []
        for i, j in itertools.product(range(len(lines.across)), lines.along):
            change = np.roll(profile, -reach, i + 1) - np.roll(profile, reach, i + 1)
            columns.append((self.spread(change) * self._centred[j]).ravel())
        matrix = np.array(columns)
        step = np.linalg.lstsq(matrix @ matrix.T, matrix @ rest.ravel(), rcond=1e-6)[0]
        slopes = lines.slopes.ravel() + step * 2 * reach / lines.bins
        main = (lines.along if lines.fibres else lines.across)[0]
        voxels = np.insert(-slopes if lines.fibres else slopes, main, 1)
        direction = voxels * np.array(self.field.spacing) ** (1 if lines.fibres else -1)
        return tuple((direction / np.linalg.norm(direction)).tolist())
