"""What stands out of a power table, and the white noise under it."""

from dataclasses import dataclass

import numpy as np

from ._binning import STEPS
from .logpolar import LogPolar

_FINE = {2: 0.5, 3: 3.0}  # degrees: the smoothing at which directions are told apart
_BROAD = {2: 3.0, 3: 8.0}  # and that at which a faint, wide excess shows
_SIGMAS = 5.0
_CONTRAST = 1.5
_INDEPENDENT = 0.5  # the share of bins that a taper leaves independent


@dataclass(frozen=True, eq=False)
class Background:
    """Mean power a frequency bin, smoothed over directions at two widths."""

    table: LogPolar
    total: np.ndarray
    broad: np.ndarray
    margins: tuple[np.ndarray, np.ndarray]
    """How far chance can raise `total` and `broad` above their expectation, as a factor."""
    low: np.ndarray
    """By radius, a level that most directions exceed."""
    typical: np.ndarray
    """By radius, the median level."""
    noise: float
    volume: np.ndarray
    """Turns mean power into a share of the field's, as far as the field resolves it."""

    @classmethod
    def of(cls, table: LogPolar) -> Background:
        sphere = table.sphere
        fine = _FINE[sphere.ndim]
        total, bins, freedom = _mean_power(table, fine)
        broad, _, broad_freedom = _mean_power(table, _BROAD[sphere.ndim])
        density = bins / sphere.area
        seen = density > 0.2 * np.quantile(density, 0.9, axis=1, keepdims=True)
        typical, low = _quantiles(broad, seen, (0.5, 0.15))
        usual = np.median(broad_freedom, axis=1)
        typical /= _gamma(usual, 0)
        resolved, power = sphere.spread(np.stack([table.resolved, table.power]), fine)
        count = table.count.sum(1)
        full = (count >= 0.03 * count.sum()) & (typical > 0)
        return cls(
            table=table,
            total=total,
            broad=broad,
            margins=(_gamma(freedom, _SIGMAS), _gamma(broad_freedom, _SIGMAS)),
            low=np.minimum(low / _gamma(usual, -1.04), typical),
            typical=typical,
            noise=float(typical[full].min()) if full.any() else 0.0,
            volume=bins * resolved / np.maximum(power, 1e-30),
        )

    def excess(self, level: np.ndarray) -> np.ndarray:
        """The mean power that stands clear of a `level` that is the same in all directions."""
        floor = np.maximum(self.leaked(level), self.noise)
        clear = self.total > floor * np.maximum(self.margins[0], _CONTRAST)
        clear |= self.broad > floor * np.maximum(self.margins[1], _CONTRAST)
        return np.where(clear, np.maximum(self.total - floor, 0), 0)

    def uneven(self) -> np.ndarray:
        """The `excess` over the low level, taken less strictly where there is more than noise.

        A ring can be clear as a whole though few of its cells are.
        """
        loose = np.maximum(self.total - 1.3 * self.leaked(self.low), 0)
        return np.where(
            self.above_noise(self.low)[:, None] > self.noise, loose, self.excess(self.low)
        )

    def above_noise(self, level: np.ndarray) -> np.ndarray:
        """Of a `level` by radius, what is clearly more than the white noise."""
        freedom = np.maximum(self.table.count.sum(1) * _INDEPENDENT / 2, 0.5)
        clear = level > self.noise * np.maximum(_gamma(freedom, 1.3 * _SIGMAS), 1.15)
        return np.where(clear, level - self.noise, 0)

    def leaked(self, level: np.ndarray) -> np.ndarray:
        """A `level` by radius as the taper shows it: blurred along each axis, a short one most."""
        table, rows = self.table, np.flatnonzero(level > 0)
        floor = np.broadcast_to(level[:, None], table.power.shape)
        square = table.radii[:, None] ** 2
        for axis, step in enumerate(table.resolution if len(rows) else ()):
            along = np.abs(table.nodes[..., axis])
            for bins, share in ((1, 0.3), (2, 0.03)):
                nearer = square - along**2 + np.maximum(along - bins * step, 0) ** 2
                row = STEPS / 2 * np.log2(np.maximum(nearer / square[0], 1e-9))
                floor = np.maximum(floor, share * np.exp(np.interp(row, rows, np.log(level[rows]))))
        return floor


def _mean_power(table: LogPolar, degrees: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The smoothed mean power, the bins that each cell stands for, and the mean's freedom."""
    sphere = table.sphere
    power, count = sphere.spread(np.stack([table.power, table.count]), degrees).astype(float)
    bins = count * sphere.area / sphere.spread(sphere.area, degrees)
    freedom = 1 + count * _INDEPENDENT * 2 ** ((sphere.ndim - 1) / 2)
    return power / np.maximum(count, 1e-30), bins, freedom


def _gamma(freedom: np.ndarray, sigmas: float) -> np.ndarray:
    """A quantile of the mean of that many exponential variables (Wilson and Hilferty)."""
    return (1 - 1 / (9 * freedom) + sigmas / (3 * np.sqrt(freedom))) ** 3


def _quantiles(values: np.ndarray, seen: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
    """Quantiles of each row over its `seen` cells, and 0 for a row with none."""
    ordered = np.sort(np.where(seen, values, np.inf), axis=1)
    ranks = np.outer(levels, np.maximum(seen.sum(1) - 1, 0)).astype(int)
    return np.nan_to_num(ordered[np.arange(len(values)), ranks], posinf=0)
