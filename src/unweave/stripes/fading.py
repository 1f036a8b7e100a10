"""Stripes that come and go: curtains, shadows and arcs.

They are a Gaussian field on cells that are a few samples long. Its spectrum is a ridge, fitted by
Whittle's likelihood above the image's own, and the field is the posterior mean given the weighted
differences, found by preconditioned conjugate gradients.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from .._core.arrays import Array, namespace, to_device
from .._core.boxes import whole_box
from .._core.jit import kernel
from .._ops.fourier import cosine_transform, fast_length
from .._ops.smooth import gaussian
from .._ops.warp import read_at
from . import thresholds as t
from .differences import Difference, cell_sums, differences
from .octaves import frequencies, groups, octaves
from .profile import swapped


@dataclass(frozen=True, eq=False)
class CellEquations:
    """The normal equations of a field on cells."""

    terms: list[tuple[int, Difference, np.ndarray]]
    """Each difference with its axis and its weights, which are 0 where it would reach out."""
    side: np.ndarray

    @classmethod
    def of(
        cls, rest: Array, known: np.ndarray | None, cell: int, trust: np.ndarray, noise: float
    ) -> CellEquations:
        """From straightened values that have lost the `known` field. Each line has its `trust`.

        Cells without weight bring the field to a size that is quick to transform.
        """
        depth, length, width = rest.shape
        edges = np.minimum(np.arange(0, length + cell, cell), length)
        side = np.zeros((depth, fast_length(len(edges) - 1), fast_length(width)), np.float32)
        terms, trust = [], np.pad(np.float32(trust), (0, side.shape[2] - width))
        families = (
            (2, differences(width, t.FADING_LAGS)),
            (0, differences(depth, t.FADING_SLICE_LAGS)),
        )
        for axis, family in families:
            values = swapped(rest) if family and not axis else rest
            for difference in family:
                sums = cell_sums(values, None, difference, edges, noise, blind=known is None)
                both = np.zeros((2, *side.shape), np.float32)
                both.swapaxes(axis + 1, 3)[whole_box(sums.shape)] = sums
                both *= trust
                totals = both[1].swapaxes(axis, 2)[..., : sums.shape[-1]]
                difference.add_transposed(totals, side.swapaxes(axis, 2))
                terms.append((axis, difference, both[0]))
        found = cls(terms, side)
        if known is not None:
            side += found.times(known)
        return found

    @cached_property
    def weight(self) -> np.ndarray:
        """How much is known of each cell."""
        return sum((weights for _, _, weights in self.terms), np.zeros_like(self.side))

    def times(self, field: np.ndarray) -> np.ndarray:
        """The equations' matrix, times a field."""
        out = np.zeros(field.size, np.float32)
        for axis, difference, weights in self.terms:
            stride = difference.lag * (field[0].size if axis == 0 else 1)
            _add_weighted(field.ravel(), weights.ravel(), stride, out)
        return out.reshape(field.shape)

    def gain(self) -> np.ndarray:
        """That matrix on each term of a cosine transform, were the weights even."""
        total = np.zeros((len(self.side), 1, self.side.shape[2]))
        for axis, difference, weights in self.terms:
            curve = 2 - 2 * np.cos(difference.lag * frequencies(weights.shape[axis]))
            mean = weights.sum(dtype=float) / max(np.count_nonzero(weights), 1)
            total += mean * curve.reshape((-1, 1, 1) if axis == 0 else -1)
        return total.astype(np.float32)


def field(
    straight: Array,
    less: Callable[[Array], Array],
    cell: int,
    steps: np.ndarray,
    free: np.ndarray,
    noise: float,
    strength: float,
    kind: t.Fading,
) -> Array | None:
    """The stripes in some `straight` values, or None if there are none.

    `less` gives those values less a field. `steps` are those of the frame. Only the lines that are
    `free` get any.
    """
    found, noise = None, noise * kind.noise
    # Near a centre the samples crowd, and an arc would be as short as the specimen's own detail.
    allowed = (free * np.minimum(steps / t.SHORTEST_ARC, 1)).astype(np.float32)
    allowed = np.pad(allowed, (0, fast_length(len(free)) - len(free)), "edge")
    for count in kind.steps:
        rest = straight if found is None else less(on_samples(found, cell, straight))
        equations = CellEquations.of(rest, found, cell, np.minimum(steps, 1) * free, noise)
        gain = equations.gain()
        spectrum = _spectrum(equations, found, gain, cell * float(steps.mean()), strength, kind)
        if spectrum is None:
            break
        # Arcs are even, and a local amplitude would only follow the specimen's edges.
        amplitude = _amplitude(None if kind.even else found, equations.weight, cell) * allowed
        found = _posterior(equations, gain, spectrum, found, amplitude, count)
    return None if found is None else on_samples(found, cell, straight)


