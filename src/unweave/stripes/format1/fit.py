"""Fit the filters that take streaks out of an image: a thin ridge in its spectrum."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..._ops.fourier import cosine_radii, cosine_transform
from ...spectral import mixture
from ...spectral.background import Background
from ...spectral.field import Field
from ...spectral.logpolar import periodogram
from ...spectral.spectrum import Spectrum, multiplicity
from ...spectral.transfer import RadialGain, TransferFunction
from .destriper import Destriper, alternate
from .projection import Projection

_CHANGE = 0.03  # of their power: streaks that change less along their length run the whole of it
_CLEAR = 5.0  # the contrast from which a scale's streaks can be measured
_FEWEST = 6  # and the cycles across the image


Axis = tuple[str, tuple[float, ...]]
"""A lobe's kind, ``"planes"`` or ``"fibres"``, and its direction."""


def fit(
    field: Field, rough: TransferFunction, own: Sequence[Axis], others: Sequence[Axis]
) -> tuple[Destriper, RadialGain]:
    """The filters for the streaks in the `own` lobes, of which `rough` gives a first idea.

    With them comes the share that their layer has, at each scale, of the power under `rough`.
    """
    fibres = own[0][0] == "fibres"
    lines, direction = _whole_lines(field, rough, own[0][1], fibres)

    def share_of(values: np.ndarray) -> RadialGain | TransferFunction:
        if lines is not None:
            return _profile_share(values, lines)
        return _ridge_share(replace(field, values=values), own, others)

    layer, unedge, share = alternate(field, lines, share_of, partial(_edge_share, field))
    kept = _kept(replace(field, values=layer), field, rough)
    return Destriper(direction, fibres, unedge, share), kept


def _kept(layer: Field, field: Field, rough: TransferFunction) -> RadialGain:
    def power(part: Field) -> tuple[np.ndarray, np.ndarray]:
        seen = periodogram(part)
        squares = (np.abs(seen.half) ** 2 * multiplicity(seen.size[-1])).sum(dtype=float)
        return seen.table.radii, seen.table.power * squares

    (radii, own), (_, whole) = power(layer), power(field)
    return RadialGain(radii, np.minimum(own.sum(1) / ((rough.at(radii) * whole).sum(1) + 1e-30), 1))


def _whole_lines(
    field: Field, rough: TransferFunction, direction: tuple[float, ...], fibres: bool
) -> tuple[Projection | None, tuple[float, ...]]:
    """The streaks' projection and exact direction, if they run the whole length."""
    radius = cosine_radii(field.values, field.spacing)
    fine = cosine_transform(rough.times(Spectrum.of(field, reach=np.inf)).inverse())
    fine *= (radius / (radius + 0.25 / min(field.spacing))) ** 2  # the image has least power there
    streaks, exact = cosine_transform(fine, inverse=True), direction
    if field.mask is not None:
        streaks *= field.mask
    for _ in range(4):
        exact = Projection(field, exact, fibres).aligned(streaks)
    lines = Projection(field, exact, fibres)
    return (lines, exact) if lines.change(streaks) < _CHANGE else (None, direction)


def _rows(radius: np.ndarray, field: Field) -> tuple[np.ndarray, np.ndarray]:
    """Half-octave rows from one cycle across the field: each term's row, and their radii."""
    lowest = 1 / np.multiply(field.shape, field.spacing).max()
    rows = np.rint(2 * np.log2(np.maximum(radius / lowest, 1))).astype(np.intp).ravel()
    return rows, lowest * 2 ** (np.arange(rows.max() + 1) / 2)


def _pooled(rows: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The sums of `terms` (channels first) in each row."""
    return np.bincount(rows, terms.sum(0).ravel())


def _edge_share(field: Field, clean: np.ndarray, outlines: np.ndarray) -> RadialGain:
    """At each scale, the multiple of the edges that leaves least of the image."""
    rows, radii = _rows(cosine_radii(field.values, field.spacing), field)
    power = np.maximum(_pooled(rows, outlines**2), 1e-30)
    shares = np.clip(_pooled(rows, cosine_transform(clean) * outlines) / power, 0, 1.2)
    count = np.minimum(np.bincount(rows), 50) + 1e-9
    smooth = np.exp(-0.5 * np.subtract.outer(*[np.arange(len(radii))] * 2) ** 2 / 1.5**2) * count
    return RadialGain(radii, smooth @ shares / smooth.sum(1))


def _profile_share(values: np.ndarray, along: Projection) -> RadialGain:
    """The Wiener gain of the profile, against the image's own power at small angles to it."""
    from scipy import ndimage

    cover = ndimage.uniform_filter(along.count, 16)
    window = np.sqrt(np.maximum(cover, 0) / cover.max())
    rows, radii = _rows(along.lines.radii(), along.field)
    count = np.bincount(rows)
    used = count > 0

    def power(profile: np.ndarray) -> np.ndarray:
        return _pooled(rows, cosine_transform(profile * window) ** 2)[used] / count[used]

    profile = along.mean(values)
    rest = values - along.spread(profile)
    seen = power(profile)
    image = np.mean([power(along.mean(rest * ripple)) for ripple in along.ripples(1, 2)], axis=0)
    cycles = radii[used] / radii[0]
    image *= (
        1 + (2.5 / cycles) ** 2
    )  # a ripple's own frequency takes it away from the image's longest waves
    return RadialGain(radii[used], _wiener(np.maximum(seen - image, 0), image + 1e-30, cycles))


def _ridge_share(field: Field, own: Sequence[Axis], others: Sequence[Axis]) -> TransferFunction:
    """The Wiener gain of the streaks' lobes."""
    table = periodogram(field).table
    everywhere, start = np.ones(len(table.radii), bool), 0.3 * table.resolved.sum(1)
    lobes = [mixture.Lobe(k, np.array(axis), start, everywhere, 0) for k, axis in (*own, *others)]
    lobes.insert(len(own), replace(lobes[0], narrowest=np.radians(12)))  # the image's own leaning
    model = mixture.fit(table, lobes, Background.of(table).low)
    level = model.levels[: len(own)].sum(0)
    image = np.maximum(model.total - level, 1e-30)
    # In terms of the power that a row would have if the streaks' profile were white.
    shell = table.radii ** (2 if own[0][0] == "fibres" else 1)
    density = np.maximum((level * table.count).sum(1) / shell, 1e-30)
    contrast = np.maximum((level / image).max(1), 1e-30)
    gain = _wiener(density, density / contrast, table.radii / table.resolution.min())
    odds = level / image * (gain / contrast)[:, None]
    weights = odds / np.maximum(odds + 1 - gain[:, None], 1e-30)
    return TransferFunction(weights.astype(np.float32), float(table.radii[0]))


def _wiener(streaks: np.ndarray, image: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """The gain at each scale, from the measured power of the `streaks` and of the `image`.

    Long waves are too few to tell which is which. There the streaks are taken to keep the level
    that they have at the widest scales where they stand clear, and any great excess is the image's.
    """
    clear = (streaks > _CLEAR * image) & (cycles > _FEWEST)
    widest = cycles[clear][0] if clear.any() else _FEWEST
    near = (cycles >= widest) & (cycles < 4 * widest)
    level = streaks[near].mean() if near.any() else 0.0
    hidden = (cycles < 1.5 * widest) & (streaks < 100 * image) | (cycles < 3)
    excess = np.maximum(streaks - 6 * level, 0)
    own = np.where(hidden, level, streaks)
    return own / np.maximum(own + image + hidden * excess, 1e-30)
