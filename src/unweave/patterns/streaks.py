"""The exact direction of a pattern that is streaks: a thin ridge in the spectrum."""

from dataclasses import replace

import numpy as np

from .._core.scan import Scan
from .._ops.fourier import cosine_radii, cosine_transform
from ..spectral.field import Field, prepare
from ..spectral.logpolar import periodogram
from ..spectral.spectrum import Spectrum, multiplicity
from ..spectral.transfer import RadialGain, TransferFunction
from ..stripes.destriper import Destriper
from ..stripes.projection import Projection

_CHANGE = 0.03  # of their power: streaks that change less along their length run the whole of it


def aligned(
    scan: Scan, rough: TransferFunction, direction: tuple[float, ...], fibres: bool
) -> Destriper:
    """For the streaks of about that `direction`, of which `rough` gives a first idea."""
    field = prepare(scan, degree=0)
    radius = cosine_radii(field.values, field.spacing)
    fine = cosine_transform(rough.times(Spectrum.of(field, reach=np.inf)).inverse())
    fine *= (radius / (radius + 0.25 / min(field.spacing))) ** 2  # the image has least power there
    streaks, exact = cosine_transform(fine, inverse=True), direction
    if field.mask is not None:
        streaks *= field.mask
    for _ in range(4):
        exact = Projection(field, exact, fibres).aligned(streaks)
    whole = Projection(field, exact, fibres).change(streaks) < _CHANGE
    return Destriper(exact if whole else direction, fibres, whole)


def kept(scan: Scan, streaks: Destriper, rough: TransferFunction) -> RadialGain:
    """The share that the layer of `streaks` has, at each scale, of the power under `rough`."""

    def power(part: Field) -> tuple[np.ndarray, np.ndarray]:
        seen = periodogram(part)
        squares = (np.abs(seen.half) ** 2 * multiplicity(seen.size[-1])).sum(dtype=float)
        return seen.table.radii, seen.table.power * squares * part.scale**2

    layer = replace(scan, data=streaks.layer(scan), original=None)
    (radii, own), (_, whole) = (power(prepare(each, degree=0)) for each in (layer, scan))
    return RadialGain(radii, np.minimum(own.sum(1) / ((rough.at(radii) * whole).sum(1) + 1e-30), 1))
