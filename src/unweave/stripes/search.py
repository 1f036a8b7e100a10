"""Finding the stripes' direction or the rings' centre, on a few tiles."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy

from .._core.jit import kernel
from .._ops.fourier import fast_length, fft
from .._ops.smooth import gaussian, masked_gaussian
from .._ops.warp import read_at
from . import thresholds as t

_BINS = 4  # to a pixel, in a projection
_SECTORS = 96


@dataclass(frozen=True, eq=False)
class Tile:
    """A part of one slice of one channel, as float32 that is NaN where it is unknown."""

    values: np.ndarray
    origin: tuple[int, int]
    detail: np.ndarray
    """Its short waves over their local size, so that an edge counts no more than a faint stripe."""

    @classmethod
    def of(cls, values: np.ndarray, origin: tuple[int, int]) -> Tile:
        known = ~np.isnan(values)
        mask = None if known.all() else known
        short = np.where(known, values - masked_gaussian(values, mask, t.DETAIL), 0)
        power = short**2
        power += 2 * gaussian(power, 1.5, tight=True) + 1e-6 * power.mean() + 1e-10
        return cls(values, origin, short / np.sqrt(power))


def direction(tiles: Sequence[Tile]) -> float:
    """The normal's angle from x to y: the ray of the spectrum that stands most above the next."""
    side = fast_length(max(*tiles[0].values.shape, 32) * 3 // 2)
    power = sum(np.abs(fft("rfft2", tile.detail, s=(side, side))) ** 2 for tile in tiles)
    angles = (np.arange(2 * side) / (2 * side) - 0.5) * np.pi
    radii = np.linspace(side / 24, 0.48 * side, 160)
    rows, columns = (np.rint(np.outer(f(angles), radii)).astype(int) for f in (np.sin, np.cos))
    rays = np.log(np.asarray(power)[rows, columns] + 1e-6).reshape(len(angles), 4, -1).mean(2)
    rays -= scipy.ndimage.median_filter(rays[::4], (len(angles) // 48 | 1, 1), mode="wrap").repeat(
        4, 0
    )[: len(rays)]
    score = np.maximum(rays.mean(1), t.HALF_BAND * rays[:, :2].mean(1))
    return float(angles[score.argmax()])


def sharpness(groups: Sequence[Sequence[Tile]], angle: float) -> float:
    """How well the tiles of each group add up along the lines whose normal has that `angle`."""
    return _sharpness([_projected(group, math.sin(angle), math.cos(angle)) for group in groups])


def aligned(groups: Sequence[Sequence[Tile]], angle: float, reach: float) -> float:
    """The angle within `reach` at which the tiles of each group add up best along the stripes."""

    score = partial(sharpness, groups)
    step = reach / 3
    trials = angle + step * np.arange(-3, 4)
    angle = float(trials[np.argmax([score(trial) for trial in trials])])
    best = _climbed(lambda at: score(at[0]), [angle], step / 2, 3)[0]
    upright = round(best / (math.pi / 2)) * math.pi / 2
    if abs(upright - best) < reach / 4 and score(upright) > score(best) - t.UPRIGHT:
        return upright
    return best


def centre(
    near: Sequence[Tile], wide: Sequence[Tile], aspect: tuple[float, float]
) -> tuple[float, float]:
    """Of rings, from tiles `near` the middle of some slices and `wide` ones about those."""

    def score(at: Sequence[float], tiles: Sequence[Tile]) -> float:
        return _sharpness([_projected([tile], at[0], at[1], aspect) for tile in tiles])

    middle = (np.array(near[0].values.shape) - 1) / 2
    starts = [middle + near[0].origin, _by_sectors(near, middle) + near[0].origin]
    starts.append(_by_symmetry(wide) + wide[0].origin)
    best = max(starts, key=lambda start: score(start.tolist(), wide))
    close = np.abs(best - starts[0]).max() < t.TILE / 4
    y, x = _climbed(lambda at: score(at, near if close else wide), best.tolist(), 0.5, 3)
    return y, x


def _by_symmetry(tiles: Sequence[Tile]) -> np.ndarray:
    """Anywhere: whole rings are symmetric about their centre, so their autoconvolution peaks."""
    shape = tiles[0].values.shape
    size = [fast_length(2 * n) for n in shape]
    terms = sum(fft("rfft2", tile.detail, s=size) ** 2 for tile in tiles)
    overlaps = [
        np.maximum(n - np.abs(np.arange(m) - n + 1), n / 4)
        for n, m in zip(shape, size, strict=True)
    ]
    peaks = fft("irfft2", terms, s=size) / np.sqrt(np.outer(*overlaps), dtype=np.float32)
    return np.array(np.unravel_index(peaks.argmax(), peaks.shape)) / 2


def _by_sectors(tiles: Sequence[Tile], middle: np.ndarray) -> np.ndarray:
    """Near the `middle`: an error in the centre shifts each sector's radial profile by a sine."""
    side = min(tiles[0].values.shape)
    reach = max(8, min(int(t.REACH * side), 32))
    radii = np.arange(reach, max(side / 2, 2 * reach), 0.5)
    angles = (np.arange(8 * _SECTORS) + 0.5) * math.tau / (8 * _SECTORS)
    y, x = (
        c + np.outer(f(angles), radii)[None] for c, f in zip(middle, (np.sin, np.cos), strict=True)
    )
    places = [at.astype(np.float32) for at in (np.zeros((1, 1, 1)), y, x)]
    moves = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
    turns = angles.reshape(_SECTORS, -1).mean(1)
    shifts = np.rint(2 * moves @ [np.sin(turns), np.cos(turns)]).astype(np.int64) + 3 * reach
    scores = np.zeros(len(moves))
    for tile in tiles:
        sectors = read_at(tile.detail[None], places).reshape(_SECTORS, 8, -1).mean(1)
        _add_coherence(np.pad(sectors, [(0, 0), (3 * reach,) * 2]), shifts, len(radii), scores)
    return middle + moves[scores.argmax()]


def _climbed(
    score: Callable[[Sequence[float]], float], start: Sequence[float], step: float, rounds: int
) -> list[float]:
    """The peak near `start`, by a parabola along each axis in turn, at ever smaller steps."""
    at = np.array(start)
    for _ in range(rounds):
        for move in step * np.eye(len(at)):
            before, here, after = (score((at + k * move).tolist()) for k in (-1, 0, 1))
            curve = max(2 * here - before - after, 1e-12)
            at += move * np.clip((after - before) / (2 * curve), -1.5, 1.5)
        step /= 2
    return at.tolist()


def _projected(
    tiles: Sequence[Tile], a: float, b: float, aspect: tuple[float, float] | None = None
) -> np.ndarray:
    """The sums of the tiles' detail along lines of normal `a, b`, or circles of that centre.

    Circles have the `aspect` of their pixels. Each sum is over the root of its count, so that noise
    is as large in all.
    """
    corners = np.array(
        [
            np.add(tile.origin, np.multiply(tile.values.shape, corner))
            for tile in tiles
            for corner in np.ndindex(2, 2)
        ]
    )
    ends = np.append(np.hypot(*((corners - (a, b)) * aspect).T), 0) if aspect else corners @ (a, b)
    sums = np.zeros((2, int(np.ptp(ends) * _BINS) + 3), np.float32)
    for tile in tiles:
        _project(tile.detail, *tile.origin, a, b, *(aspect or (0.0, 0.0)), float(ends.min()), sums)
    counts = scipy.ndimage.uniform_filter1d(sums[1], 4 * _BINS)
    return sums[0] / np.sqrt(np.abs(counts) + 1)


def _sharpness(profiles: Sequence[np.ndarray]) -> float:
    """The logarithms of their power in three octaves, added up."""
    total = np.full(3, 1e-9)
    for profile in profiles:
        size = fast_length(len(profile))
        power = np.abs(fft("rfft", profile, n=size)) ** 2 / size
        ends = (np.array([0.06, 0.12, 0.24, 0.48]) * size / _BINS).astype(int)
        total += np.diff(np.cumsum(power, dtype=float)[ends])
    return float(np.log(total).sum())


@kernel
def _project(
    detail: np.ndarray,
    top: int,
    left: int,
    a: float,
    b: float,
    high: float,
    wide: float,
    least: float,
    sums: np.ndarray,
) -> None:
    places = np.empty(detail.shape[1])
    for i in range(detail.shape[0]):
        y = top + i
        for j in range(len(places)):
            x = left + j
            at = math.sqrt((high * (y - a)) ** 2 + (wide * (x - b)) ** 2) if high else a * y + b * x
            places[j] = (at - least) * _BINS
        for j in range(len(places)):
            below = np.uintp(places[j])
            share = np.float32(places[j] - below) * detail[i, j]
            sums[0, below] += detail[i, j] - share
            sums[0, below + np.uintp(1)] += share
            sums[1, below] += 1


@kernel
def _add_coherence(sectors: np.ndarray, shifts: np.ndarray, length: int, out: np.ndarray) -> None:
    total = np.empty(length, np.float32)
    for move in range(len(shifts)):
        total[:] = 0
        for sector in range(len(sectors)):
            row = sectors[sector, shifts[move, sector] :]
            for r in range(length):
                total[r] += row[r]
        for r in range(length):
            out[move] += abs(total[r])
