"""One model for several scans."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._core.threadpool import serial_blas
from .._core.volume import Volume
from .._ops.points import thinned
from ..errors import InputError, TooLittleMemory
from ..screening.screen import screened
from . import choice, features, fit, options
from .calibration import exposed, spacing_beside
from .format import StoredClasses
from .overview import Overview
from .prepared import Prepared, prepared
from .scribbles import voxel_features
from .scribbles.canvas import Canvas
from .scribbles.classifier import Scribbled
from .scribbles.sheet import Sheet
from .scribbles.training import Drawn, trained
from .seeds import Seeds, check_numbers
from .tones import PrincipalChannels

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


@serial_blas
def scribbled(members: Sequence[Member], scale: float | None) -> StoredClasses:
    """The classes that the seeds of all `members` name. Each has been checked `beside` another.

    The features are those of the scan that names most. The other scans are brought to its gain,
    and those with no seeds join the self-training last, when all classes can be unmixed.
    """
    seeded = [(member, member.seeds) for member in members if member.seeds]
    numbers = np.unique(
        np.concatenate([np.zeros(0, np.uint8), *(seeds.numbers for _, seeds in seeded)])
    )
    check_numbers(numbers, 2)
    seeded.sort(key=lambda pair: -len(pair[1].numbers))
    (lead, own), count = seeded[0], len(members)
    with named(lead.name):
        canvas = _canvas([member for member, _ in seeded], scale, count)
    first = canvas.drawn(own)
    known = trained([first], canvas.extractor, len(own.numbers)) if len(own.numbers) > 1 else None

    def renumbered(scan: Drawn, seeds: Seeds, to: np.ndarray) -> Drawn:
        places = np.where(np.isin(seeds.numbers, to), np.searchsorted(to, seeds.numbers) + 1, 0)
        return scan._replace(seeds=np.append(0, places).astype(np.uint8)[scan.seeds])

    scans = [renumbered(first, own, numbers)]
    for member, seeds in seeded[1:]:
        tries = list(_readings(member, canvas, known, count))
        if known and len(tries) > 1:  # it stays as it is, unless its seeds bear the gain out
            after, before = (_misfit(known, renumbered(scan, seeds, own.numbers)) for scan in tries)
            tries = tries if after < before else tries[1:]
        scans.append(renumbered(tries[0], seeds, numbers))
    if not known or len(scans) > 1:
        known = trained(scans, canvas.extractor, len(numbers))
    if others := [member for member in members if not member.seeds]:
        scans += [next(_readings(member, canvas, known, count)) for member in others]
        known = trained(scans, canvas.extractor, len(numbers), known)
    return StoredClasses.of(lead.volume, canvas.channels, known, numbers)


def _canvas(seeded: Sequence[Member], scale: float | None, count: int) -> Canvas:
    """That of the first. If it names one class alone, the tones are set to span all scans."""
    volume, seeds = seeded[0].volume, seeded[0].seeds
    scale = options.checked_scale(scale, volume, "auto")
    volume.screen.require_cohesion(features.COHESION)
    scene = fit.read_scene(volume, scale, seeds, count)
    if not fit.can_show_textures(scene):
        raise InputError("it is too small to learn textures from: segment it by itself")
    values = [scene.cropped().values()]
    for other in seeded[1:] if seeds and len(seeds.numbers) == 1 else ():
        some = fit.read_scene(other.volume, None, None, count).cropped().values()
        values.append(some * (other.volume.screen.scale / volume.screen.scale))
    channels = PrincipalChannels.fit(np.vstack(values))
    return Canvas.of(volume, scene.in_tones(channels), channels, scale)


def _readings(member: Member, lead: Canvas, known: Scribbled | None, count: int) -> Iterator[Drawn]:
    """A scan at the gain that its histogram suggests, if that is another, and then as it is."""
    volume, extractor = member.volume, lead.extractor
    with named(member.name):
        steps = spacing_beside(lead.volume, lead.volume.channels, extractor.scale, volume)
        volume = replace(volume, spacing=steps)
        plain = lead.channels.for_values_times(lead.volume.screen.scale / volume.screen.scale)
        matched = exposed(plain, known, volume, steps)[0] if known else plain
        read = fit.read_scene(volume, extractor.scale, member.seeds, count)
        grid = features.grid_for(volume.shape, steps, extractor.scale)
        for channels in dict.fromkeys([matched, plain]):
            scene = read.in_tones(channels).on_cells(grid)
            maps = features.describe(scene.data, scene.mask, steps, extractor, scene.tiles)
            yield Drawn(Sheet.of(scene, steps, extractor, maps), scene.seeds)


def _misfit(known: Scribbled, scan: Drawn) -> float:
    """How far the seeds' tones lie from their classes', less any that `known` does not have."""
    assert scan.seeds is not None
    if not len(where := np.flatnonzero(scan.seeds)):
        return 0.0
    points = scan.sheet.points(np.unravel_index(where := thinned(where, 5000), scan.seeds.shape))
    lights = points.features[voxel_features.light(len(scan.sheet.scene.data))]
    levels = known.exposure.levels[scan.seeds.ravel()[where] - 1]
    return float(np.abs(lights - levels).mean())
