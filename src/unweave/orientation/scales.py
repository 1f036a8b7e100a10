"""Gradients at a ladder of scales, each kept on a lattice that is as coarse as it allows."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._core.arrays import Array, namespace
from .._core.boxes import Box, extent
from .._ops.banded import TRUNCATE, Lattice, Separable
from .._ops.grid import along
from .._ops.pointwise import Values, clip, formula, maps, pointwise, real
from . import thresholds as t
from .tensors import PAIRS, adjugate3, determinant3, outer2, outer3, scaled3, times3


class Patch(NamedTuple):
    """Maps, with their components first, on one box of a lattice."""

    values: Array
    lattice: Lattice
    box: Box
    certainty: Array | None = None
    """From 0 to 1, with one component. The `values` come multiplied by it. None is 1."""


@dataclass(frozen=True)
class Ladder:
    """The scales of one image. Lengths are in the unit of `thresholds.SIGMAS`."""

    shape: tuple[int, ...]
    voxel: tuple[float, ...]
    edge: float | None = None
    """A gradient so steep is an edge, and is hidden from all scales but the finest."""
    sigmas: tuple[float, ...] = t.SIGMAS

    @property
    def voxels(self) -> Lattice:
        return Lattice(self.shape, (1,) * len(self.shape))

    def lattice(self, sigma: float) -> Lattice:
        """The coarsest that can hold what is blurred by `sigma`. Its steps are powers of 2."""
        most = np.maximum(self.in_voxels(sigma) / t.SAMPLING + 1e-6, 1)
        return Lattice(self.shape, tuple(2 ** int(math.log2(step)) for step in most))

    def in_voxels(self, length: float) -> np.ndarray:
        return length / np.array(self.voxel)

    def width(self, sigma: float) -> np.ndarray:
        """In voxels, of the window of a gradient, which needs three of them along each axis."""
        return np.maximum(self.in_voxels(sigma), t.SIGMAS[0])

    def blur(self, source: Lattice, target: Lattice, box: Box, sigma: float) -> Separable:
        """A window to average in. Its tails are cut short, to keep halos narrow."""
        return Separable.gaussian(source, target, box, self.in_voxels(sigma), None, t.WINDOW_CUT)

    def reach(self, sigma: float, window: float, filters: int = 1) -> np.ndarray:
        """The voxels that bear on so many `filters` at `sigma` in a row, and then a `blur`."""
        step, finest = self.lattice(sigma).step, t.SIGMAS[0]
        own = np.ceil(TRUNCATE * self.width(sigma))
        nodes = (filters - 1) * np.ceil(own / step)
        nodes += np.ceil(t.WINDOW_CUT * self.in_voxels(window) / step)
        if self.edge and sigma > finest:
            own += np.ceil(TRUNCATE * self.width(finest)) + self.lattice(finest).step
        return own + nodes * step

    def gradient(self, image: Patch, sigma: float, box: Box) -> tuple[list[Array], Array | None]:
        """Each channel's gradient on a box of ``lattice(sigma)``, and its certainty."""
        finest = t.SIGMAS[0]
        if not self.edge or sigma <= finest:
            return self.slopes(image, sigma, box)
        rest = math.sqrt(sigma**2 - finest**2)
        blur = self.blur(self.lattice(finest), self.lattice(sigma), box, rest)
        fine, certainty = self.slopes(image, finest, blur.source)
        kept = 1 / (1 + (squared_length(fine) / self.edge**2) ** 2)
        return blurred([gradient * kept for gradient in fine], certainty, blur)

    def slopes(self, source: Patch, sigma: float, box: Box) -> tuple[list[Array], Array | None]:
        """The same with no edge hidden: the slope of the plane that fits best in a Gaussian window.

        This is normalised convolution, in which neither a border nor a mask shows as an edge.
        """
        ndim, target, width = len(box), self.lattice(sigma), self.width(sigma)

        def window(*axes: int) -> Separable:
            orders = [axes.count(axis) for axis in range(ndim)]
            return Separable.gaussian(source.lattice, target, box, width, orders)

        def moments(values: Array, wanted: Sequence[tuple[int, ...]]) -> Array:
            out = maps(len(wanted), extent(box), values)
            for k, axes in enumerate(wanted):
                window(*axes)(values, source.box, out[k : k + 1, ...])
            return out

        firsts, certainty, gradients = [(axis,) for axis in range(ndim)], None, []
        if source.certainty is not None:
            inside = moments(source.certainty, [(), *firsts, *PAIRS[ndim]])
        for k in range(source.values.shape[0]):
            values = source.values[k : k + 1, ...]
            if source.certainty is None:
                gradient = moments(values, firsts)
            else:
                fit = _plane2 if ndim == 2 else _plane3
                both = pointwise(fit, ndim + 1, moments(values, [(), *firsts]), inside)
                gradient, certainty = both[:ndim, ...], both[ndim:, ...]
            for axis, matrix in enumerate(window().matrices):
                length = matrix.deviation * source.lattice.step[axis] * self.voxel[axis]
                gradient[axis, ...] *= along(1 / length, axis, ndim, gradient)
            gradients.append(gradient)
        return gradients, certainty

    def trust(self, sigma: float, box: Box, certainty: Array | None, like: Array) -> Array:
        """How much gradients count: less near a border, where they are noisy and off centre."""
        trust, lattice = None, self.lattice(sigma)
        for axis in reversed(range(len(box))):
            at = np.arange(box[axis].start, box[axis].stop) * lattice.step[axis]
            depth = np.minimum(at, self.shape[axis] - 1 - at).clip(0) + 0.5
            full = min(t.BORDER * self.width(sigma)[axis], self.shape[axis] / 2)
            ramp = along(np.minimum(depth / full, 1) ** 4, axis + 1, len(box) + 1, like)
            trust = ramp if trust is None else ramp * trust
        return trust if certainty is None else trust * certainty


