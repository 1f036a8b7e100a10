"""The evidence that some voxels are two phases, and where to cut them apart."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .._ops.kmeans import closest, kmeans
from .._ops.order import median, quantile
from . import thresholds as t
from .tone_sample import ToneSample


class Cut(NamedTuple):
    proof: float
    """The evidence over what it takes: from 1, the cut is made."""
    size: float
    """The variance that it explains."""
    side: np.ndarray
    """Which of the voxels lie on one side."""
    kind: Literal["valley", "tail", "mixture"]


def cuts(sampled: ToneSample, members: np.ndarray) -> list[Cut]:
    """The ways in which those `members` of a sample may be two phases."""
    values = sampled.values[members]
    if len(values) < 2 * t.FEWEST:
        return []
    centred = values - values.mean(axis=0)
    directions = list(np.linalg.eigh(centred.T @ centred)[1].T[-3:])
    if values.shape[1] > 1:
        ends = itertools.combinations(kmeans(values[:: 1 + len(values) // 3000], 3, 5), 2)
        directions += [(a - b) / (np.linalg.norm(a - b) + 1e-12) for a, b in ends]
    lines = [_Line(sampled, members, direction) for direction in directions]
    found = [cut for line in lines for cut in (*line.valleys(), *line.tails())]
    if len(members) > t.BULK * len(sampled.values) and (proof := _mixed(sampled, members)) > 0.5:
        side = closest(values.T, kmeans(values[:: 1 + len(values) // 20000], 2, 20)) > 0
        found += [Cut(proof, 0.0, side, "mixture")] if side.any() and not side.all() else []
    return found


def _mixed(sampled: ToneSample, members: np.ndarray) -> float:
    """The proof that a single peak is two phases which shade into one another.

    One phase with noise, however smooth, is symmetric, has a normal kurtosis, and is as steep at
    one level as at another.
    """
    first, slopes = sampled.values[members, 0].astype(float), sampled.slopes[members]
    low, middle, high = quantile(first, [0.16, 0.5, 0.84])
    spread, error = (high - low) / 2, 8 / math.sqrt(sampled.independent)
    if spread < 1e-3:
        return 0.0
    near = np.abs(first - middle) < 3.5 * spread
    scores = (first[near] - first[near].mean()) / first[near].std()
    steepness = np.log(slopes[near] + 1e-3 * slopes.mean() + 1e-12)[np.argsort(scores)]
    sixths = [part.mean() for part in np.array_split(steepness, 6)]
    lopsided = abs(sum(sixths[:2]) - sum(sixths[-2:])) / 2
    # Strong denoising flattens both extremes, so then only their difference tells.
    uneven = np.ptp(sixths) if sampled.noise < t.QUIET * spread else lopsided
    departure = max(
        abs(np.mean(scores**2 * scores)) / (t.SKEWNESS + error),
        (3 - np.mean((scores**2) ** 2)) / (t.KURTOSIS + 2 * error),
        uneven / (t.STEEPER + 2 * error),
    )
    if len(members) == len(sampled.values):
        return min(departure, spread / (t.BROAD_ALONE * sampled.noise + 1e-9))
    # Beside another phase, the edges make any peak lopsided, but not broad where it is flat.
    spread = np.ptp(sampled.flat_quantile(first, [0.16, 0.84], members)) / 2
    return min(departure, spread / max(t.BROAD * sampled.noise, t.BROAD_TONES))


class _Line:
    """Some voxels along one direction in their tones."""

    def __init__(self, sampled: ToneSample, members: np.ndarray, direction: np.ndarray) -> None:
        self.sampled, self.members, self.direction = sampled, members, direction.astype(np.float32)
        self.everyone = np.einsum("nc,c->n", sampled.values, self.direction)
        self.values, self.weights = self.everyone[members], sampled.flatness[members]
        self.share = len(members) / len(sampled.values)
        whole, own = (np.ptp(quantile(v, [0.05, 0.95])) for v in (self.everyone, self.values))
        self.range = max(min(whole, t.ZOOM * own / self.share), t.LEAST_RANGE * sampled.noise, 1e-3)
        """The scale of the histogram: that of the image, unless a far phase stretches that."""
        self.middle = median(self.values if self.share > 0.5 else self.everyone)
        self.axis = self._compressed(self.values)

    def _compressed(self, values: np.ndarray) -> np.ndarray:
        """In units of `range`, and ever less so far out, where phases are broad and rare."""
        return 2 * np.arcsinh((values - self.middle) / (2 * self.range))

    def _cut(self, proof: float, side: np.ndarray, kind: Literal["valley", "tail"]) -> Cut:
        share = side.mean()
        gap = self.axis[side].mean() - self.axis[~side].mean() if 0 < share < 1 else 0
        size = self.share * share * (1 - share) * (gap * self.range) ** 2
        return Cut(proof * bool(gap), size, side, kind)

    def valleys(self) -> Iterator[Cut]:
        """A cut beside each lesser peak of the histogram, in which flat voxels count most."""
        step, total = t.BLUR / 3, len(self.everyone)
        bins = np.rint((self.axis - self.axis.min()) / step).astype(int) + 12
        density = gaussian_filter1d(np.bincount(bins, self.weights, bins.max() + 13), 3)
        peaks = 1 + np.flatnonzero((density[:-2] < density[1:-1]) & (density[1:-1] >= density[2:]))
        peaks = peaks[np.argsort(-density[peaks], kind="stable")]
        for rank, peak in enumerate(peaks[1:], start=1):
            higher = sorted(peaks[:rank], key=lambda other: abs(other - peak))
            saddles = [_saddle(density, peak, other) for other in higher]
            way = int(np.argmax(density[saddles]))
            near = abs(bins - peak) <= min(abs(saddles[way] - peak), 12)
            depth, share = 1 - density[saddles[way]] / density[peak], near.sum() / total
            seen = math.inf if depth > t.EMPTY else share * self.sampled.independent
            proof = min(
                depth / t.DEEP,
                math.sqrt(seen * depth**2 / t.SIGNIFICANT),
                math.sqrt(share / t.RAREST) * abs(higher[0] - peak) * step / t.GAP_OF_RAREST,
                near.sum() / t.FEWEST_PEAK,
                self.weights[near].sum() / t.FEWEST_FLAT,
            )
            if proof > 0.5:
                level, host = (self.values[abs(bins - at).argmin()] for at in (peak, higher[way]))
                own = max(self._own_place(near, level, host), self._as_flat(near, level, host))
                proof = min(proof, own)
                yield self._cut(proof, bins > saddles[way], "valley")

    def tails(self) -> Iterator[Cut]:
        """A phase that is too thin for a peak is a long tail beyond the outermost one."""
        if self.share < 1 and self.sampled.values.shape[1] > 1:
            return
        low, level, high = quantile(self.values, [0.16, 0.5, 0.84])
        least = t.TAIL * max(t.TAIL_NOISE * self.sampled.noise, 1e-3)
        if self.share < 1:  # a phase is not far nearer to the last than that is to the next
            others = median(np.delete(self.everyone, self.members))
            least = max(least, t.FRINGE * abs(level - others))
        for sign, outward in ((-1, level - low), (1, high - level)):
            spread = outward if self.share < 1 else min(high - level, level - low)
            beyond, reach = sign * (self.values - level), max(t.TAIL * spread, least)
            if beyond.max() < (sign * (self.everyone - level)).max():
                continue
            fewest = min(max(t.FEWEST, round(t.RAREST_TAIL * len(self.everyone))), len(beyond) // 2)
            length = np.partition(beyond, -fewest)[-fewest]
            if length > 0.5 * reach:
                far = beyond > min(reach, 0.8 * length)
                if sign < 0 and self.sampled.is_fringed(self.members[far]):
                    reach *= t.FRINGED_REACH
                own = self._own_place(far, median(self.values[far]), level)
                if self.share == 1 and length > -np.partition(beyond, fewest)[fewest]:
                    own = math.inf  # a fringe is the shorter of two tails
                yield self._cut(
                    min(length / reach, own),
                    beyond > max(length, median(beyond[far])) / 2,
                    "tail",
                )

    @cached_property
    def _extremes(self) -> tuple[np.ndarray, np.ndarray]:
        around = np.einsum(
            "snc,c->sn", self.sampled.around.take(self.members, axis=1), self.direction
        )
        return around.min(axis=0), around.max(axis=0)

    def _as_flat(self, part: np.ndarray, level: float, host: float) -> float:
        """The proof that a `part` rests as its `host` does, and not only where it is clipped."""
        free = np.minimum(self.values - self.values.min(), self.values.max() - self.values)
        hosts = np.abs(self.values - host) <= abs(level - host) / 3
        flatness = np.mean((self.weights * (free > t.PILE * self.range))[part])
        return flatness / self.weights[hosts].mean() / t.AS_FLAT

    def _own_place(self, part: np.ndarray, level: float, host: float) -> float:
        """The proof that a `part` occurs away from the edges of other phases too.

        The blur of an edge has both sides near it. Its fringe has the far side near it, which
        lies beyond the `host` that the fringe is in.
        """
        low, high = self._extremes if level > host else (-a for a in self._extremes[::-1])
        sign, gap = np.sign(level - host), abs(level - host)
        fringe = low < sign * host - 0.4 * gap
        bulk = sign * (median(self.everyone) - level)  # it may be the edge's other side
        room = min(gap, bulk) if bulk > 0 else gap
        blur = (low < sign * level - 0.7 * gap) & (high > sign * level + 0.7 * room)
        clear = ~(fringe | blur)
        hosts = np.abs(self.values - host) < gap / 3
        expected = np.average(clear[hosts], weights=self.weights[hosts]) if hosts.any() else 1.0
        proof = np.average(clear[part], weights=self.weights[part]) / max(expected, t.CLEAR)
        # Where all is near an edge, a fringe still lines every edge, or else faces a longer tail.
        opposite = 2 * sign * median(self.everyone) - sign * level
        facing = np.mean(low[part] < opposite) > t.FRINGED
        too_rare = t.LINING * hosts.sum() / part.sum() * (1 - expected / (2 * t.CLEAR))
        return max(proof / t.CLEAR, 0 if facing else too_rare)


def _saddle(density: np.ndarray, one: int, other: int) -> int:
    """The middle of the lowest stretch between two peaks."""
    low, high = sorted((one, other))
    between = density[low:high]
    return low + int(np.median(np.flatnonzero(between <= between.min())))
