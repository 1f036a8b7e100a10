"""The profile of streaks that run an image's whole length: its mean along them. On the host."""

import itertools
from collections.abc import Sequence

import numpy as np

from .borders import fill
from .field import Field

_BINS = {1: 16, 2: 4}  # to a voxel, in a profile of that many dimensions


class Projection:
    """The lines along a `direction` (fibres), or the planes that have it for their normal.

    Each is known by where it meets the `across` axes of the image, those that it cuts most steeply.
    """

    def __init__(self, field: Field, direction: Sequence[float], fibres: bool) -> None:
        self.field, self.fibres, ndim = field, fibres, len(field.shape)
        spacing = np.array(field.spacing)
        voxels = np.divide(direction, spacing) if fibres else np.multiply(direction, spacing)
        main = int(np.abs(voxels).argmax())
        others = [axis for axis in range(ndim) if axis != main]
        self.across, self.along = (others, [main]) if fibres else ([main], others)
        ratios = voxels[others] / voxels[main]
        self.slopes = -ratios[:, None] if fibres else ratios[None]
        self._bins = _BINS[len(self.across)]
        self._centred = np.ix_(*(np.arange(n, dtype=np.float32) - n // 2 for n in field.shape))
        indices = []
        for axis, slopes in zip(self.across, self.slopes.tolist(), strict=True):
            shift = sum(s * self._centred[a] for a, s in zip(self.along, slopes, strict=True))
            index = np.rint(self._bins * shift).astype(np.int64) + self._bins * self._centred[
                axis
            ].astype(np.int64)
            indices.append(index - index.min())
        self.shape = tuple(int(index.max()) + 1 for index in indices)
        self._index = np.broadcast_to(
            np.ravel_multi_index(indices, self.shape), field.shape
        ).ravel()
        self.count = self._sums(np.ones(field.shape, np.float32))

    def _sums(self, values: np.ndarray) -> np.ndarray:
        values = values if self.field.inside is None else values * self.field.inside
        sums = np.bincount(self._index, values.ravel(), np.prod(self.shape))
        return sums.reshape(self.shape).astype(np.float32)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The profile of `values` (channels first), filled in where no voxel falls.

        Near an axis, a bin finer than a voxel holds only a stretch of a streak. So only the short
        waves get such bins: the image's long ones would not average out in them.
        """
        from scipy import ndimage

        long = ndimage.gaussian_filter(
            values, 1.5, truncate=2, axes=np.add(self.across, 1).tolist()
        )
        return self.coarse_mean(long) + self._mean(values - long, 0.0)

    def coarse_mean(self, values: np.ndarray) -> np.ndarray:
        """The profile, blurred over a voxel: each point of it takes in the whole length."""
        return self._mean(values, 0.45 * self._bins)

    def _mean(self, values: np.ndarray, sigma: float) -> np.ndarray:
        from scipy import ndimage

        count, *sums = (
            ndimage.gaussian_filter(s, sigma) for s in (self.count, *map(self._sums, values))
        )
        mean = np.divide(sums, np.maximum(count, 1e-9), dtype=np.float32)
        fill(mean, np.float32(1) * (count > 1e-9))
        return mean

    def change(self, values: np.ndarray) -> float:
        """The power of a slow wave along the streaks of `values`, over that of their profile."""

        def power(part: np.ndarray) -> float:
            return float((self.coarse_mean(part) ** 2 * self.count).sum())

        ripples = (np.broadcast_to(r, self.field.shape)[None] for r in self.ripples(1))
        waves = [power(values * (r - self.spread(self.coarse_mean(r)))) for r in ripples]
        return float(np.mean(waves)) / max(power(values), 1e-30)

    def spread(self, profile: np.ndarray) -> np.ndarray:
        """The image that has `profile` and is constant along the streaks."""
        return profile.reshape(len(profile), -1).take(self._index, 1).reshape(-1, *self.field.shape)

    def radii(self) -> np.ndarray:
        """The physical frequency of each term of a profile's cosine transform."""
        across = np.ix_(*(np.arange(n) * self._bins / (2 * n) for n in self.shape))
        # A cosine term holds waves of both signs: take the mean of their squares.
        gains = self.slopes**2 @ np.take(self.field.spacing, self.along) ** -2.0
        gains += np.take(self.field.spacing, self.across) ** -2.0
        return np.sqrt(sum(gain * f**2 for gain, f in zip(gains, across, strict=True)))

    def ripples(self, *cycles: int) -> list[np.ndarray]:
        """Slow waves along the streaks. Times one of them, the image's profile has no streaks."""
        axis = max(self.along, key=self.field.shape.__getitem__)
        turns = 2 * np.pi * self._centred[axis] / self.field.shape[axis]
        return [2**0.5 * wave(k * turns) for k in cycles for wave in (np.sin, np.cos)]

    def aligned(self, values: np.ndarray) -> tuple[float, ...]:
        """The direction after a Gauss-Newton step towards the streaks of `values`."""
        profile = self.mean(values)
        rest = values - self.spread(profile)
        rest = rest if self.field.inside is None else rest * self.field.inside
        reach, columns = max(1, self._bins // 4), []
        for i, j in itertools.product(range(len(self.across)), self.along):
            change = np.roll(profile, -reach, i + 1) - np.roll(profile, reach, i + 1)
            columns.append((self.spread(change) * self._centred[j]).ravel())
        matrix = np.array(columns)
        step = np.linalg.lstsq(matrix @ matrix.T, matrix @ rest.ravel(), rcond=1e-6)[0]
        slopes = self.slopes.ravel() + step * 2 * reach / self._bins
        main = (self.along if self.fibres else self.across)[0]
        voxels = np.insert(-slopes if self.fibres else slopes, main, 1)
        direction = voxels * np.array(self.field.spacing) ** (1 if self.fibres else -1)
        return tuple((direction / np.linalg.norm(direction)).tolist())
