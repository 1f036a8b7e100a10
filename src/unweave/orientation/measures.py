"""How clearly each voxel's surroundings have a direction, and their wavelength."""

import math
from typing import Any

import numpy as np

from .._core.arrays import Array, namespace
from .._core.boxes import Box
from .._ops.banded import Lattice, Separable, crop
from .._ops.pointwise import Values, clip, dot, formula, pointwise, real, sqrt, where
from . import periods
from . import thresholds as t
from .scales import Ladder, Patch, blurred, on_voxels, products, summed
from .tensors import TINY, eigen2, eigen3, exp2, log2, power, times3, trace


def measures(ladder: Ladder, image: Patch, box: Box) -> Array:
    """The coherence, planarity and wavelength on the voxels `box`."""
    xp, flat = namespace(image.values), len(box) == 2
    lattices = [_kept_on(ladder, sigma) for sigma in ladder.sigmas]

    def term(level: int, box: Box, rest: Array | None) -> Array:
        """The scale-normalised tensor, and then the sums that `_wavelength` takes."""
        sigma = t.SIGMAS[level]
        own = ladder.lattice(sigma)
        near, wide = (ladder.blur(own, lattices[level], box, w) for w in _windows(sigma))
        again = Separable.gaussian(own, own, wide.source, ladder.in_voxels(sigma))
        gradients, certainty = ladder.gradient(image, sigma, again.source)
        trust = ladder.trust(sigma, again.source, certainty, image.values)
        softer, _ = blurred(gradients, certainty, again)
        *gradients, trust = (crop(a, again.source, wide.source) for a in (*gradients, trust))
        mixed = wide(products(gradients, softer, trust**3))
        del softer
        plain = wide(products(gradients, gradients, trust**3))
        wave = pointwise(_wave2 if flat else _wave3, 3, plain, mixed, sigma**2, t.WAVE_POWER)
        local = near(products(gradients, gradients, trust), wide.source) * sigma**2
        del gradients, trust
        repeats = xp.zeros_like(wave[:2, ...])
        if level:  # shorter periods have no room for a harmonic
            repeats = periods.period(ladder, image, sigma, wide)
        found = xp.concat([local, wave, repeats])
        return found if rest is None else found + rest

    def make(box: Box) -> Array:
        total = summed(lattices, box, term)
        return pointwise(_measures2 if flat else _measures3, 3, total[:-5, ...], total[-5:, ...])

    return on_voxels(ladder, lattices[0], box, make)


def reach(ladder: Ladder, level: int) -> np.ndarray:
    """The voxels around its box that `measures` reads at one level."""
    sigma = t.SIGMAS[level]
    found = ladder.reach(sigma, wide := _windows(sigma)[1], 2)
    if level:
        found = np.maximum(found, periods.reach(ladder, sigma, wide))
    return found + _kept_on(ladder, sigma).step


def _windows(sigma: float) -> tuple[float, float]:
    near, wide = (times * sigma + more for times, more in (t.COHERENCE_WINDOW, t.WAVE_WINDOW))
    return near, wide


def _kept_on(ladder: Ladder, sigma: float) -> Lattice:
    return ladder.lattice(_windows(sigma)[0])


@formula
def _wave(energy: Any, plain: Any, mixed: Any, variance: Any, exponent: Any) -> Values:
    """A further blur scales a wave by exp(−k²σ²/2), which is `mixed` over `plain`."""
    plain, mixed = clip(plain, 1e-14, 1e14), clip(mixed, 1e-14, 1e14)
    square = real(-2 * math.log(2)) * log2(clip(mixed / plain, 0.02, 0.98)) / variance
    weight = power(variance * mixed, exponent)
    return weight * real(0.5) * log2(square), weight, (variance * energy) * (variance * energy)


@formula
def _wave2(plain: Values, mixed: Values, variance: Any, exponent: Any) -> Values:
    """Noise has as much energy along the axis as across it, and so is taken out."""
    y, x = eigen2(plain)[2]
    along = real(2) * y * y, real(2) * x * x, real(4) * y * x
    energies = trace(plain) - dot(plain, along), trace(mixed) - dot(mixed, along)
    return _wave(trace(plain), energies[0], energies[1], variance, exponent)


@formula
def _wave3(plain: Values, mixed: Values, variance: Any, exponent: Any) -> Values:
    axis = eigen3(plain)[2]
    along = real(3) * dot(times3(plain, axis), axis), real(3) * dot(times3(mixed, axis), axis)
    return _wave(trace(plain), trace(plain) - along[0], trace(mixed) - along[1], variance, exponent)


@formula
def _wavelength(sums: Values) -> Any:
    """From the mean wavenumber, which is the more exact, unless the pattern repeats at another."""
    wavenumbers, weight, energy, lengths, repeated = sums
    mean = real(math.log2(2 * math.pi)) - wavenumbers / (weight + real(TINY * 1e-6))
    change = lengths / (repeated + real(TINY)) - mean
    differs = clip(abs(change) * real(1 / t.OTHER_PERIOD) - real(1), 0, 1)
    clear = clip(sqrt(repeated / (energy + real(TINY))) * real(1 / t.REPEATS) - real(1), 0, 1)
    return where(energy > real(t.FLAT**2), exp2(mean + change * differs * clear), real(0))


@formula
def _measures(energy: Any, values: Values, wave: Values) -> Values:
    first, second, last = values
    gap = clip(first - last, 0, 1)
    coherence = clip(gap * energy / ((first + last) * energy + real(100 * t.FLAT)), 0, 1)
    planarity = clip((first - second) / (gap + real(1e-9)), 0, 1)
    return where(energy > real(t.FLAT), coherence, real(0)), planarity, _wavelength(wave)


@formula
def _measures2(tensor: Values, wave: Values) -> Values:
    first, last = eigen2(tensor)[0]
    return _measures(trace(tensor), (first, last, last), wave)


@formula
def _measures3(tensor: Values, wave: Values) -> Values:
    return _measures(trace(tensor), eigen3(tensor)[0], wave)
