"""The layer of streaks: thin, straight, and of every width, so that they overlap all else."""

from dataclasses import dataclass, replace

import numpy as np

from ._grid import corner, fast_length
from .borders import extend, fill
from .edges import cosine_radii, cosine_transform, edges
from .field import Field
from .profile import Projection
from .spectrum import Spectrum
from .weights import Weights

ROUNDS = 2
_EXTENSIONS = 4


@dataclass(frozen=True, eq=False)
class Curve:
    """A gain as a function of physical frequency, linear in its logarithm between `radii`."""

    radii: np.ndarray
    gains: np.ndarray

    def __call__(self, radius: np.ndarray) -> np.ndarray:
        at = np.log(np.maximum(radius, self.radii[0]))
        return np.interp(at, np.log(self.radii), self.gains).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Streaks:
    """Two filters in a row. On the host.

    Wide streaks are hidden under the image's own long waves, most of which come from its edges. So
    the edges go first, by the share `unedge`. Of what is left, the layer takes `share`: a `Curve`
    of the profile along `direction` if the streaks run the whole length, else of the spectrum.
    """

    direction: tuple[float, ...]
    fibres: bool
    unedge: Curve
    share: Curve | Weights

    def layer(self, field: Field) -> np.ndarray:
        """The streaks of `field`. Each round finds the edges under the last one's layer."""
        whole = isinstance(self.share, Curve)
        lines = Projection(field, self.direction, self.fibres) if whole else None
        layer = take(field.values, field, self.share, lines)
        for _ in range(ROUNDS):
            rest = without_edges(field, edges(field.values - layer, field), self.unedge)
            layer = take(rest, field, self.share, lines)
        return layer


def take(
    values: np.ndarray, field: Field, share: Curve | Weights, lines: Projection | None
) -> np.ndarray:
    """The `share` of the profile of `values` along `lines`, or of their spectrum."""
    if isinstance(share, Weights):
        return _carried_on(values, field, share)
    assert lines is not None
    waves = cosine_transform(lines.mean(values)) * share(lines.radii())
    return lines.spread(cosine_transform(waves, inverse=True))


def _carried_on(values: np.ndarray, field: Field, share: Weights) -> np.ndarray:
    """Filter `values`, carrying the streaks on past the borders so that they keep their ends."""
    size = [n if n == 1 else fast_length(n + n // 4) for n in field.shape]
    inner, layer = corner(field.shape), np.zeros((len(values), *size), np.float32)
    for _ in range(_EXTENSIONS):
        rest = values - layer[inner]
        if field.inside is not None:
            rest *= field.inside
            fill(rest, field.inside.astype(np.float32))
        whole = replace(field, values=extend(rest, size, field.spacing) + layer)
        layer = share.times(Spectrum.of(whole, reach=None)).inverse()
    return layer[inner]


def without_edges(field: Field, outlines: np.ndarray, share: Curve) -> np.ndarray:
    return field.values - cosine_transform(outlines * share(cosine_radii(field)), inverse=True)
