"""From candidates to patterns: which belong together, and which are patterns at all."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..filters.envelopes import Envelopes
from ..filters.polar import Polar
from . import ridges
from .candidates import Candidate
from .evidence import Evidence, Group, together
from .hierarchy import levels

Matrix = Callable[[np.ndarray, Sequence[tuple[float, ...] | None], np.ndarray], np.ndarray]
"""The distances between a stack of maps, given their directions and a mask."""

_STRONG = {"planes": 0.15, "fibres": 0.15, "grains": 0.22}  # of the strongest one's power
_FAINT = 0.005  # and the least for one that has a place of its own, or is sharp
_FILLER = 2.4  # grains of less contrast only fill the gaps between other lobes
_ALIKE = 0.55  # the correlation from which two envelopes are one pattern's
_FLAT = 0.2  # an envelope that varies by less than this says nothing of where a pattern is
_EVEN = 0.45  # and one that varies by less than this is all over the image
_SHARP = 25.0  # the contrast at which a faint pattern all over the image still counts
_BROAD = np.radians(13)  # a lobe this wide at the grains' own wavelength has them for its core
_UNEVENNESS = {  # the contrast up to which the first is only an uneven part of the second
    ("planes", "planes"): 2.5,
    ("planes", "fibres"): 4.0,
    ("planes", "grains"): 2.5,
    ("fibres", "fibres"): 2.0,
    ("fibres", "planes"): 5.0,
    ("fibres", "grains"): 1.7,
}


def join(
    table: Polar,
    candidates: Sequence[Candidate],
    maps: Envelopes,
    matrix: Matrix,
    count: int | None,
) -> list[list[Candidate]]:
    """The candidates of each pattern: up to `count` patterns, or else as many as show."""
    rules = _Rules(table, maps.inside, matrix)
    groups = [Group([c], local) for c, local in zip(candidates, maps.power, strict=True)]
    for rule in (rules.sibling, rules.host, rules.stretched):
        groups = _merge(groups, rule, count or 1)
    groups = [group for group in groups if not rules.is_blur(group, groups)]
    kept = [group for i, group in enumerate(groups) if rules.counts(group, groups[:i])]
    sharp = [g for i, g in enumerate(groups) if g not in kept and rules.is_sharp(g, groups[:i])]
    if len(sharp) <= 2:  # more are the lattice of a weave
        kept = [group for group in groups if group in kept + sharp]
    faint = [group for group in groups if group not in kept]
    while count and faint and len(kept) < count:
        kept.append(faint.pop(0))
    patterns = rules.link(kept, count)
    for group in faint:  # what a pattern leaks is part of its layer
        if group.lead.kind != "grains" and (home := rules.host(group, patterns, 10.0)):
            home.take(group)
    return [pattern.members for pattern in patterns]


def _merge(
    groups: list[Group], find: Callable[[Group, list[Group]], Group | None], least: int
) -> list[Group]:
    """Weakest first, give each group to the one that `find` names, while `least` are left."""
    for group in groups[::-1]:
        others = [other for other in groups if other is not group]
        if len(others) >= least and (home := find(group, others)):
            home.take(group)
            groups = others
    return sorted(groups, key=lambda group: -group.power)


@dataclass(frozen=True)
class _Rules(Evidence):
    matrix: Matrix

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
        kinds = group.lead.kind, home.lead.kind
        limit = limit or _UNEVENNESS.get(kinds, 0.0)
        if kinds == ("planes", "fibres") and self.likeness(group, [home]) < 0.3:
            limit *= 0.7  # a sheet whose peak happens to lie on a ring
        if kinds == ("fibres", "planes") and group.power > 0.3 * home.power:
            limit *= 0.4  # too strong for what the edge of a region leaks
        if self.contrast(group) >= limit or self.is_streaks(group, home):
            return None
        apart = (self.has_place, self.shuns, self.is_elsewhere)
        return None if any(test(group, others) for test in apart) else home

    def stretched(self, group: Group, others: list[Group]) -> Group | None:
        """The other half of grains that are long one way, which show as grains and a broad lobe."""
        for other in others:
            lobe, grains = sorted((group, other), key=lambda g: g.lead.kind == "grains")
            if grains.lead.kind == "grains" != lobe.lead.kind and other.power > group.power:
                wavelength = grains.lead.shape.wavelength
                broad = np.interp(1 / wavelength, self.table.radii, lobe.lead.widths) > _BROAD
                near = 0.9 < wavelength / lobe.lead.shape.wavelength < 4.5
                patchy = self.variation(grains) > 0.5 and self.has_place(grains, [lobe], 0.6)
                if broad and near and not (patchy or self.has_place(group, [other], 0.45)):
                    return other
        return None

    def is_blur(self, group: Group, groups: list[Group]) -> bool:
        """Whether it is only where other lobes run together, at a cycle or two across the image."""
        vast = group.lead.shape.wavelength * self.table.resolution.min() > 0.4
        rest = sum(other.power for other in groups if other.lead.kind != group.lead.kind)
        return (
            group.lead.kind != "planes" and vast and rest > group.power and self.contrast(group) < 8
        )

    def counts(self, group: Group, stronger: list[Group]) -> bool:
        """Whether a group is strong enough for a pattern, or has a place of its own."""
        if not stronger:
            return True
        share, contrast = group.power / stronger[0].power, self.contrast(group)
        grains = group.lead.kind == "grains"
        size = group.lead.shape.wavelength * self.table.resolution.min()
        if share < _FAINT:
            return False
        filler = grains and (size > 0.5 or contrast < _FILLER)
        lattice = share < 0.3 and self.overtone(group.lead, [other.lead for other in stronger])
        return (
            (share >= _STRONG[group.lead.kind] and not (filler or lattice))
            or self.is_elsewhere(group, stronger)
            or self.has_place(group, stronger)
            or (self.shuns(group, stronger) and self.on_seams(group, stronger) < 0.5)
        )

    def is_elsewhere(self, group: Group, stronger: list[Group]) -> bool:
        """Whether a faint group is here and there, but neither on the others nor on their edges."""
        grains = group.lead.kind == "grains"
        slab = self.table.resolution.max() > 4 * self.table.resolution.min()  # its faces leak too
        return (
            not slab
            and group.power > 0.02 * together(stronger).power
            and self.contrast(group) > (2 if grains else 3)
            and self.variation(group) > (0.48 if grains else 0.6)
            and max(self.likeness(group, [other]) for other in stronger) < (0.4 if grains else 0.22)
            and self.on_seams(group, stronger) < (0.42 if grains else 0.3)
        )

    def is_sharp(self, group: Group, stronger: list[Group]) -> bool:
        """Whether a faint group is like scan lines: everywhere, and far above all else there."""
        return (
            group.lead.kind != "grains"
            and (group.lead.kind, stronger[0].lead.kind) != ("fibres", "planes")  # a peak's leakage
            and group.power > _FAINT * stronger[0].power
            and (self.contrast(group) > _SHARP or self.is_streaks(group, stronger[0]))
            and self.variation(group) < _EVEN
            and not self.overtone(group.lead, [other.lead for other in stronger])
        )

    def is_streaks(self, group: Group, under: Group) -> bool:
        """Whether it is a thin ridge over grains, everywhere: then a low contrast is no chance."""
        return (
            under.lead.kind == "grains"
            and group.power > 0.03 * under.power
            and self.contrast(group) > 2
            and self.variation(group) < _EVEN
            and ridges.is_streaks(self.table, group.members)
        )

    def link(self, groups: list[Group], count: int | None) -> list[Group]:
        """Join groups by the distance between their envelopes, with average linkage."""
        if len(groups) < 2:
            return groups
        amplitudes = np.sqrt([group.local for group in groups])
        directions = [g.lead.shape.direction if g.lead.kind == "planes" else None for g in groups]
        distances = self.matrix(amplitudes, directions, self.inside)
        cut = self.cut(amplitudes, directions)
        never = 4 * max(cut, distances.max()) * len(groups) ** 2
        for i, j in itertools.combinations(range(len(groups)), 2):
            a, b = groups[i], groups[j]
            flat = min(self.variation(a), self.variation(b)) < _FLAT
            if flat or (count is None and self.has_place(b, [a], 0.35)):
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
        inside, distances = self.inside, []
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
