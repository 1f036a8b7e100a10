"""The layer of streaks: thin, straight, and of every width, so that they overlap all else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..._core.arrays import Array, namespace
from ..._core.scan import Scan
from ..._ops.fourier import cosine_radii, cosine_transform, fast_length
from ..._ops.grid import blank, corner
from ..._ops.inpaint import extend, inpaint
from ...spectral.field import Field, prepare
from ...spectral.spectrum import Spectrum, restore
from ...spectral.transfer import RadialGain, TransferFunction
from ..destriper import Destriper
from ..lines import Lines
from ..projection import Projection
from .edges import edges

ROUNDS = 2
_EXTENSIONS = 4


@dataclass(frozen=True, eq=False)
class StreakFilters(Destriper):
    """Two filters in a row.

    Wide streaks are hidden under the image's own long waves, most of which come from its edges. So
    the edges go first, by the share `unedge`. Of what is left, the layer takes `share`: of the
    profile along `direction` if the streaks run the whole length, and else of the spectrum.
    """

    unedge: RadialGain
    share: RadialGain | TransferFunction

    def layer(self, scan: Scan) -> Array:
        """The streaks and the edges under them are estimated by turns."""
        field = prepare(scan, degree=0)
        along = Projection(field, self.direction, self.fibres) if self.whole else None
        rest = field.values
        for _ in range(ROUNDS):
            outlines = edges(field.values - take(rest, field, self.share, along), field.mask)
            rest = field.values - edge_part(outlines, field.spacing, self.unedge)
        return restore(take(rest, field, self.share, along), field)


def take(
    values: Array, field: Field, share: RadialGain | TransferFunction, along: Projection | None
) -> Array:
    """The `share` of the profile of `values` seen `along` the streaks, or of their spectrum."""
    if isinstance(share, TransferFunction):
        return _carried_on(values, field, share)
    assert along is not None
    return along.spread(shared(along.mean(values), along.lines, share))


def shared(profile: np.ndarray, lines: Lines, share: RadialGain) -> np.ndarray:
    """The streaks' `share` of a profile."""
    return cosine_transform(cosine_transform(profile) * share(lines.radii()), inverse=True)


def _carried_on(values: Array, field: Field, share: TransferFunction) -> Array:
    """Filter `values`, carrying the streaks on past the borders so that they keep their ends."""
    size = [n if n == 1 else fast_length(n + n // 4) for n in field.shape]
    inner, layer = corner(field.shape), blank("zeros", (values.shape[0], *size), "float32", values)
    xp = namespace(values)
    for _ in range(_EXTENSIONS):
        rest = values - layer[inner]
        if field.mask is not None:
            weight = xp.astype(field.mask, xp.float32)
            rest *= weight
            inpaint(rest, weight)
        whole = replace(field, values=extend(rest, size, field.spacing) + layer)
        layer = share.times(Spectrum.of(whole, reach=None)).inverse()
    return layer[inner]


def edge_part(outlines: Array, spacing: Sequence[float], share: RadialGain) -> Array:
    """That `share` of an image's `edges`, as an image."""
    return cosine_transform(outlines * share(cosine_radii(outlines, spacing)), inverse=True)
