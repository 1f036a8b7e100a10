"""The axis and the normal at each voxel, and in 2D the two normals where families cross."""

import math
from functools import partial
from typing import Any

import numpy as np

from .._core.arrays import Array, namespace
from .._core.boxes import Box
from .._ops.banded import Separable
from .._ops.pointwise import Values, clip, formula, pointwise, real, sqrt, where
from . import averaging, fusion
from . import thresholds as t
from .scales import Ladder, Patch, on_voxels
from .tensors import eigen2, eigen3, halved

_ROOT_HALF = math.sqrt(0.5)


def directions(ladder: Ladder, image: Patch, box: Box, crossings: bool) -> list[Array]:
    """The axis and normal on the voxels `box`, and with `crossings` the second normal."""
    ndim = len(box)
    tensor = _tensor(ladder, partial(_gradients, ladder, image), _tuning(ndim), box)
    both = pointwise(
        _frame2 if ndim == 2 else _frame3, 2 * ndim, tensor, out=tensor if ndim == 3 else None
    )
    if not crossings:
        return [both[:ndim, ...], both[ndim:, ...]]
    tensor = _tensor(ladder, partial(_curvatures, ladder, image), t.CROSSING, box)
    limits = math.cos(math.radians(t.LEAST_ANGLE)), t.ABOVE_NOISE, t.BALANCE
    found = pointwise(_crossing, 6, tensor, both[2:, ...], limits)
    return [found[k : k + 2, ...] for k in (0, 2, 4)]


def reach(ladder: Ladder, level: int, crossings: bool) -> np.ndarray:
    """The voxels around its box that `directions` reads at one level."""
    kinds = [(_tuning(len(ladder.shape)), 1), *[(t.CROSSING, 2)] * crossings]
    each = [
        fusion.reach(ladder, k, level, order) + averaging.reach(ladder, k) for k, order in kinds
    ]
    return np.max(each, axis=0) + ladder.lattice(t.SIGMAS[0]).step


def _tuning(ndim: int) -> t.Tuning:
    return t.PLANE if ndim == 2 else t.VOLUME


def _tensor(ladder: Ladder, vectors: fusion.Vectors, tuning: t.Tuning, box: Box) -> Array:
    fuse = partial(fusion.fused, ladder, vectors, tuning)
    make = partial(averaging.averaged, ladder, tuning, make=fuse)
    return on_voxels(ladder, ladder.lattice(t.SIGMAS[0]), box, make)


def _gradients(ladder: Ladder, image: Patch, sigma: float, box: Box) -> tuple[list[Array], Array]:
    gradients, certainty = ladder.gradient(image, sigma, box)
    return gradients, ladder.trust(sigma, box, certainty, image.values)


def _curvatures(ladder: Ladder, image: Patch, sigma: float, box: Box) -> tuple[list[Array], Array]:
    """Second derivatives as vectors. A wave at the angle θ gives (cos 2θ, sin 2θ, √½)."""
    xp, lattice = namespace(image.values), ladder.lattice(sigma)
    around = Separable.gaussian(lattice, lattice, box, ladder.width(sigma)).source
    gradients, sure = ladder.gradient(image, sigma, around)
    slopes = xp.concat(gradients) if sure is None else xp.concat(gradients) * sure
    second, certainty = ladder.slopes(Patch(slopes, lattice, around, sure), sigma, box)
    pairs = zip(second[::2], second[1::2], strict=True)
    vectors = [pointwise(_doubled, 3, of_y, of_x) for of_y, of_x in pairs]
    return vectors, ladder.trust(sigma, box, certainty, image.values) ** 2


@formula
def _doubled(of_y: Values, of_x: Values) -> Values:
    return of_y[0] - of_x[1], of_y[1] + of_x[0], (of_y[0] + of_x[1]) * real(_ROOT_HALF)


@formula
def _frame2(tensor: Values) -> Values:
    _, normal, axis = eigen2(tensor)
    return axis + normal


@formula
def _frame3(tensor: Values) -> Values:
    _, normal, axis = eigen3(tensor)
    return axis + normal


@formula
def _crossing(tensor: Values, normal: Values, limits: Values) -> Values:
    """The axis, the normal and the second normal.

    The curvatures of two waves span a plane, which cuts the cone of all waves at their two angles.
    """
    values, top, null = eigen3(tensor)
    scale = real(1) / sqrt(null[0] * null[0] + null[1] * null[1] + real(1e-12))
    cosine = clip(-null[2] * real(_ROOT_HALF) * scale, -1, 1)  # of the angle between the families
    sine = sqrt(clip(real(1) - cosine * cosine, 0, 1))
    c, s = null[0] * scale, null[1] * scale
    one = c * cosine - s * sine, s * cosine + c * sine
    other = c * cosine + s * sine, s * cosine - c * sine
    leads = _likeness(one, top) >= _likeness(other, top)
    y, x, _ = halved(where(leads, one[0], other[0]), where(leads, one[1], other[1]))
    y2, x2, _ = halved(where(leads, other[0], one[0]), where(leads, other[1], one[1]))
    noise = clip(values[2], 1e-5, 1)
    enough = limits[2] * (values[0] - noise) * (real(1) - abs(cosine))
    two = (abs(cosine) < limits[0]) & (values[1] > limits[1] * noise) & (values[1] - noise > enough)
    y, x, none = where(two, y, normal[0]), where(two, x, normal[1]), real(math.nan)
    return -x, y, y, x, where(two, y2, none), where(two, x2, none)


@formula
def _likeness(doubled: Values, vector: Values) -> Any:
    return abs(doubled[0] * vector[0] + doubled[1] * vector[1] + real(_ROOT_HALF) * vector[2])
