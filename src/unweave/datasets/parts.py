"""Single patterns, of any number of dimensions, for cases to be built from."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.fft
from scipy import ndimage

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Part:
    """One pattern of a case.

    Attributes
    ----------
    signal
        What it adds to the image.
    where
        From 0 to 1, where it is. None if it fills the image evenly.
    kind, direction
        As a `Pattern` has them.

    Examples
    --------
    >>> axis = unweave.datasets.composite(32).parts[0].direction
    """

    signal: np.ndarray
    where: np.ndarray | None
    kind: str
    direction: np.ndarray | None = None

    def within(self, region: np.ndarray) -> Part:
        """The part of it that lies in `region`."""
        where = region * (1.0 if self.where is None else self.where)
        return replace(self, signal=self.signal * region, where=where)

    def times(self, contrast: float) -> Part:
        return replace(self, signal=self.signal * contrast)


def directions(count: int, ndim: int, rng: np.random.Generator, apart: float = 40) -> np.ndarray:
    """Random unit vectors, each two more than `apart` degrees from each other."""
    while True:
        vectors = rng.normal(size=(count, ndim))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        if np.abs(np.triu(vectors @ vectors.T, 1)).max() < np.cos(np.radians(apart)):
            return vectors


def height(shape: Shape, direction: np.ndarray, origin: np.ndarray | None = None) -> np.ndarray:
    """Each voxel's distance along `direction` from `origin`, by default the image's centre."""
    origin = np.subtract(shape, 1) / 2 if origin is None else origin
    axes = np.ix_(
        *((np.arange(n) - o) * d for n, o, d in zip(shape, origin, direction, strict=True))
    )
    return np.asarray(sum(axes), np.float32)


def square_distance(shape: Shape, centre: np.ndarray, axis: np.ndarray | None) -> np.ndarray:
    """Of each voxel from `centre`, or with an `axis` from the line through it."""
    offsets = (
        np.arange(n, dtype=np.float32) - np.float32(c) for n, c in zip(shape, centre, strict=True)
    )
    square = np.asarray(sum(offset**2 for offset in np.ix_(*offsets)))
    return square if axis is None else square - height(shape, axis, centre) ** 2


def _planar(signal: np.ndarray, where: np.ndarray | None, normal: np.ndarray) -> Part:
    return Part(signal, where, "stripes" if signal.ndim == 2 else "sheets", normal)


def grating(
    shape: Shape, normal: np.ndarray, wavelength: float, phase: float, *, square: bool = False
) -> Part:
    """A sine wave of variance 1, or a square one with edges a voxel wide."""
    wave = np.sin(2 * np.pi / wavelength * height(shape, normal) + phase)
    wave = np.tanh(wave * wavelength / 5) if square else wave
    return _planar(wave / wave.std(), None, normal)


def streaks(shape: Shape, normal: np.ndarray, width: float, rng: np.random.Generator) -> Part:
    """Parallel stripes or sheets of random grey, about `width` voxels across, of variance 1."""
    depth = height(shape, normal)
    depth -= depth.min()
    noise = rng.normal(size=4 * int(depth.max()) + 8)
    profile = ndimage.gaussian_filter1d(noise, 2 * width) - ndimage.gaussian_filter1d(
        noise, 16 * width
    )
    wave = np.interp(4 * depth, np.arange(len(profile)), profile).astype(np.float32)
    return _planar(wave / wave.std(), None, normal)


def texture(
    shape: Shape,
    kind: str,
    direction: np.ndarray,
    wavelength: float,
    rng: np.random.Generator,
    *,
    octaves: float = 0.25,
    degrees: float = 7.0,
) -> Part:
    """Filtered noise of variance 1. `octaves` and `degrees` are its spectrum's deviations."""
    f = np.ix_(*map(np.fft.fftfreq, shape[:-1]), np.fft.rfftfreq(shape[-1]))
    radius = np.maximum(np.sqrt(sum(axis**2 for axis in f)), 1e-9)
    power = np.exp(-0.5 * (np.log2(radius * wavelength) / octaves) ** 2) / radius ** len(shape)
    if kind != "grains":
        cosine = np.minimum(
            np.abs(sum(a * d for a, d in zip(f, direction, strict=True))) / radius, 1
        )
        angle = np.degrees(np.arcsin(cosine) if kind == "fibres" else np.arccos(cosine))
        power *= np.exp(-0.5 * (angle / degrees) ** 2)
    noise = scipy.fft.rfftn(rng.standard_normal(shape, np.float32))
    signal = scipy.fft.irfftn(noise * np.sqrt(power).astype(np.float32), shape)
    return Part(signal / signal.std(), None, kind, None if kind == "grains" else direction)


def surface(shape: Shape, normal: np.ndarray, offset: float, width: float, phase: float) -> Part:
    """A plane whose profile is a ridge (even) at `phase` 0, and a step (odd) at π/2."""
    depth = (height(shape, normal) - offset) / width
    profile = 3 * np.cos(phase) * np.exp(-0.5 * depth**2) + 1.5 * np.sin(phase) * np.tanh(depth)
    return _planar(profile.astype(np.float32), np.exp(-0.5 * (depth / 3) ** 2), normal)


def spots(shape: Shape, centres: np.ndarray, radius: float, axis: np.ndarray | None) -> Part:
    """Round blobs at `centres`, or with an `axis` straight lines through them."""
    nearest = np.full(shape, np.inf, np.float32)
    for centre in centres:
        nearest = np.minimum(nearest, square_distance(shape, centre, axis))
    signal, where = (np.exp(-np.minimum(0.5 * nearest / r**2, 50)) for r in (radius, 2 * radius))
    return Part(4 * signal, where, "grains" if axis is None else "fibres", axis)
