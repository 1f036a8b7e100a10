"""The scans that one model is fitted on, and that model if none of them has seeds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from .._core.volume import Volume
from ..errors import InputError, TooLittleMemory
from ..screening.screen import screened
from . import choice, features, fit, options
from .calibration import spacing_beside
from .format import StoredClasses
from .overview import Overview
from .prepared import Prepared, prepared
from .seeds import Seeds

TRIED = 8
"""Of the scans that have no seeds, at most so many are looked at."""


class Member(NamedTuple):
    """One of the scans, as it is segmented."""

    name: str
    volume: Prepared
    overview: Overview | None
    seeds: Seeds | None

    @classmethod
    def of(
        cls,
        name: str,
        image: Any,
        volume: Volume,
        seeds: Any,
        keep_padding: bool,
        keep_shading: bool,
    ) -> Member:
        """From an `image`, and the `volume` that it makes. Seeds that are all 0 are none."""
        with named(name):
            screen = screened(volume, keep_padding)
            drawn = None if seeds is None else Seeds.of(seeds, image, screen, fewest=0)
            drawn = drawn if drawn and len(drawn.numbers) else None
            return cls(name, *prepared(screen, not keep_padding, not keep_shading, drawn), drawn)

    @property
    def numbers(self) -> np.ndarray:
        """Those of the classes that its seeds name."""
        return self.seeds.numbers if self.seeds else np.zeros(0, np.uint8)

    def beside(self, other: Member) -> Member:
        """Itself, if one model can be fitted on both."""
        with named(self.name):
            spacing_beside(other.volume, other.volume.channels, None, self.volume)
            self.volume.screen.require_cohesion(features.COHESION)
        return self


def spread[T](scans: Sequence[T], most: int = TRIED) -> Sequence[T]:
    """At most so many of `scans`, from all over."""
    return scans[:: -(-len(scans) // most) or 1]


@contextmanager
def named(name: str) -> Iterator[None]:
    """Say in an error which scan it is about."""
    try:
        yield
    except TooLittleMemory:
        raise
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def unseeded(member: Member, n_classes: int | None, by: str, scale: float | None) -> StoredClasses:
    """What `segment` fits on one scan."""
    name, volume, overview, _ = member
    with named(name):
        scale = options.checked_scale(scale, volume, by)
        if by != "phase":
            volume.screen.require_cohesion(features.COHESION, ", or segment by phase")
        scene, channels = fit.read_sample(volume, None if by == "phase" else scale, None)
        _, known, calls = choice.of_sample(scene, channels, volume, overview, n_classes, by, scale)
    return StoredClasses.of(volume, channels, known, None, calls)
