"""From candidates to patterns: the steps that merge, keep and link them."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..spectral.envelopes import Envelopes
from ..spectral.logpolar import LogPolar
from . import felt
from . import thresholds as t
from .candidates import Candidate
from .evidence import Group, together
from .hierarchy import levels
from .rules import Rules

Matrix = Callable[[np.ndarray, Sequence[tuple[float, ...] | None], np.ndarray], np.ndarray]
"""The distances between a stack of maps, given their directions and a mask."""


def join(
    table: LogPolar,
    candidates: Sequence[Candidate],
    maps: Envelopes,
    matrix: Matrix,
    count: int | None,
) -> list[list[Candidate]]:
    """The candidates of each pattern: up to `count` patterns, or else as many as show."""
    rules = Rules(table, maps.mask)
    groups = [Group([c], local) for c, local in zip(candidates, maps.power, strict=True)]
    patterns = _patterns(rules, groups, matrix, count)
    if felt.suspected(rules, groups):
        shown = _patterns(rules, groups, matrix, None) if count else patterns
        if found := _as_felt(rules, groups, shown, count):
            return found
    return [pattern.members for pattern in patterns]


def _as_felt(
    rules: Rules, groups: list[Group], shown: list[Group], count: int | None
) -> list[list[Candidate]]:
    """A felt's families, then the sheets and streaks that cross it. Nothing if it is no felt."""
    grains = next(group for group in groups if group.lead.kind == "grains")
    crossing = [p.members for p in shown if rules.crosses(p, grains)]
    parts = [group for group in groups if not any(group.lead in members for members in crossing)]
    leaked = sum(part.power for part in parts) < t.FELT_POWER * together(groups).power
    if leaked or (count and count <= len(crossing)):
        return []
    families = felt.families(rules, parts, count and count - len(crossing))
    return [[family] for family in families] + crossing if families else []


def _patterns(rules: Rules, groups: list[Group], matrix: Matrix, count: int | None) -> list[Group]:
    groups = [replace(group) for group in groups]
    for rule in (rules.fundamental, rules.host, rules.stretched):
        groups = _merge(groups, rule, count or 1)
    groups = [group for group in groups if not rules.is_blur(group, groups)]
    kept = [group for i, group in enumerate(groups) if rules.counts(group, groups[:i])]
    sharp = [g for i, g in enumerate(groups) if g not in kept and rules.is_sharp(g, groups[:i])]
    crossings = [g for g in groups if g not in kept and rules.is_intermodulation(g.lead, kept)]
    if len(sharp) <= 2:  # more are the lattice of a weave
        kept = [group for group in groups if group in kept + sharp and group not in crossings]
    faint = [group for group in groups if group not in kept]
    while count and faint and len(kept) < count:
        kept.append(faint.pop(0))
    patterns = _link(rules, kept, matrix, count)
    for group in faint:  # what a pattern leaks is part of its layer
        if group.lead.kind != "grains" and (home := rules.host(group, patterns, t.LEAKED)):
            home.take(group)
        elif group in crossings:
            next(p for p in patterns if any(c.kind == "planes" for c in p.members)).take(group)
    return patterns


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


def _are_skew(a: Candidate, b: Candidate) -> bool:
    if not a.kind == b.kind == "fibres":
        return False
    return bool(abs(np.dot(a.shape.direction or 0, b.shape.direction or 0)) < np.cos(t.SKEW))


def _link(rules: Rules, groups: list[Group], matrix: Matrix, count: int | None) -> list[Group]:
    """Join groups by the distance between their envelopes, with average linkage."""
    if len(groups) < 2:
        return groups
    amplitudes = np.sqrt([group.local for group in groups])
    directions = [g.lead.shape.direction if g.lead.kind == "planes" else None for g in groups]
    distances = matrix(amplitudes, directions, rules.mask)
    cut = _cut(amplitudes, directions, rules.mask, matrix)
    never = 4 * max(cut, distances.max()) * len(groups) ** 2
    for i, j in itertools.combinations(range(len(groups)), 2):
        a, b = groups[i], groups[j]
        flat = min(rules.variation(a), rules.variation(b)) < t.FLAT
        if (
            flat
            or _are_skew(a.lead, b.lead)
            or (count is None and rules.has_place(b, [a], t.UNLINKED))
        ):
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


def _cut(
    amplitudes: np.ndarray,
    directions: list[tuple[float, ...] | None],
    mask: np.ndarray,
    matrix: Matrix,
) -> float:
    """The distance, of whichever kind, between maps like these of correlation `ALIKE`."""
    distances = []
    for amplitude, direction in zip(amplitudes[:3], directions, strict=False):
        own = amplitude[mask] - amplitude[mask].mean()
        other = np.roll(own, round(len(own) * 0.382))
        other = other - own * (own @ other) / (own @ own + 1e-30)
        other *= np.sqrt((1 - t.ALIKE**2) * (own @ own) / (other @ other + 1e-30))
        alike = amplitude.copy()
        alike[mask] = t.ALIKE * own + other
        alike[mask] += amplitude[mask].min() - alike[mask].min()
        distances.append(matrix(np.stack([amplitude, alike]), [direction] * 2, mask)[0, 1])
    return float(np.median(distances))
