"""The lines or planes that streaks run along, and the profile across them."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from .._core.arrays import Array, namespace, to_device
from .._core.boxes import Box, whole_box
from .._ops.inpaint import inpaint
from .._ops.labels import label_sums
from .._ops.smooth import gaussian
from .sums import Sums, sum_into

_BINS = {1: 16, 2: 4}  # to a voxel, in a profile of that many dimensions


class Lines:
    """The lines along a `direction` (fibres), or the planes that have it for their normal.

    Each is known by where it meets the `across` axes of the image, those that it cuts most steeply.
    """

    def __init__(
        self,
        shape: Sequence[int],
        spacing: Sequence[float],
        direction: Sequence[float],
        fibres: bool,
    ) -> None:
        self.shape, self.spacing, self.fibres = tuple(shape), tuple(spacing), fibres
        voxels = np.divide(direction, spacing) if fibres else np.multiply(direction, spacing)
        main = int(np.abs(voxels).argmax())
        others = [axis for axis in range(len(shape)) if axis != main]
        self.across, self.along = (others, [main]) if fibres else ([main], others)
        ratios = voxels[others] / voxels[main]
        self.slopes = -ratios[:, None] if fibres else ratios[None]
        self.bins = _BINS[len(self.across)]
        self.box = whole_box(shape)
        self._all = self._bins_of(self.box)[0]
        self.size = tuple(run.stop - run.start for run in self._all)
        """The shape of a profile."""

    def centred(self, box: Box) -> tuple[np.ndarray, ...]:
        """The positions of `box` from the image's middle, shaped to broadcast."""
        runs = zip(box, self.shape, strict=True)
        return np.ix_(*(np.arange(p.start, p.stop, dtype=np.float32) - n // 2 for p, n in runs))

    def index(self, box: Box, like: Array) -> tuple[Box, Array]:
        """The bins that `box` meets, and for each of its voxels the flat index among those."""
        runs, shifts, steps = self._bins_of(box)
        strides = [math.prod(r.stop - r.start for r in runs[i + 1 :]) for i in range(len(runs))]
        shift = sum(k * (s - run.start) for k, s, run in zip(strides, shifts, runs, strict=True))
        step = sum(k * s for k, s in zip(strides, steps, strict=True))
        return runs, namespace(like).reshape(to_device(shift, like) + to_device(step, like), (-1,))

    def _bins_of(self, box: Box) -> tuple[Box, list[np.ndarray], list[np.ndarray]]:
        at = self.centred(box)
        shifts = [
            np.rint(
                self.bins * sum(s * at[a] for a, s in zip(self.along, row, strict=True))
            ).astype(int)
            for row in self.slopes.tolist()
        ]
        steps = [self.bins * at[axis].astype(int) for axis in self.across]
        pairs = zip(shifts, steps, strict=True)
        runs = tuple(slice(int(a.min() + b.min()), int(a.max() + b.max()) + 1) for a, b in pairs)
        return runs, shifts, steps

    def sums(self, maps: Sequence[Array], where: tuple[Box, Array]) -> Sums:
        """Add up each of `maps` in the bins that `index` gave for their box."""
        runs, index = where
        shape = [run.stop - run.start for run in runs]
        totals = [label_sums(index, math.prod(shape), values) for values in maps]
        return Sums(runs, np.array(totals, np.float32).reshape(-1, *shape))

    def parted(self, values: Array) -> list[Array]:
        """Each channel's long waves across the streaks, and then each one's short waves.

        Near an axis, a bin finer than a voxel holds only a stretch of a streak. So only the short
        waves get such bins: the image's long ones would not average out in them.
        """
        long = gaussian(values, 1.5 * np.isin(range(-1, len(self.shape)), self.across), tight=True)
        return [
            part[c, ...]
            for part, c in itertools.product((long, values - long), range(values.shape[0]))
        ]

    def profile(self, sums: Sums) -> np.ndarray:
        """The mean along the streaks, from the sums of the voxels' weights and of `parted`."""
        maps = sums.maps if sums.box == self._all else sum_into(self._all, [sums])
        long, short = np.split(maps[1:], 2)
        return self.mean(maps[0], long, coarse=True) + self.mean(maps[0], short, coarse=False)

    def mean(self, count: np.ndarray, sums: np.ndarray, *, coarse: bool) -> np.ndarray:
        """Filled in where no voxel falls. Each point of a `coarse` one has the whole length."""
        from scipy import ndimage

        count, *parts = (
            ndimage.gaussian_filter(s, 0.45 * self.bins * coarse) for s in (count, *sums)
        )
        mean = np.divide(parts, np.maximum(count, 1e-9), dtype=np.float32)
        inpaint(mean, np.float32(1) * (count > 1e-9))
        return mean

    def spread(self, profile: np.ndarray, box: Box, where: tuple[Box, Array]) -> Array:
        """The part `box` of the image that has `profile` and is constant along the streaks."""
        runs, index = where
        own = (
            slice(r.start - a.start, r.stop - a.start) for r, a in zip(runs, self._all, strict=True)
        )
        table = to_device(profile[:, *own].reshape(len(profile), -1), index)
        xp = namespace(table)
        return xp.reshape(xp.take(table, index, axis=1), (-1, *(p.stop - p.start for p in box)))

    def radii(self) -> np.ndarray:
        """The physical frequency of each term of a profile's cosine transform."""
        across = np.ix_(*(np.arange(n, dtype=np.float32) * self.bins / (2 * n) for n in self.size))
        # A cosine term holds waves of both signs: take the mean of their squares.
        gains = self.slopes**2 @ np.take(self.spacing, self.along) ** -2.0
        gains += np.take(self.spacing, self.across) ** -2.0
        return np.sqrt(sum(gain * f**2 for gain, f in zip(gains.tolist(), across, strict=True)))
