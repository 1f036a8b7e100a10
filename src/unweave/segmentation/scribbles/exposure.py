"""Whether another scan shows the scribbled classes at another gain and offset.

Its histogram is unmixed into those of the classes, so another mix of them is no other gain. Its
grain, the detail that the least blur removes, keeps one class from being stretched into all.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..._ops.order import median, quantile
from .. import thresholds as t

_QUANTILES = (np.arange(200) + 0.5) / 200
_BINS = 40
_SEARCH = (0.07, 18), (0.015, 5), (0.003, 5)  # grids: the step, and how many to either side


@dataclass(frozen=True, eq=False)
class Exposure:
    """How the classes looked in the first tone."""

    quantiles: np.ndarray
    """A row for each class, of its blurred tones."""
    shares: np.ndarray
    grains: np.ndarray

    @classmethod
    def of(
        cls, plain: np.ndarray, blurred: np.ndarray, classes: np.ndarray, count: int
    ) -> Exposure:
        """From a sample's tones, as they are and `blurred`."""
        each = [classes == k for k in range(count)]
        quantiles = np.array([quantile(blurred[own].astype(float), _QUANTILES) for own in each])
        grains = np.array([grain_of(plain[own], blurred[own]) for own in each])
        return cls(quantiles, np.mean(each, axis=1), grains)

    @property
    def levels(self) -> np.ndarray:
        """Each class's median."""
        return np.median(self.quantiles, axis=1)

    def line(self, plain: np.ndarray, blurred: np.ndarray) -> tuple[float, float] | None:
        """The gain and the offset that take another sample to these, if they differ enough."""
        seen, grain = quantile(blurred.astype(float), _QUANTILES), grain_of(plain, blurred)
        mean = self.shares @ self.quantiles.mean(axis=1)
        deviation = math.sqrt(self.shares @ ((self.quantiles - mean) ** 2).mean(axis=1))
        if not (np.ptp(seen) and deviation):
            return None

        def odd(gains: np.ndarray) -> np.ndarray:
            """The cost of more grain than any class had, and than the scan has as it is."""
            most = max(self.grains.max(), grain)
            return t.GRAIN * (np.log((gains * grain + 0.01) / (most + 0.01)) - t.GRAIN_PLAY).clip(
                min=0
            )

        unchanged = self._misfits(seen[None])[0][0]
        centred, best = seen - seen.mean(), np.zeros(2)
        for step, reach in _SEARCH:  # from the gain and the offset that match the moments
            tries = best + step * (np.indices([2 * reach + 1] * 2).reshape(2, -1).T - reach)
            gains, means = (
                deviation / seen.std() * np.exp(tries[:, 0]),
                mean + deviation * tries[:, 1],
            )
            misfits, remixed = self._misfits(np.outer(gains, centred) + means[:, None])
            costs = misfits + t.REMIXED * remixed + t.MOVED * (tries**2).sum(axis=1) + odd(gains)
            best = tries[at := costs.argmin()]
        if unchanged < t.OTHER_EXPOSURE[0] * costs[at] + t.OTHER_EXPOSURE[1]:
            return None
        return float(gains[at]), float(means[at] - gains[at] * seen.mean())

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


def grain_of(plain: np.ndarray, blurred: np.ndarray) -> float:
    """The typical size of what the blur removed."""
    return float(median(np.abs(plain - blurred)))
