"""What a texture is like in each cell: log-Gabor energies, SOAR histograms and tones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._input import Scan
from ..filters.bank import FilterBank
from ..filters.field import prepare
from ..filters.gains import Band
from ..filters.responses import sampled_energies
from ..filters.spectrum import Spectrum
from ..ordinal import lloyd
from ..ordinal.blur import blur
from ..ordinal.nearest import class_map
from ..ordinal.sample import gather, spread
from ..ordinal.token import Token
from .cells import Grid, spread_out
from .kmeans import closest, kmeans
from .tones import sample

ENERGY, ORDER, TONE, MEAN = range(4)
"""The families of features."""

CELLS_PER_SCALE = 4
_CODEWORDS = 16
_FLOOR = 0.3  # of a band's mean energy, added before the logarithm


@dataclass(frozen=True, eq=False)
class Recipe:
    """Everything that is learnt from an image in order to describe it."""

    spacing: tuple[float, ...]
    scale: float
    """The width of four cells."""
    bands: tuple[Band, ...]
    """For the first tone."""
    colour_bands: tuple[Band, ...]
    """For the other tones together."""
    steps: tuple[int, ...]
    """How far apart a token's voxels are, for each codebook."""
    codebooks: tuple[np.ndarray, ...]
    palette: np.ndarray
    """Typical tones, one to a row."""
    floors: np.ndarray

    @property
    def families(self) -> np.ndarray:
        """The family of each feature."""
        energies = len(self.bands) + len(self.colour_bands)
        sizes = [energies, sum(map(len, self.codebooks)), *self.palette.shape]
        return np.repeat([ENERGY, ORDER, TONE, MEAN], sizes)

    @property
    def n_codes(self) -> list[int]:
        return [*map(len, self.codebooks), len(self.palette)]

    def shared_with(self, spacing: Sequence[float]) -> np.ndarray:
        """Which features mean the same at another voxel size."""
        coarser = np.maximum(spacing, self.spacing).tolist()
        shared = self.families == MEAN
        cycles = np.array([_cycles(band, coarser) for band in self.bands + self.colour_bands])
        if len(cycles):
            shared[: len(cycles)] = cycles <= max(0.26, 1.5 * cycles.min())
        return shared


