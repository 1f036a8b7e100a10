"""One structure tensor from those of all scales, each weighted by how anisotropic it is."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.boxes import Box
from .._ops.banded import Lattice
from .._ops.grid import blank
from .._ops.pointwise import Values, clip, formula, pointwise, real
from . import thresholds as t
from .scales import Ladder, products, summed
from .tensors import adjugate3, determinant3, power, scaled3, trace

type Vectors = Callable[[float, Box], tuple[list[Array], Array]]
"""For a scale and a box of its lattice: each channel's vectors, and how far they are trusted."""


def fused(ladder: Ladder, vectors: Vectors, tuning: t.Tuning, box: Box) -> Array:
    """The tensor on a box of the finest lattice."""
    lattices = [_kept_on(ladder, tuning, sigma) for sigma in ladder.sigmas]

    def term(level: int, box: Box, rest: Array | None) -> Array:
        sigma, lattice = t.SIGMAS[level], lattices[level]
        own = ladder.lattice(sigma)
        window = ladder.blur(own, lattice, box, _window(tuning, sigma))
        each, trust = vectors(sigma, window.source)
        tensor, order = products(each, each, trust), each[0].shape[0]
        del each, trust
        if tuning.presence:
            centre = ladder.blur(own, lattice, box, sigma)
            near = centre(pointwise(_energy, 1, tensor), window.source)
        tensor = window(tensor)
        near = near if tuning.presence else tensor[:1, ...]
        rest = blank("zeros", tensor.shape, "float32", tensor) if rest is None else rest
        numbers = tuning.floor, tuning.power, tuning.contrast, tuning.presence
        add = _added2 if order == 2 else _added3
        return pointwise(
            add, tensor.shape[0], tensor, rest, near, sigma**-tuning.coarse, numbers, out=rest
        )

    blend = ladder.blur(lattices[0], ladder.lattice(t.SIGMAS[0]), box, tuning.blend)
    total = blend(summed(lattices, blend.source, term))
    count = total.shape[0]
    return pointwise(
        _compressed2 if count == 3 else _compressed3, count, total, tuning.kept, out=total
    )


def reach(ladder: Ladder, tuning: t.Tuning, level: int, order: int) -> np.ndarray:
    """The voxels around its box that `fused` reads at one level, with derivatives of `order`."""
    sigma, step = t.SIGMAS[level], _kept_on(ladder, tuning, t.SIGMAS[0]).step
    blend = (np.ceil(t.WINDOW_CUT * ladder.in_voxels(tuning.blend) / step) + 1) * step
    own = ladder.reach(sigma, _window(tuning, sigma), order)
    return own + blend + _kept_on(ladder, tuning, sigma).step


def _kept_on(ladder: Ladder, tuning: t.Tuning, sigma: float) -> Lattice:
    return ladder.lattice(max(sigma, tuning.sparse * _window(tuning, sigma)))


def _window(tuning: t.Tuning, sigma: float) -> float:
    return max(tuning.window * sigma, t.LEAST_WINDOW)


@formula
def _energy(tensor: Values) -> Values:
    return (trace(tensor),)


@formula
def _weight(anisotropy: Any, energy: Any, near: Any, gain: Any, rule: Values) -> Any:
    """A scale counts for less where its window's energy lies to one side, in another fibre."""
    _, sharpness, contrast, presence = rule
    oriented = power(clip(anisotropy, 1e-3, 1e6), sharpness)
    here = power(clip(real(2) * near / energy, 1e-3, 1), presence)
    return gain * oriented * here * power(energy, contrast - real(1))


@formula
def _added2(tensor: Values, rest: Values, near: Values, gain: Any, rule: Values) -> Values:
    floor = rule[0]
    energy = trace(tensor) + real(t.FLAT)
    flat = real(t.FLAT / 2)
    a, b, c = (tensor[0] + flat) / energy, (tensor[1] + flat) / energy, tensor[2] / energy
    anisotropy = real(0.25) / ((a + floor) * (b + floor) - c * c) - real(1)
    w = _weight(anisotropy, energy, near[0], gain, rule)
    return rest[0] + w * tensor[0], rest[1] + w * tensor[1], rest[2] + w * tensor[2]


@formula
def _added3(tensor: Values, rest: Values, near: Values, gain: Any, rule: Values) -> Values:
    """The anisotropy is from the harmonic mean of the eigenvalues: high if any one is small."""
    energy = trace(tensor) + real(t.FLAT)
    unit = scaled3(tensor, real(1) / energy, rule[0] + real(t.FLAT / 3) / energy)
    anisotropy = trace(adjugate3(unit)) / (real(9) * determinant3(unit)) - real(1)
    a, b, c, d, e, f = scaled3(tensor, _weight(anisotropy, energy, near[0], gain, rule), real(0))
    return rest[0] + a, rest[1] + b, rest[2] + c, rest[3] + d, rest[4] + e, rest[5] + f


@formula
def _compressed2(tensor: Values, kept: Any) -> Values:
    scale = power(trace(tensor), kept - real(1))
    return tensor[0] * scale, tensor[1] * scale, tensor[2] * scale


@formula
def _compressed3(tensor: Values, kept: Any) -> Values:
    return scaled3(tensor, power(trace(tensor), kept - real(1)), real(0))
