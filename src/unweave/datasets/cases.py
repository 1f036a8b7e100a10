"""Seeded test cases. Direction, size, contrast and noise are random in each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from . import parts
from .parts import Part, Shape


@dataclass(frozen=True, eq=False)
class Case:
    """An image with the parts that it was made of: their sum, plus white noise.

    Examples
    --------
    >>> [part.kind for part in unweave.datasets.composite(32).parts]
    ['fibres', 'sheets', 'fibres']
    """

    family: str
    seed: int
    image: np.ndarray
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, family: str, seed: int, found: Sequence[Part], noise: np.ndarray) -> Case:
        image = sum((part.signal for part in found), noise).astype(np.float32)
        return cls(family, seed, image, tuple(found))


class _Maker:
    """Random draws for one case, and a method for each family of cases."""

    def __init__(self, shape: Shape, rng: np.random.Generator) -> None:
        self.shape, self.rng = shape, rng

    def directions(self, count: int, apart: float = 40) -> np.ndarray:
        return parts.directions(count, len(self.shape), self.rng, apart)

    def regions(self, count: int) -> list[np.ndarray]:
        """Two sides of a plane, a ball and what surrounds it, or sectors."""
        first, second = np.linalg.qr(self.rng.normal(size=(len(self.shape), 2)))[0].T
        u, v = parts.height(self.shape, first), parts.height(self.shape, second)
        if count == 2 and self.rng.random() < 0.3:
            square = sum(parts.height(self.shape, axis) ** 2 for axis in np.eye(len(self.shape)))
            labels = square < (self.rng.uniform(0.33, 0.42) * min(self.shape)) ** 2
        else:
            labels = np.floor(np.arctan2(u, v) / (2 * np.pi) * count) % count
        return [(labels == i).astype(np.float32) for i in self.rng.permutation(count)]

    def apart(self, found: Sequence[Part]) -> list[Part]:
        return [p.within(r) for p, r in zip(found, self.regions(len(found)), strict=True)]

    def length(self, low: float, high: float) -> float:
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def count(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def grating(
        self, normal: np.ndarray, low: float = 4, high: float = 12, square: bool = False
    ) -> Part:
        phase = self.rng.uniform(0, 2 * np.pi)
        return parts.grating(self.shape, normal, self.length(low, high), phase, square=square)

    def texture(self, kind: str, direction: np.ndarray, low: float = 4, high: float = 10) -> Part:
        spread = {"octaves": self.rng.uniform(0.15, 0.35), "degrees": self.rng.uniform(4, 9)}
        return parts.texture(
            self.shape, kind, direction, self.length(low, high), self.rng, **spread
        )

    def surface(self, normal: np.ndarray, phase: float) -> Part:
        offset = self.rng.uniform(-0.2, 0.2) * min(self.shape)
        return parts.surface(self.shape, normal, offset, self.rng.uniform(0.8, 1.6), phase)

    def spots(self, count: int, axis: np.ndarray | None) -> Part:
        centres = self.rng.uniform(0.15, 0.85, (count, len(self.shape))) * self.shape
        return parts.spots(self.shape, centres, self.rng.uniform(1.1, 2), axis)

    def gratings(self) -> list[Part]:
        return self.apart([self.grating(d) for d in self.directions(self.count(2, 3))])

    def textures(self) -> list[Part]:
        planar = "stripes" if len(self.shape) == 2 else "sheets"
        kinds = ["grains", planar, planar, *["fibres"] * (len(self.shape) - 2) * 2]
        chosen = self.rng.permutation(kinds)[: self.count(2, 3)].tolist()
        directions = self.directions(len(chosen))
        return self.apart([self.texture(k, d) for k, d in zip(chosen, directions, strict=True)])

    def odd_surfaces(self) -> list[Part]:
        return [self.surface(d, np.pi / 2) for d in self.directions(self.count(1, 3))]

    def even_surfaces(self) -> list[Part]:
        return [self.surface(d, 0) for d in self.directions(self.count(1, 3))]

    def phase_surfaces(self) -> list[Part]:
        """Surfaces between odd and even, or a grating whose phase jumps across a surface."""
        if self.rng.random() < 0.5:
            return [
                self.surface(d, self.rng.uniform(0.3, 1.3))
                for d in self.directions(self.count(1, 2))
            ]
        normal, across = self.directions(2, apart=60)
        wavelength, phase = self.length(4, 10), self.rng.uniform(0, 2 * np.pi)
        jump = self.rng.uniform(0.6, 1) * np.pi
        a, b = (parts.grating(self.shape, normal, wavelength, p) for p in (phase, phase + jump))
        beyond = parts.height(self.shape, across) > self.rng.uniform(-0.2, 0.2) * min(self.shape)
        return [replace(a, signal=np.where(beyond, b.signal, a.signal))]

    def lines(self) -> list[Part]:
        return [self.spots(self.count(1, 4), d) for d in self.directions(self.count(1, 2))]

    def blobs(self) -> list[Part]:
        return [self.spots(self.count(3, 40), None)]

    def junctions(self) -> list[Part]:
        """A star of lines through one point. Each line is a part."""
        centre = self.rng.uniform(0.35, 0.65, (1, len(self.shape))) * self.shape
        radius = self.rng.uniform(1.1, 2)
        return [
            parts.spots(self.shape, centre, radius, d) for d in self.directions(self.count(2, 3))
        ]

    def mixtures(self) -> list[Part]:
        """Two or three of a surface, lines and blobs."""
        normal, axis = self.directions(2)
        found = [
            self.surface(normal, float(self.rng.choice([0, np.pi / 2]))).times(0.6),
            self.spots(self.count(3, 6), axis),
            self.spots(self.count(30, 60), None),
        ]
        return [found[i] for i in self.rng.permutation(3)[: self.count(2, 3)]]

    def superimposed(self) -> list[Part]:
        first, second = self.directions(2)
        other = self.grating(second) if self.rng.random() < 0.6 else self.texture("fibres", second)
        return [self.grating(first), other]

    def noise(self) -> list[Part]:
        return []

    def weak_and_strong(self) -> list[Part]:
        strong, weak = self.textures()[:2] if self.rng.random() < 0.4 else self.gratings()[:2]
        return [strong.times(5), weak]

    def two_scales(self) -> list[Part]:
        (normal,), fine = self.directions(1), self.length(3.5, 5)
        found = [self.grating(normal, fine, fine), self.grating(normal, 2.5 * fine, 3.3 * fine)]
        return self.apart(found)

    def fibre_families(self) -> list[Part]:
        found = [self.texture("fibres", d) for d in self.directions(self.count(2, 3))]
        return self.apart(found) if self.rng.random() < 0.6 else found

    def filling_stripes(self) -> list[Part]:
        (normal,) = self.directions(1)
        if self.rng.random() < 0.5:
            return [self.grating(normal, 6, 18, square=True)]
        return [parts.streaks(self.shape, normal, self.rng.uniform(1.2, 2.5), self.rng)]

    def collages(self) -> list[Part]:
        """Regions of an image, each with a grating, a plaid or a texture."""
        if self.rng.random() < 0.6:
            return self.textures()
        a, b, c = (self.grating(d, 5, 14) for d in self.directions(3))
        return self.apart([replace(a, signal=(a.signal + b.signal) / 2**0.5), c])


_FAMILIES: list[Callable[[_Maker], list[Part]]] = [
    _Maker.gratings,
    _Maker.textures,
    _Maker.odd_surfaces,
    _Maker.even_surfaces,
    _Maker.phase_surfaces,
    _Maker.lines,
    _Maker.blobs,
    _Maker.junctions,
    _Maker.mixtures,
    _Maker.superimposed,
    _Maker.noise,
    _Maker.weak_and_strong,
    _Maker.two_scales,
    _Maker.fibre_families,
    _Maker.filling_stripes,
    _Maker.collages,
]
FAMILIES = tuple(family.__name__ for family in _FAMILIES)
"""The names of the families of cases."""


def case(family: str, seed: int = 0, *, size: int = 64) -> Case:
    """One case of a family in `FAMILIES`.

    Returns
    -------
    case : Case
        A cube of `size`, or for collages a square 4 times that.

    Examples
    --------
    >>> image = unweave.datasets.case("gratings", size=32).image
    """
    if family not in FAMILIES:
        raise InputError(f"there is no family {family!r}: choose from {', '.join(FAMILIES)}")
    index = FAMILIES.index(family)
    rng = np.random.default_rng([seed, index])
    shape = (4 * size,) * 2 if family == "collages" else (size,) * 3
    found = _FAMILIES[index](_Maker(shape, rng))
    if family != "weak_and_strong":
        found = [part.times(rng.uniform(0.7, 1.4)) for part in found]
    noise = rng.uniform(0.05, 0.6) * rng.standard_normal(shape, np.float32)
    return Case.of(family, seed, found, noise)


def cases(count: int = 48, seed: int = 0) -> Iterator[Case]:
    """`count` cases that take the families in turn.

    Returns
    -------
    cases : iterator of Case
        Their own seeds count up from `seed`.

    Examples
    --------
    >>> first, second = unweave.datasets.cases(2)
    """
    for i in range(count):
        yield case(FAMILIES[i % len(FAMILIES)], seed + i)


def composite(size: int = 96, seed: int = 0) -> Case:
    """A volume like a fibre composite.

    Returns
    -------
    case : Case
        A cube of `size` with two plies of fibres, and a laminate between them.

    Examples
    --------
    >>> volume = unweave.datasets.composite(32).image
    """
    rng, shape = np.random.default_rng(seed), (size,) * 3
    normal, first, second = (
        np.divide(v, np.linalg.norm(v)) for v in ((0.3, 0.5, 1), (0.1, 1, 0.6), (0.2, -0.7, 1))
    )
    ply = np.digitize(parts.height(shape, np.array([0.35, 0.93, 0.1])), [-size / 6, size / 6])
    found = [
        parts.texture(shape, "fibres", first, 6, rng, degrees=3),
        parts.grating(shape, normal, 8, 0),
        parts.texture(shape, "fibres", second, 9, rng, degrees=3),
    ]
    found = [part.within((ply == i).astype(np.float32)) for i, part in enumerate(found)]
    noise = 0.3 * rng.standard_normal(shape, np.float32)
    return Case.of("composite", seed, found, noise)
