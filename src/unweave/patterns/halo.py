"""The halo that a pattern's map needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..spectral import halo
from ..spectral.loggabor import reach
from ..spectral.transfer import TransferFunction
from ..stripes.format1.filters import StreakFilters
from .describe import FittedPattern
from .power import Power

# Root mean square errors at a cut. The greatest error of an energy, over its peak, is up to twice.
_ENERGY = {2: 0.002, 3: 0.0045}
_LAYER = {2: 0.005, 3: 0.015}
_FADING = 0.02
_LEAST = {2: 64, 3: 16}  # voxels
_FAR = {2: 96, 3: 16}  # cells of the coarse copy, which is left what lies further off
_EDGES = {2: 128, 3: 32}  # finest voxels, around the layer of streaks
_LEFT = 0.15  # the share of an error that the coarse copy does not put right
_CELLS = 4  # the shortest wave that the coarse copy holds well


def halo_of(
    template: FittedPattern,
    kind: str,
    own: bool,
    power: Power,
    spacing: Sequence[float],
    cell: float,
) -> tuple[np.ndarray, bool]:
    """In voxels along each axis, and whether a coarse copy with that `cell` must do the rest."""
    ndim, weights = len(spacing), template.weights
    least, far = _LEAST[ndim], _FAR[ndim] * cell / np.array(spacing)
    if kind == "layer" and template.streaks:
        if not isinstance(template.streaks, StreakFilters):  # they have a halo of their own
            return np.zeros(ndim), False
        near, share = _EDGES[ndim] * min(spacing) / np.array(spacing), template.streaks.share
        if isinstance(share, TransferFunction):
            errors = halo.tails(share, power.radii, power.shares, spacing, 0).sum(0)
            near = np.maximum(near, np.minimum(halo.distance(errors, _FADING), 1.5 * far))
        return np.maximum(near, least), False
    if kind == "energy":
        scales = {band.wavelength: band for band in template.bands}.values()
        passed = np.minimum(sum(band.radial(weights.radii) for band in scales), 1)[:, None]
        weights = replace(
            weights, table=passed * (weights.table if own else np.ones_like(weights.table))
        )
    long, short = halo.tails(weights, power.radii, power.shares, spacing, 1 / shortest(cell))
    tolerance = (_ENERGY if kind == "energy" else _LAYER)[ndim]
    widest = (1 if own else 2) * reach(template.bands) / np.array(spacing) * (kind == "energy")
    needed = np.maximum(halo.distance(long + short, tolerance), widest)
    left = np.clip(halo.distance(_LEFT**2 * long, tolerance), far, 1.75 * far)
    enough = np.maximum(np.minimum(needed, left), halo.distance(short, tolerance))
    missed = np.maximum(halo.distance(long, tolerance / 2), widest) > np.maximum(enough, far)
    slow = kind == "layer" and template.kind == "grains"  # it holds what a fit takes for shading
    return np.maximum(enough, least), slow or bool(missed.any())


def shortest(cell: float) -> float:
    """The shortest wavelength that is left to a coarse copy with that `cell`."""
    return _CELLS * cell
