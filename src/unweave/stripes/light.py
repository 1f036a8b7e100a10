"""Whether stripes add to an image or multiply it, and the values in which they add either way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._core.arrays import Array, fits_float32, namespace
from .._ops.smooth import masked_gaussian
from . import thresholds as t
from .differences import cell_sums, differences

_SAMPLE = 1 << 16
_SEGMENT = 16  # samples, along which a stripe is taken to be even


@dataclass(frozen=True)
class Light:
    """How one channel takes its stripes."""

    level: float
    """The mean, or for stripes that multiply, the value that no light gives."""
    scale: float
    multiplies: bool = False
    clipped: tuple[float, ...] = ()
    """Values at which the detector saturates. They show no stripe, and are left as they are."""
    noise: float = 1.0
    """The typical squared step along the stripes, of the `linear` values."""
    spread: float = 1.0
    """And their deviation."""

    @classmethod
    def of(cls, tiles: Sequence[np.ndarray]) -> Light:
        """For stripes that add, from tiles that are NaN where they are masked."""
        values = _some(tiles)
        if not values.size:
            return cls(0.0, 1.0)
        ends = {float(values.min()), float(values.max())}
        clipped = [end for end in ends if np.mean(values == end) > t.CLIPPED + 2 / values.size]
        rest = values[~np.isin(values, clipped)]
        if len(np.unique(rest[:: 1 + rest.size // 1024])) < 16:  # a drawing, not a measurement
            rest, clipped = values, []
        return cls(float(rest.mean()), float(rest.std()) or 1.0, clipped=tuple(sorted(clipped)))

    def measured(self, values: Array, mask: Array | None) -> Array | None:
        """Where `values` can show stripes. None if that is everywhere."""
        for end in self.clipped:
            mask = (values != end) if mask is None else mask & (values != end)
        return mask

    def linear(self, values: Array, mask: Array | None = None) -> Array:
        """Float32 values to which the stripes add, and NaN where they cannot show."""
        xp, found = namespace(values), self._above(values)
        if self.multiplies:
            found = xp.log(xp.clip(found, min=0.0) + t.DARK)
        mask = self.measured(values, mask)
        return found if mask is None else xp.where(mask, found, math.nan)

    def layer(self, values: Array, stripes: Array) -> Array:
        """What `stripes` in the `linear` values come to in the image's own."""
        if self.multiplies:
            xp = namespace(values)
            stripes = xp.clip(self._above(values), min=0.0) * (1 - xp.exp(-stripes))
        return stripes * self.scale

    def _above(self, values: Array) -> Array:
        xp = namespace(values)
        exact = xp.astype(values, xp.float32 if fits_float32(values) else xp.float64)
        exact -= self.level
        exact /= self.scale
        return xp.astype(exact, xp.float32, copy=False)


def fitted(
    light: Light, straight: Sequence[np.ndarray], multiplies: bool | None, fades: bool
) -> Light:
    """The `light` that explains most of the stripes in some `straight` tiles of its values.

    Stripes that multiply do so either the whole value, or what it has above a detector's offset.
    One that `fades` foretells itself poorly, and is most often a plain shadow: that is favoured.
    """
    values = _some(straight) * light.scale + light.level
    if not values.size:
        return light
    low, mean = float(np.quantile(values, 0.01)), float(values.mean())
    darks = [0.0] * (low > -0.1 * mean and mean > 0) + [low - 0.03 * (mean - low)] * (mean > low)
    options = [replace(light, level=dark, scale=mean - dark, multiplies=True) for dark in darks]
    if multiplies is False or not options:
        best = light
    else:
        scores = np.hstack([_explained(tile, light, [light, *options]) for tile in straight])
        best, own = light, scores[0]
        for option, score in zip(options, scores[1:], strict=True):
            offset = t.SHADOW_OFFSET_LEAD if fades and best.multiplies else t.OFFSET_LEAD
            needed = offset if option.level else _lead_needed(values, fades)
            if _lead(score, own) > needed or (multiplies and best is light):
                best, own = option, score
    linear = [best.linear(tile.astype(float) * light.scale + light.level) for tile in straight]
    return replace(best, noise=typical(linear), spread=float(_some(linear).std()))


def typical(straight: Sequence[np.ndarray]) -> float:
    """The median of the squared steps along the stripes, where there is any."""
    steps = _some([np.diff(tile, axis=-2) ** 2 for tile in straight])
    steps = steps[steps > 1e-12]
    return float(np.median(steps)) if steps.size else 1e-6


def _lead_needed(values: np.ndarray, fades: bool) -> float:
    """In doubt, stripes multiply. But a wrong gain would ruin cells that outshine the rest."""
    median, top = np.quantile(values, [0.5, 0.999])
    return float(
        np.interp(top / max(median, 1e-30), t.BRIGHTNESS, t.SHADOW_LEAD if fades else t.GAIN_LEAD)
    )


def _lead(first: np.ndarray, second: np.ndarray) -> float:
    """By how many standard errors the `first` scores exceed the `second`."""
    return float((first - second).sum() / (np.linalg.norm(first - second) + 1e-30))


def _explained(tile: np.ndarray, light: Light, options: Sequence[Light]) -> np.ndarray:
    """For each option and line, how well its stripe in one segment foretells those near it.

    The stripe is fitted to second differences, in proportion to the light that the option gives.
    """
    known, rows = ~np.isnan(tile), np.arange(tile.shape[1] + 1)
    smooth = masked_gaussian(np.nan_to_num(tile), known, (0, 1.5, 3)) * light.scale + light.level
    starts, noise = rows[:-1:_SEGMENT], typical([tile])
    near = np.abs(np.subtract.outer(starts, starts)) / _SEGMENT
    near = ((near > 0) & (near <= t.FORETOLD)).astype(np.float32)
    scores = np.zeros((len(options), tile.shape[2]))
    for second in differences(tile.shape[2], (), (1, 3)):
        lines = slice(second.lag, -second.lag)
        weights, sums = cell_sums(tile, None, replace(second, weight=1), rows, noise, blind=True)
        tamed = 1 / (1 + t.TAME * sums**2 / (weights + 1e-30))
        weights, sums = weights * tamed, sums * tamed
        for score, option in zip(scores, options, strict=True):
            gain = np.maximum(smooth[..., lines] - option.level, 0) / option.scale + t.DARK
            gain = gain.astype(np.float32) if option.multiplies else np.float32(1)
            both, own = (np.add.reduceat(v, starts, 1) for v in (sums * gain, weights * gain**2))
            guess = near @ both / (near @ own + 1e-30)
            score[lines] += (guess * (2 * both - guess * own)).sum((0, 1))
    return scores


def _some(tiles: Sequence[np.ndarray]) -> np.ndarray:
    """Known values from all over the tiles."""
    step = sum(tile.size for tile in tiles) // _SAMPLE | 1
    values = np.concatenate([tile.ravel()[::step] for tile in tiles]).astype(float)
    return values[~np.isnan(values)]