def on_samples(cells: np.ndarray, cell: int, like: Array) -> Array:
    """A field on cells at the samples of an array `like` that, by cubic convolution along."""
    xp, (depth, length, width) = namespace(like), like.shape
    z, u, x = np.ix_([0], 1.5 + (np.arange(cell) + 0.5) / cell, range(5))
    taps = read_at(np.eye(5, dtype=np.float32)[None], [np.float32(at) for at in (z, u, x)])[0]
    near = np.clip(np.arange(-(-length // cell))[:, None] + np.arange(-2, 3), 0, cells.shape[1] - 1)
    found = to_device(taps, like) @ to_device(cells[:, near, :width], like)
    return xp.reshape(found, (depth, -1, width))[:, :length, :]


def _amplitude(found: np.ndarray | None, weight: np.ndarray, cell: int) -> np.ndarray:
    """Of the stripes about each cell, over the mean one that the weights see."""
    if found is None:
        return np.ones_like(weight)
    steps = np.diff(found, axis=2, append=found[..., -1:]) ** 2
    power = gaussian(steps, (0, t.PATCH[0] / cell, t.PATCH[1]), tight=True)
    power = np.minimum(power / (power.mean() + 1e-30), t.STRONGEST) + t.UNIFORM
    return np.sqrt(power * (weight.sum() / np.vdot(power, weight)))


def _spectrum(
    equations: CellEquations,
    known: np.ndarray | None,
    gain: np.ndarray,
    step: float,
    strength: float,
    kind: t.Fading,
) -> np.ndarray | None:
    """The prior variance of each term, or None if there is no ridge. A cell is `step` long."""
    depth, cells, width = equations.side.shape
    if cells < 8 or width < 16 or not gain.any():
        return None
    weight = equations.weight
    power = _periodogram(equations, gain, known if kind.strong else None)
    peaks = _peaks(power)
    bands, runs, along = octaves(width)[: kind.octaves], groups(depth), frequencies(cells) / step
    rows = _half_octaves(cells)
    starts, sizes = [run.start for run in rows], np.array([r.stop - r.start for r in rows])
    pooled = np.array([power[run].mean(0) for run in runs]) @ (bands.T / bands.sum(1))
    pooled = (np.add.reduceat(pooled, starts, axis=1) / sizes[:, None]).swapaxes(1, 2)
    slices = np.array([run.stop - run.start for run in runs])
    counts = slices[:, None, None] * bands.sum(1)[:, None] * sizes
    through = np.array([frequencies(depth)[run].mean() for run in runs])
    radii = np.hypot(through[:, None], bands @ frequencies(width) / bands.sum(1))
    gains = np.array([gain[run, 0].mean(0) for run in runs]) + 1e-6 * gain.max()
    centres = gains @ bands.T / bands.sum(1)
    # Over what the image alone would give, were its differences independent.
    pooled /= centres[..., None] / weight[weight > 0].mean()
    ridge, ground, shape = _ridge(
        pooled, counts, radii, np.add.reduceat(along, starts) / sizes, kind.ground
    )
    if (ridge / ground)[:, : t.WIDE].max() * strength < t.FADING_GATE:
        return None
    levels = ridge / centres
    for j in range(t.WIDE, len(bands)):
        # Few waves tell of a wide octave, and so it keeps near the last.
        limits = t.FADING_RISE[0], kind.rise if j == t.WIDE else t.FADING_RISE[1]
        levels[:, j] = np.clip(levels[:, j], *np.multiply.outer(limits, levels[:, j - 1]))
    # An image's power does not fall towards long waves. If it seems to, the ridge has taken it.
    ground = np.maximum.accumulate(ground, axis=1)
    levels *= kind.gain * strength / ground
    across = np.repeat(levels @ bands, slices, axis=0)
    return (across[:, None] * shape(along)[:, None] * ~peaks).astype(np.float32)


def _periodogram(
    equations: CellEquations, gain: np.ndarray, known: np.ndarray | None
) -> np.ndarray:
    """Of the weighted differences, with the part of a `known` field taken as if weights were even.

    Uneven weights modulate strong stripes, which gives their ridge a tail that hides the image.
    """
    weight, side = equations.weight, equations.side
    scale = np.sqrt(weight + 0.05 * np.mean(weight))
    if known is None:
        return _transform(side / scale) ** 2
    rest = _transform((side - equations.times(known)) / scale)
    return (rest + gain * _transform(known) / np.sqrt(weight[weight > 0].mean())) ** 2


def _peaks(power: np.ndarray) -> np.ndarray:
    """The terms about a lattice's peaks, whose `power` is cut to that around them."""
    logs = np.log(power + 1e-6 * power.mean() + 1e-30)
    around = np.exp(scipy.ndimage.uniform_filter(logs, (1, 3, t.AROUND)) + 1.27)  # χ²'s mean log
    peaks = scipy.ndimage.uniform_filter(power, (1, 3, 3)) > t.FADING_PEAK * around
    peaks = scipy.ndimage.maximum_filter(peaks, (1, 5, 5))
    np.minimum(power, around, out=power, where=peaks)
    return np.asarray(peaks)


def _half_octaves(cells: int) -> list[slice]:
    """Runs of terms that are about half an octave wide, without the mean."""
    ends = np.unique(np.geomspace(1, cells, 2 * cells.bit_length()).round().astype(int)).tolist()
    return list(itertools.starmap(slice, itertools.pairwise(ends)))


def _ridge(
    power: np.ndarray, counts: np.ndarray, radii: np.ndarray, along: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """The ridge's power and the image's in each band, and the shape that all bands' ridges share.

    Only frequencies near the ridge count, where the image's own spectrum is nearly level.
    """
    lengths, orders = np.array(list(itertools.product(t.LENGTHS, (1, 3))), float).T

    def shape(k: np.ndarray, length: np.ndarray, order: np.ndarray) -> np.ndarray:
        return (1 + (k * length) ** 2 / order) ** -order

    ridges = shape(along, lengths[:, None], orders[:, None])[:, None, None]
    ground = 1 / (1 + (along / radii[..., None]) ** 2)
    counts = counts * (along < np.maximum(t.WEDGE * radii, t.NEAR)[..., None])
    power = power + 1e-9
    high, low = np.ones((2, len(lengths), *radii.shape, 1))
    for _ in range(40):  # multiplicative updates, which never lower the likelihood
        model = high * ridges + low * ground
        rise, fall = counts * power / model**2, counts / model
        high *= (
            np.sum(rise * ridges, -1, keepdims=True) / (fall * ridges + 1e-30).sum(-1)[..., None]
        )
        low *= np.sum(rise * ground, -1, keepdims=True) / (fall * ground + 1e-30).sum(-1)[..., None]
        np.maximum(low, least, out=low)
    model = high * ridges + low * ground
    best = (counts * (np.log(model) + power / model))[:, :, : t.WIDE].sum((1, 2, 3)).argmin()
    error = np.sqrt(2 / ((counts * (ridges[best] / model[best]) ** 2).sum(-1) + 1e-30))
    ridge = np.maximum(high[best, ..., 0] - error, 0)
    return ridge, low[best, ..., 0], lambda k: shape(k, lengths[best], orders[best])


def _posterior(
    equations: CellEquations,
    gain: np.ndarray,
    spectrum: np.ndarray,
    start: np.ndarray | None,
    amplitude: np.ndarray,
    count: int,
) -> np.ndarray:
    """Solve for the field's terms over their prior deviations, so that none is divided by 0."""
    root, inverse = np.sqrt(spectrum), 1 / (1 + spectrum * gain)

    def forward(terms: np.ndarray) -> np.ndarray:
        return amplitude * _transform(root * terms, inverse=True)

    def backward(values: np.ndarray) -> np.ndarray:
        return root * _transform(amplitude * values)

    if start is None:
        terms, residual = np.zeros_like(root), backward(equations.side)
    else:
        terms = _transform(start / (amplitude + 1e-6)) * root / (spectrum + 1e-4 * spectrum.mean())
        residual = backward(equations.side - equations.times(forward(terms))) - terms
    direction = inverse * residual
    size = float(np.vdot(residual, direction))
    for _ in range(count):
        change = backward(equations.times(forward(direction)))
        change += direction
        step = size / (float(np.vdot(direction, change)) + 1e-30)
        terms += step * direction
        residual -= step * change
        scaled = inverse * residual
        last, size = size, float(np.vdot(residual, scaled))
        direction = scaled + size / (last + 1e-30) * direction
    return forward(terms)


def _transform(values: np.ndarray, inverse: bool = False) -> np.ndarray:
    return cosine_transform(values if len(values) == 1 else values[None], inverse=inverse).reshape(
        values.shape
    )


@kernel
def _add_weighted(field: np.ndarray, weights: np.ndarray, stride: int, out: np.ndarray) -> None:
    later, ahead = field[stride:], out[stride:]
    for i in range(len(later)):
        out[i] -= weights[i] * (later[i] - field[i])
    for i in range(len(later)):
        ahead[i] += weights[i] * (later[i] - field[i])
