"""What the spectrum and the envelopes say about groups of candidates."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..spectral.logpolar import LogPolar
from . import thresholds as t
from .candidates import Candidate
from .measure import octaves


@dataclass(eq=False)
class Group:
    """Candidates that go together. The first is the one that names it."""

    members: list[Candidate]
    local: np.ndarray
    """Its power at each point of the envelopes' grid."""

    @property
    def lead(self) -> Candidate:
        return self.members[0]

    @property
    def power(self) -> float:
        return sum(member.power for member in self.members)

    @property
    def weight(self) -> np.ndarray:
        return np.sum([member.weight for member in self.members], axis=0)

    def take(self, other: Group) -> None:
        self.members, self.local = self.members + other.members, self.local + other.local


def together(groups: Sequence[Group]) -> Group:
    return Group([m for g in groups for m in g.members], np.sum([g.local for g in groups], axis=0))


@dataclass(frozen=True)
class Evidence:
    table: LogPolar
    mask: np.ndarray
    """Where the envelopes can be read."""

    def contrast(self, group: Group) -> float:
        """The geometric mean, over the group's power, of all the power there over the others'."""
        weight = group.weight
        rest = np.log(np.maximum(1 - weight, 1e-5))
        return float(np.exp(-np.average(rest, weights=weight * self.table.resolved)))

    def variation(self, group: Group) -> float:
        """The deviation of its envelope over the mean: near 0 if it is everywhere alike."""
        amplitude = np.sqrt(group.local[self.mask])
        return float(amplitude.std() / (amplitude.mean() or 1))

    def has_place(self, group: Group, others: list[Group], share: float = t.PLACE_SHARE) -> bool:
        """Whether that `share` of its power lies where it is well above the others' sum."""
        own, mask = group.local[self.mask], self.mask
        rest = sum(np.sqrt(other.local[mask]) for other in others)
        return bool(own[own > (t.PLACE_LEAD * rest) ** 2].sum() > share * own.sum())

    def likeness(self, group: Group, others: list[Group]) -> float:
        """The correlation of a group's envelope with that of the others together."""
        own, rest = (np.sqrt(p[self.mask]) for p in (group.local, together(others).local))
        return float(np.corrcoef(own, rest)[0, 1]) if own.std() and rest.std() else 0.0

    def on_seams(self, group: Group, others: list[Group]) -> float:
        """The correlation of its envelope with how fast the others' change: an edge leaks."""
        axes = [axis for axis, n in enumerate(group.local.shape) if n > 1]
        slopes = (np.gradient(np.sqrt(other.local), axis=axis) for other in others for axis in axes)
        return self.likeness(group, [Group([], np.asarray(sum(slope**2 for slope in slopes)))])

    def anticorrelated(self, group: Group, others: list[Group]) -> bool:
        """Whether it is strong where the others are weak, though what they leak may still lead."""
        varied = self.variation(together(others)) > t.VARIED
        return varied and self.likeness(group, others) * self.variation(group) < t.OPPOSED

    def apart(self, a: Group, b: Group) -> bool:
        """Whether two groups have their power in different places."""
        p, q = a.local[self.mask].astype(float), b.local[self.mask].astype(float)
        return bool(p @ q < t.OVERLAP * np.linalg.norm(p) * np.linalg.norm(q)) and self.has_place(
            a, [b]
        )

    def distinct_scales(self, fine: Candidate, coarse: Candidate) -> bool:
        """Whether the power all but vanishes between two pieces of one peak or ring."""
        first, second = ((c.weight * self.table.resolved).sum(1) for c in (coarse, fine))
        whole = self.table.resolved.sum(1) if fine.kind == "grains" else first + second
        between = whole[first.argmax() : second.argmax() + 1]
        narrow = np.ptp(octaves(self.table, fine.weight)) < t.NARROW
        return bool(
            narrow and len(between) and t.DEEP * between.min() < min(first.max(), second.max())
        )

    def is_harmonic(self, candidate: Candidate, others: list[Candidate]) -> bool:
        """Whether its peak is a multiple of another's, or a small sum of two, aliased or not."""
        peaks = _peaks(others[:4])
        multiples = [n * peak for peak in peaks for n in range(1, 26)]
        return self._among(candidate, multiples + _sums(peaks, (1, 2, 3)))

    def is_intermodulation(self, candidate: Candidate, others: list[Group]) -> bool:
        """Whether its peak is where two others' threads cross, or cross over and under by turns."""
        threads = []
        for other in others:
            peaks = _peaks([c for c in other.members if c.family == other.lead.family])
            threads += sorted(peaks, key=lambda peak: peak @ peak)[:1]
        return self._among(candidate, _sums(threads[:2], (0.5, 1, 1.5, 2, 2.5, 3)))

    def _among(self, candidate: Candidate, frequencies: list[np.ndarray]) -> bool:
        """Whether its peak is at one of those `frequencies`, aliased or not."""
        if candidate.shape.peak is None or not frequencies:
            return False
        rate = self.table.sampling
        gaps = np.vstack([frequencies, np.negative(frequencies)]) - candidate.shape.peak
        gaps = (gaps + rate / 2) % rate - rate / 2
        slack = t.SLACK_BINS * self.table.resolution + t.SLACK_SHARE / candidate.shape.wavelength
        return bool((np.linalg.norm(gaps / slack, axis=1) < 1).any())


def _peaks(candidates: Sequence[Candidate]) -> list[np.ndarray]:
    """The frequencies of those that are nearly one wave."""
    return [
        c.shape.peak for c in candidates if c.shape.peak is not None and c.shape.purity > t.PURE
    ]


def _sums(peaks: list[np.ndarray], orders: Sequence[float]) -> list[np.ndarray]:
    """The sums and differences of multiples of each two `peaks`."""
    terms = itertools.product(itertools.combinations(peaks, 2), orders, orders, (1, -1))
    return [n * a + sign * m * b for (a, b), n, m, sign in terms]