def squared_length(gradients: Sequence[Array]) -> Array:
    """Added over the channels, as one component."""
    return sum(namespace(each).sum(each * each, axis=0, keepdims=True) for each in gradients)


def blurred(
    vectors: Sequence[Array], certainty: Array | None, blur: Separable
) -> tuple[list[Array], Array | None]:
    """Each channel's mean in a window, weighted by the certainty; and the certainty's mean."""
    if certainty is None:
        return [blur(each) for each in vectors], None
    known = blur(certainty)
    return [blur(each * certainty) / (known + 1e-12) for each in vectors], known


def products(first: Sequence[Array], second: Sequence[Array], trust: Array) -> Array:
    """The trusted outer products of two vectors, added over the channels."""
    order = first[0].shape[0]
    outer, count = outer2 if order == 2 else outer3, len(PAIRS[order])
    total = pointwise(outer, count, first[0], second[0], trust)
    for u, v in zip(first[1:], second[1:], strict=True):
        total += pointwise(outer, count, u, v, trust)
    return total


def summed(
    lattices: Sequence[Lattice], box: Box, term: Callable[[int, Box, Array | None], Array]
) -> Array:
    """A sum of maps on ever coarser `lattices`, on a `box` of the first.

    ``term(level, box, rest)`` gives that level's map, with the `rest` from coarser ones added.
    """
    boxes, steps = [box], []
    for fine, coarse in itertools.pairwise(lattices):
        steps.append(None if fine == coarse else Separable.linear(coarse, fine, boxes[-1]))
        boxes.append(steps[-1].source if steps[-1] else boxes[-1])
    total = term(len(steps), boxes[-1], None)
    for level, step in reversed(list(enumerate(steps))):
        total = step(total) if step else total
        total = term(level, boxes[level], total)
    return total


def on_voxels(ladder: Ladder, lattice: Lattice, box: Box, make: Callable[[Box], Array]) -> Array:
    """The maps that `make` gives on a box of `lattice`, read at the voxels `box`."""
    if lattice == ladder.voxels:
        return make(box)
    enlarge = Separable.linear(lattice, ladder.voxels, box)
    return enlarge(make(enlarge.source))


@formula
def _plane3(image: Values, inside: Values) -> Values:
    """The slopes by least squares, from moments up to the first and second; and a certainty."""
    scale = real(1) / (inside[0] + real(1e-9))
    centre = inside[1] * scale, inside[2] * scale, inside[3] * scale
    s, m = scaled3(inside[4:], scale, real(1e-5)), outer3(centre, centre, (real(1),))
    spread = s[0] - m[0], s[1] - m[1], s[2] - m[2], s[3] - m[3], s[4] - m[4], s[5] - m[5]
    mean = image[0]
    rise = image[1] - mean * centre[0], image[2] - mean * centre[1], image[3] - mean * centre[2]
    volume = clip(determinant3(spread), 1e-6, 1e6)
    z, y, x = times3(adjugate3(spread), rise)
    scale, sure = scale / volume, clip(volume, 0, 1)
    return z * scale, y * scale, x * scale, inside[0] * sure * sure * sure


@formula
def _plane2(image: Values, inside: Values) -> Values:
    """As a volume that is the same along z."""
    whole, y, x, yy, xx, yx = inside
    zero = whole * real(0)
    moments = whole, zero, y, x, whole, yy, xx, zero, zero, yx
    return _plane3((image[0], zero, image[1], image[2]), moments)[1:]
