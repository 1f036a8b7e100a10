"""What is said of a pattern once its part of the spectrum is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..spectral.loggabor import Band, factors
from ..spectral.logpolar import LogPolar
from ..spectral.transfer import RadialGain, TransferFunction
from ..stripes.destriper import Destriper
from . import thresholds as t
from .candidates import Candidate
from .measure import extrusion, measure, scatter


@dataclass(frozen=True, eq=False)
class FittedPattern:
    """A pattern as a model keeps it: free of any one image's grid."""

    kind: str
    direction: tuple[float, ...] | None
    wavelength: float
    bands: tuple[Band, ...]
    weights: TransferFunction
    """Its share of each frequency."""
    destriper: Destriper | Callable[[], Destriper] | None = None
    """For streaks, the filters that give a cleaner layer, or what fits them on first use."""

    @property
    def streaks(self) -> Destriper | None:
        return self.destriper() if callable(self.destriper) else self.destriper


def from_candidates(
    table: LogPolar, members: Sequence[Candidate], bands: Sequence[Band]
) -> FittedPattern:
    """The first of `members` gives the kind and direction, and its fundamental the wavelength."""
    lead = members[0]
    kin = [member for member in members if member.family == lead.family]
    waves = [
        c for c in kin if c.shape.purity > t.WAVE_PURITY and c.power > t.WAVE_SHARE * lead.power
    ]
    waves = [c for c in waves if c is lead or c.shape.wavelength * table.resolution.min() < 1 / 8]
    whole = np.sum([c.weight for c in kin], axis=0)
    shape = measure(table, lead.kind, whole) if len(kin) > 1 else lead.shape
    wavelength = max((c.shape.wavelength for c in waves), default=shape.wavelength)
    weight = np.minimum(np.sum([member.weight for member in members], axis=0), 1)
    own = _own_bands(table, bands, weight)
    weights = TransferFunction(weight.astype(np.float32), float(table.radii[0]))
    if lead.kind == "grains" and table.sphere.ndim == 3 and (axis := extrusion(table, weight)):
        return FittedPattern("fibres", axis, wavelength, own, weights)
    return FittedPattern(_name(lead.kind, table), shape.direction, wavelength, own, weights)


def stands_clear(table: LogPolar, ridge: FittedPattern) -> bool:
    """Whether most of its power is at short waves, and far above the image's own there."""
    gain, short = ridge.weights.table, table.radii > t.SHORT_WAVES * table.resolution.min()
    return bool((gain**2 * table.power)[short].sum() > t.CLEAR_RIDGE * (gain * table.power).sum())


def with_streaks(
    table: LogPolar,
    template: FittedPattern,
    streaks: Destriper,
    kept: RadialGain,
    bands: Sequence[Band],
) -> FittedPattern:
    """A pattern whose layer is that of `streaks`, which has the share `kept` of its power.

    Where that layer is a small part of it, the pattern is the image's own, and stays as it was.
    """
    weight = template.weights.table * kept(table.radii)[:, None]
    if (weight * table.power).sum() < t.STREAKED * (template.weights.table * table.power).sum():
        return template
    wavelength = measure(table, "fibres" if streaks.fibres else "planes", weight).wavelength
    own, weights = _own_bands(table, bands, weight), replace(template.weights, table=weight)
    return replace(template, wavelength=wavelength, bands=own, weights=weights, destriper=streaks)


def from_bands(table: LogPolar, clusters: Sequence[Sequence[Band]]) -> list[FittedPattern]:
    """Each cluster of bands gets the frequencies where its bands' gain leads the others'."""
    gains = []
    for cluster in clusters:
        radial, angular, (scale, turn) = _terms(table, cluster)
        gains.append(radial[scale].T @ angular[turn])
    found = []
    for cluster, gain in zip(clusters, gains, strict=True):
        weight = gain / np.maximum(np.sum(gains, axis=0), 0.25)
        least, *_, most = scatter(table, weight * (table.resolved + 0.01 * table.power))[0]
        kind = "planes" if most > t.PLANAR else "fibres" if least < t.LINEAR else "grains"
        shape = measure(table, kind, weight)
        weights = TransferFunction(weight.astype(np.float32), float(table.radii[0]))
        name = _name(kind, table)
        found.append(FittedPattern(name, shape.direction, shape.wavelength, (*cluster,), weights))
    return found


def _name(kind: str, table: LogPolar) -> str:
    return kind if kind != "planes" else "stripes" if table.sphere.ndim == 2 else "sheets"


def _terms(
    table: LogPolar, bands: Sequence[Band]
) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """The squared `factors` by row and by column. A column holds two opposite directions."""
    radial, _, pairs = factors(bands, [table.radii, *np.zeros((table.sphere.ndim - 1, 1))])
    angular = sum(factors(bands, list(sign * table.sphere.nodes.T))[1] ** 2 for sign in (1, -1))
    return radial**2, np.asarray(angular), pairs


def _own_bands(table: LogPolar, bands: Sequence[Band], weight: np.ndarray) -> tuple[Band, ...]:
    """The bands that find most of a pattern in its layer, and least of what its neighbours leak."""
    radial, angular, pairs = _terms(table, bands)
    layer = weight**2 * (table.resolved + 0.01 * table.power)
    own, whole = ((radial @ power @ angular.T)[pairs] for power in (weight * layer, layer))
    score = own * (own / np.maximum(whole, 1e-300)) ** 4
    return tuple(
        band for band, s in zip(bands, score, strict=True) if s > t.BAND_SHARE * score.max()
    )
