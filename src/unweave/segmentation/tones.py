"""From a scan's own values to a few standard channels, and samples of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.arrays import Array, namespace, to_device
from .._ops.grid import blank, by_slabs
from .._ops.points import stratified
from .tiles import WHOLE, Tiles

_MOST_CHANNELS = 6
_LIFT = 3  # lesser components are raised by up to this: hue tells more than its variance says
_STEPS = 4096  # to a standard deviation: what dtype, offset and gain change is rounded away
_LIMIT = 100  # standard deviations: a hot pixel must not ring through the filters


def places(
    shape: tuple[int, ...], mask: np.ndarray | None, count: int, tiles: Tiles = WHOLE
) -> tuple[np.ndarray, ...]:
    """The coordinates of about `count` voxels inside, spread over the whole image.

    Each of its `tiles` has its share of them.
    """
    rng, side, found = np.random.default_rng(0), tiles.shape(shape), []
    size = math.prod(side)
    for box, share in zip(tiles.boxes(shape), tiles.shares, strict=True):
        filled = 1 if mask is None else (np.count_nonzero(mask[box]) or 1) / size
        filled = 2 ** (round(4 * math.log2(filled)) / 4)  # a few voxels more change no place
        chosen = np.unravel_index(stratified(size, math.ceil(count * share / filled), rng), side)
        found.append([along + part.start for along, part in zip(chosen, box, strict=True)])
    where = tuple(np.hstack(found))
    return where if mask is None else tuple(axis[mask[where]] for axis in where)


def rows_at(data: np.ndarray, where: Sequence[Any]) -> np.ndarray:
    """The channels of the voxels at some coordinates, a row for each voxel."""
    return data[:, *where].T


def sample(
    data: np.ndarray, mask: np.ndarray | None, count: int = 20000, tiles: Tiles = WHOLE
) -> np.ndarray:
    """The values at `places`, a row for each voxel."""
    return rows_at(data, places(data.shape[1:], mask, count, tiles))


def _tamed(values: np.ndarray) -> np.ndarray:
    """A sample in float64, with its wild outliers clipped."""
    values = values.astype(float)
    low, high = np.quantile(values, [0.005, 0.995], axis=0)
    room = np.where(high > low, 3 * (high - low), np.inf)
    return np.clip(values, low - room, high + room)


@dataclass(frozen=True, eq=False)
class PrincipalChannels:
    """The map ``axes @ (value − origin)`` onto principal components, the first of variance 1."""

    origin: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> PrincipalChannels:
        """From a sample with a row for each voxel. Components that hold nothing are dropped."""
        values = _tamed(values)
        origin = values[0] + (values - values[0]).mean(axis=0)
        unit = np.abs(values - origin).max() or 1.0
        centred = (values - origin) / unit
        spreads = centred.std(axis=0)
        # Colours keep their proportions, but a channel in a far smaller unit is raised.
        lift = np.where(spreads > 0, np.maximum(spreads.max() / 3 / (spreads + 1e-300), 1), 0)
        centred *= lift
        powers, vectors = (a[..., ::-1] for a in np.linalg.eigh(centred.T @ centred / len(values)))
        if powers[0] <= 0:
            return cls(origin, np.eye(1, len(origin)))
        kept = np.flatnonzero(powers > 1e-5 * powers[0])[:_MOST_CHANNELS]
        axes = vectors.T[kept] * np.minimum(np.sqrt(powers[0] / powers[kept]), _LIFT)[:, None]
        axes = axes * np.where(axes @ np.linspace(1, 0.9, len(origin)) < 0, -1, 1)[:, None]
        return cls(origin, axes * lift / (unit * math.sqrt(powers[0])))

    def matched(self, values: np.ndarray) -> tuple[PrincipalChannels, float, np.ndarray]:
        """These axes set to standardise another sample, and the gain and offset back to them."""
        values = _tamed(values)
        origin = values[0] + (values - values[0]).mean(axis=0)
        gain = float(((values - origin) @ self.axes[0]).std()) or 1.0
        return PrincipalChannels(origin, self.axes / gain), gain, self.axes @ (origin - self.origin)

    def for_values_times(self, factor: float) -> PrincipalChannels:
        """The map that gives the same tones of values that are `factor` times as large."""
        return PrincipalChannels(self.origin * factor, self.axes / factor)

    def tone_of(self, greys: np.ndarray) -> np.ndarray:
        """The first tone of voxels that have those values in every channel."""
        return (greys[:, None] - self.origin) @ self.axes[0]

    def grey_of(self, tones: np.ndarray) -> np.ndarray:
        """The inverse of `tone_of`."""
        return (tones + self.axes[0] @ self.origin) / self.axes[0].sum()

    def corrected(self, gain: float, offset: np.ndarray) -> PrincipalChannels:
        """The map that gives ``gain * tone + offset``."""
        axes = gain * self.axes
        return replace(self, origin=self.origin - np.linalg.pinv(axes) @ offset, axes=axes)

    def of(self, data: Array, mask: Array | None) -> Array:
        """The tones of an image as float32, and 0 outside."""
        xp, length = namespace(data), data.shape[1]
        out = blank("empty", (len(self.axes), *data.shape[1:]), "float32", data)
        origin = to_device(self.origin.reshape(-1, *[1] * (data.ndim - 1)), data)
        axes, limit = to_device(self.axes * _STEPS, data), float(_LIMIT * _STEPS)

        def convert(rows: slice) -> None:
            centred = xp.astype(data[:, rows], xp.float64) - origin
            if mask is not None:
                centred = xp.where(mask[rows], centred, 0.0)
            tones = xp.einsum("tc,c...->t...", axes, centred)
            out[:, rows] = xp.clip(xp.round(tones), min=-limit, max=limit) / _STEPS

        by_slabs(convert, length, 2 * math.prod(data.shape[2:]), data)
        return out
