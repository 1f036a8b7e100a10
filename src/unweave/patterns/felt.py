"""The fibre families of a felt: separate fibres, of finite length, that run several ways.

Each fibre puts a ring of power in the spectrum. Many rings overlap into a round floor, which passes
for grains. So the power by direction is deconvolved into rings, as is done in diffusion MRI, and
the peaks of the resulting distribution of axes are the families.
"""

from collections.abc import Sequence

import numpy as np

from ..spectral.background import Background
from ..spectral.logpolar import LogPolar
from ..spectral.sphere import Sphere
from . import thresholds as t
from .candidates import Candidate
from .evidence import Evidence, Group, together
from .measure import Shape, measure

Peak = tuple[np.ndarray, float]
"""A family's axis, and its share of the fibres."""

_ROUNDS = 60


def suspected(evidence: Evidence, groups: Sequence[Group]) -> bool:
    """Whether there are both grains and rings in some strength."""
    grains, rings = _of_kind(groups, "grains"), _of_kind(groups, "fibres")
    if not (grains and rings):
        return False
    floor = together(grains)
    if floor.lead.shape.wavelength * evidence.table.resolution.max() > t.THIN_STACK:
        return False
    return t.FEWEST_GRAINS < floor.power / together(rings).power < t.MOST_GRAINS


def families(evidence: Evidence, parts: Sequence[Group], most: int | None) -> list[Candidate]:
    """Share the power of `parts` among up to `most` families of fibres, if they make a felt.

    They do if the grains have no place but on the fibres, or if they dissolve into more rings.
    """
    if not suspected(evidence, parts):
        return []
    table, sphere, weight = evidence.table, evidence.table.sphere, together(parts).weight
    grains, rings = together(_of_kind(parts, "grains")), _of_kind(parts, "fibres")
    gradient = _gradient(table)
    power = (gradient * weight).sum(0)
    if not power.any():
        return []
    density = _deconvolved(sphere, power)
    peaks = _peaks(sphere, density)
    floor = (gradient * grains.weight).sum(0) @ sphere.area / (power @ sphere.area)
    strays = np.median(sphere.smooth(density, 5.0))  # sheets are no sum of rings, and leave none
    shares = [share for _, share in peaks]
    dissolved = sum(shares[1:]) > t.SEVERAL and t.STRAYS * floor < strays < t.DISSOLVED * floor
    apart = evidence.has_place(grains, rings) or evidence.likeness(grains, rings) < t.ON_FIBRES
    return _shared(table, weight, peaks[:most]) if peaks and (dissolved or not apart) else []


def _of_kind(groups: Sequence[Group], kind: str) -> list[Group]:
    return [group for group in groups if group.lead.kind == kind]


def _shared(table: LogPolar, weight: np.ndarray, peaks: list[Peak]) -> list[Candidate]:
    """Each cell's `weight`, divided among the families as their rings reach it."""
    widths = np.hypot(t.FAMILY_WIDTH, 0.5 * table.resolution.max() / table.radii)[:, None]
    levels = np.array([share * _ring(table.sphere.nodes @ axis, widths) for axis, share in peaks])
    shares = weight * levels / levels.sum(0)
    return [
        Candidate(
            kind="fibres",
            weight=own,
            power=float((own * table.resolved).sum()),
            shape=Shape.along(axis, measure(table, "grains", own).wavelength),
            family=i,
            widths=np.full(len(widths), t.FAMILY_WIDTH),
        )
        for i, (own, (axis, _)) in enumerate(zip(shares, peaks, strict=True))
    ]


def _ring(cosine: np.ndarray, width: np.ndarray | float) -> np.ndarray:
    """The mixture's lobe for fibres, at that `cosine` to their axis."""
    return (1 + cosine**2 / (6 * width**2)) ** -3


def _gradient(table: LogPolar) -> np.ndarray:
    """Each cell's squared gradient above the noise, at the scales that the grid holds every way."""
    background = Background.of(table)
    whole = (table.radii < 0.35 * table.sampling.min()) & (table.radii > 2 * table.resolution.max())
    level = np.maximum(background.total - background.noise, 0)
    return (whole * table.radii**2 * background.volume.sum(1))[:, None] * level


def _deconvolved(sphere: Sphere, power: np.ndarray) -> np.ndarray:
    """The density of axes, of mean 1, whose rings add up to `power`: by Richardson and Lucy."""
    area = sphere.area.astype(np.float32)
    rings = _ring(sphere.cosines, float(t.RING))
    rings /= (rings @ area)[:, None]
    seen, density = (area * power / (area @ power)).astype(np.float32), np.ones_like(area)
    for _ in range(_ROUNDS):
        density *= rings @ (seen / ((density * area) @ rings))
    return density


def _peaks(sphere: Sphere, density: np.ndarray) -> list[Peak]:
    """The families, largest first."""
    left = density * sphere.area
    found: list[Peak] = []
    while True:
        cosines = sphere.cosines[sphere.spread(left, 7.0).argmax()]
        shares = left * (cosines > np.cos(t.CONE))
        if shares.sum() <= t.FAMILY:
            return sorted(found, key=lambda peak: -peak[1])
        axis = np.linalg.eigh((sphere.nodes.T * shares) @ sphere.nodes)[1][:, -1]
        found.append((axis, float(shares.sum())))
        left = left * (cosines < np.cos(1.4 * t.CONE))  # its flanks are no family