@dataclass(frozen=True, eq=False)
class Description:
    """An image's features."""

    grid: Grid
    features: np.ndarray
    known: np.ndarray
    """The cells that are inside. The others repeat the nearest of these."""
    codes: list[np.ndarray]
    """Each voxel's codeword in each codebook, and last its nearest typical tone. 0 is outside."""
    families: np.ndarray

    @cached_property
    def smooth(self) -> np.ndarray:
        """The features blurred by one cell, a row for each cell."""
        return self.rows(self.grid.blur(self.features, 1))

    @cached_property
    def spread(self) -> np.ndarray:
        """Each feature's variance, raised where it is far below that of its family."""
        variance = self.smooth[self.known.ravel()][::3].var(axis=0, dtype=float)
        typical = np.bincount(self.families, variance) / np.maximum(np.bincount(self.families), 1)
        return variance + 0.1 * typical[self.families] * (self.families != MEAN) + 1e-6

    @staticmethod
    def rows(maps: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(maps.reshape(len(maps), -1).T)


def learn(
    tones: np.ndarray,
    inside: np.ndarray | None,
    spacing: tuple[float, ...],
    scale: float,
    detail: float,
) -> tuple[Recipe, Description]:
    """The recipe for wavelengths from `detail` to `scale`, and the image described by it."""
    shape, ndim = tones.shape[1:], tones.ndim - 1
    octaves = max(2, round(math.log2(scale / detail)))
    wavelengths = np.geomspace(detail, scale, min(octaves, 4) + 1).tolist()
    wide = FilterBank(wavelengths[1::2], 3, 2, 40).bands(shape, spacing)
    bank = FilterBank(wavelengths, 6, 1.3, 18) if ndim == 2 else FilterBank(wavelengths, 4, 1.5, 25)
    step = max(1, round(detail / 2.8 / min(spacing)))
    steps = (step, 2 * step) if ndim == 3 else (step, 2 * step, 4 * step)
    layers = list(_layers(tones[0], inside, steps))
    recipe = Recipe(
        spacing=spacing,
        scale=scale,
        bands=tuple(b for b in bank.bands(shape, spacing) if _cycles(b, spacing) < 0.45),
        colour_bands=tuple(b for b in wide if _cycles(b, spacing) < 0.45 and len(tones) > 1),
        steps=steps,
        codebooks=tuple(
            _codebook(layer, inside, s) for layer, s in zip(layers, steps, strict=True)
        ),
        palette=kmeans(sample(tones, inside, 4000), 10 if len(tones) == 1 else 32, 6),
        floors=np.empty(0),
    )
    grid = Grid.over(shape, spacing, scale / CELLS_PER_SCALE)
    energies = _energies(tones, inside, spacing, grid, recipe)
    floors = _FLOOR * energies.mean(axis=tuple(range(1, energies.ndim))) + 1e-3
    recipe = replace(recipe, floors=floors)
    return recipe, _assemble(tones, inside, grid, recipe, energies, layers)


def describe(
    tones: np.ndarray, inside: np.ndarray | None, spacing: tuple[float, ...], recipe: Recipe
) -> Description:
    """The features of an image by a recipe that was learnt before."""
    grid = Grid.over(tones.shape[1:], spacing, recipe.scale / CELLS_PER_SCALE)
    energies = _energies(tones, inside, spacing, grid, recipe)
    return _assemble(tones, inside, grid, recipe, energies, _layers(tones[0], inside, recipe.steps))


def band_energies(
    tones: np.ndarray,
    inside: np.ndarray | None,
    spacing: tuple[float, ...],
    grid: Grid,
    bands: Sequence[Band],
) -> np.ndarray:
    """Each band's mean energy in each cell, from a few exact samples a cell."""
    if not bands:
        return np.empty((0, *grid.shape), np.float32)
    field = prepare(Scan(tones, inside, spacing, True, None, 0), degree=0, crop=False)
    spectrum = Spectrum.of(replace(field, inside=None), reach=max(b.wavelength for b in bands))
    spectrum.roll_off()
    unit, points = field.scale, math.prod(min(c, 2.1) for c in grid.cell) * math.prod(grid.shape)
    del field
    maps, _, apart = sampled_energies(spectrum, bands, math.ceil(points))
    for axis, (cell, count) in enumerate(zip(grid.cell, grid.shape, strict=True), start=1):
        maps = _pool(maps, axis, apart[axis - 1] / spacing[axis - 1], cell, count)
    return maps * np.float32(unit)


def _pool(maps: np.ndarray, axis: int, apart: float, cell: int, count: int) -> np.ndarray:
    """Means over `count` cells along `axis`, of samples that are `apart` voxels apart."""
    centres = ((np.arange(count) + 0.5) * cell - 0.5) / apart
    half = cell / apart / 2
    taps = np.floor(centres - half + 0.5)[:, None] + np.arange(math.ceil(2 * half) + 1)
    overlap = np.clip(half + 0.5 - np.abs(taps - centres[:, None]), 0, 1)
    weights = (overlap / overlap.sum(axis=1, keepdims=True)).astype(np.float32)
    along = (-1, *[1] * (maps.ndim - axis - 1))
    return np.asarray(
        sum(
            maps.take(tap.astype(int), axis, mode="clip") * weight.reshape(along)
            for tap, weight in zip(taps.T, weights.T, strict=True)
        )
    )


def _cycles(band: Band, spacing: Sequence[float]) -> float:
    """The band's frequency in cycles a voxel, along the axis where that is highest."""
    return float(np.max(np.abs(band.direction) * spacing) / band.wavelength)


def _token(ndim: int) -> Token:
    return Token.square(3) if ndim == 2 else Token.cross(3, ndim)


def _layers(
    image: np.ndarray, inside: np.ndarray | None, steps: Sequence[int]
) -> Iterator[np.ndarray]:
    """The image blurred to suit tokens of each step, with one channel."""
    for step in steps:
        if step == 1:
            yield image[None]
        elif inside is None:
            yield blur(image, 0.4 * step)[None]
        else:
            yield (blur(image, 0.4 * step) / np.maximum(blur(inside, 0.4 * step), 1e-6))[None]


_TIE = 1e-4  # steps below this are what rounding leaves of a flat patch


def _codebook(layer: np.ndarray, inside: np.ndarray | None, step: int) -> np.ndarray:
    token = _token(layer.ndim - 1)
    total = layer.size if inside is None else int(np.count_nonzero(inside))
    chosen = spread(total, 2000, np.random.default_rng(0))
    tokens = lloyd.Sample(
        [(gather(layer, inside, token.offsets * step, chosen), _TIE)], token.pairs
    )
    return lloyd.learn(tokens, _CODEWORDS, "unit", 0.02)[0][-1].weights


def _energies(
    tones: np.ndarray,
    inside: np.ndarray | None,
    spacing: tuple[float, ...],
    grid: Grid,
    recipe: Recipe,
) -> np.ndarray:
    parts = ((tones[:1], recipe.bands), (tones[1:], recipe.colour_bands))
    return np.concatenate([band_energies(t, inside, spacing, grid, bands) for t, bands in parts])


def _assemble(
    tones: np.ndarray,
    inside: np.ndarray | None,
    grid: Grid,
    recipe: Recipe,
    energies: np.ndarray,
    layers: Iterator[np.ndarray] | list[np.ndarray],
) -> Description:
    token = _token(tones.ndim - 1)
    codes = [
        class_map(layer, inside, token, weights, step, _TIE)
        for layer, weights, step in zip(layers, recipe.codebooks, recipe.steps, strict=True)
    ]
    codes.append(closest(tones, recipe.palette) + 1)
    if inside is not None:
        codes[-1] *= inside
    counts = [grid.counts(code, n) for code, n in zip(codes, recipe.n_codes, strict=True)]
    voxels = counts[-1].sum(axis=0)
    known = voxels >= 0.5 * voxels.max() if inside is not None else voxels > 0
    shares = np.concatenate([*counts, grid.sums(tones)]) / np.maximum(voxels, 1)
    floors = recipe.floors.astype(np.float32).reshape(-1, *[1] * known.ndim)
    features = np.concatenate([np.log(energies + floors), shares])
    return Description(grid, spread_out(features, known), known, codes, recipe.families)
