"""Which candidates are only part of another, and which are patterns in their own right."""

from dataclasses import dataclass

import numpy as np

from .candidates import is_ridge
from .evidence import Evidence, Group, together

_STRONG = {"planes": 0.15, "fibres": 0.15, "grains": 0.22}  # of the strongest one's power
_FAINT = 0.005  # and the least for one that has a place of its own, or is sharp
_FILLER = 2.4  # grains of less contrast only fill the gaps between other lobes
_EVEN = 0.45  # an envelope that varies by less than this is all over the image
_CONFINED = 0.6  # and one that varies by more than this leaves a part of the image empty
_VAST = 0.4  # of the image: a wavelength too long to tell one lobe from the next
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


@dataclass(frozen=True)
class Rules(Evidence):
    def fundamental(self, group: Group, others: list[Group]) -> Group | None:
        """A stronger group of which this is a harmonic, or another scale, in the same place."""
        for other in others:
            if other.lead.power >= group.lead.power and not self.apart(group, other):
                fine, coarse = sorted((group.lead, other.lead), key=lambda c: c.shape.wavelength)
                order = coarse.shape.wavelength / fine.shape.wavelength
                kin = sum(
                    member.family == fine.family and member.power > 0.1 * group.power
                    for g in others
                    for member in g.members
                )
                fading = order < 2.5 or kin > 1 or fine.power * order**2 < 6 * coarse.power
                if fading and self.is_harmonic(fine, [coarse]):
                    return other
                comb = fine.kind == "planes" and kin > 1  # three scales or more: one profile
                if fine.family == coarse.family and (
                    comb or not self.distinct_scales(fine, coarse)
                ):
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
        apart = (self.has_place, self.anticorrelated, self.is_elsewhere, self.is_surface)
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
        vast = self.size(group) > _VAST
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
        if share < _FAINT:
            return False
        filler = grains and (self.size(group) > 0.5 or contrast < _FILLER)
        lattice = share < 0.3 and self.is_harmonic(group.lead, [other.lead for other in stronger])
        return (
            (share >= _STRONG[group.lead.kind] and not (filler or lattice))
            or self.is_elsewhere(group, stronger)
            or self.is_surface(group, stronger)
            or self.has_place(group, stronger)
            or (self.anticorrelated(group, stronger) and self.on_seams(group, stronger) < 0.5)
        )

    def is_elsewhere(self, group: Group, stronger: list[Group]) -> bool:
        """Whether a faint group is here and there, but neither on the others nor on their edges."""
        grains = group.lead.kind == "grains"
        slab = self.table.resolution.max() > 4 * self.table.resolution.min()  # its faces leak too
        room = self.size(group) < 0.2 and self.variation(together(stronger)) > _CONFINED
        return (
            not slab
            and group.power > 0.02 * together(stronger).power
            and self.contrast(group) > (1.8 if room else 2 if grains else 3)
            and self.variation(group) > (0.48 if grains or room else 0.6)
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
            and not self.is_harmonic(group.lead, [other.lead for other in stronger])
        )

    def is_streaks(self, group: Group, under: Group) -> bool:
        """Whether it is a thin ridge over grains, everywhere: then a low contrast is no chance."""
        return (
            under.lead.kind == "grains"
            and group.power > 0.03 * under.power
            and self.contrast(group) > 2
            and self.variation(group) < _EVEN
            and is_ridge(self.table, group.members)
        )

    def crosses(self, group: Group, grains: Group) -> bool:
        """Whether it is sheets or streaks over a felt, and no part of it.

        A family of thin fibres is a ridge too, but a low one, and the grains follow it.
        """
        foreign = self.contrast(group) > 5 or self.likeness(group, [grains]) < 0.1
        return group.lead.kind == "planes" or (foreign and self.is_streaks(group, grains))

    def is_surface(self, group: Group, stronger: list[Group]) -> bool:
        """Whether it is a lone flat face: a thin ridge of many scales, away from the rest."""
        return (
            group.lead.kind == "planes"
            and group.power > 0.1 * stronger[0].power
            and self.size(group) < _VAST
            and self.contrast(group) > 2
            and max(self.likeness(group, [other]) for other in stronger) < 0.5
            and is_ridge(self.table, group.members)
        )
