"""From candidates to patterns: which belong together, and which are patterns at all."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..filters.envelopes import Envelopes
from ..filters.polar import Polar
from . import ridges
from .candidates import Candidate
from .hierarchy import levels
from .measure import octaves

Matrix = Callable[[np.ndarray, Sequence[tuple[float, ...] | None], np.ndarray], np.ndarray]
"""The distances between a stack of maps, given their directions and a mask."""

_STRONG = {"planes": 0.15, "fibres": 0.15, "grains": 0.22}  # of the strongest one's power
_FAINT = 0.005  # and the least for one that has a place of its own, or is sharp
_FILLER = 2.4  # grains of less contrast only fill the gaps between other lobes
_OWN_PLACE = 0.3  # of its power, where its envelope is 1.5 times the sum of the stronger ones'
_ALIKE = 0.55  # the correlation from which two envelopes are one pattern's
_FLAT = 0.2  # an envelope that varies by less than this says nothing of where a pattern is
_SHARP = 25.0  # the contrast at which a faint pattern all over the image still counts
_BROAD = np.radians(13)  # a lobe this wide at the grains' own wavelength has them for its core
_DEEP = 20.0  # the dip between two scales that makes them two patterns in one place
_UNEVENNESS = {  # the contrast up to which the first is only an uneven part of the second
    ("planes", "planes"): 2.5,
    ("planes", "fibres"): 4.0,
    ("planes", "grains"): 2.5,
    ("fibres", "fibres"): 2.0,
    ("fibres", "planes"): 5.0,
    ("fibres", "grains"): 1.7,
}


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

    def take(self, other: "Group") -> None:
        self.members, self.local = self.members + other.members, self.local + other.local


def join(
    table: Polar,
    candidates: Sequence[Candidate],
    maps: Envelopes,
    matrix: Matrix,
    count: int | None,
) -> list[list[Candidate]]:
    """The candidates of each pattern: up to `count` patterns, or else as many as show."""
    return _Joining(table, maps, matrix).run(candidates, count)


def _together(groups: Sequence[Group]) -> Group:
    return Group([m for g in groups for m in g.members], np.sum([g.local for g in groups], axis=0))


class _Joining:
    def __init__(self, table: Polar, maps: Envelopes, matrix: Matrix) -> None:
        self.table, self.maps, self.matrix = table, maps, matrix

    def run(self, candidates: Sequence[Candidate], count: int | None) -> list[list[Candidate]]:
        groups = [Group([c], local) for c, local in zip(candidates, self.maps.power, strict=True)]
        groups = self.merge(groups, self.sibling, count)
        groups = self.merge(groups, self.host, count)
        groups = self.merge(groups, self.stretched, count)
        kept = [group for i, group in enumerate(groups) if self.counts(group, groups[:i])]
        sharp = [g for i, g in enumerate(groups) if g not in kept and self.is_sharp(g, groups[:i])]
        if len(sharp) <= 2:  # more are the lattice of a weave
            kept = [group for group in groups if group in kept + sharp]
        faint = [group for group in groups if group not in kept]
        while count and faint and len(kept) < count:
            kept.append(faint.pop(0))
        patterns = self.link(kept, count)
        for group in faint:
            if group.lead.kind != "grains" and (home := self.host(group, patterns, 10.0)):
                home.take(group)
        return [pattern.members for pattern in patterns]

    @staticmethod
    def merge(
        groups: list[Group], find: Callable[[Group, list[Group]], Group | None], least: int | None
    ) -> list[Group]:
        """Weakest first, give each group to the one that `find` names, while `least` are left."""
        groups = list(groups)
        for group in groups[::-1]:
            others = [other for other in groups if other is not group]
            if len(others) >= (least or 1) and (home := find(group, others)):
                home.take(group)
                groups = others
        return sorted(groups, key=lambda group: -group.power)

    def sibling(self, group: Group, others: list[Group]) -> Group | None:
        """A stronger group of which this is a harmonic, or another scale, in the same place."""
        for other in others:
            if other.lead.power >= group.lead.power and not self.apart(group, other):
                fine, coarse = sorted((group.lead, other.lead), key=lambda c: c.shape.wavelength)
                order = coarse.shape.wavelength / fine.shape.wavelength
                kin = sum(
                    g.lead.family == fine.family and g.power > 0.1 * group.power for g in others
                )
                fading = order < 2.5 or kin > 1 or fine.power * order**2 < 6 * coarse.power
                if fading and self.overtone(fine, [coarse]):
                    return other
                if fine.family == coarse.family and not self.distinct_scales(fine, coarse):
                    return other
        return None

    def host(self, group: Group, others: list[Group], limit: float | None = None) -> Group | None:
        """The group on whose spectrum this one is only a bump, if it has no place of its own."""
        own = group.weight * self.table.resolved
        others = [other for other in others if other.power > group.power]
        under = [float((own * other.weight).sum()) for other in others]
        if sum(under) <= 0.3 * (own * (1 - group.weight)).sum():  # it stands on the noise
            return None
        home = others[int(np.argmax(under))]
        limit = limit or _UNEVENNESS.get((group.lead.kind, home.lead.kind), 0.0)
        if (group.lead.kind, home.lead.kind) == ("planes", "fibres") and self.likeness(
            group, [home]
        ) < 0.3:
            limit *= 0.7
        if self.contrast(group) >= limit or self.is_streaks(group, home):
            return None
        return None if self.has_place(group, others) or self.shuns(group, others) else home

    def stretched(self, group: Group, others: list[Group]) -> Group | None:
        """The other half of grains that are long one way, which show as grains and a broad lobe."""
        for other in others:
            lobe, grains = sorted((group.lead, other.lead), key=lambda c: c.kind == "grains")
            if grains.kind == "grains" != lobe.kind and other.power > group.power:
                width = np.interp(1 / grains.shape.wavelength, self.table.radii, lobe.widths)
                near = 0.9 < grains.shape.wavelength / lobe.shape.wavelength < 4.5
                alone = self.has_place(group, [other], 0.45) or (
                    grains is other.lead
                    and self.has_place(other, [group], 0.6)
                    and self.variation(other) > 0.5
                )
                if near and width > _BROAD and not alone:
                    return other
        return None

    def counts(self, group: Group, stronger: list[Group]) -> bool:
        """Whether a group is strong enough for a pattern, or has a place of its own."""
        if not stronger:
            return True
        share = group.power / stronger[0].power
        vast = group.lead.shape.wavelength * self.table.resolution.min() > 0.5
        filler = group.lead.kind == "grains" and (vast or self.contrast(group) < _FILLER)
        lattice = share < 0.3 and self.overtone(group.lead, [other.lead for other in stronger])
        if share >= _STRONG[group.lead.kind] and not (filler or lattice):
            return True
        if (
            group.lead.kind == "grains"
            and not filler
            and group.power > 0.08 * _together(stronger).power
        ):
            scattered = self.variation(group) > 0.55 and self.likeness(group, stronger) < 0.45
            if scattered:
                return True
        return share > _FAINT and (self.has_place(group, stronger) or self.shuns(group, stronger))

    def is_sharp(self, group: Group, stronger: list[Group]) -> bool:
        """Whether a faint group is like scan lines: everywhere, and far above all else there."""
        return (
            group.lead.kind != "grains"
            and (group.lead.kind, stronger[0].lead.kind) != ("fibres", "planes")  # a peak's leakage
            and group.power > _FAINT * stronger[0].power
            and (self.contrast(group) > _SHARP or self.is_streaks(group, stronger[0]))
            and self.variation(group) < 0.45
            and not self.overtone(group.lead, [other.lead for other in stronger])
        )

    def is_streaks(self, group: Group, under: Group) -> bool:
        """Whether it is a thin ridge over grains, everywhere: then a low contrast is no chance."""
        return (
            under.lead.kind == "grains"
            and group.power > 0.03 * under.power
            and self.contrast(group) > 2
            and self.variation(group) < 0.45
            and ridges.is_streaks(self.table, group.members)
        )

    def link(self, groups: list[Group], count: int | None) -> list[Group]:
        """Join groups by the distance between their envelopes, with average linkage."""
        if len(groups) < 2:
            return groups
        amplitudes = np.sqrt([group.local for group in groups])
        directions = [g.lead.shape.direction if g.lead.kind == "planes" else None for g in groups]
        distances = self.matrix(amplitudes, directions, self.maps.inside)
        cut = self.cut(amplitudes, directions)
        never = 4 * max(cut, distances.max()) * len(groups) ** 2
        for i, j in itertools.combinations(range(len(groups)), 2):
            a, b = groups[i], groups[j]
            flat = min(self.variation(a), self.variation(b)) < _FLAT
            if flat or (count is None and self.has_place(b, [a], 0.5)):
                distances[i, j] = distances[j, i] = never
        found = levels(distances, "average")
        if count is None:
            clusters = [clusters for height, clusters in found if height <= cut][-1]
        else:
            clusters = found[max(len(groups) - count, 0)][1]
        for first, *rest in clusters:
            for i in rest:
                groups[first].take(groups[i])
        return [groups[cluster[0]] for cluster in clusters]

    def cut(self, amplitudes: np.ndarray, directions: list[tuple[float, ...] | None]) -> float:
        """The distance, of whichever kind, between maps like these of correlation `_ALIKE`."""
        inside, distances = self.maps.inside, []
        for amplitude, direction in zip(amplitudes[:3], directions, strict=False):
            own = amplitude[inside] - amplitude[inside].mean()
            other = np.roll(own, round(len(own) * 0.382))
            other = other - own * (own @ other) / (own @ own + 1e-30)
            other *= np.sqrt((1 - _ALIKE**2) * (own @ own) / (other @ other + 1e-30))
            alike = amplitude.copy()
            alike[inside] = _ALIKE * own + other
            alike[inside] += amplitude[inside].min() - alike[inside].min()
            distances.append(
                self.matrix(np.stack([amplitude, alike]), [direction] * 2, inside)[0, 1]
            )
        return float(np.median(distances))

    def contrast(self, group: Group) -> float:
        """The geometric mean, over the group's power, of all the power there over the others'."""
        weight = group.weight
        rest = np.log(np.maximum(1 - weight, 1e-5))
        return float(np.exp(-np.average(rest, weights=weight * self.table.resolved)))

    def variation(self, group: Group) -> float:
        amplitude = np.sqrt(group.local[self.maps.inside])
        return float(amplitude.std() / (amplitude.mean() or 1))

    def has_place(self, group: Group, others: list[Group], share: float = _OWN_PLACE) -> bool:
        own, inside = group.local[self.maps.inside], self.maps.inside
        rest = sum(np.sqrt(other.local[inside]) for other in others)
        return bool(own[own > (1.5 * rest) ** 2].sum() > share * own.sum())

    def likeness(self, group: Group, others: list[Group]) -> float:
        """The correlation of a group's envelope with that of the others together."""
        own, rest = (np.sqrt(p[self.maps.inside]) for p in (group.local, _together(others).local))
        return float(np.corrcoef(own, rest)[0, 1]) if own.std() and rest.std() else 0.0

    def shuns(self, group: Group, others: list[Group]) -> bool:
        """Whether it is strong where the others are weak, though what they leak may still lead."""
        varied = self.variation(group) > 0.4 and self.variation(_together(others)) > 0.35
        return varied and self.likeness(group, others) < -0.3

    def apart(self, a: Group, b: Group) -> bool:
        """Whether two groups have their power in different places."""
        p, q = a.local[self.maps.inside].astype(float), b.local[self.maps.inside].astype(float)
        return bool(p @ q < 0.3 * np.linalg.norm(p) * np.linalg.norm(q)) and self.has_place(a, [b])

    def distinct_scales(self, fine: Candidate, coarse: Candidate) -> bool:
        """Whether the power all but vanishes between two pieces of one peak or ring."""
        first, second = ((c.weight * self.table.resolved).sum(1) for c in (coarse, fine))
        whole = self.table.resolved.sum(1) if fine.kind == "grains" else first + second
        between = whole[first.argmax() : second.argmax() + 1]
        narrow = np.ptp(octaves(self.table, fine.weight)) < 1.3
        return bool(
            narrow and len(between) and _DEEP * between.min() < min(first.max(), second.max())
        )

    def overtone(self, candidate: Candidate, others: list[Candidate]) -> bool:
        """Whether its peak is a multiple of another's, or a small sum of two, aliased or not."""
        peaks = [
            c.shape.peak for c in others[:4] if c.shape.peak is not None and c.shape.purity > 0.5
        ]
        if candidate.shape.peak is None or not peaks:
            return False
        sums = [n * peak for peak in peaks for n in range(1, 26)]
        for (a, b), n, m in itertools.product(
            itertools.combinations(peaks, 2), (1, 2, 3), (1, 2, 3)
        ):
            sums += [n * a + m * b, n * a - m * b]
        rate = self.table.sampling
        gaps = (
            np.vstack([sums, np.negative(sums)]) - candidate.shape.peak + rate / 2
        ) % rate - rate / 2
        slack = 0.7 * self.table.resolution + 0.015 / candidate.shape.wavelength
        return bool((np.linalg.norm(gaps / slack, axis=1) < 1).any())
