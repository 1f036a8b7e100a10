"""Whether another scan shows the scribbled classes at another gain and offset.

Its histogram is unmixed into those of the classes, so another mix of them is no other gain.
"""

import math
from dataclasses import dataclass

import numpy as np

from .. import thresholds as t

_QUANTILES = (np.arange(200) + 0.5) / 200
_BINS = 40


@dataclass(frozen=True, eq=False)
class Exposure:
    """How bright the classes were: a row of quantiles of the first tone for each, and its share."""

    quantiles: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, tones: np.ndarray, classes: np.ndarray, count: int) -> Exposure:
        quantiles = [np.quantile(tones[classes == k], _QUANTILES) for k in range(count)]
        return cls(np.array(quantiles, float), np.bincount(classes) / len(classes))

    @property
    def levels(self) -> np.ndarray:
        """Each class's median."""
        return np.median(self.quantiles, axis=1)

    def line(self, tones: np.ndarray) -> tuple[float, float] | None:
        """The gain and the offset that take a sample of `tones` to these, if they differ enough."""
        seen = np.quantile(tones.astype(float), _QUANTILES)
        mean = self.shares @ self.quantiles.mean(axis=1)
        deviation = math.sqrt(self.shares @ ((self.quantiles - mean) ** 2).mean(axis=1))
        if seen.std() < 1e-6 * deviation or not deviation:
            return None
        unchanged = self._misfits(seen[None])[0][0]
        standard, best = (seen - seen.mean()) / seen.std(), np.zeros(2)
        for step in (0.15, 0.04, 0.01, 0.0025):
            tries = best + step * (np.indices((9, 9)).reshape(2, -1).T - 4)
            moved = mean + deviation * (np.exp(tries[:, :1]) * standard + tries[:, 1:])
            misfits, remixed = self._misfits(moved)
            costs = misfits + t.REMIXED * remixed + t.MOVED * (tries**2).sum(axis=1)
            best = tries[costs.argmin()]
        if unchanged < t.OTHER_EXPOSURE[0] * costs.min() + t.OTHER_EXPOSURE[1]:
            return None
        gain = deviation * math.exp(best[0]) / seen.std()
        return float(gain), float(mean + deviation * best[1] - gain * seen.mean())

    def _misfits(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two squared Hellinger distances for each row of `samples`.

        One is to the likeliest mixture of the classes, and one from its shares to theirs.
        """
        classes, seen = self._histograms(self.quantiles) + 1e-5, self._histograms(samples)
        weights = np.tile((self.shares + 1 / len(classes)) / 2, (len(seen), 1))
        for _ in range(30):
            weights *= (seen / (weights @ classes)) @ classes.T
        return tuple(
            1 - np.sqrt(a).sum(1) for a in (seen * (weights @ classes), weights * self.shares)
        )

    def _histograms(self, samples: np.ndarray) -> np.ndarray:
        """Each value is shared by its two nearest bins, which are narrow where the classes are."""
        low, high = self.quantiles.min(), self.quantiles.max()
        even = np.linspace(0, 1, _BINS)
        knots = (np.quantile(self.quantiles, even) + low + (high - low) * even) / 2
        room = (high - low) / 10
        place = np.interp(samples, [low - room, *knots, high + room], np.arange(_BINS + 2))
        first = np.minimum(place.astype(int), _BINS)
        index, size = (
            first + (_BINS + 2) * np.arange(len(samples))[:, None],
            (_BINS + 2) * len(samples),
        )
        counts = np.bincount(index.ravel(), (1 + first - place).ravel(), size)
        counts += np.bincount(index.ravel() + 1, (place - first).ravel(), size)
        return counts.reshape(len(samples), -1) / samples.shape[1]
