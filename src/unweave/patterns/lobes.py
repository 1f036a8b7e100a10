"""First guesses at a spectrum's oriented parts: its rings and its peaks."""

from collections.abc import Callable, Sequence

import numpy as np

from ..spectral.background import Background
from ..spectral.mixture import Lobe
from ..spectral.sphere import Sphere
from . import thresholds as t


def initial_lobes(background: Background) -> list[Lobe]:
    """A lobe for each ring of power, which fibres make, and each peak, which planes make."""
    table, volume = background.table, background.volume
    sphere = table.sphere
    # Short waves tell directions better, and count for more than their power here.
    density = volume / sphere.area * (table.radii[:, None] / table.radii[-1])
    rings = _rings(sphere, background.uneven(), density) if sphere.ndim == 3 else []
    ringed = sum((level for _, level in rings), np.zeros_like(volume))
    excess = background.excess(background.typical)
    peaked = np.where(excess > t.UNEVEN_RING * ringed, excess - ringed, 0)

    def saddle(a: int, b: int) -> float:
        return t.SADDLE if sphere.cosines[a, b] > np.cos(t.FAR_APART) else t.FAR_SADDLE

    owners = basins(sphere.smooth((peaked * density).sum(0), 3.0), sphere.neighbours, saddle)
    power = np.bincount(owners, (peaked * volume).sum(0))
    rounded = (background.above_noise(background.low) * volume.sum(1)).sum()
    least = t.FAINTEST * max(power.max(), rounded, *((level * volume).sum() for _, level in rings))
    everywhere = np.ones(len(volume), bool)
    found = [
        Lobe("fibres", axis, (level * volume).sum(1), everywhere, family)
        for family, (axis, level) in enumerate(rings)
    ]
    for top in np.flatnonzero(power > least):
        level = peaked * (owners == top)
        profile = (level * volume).sum(1)
        for rows in scales(profile, least):
            axis = sphere.nodes[sphere.smooth((level * density)[rows].sum(0), 3.0).argmax()]
            found.append(Lobe("planes", axis, profile * rows, rows, len(rings) + int(top)))
    return sorted((f for f in found if f.profile.sum() > least), key=lambda f: -f.profile.sum())[
        : t.MOST_LOBES
    ]


def _rings(
    sphere: Sphere, left: np.ndarray, density: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Peel off great circles of power, and give each one's pole and level."""
    rings: list[tuple[np.ndarray, np.ndarray]] = []
    least = t.FAINTEST * (left * density).sum()
    for _ in range(8):
        score = np.sort((left * density).sum(0)[sphere.circles], axis=1)[
            :, sphere.circles.shape[1] // 4
        ]
        if not score.any():
            break
        top = score.argmax()
        near = sphere.bell(4.0)[top] * (score / score[top]) ** 4
        axis = (near * np.sign(sphere.nodes @ sphere.nodes[top])) @ sphere.nodes
        axis /= np.linalg.norm(axis)
        belts = (np.degrees(np.arcsin(np.minimum(np.abs(sphere.nodes @ axis), 1))) / 3).astype(int)
        levels = np.zeros((len(left), 31))
        for belt in range(15):
            ordered = np.sort(left[:, belts == belt], axis=1)
            levels[:, belt] = ordered[:, ordered.shape[1] // 2]
        ring = np.minimum.accumulate(levels, axis=1)[:, belts]
        if (ring * density).sum() <= least:
            break
        rings.append((axis, ring))
        left = np.maximum(left - 2 * ring, 0)
    return rings


def scales(profile: np.ndarray, least: float) -> list[np.ndarray]:
    """Cut the radii where the power dips between two scales that have the `least` power each."""
    chain = [
        [r for r in (row - 1, row + 1) if 0 <= r < len(profile)] for row in range(len(profile))
    ]
    owners = basins(profile, chain, lambda *_: t.DIP)
    tops = np.flatnonzero(np.bincount(owners, profile) > least)
    if len(tops) < 2:
        return [np.ones(len(profile), bool)]
    nearest = np.abs(owners[:, None] - tops).argmin(1)
    return [nearest == i for i in range(len(tops))]


def basins(
    height: np.ndarray, neighbours: Sequence[Sequence[int]], ratio: Callable[[int, int], float]
) -> np.ndarray:
    """Each node's peak, of those that are `ratio` times as high as the pass to a higher one."""
    heights, peak = height.tolist(), [-1] * len(height)

    def root(node: int) -> int:
        while peak[node] != node:
            node = peak[node]
        return node

    for node in np.argsort(-height, kind="stable")[: np.count_nonzero(height)].tolist():
        above = [other for other in neighbours[node] if peak[other] >= 0]
        tops = {root(other) for other in above} or {node}
        highest = max(tops, key=heights.__getitem__)
        for top in tops:
            if heights[top] < ratio(top, highest) * heights[node]:
                peak[top] = highest
        peak[node] = root(max(above, key=heights.__getitem__)) if above else node
    return np.array([root(node) if peak[node] >= 0 else node for node in range(len(peak))])
