"""Candidates for patterns: the rings, peaks and round part of a power spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..spectral import mixture
from ..spectral.background import Background
from ..spectral.logpolar import LogPolar
from . import thresholds as t
from .lobes import initial_lobes, scales
from .measure import Shape, measure, octaves


@dataclass(frozen=True, eq=False)
class Candidate:
    kind: str
    """``"planes"``, ``"fibres"`` or ``"grains"``."""
    weight: np.ndarray
    """Its share of each cell's power."""
    power: float
    """Its share of the field's power, as far as the field resolves it."""
    shape: Shape
    family: int
    """Shared by the pieces of one ring or peak that was cut by radius."""
    widths: np.ndarray
    """How far its directions spread at each radius, in radians."""


def candidates(table: LogPolar, kept: float) -> list[Candidate]:
    """The candidates, strongest first, in a field with the share `kept` of a scan's variance."""
    background = Background.of(table)
    lobes = initial_lobes(background)
    model = mixture.fit(table, lobes, background.low)
    total = model.total
    grains = np.broadcast_to(background.above_noise(model.floor)[:, None], total.shape)
    parts = [("grains", grains, -1, np.full(len(total), np.pi / 2))]
    parts += [
        (lobe.kind, level, lobe.family, widths)
        for lobe, level, widths in zip(lobes, model.levels, model.widths, strict=True)
    ]
    profiles = [(part[1] / total * table.resolved).sum(1) for part in parts]
    least = t.FAINTEST * max(profile.sum() for profile in profiles)
    found = []
    for (kind, level, family, widths), profile in zip(parts, profiles, strict=True):
        for rows in [profile >= 0] if kind == "planes" else scales(profile, least):
            if (power := float(profile[rows].sum())) > least:
                weight = level * rows[:, None] / total
                shape = measure(table, kind, weight)
                shading = (
                    shape.wavelength * table.resolution.min() > 1 / 3 and power * kept < t.SHADING
                )
                if not shading:
                    found.append(Candidate(kind, weight, power, shape, family, widths))
    return sorted(found, key=lambda candidate: -candidate.power)


def divide(table: LogPolar, patterns: list[list[Candidate]]) -> list[list[Candidate]]:
    """Make one more pattern, by cutting the strongest into its coarser and its finer half."""
    members = max(patterns, key=lambda members: sum(member.power for member in members))
    lead, weight = members[0], np.sum([member.weight for member in members], axis=0)
    profile = (weight * table.resolved).sum(1)
    coarse = np.clip((profile.sum() / 2 - profile.cumsum()) / np.maximum(profile, 1e-30) + 1, 0, 1)
    halves = [weight * share[:, None] for share in (coarse, 1 - coarse)]
    return [other for other in patterns if other is not members] + [
        [replace(lead, weight=half, power=profile.sum() / 2, shape=measure(table, lead.kind, half))]
        for half in halves
    ]


def sharpened(found: list[Candidate]) -> np.ndarray:
    """Each candidate's weights, cut back where another leads, so that it shows its own place."""
    weights = np.array([candidate.weight for candidate in found])
    rivals = np.maximum(weights.max(0), 1 - weights.sum(0))
    return weights * (weights / rivals) / np.sqrt(rivals)


def is_ridge(table: LogPolar, members: Sequence[Candidate]) -> bool:
    lead = members[0]
    low, high = octaves(table, np.sum([member.weight for member in members], axis=0))
    thin = np.interp(2**high, table.radii, lead.widths) < t.THIN_RIDGE[table.sphere.ndim]
    return bool(lead.kind != "grains" and thin and high - low > t.RIDGE_OCTAVES)
