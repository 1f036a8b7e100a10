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
from .candidates import Candidate
from .evidence import Evidence, Group, together
from .measure import Shape, measure, octaves

Peak = tuple[np.ndarray, float]
"""A family's axis, and its share of the fibres."""

_RING = np.radians(4)  # the width of one fibre's ring, at its finer scales
_WIDTH = np.radians(7)  # and that of a family's
_ROUNDS = 60
_CONE = np.radians(18)  # a family's fibres lie this close to its axis
_FAMILY = 0.06  # the least share of the fibres in that cone: an even spread puts 0.049 there
_ORDERED = 0.45  # and the least in all families together
_SEVERAL = 0.18  # and in those after the first, for them to account for the grains
_THIN = 0.7  # of the shortest side: at a longer wavelength, the faces bend grains into rings
_OCTAVES = 1.3  # solid fibres span more than this, and a narrow band has rings by chance
_ON_FIBRES = 0.33  # the correlation of envelopes from which grains lie where the fibres do
_DISSOLVED = 0.8  # of the grains' power: true grains leave more than this in an even spread of axes


def suspected(evidence: Evidence, groups: Sequence[Group]) -> bool:
    """Whether there are both grains and rings in some strength, and not in separate regions."""
    grains, rings = _of_kind(groups, "grains"), _of_kind(groups, "fibres")
    if not (grains and rings):
        return False
    floor = together(grains)
    if floor.lead.shape.wavelength * evidence.table.resolution.max() > _THIN:
        return False
    return 0.2 < floor.power / together(rings).power < 8 and evidence.likeness(floor, rings) > -0.1


def families(evidence: Evidence, parts: Sequence[Group], most: int | None) -> list[Candidate]:
    """Share the power of `parts` among up to `most` families of fibres, if they make a felt.

    They do if the grains have no place but on the fibres, or if they dissolve into more rings.
    """
    if not suspected(evidence, parts):
        return []
    table, sphere, weight = evidence.table, evidence.table.sphere, together(parts).weight
    if np.ptp(octaves(table, weight)) < _OCTAVES:
        return []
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
    dissolved = sum(shares[1:]) > _SEVERAL and 0.4 * floor < strays < _DISSOLVED * floor
    apart = evidence.has_place(grains, rings) or evidence.likeness(grains, rings) < _ON_FIBRES
    is_felt = sum(shares) > _ORDERED and (dissolved or not apart)
    return _shared(table, weight, peaks[:most]) if is_felt else []


def _of_kind(groups: Sequence[Group], kind: str) -> list[Group]:
    return [group for group in groups if group.lead.kind == kind]


def _shared(table: LogPolar, weight: np.ndarray, peaks: list[Peak]) -> list[Candidate]:
    """Each cell's `weight`, divided among the families as their rings reach it."""
    widths = np.hypot(_WIDTH, 0.5 * table.resolution.max() / table.radii)[:, None]
    levels = np.array([share * _ring(table.sphere.nodes @ axis, widths) for axis, share in peaks])
    shares = weight * levels / levels.sum(0)
    return [
        Candidate(
            kind="fibres",
            weight=own,
            power=float((own * table.resolved).sum()),
            shape=Shape.along(axis, measure(table, "grains", own).wavelength),
            family=i,
            widths=np.full(len(widths), _WIDTH),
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
    rings = _ring(sphere.cosines, float(_RING))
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
        shares = left * (cosines > np.cos(_CONE))
        if shares.sum() <= _FAMILY:
            return sorted(found, key=lambda peak: -peak[1])
        axis = np.linalg.eigh((sphere.nodes.T * shares) @ sphere.nodes)[1][:, -1]
        found.append((axis, float(shares.sum())))
        left = left * (cosines < np.cos(1.4 * _CONE))  # its flanks are no family
