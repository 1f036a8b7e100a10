"""A power table as a sum of lobes on a round floor, fitted by expectation-maximisation.

The mean power at radius ρ and direction d is g(ρ) + Σ a(ρ) (1 + θ² / 6w²)⁻³. θ is the chord from
d to a lobe's axis (planes) or to its equator (fibres). The width w² = σ² + ω² / ρ² has a part for
directions that wander, and one for a pattern's finite extent, which is at least the image's own.
The heavy tail is what the edge of a region leaks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .logpolar import LogPolar

_ROUNDS = 12
_WIDEST = np.radians(20) ** 2  # beyond this a lobe could pass for the floor
_BLUR = 0.55  # bins: the width that the taper and the table give a perfect wave


@dataclass(frozen=True, eq=False)
class Lobe:
    kind: str
    """``"planes"`` or ``"fibres"``."""
    axis: np.ndarray
    profile: np.ndarray
    """Its power at each radius."""
    rows: np.ndarray
    """The radii that it may have."""
    family: int
    """Shared by the pieces of one peak that was cut by radius."""
    narrowest: float = 0.0
    """The least width that it may take, in radians."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """Mean power a frequency bin: of the floor by radius, and of each lobe by cell."""

    floor: np.ndarray
    levels: np.ndarray
    widths: np.ndarray
    """w in radians, for each lobe and radius, without the blur of the table and the taper."""

    @property
    def total(self) -> np.ndarray:
        return np.maximum(self.levels.sum(0) + self.floor[:, None], 1e-30)


def fit(table: LogPolar, lobes: Sequence[Lobe], floor: np.ndarray) -> Mixture:
    """Refine `lobes`, and a first guess at the `floor`."""
    f4 = np.float32
    power, count = table.power.astype(f4), table.count.astype(f4)
    shell = np.maximum(count.sum(1), 1e-20)
    if not lobes:
        return Mixture(power.sum(1) / shell, np.zeros((0, *power.shape)), np.zeros(0))
    nodes = table.sphere.nodes
    inverse = (table.resolution.min() / table.radii) ** 2  # (one bin / ρ)²
    trust = table.resolved.sum(1) / np.maximum(table.power.sum(1), 1e-30) + 1e-3
    axes = np.array([lobe.axis for lobe in lobes])
    ring = np.array([lobe.kind == "fibres" for lobe in lobes])
    profiles = np.array([lobe.profile / trust + 0.01 * power.sum(1) * lobe.rows for lobe in lobes])
    least = np.array([[lobe.narrowest**2] for lobe in lobes])
    own = np.maximum(np.full(profiles.shape, np.radians(2.0) ** 2), least)
    floor = np.maximum(floor, 0.02 * power.sum(1) / shell).astype(f4)
    for remaining in reversed(range(_ROUNDS)):
        cosine = axes @ nodes.T
        offset = np.where(ring[:, None], cosine**2, np.maximum(2 - 2 * np.abs(cosine), 0)).astype(
            f4
        )
        blur = _blur(table, axes, ring, cosine)
        fixed = own + np.radians(table.sphere.step / 2.5) ** 2
        width = fixed.astype(f4)[..., None] + inverse.astype(f4)[:, None] * blur[:, None]
        closeness = width / (width + offset[:, None] / 6)
        shapes = closeness * closeness * closeness
        room = np.maximum(np.einsum("krd,rd->kr", shapes, count), 1e-20)
        heights = (profiles / room).astype(f4)
        ratio = power / (np.einsum("kr,krd->rd", heights, shapes) + floor[:, None] + f4(1e-30))
        if not remaining:
            break
        # Each lobe's share of the power, and how close to its axis that lies, seen and expected.
        floor *= ratio.sum(1) / shell
        profiles = heights * np.einsum("krd,rd->kr", shapes, ratio).astype(float)
        shapes *= closeness
        seen = heights * np.einsum("krd,rd->kr", shapes, ratio) / np.maximum(profiles, 1e-30)
        expected = np.einsum("krd,rd->kr", shapes, count) / room
        whole = fixed + inverse * blur.mean(1, keepdims=True)
        change = np.clip((1 - seen) / np.maximum(1 - expected, 1e-6), 0.5, 2) ** 2.5
        weight = np.sqrt(profiles * trust * table.radii) * trust * (1 - expected)
        weight *= np.log1p(heights / (floor + 1e-30)).clip(max=7) ** 2  # where it stands clear
        own = np.maximum(_widths(own + whole * (change - 1), weight / whole**2, inverse), least)
        pull = np.einsum("kr,krd->kd", (heights * trust / whole).astype(f4), shapes * ratio)
        vectors = np.linalg.eigh((nodes.T * pull[:, None]) @ nodes)[1]
        axes = np.where(ring[:, None], vectors[..., 0], vectors[..., -1])
    return Mixture(floor.astype(float), heights[..., None] * shapes, np.sqrt(own))


def _blur(table: LogPolar, axes: np.ndarray, ring: np.ndarray, cosine: np.ndarray) -> np.ndarray:
    """The taper's blur in finest bins, squared, along the way from each lobe to each node."""
    ways = table.sphere.nodes - cosine[..., None] * axes[:, None]
    ways = np.where(ring[:, None, None], axes[:, None], ways) ** 2 + 1e-12
    bins = _BLUR * table.resolution / table.resolution.min()
    return (ways.sum(-1) / (ways @ bins**-2.0)).astype(np.float32)


def _widths(wanted: np.ndarray, weight: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """For each lobe, the σ² + ω²·`inverse` nearest to `wanted`, neither term negative."""
    basis = np.stack([np.ones_like(inverse), inverse])
    gram = (basis * weight[:, None]) @ basis.T + 1e-300
    right = (weight * wanted) @ basis.T
    both = np.linalg.solve(gram + 1e-6 * gram * np.eye(2), right[..., None])[..., 0]
    alone = np.maximum(right, 0) / np.diagonal(gram, axis1=1, axis2=2)
    best = alone * np.eye(2)[(alone * right).argmax(1)]
    return np.minimum(np.where((both > 0).all(1, keepdims=True), both, best) @ basis, _WIDEST)
