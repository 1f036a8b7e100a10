"""Which candidates are only part of another, and which are patterns in their own right."""

from dataclasses import dataclass

import numpy as np

from . import thresholds as t
from .candidates import is_ridge
from .evidence import Evidence, Group, together


@dataclass(frozen=True)
class Rules(Evidence):
    def fundamental(self, group: Group, others: list[Group]) -> Group | None:
        """A stronger group of which this is a harmonic, or another scale, in the same place."""
        for other in others:
            if other.lead.power >= group.lead.power and not self.apart(group, other):
                fine, coarse = sorted((group.lead, other.lead), key=lambda c: c.shape.wavelength)
                order = coarse.shape.wavelength / fine.shape.wavelength
                kin = sum(
                    member.family == fine.family and member.power > t.KIN * group.power
                    for g in others
                    for member in g.members
                )
                weak = fine.power * order**2 < t.FADING * coarse.power
                fading = order < t.LOW_ORDER or kin > 1 or weak
                if fading and self.is_harmonic(fine, [coarse]):
                    return other
                comb = fine.kind == "planes" and kin > 1  # three scales or more: one profile
                related = fine.family == coarse.family
                if related and (comb or not self.distinct_scales(fine, coarse)):
                    return other
        return None

    def host(self, group: Group, others: list[Group], limit: float | None = None) -> Group | None:
        """The group on whose spectrum this one is only a bump, if it has no place of its own."""
        own = group.weight * self.table.resolved
        others = [other for other in others if other.power > group.power]
        under = [float((own * other.weight).sum()) for other in others]
        if sum(under) <= t.HOSTED * (own * (1 - group.weight)).sum():  # it stands on the noise
            return None
        home = others[int(np.argmax(under))]
        kinds = group.lead.kind, home.lead.kind
        limit = limit or t.UNEVENNESS.get(kinds, 0.0)
        if kinds == ("planes", "fibres") and self.likeness(group, [home]) < t.OFF_RING:
            limit *= t.OFF_RING_EASE  # a sheet whose peak happens to lie on a ring
        if kinds == ("fibres", "planes") and group.power > t.NO_LEAK * home.power:
            limit *= t.NO_LEAK_EASE  # too strong for what the edge of a region leaks
        if self.contrast(group) >= limit or self.is_streaks(group, home):
            return None
        apart = self.anticorrelated(group, others) or self.is_elsewhere(group, others)
        return None if apart else home

    def stretched(self, group: Group, others: list[Group]) -> Group | None:
        """The other half of grains that are long one way, which show as grains and a broad lobe."""
        for other in others:
            lobe, grains = sorted((group, other), key=lambda g: g.lead.kind == "grains")
            if grains.lead.kind == "grains" != lobe.lead.kind and other.power > group.power:
                wavelength = grains.lead.shape.wavelength
                broad = np.interp(1 / wavelength, self.table.radii, lobe.lead.widths) > t.BROAD
                near = t.NEAREST < wavelength / lobe.lead.shape.wavelength < t.FARTHEST
                patchy = self.variation(grains) > t.PATCHY and self.has_place(
                    grains, [lobe], t.PATCHY_PLACE
                )
                if broad and near and not (patchy or self.has_place(group, [other], t.OWN_PLACE)):
                    return other
        return None

    def is_blur(self, group: Group, groups: list[Group]) -> bool:
        """Whether it is only where other lobes run together, at a cycle or two across the image."""
        vast = group.lead.shape.wavelength * self.table.resolution.min() > t.VAST
        rest = sum(other.power for other in groups if other.lead.kind != group.lead.kind)
        return group.lead.kind != "planes" and vast and rest > group.power

    def counts(self, group: Group, stronger: list[Group]) -> bool:
        """Whether a group is strong enough for a pattern, or has a place of its own."""
        if not stronger:
            return True
        share, contrast = group.power / stronger[0].power, self.contrast(group)
        filler = group.lead.kind == "grains" and contrast < t.FILLER
        lattice = share < t.LATTICE and self.is_harmonic(
            group.lead, [other.lead for other in stronger]
        )
        return (
            (share >= t.STRONG[group.lead.kind] and not (filler or lattice))
            or self.is_elsewhere(group, stronger)
            or (self.anticorrelated(group, stronger) and self.on_seams(group, stronger) < t.SEAMS)
        )

    def is_elsewhere(self, group: Group, stronger: list[Group]) -> bool:
        """Whether a faint group is here and there, but neither on the others nor on their edges."""
        grains = group.lead.kind == "grains"
        slab = (
            self.table.resolution.max() > t.SLAB * self.table.resolution.min()
        )  # its faces leak too
        room = self.variation(together(stronger)) > t.CONFINED
        return (
            not slab
            and group.power > t.ELSEWHERE_SHARE * together(stronger).power
            and self.contrast(group)
            > (t.ROOM_CONTRAST if room else t.GRAINS_CONTRAST if grains else t.LOBE_CONTRAST)
            and self.variation(group) > (t.ROOM_VARIATION if room else t.VARIATION)
            and max(self.likeness(group, [other]) for other in stronger)
            < (t.GRAINS_LIKENESS if grains else t.LOBE_LIKENESS)
            and self.on_seams(group, stronger) < (t.GRAINS_SEAMS if grains else t.LOBE_SEAMS)
        )

    def is_sharp(self, group: Group, stronger: list[Group]) -> bool:
        """Whether a faint group is like scan lines: everywhere, and far above all else there."""
        return (
            group.lead.kind != "grains"
            and (self.contrast(group) > t.SHARP or self.is_streaks(group, stronger[0]))
            and self.variation(group) < t.EVEN
            and not self.is_harmonic(group.lead, [other.lead for other in stronger])
        )

    def is_streaks(self, group: Group, under: Group) -> bool:
        """Whether it is a thin ridge over grains, everywhere: then a low contrast is no chance."""
        return (
            under.lead.kind == "grains"
            and group.power > t.STREAKS_SHARE * under.power
            and self.contrast(group) > t.STREAKS_CONTRAST
            and self.variation(group) < t.EVEN
            and is_ridge(self.table, group.members)
        )

    def crosses(self, group: Group, grains: Group) -> bool:
        """Whether it is sheets or streaks over a felt, and no part of it.

        A family of thin fibres is a ridge too, but a low one.
        """
        foreign = self.contrast(group) > t.FOREIGN
        return group.lead.kind == "planes" or (foreign and self.is_streaks(group, grains))
