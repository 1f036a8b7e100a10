"""The layer of streaks: thin, straight, and of every width, so that they overlap all else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .._array import Array, is_numpy, namespace
from ._grid import blank, corner, fast_length
from .borders import extend, fill
from .edges import cosine_radii, cosine_transform, edges
from .field import Field
from .lines import Lines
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

    def __call__(self, radius: Array) -> Array:
        xp, knots = namespace(radius), np.log(self.radii).tolist()
        at = xp.log(xp.clip(radius, min=float(self.radii[0])))
        if is_numpy(radius):
            return np.interp(at, knots, self.gains).astype(np.float32)
        rises = zip(pairwise(knots), np.diff(self.gains).tolist(), strict=True)
        start = xp.full_like(at, float(self.gains[0]))
        return sum((rise * xp.clip((at - a) / (b - a), 0.0, 1.0) for (a, b), rise in rises), start)


@dataclass(frozen=True, eq=False)
class Streaks:
    """Two filters in a row.

    Wide streaks are hidden under the image's own long waves, most of which come from its edges. So
    the edges go first, by the share `unedge`. Of what is left, the layer takes `share`: a `Curve`
    of the profile along `direction` if the streaks run the whole length, else of the spectrum.
    """

    direction: tuple[float, ...]
    fibres: bool
    unedge: Curve
    share: Curve | Weights

    @property
    def whole(self) -> bool:
        """Whether they run the whole length."""
        return isinstance(self.share, Curve)

    def layer(self, field: Field) -> Array:
        """The streaks of `field`. Each round finds the edges under the last one's layer."""
        along = Projection(field, self.direction, self.fibres) if self.whole else None
        layer = take(field.values, field, self.share, along)
        for _ in range(ROUNDS):
            outlines = edges(field.values - layer, field.inside)
            rest = field.values - edge_part(outlines, field.spacing, self.unedge)
            layer = take(rest, field, self.share, along)
        return layer


def take(values: Array, field: Field, share: Curve | Weights, along: Projection | None) -> Array:
    """The `share` of the profile of `values` seen `along` the streaks, or of their spectrum."""
    if isinstance(share, Weights):
        return _carried_on(values, field, share)
    assert along is not None
    return along.spread(shared(along.mean(values), along.lines, share))


def shared(profile: np.ndarray, lines: Lines, share: Curve) -> np.ndarray:
    """The streaks' `share` of a profile."""
    return cosine_transform(cosine_transform(profile) * share(lines.radii()), inverse=True)


def _carried_on(values: Array, field: Field, share: Weights) -> Array:
    """Filter `values`, carrying the streaks on past the borders so that they keep their ends."""
    size = [n if n == 1 else fast_length(n + n // 4) for n in field.shape]
    inner, layer = corner(field.shape), blank("zeros", (values.shape[0], *size), "float32", values)
    xp = namespace(values)
    for _ in range(_EXTENSIONS):
        rest = values - layer[inner]
        if field.inside is not None:
            weight = xp.astype(field.inside, xp.float32)
            rest *= weight
            fill(rest, weight)
        whole = replace(field, values=extend(rest, size, field.spacing) + layer)
        layer = share.times(Spectrum.of(whole, reach=None)).inverse()
    return layer[inner]


def edge_part(outlines: Array, spacing: Sequence[float], share: Curve) -> Array:
    """That `share` of an image's `edges`, as an image."""
    return cosine_transform(outlines * share(cosine_radii(outlines, spacing)), inverse=True)
