"""How finely a pattern's energies must be sampled, read from its filters and not from a scan.

So each block of a scan samples them at the very points where the whole would.
"""

from collections.abc import Sequence

import numpy as np

from .._ops.grid import PERIOD
from .loggabor import Band, factors
from .sphere import sphere
from .transfer import TransferFunction

_POINTS = 12.0  # to the reciprocal of a response's root-mean-square bandwidth
_CONTRAST = 1e3  # the most that a weight is taken to say of a pattern's power over the rest's


def densities(
    bands: Sequence[Band], weights: TransferFunction, spacing: Sequence[float], own: bool
) -> dict[float, np.ndarray]:
    """For each wavelength of `bands`, the points a voxel that its energies need along each axis.

    A Wiener gain W says that the power is 1 / (1 − W) times the rest's, which is taken as white.
    The bands filter the pattern's `own` layer, or else an image that may hold anything.
    """
    directions, ndim = sphere(len(spacing)), len(spacing)
    radii = weights.radii
    nodes = np.concatenate([directions.nodes, -directions.nodes]) * spacing
    gain = np.tile(weights.table, 2) if own else np.ones((len(radii), len(nodes)), np.float32)
    power = gain**2 / (1 + 1 / _CONTRAST - gain) * np.tile(directions.area, 2)
    power *= (radii[:, None] * np.abs(nodes).max(1) <= 0.5) * (radii[:, None] / radii[-1]) ** ndim
    radial, _, (scale, turn) = factors(bands, [radii, *np.zeros((ndim - 1, 1))])
    angular = factors(bands, list((nodes / spacing).T))[1] ** 2
    total, first, second = (
        np.einsum("bd,bd,da->ba", ((radial**2 * radii**k) @ power)[scale], angular[turn], nodes**k)
        for k in range(3)
    )
    total = np.maximum(total, 1e-300)
    widths = np.sqrt(np.maximum(second / total - (first / total) ** 2, 0))
    few = max(24 / len(bands), 1) ** 0.3  # few bands do not smooth each other's cusps
    needs = np.clip(np.ceil(_POINTS * few * widths * PERIOD), 1, PERIOD)
    needs[needs == 7] = PERIOD  # no quick transform has that factor
    lengths = np.array([band.wavelength for band in bands])
    return {length: needs[lengths == length].max(0) / PERIOD for length in sorted(set(lengths))}
