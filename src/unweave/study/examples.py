"""The three examples on which the paper argues, rebuilt from its descriptions."""

from collections.abc import Sequence

import numpy as np

from .._core.volume import Volume
from ..datasets import parts
from ..distances import attention, distance
from ..distances.histograms import joint_histograms
from ..patterns import active
from ..spectral.bank import FilterBank
from ..spectral.field import prepare
from ..spectral.loggabor import Band
from ..spectral.spectrum import Spectrum

Figure = tuple[str, np.ndarray]
"""A picture with its title."""

_SHAPE = (192, 192)


def band_selection() -> list[list[Figure]]:
    """A line in noise, with one faint grating: what is above the noise, and the bands it wakes."""
    rng, bank = np.random.default_rng(0), FilterBank()
    image = parts.surface(_SHAPE, np.array([0.5, 0.75**0.5]), 0, 1.2, 0).signal
    image = image * np.outer(*map(np.hanning, _SHAPE)) + 0.15 * rng.normal(size=_SHAPE)
    image += 0.02 * parts.grating(_SHAPE, np.array([1.0, 0]), 6, 0).signal
    spectrum, bands = (
        Spectrum.of(prepare(Volume.of(image).whole(), degree=0), reach=None),
        bank.bands(_SHAPE),
    )
    before = active.above_noise(spectrum, bank.wavelengths[0])
    frequency = np.ix_(*(np.fft.fftshift(np.fft.fftfreq(n)) for n in _SHAPE))

    def whole(half: np.ndarray) -> np.ndarray:
        return np.fft.fftshift(np.hstack([half, np.roll(half[::-1, -2:0:-1], 1, 0)]))

    rows = []
    firsts = ("image", image), ("log(|F| + 1)", whole(np.log1p(np.abs(spectrum.half[0]) * 1e4)))
    stages = ("before", before), ("after", active.radial_median(before, _SHAPE[1]))
    for first, (when, marks) in zip(firsts, stages, strict=True):
        woken = active.comprising(marks, spectrum, bands)
        cover = np.sum([band.gain(frequency) > 0.5 for band in woken], axis=0)
        rows.append(
            [
                first,
                (f"above the noise, {when} the median", whole(marks)),
                (f"{len(woken)} of {len(bands)} bands active", cover),
            ]
        )
    return rows


def two_textures() -> list[list[Figure]]:
    """A grating in a disc, and a plaid around it: the two maps are each other's negative."""
    disc = np.hypot(*(parts.height(_SHAPE, axis) for axis in np.eye(2))) < 64
    inner = parts.grating(_SHAPE, np.array([0.75**0.5, -0.5]), 16, 0).signal
    outer = sum(parts.grating(_SHAPE, axis, 6, 0).signal for axis in np.eye(2))
    image = np.where(disc, inner, outer) + 0.3 * np.random.default_rng(0).normal(size=_SHAPE)
    return _comparison(image, [(8, 0), (4, 3), (16, 4)], ["mutual_information", "correlation"])


def crossed_lines() -> list[list[Figure]]:
    """Two lines 36° apart: each band's map is strong on one, and weak on the other."""
    normals = np.array([[np.sin(turn), np.cos(turn)] for turn in np.radians([57, 93])])
    image = sum(parts.surface(_SHAPE, normal, 0, 1.2, 0).signal for normal in normals)
    image = image + 0.01 * np.random.default_rng(0).normal(size=_SHAPE)
    names = ["mutual_information", "mutual_information_maxima", "correlation"]
    return _comparison(image, [(4, 2), (32, 2), (4, 3)], names)


def _comparison(
    image: np.ndarray, choices: Sequence[tuple[int, int]], names: Sequence[str]
) -> list[list[Figure]]:
    """Maps A and B of one pattern and C of another, their joint histograms, and their distances."""
    energies = dict(FilterBank().energies(image))
    bands = [Band(length, FilterBank().directions(2)[turn]) for length, turn in choices]
    maps = np.array([energies[band] for band in bands])
    peaks = np.array(
        [m * attention.maxima(m, b.direction) for m, b in zip(maps, bands, strict=True)]
    )

    def histograms(stack: np.ndarray, shown: Sequence[str]) -> list[Figure]:
        joint, panels = joint_histograms(stack.reshape(3, -1), [0])[0], []
        for i, pair in ((1, "A, B: one pattern"), (2, "A, C: two patterns")):
            ways = bands[0].direction, bands[i].direction
            lines = [f"{n} {distance(maps[0], maps[i], n, directions=ways):.3f}" for n in shown]
            panels.append(("\n".join([pair, *lines]), np.log1p(joint[i] * image.size)[::-1]))
        return panels

    rows = [[("image", image), *zip("ABC", maps, strict=True)]]
    rows.append(histograms(maps, [name for name in names if not name.endswith("_maxima")]))
    if on_maxima := [name for name in names if name.endswith("_maxima")]:
        rows[1] += histograms(peaks, on_maxima)
        rows.append(
            [(f"maxima of {name}", values > 0) for name, values in zip("ABC", peaks, strict=True)]
        )
    return rows
