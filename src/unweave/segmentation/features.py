"""What a texture is like in each cell: log-Gabor energies, SOAR histograms and tones."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.ndimage import maximum_filter

from .._core.arrays import Array, namespace, to_device, to_host
from .._core.threadpool import both
from .._ops.grid import as_rows
from .._ops.kmeans import closest, kmeans
from .._ops.points import stratified
from .._ops.smooth import masked_gaussian
from ..soar.ordinal import lloyd
from ..soar.ordinal.nearest import class_map
from ..soar.ordinal.sample import gather
from ..soar.ordinal.token import Token
from ..spectral.bank import FilterBank
from ..spectral.loggabor import Band
from .cells import Grid, spread_out
from .energies import band_energies
from .tiles import WHOLE, Tiles
from .tones import sample

ENERGY, ORDER, TONE, MEAN = range(4)
"""The families of features."""

CELLS_PER_SCALE = 4
COHESION = 0.45  # a mask must join this share of its voxels to the next, or tokens are all holes
_CODEWORDS = 16
_BLUR = 0.4  # of a token's step
_FLOOR = 0.3  # of a band's mean energy, added before the logarithm
_REACH = 5  # cells: two widths of the longest wave's envelope, and one for the blur


def grid_for(shape: Sequence[int], spacing: Sequence[float], scale: float) -> Grid:
    """The cells on which textures of that `scale` are described."""
    return Grid.over(shape, spacing, scale / CELLS_PER_SCALE)


def halo(grid: Grid) -> np.ndarray:
    """The voxels along each axis that bear on a cell's blurred features."""
    codes = 2 * max(grid.cell) + 6  # tokens count voxels, however thick the slices
    return np.maximum(grid.span(_REACH), -(-codes // np.array(grid.cell)) * grid.cell)


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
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

    @property
    def code_halo(self) -> int:
        """The voxels to either side that bear on a voxel's codes."""
        return max(self.steps) + math.ceil(3 * _BLUR * max(self.steps))

    def shared_with(self, spacing: Sequence[float]) -> np.ndarray:
        """Which features mean the same at another voxel size."""
        coarser = np.maximum(spacing, self.spacing).tolist()
        shared = self.families == MEAN
        cycles = np.array([_cycles(band, coarser) for band in self.bands + self.colour_bands])
        if len(cycles):
            shared[: len(cycles)] = cycles <= max(0.26, 1.5 * cycles.min())
        return shared


@dataclass(frozen=True, eq=False)
class FeatureMaps:
    """An image's features."""

    grid: Grid
    features: Array
    """A cell that is mostly outside repeats one nearby that is not."""
    known: np.ndarray
    """The cells that are inside enough to fit on."""
    codes: list[Array]
    """Each voxel's codeword in each codebook, and last its nearest typical tone. 0 is outside."""
    families: np.ndarray

    @cached_property
    def smooth(self) -> Array:
        """The features blurred by one cell, a row for each cell."""
        return as_rows(self.grid.blur(self.features, 1))

    @cached_property
    def spread(self) -> np.ndarray:
        """Each feature's variance, raised where it is far below that of its family."""
        variance = self.smooth[np.flatnonzero(self.known)[::3]].var(axis=0, dtype=float)
        typical = np.bincount(self.families, variance) / np.maximum(np.bincount(self.families), 1)
        return variance + 0.1 * typical[self.families] * (self.families != MEAN) + 1e-6


def learn(
    tones: np.ndarray,
    mask: np.ndarray | None,
    spacing: tuple[float, ...],
    scale: float,
    detail: float,
    tiles: Tiles = WHOLE,
) -> tuple[FeatureExtractor, FeatureMaps]:
    """The extractor for wavelengths from `detail` to `scale`, and the image described by it.

    If it has several `tiles`, each is a whole number of cells long.
    """
    shape, ndim = tiles.shape(tones.shape[1:]), tones.ndim - 1
    octaves = max(2, round(math.log2(scale / detail)))
    wavelengths = np.geomspace(detail, scale, min(octaves, 4) + 1).tolist()
    wide = FilterBank(wavelengths[1::2], 3, 2, 40).bands(shape, spacing)
    bank = FilterBank(wavelengths, 6, 1.3, 18) if ndim == 2 else FilterBank(wavelengths, 4, 1.5, 25)
    step = max(1, round(detail / 2.8 / min(spacing)))
    steps = (step, 2 * step) if ndim == 3 else (step, 2 * step, 4 * step)
    banked = FeatureExtractor(
        spacing=spacing,
        scale=scale,
        bands=tuple(b for b in bank.bands(shape, spacing) if _cycles(b, spacing) < 0.45),
        colour_bands=tuple(b for b in wide if _cycles(b, spacing) < 0.45 and len(tones) > 1),
        steps=steps,
        codebooks=(),
        palette=np.empty(0),
        floors=np.empty(0),
    )

    def coded() -> tuple[FeatureExtractor, list[Array]]:
        layers = list(_layers(tones[0], mask, steps))
        learnt = replace(
            banked,
            codebooks=tuple(_codebook(own, mask, s) for own, s in zip(layers, steps, strict=True)),
            palette=kmeans(sample(tones, mask, 4000), 10 if len(tones) == 1 else 32, 6),
        )
        return learnt, _codes(layers, tones, mask, learnt)

    grid = grid_for(tones.shape[1:], spacing, scale)
    filtered = partial(_energies, tones, mask, spacing, banked, tiles)
    energies, found = both(filtered, coded, tones[0].size)
    extractor, codes = found
    used = True if mask is None else grid.sums(mask) > 0
    floors = _FLOOR * energies.mean(axis=tuple(range(1, energies.ndim)), where=used) + 1e-3
    extractor = replace(extractor, floors=floors)
    return extractor, _assemble(tones, mask, grid, extractor, energies, codes)


def describe(
    tones: Array,
    mask: Array | None,
    spacing: tuple[float, ...],
    extractor: FeatureExtractor,
    tiles: Tiles = WHOLE,
) -> FeatureMaps:
    """The features of an image by an extractor that was learnt before."""
    grid = grid_for(tones.shape[1:], spacing, extractor.scale)
    energies = _energies(tones, mask, spacing, extractor, tiles)
    return _assemble(tones, mask, grid, extractor, energies, codes_of(tones, mask, extractor))


def codes_of(tones: Array, mask: Array | None, extractor: FeatureExtractor) -> list[Array]:
    """The `FeatureMaps.codes` alone."""
    return _codes(_layers(tones[0], mask, extractor.steps), tones, mask, extractor)


def _cycles(band: Band, spacing: Sequence[float]) -> float:
    """The band's frequency in cycles a voxel, along the axis where that is highest."""
    return float(np.max(np.abs(band.direction) * spacing) / band.wavelength)


def _token(ndim: int) -> Token:
    return Token.square(3) if ndim == 2 else Token.cross(3, ndim)


def _layers(image: Array, mask: Array | None, steps: Sequence[int]) -> Iterator[Array]:
    """The image blurred to suit tokens of each step, with one channel."""
    for step in steps:
        yield (image if step == 1 else masked_gaussian(image, mask, _BLUR * step))[None]


_TIE = 1e-4  # steps below this are what rounding leaves of a flat patch


def _codebook(layer: np.ndarray, mask: np.ndarray | None, step: int) -> np.ndarray:
    token = _token(layer.ndim - 1)
    total = layer.size if mask is None else int(np.count_nonzero(mask))
    chosen = stratified(total, 2000, np.random.default_rng(0))
    tokens = lloyd.TokenSample(
        [(gather(layer, mask, token.offsets * step, chosen), _TIE)], token.pairs
    )
    return lloyd.learn(tokens, _CODEWORDS, "unit", 0.02)[0][-1].weights


def _energies(
    tones: Array,
    mask: Array | None,
    spacing: tuple[float, ...],
    extractor: FeatureExtractor,
    tiles: Tiles,
) -> Array:
    """Each tile is filtered by itself, so that no seam shows."""
    xp, shape, found = namespace(tones), tones.shape[1:], []
    grid = grid_for(tiles.shape(shape), spacing, extractor.scale)
    for box in tiles.boxes(shape):
        within = None if mask is None else mask[box]
        parts = ((tones[:1, *box], extractor.bands), (tones[1:, *box], extractor.colour_bands))
        found.append(xp.concat([band_energies(t, within, spacing, grid, b) for t, b in parts]))
    return found[0] if len(found) == 1 else xp.concat(found, axis=tiles.axis + 1)


def _codes(
    layers: Iterable[Array], tones: Array, mask: Array | None, extractor: FeatureExtractor
) -> list[Array]:
    token = _token(tones.ndim - 1)
    codes = [
        class_map(layer, mask, token, weights, step, _TIE)
        for layer, weights, step in zip(layers, extractor.codebooks, extractor.steps, strict=True)
    ]
    codes.append(closest(tones, extractor.palette) + 1)
    if mask is not None:
        codes[-1] *= mask
    return codes


def _assemble(
    tones: Array,
    mask: Array | None,
    grid: Grid,
    extractor: FeatureExtractor,
    energies: Array,
    codes: list[Array],
) -> FeatureMaps:
    xp = namespace(tones)
    counts = [grid.counts(code, n) for code, n in zip(codes, extractor.n_codes, strict=True)]
    voxels = xp.sum(counts[-1], axis=0)
    energies += to_device(
        extractor.floors.astype(np.float32).reshape(-1, *[1] * voxels.ndim), tones
    )
    features = xp.concat([xp.log(energies), *counts, grid.sums(tones)])
    del counts
    features[len(energies) :] /= xp.clip(voxels, min=1.0)
    known = np.ones(grid.shape, bool)
    if mask is not None:
        held = to_host(voxels)
        known, thick = held >= 0.5 * held.max(), held >= 0.5 * grid.sizes
        features = spread_out(features, thick | ((held > 0) & ~maximum_filter(thick, 5)))
    return FeatureMaps(grid, features, known, codes, extractor.families)
